//! `logs`: an application's logs, in Apache's framing. `selection` turns the flags into the
//! containers and files that are wanted, `sources` finds and reads them on the `nodes` and in
//! the `archive`, and `framing` writes them. `follow` goes on until they are complete.

mod archive;
mod follow;
mod framing;
mod nodes;
mod selection;
mod sources;

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use ironwool_client::Error;
use ironwool_client::model::{
    ApplicationId, ApplicationReport, ApplicationState, AttemptId, ContainerId,
    LogAggregationStatus, NodeId,
};
use ironwool_logs::BundleName;
use regex_lite::Regex;
use serde_json::json;

use self::archive::Archive;
use self::follow::Follower;
use self::framing::Frame;
use self::nodes::{NodeLogs, Retries};
use self::selection::Master;
use self::sources::{ContainerLogs, Place, Sources, Survey, upload_status};
use super::outcome::{UNFORESEEN, complain, ending, or_foreseen};
use super::output::Output;
use super::session::{ClusterCommand, Options, Session};

/// Print the logs of an application's containers, from the nodes and from the archive
#[derive(clap::Args)]
#[command(arg_required_else_help = true)]
#[command(group = clap::ArgGroup::new("subject").required(true).multiple(true))]
pub(crate) struct Args {
    /// All containers of this application
    #[arg(group = "subject", conflicts_with = "application_id")]
    application: Option<ApplicationId>,

    /// The same, as Apache spells it
    #[arg(long, alias = "applicationId", group = "subject", value_name = "APPLICATION")]
    application_id: Option<ApplicationId>,

    /// All containers of this attempt
    #[arg(long, alias = "applicationAttemptId", group = "subject", value_name = "ATTEMPT")]
    application_attempt_id: Option<AttemptId>,

    /// This container
    #[arg(long, alias = "containerId", group = "subject", value_name = "CONTAINER")]
    container_id: Option<ContainerId>,

    /// Print lines as they come, until the application has ended and its logs are complete
    #[arg(short, long, conflicts_with_all = ["size", "out", "listing"])]
    follow: bool,

    /// The masters of these attempts: numbers from 1, -1 for the latest, or ALL
    #[arg(long, value_name = "ATTEMPTS", num_args = 1.., value_delimiter = ',')]
    #[arg(allow_negative_numbers = true)]
    am: Vec<Master>,

    /// Look on this node only
    #[arg(long, alias = "nodeAddress", value_name = "HOST:PORT")]
    node_address: Option<NodeId>,

