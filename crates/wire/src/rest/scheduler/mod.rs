//! `/ws/v1/cluster/scheduler`, which has one shape for each of Apache's schedulers.

mod capacity;
mod fair;
mod overview;

use ironwool_model::{QueueDetail, Resource};
use schemars::JsonSchema;
use serde::Serialize;

use self::capacity::CapacityQueue;
use self::fair::FairQueue;
pub use self::overview::SchedulerOverview;

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(tag = "type")]
pub enum SchedulerInfo {
    #[serde(rename = "capacityScheduler")]
    Capacity(Box<CapacityQueue>),
    #[serde(rename = "fairScheduler", rename_all = "camelCase")]
    Fair { root_queue: Box<FairQueue> },
}

impl SchedulerInfo {
    /// `cluster` is what all usable nodes offer.
    pub fn new(root: &QueueDetail, cluster: &Resource) -> Self {
        match root.info.fair {
            Some(_) => Self::Fair { root_queue: Box::new(FairQueue::new(root, cluster)) },
            None => Self::Capacity(Box::new(CapacityQueue::new(root))),
        }
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
struct Children<T> {
    queue: Vec<T>,
}

/// The children that are shown. A reservable queue hides its own unless its site says otherwise.
fn shown_children(queue: &QueueDetail) -> Option<&[QueueDetail]> {
    let hides = queue.definition.reservable.as_ref().is_some_and(|plan| !plan.shown_as_queues);
    let is_parent = queue.definition.is_parent() || !queue.children.is_empty();
    (is_parent && !hides).then_some(&queue.children)
}
