//! What the ResourceManager says about itself and its cluster.

use ironwool_model::{
    ApplicationId, ApplicationState, ClusterMetrics, HADOOP_VERSION, QueueStatistics, Resource,
    Timestamp,
};
use schemars::JsonSchema;
use serde::Serialize;

use super::{ResourceInfo, Text};

/// Stands where Apache gives its commit and its builder.
pub(super) const BUILD_VERSION: &str = concat!("Ironwool ", env!("CARGO_PKG_VERSION"));
/// A reproducible build has no date.
pub(super) const BUILT_ON: &str = "Unknown";

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClusterInfo {
    id: i64,
    started_on: i64,
    state: &'static str,
    ha_state: &'static str,
    ha_zoo_keeper_connection_state: &'static str,
    rm_state_store_name: String,
    resource_manager_version: &'static str,
    resource_manager_build_version: &'static str,
    resource_manager_version_built_on: &'static str,
    hadoop_version: &'static str,
    hadoop_build_version: &'static str,
    hadoop_version_built_on: &'static str,
}

impl ClusterInfo {
    /// A ResourceManager that runs alone, and so is always the active one.
    pub fn sole(started: Timestamp, store_name: impl Into<String>) -> Self {
        Self {
            id: started.0,
            started_on: started.0,
            state: "STARTED",
            ha_state: "ACTIVE",
            ha_zoo_keeper_connection_state: "High availability is off",
            rm_state_store_name: store_name.into(),
            resource_manager_version: HADOOP_VERSION,
            resource_manager_build_version: BUILD_VERSION,
            resource_manager_version_built_on: BUILT_ON,
            hadoop_version: HADOOP_VERSION,
            hadoop_build_version: BUILD_VERSION,
            hadoop_version_built_on: BUILT_ON,
        }
    }

