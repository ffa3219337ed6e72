//! Deletes files, one tree after another, so that nothing else waits for it.

use std::path::PathBuf;
use std::sync::Arc;

use ironwool_model::Escaped;
use ironwool_nm_core::Removal;
use tokio::sync::{mpsc, oneshot};
use tokio::task::spawn_blocking;

use crate::layout::Layout;

/// So many paths wait for disks that have failed. The next start clears away any others.
const MAX_POSTPONED: usize = 20_000;

/// Each entry of its queue stands for files on disk, which is what bounds it.
#[derive(Clone, Debug)]
pub(crate) struct Janitor(mpsc::UnboundedSender<Chore>);

#[derive(Debug)]
enum Chore {
    Remove(Vec<PathBuf>),
    RemoveIfEmpty(Vec<PathBuf>),
    Report(oneshot::Sender<()>),
}

impl Janitor {
    /// Its task ends with the last clone.
    pub(crate) fn start(layout: Arc<Layout>) -> Self {
        let (sender, chores) = mpsc::unbounded_channel();
        tokio::spawn(Worker { layout, postponed: Vec::new() }.run(chores));
        Self(sender)
    }

    pub(crate) fn remove(&self, paths: Vec<PathBuf>) {
        let _ = self.0.send(Chore::Remove(paths));
    }

    pub(crate) fn clear(&self, layout: &Layout, removal: &Removal) {
        self.remove(layout.paths_of(removal));
        if let Removal::ContainerLogs(containers) = removal
            && let Some(container) = containers.first()
        {
            let folders = layout.paths_of(&Removal::Logs(container.application()));
            let _ = self.0.send(Chore::RemoveIfEmpty(folders));
        }
    }

    /// Waits until all that was asked so far is done, but for what lies on failed disks.
    pub(crate) async fn catch_up(&self) {
        let (done, wait) = oneshot::channel();
        let _ = self.0.send(Chore::Report(done));
        let _ = wait.await;
    }
}

struct Worker {
    layout: Arc<Layout>,
    postponed: Vec<PathBuf>,
}

impl Worker {
    async fn run(mut self, mut chores: mpsc::UnboundedReceiver<Chore>) {
        let disks = self.layout.disks.clone();
        let mut findings = disks.subscribe();
        loop {
            let chore = tokio::select! {
                chore = chores.recv() => chore,
                _ = findings.changed(), if !self.postponed.is_empty() => {
                    Some(Chore::Remove(std::mem::take(&mut self.postponed)))
                }
            };
            match chore {
                Some(Chore::Remove(paths)) => self.remove(paths).await,
                Some(Chore::RemoveIfEmpty(mut folders)) => {
                    folders.retain(|folder| disks.can_reach(folder));
                    let guard = disks.guard(&folders);
                    let remove =
                        move || folders.iter().for_each(|it| drop(std::fs::remove_dir(it)));
                    guard.run(spawn_blocking(remove)).await;
                }
                Some(Chore::Report(done)) => drop(done.send(())),
                None => return,
            }
        }
    }

    async fn remove(&mut self, mut paths: Vec<PathBuf>) {
        let disks = &self.layout.disks;
        loop {
            self.postponed.extend(paths.extract_if(.., |path| !disks.can_reach(path)));
            self.postponed.truncate(MAX_POSTPONED);
            if paths.is_empty() {
                return;
            }
            let (layout, own) = (self.layout.clone(), paths.clone());
            match disks.guard(&paths).run(spawn_blocking(move || layout.remove(&own))).await {
                Some(Ok(Err(error))) => return tracing::warn!("{}", Escaped(&error.to_string())),
                Some(_) => return,
                // Once more, without the disk that hangs.
                None => {}
            }
        }
    }
}
