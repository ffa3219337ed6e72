//! A master's registration with the ResourceManager, from first to last, and the state that the
//! user's handle shares with the heartbeat.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use ironwool_model::{
    AttemptId, FinalStatus, MasterFarewell, MasterRegistration, MasterWelcome, RefusalKind, Token,
};

use tokio::sync::Notify;
use tokio::time::{Instant, sleep};

use super::Event;
use super::ledger::Ledger;
use crate::{Config, Error, NodeClient, Result, connect, tokens};

/// How long the ResourceManager may take to store an application's end: a master's default expiry.
const UNREGISTER_LIMIT: Duration = Duration::from_secs(600);
const LONGEST_UNREGISTER_PAUSE: Duration = Duration::from_millis(100);

#[derive(Debug)]
pub(super) struct Session {
    pub(super) rm: ironwool_wire::MasterClient,
    pub(super) nodes: NodeClient,
    pub(super) attempt: AttemptId,
    pub(super) welcome: MasterWelcome,
    registration: MasterRegistration,
    ledger: Mutex<Ledger>,
    changed: Notify,
}

impl Session {
    pub(super) async fn register(
        config: &Config,
        token: Token,
        registration: MasterRegistration,
    ) -> Result<Self> {
        let attempt = tokens::attempt_of(&token)?;
        let rm = ironwool_wire::MasterClient::new(connect::to_scheduler(config, &token));
        let welcome = rm.register(registration.clone()).await.map_err(Error::of_call)?;
        let nodes = NodeClient::new(config, attempt);
        nodes.add_tokens(welcome.previous_node_tokens.clone());
        let mut ledger = Ledger::new(attempt);
        ledger.inherit(welcome.previous_containers.clone());
        let (ledger, changed) = (Mutex::new(ledger), Notify::new());
        Ok(Self { rm, nodes, attempt, welcome, registration, ledger, changed })
    }

    /// After a restart of the ResourceManager. Gives the containers that are new to us.
    pub(super) async fn register_again(&self) -> Result<Vec<Event>> {
        tracing::info!("registering {} again at {}", self.attempt, self.address());
        let mut registration = self.registration.clone();
        if let Some(url) = self.ledger().tracking_url() {
            registration.tracking_url = url.to_owned();
        }
        let welcome = match self.rm.register(registration).await.map_err(Error::of_call) {
            // Registered already: the reply to an earlier try was lost. If the refusal means
            // something else, the next call says so.
            Err(error) if error.is(RefusalKind::InvalidMasterRequest) => MasterWelcome::default(),
            welcome => welcome?,
        };
        self.nodes.add_tokens(welcome.previous_node_tokens);
        let mut ledger = self.ledger();
        ledger.send_all_again();
        Ok(ledger.inherit(welcome.previous_containers))
    }

    pub(super) async fn unregister(&self, status: FinalStatus, diagnostics: String) -> Result<()> {
        let tracking_url =
            self.ledger().tracking_url().unwrap_or(&self.registration.tracking_url).to_owned();
        let farewell = MasterFarewell { status, diagnostics, tracking_url };
        let (began, mut pause) = (Instant::now(), Duration::ZERO);
        while began.elapsed() < UNREGISTER_LIMIT {
            match self.rm.finish(farewell.clone()).await.map_err(Error::of_call) {
                Ok(true) => return Ok(()),
                Ok(false) => {}
                Err(error) if error.is(RefusalKind::MasterNotRegistered) => {
                    self.register_again().await?;
                }
                Err(error) => return Err(error),
            }
            pause = (pause * 2).clamp(Duration::from_millis(1), LONGEST_UNREGISTER_PAUSE);
            sleep(pause).await;
        }
        let what = format!("{} to be unregistered", self.attempt);
        Err(Error::TimedOut { address: self.address(), what, limit: UNREGISTER_LIMIT })
    }

    pub(super) fn address(&self) -> String {
        self.rm.rpc().address().to_owned()
    }

    pub(super) fn set_token(&self, token: Token) {
        self.rm.rpc().set_token(ironwool_wire::to_rpc_token(&token));
    }

    pub(super) fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Changes the ledger, and wakes the heartbeat to send the change.
    pub(super) fn change<T>(&self, change: impl FnOnce(&mut Ledger) -> T) -> T {
        let outcome = change(&mut self.ledger());
        self.changed.notify_one();
        outcome
    }

    pub(super) async fn has_unsent(&self) {
        while !self.ledger().has_unsent() {
            self.changed.notified().await;
        }
    }
}
