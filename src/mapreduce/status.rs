//! `-status` and `-counter`.

use ironwool_mapreduce::{Counters, Job, JobReport, JobState, TaskKind};
use serde_json::{Map, Value, json};

use super::lacks;
use crate::yarn::format::float;
use crate::yarn::outcome::{complain, foreseen};
use crate::yarn::output::Output;

pub(super) async fn print(job: &mut Job<'_>, out: &mut Output) -> anyhow::Result<()> {
    let maps = job.tasks(TaskKind::Map).await?.map(|tasks| tasks.len());
    let reduces = job.tasks(TaskKind::Reduce).await?.map(|tasks| tasks.len());
    let counters = job.counters().await?;
    let report = job.report();
    out.json(|| json(report, maps.zip(reduces), counters.as_ref()));
    let reason = if report.state == JobState::Failed { report.diagnostics.trim() } else { " " };
    out.line("");
    out.line(format_args!("Job: {}", report.id));
    out.line(format_args!("Job File: {}", report.file));
    out.line(format_args!("Job Tracking URL : {}", report.tracking_url));
    out.line(format_args!("Uber job : {}", report.uber));
    out.line(format_args!("Number of maps: {}", maps.unwrap_or(0)));
    out.line(format_args!("Number of reduces: {}", reduces.unwrap_or(0)));
    out.line(format_args!("map() completion: {}", float(report.map_progress)));
    out.line(format_args!("reduce() completion: {}", float(report.reduce_progress)));
    out.line(format_args!("Job state: {}", report.state));
    out.line("retired: false");
    out.line(format_args!("reason for failure: {reason}"));
    counter_lines(&counters.clone().unwrap_or_default(), |tabs, line| out.indented(tabs, line));
    if counters.is_none() && report.state != JobState::Preparing {
        complain(lacks(job, "tasks and counters"));
    }
    Ok(())
}

pub(super) async fn counter(
    job: &mut Job<'_>,
    group: &str,
    name: &str,
    out: &mut Output,
) -> anyhow::Result<()> {
    let Some(counters) = job.counters().await? else {
        return Err(foreseen(lacks(job, "counters")));
    };
    // A counter exists only once it is raised, so scripts expect 0 for one that does not.
    let value = counters.value(group, name).unwrap_or(0);
    out.json(|| value.into());
    out.line(value);
    Ok(())
}

/// Gives each line with the number of tabs before it.
pub(super) fn counter_lines(counters: &Counters, mut line: impl FnMut(usize, &str)) {
    let count: usize = counters.groups.iter().map(|group| group.counters.len()).sum();
    line(0, &format!("Counters: {count}"));
    for group in &counters.groups {
        line(1, &group.display_name);
        for counter in &group.counters {
            line(2, &format!("{}={}", counter.display_name, counter.value));
        }
    }
}

/// `docs/mapreduce.md` promises this shape: add keys, never change one.
pub(super) fn json(
    report: &JobReport,
    tasks: Option<(usize, usize)>,
    counters: Option<&Counters>,
) -> Value {
    let counters = counters.map(|counters| {
        Map::from_iter(counters.groups.iter().map(|group| {
            let values = group.counters.iter().map(|counter| (counter.name.clone(), counter.value));
            (group.name.clone(), Value::from_iter(values))
        }))
    });
    json!({
        "id": report.id.to_string(),
        "name": report.name,
        "user": report.user,
        "state": report.state.to_string(),
        "map_progress": report.map_progress,
        "reduce_progress": report.reduce_progress,
        "maps": tasks.map(|(maps, _)| maps),
        "reduces": tasks.map(|(_, reduces)| reduces),
        "uber": report.uber,
        "file": report.file,
        "tracking_url": report.tracking_url,
        "diagnostics": report.diagnostics,
        "counters": counters,
    })
}
