//! Starts, stops and changes containers on their nodes.

mod connections;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use ironwool_hadoop_rpc::CallError;
use ironwool_model::{
    AttemptId, Container, ContainerStatus, LaunchContext, LocalResource, LocalizationStatus,
    NodeToken, Outcomes, RefusalKind, Signal, StartRequest, Token,
};
use ironwool_wire::{ContainerClient, LocalizeRequest, ReinitializeRequest, SignalRequest};
use tokio::time::{Instant, sleep};

use self::connections::Connections;
use crate::{Config, Error, Result, connect};

const FIRST_PAUSE: Duration = Duration::from_millis(20);
const MAX_LOST_REPLIES: u32 = 2;
/// How our node and Apache's refuse the status of a container that they have run and let go of.
const ENDED_PHRASES: [&str; 2] = ["has ended", "was recently stopped"];

/// Talks to the nodes of one master's containers, with the tokens that the master has received.
/// Made by [`MasterClient::nodes`](crate::MasterClient::nodes).
///
/// Calls run side by side, and never hold up the heartbeat. To keep one slow node from holding up
/// your own loop, give a clone to a task.
#[derive(Clone, Debug)]
pub struct NodeClient(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    config: Config,
    attempt: AttemptId,
    connections: Mutex<Connections<ContainerClient>>,
}

/// Whether a call may be made again when its reply is lost.
#[derive(Clone, Copy, PartialEq)]
enum Repeat {
    Safe,
    Never,
}

impl NodeClient {
    pub(crate) fn new(config: &Config, attempt: AttemptId) -> Self {
        let connections = Mutex::new(Connections::new());
        Self(Arc::new(Shared { config: config.clone(), attempt, connections }))
    }

    pub(crate) fn add_tokens(&self, tokens: Vec<NodeToken>) {
        let mut connections = self.connections();
        tokens.into_iter().for_each(|token| connections.add_token(token));
    }

    /// Has the node fetch the container's files and run its command. Returns once the node has
    /// taken that on, with what its auxiliary services tell their users.
    ///
    /// A container starts only once, so a call whose reply is lost, as when the node restarts, is
    /// repeated. After an error, release the container and request another.
    pub async fn start(
        &self,
        container: &Container,
        launch: LaunchContext,
    ) -> Result<BTreeMap<String, Bytes>> {
        let request = vec![StartRequest { token: token_of(container)?, launch }];
        let was_lost = &AtomicBool::new(false);
        let started = self.call(container, Repeat::Safe, request, |node, request| async move {
            let reply = node.start(request).await;
            let is_lost = matches!(reply, Err(CallError::OutcomeUnknown { .. }));
            was_lost.fetch_or(is_lost, Ordering::Relaxed);
            reply
        });
        let started = started.await?;
        if let Err(refused) = sole(container, started.outcomes)
            && !(was_lost.load(Ordering::Relaxed) && self.has_started(container).await)
        {
            return Err(refused);
        }
        Ok(started.services)
    }

    async fn has_started(&self, container: &Container) -> bool {
        match self.status(container).await {
            Ok(_) => true,
            Err(error) => ENDED_PHRASES.iter().any(|phrase| error.to_string().contains(phrase)),
        }
    }

    /// Stops a container: SIGTERM, and soon after SIGKILL. Its end comes as an event.
    pub async fn stop(&self, container: &Container) -> Result<()> {
        let ids = vec![container.id];
        let stop = |node: ContainerClient, ids| async move { node.stop(ids).await };
        sole(container, self.call(container, Repeat::Safe, ids, stop).await?).map(drop)
    }

    /// A container's state on its node.
    pub async fn status(&self, container: &Container) -> Result<ContainerStatus> {
        let ids = vec![container.id];
        let ask = |node: ContainerClient, ids| async move { node.statuses(ids).await };
        sole(container, self.call(container, Repeat::Safe, ids, ask).await?)
    }

    /// Tells the node of a change that came in an [`Event::Updated`](crate::Event::Updated).
    pub async fn update(&self, container: &Container) -> Result<()> {
        let tokens = vec![token_of(container)?];
        let update = |node: ContainerClient, tokens| async move { node.update(tokens).await };
        sole(container, self.call(container, Repeat::Never, tokens, update).await?).map(drop)
    }

    /// Signals a container's process.
    pub async fn signal(&self, container: &Container, signal: Signal) -> Result<()> {
        let request = SignalRequest { container: container.id, signal };
        let send = |node: ContainerClient, request| async move { node.signal(request).await };
        self.call(container, Repeat::Never, request, send).await
    }

