//! Containers as they are asked for, granted and reported.

use ironwool_model::{
    Container, ContainerAttributes, ContainerId, ContainerReport, ContainerState, ContainerStatus,
    ContainerSubState, ExecutionType, ResourceRequest, Signal,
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
impl Wire<pb::Container> for Container {
    fn encode(self) -> pb::Container {
        pb::Container {
            id: put!(self.id => required),
            version: Some(self.version),
            node: put!(self.node => required),
            node_http_address: Some(self.node_http_address),
            resource: put!(self.resource => required),
            priority: put!(self.priority => required),
            request_id: Some(self.request_id),
            execution_type: put!(self.execution_type => required),
            tags: self.allocation_tags,
            token: put!(self.token => optional),
        }
    }

    fn decode(wire: pb::Container) -> Decoded<Self> {
        Ok(Self {
            version: wire.version(),
            request_id: wire.request_id(),
            id: take!(wire.id: required),
            node: take!(wire.node: or_default),
            node_http_address: take!(wire.node_http_address: or_default),
            resource: take!(wire.resource: required),
            priority: take!(wire.priority: or_default),
            execution_type: take!(wire.execution_type: or_default),
            allocation_tags: wire.tags,
            node_label: String::new(),
            token: take!(wire.token: optional),
        })
    }
}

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
    attributes: labelled,
});

impl Wire<Vec<pb::TextEntry>> for ContainerAttributes {
    fn encode(self) -> Vec<pb::TextEntry> {
        put!(self.iter().map(|(name, value)| (name.to_owned(), value.to_owned())) => each)
    }

    fn decode(wire: Vec<pb::TextEntry>) -> Decoded<Self> {
        Ok(wire.iter().map(|entry| (entry.key(), entry.value())).collect())
    }
}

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
