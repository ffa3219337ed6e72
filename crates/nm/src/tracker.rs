//! The node's side of ResourceTracker: it registers, sends heartbeats, and takes its leave.

use std::io::ErrorKind;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use ironwool_access::Account;
use ironwool_hadoop_rpc::{CallError, Client, class};
use ironwool_model::{
    Container, ContainerTokenIdentifier, Escaped, Heartbeat, NodeAction, NodeId, NodeOrders,
    NodeWelcome,
};
use ironwool_settings::{NmSettings, Retry, RpcClientSettings};
use ironwool_wire::{AwaitOrdersRequest, OrdersClient, TokenIdentifier, TrackerClient};
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep};

use crate::Error;
use crate::driver::Core;
use crate::machine_use::MachineUse;
use crate::own_marks::Herald;

const DEFAULT_INTERVAL: Duration = Duration::from_secs(1);
const POLL_TIMEOUT: Duration = Duration::from_secs(30);

/// Pauses grow from this to the site's retry interval, so that a ResourceManager which starts a
/// moment after its node is found at once.
const FIRST_PAUSE: Duration = Duration::from_millis(2);

/// A leader that has been replaced steps down long before this. One that still answers is the leader
/// of a cluster that has begun anew, on a machine whose clock is behind.
const OLD_EPOCH_PATIENCE: Duration = Duration::from_secs(60);
const OLD_EPOCH_PAUSE: Duration = Duration::from_millis(100);
/// How long a node that stops while it registers tries to take that back.
const LAST_WORD: Duration = Duration::from_secs(2);

/// A long poll under way. It gives whether there are orders.
type Poll = Pin<Box<dyn Future<Output = Result<bool, CallError>> + Send + Sync>>;

pub(crate) struct Tracker {
    node: NodeId,
    core: Core,
    /// Each ResourceManager's.
    addresses: Vec<String>,
    timeouts: RpcClientSettings,
    account: Account,
    client: TrackerClient,
    /// The one that the node has registered with, and takes orders from.
    leader: String,
    /// Since when the only answers have come from an epoch that is over.
    outdated_since: Option<Instant>,
    retry: Retry,
    news: Arc<Notify>,
    /// Whether the ResourceManager counts this node, which it does from its first heartbeat.
    joined: watch::Sender<bool>,
    /// `None` while the node is not registered.
    response_id: Option<i32>,
    /// A heartbeat that may or may not have arrived.
    unanswered: Option<Heartbeat>,
    /// A registration is under way, and may have arrived.
    is_registering: bool,
    /// `None` once this ResourceManager has turned out to have no long poll.
    orders: Option<OrdersClient>,
    poll: Option<Poll>,
    herald: Herald,
    machine: MachineUse,
}

impl Tracker {
    pub(crate) fn new(
        node: NodeId,
        settings: &NmSettings,
        account: Account,
        core: Core,
        news: Arc<Notify>,
        joined: watch::Sender<bool>,
    ) -> Self {
        let addresses = Vec::from_iter(settings.trackers.iter().map(ToString::to_string));
        let timeouts = settings.rpc_client.for_heartbeats();
        Self {
            node,
            core,
            client: connect(&addresses, &timeouts, &account),
            addresses,
            timeouts,
            account,
            leader: String::new(),
            outdated_since: None,
            retry: settings.connect.clone(),
            news,
            joined,
            response_id: None,
            unanswered: None,
            is_registering: false,
            orders: None,
            poll: None,
            herald: Herald::new(settings.marks.clone()),
            machine: MachineUse::new(&settings.limits),
        }
    }

    /// Keeps in touch until that becomes impossible. May be dropped at any point.
    pub(crate) async fn run(&mut self) -> Error {
        loop {
            if let Err(error) = self.step().await {
                self.response_id = None;
                return error;
            }
        }
    }

    /// Reports the last ends, and unregisters. It tries only once.
    pub(crate) async fn take_leave(&mut self) -> Result<(), Error> {
        self.retry.max_wait = Some(Duration::ZERO);
        let heartbeats = if self.unanswered.is_some() { 2 } else { 1 };
        for _ in 0..heartbeats {
            if let Some(response_id) = self.response_id {
                self.beat(response_id).await?;
            }
        }
        if self.response_id.is_some() {
            self.persist(|_| false, || self.client.unregister(self.node.clone())).await?;
        } else if self.is_registering {
            let farewell = self.client.unregister(self.node.clone());
            let _may_never_have_been_there = tokio::time::timeout(LAST_WORD, farewell).await;
        }
        Ok(())
    }

