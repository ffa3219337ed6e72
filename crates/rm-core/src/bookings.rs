//! Who holds what, for an auditor outside the core.

use ironwool_model::{ContainerId, ExecutionType, NodeId, Resource};

use crate::Cluster;

/// The room of one container.
#[derive(Clone, Copy, Debug)]
pub struct Booking<'a> {
    pub id: ContainerId,
    pub node: &'a NodeId,
    pub resource: &'a Resource,
    pub execution_type: ExecutionType,
    /// The path of its application's queue.
    pub queue: &'a str,
}

impl Cluster {
    /// Every container that is granted and has not ended, in the order of their ids.
    pub fn bookings(&self) -> impl Iterator<Item = Booking<'_>> {
        self.applications.each_live().flat_map(|live| {
            live.containers.iter().map(|(id, holding)| Booking {
                id: *id,
                node: &holding.node,
                resource: &holding.resource,
                execution_type: holding.execution_type,
                queue: &live.history.record.queue,
            })
        })
    }
}
