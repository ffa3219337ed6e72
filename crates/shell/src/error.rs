//! What keeps a job from running, or its master from serving it.

use std::io;

/// A failure other than that of the job's own command. It displays as one line.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A call to the cluster failed.
    #[error(transparent)]
    Cluster(#[from] ironwool_client::Error),
    /// The job cannot run as it is described.
    #[error("{0}")]
    Refused(String),
    /// The client and the master do not understand each other.
    #[error("cannot read {what}: {cause}")]
    Unreadable {
        /// The job's description, or the master's journal.
        what: &'static str,
        /// What is wrong with it.
        cause: String,
    },
    /// The operating system said no.
    #[error("cannot {action}: {cause}")]
    System {
        /// What was tried.
        action: &'static str,
        /// What it said.
        cause: io::Error,
    },
}

impl Error {
    pub(crate) fn system(action: &'static str) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::System { action, cause }
    }
}