    async fn step(&mut self) -> Result<(), Error> {
        let Some(response_id) = self.response_id else { return self.register().await };
        if let Some(interval) = self.beat(response_id).await? {
            self.joined.send_if_modified(|joined| !std::mem::replace(joined, true));
            self.await_next_beat(interval).await;
        }
        Ok(())
    }

    async fn register(&mut self) -> Result<(), Error> {
        let registration = self.herald.introduce(self.core.ask(|node| node.registration()).await?);
        let registration = self.machine.introduce(registration);
        // Once it has joined, its settings are right, and a clock or a key may yet be mended.
        let is_final = if *self.joined.borrow() { is_refusal } else { is_refusal_or_mismatch };
        self.is_registering = true;
        let welcome = self.persist(is_final, || self.client.register(registration.clone())).await;
        self.is_registering = false;
        let welcome = welcome?;
        let address = self.client.rpc().address().to_owned();
        if self.is_of_old_epoch(&welcome).await? {
            self.turn_from(&address).await;
            return Ok(());
        }
        if welcome.action == NodeAction::Shutdown {
            return Err(Error::TurnedAway(welcome.diagnostics));
        }
        self.response_id = Some(0);
        self.herald.note(&welcome);
        self.core.ask(|node| node.handle_welcome(welcome)).await?;
        let patient = self.client.rpc().with_call_timeout(POLL_TIMEOUT * 2);
        (self.orders, self.poll) = (Some(OrdersClient::new(patient)), None);
        tracing::info!("registered as {} with the ResourceManager at {address}", self.node);
        (self.leader, self.outdated_since) = (address, None);
        Ok(())
    }

    /// Whether the welcome comes from a leader that does not know yet that it has been replaced.
    async fn is_of_old_epoch(&self, welcome: &NodeWelcome) -> Result<bool, Error> {
        let rm_identifier = welcome.rm_identifier;
        if self.addresses.len() == 1
            || self.outdated_since.is_some_and(|since| since.elapsed() > OLD_EPOCH_PATIENCE)
            || !self.core.ask(move |node| node.is_superseded(rm_identifier)).await?
        {
            return Ok(false);
        }
        // Apache's identifiers are in no order, and Apache's has no long poll.
        let request = AwaitOrdersRequest { node: self.node.clone(), timeout: Duration::ZERO };
        let answer = OrdersClient::new(self.client.rpc().clone()).await_orders(request).await;
        Ok(!answer.is_err_and(|error| error.is(class::NO_SUCH_PROTOCOL)))
    }

    /// Has the next call go to the ResourceManager after this one.
    async fn turn_from(&mut self, address: &str) {
        if self.outdated_since.is_none() {
            tracing::warn!("ignoring the ResourceManager at {address}: its epoch is over");
            self.outdated_since = Some(Instant::now());
        } else {
            sleep(OLD_EPOCH_PAUSE).await;
        }
        let place = self.addresses.iter().position(|other| other == address);
        self.addresses.rotate_left(place.map_or(0, |place| place + 1));
        self.client = connect(&self.addresses, &self.timeouts, &self.account);
    }

    /// Sends a heartbeat and obeys the answer. Gives the time until the next, if the node is still
    /// registered.
    async fn beat(&mut self, response_id: i32) -> Result<Option<Duration>, Error> {
        let heartbeat = match self.unanswered.take() {
            Some(heartbeat) => heartbeat,
            None => {
                let heartbeat = self.core.ask(move |node| node.heartbeat(response_id)).await?;
                self.machine.add_to(self.herald.remind(heartbeat))
            }
        };
        self.unanswered = Some(heartbeat.clone());
        let orders = self.persist(|_| false, || self.client.heartbeat(heartbeat.clone())).await?;
        self.unanswered = None;
        // Only a registration shows another ResourceManager's epoch. A container that started
        // before that is answered would be missing from it.
        if self.client.rpc().address() != self.leader {
            self.response_id = None;
            self.obey(NodeOrders { action: NodeAction::Resync, ..NodeOrders::default() }).await?;
            return Ok(None);
        }
        self.response_id = (orders.action == NodeAction::Normal).then_some(orders.response_id);
        let (action, diagnostics) = (orders.action, orders.diagnostics.clone());
        let interval_ms = u64::try_from(orders.next_heartbeat_ms).ok().filter(|ms| *ms > 0);
        self.obey(orders).await?;
        match action {
            NodeAction::Normal => {
                Ok(Some(interval_ms.map_or(DEFAULT_INTERVAL, Duration::from_millis)))
            }
            NodeAction::Resync => {
                tracing::warn!("told to register again: {}", Escaped(&diagnostics));
                Ok(None)
            }
            NodeAction::Shutdown => Err(Error::Dismissed(diagnostics)),
        }
    }

