//! Hadoop RPC on tokio: client, server, SASL, tokens and credentials files.
//!
//! # A first protocol
//!
//! Declare a protocol with [`protocol!`] to get a typed client and a service trait. Implement the trait, mount it
//! on a [`Server`], and call it through a [`Client`]. Either end may be Apache's Java.
//!
//! ```
//! use std::sync::Arc;
//! use ironwool_hadoop_rpc::{Caller, Client, RemoteException, Server, protocol};
//!
//! #[derive(prost::Message)]
//! pub struct Line {
//!     #[prost(string, required, tag = "1")]
//!     text: String,
//! }
//!
//! protocol! {
//!     /// Says hello.
//!     pub protocol("example.Greeter", version = 1) {
//!         client GreeterClient;
//!         service Greeter;
//!         /// Greets the caller.
//!         greet = "greet"(Line) -> Line, idempotent;
//!     }
//! }
//!
//! struct Porter;
//!
//! impl Greeter for Porter {
//!     async fn greet(&self, caller: &Caller, request: Line) -> Result<Line, RemoteException> {
//!         Ok(Line { text: format!("{}, {}", request.text, caller.user) })
//!     }
//! }
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let server = Server::builder().allow_simple().protocol(Arc::new(Porter).into_protocol()).bind("127.0.0.1:0").await?;
//!
//! let client = GreeterClient::new(Client::builder([server.local_address().to_string()], "alice").build());
//! let reply = client.greet(Line { text: "Hello".into() }).await?;
//! assert_eq!(reply.text, "Hello, alice");
//!
//! server.shutdown().await;
//! # Ok(())
//! # }
//! ```
//!
//! # Going further
//!
//! | To | See |
//! |---|---|
//! | Keep protobuf out of signatures | `as` in [`protocol!`] |
//! | Require tokens | [`ServerBuilder::allow_tokens`], [`TokenVerifier`], [`token_password`] |
//! | Present a token | [`ClientBuilder::token`], [`Credentials`] |
//! | Require Kerberos | [`ServerBuilder::allow_kerberos`] |
//! | Present a ticket | [`ClientBuilder::security`], [`ClientBuilder::server_principal`] |
//! | Sign or encrypt calls | [`ServerBuilder::protection`], [`ClientSecurity::protection`] |
//! | Ride out restarts and failovers | [`ClientBuilder::retry`], [`CallError`] |
//! | Decide who may call what | [`Guard`] |
//! | Bound what peers may cost | [`Limits`] |
//! | Speak to `WritableRpcEngine` | [`writable_protocol!`] |
//!
//! Authentication is SIMPLE, TOKEN over DIGEST-MD5, or KERBEROS over GSSAPI.

#![warn(missing_docs)]

mod caller;
mod client;
mod credentials;
mod exception;
mod frame;
mod headers;
mod protobuf;
mod protocol;
mod sasl;
mod security;
mod server;
mod token;
pub mod writable;

pub use caller::{Authentication, Caller};
pub use client::{CallError, Client, ClientBuilder, Retry, RetryPolicy};
pub use credentials::{Credentials, TokenMessage};
pub use exception::{RemoteException, class};
pub use ironwool_kerberos::{Acceptor, Login, NameRules, Protection};
pub use protocol::Protocol;
pub use security::{ClientSecurity, Kerberos, ServerPrincipal};
pub use server::{Check, Guard, Limits, MethodName, Served, Server, ServerBuilder};
pub use token::{Token, TokenOwner, TokenVerifier, secrets_match, token_password};
pub use writable::DecodeError;

/// What the macros expand to. Not part of the API.
#[doc(hidden)]
pub mod __private {
    pub use crate::protocol::{Engine, Method, introduce, mount, no_such_method};

    pub mod protobuf {
        pub use crate::protobuf::{
            Bytes, call, decode, decode_request, encode_call, encode_response,
        };
    }

    pub mod writable {
        pub use crate::writable::engine::{
            call, encode_response, read_arguments, unsuitable_arguments,
        };
    }
}
