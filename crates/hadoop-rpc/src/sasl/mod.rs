//! SASL as Hadoop negotiates it. Both sides turn messages into messages, and leave the socket to their callers.
//!
//! The client asks what the server offers, and initiates one offer. Challenges and responses follow until the server
//! reports success. A server that allows SIMPLE alone reports success at once, and the choice of SIMPLE gets no reply.

pub(crate) mod client;
mod digest;
mod directives;
pub(crate) mod server;

use crate::{RemoteException, class};

const SIMPLE_METHOD: &str = "SIMPLE";
const TOKEN_METHOD: &str = "TOKEN";
const TOKEN_MECHANISM: &str = "DIGEST-MD5";

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub(crate) struct SaslError(String);

impl SaslError {
    fn new(problem: impl Into<String>) -> Self {
        Self(problem.into())
    }
}

impl From<SaslError> for RemoteException {
    fn from(error: SaslError) -> Self {
        Self::new(class::SASL, error.0)
    }
}
