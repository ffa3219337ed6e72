//! Why a NodeManager does not start, or does not go on.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use ironwool_hadoop_rpc::CallError;
use ironwool_model::Escaped;

/// An error that ends the daemon.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its variant and fields are")]
pub enum Error {
    #[error("cannot listen on {address} ({key}): {cause}")]
    Listen { key: &'static str, address: String, cause: Arc<io::Error> },
    #[error("cannot use the folder {} ({key}): {cause}", path.display())]
    Folder { key: &'static str, path: PathBuf, cause: Arc<io::Error> },
    #[error("{key}: {why}")]
    Setting { key: &'static str, why: String },
    #[error(transparent)]
    Login(#[from] ironwool_access::LoginError),
    #[error(transparent)]
    Web(#[from] ironwool_web::SetupError),
    #[error("cannot start a thread: {0}")]
    Thread(Arc<io::Error>),
    #[error("{0}")]
    Launcher(Arc<ironwool_launcher::Error>),
    #[error("a container of a newer release is in the way: {0}")]
    NewerContainer(Arc<ironwool_launcher::RecordError>),
    #[error("the launcher was told to end by someone else")]
    LauncherEnded,
    #[error("the usher, which starts the node's helpers as their users, has died")]
    UsherEnded,
    #[error("gave up on the ResourceManager after {} s: {cause}", waited.as_secs())]
    Unreachable { waited: Duration, cause: CallError },
    #[error("the ResourceManager refused the registration: {0}")]
    Refused(CallError),
    #[error("the ResourceManager told this node to shut down: {}", Escaped(.0))]
    Dismissed(String),
    #[error("the ResourceManager turned this node away: {}", Escaped(.0))]
    TurnedAway(String),
    #[error("the task that holds the node's state has failed")]
    Crashed,
}

impl Error {
    pub(crate) fn thread(cause: io::Error) -> Self {
        Self::Thread(cause.into())
    }
}

impl From<ironwool_launcher::Error> for Error {
    fn from(cause: ironwool_launcher::Error) -> Self {
        Self::Launcher(cause.into())
    }
}
