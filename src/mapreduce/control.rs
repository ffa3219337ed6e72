//! `-kill`, `-kill-task`, `-fail-task` and `-set-priority`.

use ironwool_mapreduce::{AttemptId, Job, JobClient, JobId, JobState, Priority};
use serde_json::json;

use super::find;
use crate::yarn::outcome::{complain, foreseen};
use crate::yarn::output::Output;

pub(super) async fn kill(job: &mut Job<'_>, out: &mut Output) -> anyhow::Result<()> {
    let (id, state) = (job.report().id, job.report().state);
    out.line(match state {
        JobState::Failed => {
            format!("Could not mark the job {id} as killed, as it has already failed.")
        }
        JobState::Killed => format!("The job {id} has already been killed."),
        JobState::Succeeded => format!("Could not kill the job {id}, as it has already succeeded."),
        JobState::Preparing | JobState::Running => {
            job.kill().await?;
            out.json(|| json!({ "id": id.to_string() }));
            out.line(format_args!("Killed job {id}"));
            return Ok(());
        }
    });
    Err(foreseen(format_args!("{id} had ended as {state}")))
}

pub(super) async fn end_attempt(
    job: &Job<'_>,
    attempt: AttemptId,
    as_failure: bool,
    out: &mut Output,
) -> anyhow::Result<()> {
    let (verb, manner, outcome) = if as_failure {
        ("fail", " by failing it", job.fail_attempt(attempt).await)
    } else {
        ("kill", "", job.kill_attempt(attempt).await)
    };
    if let Err(error) = outcome {
        out.line(format_args!("Could not {verb} task {attempt}"));
        return Err(if error.is_refusal() { foreseen(error) } else { error.into() });
    }
    out.json(|| json!({ "id": attempt.to_string() }));
    out.line(format_args!("Killed task {attempt}{manner}"));
    Ok(())
}

pub(super) async fn set_priority(
    client: &JobClient,
    id: JobId,
    Priority(wanted): Priority,
    out: &mut Output,
) -> anyhow::Result<()> {
    find(client, id, out).await?;
    let priority = client.cluster().set_priority(id.0, wanted).await?;
    if priority != wanted {
        complain(format_args!(
            "the ResourceManager gives {id} the priority {priority}, not {wanted}"
        ));
    }
    out.json(|| json!({ "id": id.to_string(), "priority": priority }));
    out.line("Changed job priority.");
    Ok(())
}
