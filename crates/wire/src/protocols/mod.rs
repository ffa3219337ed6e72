//! The protocols, each as a typed client and a service trait.
//!
//! A method is marked `idempotent` where Apache's clients repeat it after a lost connection. That
//! includes the heartbeats, whose response ids make a repeat harmless.

mod admin;
mod client;
mod containers;
mod explanations;
mod history;
mod long_polls;
mod master;
mod tracker;

pub use admin::*;
pub use client::*;
pub use containers::*;
pub use explanations::*;
pub use history::*;
pub use long_polls::*;
pub use master::*;
pub use tracker::*;
