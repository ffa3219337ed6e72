//! The ResourceManager daemon: the sockets, clock and store around `ironwool-rm-core`.
//!
//! One task owns the core ([`event_loop`]). Connections' tasks decode, look up users, pass it a
//! call, and sign and encode the answer.

mod audit;
mod config;
mod daemon;
mod desk;
mod event_loop;
mod http;
mod launch;
mod racks;
mod rpc;
mod signing;

pub use daemon::{Addresses, Error, ResourceManager};
