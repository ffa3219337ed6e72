//! How a ResourceManager comes to lead, and ceases to.
//!
//! One that is alone leads while it runs. Of two, the leader is whoever holds the lock of a modelled
//! election service, which frees it once the holder has been silent for a session's timeout. For how
//! long the holder acts is decided by the real [`Lease`].

use std::time::Duration;

use ironwool_model::Timestamp;
use ironwool_rm_core::{Lease, Standing};

use crate::network::Host;
use crate::world::{Event, Millis, Party, World};

const SESSION_TIMEOUT: Millis = 6_000;
/// How often a leader in doubt looks whether it may go on.
const TIME_BETWEEN_DOUBTS: Millis = 200;

/// The election service's answer to an empty write.
pub(crate) struct Renewal {
    pub(crate) manager: usize,
    fence: u64,
    sent: Millis,
    is_granted: bool,
}

impl World {
    pub(crate) fn boot_manager(&mut self, index: usize) {
        let is_alone = self.managers.len() == 1;
        let manager = &mut self.managers[index];
        if std::mem::replace(&mut manager.is_up, true) {
            return;
        }
        manager.life += 1;
        if is_alone {
            self.take_office(index, None);
        } else if !std::mem::replace(&mut manager.is_pinging, true) {
            self.ping(index);
        }
    }

    pub(crate) fn crash_manager(&mut self, index: usize) {
        if self.managers[index].is_up {
            trace!(self, "FAULT: Manager({index}) dies");
            self.count("crashes of a ResourceManager");
            self.leave_office(index);
            (self.managers[index].is_up, self.managers[index].paused_until) = (false, 0);
            let outage = self.outage();
            self.plan(outage, Event::Boot(Party::Manager(index)));
        }
    }

    /// A leader renews its lease. A standby takes the lock if that is free.
    pub(crate) fn ping(&mut self, index: usize) {
        let (host, now) = (Host::Manager(index), self.now);
        let lease = Lease::new(Duration::from_millis(SESSION_TIMEOUT as u64), Timestamp(now));
        self.plan_at(now + lease.renewal_interval().as_millis() as Millis, Event::Ping(index));
        self.standing(index);
        if !self.managers[index].is_up || !self.can_reach(host, Host::Store) {
            return;
        }
        let is_free = self.store.leader_heard.is_none_or(|heard| now >= heard + SESSION_TIMEOUT);
        let hears_answer = self.can_reach(Host::Store, host);
        match self.managers[index].term.as_ref().map(|term| term.fence) {
            Some(fence) => {
                let is_granted = fence == self.store.fence && !is_free;
                if is_granted {
                    self.store.leader_heard = Some(now);
                }
                if hears_answer {
                    let is_slow = self.misfortune(self.weather.slow_writes);
                    let renewal = Renewal { manager: index, fence, sent: now, is_granted };
                    self.plan(if is_slow { 100..8_000 } else { 1..20 }, Event::Renewal(renewal));
                }
            }
            None if is_free && hears_answer => {
                self.store.leader_heard = Some(now);
                self.take_office(index, Some(lease));
            }
            None => {}
        }
    }

    pub(crate) fn renewed(&mut self, Renewal { manager, fence, sent, is_granted }: Renewal) {
        let term = self.managers[manager].term.as_mut().filter(|term| term.fence == fence);
        match term.and_then(|term| term.lease.as_mut()) {
            Some(lease) if is_granted => lease.confirm(Timestamp(sent)),
            Some(lease) => lease.revoke(),
            None => {}
        }
    }

    /// When to look again at a ResourceManager that is stopped or in doubt, and so does nothing now.
    pub(crate) fn held_until(&mut self, index: usize) -> Option<Millis> {
        match self.managers[index].paused_until {
            resumes if resumes > self.now => Some(resumes),
            _ => (self.standing(index) == Standing::InDoubt)
                .then_some(self.now + TIME_BETWEEN_DOUBTS),
        }
    }

    /// One that has lost its lease steps down here.
    fn standing(&mut self, index: usize) -> Standing {
        let Some(term) = &mut self.managers[index].term else { return Standing::Lost };
        let now = Timestamp(self.now);
        let standing = term.lease.as_mut().map_or(Standing::Assured, |lease| lease.standing(now));
        if standing == Standing::Lost {
            trace!(self, "Manager({index}) steps down");
            self.count("leaders deposed");
            self.leave_office(index);
        }
        standing
    }
}
