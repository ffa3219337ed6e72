//! Who is at the other end of a server's connection.

use std::net::SocketAddr;

/// The peer on whose behalf a handler runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Caller {
    /// The effective user's short name: as claimed, as the token's verifier gave it, or from the principal.
    pub user: String,
    /// The user who acts on behalf of `user`, if there is one.
    pub real_user: Option<String>,
    /// Where the connection comes from.
    pub address: SocketAddr,
    /// How the peer showed who it is.
    pub authentication: Authentication,
}

/// How a [`Caller`] showed who it is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Authentication {
    /// It stated a name, which nobody checked.
    Simple,
    /// It proved that it knows a token's password.
    Token {
        /// The token's identifier, which is no secret.
        identifier: Vec<u8>,
    },
    /// It showed a Kerberos ticket.
    Kerberos {
        /// The ticket's full principal. Where there is a real user, it is that one's.
        principal: String,
    },
}

impl Caller {
    /// The identifier of the token that opened the connection, if one did.
    pub fn token_identifier(&self) -> Option<&[u8]> {
        match &self.authentication {
            Authentication::Simple | Authentication::Kerberos { .. } => None,
            Authentication::Token { identifier } => Some(identifier),
        }
    }

    /// The principal whose ticket opened the connection, if one did.
    pub fn principal(&self) -> Option<&str> {
        match &self.authentication {
            Authentication::Simple | Authentication::Token { .. } => None,
            Authentication::Kerberos { principal } => Some(principal),
        }
    }
}
