//! Files that jobs name by URL: where they are, how they reach a node's disk, and how they leave it.
//!
//! Everything here blocks, for as long as a file system does. Requests and outcomes are plain
//! values, so that a daemon can hand the work to a child process.

mod error;
mod fetch;
mod file_system;
mod local;
mod output;
mod remove;
mod untar;
mod unzip;
mod url;

pub use error::{FetchError, Problem};
pub use fetch::{Fetch, Fetched, Treatment, fetch, temporary_folder};
pub use file_system::{FileKind, FileStatus, FileSystem, Source, file_system};
pub use output::Limits;
pub use remove::remove_tree;
pub use url::FileUrl;
