//! What runs on the nodes, without the cost of a report for each.

use ironwool_model::{NodeState, Resource};

use crate::Cluster;

impl Cluster {
    /// What is granted in these partitions, in how many containers, and what is asked for.
    pub fn load_in<'a>(
        &self,
        labels: impl Iterator<Item = &'a String>,
    ) -> (Resource, i64, Resource) {
        let (mut granted, mut containers, mut wanted) = (Resource::ZERO, 0, Resource::ZERO);
        for label in labels {
            let usage = self.scheduler.queue_usage(self.scheduler.root_queue(), label);
            granted += &usage.used;
            containers += usage.containers;
            wanted += &usage.pending;
        }
        (granted, containers, wanted)
    }

    /// The memory in MiB and the cores that all containers really use, as their nodes last said.
    pub fn measured_use(&self) -> (f32, f32) {
        let registered = self.nodes.all.values().filter(|node| node.link.is_some());
        let each = registered.filter_map(|node| node.view.report.containers_utilization);
        each.fold((0.0, 0.0), |(memory_mb, cores), used| {
            (memory_mb + used.physical_memory_mb as f32, cores + used.cores)
        })
    }

    /// What the machines of the usable nodes really use, with all that is not a container.
    pub fn machines_use(&self) -> Resource {
        let reports = self.nodes.all.values().map(|node| &node.view.report);
        let usable = reports.filter(|report| {
            matches!(report.state, NodeState::Running | NodeState::Decommissioning)
        });
        let (mut memory_mb, mut cores) = (0, 0.0);
        for used in usable.filter_map(|report| report.node_utilization) {
            memory_mb += i64::from(used.physical_memory_mb);
            cores += used.cores;
        }
        Resource::new(memory_mb, cores as i64)
    }

    /// What the healthy nodes without a label offer.
    pub fn unlabelled_capacity(&self) -> Resource {
        let default = self.scheduler.partitions().into_iter().find(|it| it.label.is_empty());
        default.map(|it| it.capacity).unwrap_or_default()
    }
}
