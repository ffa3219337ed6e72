//! The NodeManager daemon.
//!
//! One task owns the [core](ironwool_nm_core) and never waits. Calls from masters, heartbeats, file
//! work, downloads and the launcher's events all happen beside it, and reach it as messages.
//!
//! The one thing that it does itself is to append the core's records to the journal, which is never
//! synced. It does so before it acts on them or answers anybody.
//!
//! The program that starts a [`NodeManager`] must have these hidden subcommands, which the daemon
//! runs as children:
//!
//! | Subcommand | Body |
//! |---|---|
//! | `launcher` | [`ironwool_launcher::serve`] |
//! | `usher` | [`ironwool_launcher::serve_usher`] |
//! | `localizer` | [`serve_localizer`] |
//! | `uploader` | [`serve_uploader`] |
//! | `caretaker` | [`serve_caretaker`] |

#![warn(missing_docs)]

mod aggregation;
mod children;
mod claim;
mod containment;
mod credentials;
mod daemon;
mod driver;
mod error;
mod handle;
mod health;
mod http;
mod janitor;
mod launch;
mod layout;
mod localizer;
mod log_files;
mod machine_use;
mod monitoring;
mod own_marks;
mod processes;
mod recovery;
mod rpc;
mod services;
mod startup;
mod tracker;
mod users;

pub use aggregation::serve_uploader;
pub use daemon::NodeManager;
pub use error::Error;
pub use localizer::serve_localizer;
pub use users::serve_caretaker;
