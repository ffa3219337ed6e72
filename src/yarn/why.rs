//! `why`: what an application waits for, or how it ended.

use ironwool_client::model::{ApplicationId, ApplicationState, Explanation};
use ironwool_wire::rest::ExplanationInfo;
use serde_json::json;

use super::outcome::{foreseen, unknown};
use super::output::Output;
use super::session::{ClusterCommand, Options, Session};

/// Say why an application waits, or how it ended
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The application's id
    application: ApplicationId,

    #[command(flatten)]
    options: Options,
}

impl ClusterCommand for Args {
    fn options(&self) -> &Options {
        &self.options
    }

    async fn run(&self, Session { cluster, out, .. }: &mut Session) -> anyhow::Result<()> {
        let id = self.application;
        let explanation = cluster.why(id).await.map_err(|error| match error.is_not_found() {
            true => foreseen(unknown(id, &error)),
            false => error.into(),
        })?;
        print(out, &explanation);
        out.json(|| json!(ExplanationInfo::from(explanation)));
        Ok(())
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
        for line in text.lines() {
            let bare = line.trim_start_matches('\t');
            out.indented(line.len() - bare.len(), bare);
        }
    }
    if explanation.more_requests > 0 {
        out.line("");
        out.line(format_args!("{} more of its requests wait.", explanation.more_requests));
    }
}
