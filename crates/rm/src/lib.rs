//! The ResourceManager daemon: the sockets, clock and store around `ironwool-rm-core`.
//!
//! One task owns the core (`event_loop`). Connections' tasks decode, look up users, pass it a
//! call, and sign and encode the answer.
//!
//! The core lasts for one `term`. With its state in ZooKeeper, the daemon is a standby between
//! terms (`succession`); otherwise it has just one.

mod audit;
mod config;
mod daemon;
mod desk;
mod dispatch;
mod event_loop;
mod http;
mod launch;
mod monitoring;
mod notices;
mod operations;
mod own_tokens;
mod ports;
mod queues;
mod racks;
mod renewer;
mod reservations;
mod rpc;
mod seat;
mod signing;
mod succession;
mod term;
mod timeline;

pub use daemon::{Addresses, Error, ResourceManager};
