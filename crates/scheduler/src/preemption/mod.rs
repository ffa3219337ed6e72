//! Takes room back for requests that starve.
//!
//! A round looks for waiting containers that have a [`Ground`] to take room from others, and gives
//! each a claim: a node, and the fewest containers whose end makes room there. Those get notice,
//! and the node is closed to everybody else. The claim is granted as soon as its room is free,
//! however that comes about. Each round plans the standing claims anew, so a notice that is no
//! longer needed is withdrawn, and nothing is killed on an old plan.
//!
//! Grants and releases keep no index for this. A round reads each leaf's totals, and looks at
//! applications and containers only if some leaf starves.

mod balance;
mod claims;
mod grounds;
mod round;
mod victims;

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use ironwool_model::Timestamp;

use self::claims::Claim;
use self::grounds::{Ground, Party};
use self::round::Round;
use crate::partitions::PartitionKey;
use crate::{AllocationKey, AppKey, AskKey, Grant, NodeKey, Scheduler};

/// What preemption has done since it was last asked.
#[derive(Debug, Default)]
pub struct Preemptions {
    /// The applications that have further containers under notice.
    pub notified: BTreeSet<AppKey>,
    /// The allocations that it has released. Their containers must be killed.
    pub taken: Vec<Taken>,
}

/// An allocation that was preempted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Taken {
    /// Whose it was.
    pub app: AppKey,
    /// Which one.
    pub allocation: AllocationKey,
    /// For whom, as a clause without a full stop.
    pub why: String,
}

#[derive(Debug, Default)]
pub(crate) struct Preemption {
    /// On each node, in the order in which they are served.
    claims: BTreeMap<NodeKey, Vec<Claim>>,
    /// Where each ask had claims after the last round.
    claimants: BTreeSet<(AskKey, NodeKey)>,
    notices: BTreeMap<(AppKey, AllocationKey), Notice>,
    /// Nodes on which a claim may have found its room.
    ripe: BTreeSet<NodeKey>,
    /// Since when each party has starved, for the grounds that have a timeout.
    starving: Starving,
    /// When starved requests are next looked for.
    next_search: Option<Timestamp>,
    /// When the notice of some claim runs out.
    next_kill: Option<Timestamp>,
    done: Preemptions,
}

type Starving = BTreeMap<(PartitionKey, Party, Ground), Timestamp>;

#[derive(Clone, Copy, Debug)]
struct Notice {
    until: Timestamp,
    /// The node of the claim that it serves.
    claim: NodeKey,
}

impl Preemption {
    pub(crate) fn next_round(&self) -> Option<Timestamp> {
        self.next_search.into_iter().chain(self.next_kill).min()
    }
}

impl Scheduler {
    /// What the passes since the last call have preempted.
    pub fn take_preemptions(&mut self) -> Preemptions {
        mem::take(&mut self.preemption.done)
    }

    /// An application's allocations that will be taken unless room is found otherwise.
    pub fn under_notice(&self, app: AppKey) -> impl Iterator<Item = AllocationKey> {
        let notices = &self.preemption.notices;
        let first = AllocationKey::from(slotmap::KeyData::from_ffi(0));
        let own = notices.range((app, first)..).take_while(move |((owner, _), _)| *owner == app);
        own.map(|((_, allocation), _)| *allocation)
    }

    /// Runs a round if one is due, once nothing more can be granted. True if that changed anything.
    pub(crate) fn preempt(&mut self, grants: &mut Vec<Grant>) -> bool {
        if self.serve_claims(grants) {
            return true;
        }
        let is_due = self.preemption.next_round().is_some_and(|due| due <= self.now);
        if is_due {
            let searches = self.preemption.next_search.take_if(|due| *due <= self.now).is_some();
            self.plan(searches);
            self.enforce_claims(grants);
        }
        if let Some(rules) = self.rules.preemption.as_ref().filter(|_| !self.asks.is_empty()) {
            self.preemption.next_search.get_or_insert(self.now + rules.interval);
        }
        is_due
    }

    /// Replaces all claims: first those that still hold, and then new ones if it `searches`.
    fn plan(&mut self, searches: bool) {
        let (mut claims, mut starving) = (Vec::new(), Starving::new());
        if let Some(rules) = &self.rules.preemption {
            for partition in self.cluster.declared_partitions() {
                let mut round = Round::new(self, rules, partition, &mut starving);
                round.renew();
                if searches {
                    round.search();
                }
                claims.append(&mut round.claims);
            }
        }
        self.preemption.starving = starving;
        self.install_claims(claims);
    }
}
