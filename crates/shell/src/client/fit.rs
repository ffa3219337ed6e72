//! Tells whether a container can ever be granted beside its master, and if not, what size could.

use ironwool_client::model::{NodeId, NodeReport, Resource};

use crate::Error;

/// What is known of the room that a job's containers can have.
#[derive(Clone, Debug, Default)]
pub(super) struct Room<'a> {
    /// The largest request that the ResourceManager takes.
    pub(super) maximum: Resource,
    /// The running nodes. A cluster with none may get some.
    pub(super) nodes: &'a [NodeReport],
    /// The most memory that the queue may hold.
    pub(super) queue_mb: Option<i64>,
    pub(super) master: Resource,
    /// `None` until the master has been placed.
    pub(super) master_node: Option<&'a NodeId>,
    /// Memory is granted in multiples of this.
    pub(super) step_mb: i64,
    /// If not, a node's vcores limit nothing.
    pub(super) counts_vcores: bool,
}

impl Room<'_> {
    pub(super) fn admits(&self, size: &Resource) -> bool {
        self.sizes().iter().any(|largest| size.fits_in(largest))
    }

    pub(super) fn refusal(&self, size: &Resource) -> Error {
        let largest = self.sizes().into_iter().max().unwrap_or_default();
        let limit = match largest.memory_mb > 0 && largest.vcores > 0 {
            true => format!("the largest that would is {}", spell(&largest, size)),
            false => "none would".to_owned(),
        };
        let master = match size.fits_in(&self.maximum) {
            true => format!(" beside the master's {} MiB", self.master_mb()),
            false => String::new(),
        };
        let size = spell(size, size);
        Error::Refused(format!("a container of {size} can never fit{master}; {limit}"))
    }

    /// The largest container on each node.
    fn sizes(&self) -> Vec<Resource> {
        let hosts_master = |node: &NodeReport| match self.master_node {
            Some(id) => node.id == *id,
            None => self.nodes.len() == 1,
        };
        let on_node = |node: &NodeReport| {
            let (taken_mb, taken_vcores) =
                if hosts_master(node) { (self.master_mb(), self.master.vcores) } else { (0, 0) };
            let in_queue_mb =
                self.queue_mb.map_or(i64::MAX, |mb| mb.saturating_sub(self.master_mb()));
            let free_mb = node.capacity.memory_mb.saturating_sub(taken_mb).min(in_queue_mb).max(0);
            let mut size = self.maximum.clone();
            // A request that would be rounded up past the maximum is granted the maximum.
            if free_mb < size.memory_mb {
                size.memory_mb = free_mb - free_mb % self.step_mb;
            }
            if self.counts_vcores {
                size.vcores = size.vcores.min(node.capacity.vcores.saturating_sub(taken_vcores));
            }
            size
        };
        match self.nodes {
            [] => vec![self.maximum.clone()],
            nodes => nodes.iter().map(on_node).collect(),
        }
    }

    fn master_mb(&self) -> i64 {
        let steps = self.master.memory_mb.saturating_add(self.step_mb - 1) / self.step_mb;
        steps.saturating_mul(self.step_mb)
    }
}

/// A size in words, with those other types that `asked` has.
pub(super) fn spell(size: &Resource, asked: &Resource) -> String {
    let plural = if size.vcores == 1 { "" } else { "s" };
    let others = asked.custom.keys().map(|name| format!(" and {} {name}", size.get(name)));
    let others = String::from_iter(others);
    format!("{} MiB and {} vcore{plural}{others}", size.memory_mb, size.vcores)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn nodes(sizes_mb: &[i64]) -> Vec<NodeReport> {
        let node = |(port, &memory_mb)| NodeReport {
            id: NodeId::new("worker", port),
            capacity: Resource::new(memory_mb, 4),
            ..NodeReport::default()
        };
        (1..).zip(sizes_mb).map(node).collect()
    }

    fn room(nodes: &[NodeReport]) -> Room<'_> {
        let (maximum, master) = (Resource::new(8192, 4), Resource::new(128, 1));
        Room { maximum, nodes, master, step_mb: 1024, ..Room::default() }
    }

    /// The refusal names a size that is admitted, and nothing larger is.
    fn check(room: &Room<'_>, largest: Resource) {
        let larger = Resource::new(largest.memory_mb + 1, largest.vcores);
        assert!(room.admits(&largest) && !room.admits(&larger));
        let refusal = room.refusal(&larger).to_string();
        assert!(refusal.ends_with(&format!("would is {}", spell(&largest, &largest))), "{refusal}");
    }

    #[test]
    fn the_master_takes_a_whole_step_of_the_only_node() {
        check(&room(&nodes(&[8000])), Resource::new(6144, 4));
    }

    #[test]
    fn with_two_nodes_the_master_is_in_the_way_only_once_it_is_on_the_larger() {
        let nodes = nodes(&[2048, 4096]);
        check(&room(&nodes), Resource::new(4096, 4));
        check(&Room { master_node: Some(&nodes[1].id), ..room(&nodes) }, Resource::new(3072, 4));
    }

    #[test]
    fn the_maximum_the_queue_and_counted_vcores_limit_too() {
        let nodes = nodes(&[64_000]);
        check(&room(&[]), Resource::new(8192, 4));
        check(&Room { queue_mb: Some(4096), ..room(&nodes) }, Resource::new(3072, 4));
        check(&Room { counts_vcores: true, ..room(&nodes) }, Resource::new(8192, 3));
    }

    #[test]
    fn a_node_that_the_master_fills_takes_no_size() {
        let refusal = room(&nodes(&[1024])).refusal(&Resource::new(1, 1)).to_string();
        assert!(refusal.ends_with("beside the master's 1024 MiB; none would"), "{refusal}");
    }
}
