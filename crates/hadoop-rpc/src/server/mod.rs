//! The server: a listening socket, and a task for each connection.

mod calls;
mod connection;
mod dispatch;
mod guard;
mod handshake;
mod listener;
mod peers;
mod refusal;

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use tokio::net::{TcpListener, ToSocketAddrs};
use tokio_util::sync::CancellationToken;

pub use self::guard::{Check, Guard, MethodName, Served};
use crate::frame::DEFAULT_MAX_FRAME_BYTES;
use crate::sasl::ways::Ways;
use crate::{Acceptor, NameRules, Protection, Protocol, TokenVerifier};

/// What peers may cost a server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// A longer frame ends its connection: `ipc.maximum.data.length`. The requests in flight on one connection are
    /// held to the same total. 128 MiB by default.
    pub max_frame_bytes: usize,
    /// Further connections are refused with a `RetriableException`. 32,768 by default.
    pub max_connections: usize,
    /// The same for the connections from one address. 8,192 by default.
    pub max_connections_per_peer: usize,
    /// Further calls on one connection are refused with a `RetriableException`. 4,096 by default. All connections
    /// from one address may have eight times as many, and twice the bytes of one.
    pub max_calls_in_flight: usize,
    /// The time from connecting to being ready for calls. 60 seconds by default.
    pub authentication_timeout: Duration,
    /// A connection that is silent for so long, with no call in flight, is closed. Make it twice the clients'
    /// `ipc.client.connection.maxidletime`, so that they close first. 20 seconds by default, and never less
    /// than one, which leaves a client time for its first call.
    pub idle_timeout: Duration,
    /// A connection whose peer takes no byte of its responses for so long is closed. 60 seconds by default.
    pub write_timeout: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_frame_bytes: DEFAULT_MAX_FRAME_BYTES,
            max_connections: 32_768,
            max_connections_per_peer: 8_192,
            max_calls_in_flight: 4_096,
            authentication_timeout: Duration::from_secs(60),
            idle_timeout: Duration::from_secs(20),
            write_timeout: Duration::from_secs(60),
        }
    }
}

type Observer = dyn Fn(Served) + Send + Sync;

/// What the connections of one port share.
#[derive(Default)]
struct Port {
    protocols: Vec<Protocol>,
    authentication: Ways,
    guard: Option<Box<dyn Guard>>,
    observer: Option<Box<Observer>>,
    limits: Limits,
}

/// Says what a [`Server`] serves, and to whom.
#[must_use]
pub struct ServerBuilder {
    port: Port,
}

impl ServerBuilder {
    /// Admits clients that merely state a user name.
    pub fn allow_simple(mut self) -> Self {
        self.port.authentication.simple = true;
        self
    }

    /// Admits clients that hold a token which `verifier` knows.
    pub fn allow_tokens(mut self, verifier: impl TokenVerifier) -> Self {
        self.port.authentication.tokens = Some(Box::new(verifier));
        self
    }

    /// Admits clients with a ticket for the acceptor's principal, which must be one and name a host.
    pub fn allow_kerberos(mut self, acceptor: Acceptor) -> Self {
        self.port.authentication.kerberos = Some(acceptor);
        self.port.authentication.rules.get_or_insert_default();
        self
    }

    /// Makes users' names of principals, and of stated names that look like them. With Kerberos the default is the
    /// rule `DEFAULT`.
    pub fn name_rules(mut self, rules: NameRules) -> Self {
        self.port.authentication.rules = Some(rules);
        self
    }

    /// What clients with a ticket or a token may choose from: `hadoop.rpc.protection`. By default nothing is signed.
    pub fn protection(mut self, allowed: &[Protection]) -> Self {
        self.port.authentication.protection = allowed.to_vec();
        self
    }

    /// Lets `guard` refuse connections and calls.
    pub fn guard(mut self, guard: impl Guard) -> Self {
        self.port.guard = Some(Box::new(guard));
        self
    }

    /// Tells `observer` of each answered call of a declared method. It runs on the connection's task.
    pub fn observe(mut self, observer: impl Fn(Served) + Send + Sync + 'static) -> Self {
        self.port.observer = Some(Box::new(observer));
        self
    }

    /// Every method of the protocols so far.
    pub fn methods(&self) -> impl Iterator<Item = MethodName> {
        self.port.protocols.iter().flat_map(|protocol| {
            protocol.methods.iter().map(|method| MethodName { protocol: protocol.name, method })
        })
    }

    /// Serves a protocol. Each call goes to the protocol and version that it names.
    pub fn protocol(mut self, protocol: Protocol) -> Self {
        self.port.protocols.push(protocol);
        self
    }

    /// Replaces the default limits.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.port.limits =
            Limits { idle_timeout: limits.idle_timeout.max(Duration::from_secs(1)), ..limits };
        self
    }

    /// Listens on `address` and starts to serve.
    pub async fn bind(self, address: impl ToSocketAddrs) -> io::Result<Server> {
        self.serve(listener::bind(address).await?)
    }

    /// Starts to serve on a socket that listens already. Call it inside a tokio runtime.
    pub fn serve(self, listener: TcpListener) -> io::Result<Server> {
        if let Some(fault) = self.port.authentication.fault() {
            return Err(io::Error::new(io::ErrorKind::InvalidInput, fault));
        }
        if let Some(guard) = &self.port.guard
            && let Some(name) = self.methods().find(|name| !guard.covers(*name))
        {
            let why =
                format!("{} of {} has no rule for who may call it", name.method, name.protocol);
            return Err(io::Error::new(io::ErrorKind::InvalidInput, why));
        }
        let server = Server {
            local_address: listener.local_addr()?,
            stop: CancellationToken::new(),
            stopped: CancellationToken::new(),
        };
        let (stop, report_stopped) = (server.stop.clone(), server.stopped.clone().drop_guard());
        tokio::spawn(async move {
            listener::accept_until(stop, listener, self.port).await;
            drop(report_stopped);
        });
        Ok(server)
    }
}

/// A running server. Dropping it stops it.
///
/// The handlers of one connection run concurrently inside that connection's task, so they must not block. When the
/// connection closes they are dropped, wherever they wait. A handler that panics fails its own call alone.
#[derive(Debug)]
pub struct Server {
    local_address: SocketAddr,
    stop: CancellationToken,
    stopped: CancellationToken,
}

impl Server {
    /// A server with no protocol, which admits nobody.
    pub fn builder() -> ServerBuilder {
        ServerBuilder { port: Port::default() }
    }

    /// Where the server listens.
    pub fn local_address(&self) -> SocketAddr {
        self.local_address
    }

    /// Closes the port and its connections, and returns once every handler has been dropped.
    pub async fn shutdown(&self) {
        self.stop.cancel();
        self.stopped.cancelled().await;
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stop.cancel();
    }
}
