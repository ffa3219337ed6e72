//! A whole YARN application in one binary: each name on the command line is greeted from a
//! container of its own.
//!
//! ```text
//! cargo run -p ironwool-client --example greetings -- alice bob
//! ```

use std::collections::HashMap;
use std::env;
use std::io::{Write, stdout};
use std::process::ExitCode;

use ironwool_client::model::{FinalStatus, Resource, Submission};
use ironwool_client::{
    ClusterClient, Config, ContainerRequest, Event, Launch, LogClient, MasterClient,
};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Set in the master's container, to tell this binary which part to play.
const IS_MASTER: &str = "GREETINGS_MASTER";

#[tokio::main]
async fn main() -> ExitCode {
    let names = Vec::from_iter(env::args().skip(1));
    let outcome = match env::var_os(IS_MASTER) {
        Some(_) => master(names).await,
        None => client(names).await,
    };
    outcome
        .inspect_err(|error| eprintln!("{error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

/// Submits this binary as the master, waits for the end, and prints what the containers wrote.
async fn client(names: Vec<String>) -> Result {
    let config = Config::from_env()?;
    let cluster = ClusterClient::new(&config);
    let id = cluster.new_application().await?.id;
    let master = Launch::new("./greetings").args(names).env(IS_MASTER, "1");
    let submission = Submission {
        id: Some(id),
        name: Some("greetings".into()),
        master: master.file("greetings", env::current_exe()?).build()?,
        master_resource: Some(Resource::new(256, 1)),
        ..Submission::default()
    };
    cluster.submit(&submission).await?;
    let report = cluster.wait_for_end(id).await?;

    let logs = LogClient::new(&config)?;
    let nodes = Vec::from_iter(cluster.nodes(&[]).await?.into_iter().map(|node| node.http_address));
    for (container, node) in logs.find(&nodes, &cluster.attempts(id).await?).await.containers {
        let mut log = logs.follow(&node, container, "stdout", 0);
        while let Some(bytes) = log.chunk().await? {
            stdout().write_all(&bytes)?;
        }
    }
    match report.final_status {
        FinalStatus::Succeeded => Ok(()),
        status => Err(format!("{id} {status}: {}", report.diagnostics).into()),
    }
}

/// Runs one container for each name, and asks again when the cluster loses one.
async fn master(mut waiting: Vec<String>) -> Result {
    let (master, mut events) = MasterClient::from_env().await?;
    let small = ContainerRequest::new(Resource::new(128, 1));
    master.request(&small, waiting.len().try_into()?)?;

    let mut running = HashMap::new();
    while !(waiting.is_empty() && running.is_empty()) {
        match events.next().await.ok_or("the events have ended")? {
            Event::Allocated { container, .. } => {
                let name = waiting.pop().ok_or("a container too many")?;
                let greet = Launch::new("printf").args(["Hello, %s!\\n", &name]).build()?;
                master.nodes().start(&container, greet).await?;
                running.insert(container.id, name);
            }
            Event::Completed(status) => {
                let Some(name) = running.remove(&status.id) else { continue };
                if status.exit_status.is_clusters_fault() {
                    waiting.push(name);
                    master.request(&small, 1)?;
                } else if !status.exit_status.is_success() {
                    return Ok(master.finish(FinalStatus::Failed, status.diagnostics).await?);
                }
            }
            Event::Shutdown { reason, .. } => return Err(reason.into()),
            Event::Error(error) | Event::RequestRefused { error, .. } => return Err(error.into()),
            _ => {}
        }
    }
    Ok(master.finish(FinalStatus::Succeeded, "everyone was greeted").await?)
}
