//! What the HTTP servers of both daemons share: serving within bounds, reading a request's caller,
//! query and body, errors in Apache's shape, and keeping users' text as text in pages.

#![warn(missing_docs)]

mod admission;
mod assets;
mod browsers;
mod caller;
mod connection;
mod error;
mod head;
pub mod html;
mod identity;
mod json;
mod nesting;
mod openapi;
mod page;
mod security;
mod server;
mod stall;
mod table;
mod tally;
#[cfg(test)]
mod tests;
mod xml;

pub use assets::assets;
pub use browsers::is_change;
pub use caller::{Authentication, Caller};
pub use error::WebError;
pub use head::{Origin, Query, parse};
pub use identity::DelegationTokens;
pub use json::{JsonBody, JsonReply};
pub use openapi::{About, Document};
pub use page::{Banner, Page};
pub use security::{Security, SetupError};
pub use server::{Options, Server};
pub use table::{Route, Routes, Table};
pub use xml::{Form, ListWriter};
