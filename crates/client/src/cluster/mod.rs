//! The client of a cluster's ResourceManager. Each file here holds one group of its calls.

mod control;
mod inventory;
mod reports;
mod reservations;
mod submit;
mod tokens;
mod watch;
mod why;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use ironwool_wire::{ApplicationClient, HistoryClient, WatchClient};

use crate::{Config, Error, Result, connect};

/// Submits, watches and controls applications, and reports on the cluster.
///
/// It connects at its first call. Where the site names several ResourceManagers, it finds the
/// active one and follows a failover. Clones share one connection.
#[derive(Clone, Debug)]
pub struct ClusterClient {
    rm: ApplicationClient,
    history: Option<HistoryClient>,
    watch: WatchClient,
    /// `None` without Kerberos.
    collector: Option<Arc<tokens::Collector>>,
    /// Set once the ResourceManager has said that it lacks our watch protocol.
    must_poll: Arc<AtomicBool>,
    user: String,
    poll_interval: Duration,
    submit_poll_interval: Duration,
    poll_timeout: Option<Duration>,
}

impl ClusterClient {
    /// A client of the configuration's cluster.
    pub fn new(config: &Config) -> Self {
        let settings = &config.settings;
        let rm = ApplicationClient::new(connect::to_resource_manager(config));
        Self {
            watch: WatchClient::new(rm.rpc().with_call_timeout(connect::LONG_POLL_GRACE)),
            rm,
            history: connect::to_history_server(config).map(HistoryClient::new),
            collector: tokens::Collector::new(config),
            must_poll: Arc::default(),
            user: config.user.clone(),
            poll_interval: settings.poll_interval,
            submit_poll_interval: settings.submit_poll_interval,
            poll_timeout: settings.poll_timeout,
        }
    }

    /// The user that it acts as.
    pub fn user(&self) -> &str {
        &self.user
    }

    /// The `host:port` of the ResourceManager that its next call goes to.
    pub fn address(&self) -> &str {
        self.rm.rpc().address()
    }

    /// Holds a wait to `yarn.client.application-client-protocol.poll-timeout-ms`. Callers ask once
    /// before it, as Apache's client does, so that a limit of zero means "do not wait".
    async fn within_poll_timeout<T>(
        &self,
        what: String,
        wait: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let Some(limit) = self.poll_timeout else { return wait.await };
        let timed_out = || Error::TimedOut { address: self.address().to_owned(), what, limit };
        tokio::time::timeout(limit, wait).await.map_err(|_| timed_out())?
    }
}
