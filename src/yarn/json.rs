//! The shapes that `--json` prints. `docs/commands.md` promises them: add keys, never change one.

use ironwool_client::model::{
    ApplicationReport, AttemptReport, ClusterMetrics, ContainerReport, ContainerState, NodeReport,
    QueueInfo, QueueStatistics, Resource, ResourceUsage, Utilization,
};
use serde_json::{Value, json};

/// One line, in which no character can drive a terminal.
pub(super) fn line(value: &Value) -> String {
    let mut line = String::new();
    for character in value.to_string().chars() {
        match character {
            '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' => {
                line += &format!("\\u{:04x}", u32::from(character));
            }
            _ => line.push(character),
        }
    }
    line + "\n"
}

pub(crate) fn application(report: &ApplicationReport) -> Value {
    let lifetime = report.lifetime.as_ref().filter(|lifetime| lifetime.remaining_seconds >= 0);
    json!({
        "id": report.id.to_string(),
        "name": report.name,
        "type": report.application_type,
        "user": report.user,
        "queue": report.queue,
        "tags": report.tags,
        "priority": report.priority,
        "unmanaged": report.unmanaged,
        "state": report.state.name(),
        "final_status": report.final_status.name(),
        "progress": number(report.progress),
        "diagnostics": report.diagnostics,
        "attempt": report.current_attempt.filter(|id| id.number > 0).map(|id| id.to_string()),
        "host": stated(&report.host),
        "rpc_port": port(report.rpc_port),
        "tracking_url": stated(&report.original_tracking_url),
        "started_ms": report.started.0,
        "finished_ms": report.finished.map(|time| time.0),
        "expiry": lifetime.map(|lifetime| &lifetime.expiry),
        "usage": report.usage.as_ref().filter(|usage| usage.used_containers >= 0).map(usage),
    })
}

fn usage(usage: &ResourceUsage) -> Value {
    json!({
        "containers": usage.used_containers,
        "reserved_containers": usage.reserved_containers,
        "used": resource(&usage.used),
        "reserved": resource(&usage.reserved),
        "resource_seconds": usage.resource_seconds,
        "preempted_resource_seconds": usage.preempted_resource_seconds,
    })
}

pub(super) fn attempt(report: &AttemptReport) -> Value {
    json!({
        "id": report.id.to_string(),
        "state": report.state.name(),
        "master_container": report.master_container.map(|id| id.to_string()),
        "host": stated(&report.host),
        "rpc_port": port(report.rpc_port),
        "tracking_url": stated(&report.tracking_url),
        "diagnostics": report.diagnostics,
        "started_ms": report.started.0,
        "finished_ms": report.finished.map(|time| time.0),
    })
}

pub(super) fn container(report: &ContainerReport) -> Value {
    let has_ended = report.state == ContainerState::Complete;
    json!({
        "id": report.id.to_string(),
        "state": report.state.name(),
        "execution_type": report.execution_type.name(),
        "node": report.node.to_string(),
        "node_http_url": stated(&report.node_http_url),
        "log_url": stated(&report.log_url),
        "resource": resource(&report.resource),
        "priority": report.priority,
        "exit_status": has_ended.then_some(report.exit_status.0),
        "diagnostics": report.diagnostics.as_deref().unwrap_or_default(),
        "started_ms": report.created.0,
        "finished_ms": report.finished.map(|time| time.0),
    })
}

pub(super) fn node(report: &NodeReport) -> Value {
    let attributes = report.attributes.iter().map(|one| (one.key.to_string(), one.value.clone()));
    json!({
        "id": report.id.to_string(),
        "state": report.state.name(),
        "rack": report.rack,
        "http_address": report.http_address,
        "containers": report.containers,
        "capacity": resource(&report.capacity),
        "used": resource(&report.used),
        "health_report": report.health_report,
        "health_reported_ms": report.health_reported.0,
        "labels": report.labels,
        "attributes": Value::from_iter(attributes),
        "node_utilization": report.node_utilization.map(utilization),
        "containers_utilization": report.containers_utilization.map(utilization),
    })
}

fn utilization(utilization: Utilization) -> Value {
    json!({
        "physical_memory_mb": utilization.physical_memory_mb,
        "virtual_memory_mb": utilization.virtual_memory_mb,
        "cores": number(utilization.cores),
    })
}

pub(super) fn queue(queue: &QueueInfo) -> Value {
    json!({
        "name": queue.name,
        "path": queue.path,
        "state": queue.state.name(),
        "capacity": number(queue.capacity),
        "current_capacity": number(queue.current_capacity),
        "maximum_capacity": number(queue.maximum_capacity),
        "weight": (queue.weight >= 0.0).then(|| number(queue.weight)),
        "maximum_parallel_applications": queue.maximum_parallel_applications,
        "default_node_label": queue.default_node_label.as_deref().and_then(stated),
        "accessible_node_labels": queue.accessible_node_labels,
        "statistics": statistics(&queue.statistics),
    })
}

pub(super) fn statistics(statistics: &QueueStatistics) -> Value {
    json!({
        "applications": {
            "submitted": statistics.submitted,
            "pending": statistics.pending,
            "running": statistics.running,
            "completed": statistics.completed,
            "killed": statistics.killed,
            "failed": statistics.failed,
        },
        "containers": {
            "allocated": statistics.allocated_containers,
            "pending": statistics.wanted_containers,
            "reserved": statistics.reserved_containers,
        },
        "active_users": statistics.active_users,
        "available": resource(&statistics.available),
        "allocated": resource(&statistics.allocated),
        "pending": resource(&statistics.wanted),
        "reserved": resource(&statistics.reserved),
    })
}

pub(super) fn node_counts(metrics: &ClusterMetrics) -> Value {
    json!({
        "total": metrics.nodes,
        "active": metrics.active,
        "unhealthy": metrics.unhealthy,
        "decommissioning": metrics.decommissioning,
        "decommissioned": metrics.decommissioned,
        "lost": metrics.lost,
        "rebooted": metrics.rebooted,
        "shutdown": metrics.shutdown,
    })
}

fn resource(resource: &Resource) -> Value {
    resource.amounts().collect()
}

/// By way of its digits, so that 0.1 does not become 0.10000000149011612.
fn number(number: f32) -> Value {
    number.to_string().parse::<f64>().map_or(Value::Null, Value::from)
}

fn stated(text: &str) -> Option<&str> {
    Some(text).filter(|text| !matches!(*text, "" | super::format::ABSENT))
}

fn port(port: i32) -> Option<i32> {
    (port > 0).then_some(port)
}
