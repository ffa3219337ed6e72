//! `run`, `dev`, `shell` and `unmanaged`, as a user meets them.

mod endings;
mod exits;
mod failures;
mod output;
mod run;
pub(crate) mod sandbox;
mod shell;
mod staging;