    /// The same for one of several.
    #[must_use]
    pub fn among_others(self, is_active: bool, reaches_zookeeper: bool) -> Self {
        let connection = if reaches_zookeeper { "CONNECTED" } else { "DISCONNECTED" };
        let ha_state = if is_active { "ACTIVE" } else { "STANDBY" };
        Self { ha_state, ha_zoo_keeper_connection_state: connection, ..self }
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct UserInfo {
    /// The user who runs the ResourceManager.
    pub rm_login_user: String,
    pub requested_user: String,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct NewApplicationInfo {
    pub application_id: Text<ApplicationId>,
    pub maximum_resource_capability: ResourceInfo,
}

/// What the cluster's metrics are worked out from.
#[derive(Clone, Debug, Default)]
pub struct ClusterFigures {
    /// The counters of the root queue. Its sizes and containers are those on nodes without a label.
    pub root: QueueStatistics,
    pub nodes: ClusterMetrics,
    /// What the usable nodes without a label offer.
    pub unlabelled: Resource,
    /// What all usable nodes offer.
    pub total: Resource,
    /// What is granted on all of them.
    pub granted: Resource,
    /// In how many containers.
    pub containers: i64,
    /// What the machines of those nodes really use.
    pub utilized: Resource,
    pub grants_per_second: i64,
    pub waiting_calls: usize,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MetricsInfo {
    apps_submitted: i64,
    apps_pending: i64,
    apps_running: i64,
    apps_completed: i64,
    apps_failed: i64,
    apps_killed: i64,

    total_m_b: i64,
    available_m_b: i64,
    allocated_m_b: i64,
    pending_m_b: i64,
    reserved_m_b: i64,
    utilized_m_b: i64,
    utilized_m_b_percent: i64,

    total_virtual_cores: i64,
    available_virtual_cores: i64,
    allocated_virtual_cores: i64,
    pending_virtual_cores: i64,
    reserved_virtual_cores: i64,
    utilized_virtual_cores: i64,
    utilized_virtual_cores_percent: i64,

    containers_allocated: i64,
    containers_pending: i64,
    containers_reserved: i64,
    container_assigned_per_second: i64,

    total_nodes: i64,
    active_nodes: i32,
    unhealthy_nodes: i32,
    decommissioning_nodes: i32,
    decommissioned_nodes: i32,
    lost_nodes: i32,
    rebooted_nodes: i32,
    shutdown_nodes: i32,

    cross_partition_metrics_available: bool,
    total_cluster_resources_across_partition: ResourceInfo,
    total_used_resources_across_partition: ResourceInfo,
    total_reserved_resources_across_partition: ResourceInfo,
    total_allocated_containers_across_partition: i64,

    /// The calls that wait for their turn.
    rm_event_queue_size: usize,
    /// Always 0: the scheduler has no queue of its own.
    scheduler_event_queue_size: usize,
    /// Always -1, which stands for not measured.
    rm_scheduler_busy_percent: i32,
}

impl From<ClusterFigures> for MetricsInfo {
    fn from(figures: ClusterFigures) -> Self {
        let ClusterFigures {
            root,
            nodes,
            unlabelled,
            total,
            granted,
            containers,
            utilized,
            grants_per_second,
            waiting_calls,
        } = figures;
        let percent = |part: i64, whole| part.saturating_mul(100).checked_div(whole).unwrap_or(0);
        let present = [nodes.active, nodes.unhealthy, nodes.decommissioning];
        let gone = [nodes.decommissioned, nodes.lost, nodes.rebooted, nodes.shutdown];
        Self {
            apps_submitted: root.submitted,
            apps_pending: root.pending,
            apps_running: root.running,
            apps_completed: root.completed,
            apps_failed: root.failed,
            apps_killed: root.killed,
            total_m_b: unlabelled.memory_mb,
            available_m_b: root.available.memory_mb,
            allocated_m_b: root.allocated.memory_mb,
            pending_m_b: root.wanted.memory_mb,
            reserved_m_b: root.reserved.memory_mb,
            utilized_m_b: utilized.memory_mb,
            utilized_m_b_percent: percent(utilized.memory_mb, total.memory_mb),
            total_virtual_cores: unlabelled.vcores,
            available_virtual_cores: root.available.vcores,
            allocated_virtual_cores: root.allocated.vcores,
            pending_virtual_cores: root.wanted.vcores,
            reserved_virtual_cores: root.reserved.vcores,
            utilized_virtual_cores: utilized.vcores,
            utilized_virtual_cores_percent: percent(utilized.vcores, total.vcores),
            containers_allocated: root.allocated_containers,
            containers_pending: root.wanted_containers,
            containers_reserved: root.reserved_containers,
            container_assigned_per_second: grants_per_second,
            total_nodes: present.into_iter().chain(gone).map(i64::from).sum(),
            active_nodes: nodes.active,
            unhealthy_nodes: nodes.unhealthy,
            decommissioning_nodes: nodes.decommissioning,
            decommissioned_nodes: nodes.decommissioned,
            lost_nodes: nodes.lost,
            rebooted_nodes: nodes.rebooted,
            shutdown_nodes: nodes.shutdown,
            cross_partition_metrics_available: true,
            total_cluster_resources_across_partition: (&total).into(),
            total_used_resources_across_partition: (&granted).into(),
            total_reserved_resources_across_partition: (&root.reserved).into(),
            total_allocated_containers_across_partition: containers,
            rm_event_queue_size: waiting_calls,
            scheduler_event_queue_size: 0,
            rm_scheduler_busy_percent: -1,
        }
    }
}

/// How many applications of one type are in one state.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct StatisticsItem {
    pub state: Text<ApplicationState>,
    #[serde(rename = "type")]
    pub application_type: String,
    pub count: usize,
}

/// Whether a user may use a queue.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct QueueAccessInfo {
    pub allowed: Text<bool>,
    pub user: String,
    pub diagnostics: String,
}
