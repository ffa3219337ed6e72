//! `logs`: an application's logs, in Apache's framing. `selection` turns the flags into the
//! containers and files that are wanted, `nodes` finds and reads them, and `framing` writes them.

mod framing;
mod nodes;
mod selection;

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use ironwool_client::LogFile;
use ironwool_client::model::{
    ApplicationId, ApplicationReport, ApplicationState, AttemptId, ContainerId,
    LogAggregationStatus, NodeId,
};
use regex_lite::Regex;
use serde_json::json;

use self::framing::Frame;
use self::nodes::{NodeLogs, Retries};
use self::selection::Master;
use super::outcome::{UNFORESEEN, complain, ending, or_foreseen, unknown};
use super::output::Output;
use super::session::{ClusterCommand, Options, Session};

/// Print the logs of an application's containers, from the nodes' disks
#[derive(clap::Args)]
#[command(arg_required_else_help = true)]
#[command(group = clap::ArgGroup::new("subject").required(true).multiple(true))]
pub(crate) struct Args {
    /// All containers of this application
    #[arg(long, alias = "applicationId", group = "subject", value_name = "APPLICATION")]
    application_id: Option<ApplicationId>,

    /// All containers of this attempt
    #[arg(long, alias = "applicationAttemptId", group = "subject", value_name = "ATTEMPT")]
    application_attempt_id: Option<AttemptId>,

    /// This container
    #[arg(long, alias = "containerId", group = "subject", value_name = "CONTAINER")]
    container_id: Option<ContainerId>,

    /// The masters of these attempts: numbers from 1, -1 for the latest, or ALL
    #[arg(long, value_name = "ATTEMPTS", num_args = 1.., value_delimiter = ',')]
    #[arg(allow_negative_numbers = true)]
    am: Vec<Master>,

    /// Look on this node only
    #[arg(long, alias = "nodeAddress", value_name = "HOST:PORT")]
    node_address: Option<NodeId>,

    /// Refuse unless the application is this user's
    #[arg(long, alias = "appOwner", value_name = "USER")]
    app_owner: Option<String>,

    /// Only the files with these names, or ALL
    #[arg(long, aliases = ["log_files", "logFiles"], value_name = "NAMES")]
    #[arg(num_args = 1.., value_delimiter = ',')]
    log_files: Vec<String>,

    /// Only the files in whose names one of these regular expressions is found
    #[arg(long, alias = "log_files_pattern", value_name = "PATTERNS")]
    #[arg(num_args = 1.., value_delimiter = ',', conflicts_with = "log_files")]
    log_files_pattern: Vec<Regex>,

    /// Only the first bytes of each file, or if negative the last
    #[arg(long, value_name = "BYTES", allow_negative_numbers = true)]
    size: Option<i64>,

    /// Refuse to fetch more than this in all; -1 sets no limit
    #[arg(long, alias = "size_limit_mb", value_name = "MB", default_value_t = 10240)]
    #[arg(allow_negative_numbers = true)]
    size_limit_mb: i64,

    /// Write each container's logs to FOLDER/HOST_PORT/CONTAINER
    #[arg(long, value_name = "FOLDER")]
    out: Option<PathBuf>,

    /// List each container's files
    #[arg(long, alias = "show_container_log_info", group = "listing")]
    show_container_log_info: bool,

    /// List the containers and their nodes
    #[arg(long, alias = "show_application_log_info", group = "listing")]
    show_application_log_info: bool,

    /// List the nodes that hold logs of an application that has ended
    #[arg(long, alias = "list_nodes", group = "listing")]
    list_nodes: bool,

    /// Try a node that does not answer this many more times; -1 sets no limit
    #[arg(long, alias = "client_max_retries", value_name = "COUNT", default_value_t = 0)]
    #[arg(allow_negative_numbers = true)]
    client_max_retries: i32,

    /// The pause between those tries
    #[arg(long, alias = "client_retry_interval_ms", value_name = "MS", default_value_t = 1000)]
    client_retry_interval_ms: u32,

    #[command(flatten)]
    options: Options,
}

/// One container's logs, and where they are.
struct ContainerLogs {
    id: ContainerId,
    node: NodeId,
    web_address: String,
    is_running: bool,
    files: Vec<LogFile>,
}

impl ContainerLogs {
    fn title(&self) -> String {
        format!("Container: {} on {}", self.id, self.node)
    }
}

impl ClusterCommand for Args {
    fn options(&self) -> &Options {
        &self.options
    }

    async fn run(&self, session: &mut Session) -> anyhow::Result<()> {
        self.find_and_print(session).await.map_err(or_foreseen)
    }
}

impl Args {
    async fn find_and_print(&self, session: &mut Session) -> anyhow::Result<()> {
        let Session { config, cluster, out, .. } = session;
        let id = self.application()?;
        let report = match cluster.application(id).await {
            Err(error) if error.is_not_found() => bail!(unknown(id, &error)),
            answer => answer?,
        };
        self.check(&report)?;
        let wanted = self.containers(cluster.attempts(id).await?)?;
        let retries = Retries {
            count: self.client_max_retries.try_into().ok(),
            pause: Duration::from_millis(self.client_retry_interval_ms.into()),
        };
        let source = NodeLogs::new(config, retries)?;
        let (containers, mut failures) = source.find(cluster, &report, &wanted).await?;
        let last_failure = if containers.is_empty() { failures.pop() } else { None };
        failures.iter().for_each(complain);
        if let Some(failure) = last_failure {
            return Err(failure.into());
        }
        ensure!(!containers.is_empty(), self.nothing_found(&report, cluster.address()));
        if self.show_container_log_info {
            framing::list_files(out, &containers);
        } else if self.show_application_log_info {
            framing::list_containers(out, &report, &containers);
        } else if self.list_nodes {
            list_nodes(out, &containers);
        } else {
            self.print(out, &source, containers).await?;
        }
        Ok(())
    }

