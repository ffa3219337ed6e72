//! The words for a request that no node will do for.

use std::time::Duration;

use ironwool_model::{
    Cause, Escaped, MEMORY, NodeId, Quantity, Reason, Resource, SchedulerKind, VCORES,
};

use super::{CAPACITY, measured};
use crate::schedule::MAX_OPPORTUNISTIC_PER_NODE;

const NODES_NAMED: usize = 3;

pub(super) fn none_ready(registered: usize) -> Reason {
    if registered == 0 {
        let remedy = "a NodeManager that reaches yarn.resourcemanager.resource-tracker.address";
        return Reason::new(Cause::NoNode, "no NodeManager has registered", remedy);
    }
    let summary = format!("every registered node ({registered}) is unhealthy or silent");
    Reason::new(Cause::NoHealthyNode, summary, "a heartbeat from a healthy node")
}

pub(super) fn none_with_label(label: &str) -> Reason {
    if label.is_empty() {
        let remedy = "a node without a label, or a request for one of the labels";
        return Reason::new(Cause::Label, "every healthy node has a label", remedy);
    }
    let summary = format!("no healthy node has the label {}", Escaped(label));
    Reason::new(Cause::Label, summary, "a node with that label (rmadmin -replaceLabelsOnNode)")
}

pub(super) fn too_small(asked: &Resource, largest: &Resource) -> Reason {
    let short = asked.amounts().find(|(name, amount)| *amount > largest.get(name));
    let setting = match short.map_or(MEMORY, |(name, _)| name) {
        MEMORY => "yarn.nodemanager.resource.memory-mb".to_owned(),
        VCORES => "yarn.nodemanager.resource.cpu-vcores".to_owned(),
        other => format!("yarn.nodemanager.resource-type.{other}"),
    };
    let summary = format!("no node is large enough; the largest has {largest}");
    Reason {
        limit: Some(Quantity::Resources(largest.clone())),
        setting: Some(setting),
        ..Reason::new(Cause::NoNodeLargeEnough, summary, "a larger node, or a smaller request")
    }
}

pub(super) fn all_full(whole: &str, used: &Resource, capacity: &Resource) -> Reason {
    let summary =
        format!("no node has that much free; {used} of the {whole}'s {capacity} is in use");
    let remedy = "the end of other containers, or more nodes";
    measured(Reason::new(Cause::ClusterFull, summary, remedy), used, capacity)
}

pub(super) fn own_is_full(node: &NodeId) -> Reason {
    let summary = format!("it is to grow, and its node {node} has no room");
    let remedy = "the end of other containers on that node";
    Reason { nodes: vec![node.clone()], ..Reason::new(Cause::NodeFull, summary, remedy) }
}

pub(super) fn held(node: &NodeId, whom: &str) -> Reason {
    let summary = format!("the room on node {node} is held for {whom}");
    let remedy = "the start of that container, or room on another node";
    Reason { nodes: vec![node.clone()], ..Reason::new(Cause::RoomHeld, summary, remedy) }
}

pub(super) fn being_cleared(
    kind: SchedulerKind,
    nodes: &[NodeId],
    victims: usize,
    within: Duration,
) -> Reason {
    let setting = match kind {
        SchedulerKind::Capacity => {
            "yarn.resourcemanager.monitor.capacity.preemption.max_wait_before_kill"
        }
        SchedulerKind::Fair => "yarn.scheduler.fair.waitTimeBeforeKill",
    };
    let summary = format!(
        "room is being taken back for it, and {victims} of others' containers are under notice"
    );
    let remedy = format!("their end, in {} s at the latest", within.as_millis().div_ceil(1000));
    Reason {
        nodes: nodes.iter().take(NODES_NAMED).cloned().collect(),
        setting: Some(setting.to_owned()),
        ..Reason::new(Cause::Preemption, summary, remedy)
    }
}

pub(super) fn avoided() -> Reason {
    let summary =
        "every node with room is blacklisted for it, since an earlier master failed there";
    let remedy = "room on another node, or the end of the time for which those are avoided";
    let setting = "yarn.resourcemanager.am-scheduling.node-blacklisting-enabled";
    Reason { setting: Some(setting.to_owned()), ..Reason::new(Cause::Blacklist, summary, remedy) }
}

pub(super) fn blacklisted() -> Reason {
    let remedy = "room on another node, or its master taking one off its blacklist";
    Reason::new(Cause::Blacklist, "every node with room is blacklisted for it", remedy)
}

pub(super) fn locality_delay(kind: SchedulerKind) -> Reason {
    let summary = "the hosts or racks that it prefers have no room, and it will soon take others";
    let remedy = "room at one of those, or the end of the delay";
    Reason {
        setting: (kind == SchedulerKind::Capacity)
            .then(|| format!("{CAPACITY}.node-locality-delay")),
        ..Reason::new(Cause::Locality, summary, remedy)
    }
}

pub(super) fn strict_locality() -> Reason {
    let summary = "it does not relax locality, and no node that it names has room \
                   (a host counts only if its rack is asked for too)";
    let remedy = "room at one of those, or a request that relaxes locality";
    Reason::new(Cause::Locality, summary, remedy)
}

pub(super) fn constraint(rule: &str) -> Reason {
    let summary = format!("no node with room meets its placement constraint {}", Escaped(rule));
    let remedy =
        "room on a node that meets it, or a change in the containers or attributes that it names";
    Reason::new(Cause::Constraint, summary, remedy)
}

pub(super) fn opportunistic_limit() -> Reason {
    let summary = format!(
        "every node that could take it has {MAX_OPPORTUNISTIC_PER_NODE} opportunistic containers"
    );
    Reason {
        limit: Some(Quantity::Count(MAX_OPPORTUNISTIC_PER_NODE)),
        ..Reason::new(Cause::OpportunisticLimit, summary, "the end of one of those")
    }
}
