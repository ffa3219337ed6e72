//! A client's settings.

use std::time::Duration;

use super::{Client, Retry, RetryPolicy};
use crate::frame::DEFAULT_MAX_FRAME_BYTES;
use crate::{ClientSecurity, ServerPrincipal, Token};

type OnRetry = dyn Fn(&Retry<'_>) + Send + Sync;

/// The settings that all clones of a client share.
pub(super) struct Settings {
    /// Never empty.
    pub(super) addresses: Vec<String>,
    pub(super) user: String,
    pub(super) real_user: Option<String>,
    pub(super) security: ClientSecurity,
    pub(super) server_principal: ServerPrincipal,
    pub(super) connect_timeout: Duration,
    pub(super) upkeep: Upkeep,
    pub(super) on_retry: Option<Box<OnRetry>>,
}

/// The settings that an open connection lives by.
#[derive(Clone, Copy)]
pub(super) struct Upkeep {
    pub(super) idle_timeout: Duration,
    pub(super) ping_interval: Duration,
    pub(super) max_response_bytes: usize,
}

/// Says where a [`Client`] connects, as whom, and how patiently.
#[must_use]
pub struct ClientBuilder {
    settings: Settings,
    token: Option<Token>,
    call_timeout: Duration,
    retry: RetryPolicy,
}

impl ClientBuilder {
    pub(super) fn new(mut addresses: Vec<String>, user: String) -> Self {
        if addresses.is_empty() {
            // Calls then fail as they do for any other malformed address.
            addresses.push("(no address)".to_owned());
        }
        let upkeep = Upkeep {
            idle_timeout: Duration::from_secs(10),
            ping_interval: Duration::from_secs(60),
            max_response_bytes: DEFAULT_MAX_FRAME_BYTES,
        };
        let connect_timeout = Duration::from_secs(20);
        Self {
            settings: Settings {
                addresses,
                user,
                real_user: None,
                security: ClientSecurity::default(),
                server_principal: ServerPrincipal::default(),
                connect_timeout,
                upkeep,
                on_retry: None,
            },
            token: None,
            call_timeout: Duration::from_secs(120),
            retry: RetryPolicy::default(),
        }
    }

    /// Names the user who acts on behalf of the client's user. Under Kerberos that is always the login's.
    pub fn real_user(mut self, name: impl Into<String>) -> Self {
        self.settings.real_user = Some(name.into());
        self
    }

    /// Authenticates with a token. A server that takes no tokens gets a ticket, or the user's name.
    pub fn token(mut self, token: Token) -> Self {
        self.token = Some(token);
        self
    }

    /// Follows a site's rules for Kerberos and protection. With a ticket the client is the login's user, unless
    /// [`Self::real_user`] makes it a proxy.
    pub fn security(mut self, security: ClientSecurity) -> Self {
        self.settings.security = security;
        self
    }

    /// Who the server must be. Without this, no server gets a ticket.
    pub fn server_principal(mut self, principal: ServerPrincipal) -> Self {
        self.settings.server_principal = principal;
        self
    }

    /// The time to resolve one address, connect and authenticate. 20 seconds by default.
    pub fn connect_timeout(mut self, timeout: Duration) -> Self {
        self.settings.connect_timeout = timeout;
        self
    }

    /// The time that one attempt waits for its response, once connected. Two minutes by default.
    pub fn call_timeout(mut self, timeout: Duration) -> Self {
        self.call_timeout = timeout;
        self
    }

    /// Closes the connection after so long with no call in flight: `ipc.client.connection.maxidletime`. 10 seconds by
    /// default.
    pub fn idle_timeout(mut self, timeout: Duration) -> Self {
        self.settings.upkeep.idle_timeout = timeout;
        self
    }

    /// Pings the server after so long a silence with calls in flight: `ipc.ping.interval`. One minute by default.
    pub fn ping_interval(mut self, interval: Duration) -> Self {
        self.settings.upkeep.ping_interval = interval;
        self
    }

    /// A longer response ends the connection: `ipc.maximum.response.length`. 128 MiB by default.
    pub fn max_response_bytes(mut self, limit: usize) -> Self {
        self.settings.upkeep.max_response_bytes = limit;
        self
    }

    /// How long calls keep trying. By default they try each address once.
    pub fn retry(mut self, policy: RetryPolicy) -> Self {
        self.retry = policy;
        self
    }

    /// Calls `notify` before each retry, so that a command can say what it waits for.
    pub fn on_retry(mut self, notify: impl Fn(&Retry<'_>) + Send + Sync + 'static) -> Self {
        self.settings.on_retry = Some(Box::new(notify));
        self
    }

    /// Makes the client. It connects at its first call.
    pub fn build(self) -> Client {
        Client::new(self.settings, self.token, self.call_timeout, self.retry)
    }
}
