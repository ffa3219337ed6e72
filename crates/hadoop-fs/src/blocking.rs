//! Runs the async clients of remote file systems for callers that block.

use std::io::{self, ErrorKind};
use std::panic::AssertUnwindSafe;
use std::sync::LazyLock;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::runtime::{Builder, Runtime};

/// How long one step may take. It leaves time for a NameNode's failover.
const PATIENCE: Duration = Duration::from_secs(180);

/// Started on first use, and never stopped: the HDFS client keeps its connections to DataNodes in a
/// cache of the whole process.
static RUNTIME: LazyLock<io::Result<Runtime>> = LazyLock::new(|| {
    Builder::new_multi_thread().worker_threads(1).thread_name("file-systems").enable_all().build()
});

pub(crate) fn runtime() -> io::Result<&'static Runtime> {
    RUNTIME.as_ref().map_err(|cause| io::Error::other(format!("no thread to run on: {cause}")))
}

/// Waits for one step, such as a call or the next piece of a file.
pub(crate) fn wait<T>(step: impl Future<Output = T>) -> io::Result<T> {
    // The HDFS client panics at some malformed replies and tokens.
    let step = AssertUnwindSafe(step).catch_unwind();
    match runtime()?.block_on(async { tokio::time::timeout(PATIENCE, step).await }) {
        Ok(Ok(outcome)) => Ok(outcome),
        Ok(Err(_)) => {
            Err(io::Error::new(ErrorKind::InvalidData, "a reply or a token is malformed"))
        }
        Err(_) => Err(io::Error::new(ErrorKind::TimedOut, format!("no answer in {PATIENCE:?}"))),
    }
}
