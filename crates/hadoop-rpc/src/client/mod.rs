//! The client: one connection at a time, to one of a list of servers.

mod builder;
mod connection;
mod error;
mod handshake;
mod retry;

use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::io::ErrorKind;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use tokio::time::{Instant, sleep, timeout};

pub use builder::ClientBuilder;
use builder::Settings;
use connection::{Connection, Lease};
pub use error::CallError;
use error::Failure;
use handshake::Introduction;
use retry::Attempts;
pub use retry::{Retry, RetryPolicy};

use crate::Token;
use crate::frame::MAX_BODY_BYTES;
use crate::headers::{RequestHeader, WHOLE_CALL};
use crate::protocol::{Engine, Method};

/// Carries the calls of typed clients to a server, or to whichever of several is active.
///
/// It connects when a call needs it to, and again after a failure or an idle time. Clones share the connection, and
/// their calls travel on it together, up to 1,024 at a time; further calls wait their turn. A call's future may be
/// dropped at any point, though the server may still run the call.
///
/// Typed clients of several protocols may share one `Client`. Its connections announce the protocol of the first.
#[derive(Clone)]
pub struct Client {
    shared: Arc<Shared>,
    call_timeout: Duration,
    retry: RetryPolicy,
}

struct Shared {
    settings: Settings,
    /// With the call id, this lets a server recognise a retry.
    client_id: Bytes,
    calls_made: AtomicU32,
    protocol: OnceLock<&'static str>,
    route: Mutex<Route>,
    /// Held while connecting, so that concurrent calls share one connection.
    connecting: tokio::sync::Mutex<()>,
}

/// How often the client has moved on to the next address. A late failure from an earlier turn changes nothing.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Turn(usize);

/// Where the next call goes.
#[derive(Default)]
struct Route {
    turn: Turn,
    token: Option<Token>,
    connection: Option<Arc<Connection>>,
    /// Our end and the server's end of the latest connection.
    ends: Option<(SocketAddr, SocketAddr)>,
}

impl Client {
    /// A client for `user`, of the servers at `addresses`. Each is a `host:port`, resolved whenever it is connected to.
    pub fn builder(
        addresses: impl IntoIterator<Item: Into<String>>,
        user: impl Into<String>,
    ) -> ClientBuilder {
        ClientBuilder::new(addresses.into_iter().map(Into::into).collect(), user.into())
    }

    fn new(
        settings: Settings,
        token: Option<Token>,
        call_timeout: Duration,
        retry: RetryPolicy,
    ) -> Self {
        // The id must be unique, not secret, and the standard hasher's random keys cannot fail.
        let random_half = || RandomState::new().hash_one(()).to_be_bytes();
        let shared = Shared {
            settings,
            client_id: [random_half(), random_half()].concat().into(),
            calls_made: AtomicU32::new(0),
            protocol: OnceLock::new(),
            route: Mutex::new(Route { token, ..Route::default() }),
            connecting: tokio::sync::Mutex::new(()),
        };
        Self { shared: Arc::new(shared), call_timeout, retry }
    }

    /// A client on the same connection with another call timeout, as for a long poll.
    #[must_use]
    pub fn with_call_timeout(&self, call_timeout: Duration) -> Self {
        Self { call_timeout, ..self.clone() }
    }

    /// A client on the same connection with another retry policy.
    #[must_use]
    pub fn with_retry(&self, retry: RetryPolicy) -> Self {
        Self { retry, ..self.clone() }
    }

    /// Replaces the token for connections to come. An open one stays as it was authenticated.
    pub fn set_token(&self, token: Token) {
        self.route().token = Some(token);
    }

    /// The address, as it was given, to which the next call goes.
    pub fn address(&self) -> &str {
        self.address_at(self.route().turn)
    }

    /// The server's end of the latest connection.
    pub fn peer_address(&self) -> Option<SocketAddr> {
        self.route().ends.map(|(_, peer)| peer)
    }

    /// Our end of the latest connection.
    pub fn local_address(&self) -> Option<SocketAddr> {
        self.route().ends.map(|(local, _)| local)
    }

    pub(crate) fn introduce(&self, protocol: &'static str) {
        self.shared.protocol.get_or_init(|| protocol);
    }

    pub(crate) fn unsendable(&self, method: Method, cause: &dyn fmt::Display) -> CallError {
        let cause = format!("bad request to {}: {cause}", method.name);
        Failure::not_sent(ErrorKind::InvalidInput, cause).at(self.address(), method.name)
    }

