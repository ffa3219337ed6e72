//! TLS with the files that a Hadoop site has: key stores in JKS, JCEKS, PKCS12 or PEM, whose
//! passwords may lie in a credential store.
//!
//! [`ServerTls`] and [`ClientTls`] only name files. Nothing is read until one of them is used.

#![warn(missing_docs)]

mod client;
mod password;
mod server;
mod store;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

pub use client::{ClientTls, HostCheck, Trust};
pub use password::{CredentialStores, Password};
pub use rustls::ClientConfig;
pub use server::{Acceptor, Protocols, ServerTls, TlsStream};
pub use store::{KeyStore, TrustStore};

/// Why TLS cannot be set up. It never holds a password.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A store cannot be used.
    #[error("cannot use {}: {cause}", path.display())]
    Store {
        /// Its file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// The settings leave no way to connect.
    #[error("{0}")]
    Settings(String),
}

impl Error {
    fn in_file(path: &Path, cause: impl ToString) -> Self {
        Self::Store { path: path.to_owned(), cause: cause.to_string() }
    }
}
