//! Starts containers, owns every process that they make, and reports their ends.
//!
//! ```text
//! NodeManager ── socket ── launcher ── socket ── supervisor ── bash script ── ...
//!                                  └── socket ── supervisor ── bash script ── ...
//! ```
//!
//! The NodeManager calls [`spawn`], and the program that it names calls [`serve`]. The launcher has
//! one thread, so it can fork safely and cheaply. Each layer has a session of its own, and cleans up
//! after its neighbours:
//!
//! | Who ends | What follows |
//! |---|---|
//! | A container's main process | Its supervisor ends the rest of the tree, writes the exit record, and reports |
//! | A supervisor | The launcher inherits the tree, kills it, and reports |
//! | The launcher | Each supervisor kills its tree and writes the record; [`Events::recv`] fails |
//! | The NodeManager | The launcher has every container killed, and exits |
//!
//! The launcher and the supervisors block all signals that can be blocked. A SIGTERM sent to every
//! process of a service thus leaves them to finish their work. If a supervisor and the launcher get
//! SIGKILL together, the container's main process dies with them, but its descendants have no owner.

mod channel;
mod children;
mod client;
mod descendants;
mod exit;
mod inheritance;
mod launch;
mod messages;
mod record;
mod server;
mod supervisor;

pub use client::{Error, Events, Requests, spawn};
pub use exit::{Cause, Exit, Status};
pub use messages::{Event, Failure, Launch, Step};
pub use record::{RecordError, read_exit_record};
pub use server::serve;
