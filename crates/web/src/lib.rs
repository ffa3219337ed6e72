//! What the HTTP servers of both daemons share: serving within bounds, reading a request's caller,
//! query and body, errors in Apache's shape, and keeping users' text as text in pages.

#![warn(missing_docs)]

mod admission;
mod assets;
mod caller;
mod error;
mod head;
pub mod html;
mod json;
mod openapi;
mod page;
mod server;
mod stall;
mod table;
#[cfg(test)]
mod tests;
mod xml;

pub use assets::assets;
pub use caller::Caller;
pub use error::WebError;
pub use head::{Origin, Query, parse};
pub use json::{JsonBody, JsonReply};
pub use openapi::{About, Document};
pub use page::{Banner, Page};
pub use server::{Options, Server};
pub use table::{Route, Routes, Table};
pub use xml::{Form, ListWriter};
