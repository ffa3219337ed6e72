//! Starts containers, owns every process that they make, and reports their ends.
//!
//! ```text
//! NodeManager ── socket ── launcher ── socket ── supervisor ── bash script ── ...
//!                                  └── socket ── deputy ── socket ── supervisor ── bash script ── ...
//! ```
//!
//! The NodeManager calls [`spawn()`], and the program that it names calls [`serve`]. The launcher has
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
//!
//! # Trust
//!
//! Where containers run as their users, the NodeManager is started as root. It starts the launcher
//! and the [`Usher`], hands each a [`Charter`], and gives up root before it opens a port. Those two
//! and their children are then the node's only root. No socket of theirs is open to anybody but the
//! NodeManager, and no binary is setuid.
//!
//! | Party | Is trusted with | Cannot |
//! |---|---|---|
//! | Root's site files and this binary | everything | |
//! | The NodeManager | running anything as an account that the [`Rules`] admit, and reading such accounts' job folders | become root or another account, or have root write outside its own folders |
//! | A container, or a helper that runs as its user | that account's files | read another account's job folders, or lead the node anywhere by a link |
//!
//! - A request names a submitter and never an account's number. Each start looks the name up again.
//! - A start's id must be a container's, and each of its paths the one that the id and the user
//!   lead to on the charter's disks. No link is followed below a disk: see [`Place`].
//! - Root writes only in folders that the NodeManager owns, and there only exit records, their
//!   sockets, and the empty folders `usercache/USER` and `APP`, which it gives to the user.
//! - Inside those, all is opened, made and deleted with the user's rights. The usher starts the
//!   helpers that do so: three subcommands of its own program, with the charter's environment.

mod cgroup;
mod channel;
mod children;
mod client;
mod deputy;
mod descendants;
mod exit;
mod fork;
mod gauge;
mod inheritance;
mod launch;
mod limits;
mod mark;
mod messages;
mod place;
mod privilege;
mod procfs;
mod record;
mod server;
mod socket;
mod spawn;
mod strays;
mod supervisor;
mod warden;

pub use cgroup::{CgroupPlan, Cgroups, Controller};
pub use client::{Error, Events, Requests, spawn};
pub use exit::{Cause, Consumer, Evidence, Excess, Exit, Status};
pub use limits::{Allowance, Device, Limits, Usage};
pub use messages::{Event, Failure, Launch, PID_VARIABLE, Past, Step};
pub use place::{Place, enter, pinned};
pub use privilege::{
    Account, Charter, Errand, Helper, Leash, Principal, Rules, Usher, serve_usher,
};
pub use record::{RecordError, read_exit_record, reset_exit_record};
pub use server::serve;
pub use strays::{Strays, end_strays};
