//! `applicationattempt`: lists, shows and fails an application's attempts.

use ironwool_client::model::{ApplicationId, AttemptId, RefusalKind};
use serde_json::json;

use super::format::{ABSENT, or};
use super::json;
use super::session::{ClusterCommand, Options, Session};

const WIDTHS: [usize; 4] = [30, 20, 35, 35];

/// List, show or fail an application's attempts
#[derive(clap::Args)]
#[command(arg_required_else_help = true, group = clap::ArgGroup::new("action").required(true))]
pub(crate) struct Args {
    /// List an application's attempts
    #[arg(long, group = "action", value_name = "APPLICATION")]
    list: Option<ApplicationId>,

    /// Print an attempt's report
    #[arg(long, group = "action", value_name = "ATTEMPT")]
    status: Option<AttemptId>,

    /// Fail an attempt. The application goes on with another, if it has one left
    #[arg(long, group = "action", value_name = "ATTEMPT")]
    fail: Option<AttemptId>,

    #[command(flatten)]
    options: Options,
}

impl ClusterCommand for Args {
    fn options(&self) -> &Options {
        &self.options
    }

    async fn run(&self, session: &mut Session) -> anyhow::Result<()> {
        match (self.list, self.status, self.fail) {
            (Some(id), ..) => list(session, id).await,
            (_, Some(id), _) => status(session, id).await,
            (.., Some(id)) => fail(session, id).await,
            (None, None, None) => unreachable!("clap requires an action"),
        }
    }
}

async fn list(Session { cluster, out, .. }: &mut Session, id: ApplicationId) -> anyhow::Result<()> {
    let reports = cluster.attempts(id).await?;
    out.json(|| reports.iter().map(json::attempt).collect());
    out.line(format_args!("Total number of application attempts :{}", reports.len()));
    out.headings(WIDTHS, ["ApplicationAttempt-Id", "State", "AM-Container-Id", "Tracking-URL"]);
    for report in &reports {
        let master = or(report.master_container, ABSENT);
        out.row(WIDTHS, [&report.id, &report.state, &master, &report.tracking_url]);
    }
    Ok(())
}

async fn status(Session { cluster, out, .. }: &mut Session, id: AttemptId) -> anyhow::Result<()> {
    let report = cluster.attempt(id).await.map_err(|error| match error.refusal() {
        Some(RefusalKind::ApplicationNotFound) => {
            out.not_found("Application for AppAttempt", id, &error)
        }
        Some(RefusalKind::AttemptNotFound) => out.not_found("Application Attempt", id, &error),
        _ => error.into(),
    })?;
    out.json(|| json::attempt(&report));
    out.line("Application Attempt Report : ");
    out.field("ApplicationAttempt-Id", report.id);
    out.field("State", report.state);
    out.field("AMContainer", or(report.master_container, ABSENT));
    out.field("Tracking-URL", &report.tracking_url);
    out.field("RPC Port", report.rpc_port);
    out.field("AM Host", &report.host);
    out.paragraph("Diagnostics", &report.diagnostics);
    Ok(())
}

async fn fail(Session { cluster, out, .. }: &mut Session, id: AttemptId) -> anyhow::Result<()> {
    out.line(format_args!("Failing attempt {id} of application {}", id.application));
    cluster.fail_attempt(id).await?;
    out.json(|| json!({ "id": id.to_string() }));
    Ok(())
}
