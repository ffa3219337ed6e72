//! The lists of jobs, attempts and nodes.

use ironwool_client::model::{ApplicationReport, NodeState};
use ironwool_mapreduce::{
    AttemptEnd, Job, JobClient, JobId, JobState, Priority, TaskKind, TaskState,
};
use serde_json::{Value, json};

use super::lacks;
use crate::yarn::format::ABSENT;
use crate::yarn::outcome::foreseen;
use crate::yarn::output::Output;

const NAME_WIDTH: usize = 40;
const WIDTHS: [usize; 13] = [23, NAME_WIDTH, 10, 14, 12, 12, 10, 15, 15, 8, 8, 10, 10];
const HEADINGS: [&str; 13] = [
    "JobId",
    "JobName",
    "State",
    "StartTime",
    "UserName",
    "Queue",
    "Priority",
    "UsedContainers",
    "RsvdContainers",
    "UsedMem",
    "RsvdMem",
    "NeededMem",
    "AM info",
];

pub(super) async fn jobs(
    client: &JobClient,
    with_ended: bool,
    out: &mut Output,
) -> anyhow::Result<()> {
    let jobs = client.list(with_ended).await?;
    out.json(|| jobs.iter().map(job_json).collect());
    out.line(format_args!("Total jobs:{}", jobs.len()));
    out.headings(WIDTHS, HEADINGS);
    for job in &jobs {
        out.row(WIDTHS, cells(job).each_ref().map(|cell| cell as _));
    }
    Ok(())
}

fn cells(job: &ApplicationReport) -> [String; 13] {
    let usage = job.usage.clone().unwrap_or_default();
    // A number is negative where the ResourceManager does not tell it.
    let amount =
        |number: i64, unit| if number < 0 { ABSENT.to_owned() } else { format!("{number}{unit}") };
    [
        JobId(job.id).to_string(),
        job.name.chars().take(NAME_WIDTH).collect(),
        JobState::of(job).to_string(),
        job.started.0.to_string(),
        job.user.clone(),
        job.queue.clone(),
        Priority(job.priority.unwrap_or(0)).name().to_owned(),
        amount(usage.used_containers.into(), ""),
        amount(usage.reserved_containers.into(), ""),
        amount(usage.used.memory_mb, "M"),
        amount(usage.reserved.memory_mb, "M"),
        amount(usage.needed.memory_mb, "M"),
        job.tracking_url.clone(),
    ]
}

fn job_json(job: &ApplicationReport) -> Value {
    json!({
        "id": JobId(job.id).to_string(),
        "state": JobState::of(job).to_string(),
        "application": crate::yarn::json::application(job),
    })
}

pub(super) async fn ends(
    job: &mut Job<'_>,
    from: u32,
    count: u32,
    out: &mut Output,
) -> anyhow::Result<()> {
    let Some(ends) = job.ends(from, count).await? else {
        return Err(foreseen(lacks(job, "events")));
    };
    let as_json = |end: &AttemptEnd| json!({ "id": end.attempt.to_string(), "status": end.ending.to_string() });
    out.json(|| ends.iter().map(as_json).collect());
    out.line(format_args!("Task completion events for {}", job.report().id));
    out.line(format_args!("Number of events (from {from}) are: {}", ends.len()));
    for AttemptEnd { attempt, ending, server } in &ends {
        out.line(format_args!(
            "{ending} {attempt} {server}/tasklog?plaintext=true&attemptid={attempt}"
        ));
    }
    Ok(())
}

pub(super) fn kind_and_state(kind: &str, state: &str) -> anyhow::Result<(TaskKind, TaskState)> {
    let kind = match kind.to_uppercase().as_str() {
        "MAP" => TaskKind::Map,
        "REDUCE" => TaskKind::Reduce,
        _ => return Err(foreseen(format_args!("{kind:?} is neither MAP nor REDUCE"))),
    };
    let state = match state.to_lowercase().as_str() {
        "pending" => TaskState::Pending,
        "running" => TaskState::Running,
        "completed" => TaskState::Completed,
        "failed" => TaskState::Failed,
        "killed" => TaskState::Killed,
        _ => {
            return Err(foreseen(format_args!(
                "{state:?} is not one of pending, running, completed, failed and killed"
            )));
        }
    };
    Ok((kind, state))
}

pub(super) async fn attempts(
    job: &mut Job<'_>,
    kind: TaskKind,
    state: TaskState,
    out: &mut Output,
) -> anyhow::Result<()> {
    let Some(tasks) = job.tasks(kind).await? else { return Err(foreseen(lacks(job, "tasks"))) };
    let attempts = tasks.iter().filter(|task| task.state == state).flat_map(|task| &task.attempts);
    print_each(attempts.map(ToString::to_string).collect(), out);
    Ok(())
}

pub(super) async fn nodes(client: &JobClient, out: &mut Output) -> anyhow::Result<()> {
    let nodes = client.cluster().nodes(&[NodeState::Running]).await?;
    print_each(nodes.iter().map(|node| format!("tracker_{}", node.id)).collect(), out);
    Ok(())
}

fn print_each(lines: Vec<String>, out: &mut Output) {
    lines.iter().for_each(|line| out.line(line));
    out.json(|| lines.into());
}
