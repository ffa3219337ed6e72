//! Deadlines, at most one for each thing that can time out.
//!
//! A heartbeat does not touch its timer. The timer fires at the old deadline, finds that its
//! subject has been heard from since, and is set again.

use std::collections::BTreeMap;

use ironwool_model::{ApplicationId, NodeId, Timestamp};

use crate::KeyKind;
use crate::table::Index;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Timer {
    /// The application's lifetime runs out.
    Lifetime(ApplicationId),
    /// What its attempt waits for in its present phase is overdue.
    Attempt(ApplicationId),
    /// It has waited for as long as the site allows.
    Waiting(ApplicationId),
    /// The oldest of its unused grants expires.
    Grants(ApplicationId),
    /// Its nodes may have had their time to upload its logs.
    Uploads(ApplicationId),
    Node(NodeId),
    /// The grants that the node came back without have had time to be started.
    Doubts(NodeId),
    /// The node's time to finish its work is over.
    Drain(NodeId),
    /// The containers that do not fit the resized node must go.
    Overcommit(NodeId),
    /// The node is gone, no list names it, and it has been reported for long enough.
    Untracked(NodeId),
    /// The nodes have had time to register.
    NodesAreIn,
    /// A queue that was made on demand may have been idle for long enough.
    IdleQueues,
    /// The room of some reservation changes.
    Plans,
    Key(KeyKind),
    Delegation,
    /// A token is to be renewed or obtained.
    Renewal(crate::Ticket),
    /// Its nodes have had their time to use an ended application's tokens.
    TokenRelease(ApplicationId),
}

/// When a timer is due, and which it was among all that were set.
type Place = (Timestamp, u64);

#[derive(Debug, Default)]
pub(crate) struct Timers {
    by_time: BTreeMap<Place, Timer>,
    by_timer: Index<Timer, Place>,
    count: u64,
}

impl Timers {
    pub(crate) fn set(&mut self, timer: Timer, due: Timestamp) {
        self.count += 1;
        if let Some(earlier) = self.by_timer.insert(timer.clone(), (due, self.count)) {
            self.by_time.remove(&earlier);
        }
        self.by_time.insert((due, self.count), timer);
    }

    /// Sets the timer unless it already fires by then.
    pub(crate) fn set_by(&mut self, timer: Timer, due: Timestamp) {
        if self.due(&timer).is_none_or(|earlier| due < earlier) {
            self.set(timer, due);
        }
    }

    pub(crate) fn cancel(&mut self, timer: Timer) {
        if let Some(place) = self.by_timer.remove(&timer) {
            self.by_time.remove(&place);
        }
    }

    pub(crate) fn due(&self, timer: &Timer) -> Option<Timestamp> {
        self.by_timer.get(timer).map(|(due, _)| *due)
    }

    pub(crate) fn next(&self) -> Option<Timestamp> {
        self.by_time.first_key_value().map(|((due, _), _)| *due)
    }

    pub(crate) fn pop_due(&mut self, now: Timestamp) -> Option<Timer> {
        self.next().filter(|due| *due <= now)?;
        let (_, timer) = self.by_time.pop_first()?;
        self.by_timer.remove(&timer);
        Some(timer)
    }
}