    /// Refuse unless the application is this user's; names the owner of a forgotten one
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
        let Session { site, config, cluster, out, .. } = session;
        let retries = Retries {
            count: self.client_max_retries.try_into().ok(),
            pause: Duration::from_millis(self.client_retry_interval_ms.into()),
        };
        let (nodes, archive) =
            (NodeLogs::new(config, retries)?, Archive::new(site, cluster.user())?);
        let mut sources = Sources { args: self, id: self.application()?, cluster, nodes, archive };
        if self.follow {
            return Follower::new(sources, out.is_json()).run().await;
        }
        let (survey, report) = self.search(&mut sources).await?;
        let containers = sources.drop_repeats(&survey).await;
        if let Some(report) = &report {
            tell_of_upload(report, &containers);
        }
        if self.show_container_log_info {
            framing::list_files(out, &containers);
        } else if self.show_application_log_info {
            framing::list_containers(
                out,
                report.is_none_or(|report| report.state.is_final()),
                &containers,
            );
        } else if self.list_nodes {
            list_nodes(out, &containers);
        } else {
            self.print(out, &mut sources, containers).await?;
        }
        Ok(())
    }

    /// It is an error if nothing is found.
    async fn search(
        &self,
        sources: &mut Sources<'_>,
    ) -> anyhow::Result<(Survey, Option<ApplicationReport>)> {
        let (mut survey, report) = match sources.cluster.application(sources.id).await {
            Ok(report) => {
                self.check(&report)?;
                (sources.survey(&report).await?, Some(report))
            }
            Err(error) if error.is_not_found() => (sources.survey_archive(&error)?, None),
            Err(error @ Error::Unreachable { .. }) => {
                let survey = sources.survey_archive(&error)?;
                complain(format_args!("{error}; only the logs that are uploaded are read"));
                (survey, None)
            }
            Err(error) => return Err(error.into()),
        };
        let last_failure = if survey.containers.is_empty() { survey.failures.pop() } else { None };
        survey.failures.iter().for_each(complain);
        if let Some(failure) = last_failure {
            bail!(failure);
        }
        ensure!(!survey.containers.is_empty(), self.nothing_found(sources, report.as_ref()));
        Ok((survey, report))
    }

    fn check_owner(
        &self,
        ApplicationReport { id, user, .. }: &ApplicationReport,
    ) -> anyhow::Result<()> {
        let owner = self.app_owner.as_ref().filter(|owner| !owner.is_empty()).unwrap_or(user);
        ensure!(owner == user, "{id} belongs to {user}, not to {owner}");
        Ok(())
    }

    fn check(&self, report: &ApplicationReport) -> anyhow::Result<()> {
        let ApplicationReport { id, state, .. } = report;
        ensure!(*state >= ApplicationState::Accepted, "{id} is {state}, and has no logs yet");
        ensure!(
            !self.list_nodes || state.is_final(),
            "-list_nodes is for applications that have ended, and {id} is {state}"
        );
        self.check_owner(report)?;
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

    fn nothing_found(&self, sources: &Sources<'_>, report: Option<&ApplicationReport>) -> String {
        let subject = self.container_id.map_or(sources.id.to_string(), |id| id.to_string());
        let place = match &self.node_address {
            Some(node) => format!("{node} has no logs"),
            None => format!("no node of {} has logs", sources.cluster.address()),
        };
        let root = &sources.archive.root;
        match report.map(upload_status) {
            None => format!("{root} has no such logs of {subject}"),
            Some(Some(status)) => {
                format!("{place} of {subject}, nor has {root}; the upload is {status}")
            }
            Some(None) => format!("{place} of {subject}"),
        }
    }

    async fn print(
        &self,
        out: &mut Output,
        sources: &mut Sources<'_>,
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
        let (mut unread, mut made) = (0, BTreeSet::new());
        for container in &containers {
            let (mut sink, name) = self.sink(container, &mut made)?;
            for file in &container.files {
                let range = self.range(file.size_bytes);
                let mut frame = Frame::new(&mut sink, out.is_json(), container, file, range.start);
                let copied = async {
                    frame.begin()?;
                    let outcome =
                        sources.copy(container, file, range, |bytes| frame.write(bytes)).await?;
                    frame.end().map(|()| outcome)
                };
                if let Err(failure) =
                    copied.await.with_context(|| format!("cannot write to {name}"))?
                {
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
        made: &mut BTreeSet<PathBuf>,
    ) -> anyhow::Result<(BufWriter<Box<dyn Write + Send>>, String)> {
        let Some(out) = &self.out else {
            return Ok((BufWriter::new(Box::new(io::stdout())), "stdout".to_owned()));
        };
        let path = out.join(folder_name(container)).join(container.id.to_string());
        let folder = fs::create_dir_all(path.parent().unwrap_or(Path::new(".")));
        let file = folder.and_then(|()| match made.insert(path.clone()) {
            true => File::create(&path),
            false => File::options().append(true).open(&path),
        });
        let file = file.with_context(|| format!("cannot make {}", path.display()))?;
        Ok((BufWriter::new(Box::new(file)), path.display().to_string()))
    }
}

/// Says which logs of an application that has ended are not in the archive.
fn tell_of_upload(report: &ApplicationReport, containers: &[ContainerLogs]) {
    let status = upload_status(report).filter(|status| *status != LogAggregationStatus::Succeeded);
    if let Some(status) = status.filter(|_| report.state.is_final()) {
        complain(format_args!(
            "the upload is {status}, so the logs of a node that is lost may be missing"
        ));
        let on_nodes = containers.iter().filter(|container| !container.is_archived());
        for node in BTreeSet::from_iter(on_nodes.map(|container| &container.node)) {
            complain(format_args!(
                "{node} has not uploaded its logs, which are read from its disk"
            ));
        }
    }
}

/// As in the archive. It has no slash, whatever name a node has chosen.
fn folder_name(container: &ContainerLogs) -> String {
    match &container.place {
        Place::Archive(name) => name.to_string(),
        Place::Node { .. } => {
            BundleName { node: container.node.clone(), uploaded_ms: None }.to_string()
        }
    }
}

fn list_nodes(out: &mut Output, containers: &[ContainerLogs]) {
    let nodes = BTreeSet::from_iter(containers.iter().map(|container| &container.node));
    out.json(|| nodes.iter().map(|node| json!({ "node": node.to_string() })).collect());
    BTreeSet::from_iter(containers.iter().map(folder_name)).iter().for_each(|name| out.line(name));
    out.line("");
}
