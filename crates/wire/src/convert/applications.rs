//! Reports of applications and their attempts.

use std::collections::BTreeMap;

use ironwool_model::{
    ApplicationReport, ApplicationState, AttemptReport, AttemptState, FinalStatus,
    LogAggregationStatus, MEMORY, ResourceUsage, VCORES,
};

use super::{Decoded, Wire, enumeration, message, pairs, put, take};
use crate::pb;

enumeration!(
    ApplicationState = pb::ApplicationState {
        New,
        NewSaving,
        Submitted,
        Accepted,
        Running,
        Finished,
        Failed,
        Killed,
    }
);

enumeration!(FinalStatus = pb::FinalStatus { Undefined, Succeeded, Failed, Killed, Ended });

enumeration!(
    AttemptState = pb::AttemptState {
        New,
        Submitted,
        Scheduled,
        AllocatedSaving,
        Allocated,
        Launched,
        Running,
        Finishing,
        Finished,
        Failed,
        Killed,
    }
);

enumeration!(LogAggregationStatus = pb::LogAggregationStatus {
    Disabled, NotStarted as NotStart, Running, RunningWithFailure, Succeeded, Failed,
    TimedOut as TimeOut,
});

// The history server leaves out whatever it never heard of, even a state.
message!(ApplicationReport = pb::ApplicationReport {
    id: required,
    name: defaulted,
    application_type: defaulted,
    tags: each,
    user: defaulted,
    queue: defaulted,
    priority: optional,
    node_label as app_label_expression: optional,
    master_node_label as master_label_expression: optional,
    unmanaged: defaulted,
    state: or_default,
    final_status: or_default,
    progress: defaulted,
    diagnostics: or_default,
    log_aggregation_status as log_aggregation: optional,
    usage: optional,
    submitted as submit_time: defaulted,
    started as start_time: defaulted,
    launched as launch_time: defaulted,
    finished as finish_time: defaulted,
    lifetime as timeouts: single,
    current_attempt as attempt: optional,
    host: defaulted,
    rpc_port: defaulted,
    tracking_url: defaulted,
    original_tracking_url: defaulted,
    client_to_master_token as client_token: optional,
    master_token: optional,
    cluster_id: optional,
});

message!(AttemptReport = pb::AttemptReport {
    id: required,
    state: or_default,
    diagnostics: or_default,
    started as start_time: defaulted,
    finished as finish_time: defaulted,
    master_container: optional,
    host: defaulted,
    rpc_port: defaulted,
    tracking_url: defaulted,
    original_tracking_url: defaulted,
});

pairs! {
    (String, i64) = pb::AmountEntry { key: labelled, value: labelled },
}

impl Wire<pb::Usage> for ResourceUsage {
    fn encode(self) -> pb::Usage {
        let of = |seconds: &BTreeMap<String, i64>, name| Some(*seconds.get(name).unwrap_or(&0));
        pb::Usage {
            used_containers: Some(self.used_containers),
            reserved_containers: Some(self.reserved_containers),
            used: put!(self.used => required),
            reserved: put!(self.reserved => required),
            needed: put!(self.needed => required),
            queue_percentage: Some(self.queue_percent),
            cluster_percentage: Some(self.cluster_percent),
            memory_seconds: of(&self.resource_seconds, MEMORY),
            vcore_seconds: of(&self.resource_seconds, VCORES),
            preempted_memory_seconds: of(&self.preempted_resource_seconds, MEMORY),
            preempted_vcore_seconds: of(&self.preempted_resource_seconds, VCORES),
            seconds: put!(self.resource_seconds => each),
            preempted_seconds: put!(self.preempted_resource_seconds => each),
        }
    }

    fn decode(wire: pb::Usage) -> Decoded<Self> {
        let old = [wire.memory_seconds(), wire.vcore_seconds()];
        let old_preempted = [wire.preempted_memory_seconds(), wire.preempted_vcore_seconds()];
        Ok(Self {
            used_containers: wire.used_containers(),
            reserved_containers: wire.reserved_containers(),
            queue_percent: wire.queue_percentage(),
            cluster_percent: wire.cluster_percentage(),
            used: take!(wire.used: or_default),
            reserved: take!(wire.reserved: or_default),
            needed: take!(wire.needed: or_default),
            resource_seconds: completed(take!(wire.seconds: each), old),
            preempted_resource_seconds: completed(
                take!(wire.preempted_seconds: each),
                old_preempted,
            ),
            ..Self::default()
        })
    }
}

/// Adds the seconds of memory and cores from the fields that Hadoop 2 fills instead of the map.
fn completed(mut seconds: BTreeMap<String, i64>, old: [i64; 2]) -> BTreeMap<String, i64> {
    for (name, amount) in [MEMORY, VCORES].into_iter().zip(old) {
        if amount != 0 && !seconds.contains_key(name) {
            seconds.insert(name.to_owned(), amount);
        }
    }
    seconds
}
