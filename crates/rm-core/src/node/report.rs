//! What clients and masters are told of nodes.

use std::collections::BTreeMap;

use ironwool_model::{
    ClusterMetrics, DrainLimit, NodeId, NodeReport, NodeState, NodeUpdate, OpportunisticLoad,
    Resource,
};
use ironwool_scheduler::Scheduler;

use super::{Node, Nodes};
use crate::Cluster;

/// A node's report, with what REST adds.
#[derive(Clone, Debug)]
pub struct NodeView {
    pub report: NodeReport,
    /// The Hadoop version that it claims.
    pub version: String,
    /// What its machine has.
    pub physical: Option<Resource>,
    pub opportunistic: Option<OpportunisticLoad>,
    /// How many of its containers have each tag.
    pub tags: BTreeMap<String, u32>,
}

impl Nodes {
    /// The nodes whose state has changed after this change, as a master is told of them.
    pub(crate) fn changed_since(&self, change: u64, scheduler: &Scheduler) -> Vec<NodeReport> {
        let changed = self.changes.range(change + 1..).filter_map(|(_, id)| self.all.get(id));
        let report = |node: &Node| {
            let report = node.view(scheduler).report;
            let update = match report.state {
                NodeState::Running => NodeUpdate::Usable,
                NodeState::Decommissioning => NodeUpdate::Decommissioning,
                _ => NodeUpdate::Unusable,
            };
            NodeReport { update: Some(update), ..report }
        };
        changed.map(|node| report(node)).collect()
    }
}

impl Node {
    fn view(&self, scheduler: &Scheduler) -> NodeView {
        let mut view = self.view.clone();
        if let Some(link) = &self.link {
            view.report.containers = link.containers.len().try_into().unwrap_or(i32::MAX);
            view.tags = link.key.map(|key| scheduler.node_tags(key)).unwrap_or_default();
            view.report.used =
                link.key.map(|key| scheduler.node_usage(key).allocated).unwrap_or_default();
            if let Some(drain) = link.record.drain {
                let report = &mut view.report;
                // As in Apache, so that no tool takes its free room for the cluster's.
                report.capacity = report.used.clone();
                report.decommissioning_timeout_seconds = match drain.limit {
                    DrainLimit::Seconds(seconds) => Some(seconds),
                    DrainLimit::Unlimited => None,
                };
                let health = std::mem::take(&mut report.health_report);
                report.health_report = format!("{} {health}", link.waits_for).trim().to_owned();
            }
        }
        view
    }
}

impl Cluster {
    /// The nodes in any of these states, or all if none is given.
    pub fn nodes(&self, states: &[NodeState]) -> Vec<NodeView> {
        let is_wanted = |state| states.is_empty() || states.contains(&state);
        let wanted = self.nodes.all.values().filter(|node| is_wanted(node.view.report.state));
        wanted.map(|node| node.view(&self.scheduler)).collect()
    }

    pub fn node(&self, id: &NodeId) -> Option<NodeView> {
        Some(self.nodes.all.get(id)?.view(&self.scheduler))
    }

    pub fn cluster_metrics(&self) -> ClusterMetrics {
        let count = |state| self.nodes.count(state);
        ClusterMetrics {
            nodes: count(NodeState::Running)
                + count(NodeState::Unhealthy)
                + count(NodeState::Decommissioning),
            active: count(NodeState::Running),
            unhealthy: count(NodeState::Unhealthy),
            decommissioning: count(NodeState::Decommissioning),
            decommissioned: count(NodeState::Decommissioned),
            lost: count(NodeState::Lost),
            rebooted: count(NodeState::Rebooted),
            shutdown: count(NodeState::Shutdown),
        }
    }

    /// The web server of a node that is registered.
    pub fn node_web_address(&self, id: &NodeId) -> Option<&str> {
        let node = self.nodes.all.get(id).filter(|node| node.link.is_some())?;
        Some(&node.view.report.http_address)
    }
}
