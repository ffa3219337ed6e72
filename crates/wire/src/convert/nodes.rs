//! Nodes as clients and masters see them.

use ironwool_model::{
    ClusterMetrics, NodeAttribute, NodeAttributeKey, NodeLabel, NodeReport, NodeState, NodeUpdate,
};

use super::{enumeration, message};
use crate::pb;

enumeration!(
    NodeState = pb::NodeState {
        New,
        Running,
        Unhealthy,
        Decommissioning,
        Decommissioned,
        Lost,
        Rebooted,
        Shutdown,
    }
);

enumeration!(NodeUpdate = pb::NodeUpdate { Usable, Unusable, Decommissioning });

message!(NodeReport = pb::NodeReport {
    id: listed_node,
    http_address: defaulted,
    rack: defaulted,
    labels: each,
    attributes: each,
    state: required,
    update: optional,
    decommissioning_timeout_seconds as decommissioning_timeout: optional,
    health_report: defaulted,
    health_reported as health_report_time: defaulted,
    capacity as capability: or_default,
    used: or_default,
    containers: defaulted,
    containers_utilization: optional,
    node_utilization: optional,
});

message!(NodeLabel = pb::NodeLabel { name: required, exclusive: defaulted });

message!(NodeAttributeKey = pb::AttributeKey { prefix: defaulted, name: labelled });

message!(NodeAttribute = pb::NodeAttribute {
    key: labelled,
    value: defaulted,
} also {
    kind: Some(pb::AttributeKind::String.into()),
});

message!(ClusterMetrics = pb::NodeCounts {
    nodes as node_managers: defaulted,
    active: defaulted,
    unhealthy: defaulted,
    decommissioning: defaulted,
    decommissioned: defaulted,
    lost: defaulted,
    rebooted: defaulted,
    shutdown: defaulted,
});
