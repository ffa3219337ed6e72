//! `job`: submits MapReduce jobs and asks about them, with the flags, the lines on stdout and the
//! exit codes of Apache's `mapred job` and `mapred streaming`.

mod control;
mod listing;
mod options;
mod status;
mod streaming;
mod submit;

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::str::FromStr;

use anyhow::Context;
use ironwool_mapreduce::{AttemptId, Error, Job, JobClient, JobId, Source};

use self::options::JobOptions;
use crate::yarn::outcome::{exit_code, foreseen};
use crate::yarn::output::Output;

/// Submit MapReduce jobs, and ask about them
#[derive(clap::Args)]
#[command(
    arg_required_else_help = true,
    args_conflicts_with_subcommands = true,
    subcommand_negates_reqs = true,
    disable_help_subcommand = true,
    group = clap::ArgGroup::new("action").required(true)
)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Option<Command>,

    /// Submit the job that a configuration file describes, and follow it to its end
    #[arg(long, group = "action", value_name = "FILE")]
    submit: Option<PathBuf>,

    /// With -submit: return once the job is accepted
    #[arg(long)]
    background: bool,

    /// List the jobs that have not ended, or all
    #[arg(long, group = "action", value_name = "all", value_parser = ["all"], hide_possible_values = true)]
    list: Option<Option<String>>,

    /// Print a job's progress and counters
    #[arg(long, group = "action", value_name = "JOB")]
    status: Option<JobId>,

    /// Print one counter
    #[arg(long, group = "action", num_args = 3, value_names = ["JOB", "GROUP", "NAME"], action = clap::ArgAction::Set)]
    counter: Vec<String>,

    /// End a job
    #[arg(long, group = "action", value_name = "JOB")]
    kill: Option<JobId>,

    /// End an attempt, without counting it against its task
    #[arg(long, group = "action", value_name = "ATTEMPT")]
    kill_task: Option<AttemptId>,

    /// End an attempt as a failure
    #[arg(long, group = "action", value_name = "ATTEMPT")]
    fail_task: Option<AttemptId>,

    /// Give a job a priority: a number, or VERY_LOW, LOW, NORMAL, HIGH or VERY_HIGH
    #[arg(long, group = "action", num_args = 2, value_names = ["JOB", "PRIORITY"], action = clap::ArgAction::Set, allow_negative_numbers = true)]
    set_priority: Vec<String>,

    /// List the attempts that have ended
    #[arg(long, group = "action", num_args = 3, value_names = ["JOB", "FROM", "COUNT"], action = clap::ArgAction::Set)]
    events: Vec<String>,

    /// List the attempts of the MAP or REDUCE tasks that are running or completed
    #[arg(long, group = "action", num_args = 3, value_names = ["JOB", "KIND", "STATE"], action = clap::ArgAction::Set)]
    list_attempt_ids: Vec<String>,

    /// List the nodes that run
    #[arg(long, group = "action")]
    list_active_trackers: bool,

    /// Copy a job's configuration to a file (also -config)
    #[arg(long, group = "action", num_args = 2, value_names = ["JOB", "FILE"], action = clap::ArgAction::Set)]
    job_config: Vec<String>,

    #[command(flatten)]
    options: JobOptions,
}

#[derive(clap::Subcommand)]
enum Command {
    Streaming(Box<streaming::Args>),
}

pub(crate) fn run(args: &Args, conf_dir: Option<&Path>) -> ExitCode {
    exit_code(match (&args.command, &args.submit) {
        (Some(Command::Streaming(args)), _) => {
            with_output(&args.options, async |out| args.run(conf_dir, out).await)
        }
        (None, Some(file)) => with_output(&args.options, async |out| {
            let conf = args.options.conf(conf_dir, Some(file))?;
            submit::run(conf, args.background, out).await
        }),
        (None, None) => with_output(&args.options, async |out| args.ask(conf_dir, out).await),
    })
}

fn with_output(
    options: &JobOptions,
    work: impl AsyncFnOnce(&mut Output) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let mut out = Output::new(options.is_json());
    let outcome = crate::yarn::session::on_this_thread(work(&mut out));
    out.flush().and(outcome)
}

impl Args {
    async fn ask(&self, conf_dir: Option<&Path>, out: &mut Output) -> anyhow::Result<()> {
        if let Some(flag) = self.options.shipping_flag().or(self.background.then_some("background"))
        {
            return Err(foreseen(format_args!("-{flag} is only for -submit and `job streaming`")));
        }
        let client = &options::prompt_client(&self.options.conf(conf_dir, None)?)?;
        if let Some(all) = &self.list {
            listing::jobs(client, all.is_some(), out).await
        } else if let Some(job) = self.status {
            status::print(&mut find(client, job, out).await?, out).await
        } else if let [job, group, name] = &self.counter[..] {
            status::counter(&mut find(client, word(job)?, out).await?, group, name, out).await
        } else if let Some(job) = self.kill {
            control::kill(&mut find(client, job, out).await?, out).await
        } else if let Some(attempt) = self.kill_task.or(self.fail_task) {
            let job = find(client, attempt.job, out).await?;
            control::end_attempt(&job, attempt, self.fail_task.is_some(), out).await
        } else if let [job, priority] = &self.set_priority[..] {
            control::set_priority(client, word(job)?, word(priority)?, out).await
        } else if let [job, from, count] = &self.events[..] {
            let (from, count) = (word(from)?, word(count)?);
            listing::ends(&mut find(client, word(job)?, out).await?, from, count, out).await
        } else if let [job, kind, state] = &self.list_attempt_ids[..] {
            let (kind, state) = listing::kind_and_state(kind, state)?;
            listing::attempts(&mut find(client, word(job)?, out).await?, kind, state, out).await
        } else if let [job, file] = &self.job_config[..] {
            let job = find(client, word(job)?, out).await?;
            let contents = client.read_job_file(&job.report().file).await?;
            std::fs::write(file, contents).with_context(|| format!("cannot write {file}"))
        } else {
            listing::nodes(client, out).await
        }
    }
}

/// One of a flag's several values.
fn word<T: FromStr<Err: Display>>(text: &str) -> anyhow::Result<T> {
    text.parse().map_err(|why| foreseen(format_args!("invalid value {text:?}: {why}")))
}

async fn find<'a>(client: &'a JobClient, id: JobId, out: &mut Output) -> anyhow::Result<Job<'a>> {
    client.find(id).await.map_err(|error| match error {
        Error::NotFound { .. } => {
            out.line(format_args!("Could not find job {id}"));
            foreseen(error)
        }
        other => other.into(),
    })
}

/// Says why a job's tasks or counters are unknown.
fn lacks(job: &Job<'_>, what: &str) -> String {
    let why = match job.source() {
        Source::ResourceManager(why) => why,
        Source::Master(_) | Source::History => "it has none".to_owned(),
    };
    format!("the {what} of {} are not available: {why}", job.report().id)
}
