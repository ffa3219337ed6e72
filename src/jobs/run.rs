//! `ironwool run`.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context;
use clap::value_parser;
use ironwool_client::model::{ReservationId, Resource, Submission};
use ironwool_client::{ClusterClient, Config, Site};
use ironwool_local_cluster::LocalCluster;
use ironwool_settings::ClientSettings;
use ironwool_shell::{Attachment, Console, Job, Outcome, Placement, Work};
use tokio::signal::unix::SignalKind;
use tokio::time::timeout;
use tracing::level_filters::LevelFilter;

use super::attachments::attach;
use super::{own_binary, sizes, target};
use crate::daemon;
use crate::daemon::signals::{Signals, exit_code_of};

const MASTER_SIZE: Resource = Resource::new(128, 1);
/// How long a command that was told to end waits for the reader of its output.
const LAST_WORDS_PATIENCE: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
#[command(after_help = "\
Each container has IRONWOOL_INDEX, from 0, and IRONWOOL_COUNT. If no site files name a
ResourceManager, the job runs on a private cluster inside this process.

Examples:
  ironwool run -n 10 -- date
  ironwool run -n 4 --memory 2g --file train.py -- python3 train.py")]
pub(crate) struct Args {
    /// How many containers run the command
    #[arg(short = 'n', long, default_value_t = 1, value_parser = value_parser!(u32).range(1..))]
    count: u32,
    /// The memory of each, such as 512, 512m or 2g
    #[arg(long, value_name = "SIZE", default_value = "512m", value_parser = sizes::memory_mb)]
    memory: i64,
    /// The virtual cores of each
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(i32).range(1..))]
    vcores: i32,
    /// Other resources of each, such as yarn.io/gpu=1
    #[arg(long, value_name = "TYPE=AMOUNT,...")]
    resources: Option<String>,
    /// Run on the nodes with this label
    #[arg(long, value_name = "LABEL")]
    node_label: Option<String>,
    /// The queue to run in
    #[arg(long)]
    queue: Option<String>,
    /// A reservation of that queue to run in
    #[arg(long, value_name = "ID")]
    reservation: Option<ReservationId>,
    /// The application's name [default: the program's]
    #[arg(long)]
    name: Option<String>,
    /// Set a variable; NAME alone hands on the value that it has here
    #[arg(long, value_name = "NAME=VALUE")]
    env: Vec<OsString>,
    /// Put a file or folder into each container's folder
    #[arg(long, value_name = "PATH[#NAME]")]
    file: Vec<String>,
    /// Unpack a zip, jar, tar, tgz or tar.gz into each container's folder
    #[arg(long, value_name = "PATH[#NAME]")]
    archive: Vec<String>,
    /// How often an index that fails is run again
    #[arg(long, value_name = "N", default_value_t = 0)]
    retries: u32,
    /// Start all containers together, or none
    #[arg(long)]
    gang: bool,
    /// The program and its arguments, which no shell expands
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub(super) async fn run(args: Args, conf_dir: Option<&Path>) -> anyhow::Result<ExitCode> {
    let (resources, job) = (args.resources.clone(), args.job()?);
    let resources = resources.as_deref();
    let site = Site::locate(conf_dir)?;
    crate::token_files::unite(&site, None)?;
    daemon::start_logging(LevelFilter::ERROR)?;
    let (mut signals, console) = (Signals::catch()?, Console::new()?);
    let mut outcome = match ClientSettings::from_site(&site)?.configured {
        true => on_the_sites_cluster(&job, resources, &site, &console, &mut signals).await,
        false => on_a_private_cluster(&job, resources, &console, &mut signals).await,
    };
    if let Ok(Outcome::Failed(problems)) = &mut outcome {
        problems.extend(forgotten_file(&job));
    }
    conclude(outcome, ExitCode::FAILURE, &console, &mut signals).await
}

async fn on_the_sites_cluster(
    job: &Job,
    resources: Option<&str>,
    site: &Site,
    console: &Console,
    signals: &mut Signals,
) -> anyhow::Result<Outcome<ExitCode>> {
    let prepare = async {
        let config = target::reach(site, console).await?;
        anyhow::Ok((sized(job, resources, &config).await?, config))
    };
    let (job, config) = tokio::select! {
        prepared = prepare => prepared?,
        code = signals.next() => return Ok(Outcome::Stopped(code)),
    };
    Ok(ironwool_shell::run(&job, site, &config, console, signals.next()).await?)
}

