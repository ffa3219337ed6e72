//! Keeps calls that block off the runtime's own threads.

use crate::Error;

/// Runs a call that may wait for a KDC, a name server or a file.
pub(crate) async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    let outcome = tokio::task::spawn_blocking(work).await;
    outcome.map_err(|error| Error::new(format!("a Kerberos call did not finish: {error}")))?
}
