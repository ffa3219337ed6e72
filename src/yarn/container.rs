//! `container`: lists, shows and signals containers.

use ironwool_client::model::{AttemptId, ContainerId, ContainerReport, RefusalKind, Signal};
use serde_json::json;

use super::format::{ABSENT, date, or};
use super::json;
use super::outcome::foreseen;
use super::session::{ClusterCommand, Options, Session};

const WIDTHS: [usize; 7] = [30, 20, 20, 20, 20, 20, 35];

/// List, show or signal containers
#[derive(clap::Args)]
#[command(arg_required_else_help = true, group = clap::ArgGroup::new("action").required(true))]
pub(crate) struct Args {
    /// List an attempt's containers
    #[arg(long, group = "action", value_name = "ATTEMPT")]
    list: Option<String>,

    /// Print a container's report
    #[arg(long, group = "action", value_name = "CONTAINER")]
    status: Option<ContainerId>,

    /// Send a container OUTPUT_THREAD_DUMP (the default), GRACEFUL_SHUTDOWN or FORCEFUL_SHUTDOWN
    #[arg(long, group = "action", value_names = ["CONTAINER", "SIGNAL"], num_args = 1..=2)]
    #[arg(action = clap::ArgAction::Set)]
    signal: Vec<String>,

    #[command(flatten)]
    options: Options,
}

impl ClusterCommand for Args {
    fn options(&self) -> &Options {
        &self.options
    }

    async fn run(&self, session: &mut Session) -> anyhow::Result<()> {
        match (&self.list, self.status, self.signal.as_slice()) {
            (Some(id), ..) => list(session, id.parse().map_err(foreseen)?).await,
            (_, Some(id), _) => status(session, id).await,
            (.., [id]) => signal(session, id.parse()?, Signal::ThreadDump).await,
            (.., [id, name, ..]) => signal(session, id.parse()?, name.parse()?).await,
            (None, None, []) => unreachable!("clap requires an action"),
        }
    }
}

async fn list(Session { cluster, out, .. }: &mut Session, id: AttemptId) -> anyhow::Result<()> {
    let reports = cluster.containers(id).await?;
    out.json(|| reports.iter().map(json::container).collect());
    out.line(format_args!("Total number of containers :{}", reports.len()));
    let headings = [
        "Container-Id",
        "Start Time",
        "Finish Time",
        "State",
        "Host",
        "Node Http Address",
        "LOG-URL",
    ];
    out.headings(WIDTHS, headings);
    for report @ ContainerReport { id, state, node, log_url, .. } in &reports {
        let (started, finished) = (date(Some(report.created)), date(report.finished));
        out.row(WIDTHS, [id, &started, &finished, state, node, &node_url(report), log_url]);
    }
    Ok(())
}

async fn status(Session { cluster, out, .. }: &mut Session, id: ContainerId) -> anyhow::Result<()> {
    let report = cluster.container(id).await.map_err(|error| {
        let what = match error.refusal() {
            Some(RefusalKind::ApplicationNotFound) => "Application for Container",
            Some(RefusalKind::AttemptNotFound) => "Application Attempt for Container",
            Some(RefusalKind::ContainerNotFound) => "Container",
            _ => return error.into(),
        };
        out.not_found(what, id, &error)
    })?;
    out.json(|| json::container(&report));
    out.line("Container Report : ");
    out.field("Container-Id", report.id);
    out.field("Start-Time", report.created.0);
    out.field("Finish-Time", report.finished.unwrap_or_default().0);
    out.field("State", report.state);
    out.field("Execution-Type", report.execution_type);
    out.field("LOG-URL", &report.log_url);
    out.field("Host", &report.node);
    out.field("NodeHttpAddress", node_url(&report));
    out.field("ExposedPorts", or(report.exposed_ports.as_ref(), ""));
    out.paragraph("Diagnostics", report.diagnostics.as_deref().unwrap_or("null"));
    Ok(())
}

fn node_url(report: &ContainerReport) -> &str {
    if report.node_http_url.is_empty() { ABSENT } else { &report.node_http_url }
}

async fn signal(session: &mut Session, id: ContainerId, signal: Signal) -> anyhow::Result<()> {
    session.out.line(format_args!("Signalling container {id}"));
    session.cluster.signal(id, signal).await?;
    session.out.json(|| json!({ "id": id.to_string(), "signal": signal.name() }));
    Ok(())
}
