//! Queues as clients see them.

use ironwool_model::{
    QueueAccess, QueueCapacities, QueueInfo, QueueRights, QueueState, QueueStatistics, Resource,
};

use super::{Decoded, Wire, enumeration, message, pairs};
use crate::pb;

enumeration!(QueueState = pb::QueueState { Running, Draining, Stopped });
enumeration!(QueueAccess = pb::QueueRight { Submit, Administer });

// prost refuses messages nested more than 100 deep, which bounds the recursion into children.
message!(QueueInfo = pb::QueueInfo {
    name: defaulted,
    path: defaulted,
    state: or_default,
    scheduler_type as scheduler: optional,
    capacity: defaulted,
    maximum_capacity: defaulted,
    current_capacity: defaulted,
    weight: defaulted,
    maximum_parallel_applications as max_parallel_apps: defaulted,
    capacities as partitions: each,
    accessible_node_labels as labels: each,
    default_node_label as default_label_expression: optional,
    preemption_disabled: optional,
    intra_queue_preemption_disabled: optional,
    statistics: or_default,
    children: each,
    applications: each,
});

pairs! {
    (String, QueueCapacities) = pb::PartitionEntry { partition: labelled, capacities: or_default },
}

// A queue that is defined by shares has no configured amounts, which Apache writes as zeros.
message!(QueueCapacities = pb::QueueCapacities {
    capacity: defaulted,
    maximum_capacity as max_capacity: defaulted,
    absolute_capacity: defaulted,
    absolute_maximum_capacity as absolute_max_capacity: defaulted,
    masters_share as max_master_percentage: defaulted,
    guaranteed as effective_min: or_default,
    maximum as effective_max: or_default,
} also {
    configured_min: Some(Resource::ZERO.encode()),
    configured_max: Some(Resource::ZERO.encode()),
});

impl Wire<pb::QueueStatistics> for QueueStatistics {
    fn encode(self) -> pb::QueueStatistics {
        pb::QueueStatistics {
            submitted: Some(self.submitted),
            pending: Some(self.pending),
            running: Some(self.running),
            completed: Some(self.completed),
            failed: Some(self.failed),
            killed: Some(self.killed),
            active_users: Some(self.active_users),
            available_memory: Some(self.available.memory_mb),
            available_cores: Some(self.available.vcores),
            allocated_memory: Some(self.allocated.memory_mb),
            allocated_cores: Some(self.allocated.vcores),
            allocated_containers: Some(self.allocated_containers),
            pending_memory: Some(self.wanted.memory_mb),
            pending_cores: Some(self.wanted.vcores),
            pending_containers: Some(self.wanted_containers),
            reserved_memory: Some(self.reserved.memory_mb),
            reserved_cores: Some(self.reserved.vcores),
            reserved_containers: Some(self.reserved_containers),
        }
    }

    fn decode(wire: pb::QueueStatistics) -> Decoded<Self> {
        Ok(Self {
            submitted: wire.submitted(),
            pending: wire.pending(),
            running: wire.running(),
            completed: wire.completed(),
            failed: wire.failed(),
            killed: wire.killed(),
            active_users: wire.active_users(),
            available: Resource::new(wire.available_memory(), wire.available_cores()),
            allocated: Resource::new(wire.allocated_memory(), wire.allocated_cores()),
            allocated_containers: wire.allocated_containers(),
            wanted: Resource::new(wire.pending_memory(), wire.pending_cores()),
            wanted_containers: wire.pending_containers(),
            reserved: Resource::new(wire.reserved_memory(), wire.reserved_cores()),
            reserved_containers: wire.reserved_containers(),
        })
    }
}

message!(QueueRights = pb::QueueRights { queue: defaulted, rights: each });
