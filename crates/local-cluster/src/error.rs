//! Why a local cluster does not start, go on, or end cleanly.

use std::io;
use std::path::PathBuf;

use crate::cluster::MAX_NODES;

/// A failure of a local cluster.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its variant and fields are")]
pub enum Error {
    #[error("a local cluster has from 1 to {MAX_NODES} nodes, not {0}")]
    NodeCount(usize),
    #[error("{0} cannot be set: a local cluster chooses its own addresses and folders")]
    ReservedKey(String),
    #[error("cannot {action} {}: {cause}", path.display())]
    Folder { action: &'static str, path: PathBuf, cause: io::Error },
    #[error(transparent)]
    Settings(#[from] ironwool_settings::Error),
    #[error("the ResourceManager failed: {0}")]
    ResourceManager(ironwool_rm::Error),
    #[error("a NodeManager failed: {0}")]
    NodeManager(ironwool_nm::Error),
}
