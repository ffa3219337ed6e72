//! How a call fails.

use std::io;
use std::sync::Arc;

use crate::RemoteException;

/// Why a call gave no response. It displays on one line, with the address that was tried last.
#[derive(Clone, Debug, thiserror::Error)]
pub enum CallError {
    /// The request did not reach a server, so it did not run.
    #[error("cannot call {address}: {cause}")]
    NotSent {
        /// The server, as it was named.
        address: String,
        /// What stood in the way.
        cause: Arc<io::Error>,
    },
    /// The request was sent and no response came, so it may or may not have run.
    #[error("no response from {address}: {cause}")]
    OutcomeUnknown {
        /// The server, as it was named.
        address: String,
        /// A timeout, or what ended the connection.
        cause: Arc<io::Error>,
    },
    /// The server refused the call or the connection.
    #[error("{address} answered {exception}")]
    Remote {
        /// The server, as it was named.
        address: String,
        /// What it said.
        exception: RemoteException,
    },
    /// The call ran, and its response is too long or cannot be decoded or converted.
    #[error("bad response to {method} from {address}: {cause}")]
    BadResponse {
        /// The server, as it was named.
        address: String,
        /// The method's Java name.
        method: &'static str,
        /// What is wrong with the response.
        cause: String,
    },
}

impl CallError {
    /// The server that was tried last.
    pub fn address(&self) -> &str {
        let (Self::NotSent { address, .. }
        | Self::OutcomeUnknown { address, .. }
        | Self::Remote { address, .. }
        | Self::BadResponse { address, .. }) = self;
        address
    }

    /// The server's exception, if it sent one.
    pub fn remote(&self) -> Option<&RemoteException> {
        match self {
            Self::Remote { exception, .. } => Some(exception),
            _ => None,
        }
    }

    /// Whether the server sent an exception of this Java class.
    pub fn is(&self, class: &str) -> bool {
        self.remote().is_some_and(|exception| exception.is(class))
    }
}

/// How one attempt failed, before the address and the method are added.
#[derive(Clone, Debug)]
pub(super) enum Failure {
    NotSent(Arc<io::Error>),
    OutcomeUnknown(Arc<io::Error>),
    Remote(RemoteException),
    BadResponse(String),
}

impl Failure {
    pub(super) fn not_sent(kind: io::ErrorKind, cause: impl ToString) -> Self {
        Self::NotSent(Arc::new(io::Error::new(kind, cause.to_string())))
    }

    pub(super) fn at(self, address: &str, method: &'static str) -> CallError {
        let address = address.to_owned();
        match self {
            Self::NotSent(cause) => CallError::NotSent { address, cause },
            Self::OutcomeUnknown(cause) => CallError::OutcomeUnknown { address, cause },
            Self::Remote(exception) => CallError::Remote { address, exception },
            Self::BadResponse(cause) => CallError::BadResponse { address, method, cause },
        }
    }
}
