//! The requests and replies between a node and the ResourceManager.

use ironwool_model::{
    ApplicationId, Heartbeat, KnownContainer, LogAggregationReport, MasterKey, NodeAction,
    NodeAttribute, NodeHealth, NodeId, NodeLabel, NodeOrders, NodeRegistration, NodeWelcome,
    OpportunisticLoad, Secret,
};

use super::{Decoded, Wire, calls, enumeration, message, pairs, put, take, wrapped, wrapped_calls};
use crate::pb;

calls! {
    NodeRegistration = pb::RegisterNodeRequest,
    NodeWelcome = pb::RegisterNodeReply,
    Heartbeat = pb::HeartbeatRequest,
    NodeOrders = pb::HeartbeatReply,
}

wrapped_calls! {
    NodeId = pb::AboutNode { node: required },
}

wrapped! {
    Vec<NodeLabel> = pb::NodeLabels { labels: each },
    Vec<NodeAttribute> = pb::NodeAttributes { attributes: each },
}

pairs! {
    (ApplicationId, Secret) = pb::SystemCredentials { application: required, credentials: defaulted },
}

enumeration!(NodeAction = pb::NodeAction { Normal, Resync, Shutdown });

message!(MasterKey = pb::MasterKey {
    id: defaulted,
    secret as bytes: defaulted,
});

impl Wire<pb::RegisterNodeRequest> for NodeRegistration {
    fn encode(self) -> pb::RegisterNodeRequest {
        let beat = |health| Heartbeat { node: self.id.clone(), health, ..Heartbeat::default() };
        pb::RegisterNodeRequest {
            status: put!(self.health.map(beat) => optional),
            node: put!(self.id => required),
            http_port: put!(self.http_port => required),
            version: Some(self.version),
            resource: put!(self.capacity => required),
            physical: put!(self.physical => optional),
            labels: put!(self.labels => optional),
            attributes: put!(self.attributes => optional),
            containers: put!(self.containers => each),
            applications: put!(self.applications => each),
            log_reports: put!(self.log_reports => each),
        }
    }

    fn decode(wire: pb::RegisterNodeRequest) -> Decoded<Self> {
        let status = wire.status.unwrap_or_default();
        Ok(Self {
            id: take!(wire.node: required),
            http_port: take!(wire.http_port: or_default),
            version: take!(wire.version: or_default),
            capacity: take!(wire.resource: required),
            physical: take!(wire.physical: optional),
            labels: take!(wire.labels: optional),
            attributes: take!(wire.attributes: optional),
            health: take!(status.health: optional),
            containers: take!(wire.containers: each),
            applications: take!(wire.applications: each),
            log_reports: take!(wire.log_reports: each),
        })
    }
}

message!(KnownContainer = pb::RecoveredContainer {
    id: required,
    version: defaulted,
    state: required,
    exit_status: defaulted,
    diagnostics: defaulted,
    created as creation_time: defaulted,
    resource: required,
    priority: or_default,
    request_id: defaulted,
    execution_type: defaulted,
    node_label as label_expression: defaulted,
    allocation_tags as tags: each,
});

message!(
    LogAggregationReport = pb::LogAggregationReport {
        application: required,
        status: required,
        diagnostics: defaulted,
    }
);

message!(NodeWelcome = pb::RegisterNodeReply {
    action: defaulted,
    diagnostics: unless_empty,
    rm_identifier: defaulted,
    rm_version as version: defaulted,
    container_key as container_token_key: optional,
    node_key as node_token_key: optional,
    capacity as resource: optional,
    labels_accepted: defaulted,
    attributes_accepted: defaulted,
});

impl Wire<pb::HeartbeatRequest> for Heartbeat {
    fn encode(mut self) -> pb::HeartbeatRequest {
        pb::HeartbeatRequest {
            container_token_key: put!(self.container_key.take() => optional),
            node_token_key: put!(self.node_key.take() => optional),
            log_reports: put!(std::mem::take(&mut self.log_reports) => each),
            labels: put!(self.labels.take() => optional),
            attributes: put!(self.attributes.take() => optional),
            token_sequence: Some(self.token_sequence),
            status: put!(self => required),
        }
    }

    fn decode(wire: pb::HeartbeatRequest) -> Decoded<Self> {
        Ok(Self {
            container_key: take!(wire.container_token_key: optional),
            node_key: take!(wire.node_token_key: optional),
            log_reports: take!(wire.log_reports: each),
            labels: take!(wire.labels: optional),
            attributes: take!(wire.attributes: optional),
            token_sequence: wire.token_sequence.unwrap_or_default(),
            ..take!(wire.status: required)
        })
    }
}

/// All of a heartbeat but its keys, its labels and attributes, and its reports on logs.
impl Wire<pb::NodeStatus> for Heartbeat {
    fn encode(self) -> pb::NodeStatus {
        pb::NodeStatus {
            node: put!(self.node => required),
            response_id: Some(self.response_id),
            health: put!(self.health => required),
            containers: put!(self.containers => each),
            increased: put!(self.increased => each),
            keep_alive_applications: put!(self.uploading => each),
            // Apache's ResourceManager cannot list a node that has no utilization.
            containers_utilization: Some(self.containers_utilization.unwrap_or_default().encode()),
            node_utilization: Some(self.node_utilization.unwrap_or_default().encode()),
            opportunistic: put!(self.opportunistic => optional),
        }
    }

    fn decode(wire: pb::NodeStatus) -> Decoded<Self> {
        Ok(Self {
            response_id: wire.response_id(),
            node: take!(wire.node: required),
            health: take!(wire.health: required),
            containers: take!(wire.containers: each),
            increased: take!(wire.increased: each),
            uploading: take!(wire.keep_alive_applications: each),
            token_sequence: 0,
            containers_utilization: take!(wire.containers_utilization: optional),
            node_utilization: take!(wire.node_utilization: optional),
            opportunistic: take!(wire.opportunistic: optional),
            container_key: None,
            node_key: None,
            log_reports: Vec::new(),
            labels: None,
            attributes: None,
        })
    }
}

message!(NodeHealth = pb::NodeHealth {
    healthy: defaulted,
    report: defaulted,
    checked as report_time: defaulted,
});

message!(OpportunisticLoad = pb::OpportunisticStatus {
    running: defaulted,
    memory_mb as memory_used: defaulted,
    vcores as cores_used: defaulted,
    queued: defaulted,
    waiting as queue_length: defaulted,
    queue_capacity: defaulted,
});

message!(NodeOrders = pb::HeartbeatReply {
    response_id: defaulted,
    action: defaulted,
    diagnostics: unless_empty,
    next_heartbeat_ms as next_interval: defaulted,
    kill as cleanup_containers: each,
    forget as removed_containers: each,
    finished_applications as cleanup_applications: each,
    signals: each,
    updates: each,
    fresh_tokens as system_credentials: each,
    token_sequence: defaulted,
    capacity as resource: optional,
    labels_accepted: defaulted,
    attributes_accepted: defaulted,
    container_key as container_token_key: optional,
    node_key as node_token_key: optional,
});
