//! Deletes files, one tree after another, so that nothing else waits for it.
//!
//! Its queue never turns a deletion away. What bounds it is that the node takes no new container
//! while the janitor is far behind.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use ironwool_model::{Escaped, Refusal, RefusalKind};
use ironwool_nm_core::Removal;
use tokio::sync::{mpsc, oneshot};
use tokio::task::spawn_blocking;

use crate::layout::Layout;

/// Far more than the end of all of a node's containers at once would add.
const MAX_BACKLOG: usize = 100_000;
/// So many paths wait for disks that have failed. The next start clears away any others.
const MAX_POSTPONED: usize = 20_000;

#[derive(Clone, Debug)]
pub(crate) struct Janitor {
    chores: mpsc::UnboundedSender<Chore>,
    /// How many chores wait.
    backlog: Arc<AtomicUsize>,
    max_backlog: usize,
}

#[derive(Debug)]
enum Chore {
    Clear(Removal),
    Remove(Vec<PathBuf>),
    Report(oneshot::Sender<()>),
}

impl Janitor {
    /// Its task ends with the last clone.
    pub(crate) fn start(layout: Arc<Layout>) -> Self {
        let (chores, queue) = mpsc::unbounded_channel();
        let backlog = Arc::new(AtomicUsize::new(0));
        tokio::spawn(Worker { layout, backlog: backlog.clone(), postponed: Vec::new() }.run(queue));
        Self { chores, backlog, max_backlog: MAX_BACKLOG }
    }

    pub(crate) fn remove(&self, paths: Vec<PathBuf>) {
        self.add(Chore::Remove(paths));
    }

    pub(crate) fn clear(&self, removal: Removal) {
        self.add(Chore::Clear(removal));
    }

    /// Waits until all that was asked so far is done, but for what lies on failed disks.
    pub(crate) async fn catch_up(&self) {
        let (done, wait) = oneshot::channel();
        self.add(Chore::Report(done));
        let _ = wait.await;
    }

    /// Whether the node may take another container, whose files will have to be deleted too.
    pub(crate) fn check_backlog(&self) -> Result<(), Refusal> {
        let backlog = self.backlog.load(Ordering::Relaxed);
        if backlog < self.max_backlog {
            return Ok(());
        }
        let why = format!("{backlog} deletions wait for this node's disks, which do not keep up");
        Err(RefusalKind::General.because(why))
    }

    fn add(&self, chore: Chore) {
        self.backlog.fetch_add(1, Ordering::Relaxed);
        let _ = self.chores.send(chore);
    }
}

struct Worker {
    layout: Arc<Layout>,
    backlog: Arc<AtomicUsize>,
    postponed: Vec<PathBuf>,
}

impl Worker {
    async fn run(mut self, mut queue: mpsc::UnboundedReceiver<Chore>) {
        let mut findings = self.layout.disks.subscribe();
        loop {
            let chore = tokio::select! {
                chore = queue.recv() => {
                    let Some(chore) = chore else { return };
                    self.backlog.fetch_sub(1, Ordering::Relaxed);
                    chore
                }
                _ = findings.changed(), if !self.postponed.is_empty() => {
                    Chore::Remove(std::mem::take(&mut self.postponed))
                }
            };
            match chore {
                Chore::Clear(removal) => self.clear(&removal).await,
                Chore::Remove(paths) => self.remove(paths).await,
                Chore::Report(done) => drop(done.send(())),
            }
        }
    }

    async fn clear(&mut self, removal: &Removal) {
        self.remove(self.layout.paths_of(removal)).await;
        if let Removal::ContainerLogs(containers) = removal
            && let Some(container) = containers.first()
        {
            let folders = self.layout.paths_of(&Removal::Logs(container.application()));
            self.remove_if_empty(folders).await;
        }
    }

    async fn remove_if_empty(&self, mut folders: Vec<PathBuf>) {
        let disks = &self.layout.disks;
        folders.retain(|folder| disks.can_reach(folder));
        let guard = disks.guard(&folders);
        let remove = move || folders.iter().for_each(|it| drop(std::fs::remove_dir(it)));
        guard.run(spawn_blocking(remove)).await;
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

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_long_backlog_refuses_containers_and_loses_no_deletion() {
        let disk = tempfile::tempdir().unwrap();
        let disks = [disk.path().to_owned()];
        let layout = Arc::new(Layout::new(&disks, &disks, 0o700));
        let janitor = Janitor { max_backlog: 2, ..Janitor::start(layout) };
        // The worker shares this thread, so it does nothing until the test waits.
        let refusals = ["a", "b", "c"].map(|name| {
            let folder = disk.path().join(name);
            std::fs::create_dir(&folder).unwrap();
            janitor.remove(vec![folder]);
            janitor.check_backlog().is_err()
        });
        assert_eq!(refusals, [false, true, true]);

        janitor.catch_up().await;
        assert_eq!(disk.path().read_dir().unwrap().count(), 0);
        assert!(janitor.check_backlog().is_ok());
    }
}
