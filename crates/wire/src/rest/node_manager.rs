//! What a NodeManager says about itself, its applications, its containers and their logs.

use ironwool_model::{
    ApplicationId, ContainerId, ContainerStatus, ExecutionType, HADOOP_VERSION, NodeHealth, NodeId,
    Resource, Timestamp, Utilization,
};
use schemars::JsonSchema;
use serde::Serialize;

use super::cluster::{BUILD_VERSION, BUILT_ON};
use super::{OneOrMany, Text};

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NodeManagerInfo {
    id: Text<NodeId>,
    node_host_name: String,
    nm_startup_time: i64,
    node_healthy: bool,
    health_report: String,
    last_node_update_time: i64,

    resource_types: String,
    total_pmem_allocated_containers_m_b: i64,
    total_vmem_allocated_containers_m_b: i64,
    total_v_cores_allocated_containers: i64,
    pmem_check_enabled: bool,
    vmem_check_enabled: bool,
    /// What its containers use together, as last measured. Apache's node lacks this and the next.
    containers_memory_used_m_b: i32,
    containers_cores_used: f32,

    node_manager_version: &'static str,
    node_manager_build_version: &'static str,
    node_manager_version_built_on: &'static str,
    hadoop_version: &'static str,
    hadoop_build_version: &'static str,
    hadoop_version_built_on: &'static str,
}

impl NodeManagerInfo {
    /// `checks` says whether containers are held to their physical and to their virtual memory.
    pub fn new(
        id: NodeId,
        started: Timestamp,
        health: NodeHealth,
        capacity: &Resource,
        virtual_memory_ratio: f64,
        checks: (bool, bool),
        used: Utilization,
    ) -> Self {
        let types = ["memory-mb (unit=Mi)", "vcores"].into_iter();
        let types = Vec::from_iter(types.chain(capacity.custom.keys().map(String::as_str)));
        Self {
            node_host_name: id.host.to_string(),
            id: Text(id),
            nm_startup_time: started.0,
            node_healthy: health.healthy,
            health_report: health.report,
            last_node_update_time: health.checked.0,
            resource_types: types.join(", "),
            total_pmem_allocated_containers_m_b: capacity.memory_mb,
            total_vmem_allocated_containers_m_b: (capacity.memory_mb as f64 * virtual_memory_ratio)
                as i64,
            total_v_cores_allocated_containers: capacity.vcores,
            pmem_check_enabled: checks.0,
            vmem_check_enabled: checks.1,
            containers_memory_used_m_b: used.physical_memory_mb,
            containers_cores_used: used.cores,
            node_manager_version: HADOOP_VERSION,
            node_manager_build_version: BUILD_VERSION,
            node_manager_version_built_on: BUILT_ON,
            hadoop_version: HADOOP_VERSION,
            hadoop_build_version: BUILD_VERSION,
            hadoop_version_built_on: BUILT_ON,
        }
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct NodeAppInfo {
    pub id: Text<ApplicationId>,
    pub state: &'static str,
    pub user: String,
    #[serde(rename = "containerids", skip_serializing_if = "Vec::is_empty")]
    pub containers: Vec<Text<ContainerId>>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NodeContainerInfo {
    id: Text<ContainerId>,
    state: &'static str,
    exit_code: i32,
    diagnostics: String,
    user: String,
    node_id: Text<NodeId>,
    total_memory_needed_m_b: i64,
    total_v_cores_needed: i64,
    /// As last measured, while it runs. Apache's node lacks this and the next two.
    #[serde(skip_serializing_if = "Option::is_none")]
    memory_used_m_b: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    memory_peak_m_b: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cores_used: Option<f64>,
    execution_type: Text<ExecutionType>,
    container_logs_link: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    container_log_files: Vec<String>,
}

impl NodeContainerInfo {
    pub fn new(
        status: ContainerStatus,
        state: &'static str,
        user: String,
        node: NodeId,
        logs_link: String,
        log_files: Vec<String>,
    ) -> Self {
        let resource = status.resource.unwrap_or_default();
        let figure = |name: &str| status.attributes.get(name);
        Self {
            id: Text(status.id),
            state,
            exit_code: status.exit_status.0,
            diagnostics: status.diagnostics,
            user,
            node_id: Text(node),
            total_memory_needed_m_b: resource.memory_mb,
            total_v_cores_needed: resource.vcores,
            memory_used_m_b: figure("MEMORY_USED_MB").and_then(|text| text.parse().ok()),
            memory_peak_m_b: figure("MEMORY_PEAK_MB").and_then(|text| text.parse().ok()),
            cores_used: figure("CORES_USED").and_then(|text| text.parse().ok()),
            execution_type: Text(status.execution_type),
            container_logs_link: logs_link,
            container_log_files: log_files,
        }
    }
}

/// The log files that a container has on its node.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ContainerLogsInfo {
    container_id: Text<ContainerId>,
    node_id: Text<NodeId>,
    log_aggregation_type: &'static str,
    #[serde(skip_serializing_if = "OneOrMany::is_empty")]
    container_log_info: OneOrMany<LogFileInfo>,
}

impl ContainerLogsInfo {
    pub fn local(container: ContainerId, node: NodeId, files: Vec<LogFileInfo>) -> Self {
        Self {
            container_id: Text(container),
            node_id: Text(node),
            log_aggregation_type: "LOCAL",
            container_log_info: OneOrMany(files),
        }
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LogFileInfo {
    pub file_name: String,
    pub file_size: Text<u64>,
    pub last_modified_time: String,
}
