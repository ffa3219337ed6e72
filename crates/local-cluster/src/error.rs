//! Why a local cluster does not start, go on, or end cleanly.

use std::io;
use std::path::PathBuf;

use crate::cluster::MAX_NODES;

/// Boxed, so that the daemons' own errors are no part of this crate's interface.
type Cause = Box<dyn std::error::Error + Send + Sync>;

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
    #[non_exhaustive]
    Folder { action: &'static str, path: PathBuf, cause: io::Error },
    #[error(transparent)]
    Settings(Cause),
    #[error("the ResourceManager failed: {0}")]
    ResourceManager(Cause),
    #[error("a NodeManager failed: {0}")]
    NodeManager(Cause),
}

impl Error {
    pub(crate) fn settings(cause: ironwool_settings::Error) -> Self {
        Self::Settings(cause.into())
    }

    pub(crate) fn resource_manager(cause: ironwool_rm::Error) -> Self {
        Self::ResourceManager(cause.into())
    }

    pub(crate) fn node_manager(cause: ironwool_nm::Error) -> Self {
        Self::NodeManager(cause.into())
    }
}
