//! What runs on the nodes, without the cost of a report for each.

use ironwool_model::{ContainerId, NodeId};

use super::Nodes;
use crate::Cluster;

impl Nodes {
    pub(crate) fn containers_on(&self, id: &NodeId) -> impl Iterator<Item = ContainerId> {
        let link = self.all.get(id).and_then(|node| node.link.as_ref());
        link.into_iter().flat_map(|link| link.containers.iter().copied())
    }
}

impl Cluster {
    /// The memory in MiB and the cores that all containers really use, as their nodes last said.
    pub fn measured_use(&self) -> (f32, f32) {
        let registered = self.nodes.all.values().filter(|node| node.link.is_some());
        let each = registered.filter_map(|node| node.view.report.containers_utilization);
        each.fold((0.0, 0.0), |(memory_mb, cores), used| {
            (memory_mb + used.physical_memory_mb as f32, cores + used.cores)
        })
    }

    /// The web server of a node that is registered.
    pub fn node_web_address(&self, id: &NodeId) -> Option<&str> {
        let node = self.nodes.all.get(id).filter(|node| node.link.is_some())?;
        Some(&node.view.report.http_address)
    }
}
