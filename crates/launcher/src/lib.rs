//! Starts containers, owns every process that they make, and reports their ends.
//!
//! ```text
//! NodeManager ── socket ── launcher ── socket ── supervisor ── bash script ── ...
//!                                  └── socket ── deputy ── socket ── supervisor ── bash script ── ...
//! ```
//!
//! The NodeManager calls [`spawn`], and the program that it names calls [`serve`]. The launcher has
//! one thread, so it can fork safely and cheaply. It forks a child for each container, and the lock
//! of the container's exit record tells the child what it is: the supervisor, or the deputy of one
//! that an earlier launcher has left. So a start is safe to repeat, and adoption is just a start.
//!
//! Each layer has a session of its own, and cleans up after its neighbours:
//!
//! | Who ends | What follows |
//! |---|---|
//! | A container's main process | Its supervisor ends the rest of the tree, writes the exit record, and reports |
//! | A supervisor | Its launcher or its deputy kills the tree, and the container is reported |
//! | A deputy | The launcher forks another |
//! | The launcher | Each supervisor kills its tree, unless that is [lasting](Launch::is_lasting); [`Events::recv`] fails |
//! | The NodeManager | The same, and the launcher exits after its last supervisor |
//! | A supervisor and its launcher at once | The main process dies too. The next start of the container, or [`end_strays`], finds the rest by a mark that they inherit |
//!
//! A supervisor also holds its container to its [`Limits`], with the node's [`Cgroups`] where it has any.
//!
//! The launcher and its children block all signals that can be blocked. A SIGTERM sent to every
//! process of a service thus leaves them to finish their work.

mod cgroup;
mod channel;
mod children;
mod client;
mod deputy;
mod descendants;
mod exit;
mod gauge;
mod inheritance;
mod launch;
mod limits;
mod mark;
mod messages;
mod record;
mod server;
mod socket;
mod strays;
mod supervisor;
mod warden;

pub use cgroup::{CgroupPlan, Cgroups, Controller};
pub use client::{Error, Events, Requests, spawn};
pub use exit::{Cause, Consumer, Evidence, Excess, Exit, Status};
pub use limits::{Allowance, Device, Limits, Usage};
pub use messages::{Event, Failure, Launch, Past, Step};
pub use record::{RecordError, read_exit_record, reset_exit_record};
pub use server::serve;
pub use strays::{Strays, end_strays};
