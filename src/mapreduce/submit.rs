//! Submits a job and follows it. As with Apache's client, its progress goes to stderr.

use std::fmt::Display;
use std::io::{self, Write};

use anyhow::anyhow;
use ironwool_mapreduce::{JobConf, JobId, JobState, News, Submitted};
use ironwool_model::Escaped;
use serde_json::json;

use super::{lacks, options, status};
use crate::yarn::outcome::{UNFORESEEN, complain, ending};
use crate::yarn::output::Output;

pub(super) async fn run(
    conf: JobConf,
    in_background: bool,
    out: &mut Output,
) -> anyhow::Result<()> {
    let Submitted { id, input_files, splits, tracking_url } =
        options::prompt_client(&conf)?.submit(conf.clone()).await?;
    say(format_args!("Total input files to process : {input_files}"));
    say(format_args!("number of splits:{splits}"));
    say(format_args!("Submitted application {}", id.0));
    say(format_args!("The url to track the job: {tracking_url}"));
    out.line(format_args!("Created job {id}"));
    if in_background {
        out.json(|| json!({ "id": id.to_string(), "tracking_url": tracking_url }));
        return Ok(());
    }
    out.flush()?;
    follow(&conf, id, out).await.map_err(|error| ending(UNFORESEEN, error))
}

async fn follow(conf: &JobConf, id: JobId, out: &mut Output) -> anyhow::Result<()> {
    let lost = |error| anyhow!("lost track of {id}, which may still run: {error}");
    let client = options::patient_client(conf)?;
    say(format_args!("Running job: {id}"));
    let mut job = client.find(id).await.map_err(lost)?;
    let remedy = job.follow(|news| show(id, news)).await.map_err(lost)?;
    let report = job.report().clone();
    let (state, diagnostics) = (report.state, report.diagnostics.trim_end());
    if state == JobState::Succeeded {
        say(format_args!("Job {id} completed successfully"));
    } else {
        say_lines(&format!("Job {id} failed with state {state} due to: {diagnostics}"));
    }
    // The job's end decides the exit code, whatever becomes of its counters.
    let counters = job.counters().await.inspect_err(|error| complain(error));
    match &counters {
        Ok(Some(counters)) => status::counter_lines(counters, say_indented),
        Ok(None) if state == JobState::Succeeded => complain(lacks(&job, "counters")),
        _ => {}
    }
    out.json(|| status::json(&report, None, counters.ok().flatten().as_ref()));
    match (state, remedy) {
        (JobState::Succeeded, _) => Ok(()),
        (_, Some(remedy)) => Err(anyhow!("{id} has ended as {state}: {remedy}")),
        (_, None) => Err(anyhow!("{id} has ended as {state}; see `ironwool logs {}`", id.0)),
    }
}

fn show(id: JobId, news: News) {
    match news {
        News::Waiting(why) => say_lines(&format!("Waiting for the master of {id}: {why}")),
        News::Started { uber } => say(format_args!("Job {id} running in uber mode : {uber}")),
        News::Progress { map, reduce } => say(format_args!(" map {map}% reduce {reduce}%")),
        News::Ended { end, diagnostics } => {
            say(format_args!("Task Id : {}, Status : {}", end.attempt, end.ending));
            diagnostics.iter().for_each(|text| say_lines(text.trim_end()));
        }
    }
}

/// One line on stderr, which may be closed.
pub(super) fn say(line: impl Display) {
    say_indented(0, &line.to_string());
}

fn say_indented(tabs: usize, line: &str) {
    let _ = io::stderr().write_all(format!("{}{}\n", "\t".repeat(tabs), Escaped(line)).as_bytes());
}

/// A stack trace keeps its lines and their indentation.
fn say_lines(text: &str) {
    for line in text.lines() {
        let rest = line.trim_start_matches('\t');
        say_indented(line.len() - rest.len(), rest);
    }
}
