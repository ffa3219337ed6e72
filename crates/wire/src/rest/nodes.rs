//! What the ResourceManager says about its nodes.

use ironwool_model::{
    NodeAttribute, NodeId, NodeReport, NodeState, OpportunisticLoad, Resource, Utilization,
};
use schemars::JsonSchema;
use serde::Serialize;

use super::{ResourceInfo, Text};

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NodeInfo {
    id: Text<NodeId>,
    rack: String,
    state: Text<NodeState>,
    node_host_name: String,
    #[serde(rename = "nodeHTTPAddress")]
    node_http_address: String,
    version: String,
    health_report: String,
    last_health_update: i64,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    node_labels: Vec<String>,
    node_attributes_info: Attributes,
    allocation_tags: AllocationTags,

    num_containers: i32,
    used_memory_m_b: i64,
    avail_memory_m_b: i64,
    used_virtual_cores: i64,
    available_virtual_cores: i64,
    used_resource: ResourceInfo,
    available_resource: ResourceInfo,
    total_resource: ResourceInfo,

    num_running_opport_containers: i32,
    num_queued_containers: i32,
    used_memory_opport_g_b: i64,
    used_virtual_cores_opport: i32,

    mem_utilization: f32,
    cpu_utilization: f32,
    resource_utilization: UtilizationInfo,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct AllocationTags {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    allocation_tag_info: Vec<TagInfo>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct TagInfo {
    allocation_tag: String,
    allocations_count: u32,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Attributes {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    node_attribute_info: Vec<AttributeInfo>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
struct AttributeInfo {
    prefix: String,
    name: String,
    #[serde(rename = "type")]
    kind: &'static str,
    value: String,
}

impl From<NodeAttribute> for AttributeInfo {
    fn from(NodeAttribute { key, value }: NodeAttribute) -> Self {
        Self { prefix: key.prefix, name: key.name, kind: "STRING", value }
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct UtilizationInfo {
    node_physical_memory_m_b: i32,
    node_virtual_memory_m_b: i32,
    #[serde(rename = "nodeCPUUsage")]
    node_cpu_usage: f32,
    aggregated_containers_physical_memory_m_b: i32,
    aggregated_containers_virtual_memory_m_b: i32,
    #[serde(rename = "containersCPUUsage")]
    containers_cpu_usage: f32,
}

impl UtilizationInfo {
    fn new(node: Utilization, containers: Utilization) -> Self {
        Self {
            node_physical_memory_m_b: node.physical_memory_mb,
            node_virtual_memory_m_b: node.virtual_memory_mb,
            node_cpu_usage: node.cores,
            aggregated_containers_physical_memory_m_b: containers.physical_memory_mb,
            aggregated_containers_virtual_memory_m_b: containers.virtual_memory_mb,
            containers_cpu_usage: containers.cores,
        }
    }
}

impl NodeInfo {
    /// `physical` is what the node's machine has, if it has said.
    pub fn new(
        report: NodeReport,
        version: String,
        physical: Option<Resource>,
        opportunistic: OpportunisticLoad,
        tags: impl IntoIterator<Item = (String, u32)>,
    ) -> Self {
        let tag =
            |(allocation_tag, allocations_count)| TagInfo { allocation_tag, allocations_count };
        use NodeState::{Decommissioned, Lost, Rebooted, Shutdown};
        let is_gone = matches!(report.state, Decommissioned | Lost | Rebooted | Shutdown);
        let is_usable = !is_gone && report.state != NodeState::Unhealthy;
        let mut available = if is_usable { report.capacity.clone() } else { report.used.clone() };
        available -= &report.used;
        let machine = physical.as_ref().unwrap_or(&report.capacity);
        let in_use = report.node_utilization.unwrap_or_default();
        let percent = |part: f32, whole: i64| part * 100.0 / whole.max(1) as f32;
        Self {
            rack: report.rack,
            state: Text(report.state),
            node_host_name: report.id.host.to_string(),
            id: Text(report.id),
            node_http_address: if is_gone { String::new() } else { report.http_address },
            version,
            health_report: report.health_report,
            last_health_update: report.health_reported.0,
            node_labels: report.labels.into_iter().collect(),
            node_attributes_info: Attributes {
                node_attribute_info: report.attributes.into_iter().map(Into::into).collect(),
            },
            allocation_tags: AllocationTags {
                allocation_tag_info: tags.into_iter().map(tag).collect(),
            },
            num_containers: report.containers,
            used_memory_m_b: report.used.memory_mb,
            avail_memory_m_b: available.memory_mb,
            used_virtual_cores: report.used.vcores,
            available_virtual_cores: available.vcores,
            used_resource: (&report.used).into(),
            available_resource: (&available).into(),
            total_resource: (&report.capacity).into(),
            num_running_opport_containers: opportunistic.running,
            num_queued_containers: opportunistic.queued,
            // Despite the name, Apache puts the node's own figure here.
            used_memory_opport_g_b: opportunistic.memory_mb,
            used_virtual_cores_opport: opportunistic.vcores,
            mem_utilization: percent(in_use.physical_memory_mb as f32, machine.memory_mb),
            cpu_utilization: percent(in_use.cores, machine.vcores),
            resource_utilization: UtilizationInfo::new(
                in_use,
                report.containers_utilization.unwrap_or_default(),
            ),
        }
    }
}
