//! The bodies under `/ironwool/v1`, in which every key is always present. Times are milliseconds
//! since 1970.

use std::collections::BTreeMap;

use ironwool_model::{
    ApplicationId, ApplicationReport, ApplicationState, FinalStatus, NodeId, NodeState, Timestamp,
};
use schemars::JsonSchema;
use serde::Serialize;

use super::applications::{has_tracking_page, progress_percent};
use super::{ExplanationInfo, Text};

const MAX_DIAGNOSTICS_CHARS: usize = 300;

/// An application, as a line of a table. What the caller may not view is `null`.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ApplicationRow {
    id: Text<ApplicationId>,
    name: String,
    user: String,
    queue: String,
    #[serde(rename = "type")]
    application_type: String,
    tags: Vec<String>,
    state: Text<ApplicationState>,
    final_status: Text<FinalStatus>,
    priority: i32,
    /// In percent.
    progress: f32,
    may_view: bool,
    submitted: Option<i64>,
    launched: Option<i64>,
    finished: Option<i64>,
    elapsed_ms: Option<u128>,
    containers: Option<i32>,
    memory_mb: Option<i64>,
    vcores: Option<i64>,
    tracking_url: Option<String>,
    /// The beginning of why it waits, or of how it ended.
    diagnostics: Option<String>,
}

impl ApplicationRow {
    pub fn new(report: ApplicationReport, may_view: bool, now: Timestamp) -> Self {
        let shown = |time: Option<Timestamp>| time.filter(|_| may_view).map(|time| time.0);
        let elapsed = report.finished.unwrap_or(now).since(report.submitted);
        let has_page = has_tracking_page(&report);
        let progress = progress_percent(&report);
        let usage = report.usage.filter(|_| may_view);
        Self {
            id: Text(report.id),
            name: report.name,
            user: report.user,
            queue: report.queue,
            application_type: report.application_type,
            tags: report.tags.into_iter().collect(),
            state: Text(report.state),
            final_status: Text(report.final_status),
            priority: report.priority.unwrap_or(0),
            progress,
            may_view,
            submitted: shown(Some(report.submitted)),
            launched: shown(report.launched),
            finished: shown(report.finished),
            elapsed_ms: may_view.then_some(elapsed.as_millis()),
            // Reports have -1 for what an ended application holds.
            containers: usage.as_ref().map(|usage| usage.used_containers.max(0)),
            memory_mb: usage.as_ref().map(|usage| usage.used.memory_mb.max(0)),
            vcores: usage.as_ref().map(|usage| usage.used.vcores.max(0)),
            tracking_url: (may_view && has_page).then_some(report.tracking_url),
            diagnostics: may_view
                .then(|| report.diagnostics.chars().take(MAX_DIAGNOSTICS_CHARS).collect()),
        }
    }
}

/// One page of a search.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ApplicationPage {
    /// How many applications there are.
    pub total: usize,
    /// How many of them the search has found.
    pub matched: usize,
    pub offset: usize,
    /// How many it would find in each state.
    pub states: BTreeMap<&'static str, usize>,
    /// How many it would find whatever their state and final status: those that have ended by the
    /// latter, and the others by the former.
    pub outcomes: BTreeMap<&'static str, usize>,
    pub applications: Vec<ApplicationRow>,
}

/// The applications that wait, the oldest first.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct WaitingPage {
    pub matched: usize,
    pub applications: Vec<WaitingRow>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct WaitingRow {
    pub application: ApplicationRow,
    pub why: Option<ExplanationInfo>,
}

/// The data of the event `application`.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ApplicationEvent {
    pub id: Text<ApplicationId>,
    pub name: String,
    pub user: String,
    pub queue: String,
    pub state: Text<ApplicationState>,
    pub final_status: Text<FinalStatus>,
    pub priority: i32,
    pub attempt: Option<i32>,
}

/// The data of the event `node`.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct NodeEvent {
    pub id: Text<NodeId>,
    pub state: Text<NodeState>,
    pub reason: String,
}
