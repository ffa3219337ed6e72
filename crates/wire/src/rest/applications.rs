//! What the ResourceManager says about applications, attempts and containers, and the small bodies
//! that change an application.

use std::collections::BTreeMap;

use ironwool_model::{
    ApplicationId, ApplicationReport, ApplicationState, AttemptId, AttemptReport, AttemptState,
    ContainerId, ContainerReport, ContainerState, ExitStatus, FinalStatus, Lifetime,
    LogAggregationStatus, MEMORY, NodeId, ResourceUsage, Timestamp, VCORES,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Entries, OneOrMany, ResourceRequestInfo, ResourcesInfo, Text};

/// The one type of timeout.
pub const LIFETIME: &str = "LIFETIME";

/// Where a master runs or ran.
#[derive(Clone, Debug)]
pub struct MasterLocation {
    pub container: ContainerId,
    pub node: NodeId,
    /// The node's web server, as `host:port`.
    pub node_http_address: String,
    /// The page of the master's logs.
    pub log_url: String,
}

fn millis(time: Option<Timestamp>) -> i64 {
    time.unwrap_or_default().0
}

/// Zero if the start is withheld.
fn elapsed_ms(started: Timestamp, finished: Option<Timestamp>, now: Timestamp) -> u128 {
    if started.0 > 0 { finished.unwrap_or(now).since(started).as_millis() } else { 0 }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AppInfo {
    id: Text<ApplicationId>,
    cluster_id: i64,
    user: String,
    name: String,
    queue: String,
    application_type: String,
    application_tags: String,
    priority: i32,
    unmanaged_application: bool,

    state: Text<ApplicationState>,
    final_status: Text<FinalStatus>,
    progress: f32,
    diagnostics: String,
    #[serde(rename = "trackingUI")]
    tracking_ui: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    tracking_url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    log_aggregation_status: Option<Text<LogAggregationStatus>>,

    started_time: i64,
    launch_time: i64,
    finished_time: i64,
    elapsed_time: u128,

    master_node_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    am_container_logs: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    am_host_http_address: Option<String>,
    #[serde(rename = "amRPCAddress", skip_serializing_if = "Option::is_none")]
    am_rpc_address: Option<String>,

    #[serde(flatten)]
    usage: UsageInfo,

    // A listing can be asked to leave these out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub app_node_label_expression: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub am_node_label_expression: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeouts: Option<TimeoutsInfo>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub resource_requests: Vec<ResourceRequestInfo>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource_info: Option<ResourcesInfo>,
}

impl AppInfo {
    pub fn new(
        report: ApplicationReport,
        master: Option<MasterLocation>,
        cluster_id: i64,
        now: Timestamp,
    ) -> Self {
        let has_page = report.state >= ApplicationState::Running && report.tracking_url != "N/A";
        let has_registered = report.host != "N/A" && report.rpc_port >= 0;
        Self {
            id: Text(report.id),
            cluster_id,
            user: report.user,
            name: report.name,
            queue: report.queue,
            application_type: report.application_type,
            application_tags: Vec::from_iter(report.tags).join(","),
            priority: report.priority.unwrap_or(0),
            unmanaged_application: report.unmanaged,
            state: Text(report.state),
            final_status: Text(report.final_status),
            progress: if report.state.is_final() { 100.0 } else { report.progress * 100.0 },
            diagnostics: report.diagnostics,
            tracking_ui: match (has_page, report.state.is_final()) {
                (false, _) => "UNASSIGNED",
                (true, false) => "ApplicationMaster",
                (true, true) => "History",
            },
            tracking_url: has_page.then_some(report.tracking_url),
            log_aggregation_status: report.log_aggregation_status.map(Text),
            started_time: report.started.0,
            launch_time: millis(report.launched),
            finished_time: millis(report.finished),
            elapsed_time: elapsed_ms(report.started, report.finished, now),
            master_node_id: master.as_ref().map(|at| at.node.to_string()).unwrap_or_default(),
            am_host_http_address: master.as_ref().map(|at| at.node_http_address.clone()),
            am_container_logs: master.map(|at| at.log_url),
            am_rpc_address: has_registered.then(|| format!("{}:{}", report.host, report.rpc_port)),
            usage: report.usage.unwrap_or_default().into(),
            app_node_label_expression: report.node_label.and_then(label_as_submitted),
            am_node_label_expression: report.master_node_label.and_then(label_as_submitted),
            timeouts: report.lifetime.map(Into::into),
            resource_requests: Vec::new(),
            resource_info: None,
        }
    }
}

/// Reports put words in place of an absent or empty label. REST does not.
fn label_as_submitted(label: String) -> Option<String> {
    match label.as_str() {
        "<Not set>" => None,
        "<DEFAULT_PARTITION>" => Some(String::new()),
        _ => Some(label),
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct UsageInfo {
    running_containers: i32,
    allocated_m_b: i64,
    allocated_v_cores: i64,
    reserved_m_b: i64,
    reserved_v_cores: i64,
    queue_usage_percentage: f32,
    cluster_usage_percentage: f32,
    memory_seconds: i64,
    vcore_seconds: i64,
    resource_seconds_map: Entries<String, Text<i64>>,
    preempted_memory_seconds: i64,
    preempted_vcore_seconds: i64,
    preempted_resource_seconds_map: Entries<String, Text<i64>>,
    #[serde(flatten)]
    preempted: PreemptionCounts,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct PreemptionCounts {
    preempted_resource_m_b: i64,
    preempted_resource_v_cores: i64,
    #[serde(rename = "numAMContainerPreempted")]
    masters: i32,
    #[serde(rename = "numNonAMContainerPreempted")]
    others: i32,
}

impl From<ResourceUsage> for UsageInfo {
    fn from(usage: ResourceUsage) -> Self {
        let of = |seconds: &BTreeMap<String, i64>, name| seconds.get(name).copied().unwrap_or(0);
        let entries = |seconds: BTreeMap<String, i64>| {
            seconds.into_iter().map(|(name, amount)| (name, Text(amount))).collect()
        };
        let mut preempted_seconds = usage.preempted_resource_seconds;
        // Apache's map is empty until something has been preempted.
        if preempted_seconds.values().all(|amount| *amount == 0) {
            preempted_seconds.clear();
        }
        Self {
            running_containers: usage.used_containers,
            allocated_m_b: usage.used.memory_mb,
            allocated_v_cores: usage.used.vcores,
            reserved_m_b: usage.reserved.memory_mb,
            reserved_v_cores: usage.reserved.vcores,
            queue_usage_percentage: usage.queue_percent,
            cluster_usage_percentage: usage.cluster_percent,
            memory_seconds: of(&usage.resource_seconds, MEMORY),
            vcore_seconds: of(&usage.resource_seconds, VCORES),
            resource_seconds_map: entries(usage.resource_seconds),
            preempted_memory_seconds: of(&preempted_seconds, MEMORY),
            preempted_vcore_seconds: of(&preempted_seconds, VCORES),
            preempted_resource_seconds_map: entries(preempted_seconds),
            preempted: PreemptionCounts {
                preempted_resource_m_b: usage.preempted.resource.memory_mb,
                preempted_resource_v_cores: usage.preempted.resource.vcores,
                masters: usage.preempted.masters,
                others: usage.preempted.others,
            },
        }
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct TimeoutsInfo {
    timeout: [TimeoutInfo; 1],
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TimeoutInfo {
    #[serde(rename = "type")]
    kind: &'static str,
    expiry_time: String,
    remaining_time_in_seconds: i64,
}

impl From<Lifetime> for TimeoutInfo {
    fn from(Lifetime { expiry, remaining_seconds }: Lifetime) -> Self {
        Self { kind: LIFETIME, expiry_time: expiry, remaining_time_in_seconds: remaining_seconds }
    }
}

impl From<Lifetime> for TimeoutsInfo {
    fn from(lifetime: Lifetime) -> Self {
        Self { timeout: [lifetime.into()] }
    }
}

/// An attempt, as an application's list of attempts shows it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AttemptInfo {
    id: i32,
    app_attempt_id: Text<AttemptId>,
    app_attempt_state: Text<AttemptState>,
    start_time: i64,
    finished_time: i64,
    container_id: String,
    node_id: String,
    node_http_address: String,
    logs_link: String,
    /// The ports that a container runtime has mapped, as JSON within the string.
    export_ports: &'static str,
    blacklisted_nodes: String,
    nodes_blacklisted_by_system: String,
}

impl AttemptInfo {
    pub fn new(
        report: &AttemptReport,
        master: Option<MasterLocation>,
        blacklist: &[String],
        avoided_hosts: &[String],
    ) -> Self {
        let of =
            |part: fn(&MasterLocation) -> String| master.as_ref().map(part).unwrap_or_default();
        Self {
            id: report.id.number,
            app_attempt_id: Text(report.id),
            app_attempt_state: Text(report.state),
            start_time: report.started.0,
            finished_time: millis(report.finished),
            container_id: of(|at| at.container.to_string()),
            node_id: of(|at| at.node.to_string()),
            node_http_address: of(|at| at.node_http_address.clone()),
            logs_link: of(|at| at.log_url.clone()),
            export_ports: if master.is_some() { "null" } else { "" },
            blacklisted_nodes: blacklist.join(", "),
            nodes_blacklisted_by_system: avoided_hosts.join(", "),
        }
    }
}

/// An attempt on its own. Apache gives it other fields than in the list.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AttemptDetails {
    app_attempt_id: Text<AttemptId>,
    app_attempt_state: Text<AttemptState>,
    diagnostics_info: String,
    host: String,
    rpc_port: Text<i32>,
    tracking_url: String,
    original_tracking_url: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    am_container_id: Option<Text<ContainerId>>,
    started_time: Text<i64>,
    finished_time: Text<i64>,
}

impl From<AttemptReport> for AttemptDetails {
    fn from(report: AttemptReport) -> Self {
        Self {
            app_attempt_id: Text(report.id),
            app_attempt_state: Text(report.state),
            diagnostics_info: report.diagnostics,
            host: report.host,
            rpc_port: Text(report.rpc_port),
            tracking_url: report.tracking_url,
            original_tracking_url: report.original_tracking_url,
            am_container_id: report.master_container.map(Text),
            started_time: Text(report.started.0),
            finished_time: Text(millis(report.finished)),
        }
    }
}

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

/// The state that a caller wants an application to be in.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct StateChange {
    pub state: String,
    pub diagnostics: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct QueueChange {
    pub queue: String,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct PriorityChange {
    pub priority: Text<i32>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct TimeoutChange {
    pub timeout: NewTimeout,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NewTimeout {
    #[serde(rename = "type")]
    pub kind: String,
    pub expiry_time: String,
}
