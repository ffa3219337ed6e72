//! One conversation between a client and a service.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::Error;
use crate::blocking::off_thread;
use crate::system::gss::Conversation;

/// How tokens are framed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mechanism {
    /// Plain Kerberos 5, as SASL's GSSAPI has it.
    Kerberos,
    /// Kerberos 5 inside SPNEGO, as HTTP's `Negotiate` has it.
    Spnego,
}

/// The service that a client wants.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    /// Exactly this principal. Without a realm it lies in the default one.
    Principal(String),
    /// A service such as `HTTP` on a host, whose name and realm `krb5.conf` decides.
    Service {
        /// The principal's first component.
        service: String,
        /// The host, as the user wrote it.
        host: String,
    },
}

impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Principal(principal) => out.write_str(principal),
            Self::Service { service, host } => write!(out, "{service}/{host}"),
        }
    }
}

/// What is done to messages once the peers know each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Protection {
    /// Nothing.
    Authentication,
    /// They are signed.
    Integrity,
    /// They are signed and encrypted.
    Privacy,
}

impl fmt::Display for Protection {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Authentication => "authentication",
            Self::Integrity => "integrity",
            Self::Privacy => "privacy",
        })
    }
}

/// The full principals at the two ends of a [`Context`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Peers {
    /// Who initiated.
    pub client: String,
    /// Who accepted. A client that left the realm to the KDC does not learn it.
    pub service: String,
}

/// A message whose signature and place in the sequence were right.
#[derive(Debug, PartialEq, Eq)]
pub struct Unwrapped {
    /// What the peer wrapped.
    pub message: Vec<u8>,
    /// Whether it travelled encrypted.
    pub was_encrypted: bool,
}

/// One end of a conversation, from [`Login::initiate`](crate::Login::initiate) or
/// [`Acceptor::accept`](crate::Acceptor::accept). It outlives the ticket that opened it.
pub struct Context {
    conversation: Arc<Mutex<Conversation>>,
    peers: Option<Peers>,
    /// What a failed step is said to have been.
    attempt: String,
}

impl Context {
    /// Takes the first step, and may block.
    pub(crate) fn open(
        conversation: Result<Conversation, Error>,
        token: &[u8],
        attempt: String,
    ) -> Result<(Self, Vec<u8>), Error> {
        let mut conversation = conversation.map_err(|error| error.about(&attempt))?;
        let (reply, peers) = conversation.step(token).map_err(|error| error.about(&attempt))?;
        Ok((Self { conversation: Arc::new(Mutex::new(conversation)), peers, attempt }, reply))
    }

    /// Takes the peer's token, and gives the one to send back, which may be empty.
    pub async fn step(&mut self, token: &[u8]) -> Result<Vec<u8>, Error> {
        if self.peers.is_some() {
            return Err(Error::new("a token came after the last").about(&self.attempt));
        }
        let (conversation, token) = (Arc::clone(&self.conversation), token.to_vec());
        let outcome = off_thread(move || lock(&conversation).step(&token)).await;
        let (reply, peers) = outcome.map_err(|error| error.about(&self.attempt))?;
        self.peers = peers;
        Ok(reply)
    }

    /// Who is at each end. `None` while a further [`Self::step`] is due.
    pub fn peers(&self) -> Option<&Peers> {
        self.peers.as_ref()
    }

    /// Signs a message, and encrypts it if asked.
    pub fn wrap(&self, message: &[u8], encrypt: bool) -> Result<Vec<u8>, Error> {
        self.established()?.wrap(message, encrypt)
    }

    /// Checks a message. One that is repeated or out of order is refused.
    pub fn unwrap(&self, token: &[u8]) -> Result<Unwrapped, Error> {
        self.established()?.unwrap(token)
    }

    /// The longest message that [`Self::wrap`] turns into at most `token_bytes`.
    pub fn longest_message(&self, token_bytes: u32, encrypt: bool) -> Result<usize, Error> {
        self.established()?.longest_message(token_bytes, encrypt)
    }

    fn established(&self) -> Result<MutexGuard<'_, Conversation>, Error> {
        match self.peers {
            Some(_) => Ok(lock(&self.conversation)),
            None => Err(Error::new("the peers have not yet authenticated")),
        }
    }
}

fn lock(conversation: &Mutex<Conversation>) -> MutexGuard<'_, Conversation> {
    conversation.lock().unwrap_or_else(PoisonError::into_inner)
}
