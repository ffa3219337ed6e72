//! YARN on the wire: typed clients and services for its protocols, its tokens, and the Java
//! exceptions that stand for each kind of refusal.
//!
//! Every signature here takes and gives [`ironwool_model`] values. The protobuf messages, declared
//! in `proto/`, stay inside this crate.

#![warn(missing_docs)]

mod convert;
mod exceptions;
mod protocols;
mod requests;
mod reservation_requests;
pub mod rest;
mod stored;
mod tokens;

#[allow(unreachable_pub, clippy::all)]
mod pb {
    include!(concat!(env!("OUT_DIR"), "/yarn.rs"));
}

pub use convert::InvalidMessage;
pub use exceptions::{YARN_EXCEPTION, exception_of, refusal_of};
pub use protocols::*;
pub use requests::*;
pub use reservation_requests::*;
pub use stored::{Stored, submission_from_bytes, submission_to_bytes};
pub use tokens::*;