async fn on_a_private_cluster(
    job: &Job,
    resources: Option<&str>,
    console: &Console,
    signals: &mut Signals,
) -> anyhow::Result<Outcome<ExitCode>> {
    console.say("no ResourceManager is configured, so this runs on a private cluster").await;
    let cluster = LocalCluster::builder(&job.master_program).start().await?;
    let run = async {
        let config = Config::from_site(cluster.site())?;
        let job = sized(job, resources, &config).await?;
        Ok(ironwool_shell::run(&job, cluster.site(), &config, console, signals.next()).await?)
    };
    let outcome = tokio::select! {
        outcome = run => outcome,
        error = cluster.stopped() => Err(error.into()),
    };
    cluster.shutdown().await?;
    outcome
}

/// Only the cluster knows its resource types and their units.
async fn sized(job: &Job, resources: Option<&str>, config: &Config) -> anyhow::Result<Job> {
    let mut job = job.clone();
    if let Some(list) = resources {
        let types = ClusterClient::new(config).resource_types().await?;
        sizes::set_amounts(&mut job.size, list, &types).context("--resources")?;
    }
    Ok(job)
}

/// Says how a job went, and gives the exit code.
pub(super) async fn conclude(
    outcome: anyhow::Result<Outcome<ExitCode>>,
    failure: ExitCode,
    console: &Console,
    signals: &mut Signals,
) -> anyhow::Result<ExitCode> {
    let (lines, code) = match outcome {
        Ok(Outcome::Succeeded) => (Vec::new(), ExitCode::SUCCESS),
        Ok(Outcome::Failed(problems)) => (problems, failure),
        Ok(Outcome::OutputClosed) => return Ok(exit_code_of(SignalKind::pipe())),
        Ok(Outcome::Stopped(code)) => {
            let _ = timeout(LAST_WORDS_PATIENCE, console.flush()).await;
            return Ok(code);
        }
        Err(error) => {
            let _ = timeout(LAST_WORDS_PATIENCE, console.flush()).await;
            return Err(error);
        }
    };
    let tell = async {
        for line in lines {
            console.say(line).await;
        }
        console.flush().await
    };
    tokio::select! {
        _ = tell => Ok(code),
        code = signals.next() => Ok(code),
    }
}

impl Args {
    fn job(self) -> anyhow::Result<Job> {
        let mut words = self.command.into_iter();
        let program = words.next().unwrap_or_default();
        let own_name = Path::new(&program).file_name().unwrap_or(&program).to_string_lossy();
        let application = Submission {
            name: Some(self.name.unwrap_or_else(|| own_name.into_owned())),
            queue: self.queue,
            reservation: self.reservation,
            node_label: self.node_label,
            // A second master would run every index again.
            max_attempts: 1,
            ..Submission::default()
        };
        let mut attachments = BTreeMap::new();
        for text in &self.file {
            attach(&mut attachments, text, Attachment::File)?;
        }
        for text in &self.archive {
            attach(&mut attachments, text, Attachment::Archive)?;
        }
        let variables = self.env.iter().map(|text| variable(text)).collect::<Result<_, _>>()?;
        Ok(Job {
            application,
            master_program: own_binary()?,
            master_size: MASTER_SIZE,
            work: Work::Exact { program, arguments: words.collect(), variables },
            attachments,
            count: self.count,
            size: Resource::new(self.memory, self.vcores.into()),
            placement: Placement { gang: self.gang, ..Placement::default() },
            placement_spec: None,
            retries: self.retries,
            restarts: None,
        })
    }
}

fn variable(text: &OsStr) -> anyhow::Result<(String, OsString)> {
    let mut parts = text.as_bytes().splitn(2, |byte| *byte == b'=').map(OsStr::from_bytes);
    let name = parts.next().and_then(OsStr::to_str).filter(|name| !name.is_empty());
    let name = name.with_context(|| format!("--env {text:?} does not start with a name"))?;
    let value = parts.next().map(OsStr::to_owned).or_else(|| env::var_os(name));
    let value = value.with_context(|| format!("--env {name:?} has no value: write NAME=VALUE"))?;
    Ok((name.to_owned(), value))
}

/// A container starts in an empty folder, which surprises whoever types `run -- ./script.sh`.
fn forgotten_file(job: &Job) -> Option<String> {
    let Work::Exact { program, .. } = &job.work else { return None };
    let name = program.to_str()?.strip_prefix("./")?;
    let is_sent = job.attachments.keys().any(|sent| Path::new(name).starts_with(sent));
    let hint = || format!("{name:?} is here, but was not sent to the containers: add --file");
    (!is_sent && Path::new(name).is_file()).then(hint)
}
