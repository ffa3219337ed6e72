//! Gets, renews and cancels the delegation tokens of the services around YARN: HDFS, the key server,
//! MapReduce's history server and the timeline server. No error and no `Debug` shows a password.

#![warn(missing_docs)]

mod files;
mod issuers;
mod kinds;
mod protocols;
mod routes;
#[cfg(test)]
mod tests;
mod web;

pub use files::{credentials_to_pass_on, read_credentials};
pub use issuers::Issuers;
pub use kinds::{Kind, Terms};
pub use routes::hdfs_authority;

/// Why a call to a token's issuer has come to nothing. It displays on one line.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    message: String,
    is_refusal: bool,
}

impl Error {
    /// Whether the same call would fail again. If not, the issuer may only be away.
    pub fn is_refusal(&self) -> bool {
        self.is_refusal
    }

    fn refused(message: impl ToString) -> Self {
        Self { message: message.to_string(), is_refusal: true }
    }

    fn unavailable(message: impl ToString) -> Self {
        Self { message: message.to_string(), is_refusal: false }
    }

    /// `step` completes "cannot …".
    fn during(self, step: impl std::fmt::Display) -> Self {
        let message = format!("cannot {step}: {}", self.message);
        Self { message: ironwool_model::Escaped(&message).to_string(), ..self }
    }
}
