//! What can go wrong, each with its cause and, where there is one, its remedy.

use std::io;

use ironwool_hadoop_fs::FileUrl;
use ironwool_hadoop_rpc::CallError;

use crate::JobId;

/// The result of every call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a job could not be submitted or asked about. The text may hold what users and peers wrote.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A key has a value that cannot be used.
    #[error(transparent)]
    Setting(#[from] ironwool_hadoop_conf::Error),
    /// The job lacks something, or contradicts itself.
    #[error("{0}")]
    Invalid(String),
    /// Submitting the job would mean running its Java code.
    #[error("{0}; submit this job with Apache's Java client (`yarn jar`, or `mapred job -submit`)")]
    NeedsJava(String),
    /// The input is missing, or cannot be split.
    #[error("{0}")]
    Input(String),
    /// The job would overwrite something.
    #[error("Output directory {0} already exists")]
    OutputExists(FileUrl),
    /// A file could not be read or written. The error names it.
    #[error(transparent)]
    File(#[from] io::Error),
    /// The staging folder is not the user's to write.
    #[error(
        "{user} may not write the staging folder {folder}: {cause}; have its administrator make \
         that folder with the owner {user}, or set yarn.app.mapreduce.am.staging-dir to a folder \
         that {user} may write"
    )]
    Staging {
        /// The user's folder for all their jobs.
        folder: FileUrl,
        /// Who submits.
        user: String,
        /// What stands in the way.
        cause: String,
    },
    /// The ResourceManager did not answer, or said no.
    #[error(transparent)]
    Cluster(#[from] ironwool_client::Error),
    /// The ResourceManager may have the job although it did not say so. The staged files stay.
    #[error("{job} may have been submitted, and its staged files stay: {cause}")]
    Unconfirmed {
        /// The job.
        job: JobId,
        /// Why there is no answer.
        cause: ironwool_client::Error,
    },
    /// The job's master or the history server did not answer, or said no.
    #[error(transparent)]
    Call(#[from] CallError),
    /// Nobody knows the job.
    #[error("cannot find {job}: {why}")]
    NotFound {
        /// The job.
        job: JobId,
        /// Who was asked, and what they said.
        why: String,
    },
    /// Only a job's running master can do what was asked.
    #[error("{job} has no master to ask: {why}")]
    NoMaster {
        /// The job.
        job: JobId,
        /// What became of the master.
        why: String,
    },
}

impl Error {
    /// Whether the job is in no state for an order, or its master said no to it.
    pub fn is_refusal(&self) -> bool {
        matches!(self, Self::NoMaster { .. } | Self::Call(CallError::Remote { .. }))
    }

    pub(crate) fn of_submission(job: JobId, cause: ironwool_client::Error) -> Self {
        use ironwool_client::Error::{Invalid, NotAccepted, Refused};
        match cause {
            Invalid(_) | Refused { .. } | NotAccepted { .. } => Self::Cluster(cause),
            _ => Self::Unconfirmed { job, cause },
        }
    }
}
