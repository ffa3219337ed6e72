//! The distributed shell: runs one command in many containers, and brings their output home.
//!
//! A client describes a [`Job`] and [`run`]s it. That submits an application whose master is the
//! client's own binary, which must call [`serve_master`] when given the word [`MASTER_WORD`]. The
//! master asks for the containers, and keeps a journal of their starts and ends on its stdout. The
//! client follows that journal, and the containers' own logs, through the nodes' web servers. So it
//! needs no port of its own, and works on Apache's cluster as on Ironwool's.

#![warn(missing_docs)]

mod client;
mod console;
mod error;
mod job;
mod journal;
mod master;
mod pipes;
mod plan;
mod text;

pub use client::{Outcome, run};
pub use console::Console;
pub use error::Error;
pub use job::{Attachment, Job, Placement, Work};
pub use master::serve_master;
pub use pipes::run_piped;

/// The one argument with which a node starts the master's binary.
pub const MASTER_WORD: &str = "shell-master";
/// The first argument with which a container starts that binary, which must then call
/// [`run_piped`] with the words that follow `--`.
pub const PIPES_WORD: &str = "shell-pipes";
