//! `why`: what an application waits for, or how it or a container ended.

use std::str::FromStr;

use ironwool_client::model::{
    ApplicationId, ApplicationState, AttemptState, ContainerId, ContainerReport, ContainerState,
    Explanation,
};
use ironwool_client::{ClusterClient, Error};
use ironwool_wire::rest::ExplanationInfo;
use serde_json::json;

use super::outcome::{foreseen, unknown};
use super::output::Output;
use super::session::{ClusterCommand, Options, Session};

/// How many failed attempts are shown beside the application's own diagnostics.
const ATTEMPTS_SHOWN: usize = 3;

/// Say why an application waits, or how it or a container ended
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The id of an application or of a container
    id: Subject,

    #[command(flatten)]
    options: Options,
}

#[derive(Clone, Copy)]
enum Subject {
    Application(ApplicationId),
    Container(ContainerId),
}

impl FromStr for Subject {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.starts_with("container") {
            true => {
                text.parse::<ContainerId>().map(Self::Container).map_err(|error| error.to_string())
            }
            false => text
                .parse::<ApplicationId>()
                .map(Self::Application)
                .map_err(|error| error.to_string()),
        }
    }
}

impl ClusterCommand for Args {
    fn options(&self) -> &Options {
        &self.options
    }

    async fn run(&self, Session { cluster, out, .. }: &mut Session) -> anyhow::Result<()> {
        match self.id {
            Subject::Application(id) => {
                let explanation = cluster.why(id).await.map_err(|error| refusal(id, error))?;
                print(out, &explanation);
                if !out.is_json() {
                    print_failures(out, cluster, &explanation).await?;
                }
                out.json(|| json!(ExplanationInfo::from(explanation)));
            }
            Subject::Container(id) => {
                let report = cluster.why_ended(id).await.map_err(|error| refusal(id, error))?;
                print_container(out, &report);
                out.json(|| super::json::container(&report));
            }
        }
        Ok(())
    }
}

fn refusal(id: impl std::fmt::Display, error: Error) -> anyhow::Error {
    if error.is_not_found() { foreseen(unknown(id, &error)) } else { error.into() }
}

/// The failed attempts and containers of which the diagnostics have not told.
async fn print_failures(
    out: &mut Output,
    cluster: &ClusterClient,
    Explanation { application, diagnostics, .. }: &Explanation,
) -> anyhow::Result<()> {
    let attempts = or_none(cluster.attempts(*application).await)?;
    let failed = attempts.iter().rev().filter(|attempt| attempt.state == AttemptState::Failed);
    let untold = failed.filter(|attempt| !diagnostics.contains(attempt.diagnostics.trim()));
    for attempt in untold.take(ATTEMPTS_SHOWN) {
        out.line("");
        out.line(format_args!("{} failed.", attempt.id));
        print_text(out, &attempt.diagnostics);
    }
    for report in or_none(cluster.failed_containers(*application).await)? {
        if attempts.iter().all(|attempt| attempt.master_container != Some(report.id)) {
            out.line("");
            print_container(out, &report);
        }
    }
    Ok(())
}

/// The application may be one that only the history server remembers.
fn or_none<T>(answer: Result<Vec<T>, Error>) -> Result<Vec<T>, Error> {
    answer.or_else(|error| if error.is_not_found() { Ok(Vec::new()) } else { Err(error) })
}

fn print_container(out: &mut Output, report: &ContainerReport) {
    let ContainerReport { id, node, exit_status, .. } = report;
    match report.state {
        ContainerState::Complete => {
            out.line(format_args!("{id} ended on {node} with status {exit_status}."))
        }
        _ => out.line(format_args!("{id} has its room on {node}, and has not ended.")),
    }
    print_text(out, report.diagnostics.as_deref().unwrap_or_default());
}

fn print_text(out: &mut Output, text: &str) {
    for line in text.trim().lines() {
        let bare = line.trim_start_matches('\t');
        out.indented(line.len() - bare.len(), bare);
    }
}

fn print(out: &mut Output, explanation: &Explanation) {
    let Explanation { application, queue, state, final_status, .. } = explanation;
    let diagnostics = explanation.diagnostics.trim();
    let rest = match (*state, explanation.reasons.is_empty() && diagnostics.is_empty()) {
        _ if state.is_final() => format!(", with the final status {final_status}"),
        (ApplicationState::Running, true) => ", and nothing is known to wait".to_owned(),
        (_, true) => ", and its ResourceManager gives no reason".to_owned(),
        (_, false) => String::new(),
    };
    out.line(format_args!("{application} in {queue} is {state}{rest}."));

    // The diagnostics hold the first reason, and what else there is to say.
    let further = explanation.reasons.iter().skip(1).map(ToString::to_string);
    let texts = [diagnostics.to_owned()].into_iter().chain(further);
    for text in texts.filter(|text| !text.is_empty()) {
        out.line("");
        print_text(out, &text);
    }
    if explanation.more_requests > 0 {
        out.line("");
        out.line(format_args!("{} more of its requests wait.", explanation.more_requests));
    }
}
