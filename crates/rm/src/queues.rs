//! Reading the queue file again: when an administrator asks, and when `fair-scheduler.xml` changes.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use ironwool_model::{Refusal, RefusalKind};
use ironwool_rm_core::Snapshot;
use ironwool_settings::{FileStamp, RmSettings};
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use crate::desk::Desk;

pub(crate) const UNCHANGED: &str = "The queues stay as they were";

/// A change is acted on once the file has stood still for this long, so none is read half-written.
const LOOK_INTERVAL: Duration = Duration::from_secs(1);

/// Held from reading a file to applying it, so that an older version never follows a newer one.
static TURN: Mutex<()> = Mutex::const_new(());

/// Applies all of the site's queue file as it is now, or none of it.
pub(crate) async fn refresh(desk: Desk) -> Result<(), Refusal> {
    let _turn = TURN.lock().await;
    let refuse = |why| RefusalKind::General.because(format!("{UNCHANGED}: {why}"));
    if desk.settings.queue_source.store().is_some() {
        let why = "The queues are changed through scheduler-conf, and not by their file: see \
                   yarn.scheduler.configuration.store.class";
        return Err(RefusalKind::General.because(why));
    }
    let fresh = desk.read_again(UNCHANGED, RmSettings::with_fresh_queues).await?;
    let (rules, root) = (fresh.scheduling, fresh.queues);
    let applied = desk.core.ask(move |cluster| cluster.refresh_queues(rules, root)).await?;
    let locate =
        |queue: Option<&str>, why| fresh.queue_source.error(queue.unwrap_or_default(), why);
    applied.map_err(|why| refuse(locate(why.queue(), why.to_string())))?;
    fresh.findings.iter().for_each(|finding| tracing::warn!(target: "settings", "{finding}"));
    tracing::info!(target: "settings", "the queues were refreshed");
    Ok(())
}

/// The settings for a term: the site's, with the queues that earlier terms have stored.
pub(crate) fn restored(
    settings: Arc<RmSettings>,
    stored: &Snapshot,
) -> Result<Arc<RmSettings>, String> {
    let Some(changed) = stored.queue_settings() else { return Ok(settings) };
    let version = changed.version;
    if !settings.queue_source.store().is_some_and(|store| store.is_durable) {
        tracing::warn!(
            target: "settings",
            "the stored queue settings (version {version}) are ignored: see \
             yarn.scheduler.configuration.store.class"
        );
        return Ok(settings);
    }
    tracing::info!(target: "settings", "the queues are the stored ones (version {version}), not the file's");
    let unfit = |why| format!("the stored queue settings do not fit the site's files: {why}");
    settings.with_queue_settings(changed).map(Arc::new).map_err(unfit)
}

/// Refreshes the queues whenever the fair scheduler's file changes, until `stop`.
pub(crate) fn watch(desk: &Desk, stop: CancellationToken) {
    if let Some((path, stamp)) = desk.settings.queue_source.watched() {
        let watching = follow(desk.clone(), path.to_owned(), stamp);
        tokio::spawn(stop.run_until_cancelled_owned(watching));
    }
}

async fn follow(desk: Desk, path: PathBuf, mut tried: FileStamp) {
    let mut seen = tried;
    loop {
        tokio::time::sleep(LOOK_INTERVAL).await;
        let file = path.clone();
        let Ok(stamp) = tokio::task::spawn_blocking(move || FileStamp::of(&file)).await else {
            return;
        };
        if std::mem::replace(&mut seen, stamp) == stamp && stamp != tried {
            tried = stamp;
            if stamp.is_missing() {
                let file = path.display();
                tracing::error!(target: "settings", "{UNCHANGED}: {file} is gone");
            } else if let Err(refusal) = refresh(desk.clone()).await {
                tracing::error!(target: "settings", "{}", refusal.message);
            }
        }
    }
}