    /// Has more files fetched for a running container, by the name that each gets in its folder.
    pub async fn localize(
        &self,
        container: &Container,
        resources: BTreeMap<String, LocalResource>,
    ) -> Result<()> {
        let request = LocalizeRequest { container: container.id, resources };
        let fetch = |node: ContainerClient, request| async move { node.localize(request).await };
        self.call(container, Repeat::Never, request, fetch).await
    }

    /// How far the fetch of each of a container's files has come.
    pub async fn localization_status(
        &self,
        container: &Container,
    ) -> Result<Vec<LocalizationStatus>> {
        let ids = vec![container.id];
        let ask = |node: ContainerClient, ids| async move { node.localizations(ids).await };
        sole(container, self.call(container, Repeat::Safe, ids, ask).await?).map(|(_, files)| files)
    }

    /// Runs something else in a running container. Unless `commit` is set, the node keeps the old
    /// launch until [`NodeClient::commit`] or [`NodeClient::rollback`].
    pub async fn reinitialize(
        &self,
        container: &Container,
        launch: LaunchContext,
        commit: bool,
    ) -> Result<()> {
        let request = ReinitializeRequest { container: container.id, launch, auto_commit: commit };
        let send = |node: ContainerClient, request| async move { node.reinitialize(request).await };
        self.call(container, Repeat::Never, request, send).await
    }

    /// Forgets the launch before the last [`NodeClient::reinitialize`].
    pub async fn commit(&self, container: &Container) -> Result<()> {
        let commit = |node: ContainerClient, id| async move { node.commit(id).await };
        self.call(container, Repeat::Never, container.id, commit).await
    }

    /// Goes back to the launch before the last [`NodeClient::reinitialize`].
    pub async fn rollback(&self, container: &Container) -> Result<()> {
        let rollback = |node: ContainerClient, id| async move { node.rollback(id).await };
        self.call(container, Repeat::Never, container.id, rollback).await
    }

    /// Stops a container's command and runs it again.
    pub async fn restart(&self, container: &Container) -> Result<()> {
        let restart = |node: ContainerClient, id| async move { node.restart(id).await };
        self.call(container, Repeat::Never, container.id, restart).await
    }

    /// The RPC client retries what never reached the node. This waits for a node that has not
    /// registered yet, within the same limit.
    async fn call<Request: Clone, Reply, Call: Future<Output = Result<Reply, CallError>>>(
        &self,
        container: &Container,
        repeat: Repeat,
        request: Request,
        send: impl Fn(ContainerClient, Request) -> Call,
    ) -> Result<Reply> {
        let policy = connect::node_retry(&self.0.config);
        let (began, mut pause, mut lost_replies) = (Instant::now(), FIRST_PAUSE, 0);
        loop {
            let failure = match send(self.connection(container)?, request.clone()).await {
                Ok(reply) => return Ok(reply),
                Err(failure) => failure,
            };
            let is_lost = matches!(failure, CallError::OutcomeUnknown { .. });
            lost_replies += u32::from(is_lost);
            let error = Error::of_call(failure);
            let may_repeat = error.is(RefusalKind::NodeNotReady)
                || (is_lost && repeat == Repeat::Safe && lost_replies <= MAX_LOST_REPLIES);
            let time_left = policy.total.saturating_sub(began.elapsed());
            if !may_repeat || time_left.is_zero() {
                return Err(error);
            }
            pause = pause.saturating_mul(2).min(policy.interval).max(FIRST_PAUSE).min(time_left);
            if let Some(notify) = &self.0.config.on_retry {
                notify(&error, pause);
            }
            sleep(pause).await;
        }
    }

    fn connection(&self, Container { node, .. }: &Container) -> Result<ContainerClient> {
        let Shared { config, attempt, .. } = &*self.0;
        let connect =
            |token: &_| ContainerClient::new(connect::to_node(config, node, *attempt, token));
        let client = self.connections().get(node, connect);
        client.ok_or_else(|| Error::Invalid(format!("{attempt} has no container on {node}")))
    }

    fn connections(&self) -> MutexGuard<'_, Connections<ContainerClient>> {
        self.0.connections.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn token_of(container: &Container) -> Result<Token> {
    container.token.clone().ok_or_else(|| Error::Invalid(format!("{} has no token", container.id)))
}

/// The outcome of a call about one container.
fn sole<T>(container: &Container, mut outcomes: Outcomes<T>) -> Result<T> {
    let address = container.node.to_string();
    match (outcomes.failed.pop(), outcomes.succeeded.pop()) {
        (Some((_, refusal)), _) => Err(Error::Refused { address, refusal }),
        (None, Some(outcome)) => Ok(outcome),
        (None, None) => Err(Error::bad_reply(&address, format!("nothing about {}", container.id))),
    }
}
