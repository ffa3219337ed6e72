//! How room is taken back, and how much an application has lost that way.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::Resource;

/// How room is taken back from those who have more than their share. Shares run from 0 to 1.
#[derive(Clone, Debug, PartialEq)]
pub struct PreemptionRules {
    /// How often starved requests are looked for.
    pub interval: Duration,
    /// The time between the notice to a master and the kill.
    pub notice: Duration,
    /// Nothing is taken from a partition until more than this share of it is in use.
    pub least_utilization: f64,
    /// A round gives notice to no further containers once they are this share of their partition.
    pub share_per_round: f64,
    /// The same for each queue, as a share of what it has above its guarantee.
    pub excess_per_round: f64,
    /// A queue keeps what it has while that exceeds its guarantee by no more than this share.
    pub tolerance: f64,
    /// If set, queues take room beyond their guarantees too, up to their part of what is spare,
    /// with this much notice.
    pub balancing_notice: Option<Duration>,
    /// Whether a master is taken where nothing else will do.
    pub takes_masters: bool,
    /// The queues, by path, for which that is otherwise.
    pub takes_masters_by_queue: BTreeMap<String, bool>,
    /// How the applications of one queue take room from each other. `None` if they do not.
    pub within_queues: Option<PreemptionWithinQueues>,
}

/// Apache's defaults for the capacity scheduler.
impl Default for PreemptionRules {
    fn default() -> Self {
        Self {
            interval: Duration::from_secs(3),
            notice: Duration::from_secs(15),
            least_utilization: 0.0,
            share_per_round: 0.1,
            excess_per_round: 0.2,
            tolerance: 0.1,
            balancing_notice: None,
            takes_masters: true,
            takes_masters_by_queue: BTreeMap::new(),
            within_queues: None,
        }
    }
}

/// How the applications of one queue take room from each other.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PreemptionWithinQueues {
    /// They do not while the queue uses less than this share of its guarantee.
    pub least_use: f64,
    /// A round gives notice to no further containers once they are this share of the guarantee.
    pub share_per_round: f64,
    /// A higher priority takes room even from a user who has less than its share of the queue.
    pub priority_first: bool,
}

/// Apache's defaults for the capacity scheduler.
impl Default for PreemptionWithinQueues {
    fn default() -> Self {
        Self { least_use: 0.5, share_per_round: 0.2, priority_first: false }
    }
}

/// The containers that an application has lost to preemption, in all its attempts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Preempted {
    /// Their sizes together.
    pub resource: Resource,
    /// How many were masters.
    pub masters: i32,
    /// How many were not.
    pub others: i32,
}
