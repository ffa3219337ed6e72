//! Containers as they are asked for, granted and reported.

use ironwool_model::{
    Container, ContainerId, ContainerReport, ContainerState, ContainerStatus, ContainerSubState,
    ExecutionType, ResourceRequest, Signal,
};

use super::{Decoded, Wire, calls, enumeration, message, pairs, put, take};
use crate::{SignalRequest, pb};

calls! {
    SignalRequest = pb::SignalRequest,
}

impl Wire<pb::Ask> for ResourceRequest {
    fn encode(self) -> pb::Ask {
        pb::Ask {
            priority: put!(self.priority => required),
            request_id: Some(self.request_id),
            place: Some(self.location),
            relax_locality: Some(self.relax_locality),
            label_expression: self.node_label,
            capability: put!(self.resource => required),
            count: Some(self.count),
            execution: put!((self.execution_type, self.enforce_execution_type) => required),
        }
    }

    fn decode(wire: pb::Ask) -> Decoded<Self> {
        let (execution_type, enforce_execution_type) = take!(wire.execution: or_default);
        Ok(Self {
            request_id: wire.request_id(),
            relax_locality: wire.relax_locality(),
            count: wire.count(),
            priority: take!(wire.priority: or_default),
            location: take!(wire.place: required),
            resource: take!(wire.capability: required),
            node_label: wire.label_expression,
            execution_type,
            enforce_execution_type,
        })
    }
}

pairs! {
    (ExecutionType, bool) = pb::ExecutionRequest { execution_type: defaulted, enforce: defaulted },
    (ContainerId, Signal) = pb::SignalRequest { container: labelled, command: labelled },
}

// When Apache's node reports a container that has grown, it gives little but the id and the size.
message!(Container = pb::Container {
    id: required,
    version: defaulted,
    node: or_default,
    node_http_address: defaulted,
    resource: required,
    priority: or_default,
    request_id: defaulted,
    execution_type: defaulted,
    allocation_tags as tags: each,
    token: optional,
});

enumeration!(ContainerState = pb::ContainerState { New, Running, Complete });
enumeration!(
    ContainerSubState = pb::ContainerSubState { Scheduled, Running, Paused, Completing, Done }
);

message!(ContainerStatus = pb::ContainerStatus {
    id: required,
    state: required,
    sub_state: optional,
    exit_status: defaulted,
    diagnostics: defaulted,
    resource as capability: optional,
    execution_type: defaulted,
    attributes: each,
});

// The history server leaves out whatever it never heard of.
message!(ContainerReport = pb::ContainerReport {
    id: required,
    state: or_default,
    exit_status: defaulted,
    diagnostics: optional,
    node: or_default,
    node_http_url as node_http_address: defaulted,
    log_url: defaulted,
    resource: or_default,
    priority: or_default,
    execution_type: defaulted,
    created as creation_time: defaulted,
    finished as finish_time: defaulted,
    exposed_ports: optional,
});

message!(SignalRequest = pb::SignalRequest {
    container: labelled,
    signal as command: labelled,
});

enumeration!(Signal = pb::Signal { ThreadDump, GracefulShutdown, ForcefulShutdown });
