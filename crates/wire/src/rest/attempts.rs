//! What the ResourceManager says about attempts.

use ironwool_model::{AttemptId, AttemptReport, AttemptState, ContainerId};
use schemars::JsonSchema;
use serde::Serialize;

use super::applications::millis;
use super::{MasterLocation, Text};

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
