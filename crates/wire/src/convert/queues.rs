//! Queues as clients see them.

use ironwool_model::{
    FairShares, QueueAccess, QueueCapacities, QueueInfo, QueueRights, QueueState, QueueStatistics,
    Resource,
};

use super::{Decoded, Wire, enumeration, message, pairs, put, take};
use crate::pb;

enumeration!(QueueState = pb::QueueState { Running, Draining, Stopped });
enumeration!(QueueAccess = pb::QueueRight { Submit, Administer });

/// Under the fair scheduler, Apache's field `preemption_disabled` says that it is enabled.
impl Wire<pb::QueueInfo> for QueueInfo {
    fn encode(self) -> pb::QueueInfo {
        let fair = self.fair.as_ref();
        let cores = |resource: &Resource| resource.vcores.try_into().unwrap_or(i32::MAX);
        pb::QueueInfo {
            name: Some(self.name),
            path: Some(self.path),
            state: put!(self.state => or_default),
            scheduler: self.scheduler_type,
            capacity: Some(self.capacity),
            maximum_capacity: Some(self.maximum_capacity),
            current_capacity: Some(self.current_capacity),
            weight: Some(self.weight),
            max_parallel_apps: Some(self.maximum_parallel_applications),
            partitions: put!(self.capacities => each),
            labels: self.accessible_node_labels.into_iter().collect(),
            default_label_expression: self.default_node_label,
            preemption_disabled: self.preemption_disabled.map(|flag| flag != fair.is_some()),
            intra_queue_preemption_disabled: self.intra_queue_preemption_disabled,
            minimum_memory: fair.map(|fair| fair.minimum.memory_mb),
            minimum_cores: fair.map(|fair| cores(&fair.minimum)),
            maximum_memory: fair.map(|fair| fair.maximum.memory_mb),
            maximum_cores: fair.map(|fair| cores(&fair.maximum)),
            steady_memory: fair.map(|fair| fair.steady.memory_mb),
            steady_cores: fair.map(|fair| cores(&fair.steady)),
            max_running_apps: fair.map(|_| self.maximum_parallel_applications),
            statistics: put!(self.statistics => or_default),
            children: put!(self.children => each),
            applications: put!(self.applications => each),
        }
    }

    // prost refuses messages nested more than 100 deep, which bounds the recursion into children.
    fn decode(wire: pb::QueueInfo) -> Decoded<Self> {
        let fair = wire.steady_memory.map(|steady_memory| FairShares {
            minimum: Resource::new(wire.minimum_memory(), wire.minimum_cores().into()),
            maximum: Resource::new(wire.maximum_memory(), wire.maximum_cores().into()),
            steady: Resource::new(steady_memory, wire.steady_cores().into()),
        });
        Ok(Self {
            name: wire.name().to_owned(),
            path: wire.path.as_deref().unwrap_or(wire.name()).to_owned(),
            capacity: wire.capacity(),
            maximum_capacity: wire.maximum_capacity(),
            current_capacity: wire.current_capacity(),
            weight: wire.weight(),
            maximum_parallel_applications: wire
                .max_running_apps
                .unwrap_or(wire.max_parallel_apps()),
            state: take!(wire.state: or_default),
            scheduler_type: wire.scheduler,
            capacities: take!(wire.partitions: each),
            accessible_node_labels: wire.labels.into_iter().collect(),
            default_node_label: wire.default_label_expression,
            preemption_disabled: wire.preemption_disabled.map(|flag| flag != fair.is_some()),
            intra_queue_preemption_disabled: wire.intra_queue_preemption_disabled,
            fair,
            statistics: take!(wire.statistics: or_default),
            children: take!(wire.children: each),
            applications: take!(wire.applications: each),
        })
    }
}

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
