//! What the ResourceManager says about containers.

use ironwool_model::{ContainerId, ContainerReport, ContainerState, ExitStatus, NodeId, Timestamp};
use schemars::JsonSchema;
use serde::Serialize;

use super::applications::{elapsed_ms, millis};
use super::{Entries, OneOrMany, Text};

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ContainersInfo {
    #[serde(skip_serializing_if = "OneOrMany::is_empty")]
    pub container: OneOrMany<ContainerInfo>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ContainerInfo {
    container_id: Text<ContainerId>,
    container_state: Text<ContainerState>,
    container_exit_status: Text<ExitStatus>,
    #[serde(skip_serializing_if = "Option::is_none")]
    diagnostics_info: Option<String>,
    priority: Text<i32>,
    allocated_m_b: Text<i64>,
    allocated_v_cores: Text<i64>,
    allocated_resources: Entries<String, Text<i64>>,
    node_id: Text<NodeId>,
    assigned_node_id: Text<NodeId>,
    node_http_address: String,
    log_url: String,
    exposed_ports: String,
    started_time: Text<i64>,
    finished_time: Text<i64>,
    elapsed_time: Text<u128>,
}

impl ContainerInfo {
    pub fn new(report: ContainerReport, now: Timestamp) -> Self {
        let amounts = report.resource.amounts().map(|(name, amount)| (name.into(), Text(amount)));
        Self {
            container_id: Text(report.id),
            container_state: Text(report.state),
            container_exit_status: Text(report.exit_status),
            diagnostics_info: report.diagnostics,
            priority: Text(report.priority),
            allocated_m_b: Text(report.resource.memory_mb),
            allocated_v_cores: Text(report.resource.vcores),
            allocated_resources: amounts.collect(),
            node_id: Text(report.node.clone()),
            assigned_node_id: Text(report.node),
            node_http_address: report.node_http_url,
            log_url: report.log_url,
            exposed_ports: report.exposed_ports.unwrap_or_default(),
            started_time: Text(report.created.0),
            finished_time: Text(millis(report.finished)),
            elapsed_time: Text(elapsed_ms(report.created, report.finished, now)),
        }
    }
}
