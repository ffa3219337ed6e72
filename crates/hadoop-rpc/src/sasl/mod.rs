//! SASL as Hadoop negotiates it. Both sides turn messages into messages, and leave the socket to their callers.
//!
//! The client asks what the server offers, and initiates one offer. Challenges and responses follow until the server
//! reports success. A server that allows SIMPLE alone reports success at once, and the choice of SIMPLE gets no reply.
//! If the two have agreed on integrity or privacy, all later bytes pass through a [`layer::Layer`].

pub(crate) mod client;
mod digest;
mod digest_layer;
mod directives;
mod gssapi;
pub(crate) mod layer;
pub(crate) mod server;
pub(crate) mod ways;

use ironwool_kerberos::Protection;

use crate::{RemoteException, class};

const SIMPLE_METHOD: &str = "SIMPLE";
const TOKEN_METHOD: &str = "TOKEN";
const TOKEN_MECHANISM: &str = "DIGEST-MD5";
const KERBEROS_METHOD: &str = "KERBEROS";
const KERBEROS_MECHANISM: &str = "GSSAPI";

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{problem}")]
pub(crate) struct SaslError {
    problem: String,
    /// No KDC answered, so another try may succeed.
    pub(crate) is_transient: bool,
}

impl SaslError {
    pub(crate) fn new(problem: impl Into<String>) -> Self {
        Self { problem: problem.into(), is_transient: false }
    }
}

impl From<ironwool_kerberos::Error> for SaslError {
    fn from(error: ironwool_kerberos::Error) -> Self {
        Self { problem: error.to_string(), is_transient: error.is_transient() }
    }
}

impl From<SaslError> for RemoteException {
    fn from(error: SaslError) -> Self {
        Self::new(class::SASL, error.problem)
    }
}

/// The first of the client's protections that the server has.
fn agree(client: &[Protection], server: &[Protection]) -> Result<Protection, SaslError> {
    let list = |all: &[Protection]| match all {
        [] => "none that is known".to_owned(),
        _ => Vec::from_iter(all.iter().map(Protection::to_string)).join(" or "),
    };
    client.iter().copied().find(|wanted| server.contains(wanted)).ok_or_else(|| {
        SaslError::new(format!(
            "the two ends differ in hadoop.rpc.protection: the server has {}, and the client {}",
            list(server),
            list(client)
        ))
    })
}

const ALL_PROTECTIONS: [Protection; 3] =
    [Protection::Authentication, Protection::Integrity, Protection::Privacy];
