//! Files that jobs name by URL: where they are, how they reach a node's disk, and how they leave it.
//!
//! Everything here blocks, for as long as a file system does. Requests and outcomes are plain
//! values, so that a daemon can hand the work to a child process.

mod access;
mod backend;
mod blocking;
mod error;
mod fetch;
mod file_system;
mod hdfs;
mod http;
mod local;
mod output;
mod remove;
mod s3;
mod source;
pub mod tfile;
mod transport;
mod untar;
mod unzip;
mod url;

pub use access::{Access, Proof};
pub use error::{FetchError, Problem};
pub use fetch::{Fetch, Fetched, Treatment, fetch, temporary_folder};
pub use file_system::{Create, FileKind, FileStatus, FileSystem, Reader, Writer};
pub use output::Limits;
pub use remove::remove_tree;
pub use url::FileUrl;
