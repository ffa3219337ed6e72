//! Serving a table of routes on a listener, within bounds, until told to stop.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use ironwool_access::Gate;
use ironwool_settings::HttpLimits;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::connection::Connection;
use crate::tally::{Place, Tally};
use crate::{DelegationTokens, Routes, Security};

/// The pause after a failed `accept`, which mostly means that no file descriptor is free.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
/// How many connections past a limit are being told so at once. More are just closed.
const MAX_REFUSALS: usize = 256;

/// How callers are known and judged, and how much any of them may cost.
#[derive(Clone, Debug)]
pub struct Options {
    /// The user of an anonymous request.
    pub static_user: String,
    /// What judges each caller by the rule of its route.
    pub gate: Gate,
    /// TLS, authentication and limits, as the site has them.
    pub security: Security,
    /// With `None`, a token in a request is passed over.
    pub delegation_tokens: Option<Arc<dyn DelegationTokens>>,
    /// How long a caller may take nothing of a reply. It is long, since a person may be paging
    /// through a log.
    pub write_timeout: Duration,
    /// How long the replies under way at a shutdown have to finish.
    pub shutdown_grace: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            static_user: "dr.who".to_owned(),
            gate: Gate::new(&Default::default()),
            security: Security::default(),
            delegation_tokens: None,
            write_timeout: Duration::from_secs(3600),
            shutdown_grace: Duration::from_secs(1),
        }
    }
}

impl Options {
    pub(crate) fn limits(&self) -> &HttpLimits {
        &self.security.site.limits
    }
}

/// A running HTTP server. Dropping it stops it.
#[derive(Debug)]
pub struct Server {
    address: SocketAddr,
    stop: CancellationToken,
    tasks: TaskTracker,
}

impl Server {
    /// Starts to answer on `listener`.
    pub fn serve(
        listener: TcpListener,
        routes: impl Into<Routes>,
        options: Options,
    ) -> io::Result<Self> {
        let address = listener.local_addr()?;
        let (stop, tasks) = (CancellationToken::new(), TaskTracker::new());
        let room = options.limits().max_connections.min(Semaphore::MAX_PERMITS);
        let acceptor = Acceptor {
            is_on_loopback: address.ip().is_loopback(),
            room: Arc::new(Semaphore::new(room)),
            refusals: Arc::new(Semaphore::new(MAX_REFUSALS)),
            connections: Tally::default(),
            requests: Tally::default(),
            routes: routes.into(),
            options: Arc::new(options),
            stop: stop.clone(),
            tasks: tasks.clone(),
        };
        tasks.spawn(acceptor.run(listener));
        tasks.close();
        Ok(Self { address, stop, tasks })
    }

    /// The address that it listens on.
    pub fn local_address(&self) -> SocketAddr {
        self.address
    }

    /// Stops listening, and returns once every connection is closed.
    pub async fn shutdown(&self) {
        self.stop.cancel();
        self.tasks.wait().await;
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stop.cancel();
    }
}

struct Acceptor {
    is_on_loopback: bool,
    room: Arc<Semaphore>,
    refusals: Arc<Semaphore>,
    connections: Tally,
    requests: Tally,
    routes: Routes,
    options: Arc<Options>,
    stop: CancellationToken,
    tasks: TaskTracker,
}

impl Acceptor {
    async fn run(self, listener: TcpListener) {
        while let Some(accepted) = self.stop.run_until_cancelled(listener.accept()).await {
            if let Err(error) = accepted.and_then(|(stream, peer)| self.take(stream, peer)) {
                tracing::warn!("Cannot accept an HTTP connection: {error}");
                sleep(ACCEPT_PAUSE).await;
            }
        }
    }

    fn take(&self, stream: TcpStream, peer: SocketAddr) -> io::Result<()> {
        let connection = Connection {
            local: stream.local_addr()?,
            peer,
            options: self.options.clone(),
            is_on_loopback: self.is_on_loopback,
            requests: self.requests.clone(),
            admission: Arc::default(),
        };
        match self.find_room(peer) {
            Ok(room) => {
                let serving = connection.serve(stream, self.routes.clone(), self.stop.clone());
                self.tasks.spawn(async move {
                    serving.await;
                    drop(room);
                });
            }
            Err(why) => {
                let Ok(turn) = self.refusals.clone().try_acquire_owned() else { return Ok(()) };
                self.tasks.spawn(self.stop.clone().run_until_cancelled_owned(async move {
                    connection.turn_away(stream, why).await;
                    drop(turn);
                }));
            }
        }
        Ok(())
    }

    fn find_room(&self, peer: SocketAddr) -> Result<(Place, OwnedSemaphorePermit), &'static str> {
        let place = self.connections.take(peer.ip(), self.options.limits().max_peer_connections);
        let place = place.ok_or(
            "Too many connections from this address (ironwool.http.max-connections-per-peer)",
        )?;
        let permit = self.room.clone().try_acquire_owned();
        Ok((place, permit.map_err(|_| "Too many connections (ironwool.http.max-connections)")?))
    }
}
