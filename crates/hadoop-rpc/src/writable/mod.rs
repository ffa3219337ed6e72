//! Hadoop's Writable serialization: the primitives of token identifiers and credentials files, and the values of
//! [`writable_protocol!`](crate::writable_protocol).

pub(crate) mod engine;
mod object;
mod reader;
mod writer;

pub use object::{Object, Text, Writable};
pub use reader::{DecodeError, Reader};
pub use writer::{EncodeError, Writer};