    fn check(&self, report: &ApplicationReport) -> anyhow::Result<()> {
        let ApplicationReport { id, state, user, .. } = report;
        ensure!(*state >= ApplicationState::Accepted, "{id} is {state}, and has no logs yet");
        ensure!(
            !self.list_nodes || state.is_final(),
            "-list_nodes is for applications that have ended, and {id} is {state}"
        );
        if let Some(owner) = self.app_owner.as_ref().filter(|owner| !owner.is_empty()) {
            ensure!(owner == user, "{id} belongs to {user}, not to {owner}");
        }
        let lists =
            self.show_container_log_info || self.show_application_log_info || self.list_nodes;
        ensure!(
            lists
                || self.node_address.is_none()
                || self.container_id.is_some()
                || !self.am.is_empty(),
            "-nodeAddress needs -containerId"
        );
        Ok(())
    }

    fn nothing_found(&self, report: &ApplicationReport, address: &str) -> String {
        let subject = self.container_id.map_or(report.id.to_string(), |id| id.to_string());
        let place = match &self.node_address {
            Some(node) => format!("{node} has no logs"),
            None => format!("no node of {address} has logs"),
        };
        let aggregates =
            report.log_aggregation_status.is_some_and(|is| is != LogAggregationStatus::Disabled);
        let hint = if aggregates { ", and Ironwool does not read aggregated logs" } else { "" };
        format!("{place} of {subject}{hint}")
    }

    async fn print(
        &self,
        out: &mut Output,
        source: &NodeLogs,
        mut containers: Vec<ContainerLogs>,
    ) -> anyhow::Result<()> {
        for container in &mut containers {
            container.files.retain(|file| self.wants_file(&file.name));
        }
        let searched = containers.len();
        containers.retain(|container| !container.files.is_empty());
        ensure!(!containers.is_empty(), "no such log file in {searched} container(s)");
        self.check_total_size(&containers)?;
        if self.am.contains(&Master::All) {
            out.line("");
            out.line("Specified ALL for -am option. Printed logs for all am containers.");
            out.flush()?;
        }
        let mut unread = 0;
        for container in &containers {
            let (mut sink, name) = self.sink(container)?;
            for file in &container.files {
                let range = self.range(file.size_bytes);
                let mut frame = Frame::new(&mut sink, out.is_json(), container, file, range.start);
                let copied = source.copy(container, file, range, &mut frame).await;
                if let Err(failure) = copied.with_context(|| format!("cannot write to {name}"))? {
                    complain(failure);
                    unread += 1;
                }
            }
        }
        ensure!(unread == 0, "{unread} log file(s) could not be read to the end");
        Ok(())
    }

    fn check_total_size(&self, containers: &[ContainerLogs]) -> anyhow::Result<()> {
        let Ok(limit_mb) = u64::try_from(self.size_limit_mb) else { return Ok(()) };
        let files = containers.iter().flat_map(|container| &container.files);
        let ranges = files.map(|file| self.range(file.size_bytes));
        let total = ranges.fold(0, |sum: u64, range| sum.saturating_add(range.end - range.start));
        if total > limit_mb.saturating_mul(1 << 20) {
            let advice = "take less with -size, or lift the limit with -size_limit_mb -1";
            let cause = format!("the logs are {total} bytes, over {limit_mb} MB: {advice}");
            return Err(ending(UNFORESEEN, cause));
        }
        Ok(())
    }

    /// Where a container's logs go, and its name for errors.
    fn sink(
        &self,
        container: &ContainerLogs,
    ) -> anyhow::Result<(BufWriter<Box<dyn Write>>, String)> {
        let Some(out) = &self.out else {
            return Ok((BufWriter::new(Box::new(io::stdout())), "stdout".to_owned()));
        };
        let path = out.join(folder_name(&container.node)).join(container.id.to_string());
        let made = fs::create_dir_all(path.parent().unwrap_or(Path::new(".")));
        let file = made.and_then(|()| File::create(&path));
        let file = file.with_context(|| format!("cannot make {}", path.display()))?;
        Ok((BufWriter::new(Box::new(file)), path.display().to_string()))
    }
}

/// A node chooses its own name, which must not lead out of the folder.
fn folder_name(node: &NodeId) -> String {
    node.to_string().replace([':', '/'], "_")
}

fn list_nodes(out: &mut Output, containers: &[ContainerLogs]) {
    let nodes = BTreeSet::from_iter(containers.iter().map(|container| &container.node));
    out.json(|| nodes.iter().map(|node| json!({ "node": node.to_string() })).collect());
    nodes.iter().for_each(|node| out.line(folder_name(node)));
    out.line("");
}
