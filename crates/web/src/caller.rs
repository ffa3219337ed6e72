//! Who made a request.

use std::net::SocketAddr;

use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::request::Parts;

use crate::WebError;

/// Who made a request. Extracting it refuses a request that the site does not admit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Caller {
    /// The user whose rights count: the site's static user, if the caller is anonymous.
    pub user: String,
    /// The proxy user who acts for `user`, by `doAs`. It is the one that `authentication` is about.
    pub real_user: Option<String>,
    /// Where the request came from.
    pub address: SocketAddr,
    /// How it showed who it is.
    pub authentication: Authentication,
}

/// How a [`Caller`] showed who it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Authentication {
    /// It did not.
    Anonymous,
    /// It gave a name, which nobody checked.
    Claimed,
    /// By a ticket, or by the cookie that it got for one.
    Kerberos {
        /// In full.
        principal: String,
    },
    /// By a delegation token.
    DelegationToken,
}

/// The server has put this into every request.
pub(crate) type Verdict = Result<Caller, WebError>;

impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = WebError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Verdict {
        parts.extensions.get::<Verdict>().cloned().unwrap_or_else(|| {
            Err(WebError::with_status(StatusCode::INTERNAL_SERVER_ERROR, "The caller is not known"))
        })
    }
}
