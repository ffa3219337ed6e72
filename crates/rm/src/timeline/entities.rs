//! Milestones as the entities from which Apache's timeline server builds its reports.

use ironwool_model::{
    ApplicationId, ApplicationReport, ApplicationState, AttemptReport, ContainerReport, Timestamp,
};
use ironwool_rm_core::Milestone;
use serde_json::{Value, json};

const APPLICATION: &str = "YARN_APPLICATION";
const ATTEMPT: &str = "YARN_APPLICATION_ATTEMPT";
const CONTAINER: &str = "YARN_CONTAINER";

/// A master's command is left out, since people put passwords there.
pub(super) fn entities(milestone: Milestone) -> Vec<Value> {
    match milestone {
        Milestone::Submitted { report, view_acl } => vec![submitted(&report, view_acl)],
        Milestone::Launched(id, at) => vec![application(id, "LAUNCHED", at, json!({}))],
        Milestone::Changed(ApplicationReport { id, queue, priority, .. }, at) => {
            let info = json!({
                "YARN_APPLICATION_QUEUE": queue,
                "YARN_APPLICATION_PRIORITY": priority.unwrap_or_default(),
            });
            vec![application(id, "UPDATED", at, info)]
        }
        Milestone::Ended(report) => vec![ended(report)],
        Milestone::MasterRegistered(report, at) => {
            let state = json!({ "YARN_APPLICATION_STATE": ApplicationState::Running.to_string() });
            let info = json!({
                "YARN_APPLICATION_ATTEMPT_HOST": report.host,
                "YARN_APPLICATION_ATTEMPT_RPC_PORT": report.rpc_port,
            });
            let running = application(report.id.application, "STATE_UPDATED", at, state);
            vec![attempt(&report, "REGISTERED", at, info), running]
        }
        Milestone::AttemptEnded(report, status) => {
            let info = json!({
                "YARN_APPLICATION_ATTEMPT_DIAGNOSTICS_INFO": report.diagnostics,
                "YARN_APPLICATION_ATTEMPT_FINAL_STATUS": status.to_string(),
                "YARN_APPLICATION_ATTEMPT_STATE": report.state.to_string(),
            });
            vec![attempt(&report, "FINISHED", report.finished.unwrap_or_default(), info)]
        }
        Milestone::ContainerEnded(report) => vec![container(report)],
    }
}

fn submitted(report: &ApplicationReport, view_acl: Option<String>) -> Value {
    let mut entity = application(report.id, "CREATED", report.started, json!({}));
    entity["otherinfo"] = json!({
        "YARN_APPLICATION_NAME": report.name,
        "YARN_APPLICATION_TYPE": report.application_type,
        "YARN_APPLICATION_USER": report.user,
        "YARN_APPLICATION_QUEUE": report.queue,
        "YARN_APPLICATION_SUBMITTED_TIME": report.submitted.0,
        "YARN_APPLICATION_TAGS": report.tags,
        "YARN_APPLICATION_UNMANAGED_APPLICATION": report.unmanaged,
        "YARN_APPLICATION_PRIORITY": report.priority.unwrap_or_default(),
        "YARN_APPLICATION_STATE": ApplicationState::Accepted.to_string(),
        "YARN_APPLICATION_VIEW_ACLS": view_acl.unwrap_or_default(),
    });
    for (name, label) in [("APP", &report.node_label), ("AM", &report.master_node_label)] {
        if let Some(label) = label {
            entity["otherinfo"][format!("YARN_{name}_NODE_LABEL_EXPRESSION")] = json!(label);
        }
    }
    entity
}

fn ended(report: ApplicationReport) -> Value {
    let mut info = json!({
        "YARN_APPLICATION_DIAGNOSTICS_INFO": report.diagnostics,
        "YARN_APPLICATION_FINAL_STATUS": report.final_status.to_string(),
        "YARN_APPLICATION_STATE": report.state.to_string(),
    });
    if let Some(attempt) = report.current_attempt.filter(|attempt| attempt.number > 0) {
        info["YARN_APPLICATION_LATEST_APP_ATTEMPT"] = json!(attempt.to_string());
    }
    let mut entity = application(report.id, "FINISHED", report.finished.unwrap_or_default(), info);
    let usage = report.usage.unwrap_or_default();
    let (held, preempted) = (&usage.resource_seconds, &usage.preempted_resource_seconds);
    entity["otherinfo"] = json!({
        "YARN_APPLICATION_CPU": held.get("vcores").unwrap_or(&0),
        "YARN_APPLICATION_MEMORY": held.get("memory-mb").unwrap_or(&0),
        "YARN_APPLICATION_CPU_PREEMPT_METRIC": preempted.get("vcores").unwrap_or(&0),
        "YARN_APPLICATION_MEM_PREEMPT_METRIC": preempted.get("memory-mb").unwrap_or(&0),
    });
    entity
}

fn application(id: ApplicationId, step: &str, at: Timestamp, info: Value) -> Value {
    let events = [event(APPLICATION, step, at, info)];
    json!({ "entitytype": APPLICATION, "entity": id.to_string(), "events": events })
}

fn attempt(report: &AttemptReport, step: &str, at: Timestamp, mut info: Value) -> Value {
    info["YARN_APPLICATION_ATTEMPT_TRACKING_URL"] = json!(report.tracking_url);
    info["YARN_APPLICATION_ATTEMPT_ORIGINAL_TRACKING_URL"] = json!(report.original_tracking_url);
    if let Some(master) = report.master_container {
        info["YARN_APPLICATION_ATTEMPT_MASTER_CONTAINER"] = json!(master.to_string());
    }
    json!({
        "entitytype": ATTEMPT,
        "entity": report.id.to_string(),
        "primaryfilters": { "YARN_APPLICATION_ATTEMPT_PARENT": [report.id.application.to_string()] },
        "events": [event(ATTEMPT, step, at, info)],
    })
}

fn container(report: ContainerReport) -> Value {
    let end = json!({
        "YARN_CONTAINER_DIAGNOSTICS_INFO": report.diagnostics.unwrap_or_default(),
        "YARN_CONTAINER_EXIT_STATUS": report.exit_status.0,
        "YARN_CONTAINER_STATE": report.state.to_string(),
    });
    json!({
        "entitytype": CONTAINER,
        "entity": report.id.to_string(),
        "primaryfilters": { "YARN_CONTAINER_PARENT": [report.id.attempt.to_string()] },
        "otherinfo": {
            "YARN_CONTAINER_ALLOCATED_MEMORY": report.resource.memory_mb,
            "YARN_CONTAINER_ALLOCATED_VCORE": report.resource.vcores,
            "YARN_CONTAINER_ALLOCATED_HOST": &*report.node.host,
            "YARN_CONTAINER_ALLOCATED_PORT": report.node.port,
            "YARN_CONTAINER_ALLOCATED_PRIORITY": report.priority,
            "YARN_CONTAINER_ALLOCATED_HOST_HTTP_ADDRESS": report.node_http_url,
        },
        "events": [
            event(CONTAINER, "CREATED", report.created, json!({})),
            event(CONTAINER, "FINISHED", report.finished.unwrap_or_default(), end),
        ],
    })
}

fn event(entity_type: &str, step: &str, at: Timestamp, info: Value) -> Value {
    json!({ "eventtype": format!("{entity_type}_{step}"), "timestamp": at.0, "eventinfo": info })
}