    async fn obey(&self, orders: NodeOrders) -> Result<(), Error> {
        let updates: Vec<_> = orders.updates.iter().filter_map(read_update).collect();
        let refusals = self.core.ask(|node| {
            node.handle_orders(orders);
            let outcomes = updates.into_iter().map(|update| node.apply_update(update));
            outcomes.filter_map(Result::err).collect::<Vec<_>>()
        });
        for refusal in refusals.await? {
            // Usually the master has brought the same token first.
            tracing::debug!("ignored an update from the ResourceManager: {refusal}");
        }
        Ok(())
    }

    /// Waits until either side has something to say, or for `interval`.
    async fn await_next_beat(&mut self, interval: Duration) {
        let news = self.news.clone();
        tokio::select! {
            () = sleep(interval) => {}
            () = news.notified() => {}
            () = self.await_orders() => {}
        }
    }

    /// The poll outlives this future, so that heartbeats leave no abandoned calls in the server.
    async fn await_orders(&mut self) {
        while let Some(orders) = &self.orders {
            let poll = self.poll.get_or_insert_with(|| {
                let request = AwaitOrdersRequest { node: self.node.clone(), timeout: POLL_TIMEOUT };
                let orders = orders.clone();
                Box::pin(async move { orders.await_orders(request).await })
            });
            let outcome = poll.await;
            self.poll = None;
            match outcome {
                Ok(true) => return,
                Ok(false) => {}
                Err(error) if error.is(class::NO_SUCH_PROTOCOL) => self.orders = None,
                // The next heartbeat finds out what is wrong.
                Err(_) => break,
            }
        }
        std::future::pending().await
    }

    /// Repeats `call` until it succeeds, fails in a way that `is_final`, or the site's patience ends.
    async fn persist<T, F: Future<Output = Result<T, CallError>>>(
        &self,
        is_final: fn(&CallError) -> bool,
        call: impl Fn() -> F,
    ) -> Result<T, Error> {
        let began = Instant::now();
        let (mut pause, mut next_warning) = (FIRST_PAUSE, Duration::from_secs(1));
        loop {
            let cause = match call().await {
                Ok(answer) => return Ok(answer),
                Err(cause) if is_final(&cause) => return Err(Error::Refused(cause)),
                Err(cause) => cause,
            };
            let waited = began.elapsed();
            let left = self.retry.max_wait.map_or(Duration::MAX, |max| max.saturating_sub(waited));
            if left.is_zero() {
                return Err(Error::Unreachable { waited, cause });
            }
            if waited >= next_warning {
                tracing::warn!("waiting for the ResourceManager: {cause}");
                next_warning = waited + Duration::from_secs(30);
            }
            sleep(pause.min(left)).await;
            pause = (pause + pause / 2).min(self.retry.interval).max(FIRST_PAUSE);
        }
    }
}

fn connect(addresses: &[String], timeouts: &RpcClientSettings, account: &Account) -> TrackerClient {
    let mut client = Client::builder(addresses, ironwool_accounts::own_user_name())
        .security(account.client_security())
        .server_principal(account.resource_manager())
        .connect_timeout(timeouts.connect_timeout)
        .idle_timeout(timeouts.idle_timeout);
    if let Some(timeout) = timeouts.call_timeout {
        client = client.call_timeout(timeout);
    }
    TrackerClient::new(client.build())
}

fn is_refusal(error: &CallError) -> bool {
    let passes = [class::STANDBY, class::RETRIABLE, class::SASL];
    error.remote().is_some() && !passes.iter().any(|class| error.is(class))
}

fn is_refusal_or_mismatch(error: &CallError) -> bool {
    match error {
        CallError::NotSent { cause, .. } => cause.kind() == ErrorKind::Unsupported,
        _ => is_refusal(error) || error.is(class::SASL),
    }
}

/// The tracker's connection vouches for the token, whose key the node may not have yet.
fn read_update(container: &Container) -> Option<ContainerTokenIdentifier> {
    let token = container.token.as_ref();
    let grant =
        token.and_then(|token| ContainerTokenIdentifier::from_bytes(&token.identifier).ok());
    if grant.is_none() {
        tracing::warn!("the ResourceManager's update of {} has no readable token", container.id);
    }
    grant
}
