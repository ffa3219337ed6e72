//! The logs that are on the nodes' disks: finding them, and reading them.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::ops::Range;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use ironwool_client::model::{
    ApplicationReport, ContainerId, ContainerReport, ContainerState, NodeId, NodeState,
};
use ironwool_client::{ClusterClient, Config, Error, LogClient, LogFile, Result};

use super::selection::Wanted;
use super::sources::{ContainerLogs, Log, Place};
use crate::yarn::outcome::complain;

const REQUESTS_AT_ONCE: usize = 8;
const STATES_WITH_LOGS: [NodeState; 4] =
    [NodeState::New, NodeState::Running, NodeState::Unhealthy, NodeState::Decommissioning];

/// How a node that does not answer is tried again.
#[derive(Clone, Copy)]
pub(super) struct Retries {
    /// `None` sets no limit.
    pub(super) count: Option<u32>,
    pub(super) pause: Duration,
}

impl Retries {
    /// Says so and pauses, if this error calls for another try and one is left.
    async fn allow(&mut self, error: &Error) -> bool {
        if !matches!(error, Error::Unreachable { .. }) || self.count == Some(0) {
            return false;
        }
        self.count = self.count.map(|count| count - 1);
        complain(format_args!("{error}; trying again"));
        tokio::time::sleep(self.pause).await;
        true
    }
}

pub(super) struct NodeLogs {
    client: LogClient,
    retries: Retries,
}

impl NodeLogs {
    pub(super) fn new(config: &Config, retries: Retries) -> Result<Self> {
        Ok(Self { client: LogClient::new(config)?, retries })
    }

    /// The wanted containers that have logs, by id, and an error for each node that failed.
    pub(super) async fn find(
        &self,
        cluster: &ClusterClient,
        application: &ApplicationReport,
        wanted: &Wanted,
    ) -> Result<(Vec<ContainerLogs>, Vec<Error>)> {
        let live = live_containers(cluster, application, wanted).await?;
        let mut places = Vec::from_iter(live.values().map(|container| ContainerLogs {
            is_running: container.state == ContainerState::Running,
            ..place(container.id, &container.node, &container.node_http_url)
        }));
        let mut failures = Vec::new();
        if wanted.containers.as_ref().is_none_or(|ids| ids.len() > live.len()) {
            let ended = self.search(cluster, wanted, &mut failures).await?;
            places.extend(ended.into_iter().filter(|place| !live.contains_key(&place.id)));
        }
        places.retain(|place| wanted.node.as_ref().is_none_or(|node| *node == place.node));
        places.sort_by_key(|place| place.id);
        let listings = stream::iter(places).map(|place| self.with_files(place));
        let mut listings = listings.buffered(REQUESTS_AT_ONCE);
        let mut containers = Vec::new();
        while let Some(listing) = listings.next().await {
            match listing {
                Ok(container) if container.files.is_empty() => {}
                Ok(container) => containers.push(container),
                Err(error) => failures.push(error),
            }
        }
        let mut told = BTreeSet::new();
        failures.retain(|failure| told.insert(failure.to_string()));
        Ok((containers, failures))
    }

    /// Where the logs of ended containers may be. The ResourceManager has forgotten their nodes.
    async fn search(
        &self,
        cluster: &ClusterClient,
        wanted: &Wanted,
        failures: &mut Vec<Error>,
    ) -> Result<Vec<ContainerLogs>> {
        let mut nodes = cluster.nodes(&STATES_WITH_LOGS).await?;
        nodes.retain(|node| wanted.node.as_ref().is_none_or(|id| *id == node.id));
        let nodes = BTreeMap::from_iter(nodes.into_iter().map(|node| (node.http_address, node.id)));
        if let Some(ids) = &wanted.containers {
            let on_each = |&id| nodes.iter().map(move |(address, node)| place(id, node, address));
            return Ok(ids.iter().flat_map(on_each).collect());
        }
        let (addresses, mut retries) = (Vec::from_iter(nodes.keys().cloned()), self.retries);
        loop {
            let found = self.client.find(&addresses, &wanted.attempts).await;
            if let Some(failure) = found.failures.first()
                && retries.allow(failure).await
            {
                continue;
            }
            failures.extend(found.failures);
            let located =
                |(id, address): (_, String)| Some(place(id, nodes.get(&address)?, &address));
            return Ok(found.containers.into_iter().filter_map(located).collect());
        }
    }

    async fn with_files(&self, place: ContainerLogs) -> Result<ContainerLogs> {
        let mut retries = self.retries;
        loop {
            match self.client.files(web_address(&place), place.id).await {
                Err(error) if retries.allow(&error).await => {}
                files => {
                    return Ok(ContainerLogs {
                        files: files?.into_iter().map(log).collect(),
                        ..place
                    });
                }
            }
        }
    }

    /// Hands these bytes of a file to `write`. The inner error is the node's.
    pub(super) async fn copy(
        &self,
        container: &ContainerLogs,
        name: &str,
        mut range: Range<u64>,
        mut write: impl FnMut(&[u8]) -> io::Result<()>,
    ) -> io::Result<Result<()>> {
        let open = |at| self.client.read(web_address(container), container.id, name, at);
        let (mut stream, mut retries, mut outcome) = (open(range.start), self.retries, Ok(()));
        while !range.is_empty() && outcome.is_ok() {
            match stream.chunk().await {
                Ok(Some(mut chunk)) => {
                    chunk.truncate((range.end - range.start).try_into().unwrap_or(usize::MAX));
                    range.start += chunk.len() as u64;
                    write(&chunk)?;
                }
                Ok(None) => break,
                Err(error) if retries.allow(&error).await => stream = open(range.start),
                Err(error) => outcome = Err(error),
            }
        }
        Ok(outcome)
    }

    /// As [`copy`](Self::copy), from `offset` until the container has ended.
    pub(super) async fn follow(
        &self,
        container: &ContainerLogs,
        name: &str,
        offset: u64,
        mut write: impl FnMut(&[u8]) -> io::Result<()>,
    ) -> io::Result<Result<()>> {
        let mut stream = self.client.follow(web_address(container), container.id, name, offset);
        loop {
            match stream.chunk().await {
                Ok(Some(chunk)) => write(&chunk)?,
                ended => return Ok(ended.map(drop)),
            }
        }
    }
}

async fn live_containers(
    cluster: &ClusterClient,
    application: &ApplicationReport,
    wanted: &Wanted,
) -> Result<BTreeMap<ContainerId, ContainerReport>> {
    let mut live = BTreeMap::new();
    for attempt in wanted.attempts.iter().filter(|_| !application.state.is_final()) {
        let containers = cluster.containers(attempt.id).await?;
        live.extend(containers.into_iter().map(|container| (container.id, container)));
    }
    live.retain(|id, _| {
        wanted.attempts.iter().any(|attempt| attempt.id == id.attempt)
            && wanted.containers.as_ref().is_none_or(|ids| ids.contains(id))
    });
    Ok(live)
}

fn place(id: ContainerId, node: &NodeId, web_address: &str) -> ContainerLogs {
    let (node, place) = (node.clone(), Place::Node { web_address: web_address.to_owned() });
    ContainerLogs { id, node, place, is_running: false, files: Vec::new() }
}

/// Logs that were found here always have one.
fn web_address(container: &ContainerLogs) -> &str {
    match &container.place {
        Place::Node { web_address } => web_address,
        Place::Archive(_) => "",
    }
}

fn log(LogFile { name, size_bytes, modified, .. }: LogFile) -> Log {
    Log { name, size_bytes, modified, part: None }
}
