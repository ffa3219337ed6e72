//! What the ResourceManager says about applications.

use std::collections::BTreeMap;

use ironwool_model::{
    ApplicationId, ApplicationReport, ApplicationState, ContainerId, FinalStatus, Lifetime,
    LogAggregationStatus, MEMORY, NodeId, ResourceUsage, Timestamp, VCORES,
};
use schemars::JsonSchema;
use serde::Serialize;

use super::{Entries, ResourceRequestInfo, ResourcesInfo, Text};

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

pub(super) fn millis(time: Option<Timestamp>) -> i64 {
    time.unwrap_or_default().0
}

/// Zero if the start is withheld.
pub(super) fn elapsed_ms(started: Timestamp, finished: Option<Timestamp>, now: Timestamp) -> u128 {
    if started.0 > 0 { finished.unwrap_or(now).since(started).as_millis() } else { 0 }
}

pub(super) fn has_tracking_page(report: &ApplicationReport) -> bool {
    report.state >= ApplicationState::Running && report.tracking_url != "N/A"
}

pub(super) fn progress_percent(report: &ApplicationReport) -> f32 {
    if report.state.is_final() { 100.0 } else { report.progress * 100.0 }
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
        let has_page = has_tracking_page(&report);
        let progress = progress_percent(&report);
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
            progress,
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
