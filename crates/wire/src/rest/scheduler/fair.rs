//! The fair scheduler's queues.

use ironwool_model::{QueueDetail, QueueOrder, Resource};
use schemars::JsonSchema;
use serde::Serialize;

use super::{Children, shown_children};
use crate::rest::ResourceInfo;

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FairQueue {
    queue_name: String,
    scheduling_policy: &'static str,
    preemptable: bool,
    max_apps: i32,

    cluster_resources: ResourceInfo,
    min_resources: ResourceInfo,
    max_resources: ResourceInfo,
    fair_resources: ResourceInfo,
    steady_fair_resources: ResourceInfo,
    max_container_allocation: ResourceInfo,
    am_max_resources: ResourceInfo,

    am_used_resources: ResourceInfo,
    used_resources: ResourceInfo,
    demand_resources: ResourceInfo,
    reserved_resources: ResourceInfo,
    allocated_containers: i64,
    pending_containers: i64,
    reserved_containers: i64,

    #[serde(flatten)]
    leaf: Option<FairLeaf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    child_queues: Option<Children<FairQueue>>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct FairLeaf {
    #[serde(rename = "type")]
    kind: &'static str,
    num_active_apps: u32,
    num_pending_apps: u32,
}

impl FairQueue {
    pub(super) fn new(queue: &QueueDetail, cluster: &Resource) -> Self {
        let QueueDetail { info, definition, .. } = queue;
        let (fair, statistics) = (info.fair.clone().unwrap_or_default(), &info.statistics);
        let own = info.capacities.get("").cloned().unwrap_or_default();
        let children = shown_children(queue);
        let mut demand = statistics.allocated.clone();
        demand += &statistics.wanted;
        Self {
            queue_name: info.path.clone(),
            scheduling_policy: match definition.order {
                QueueOrder::Fifo => "FIFO",
                QueueOrder::Dominant => "DRF",
                QueueOrder::Fair | QueueOrder::FairBySize | QueueOrder::Priority => "fair",
            },
            preemptable: definition.preemption.by_other_queues,
            max_apps: info.maximum_parallel_applications,
            cluster_resources: cluster.into(),
            min_resources: (&fair.minimum).into(),
            max_resources: (&fair.maximum).into(),
            fair_resources: (&own.guaranteed).into(),
            steady_fair_resources: (&fair.steady).into(),
            max_container_allocation: (&queue.maximum_allocation).into(),
            am_max_resources: (&queue.masters_limit).into(),
            am_used_resources: (&queue.masters).into(),
            used_resources: (&statistics.allocated).into(),
            demand_resources: (&demand).into(),
            reserved_resources: (&statistics.reserved).into(),
            allocated_containers: statistics.allocated_containers,
            pending_containers: statistics.wanted_containers,
            reserved_containers: statistics.reserved_containers,
            leaf: children.is_none().then(|| FairLeaf {
                kind: "fairSchedulerLeafQueueInfo",
                num_active_apps: queue.active_applications,
                num_pending_apps: queue.applications.saturating_sub(queue.active_applications),
            }),
            child_queues: children.filter(|children| !children.is_empty()).map(|children| {
                Children { queue: children.iter().map(|child| Self::new(child, cluster)).collect() }
            }),
        }
    }
}
