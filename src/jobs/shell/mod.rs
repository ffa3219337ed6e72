//! `ironwool shell`.

mod flags;
mod job;

use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::bail;
use ironwool_client::model::{NodeState, QueueQuery};
use ironwool_client::{ClusterClient, Site};
use ironwool_model::Escaped;
use ironwool_shell::{Console, Outcome};
use tokio::time::sleep;
use tracing::level_filters::LevelFilter;

pub(super) use self::flags::Flags;
use super::run::conclude;
use super::target;
use crate::daemon;
use crate::daemon::signals::Signals;

const APPLICATION_FAILED: u8 = 2;

pub(super) async fn run(flags: Flags, conf_dir: Option<&Path>) -> anyhow::Result<ExitCode> {
    if let Some(refusal) = flags.foreign.refusal() {
        bail!(refusal);
    }
    let site = Site::locate(flags.conf.as_deref().or(conf_dir))?;
    crate::token_files::unite(&site, None)?;
    daemon::start_logging(if flags.debug { LevelFilter::DEBUG } else { LevelFilter::ERROR })?;
    let (mut signals, console) = (Signals::catch()?, Console::new()?);
    let outcome = run_job(&flags, &site, &console, &mut signals).await;
    conclude(outcome, APPLICATION_FAILED.into(), &console, &mut signals).await
}

async fn run_job(
    flags: &Flags,
    site: &Site,
    console: &Console,
    signals: &mut Signals,
) -> anyhow::Result<Outcome<ExitCode>> {
    let prepare = async {
        let config = target::reach(site, console).await?;
        let cluster = ClusterClient::new(&config);
        let job = job::describe(flags, &cluster).await?;
        report(&cluster, &flags.application.queue, console).await?;
        if flags.foreign.log_properties.is_some() {
            console.say("-log_properties has no effect: this master does not use log4j").await;
        }
        anyhow::Ok((config, job))
    };
    let (config, job) = tokio::select! {
        prepared = prepare => prepared?,
        code = signals.next() => return Ok(Outcome::Stopped(code)),
    };
    let limit_ms = u64::try_from(flags.timeout).unwrap_or(0);
    let stop = async {
        tokio::select! {
            code = signals.next() => Some(code),
            () = sleep(Duration::from_millis(limit_ms)), if limit_ms > 0 => None,
        }
    };
    Ok(match ironwool_shell::run(&job, site, &config, console, stop).await? {
        Outcome::Succeeded => {
            console.say("the application completed successfully").await;
            Outcome::Succeeded
        }
        Outcome::Failed(problems) => Outcome::Failed(problems),
        Outcome::OutputClosed => Outcome::OutputClosed,
        Outcome::Stopped(Some(code)) => Outcome::Stopped(code),
        Outcome::Stopped(None) => Outcome::Failed(vec![format!(
            "the application was killed after its -timeout of {limit_ms} ms"
        )]),
    })
}

/// What Apache's client tells before it submits, under the names that it uses.
async fn report(cluster: &ClusterClient, queue: &str, console: &Console) -> anyhow::Result<()> {
    let query = QueueQuery {
        queue: queue.to_owned(),
        applications: true,
        children: true,
        recursive: false,
    };
    let (metrics, nodes, queue, rights) = tokio::try_join!(
        cluster.metrics(),
        cluster.nodes(&[NodeState::Running]),
        cluster.queue(&query),
        cluster.queue_rights(),
    )?;
    let mut lines = vec![format!("cluster: numNodeManagers={}", metrics.nodes)];
    lines.extend(nodes.iter().map(|node| {
        format!(
            "node: nodeId={}, nodeAddress={}, nodeRackName={}, nodeNumContainers={}",
            node.id, node.http_address, node.rack, node.containers
        )
    }));
    lines.extend(queue.map(|queue| {
        format!(
            "queue: queueName={}, queueCurrentCapacity={:?}, queueMaxCapacity={:?}, \
             queueApplicationCount={}, queueChildQueueCount={}",
            queue.name,
            queue.current_capacity,
            queue.maximum_capacity,
            queue.applications.len(),
            queue.children.len(),
        )
    }));
    for queue in &rights {
        let line = |right| format!("ACL: queueName={}, userAcl={right}", queue.queue);
        lines.extend(queue.rights.iter().map(line));
    }
    for line in lines {
        console.say(Escaped(&line).to_string()).await;
    }
    Ok(())
}
