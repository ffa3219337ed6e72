//! The handle with which an application's master asks for containers.

mod asks;
mod batches;
mod events;
mod heartbeat;
mod ledger;
mod news;
mod request;
mod session;

use std::sync::Arc;

use ironwool_model::{
    ANY_LOCATION, AttemptId, ContainerId, ExecutionType, FinalStatus, MasterRegistration,
    MasterWelcome, Resource, Token,
};
use tokio::sync::mpsc;
use tokio_util::sync::{CancellationToken, DropGuard};

pub use events::{Event, Events};
pub use request::ContainerRequest;

use self::heartbeat::Heartbeat;
use self::session::Session;
use crate::{Config, Error, NodeClient, Result, container_token};

/// A registered master. A task of its own heartbeats for it, until [`MasterClient::finish`] is
/// called or all clones and the [`Events`] are dropped.
///
/// Only registering and finishing wait for the ResourceManager. The other methods note a change,
/// which the task sends at once, and sends again if the ResourceManager restarts.
#[derive(Clone, Debug)]
pub struct MasterClient {
    session: Arc<Session>,
    stop: CancellationToken,
    _keeps_heartbeat: Arc<DropGuard>,
}

impl MasterClient {
    /// Registers from inside the master's container, with no port or page for clients to reach.
    pub async fn from_env() -> Result<(Self, Events)> {
        let host = std::env::var("NM_HOST").unwrap_or_default();
        let registration = MasterRegistration { host, rpc_port: -1, ..Default::default() };
        Self::register(&Config::from_env()?, container_token()?, registration).await
    }

    /// Registers with a token from [`container_token`] or from
    /// [`ClusterClient::submit_unmanaged`](crate::ClusterClient::submit_unmanaged).
    pub async fn register(
        config: &Config,
        token: Token,
        registration: MasterRegistration,
    ) -> Result<(Self, Events)> {
        let session = Arc::new(Session::register(config, token, registration).await?);
        let (sender, receiver) = mpsc::channel(events::MAX_UNREAD_EVENTS);
        let stop = CancellationToken::new();
        let heartbeat = Heartbeat::new(session.clone(), config.heartbeat_interval, sender);
        tokio::spawn(heartbeat.run(stop.clone()));
        let guard = Arc::new(stop.clone().drop_guard());
        let events = Events { receiver, _keeps_heartbeat: guard.clone() };
        Ok((Self { session, stop, _keeps_heartbeat: guard }, events))
    }

    /// The attempt that this master runs.
    pub fn attempt(&self) -> AttemptId {
        self.session.attempt
    }

    /// What the ResourceManager said at registration: the largest container, the queue, and the
    /// containers that outlived earlier attempts.
    pub fn welcome(&self) -> &MasterWelcome {
        &self.session.welcome
    }

    /// A client for the nodes of this master's containers.
    pub fn nodes(&self) -> NodeClient {
        self.session.nodes.clone()
    }

    /// Asks for `count` more containers. Each comes as an [`Event::Allocated`].
    ///
    /// Fails at once on a request that can never be granted, such as one over the largest size.
    pub fn request(&self, request: &ContainerRequest, count: u32) -> Result<()> {
        request.check(&self.welcome().maximum_resource)?;
        self.session.change(|ledger| {
            let total = ledger.wanted(request).checked_add(count);
            let total = total.filter(|total| i32::try_from(*total).is_ok()).ok_or_else(|| {
                Error::Invalid(format!("at most {} equal requests can be outstanding", i32::MAX))
            })?;
            ledger.set_wanted(request, total);
            Ok(())
        })
    }

    /// Asks for up to `count` fewer. A grant that is on its way is released unseen; one that waits
    /// among the [`Events`] is still delivered.
    pub fn cancel(&self, request: &ContainerRequest, count: u32) {
        self.session.change(|ledger| {
            ledger.set_wanted(request, ledger.wanted(request).saturating_sub(count));
        });
    }

    /// How many containers have been requested, and neither granted nor cancelled.
    pub fn outstanding(&self, request: &ContainerRequest) -> u32 {
        self.session.ledger().wanted(request)
    }

    /// Gives a container back, which kills it if it runs. Does nothing if it has ended.
    pub fn release(&self, container: ContainerId) {
        self.session.change(|ledger| ledger.release(container));
    }

    /// Asks for no more containers on this host or rack.
    pub fn blacklist(&self, location: &str) -> Result<()> {
        if location == ANY_LOCATION {
            return Err(Error::Invalid("the whole cluster cannot be blacklisted".to_owned()));
        }
        self.session.change(|ledger| ledger.set_blacklisted(location, true));
        Ok(())
    }

    /// Takes a host or rack off the blacklist.
    pub fn unblacklist(&self, location: &str) {
        self.session.change(|ledger| ledger.set_blacklisted(location, false));
    }

    /// Asks for a container to grow or to shrink. The answer is an [`Event::Updated`] or an
    /// [`Event::UpdateRefused`].
    pub fn resize(&self, container: ContainerId, size: Resource) -> Result<()> {
        ContainerRequest::new(size.clone()).check(&self.welcome().maximum_resource)?;
        self.session.change(|ledger| ledger.resize(container, size))
    }

    /// Asks for a container to be promoted or demoted. It is answered as a resize is.
    pub fn set_execution_type(&self, container: ContainerId, to: ExecutionType) -> Result<()> {
        self.session.change(|ledger| ledger.set_execution_type(container, to))
    }

    /// Sets the progress, from 0 to 1, that the next heartbeat reports.
    pub fn set_progress(&self, progress: f32) {
        if !progress.is_nan() {
            self.session.ledger().progress = progress.clamp(0.0, 1.0);
        }
    }

    /// Sets the address of the application's page. The last one stays in its report when it ends.
    pub fn set_tracking_url(&self, url: impl Into<String>) {
        self.session.change(|ledger| ledger.set_tracking_url(url.into()));
    }

    /// How much more the application could be granted, as of the last heartbeat.
    pub fn headroom(&self) -> Resource {
        self.session.ledger().headroom.clone()
    }

    /// How many nodes the cluster has, as of the last heartbeat.
    pub fn cluster_nodes(&self) -> u32 {
        self.session.ledger().cluster_nodes
    }

    /// Stops the heartbeat, ends the application, and waits until the ResourceManager has stored
    /// that. Containers that still run are killed.
    pub async fn finish(&self, status: FinalStatus, diagnostics: impl Into<String>) -> Result<()> {
        self.stop.cancel();
        self.session.unregister(status, diagnostics.into()).await
    }
}
