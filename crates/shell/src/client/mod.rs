//! The client's side of a job: submit it, follow it, and leave nothing of it running.

mod admission;
mod entries;
mod fit;
mod follow;
mod output;
mod package;
mod relay;
mod staging;
mod waiting;

use std::cell::OnceCell;
use std::io::{self, ErrorKind};
use std::pin::pin;
use std::time::Duration;

use ironwool_client::model::{ApplicationId, Submission};
use ironwool_client::{ClusterClient, Config, LogClient, Site};
use tokio::time::timeout;

use self::follow::Follower;
use self::package::Package;
use self::staging::Staging;
use crate::{Console, Error, Job};

/// How long a job that is being stopped waits for each answer of the ResourceManager.
const STOP_PATIENCE: Duration = Duration::from_secs(10);

/// How a job ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome<T> {
    /// Every index succeeded, and all output has been written.
    Succeeded,
    /// What went wrong, in a few lines.
    Failed(Vec<String>),
    /// The caller stopped it, for this reason.
    Stopped(T),
    /// Nobody reads the output any more.
    OutputClosed,
}

/// Runs a job on the cluster of `site` and `config`, and copies its containers' output to the
/// console. Unless the job has run to its end, its application is killed before this returns.
pub async fn run<T>(
    job: &Job,
    site: &Site,
    config: &Config,
    console: &Console,
    stop: impl Future<Output = T>,
) -> Result<Outcome<T>, Error> {
    let staging = Staging::default();
    let outcome = tokio::select! {
        outcome = submit_and_follow(job, site, config, console, &staging, stop) => outcome,
        never = staging.keep_alive() => never,
    };
    let problem = match timeout(STOP_PATIENCE, staging.clear()).await {
        Ok(Ok(())) => return outcome,
        Ok(Err(error)) => error.to_string(),
        Err(_) => "the staged files could not be deleted in time".to_owned(),
    };
    let _ = timeout(STOP_PATIENCE, console.say(problem)).await;
    outcome
}

async fn submit_and_follow<T>(
    job: &Job,
    site: &Site,
    config: &Config,
    console: &Console,
    staging: &Staging,
    stop: impl Future<Output = T>,
) -> Result<Outcome<T>, Error> {
    let mut package = Package::of(job)?;
    let (cluster, logs) = (ClusterClient::new(config), LogClient::new(config)?);
    let mut interruption = pin!(async {
        tokio::select! {
            reason = stop => (Ok(Outcome::Stopped(reason)), "its client was stopped"),
            error = console.failed() => (without_output(error), "its output could not be written"),
        }
    });

    let submitted = OnceCell::new();
    let mut submit = pin!(async {
        let new = cluster.new_application().await?;
        admission::check_before_submit(&cluster, site, job, &new.maximum_resource).await?;
        let mut application = job.application.clone();
        application.tags.extend(admission::gang_tag(&cluster, job).await?);
        staging.open(site, config, &cluster, new.id, console).await?;
        let mut master = package.publish(job, site, staging).await?;
        cluster.add_hdfs_token(&mut master, "/").await?;
        let id = Some(*submitted.get_or_init(|| new.id));
        let master_resource = Some(job.master_size.clone());
        match cluster.submit(&Submission { id, master, master_resource, ..application }).await {
            Ok(report) => Ok((report, new.maximum_resource)),
            Err(error) => Err(admission::explain(&cluster, job, error).await),
        }
    });
    let (report, maximum) = tokio::select! {
        accepted = &mut submit => accepted?,
        (outcome, reason) = &mut interruption => {
            if let Some(id) = submitted.get() {
                // A kill must not overtake the submission.
                let _ = timeout(STOP_PATIENCE, submit).await;
                kill(&cluster, *id, reason, console).await;
            }
            return outcome;
        }
    };

    let id = report.id;
    let follower = Follower { cluster: &cluster, logs: &logs, console, job, maximum };
    let to_the_end = async {
        let problems = follower.follow(report).await?;
        match console.flush().await {
            Ok(()) if problems.is_empty() => Ok(Outcome::Succeeded),
            Ok(()) => Ok(Outcome::Failed(problems)),
            Err(error) => without_output(error),
        }
    };
    let (outcome, reason) = tokio::select! {
        interrupted = interruption => interrupted,
        outcome = to_the_end => match outcome {
            Ok(outcome) => return Ok(outcome),
            Err(error) => (Err(error), "its client gave up"),
        },
    };
    kill(&cluster, id, reason, console).await;
    outcome
}

fn without_output<T>(error: io::Error) -> Result<Outcome<T>, Error> {
    match error.kind() {
        ErrorKind::BrokenPipe => Ok(Outcome::OutputClosed),
        _ => Err(Error::system("write the output")(error)),
    }
}

async fn kill(cluster: &ClusterClient, id: ApplicationId, reason: &str, console: &Console) {
    let cause = match timeout(STOP_PATIENCE, cluster.kill(id, Some(reason))).await {
        Ok(Err(error)) if !error.is_not_found() => error.to_string(),
        Err(_) => format!("no answer from {}", cluster.address()),
        Ok(_) => return,
    };
    let _ = timeout(STOP_PATIENCE, console.say(format!("{id} may still run: {cause}"))).await;
}