    /// Sends `body` until a server answers or the retry policy gives up.
    pub(crate) async fn call<T>(
        &self,
        engine: Engine,
        method: Method,
        body: &[u8],
        decode: impl FnOnce(Bytes) -> Result<T, String>,
    ) -> Result<T, CallError> {
        if body.len() > MAX_BODY_BYTES {
            return Err(
                self.unsendable(method, &format!("{} bytes do not fit a frame", body.len()))
            );
        }
        let Settings { addresses, on_retry, .. } = &self.shared.settings;
        let mut header = self.next_header(engine);
        let mut attempts = Attempts::new(self.retry, addresses.len(), method.idempotent);
        let began = Instant::now();
        loop {
            let (turn, outcome) = self.attempt(&header, body).await;
            let address = self.address_at(turn);
            let failure = match outcome {
                Ok(body) => {
                    return decode(body)
                        .map_err(|cause| Failure::BadResponse(cause).at(address, method.name));
                }
                Err(failure) => failure,
            };
            if retry::blames_server(&failure) {
                self.move_on_from(turn);
            }
            let elapsed = began.elapsed();
            let delay = attempts.delay_after(&failure, elapsed);
            let error = failure.at(address, method.name);
            let Some(delay) = delay else { return Err(error) };
            tracing::debug!(method = method.name, %error, "trying a call again");
            if let Some(notify) = on_retry {
                notify(&Retry { error: &error, elapsed, delay });
            }
            if !delay.is_zero() {
                sleep(delay).await;
            }
            header.retry_count = header.retry_count.map(|count| count.saturating_add(1));
        }
    }

    fn next_header(&self, engine: Engine) -> RequestHeader {
        RequestHeader {
            engine: Some(engine as i32),
            operation: Some(WHOLE_CALL),
            call_id: self.shared.calls_made.fetch_add(1, Ordering::Relaxed).cast_signed()
                & i32::MAX,
            client_id: self.shared.client_id.clone(),
            retry_count: Some(0),
        }
    }

    async fn attempt(&self, header: &RequestHeader, body: &[u8]) -> (Turn, Result<Bytes, Failure>) {
        let (turn, lease) = match self.lease() {
            (turn, Some(lease)) => (turn, Ok(lease)),
            // Boxed, because every call's future would otherwise have room for a handshake.
            (turn, None) => Box::pin(self.connect(turn)).await,
        };
        match lease {
            Ok(lease) => (turn, lease.call(header, body, self.call_timeout).await),
            Err(failure) => (turn, Err(failure)),
        }
    }

    fn lease(&self) -> (Turn, Option<Lease>) {
        let route = self.route();
        (route.turn, route.connection.as_ref().and_then(Connection::lease))
    }

    async fn connect(&self, awaited: Turn) -> (Turn, Result<Lease, Failure>) {
        let allowed = self.shared.settings.connect_timeout;
        let too_slow = || {
            Err(Failure::not_sent(ErrorKind::TimedOut, format!("not connected within {allowed:?}")))
        };
        let Ok(_alone) = timeout(allowed, self.shared.connecting.lock()).await else {
            return (awaited, too_slow());
        };
        match self.lease() {
            (turn, Some(lease)) => (turn, Ok(lease)),
            (turn, None) => {
                (turn, timeout(allowed, self.open(turn)).await.unwrap_or_else(|_| too_slow()))
            }
        }
    }

    async fn open(&self, turn: Turn) -> Result<Lease, Failure> {
        let Shared { settings, client_id, protocol, .. } = &*self.shared;
        let token = self.route().token.clone();
        let introduction =
            Introduction { settings, client_id, protocol: protocol.get().copied(), token };
        let link = introduction.connect(self.address_at(turn)).await?;
        let ends = link.stream.local_addr().ok().zip(link.stream.peer_addr().ok());
        let lease = Connection::start(link, client_id.clone(), settings.upkeep);
        let mut route = self.route();
        if route.turn == turn {
            (route.connection, route.ends) = (Some(Arc::clone(&lease.connection)), ends);
        }
        Ok(lease)
    }

    /// Turns to the next address, unless another call has done so. The old connection lasts as long as its calls.
    fn move_on_from(&self, turn: Turn) {
        let mut route = self.route();
        if route.turn == turn {
            (route.turn, route.connection) = (Turn(turn.0.wrapping_add(1)), None);
        }
    }

    fn address_at(&self, turn: Turn) -> &str {
        let addresses = &self.shared.settings.addresses;
        &addresses[turn.0 % addresses.len()]
    }

    fn route(&self) -> MutexGuard<'_, Route> {
        self.shared.route.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Settings { addresses, user, .. } = &self.shared.settings;
        formatter
            .debug_struct("Client")
            .field("addresses", addresses)
            .field("user", user)
            .finish_non_exhaustive()
    }
}
