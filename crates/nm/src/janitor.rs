//! A thread that deletes files, one tree after another, so that nothing else waits for it.

use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::thread;

use ironwool_model::Escaped;
use ironwool_nm_core::Removal;
use tokio::sync::oneshot;

use crate::Error;
use crate::layout::Layout;

/// Each entry of its queue stands for files on disk, which is what bounds it.
#[derive(Clone, Debug)]
pub(crate) struct Janitor(mpsc::Sender<Chore>);

#[derive(Debug)]
enum Chore {
    Remove(Vec<PathBuf>),
    RemoveIfEmpty(Vec<PathBuf>),
    Report(oneshot::Sender<()>),
}

impl Janitor {
    /// The thread ends with the last clone.
    pub(crate) fn start(layout: Arc<Layout>) -> Result<Self, Error> {
        let (sender, chores) = mpsc::channel();
        let work = move || chores.into_iter().for_each(|chore| carry_out(&layout, chore));
        thread::Builder::new().name("janitor".to_owned()).spawn(work).map_err(Error::thread)?;
        Ok(Self(sender))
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

    /// Waits until all that was asked so far is done.
    pub(crate) async fn catch_up(&self) {
        let (done, wait) = oneshot::channel();
        let _ = self.0.send(Chore::Report(done));
        let _ = wait.await;
    }
}

fn carry_out(layout: &Layout, chore: Chore) {
    match chore {
        Chore::Remove(paths) => {
            if let Err(error) = layout.remove(&paths) {
                tracing::warn!("{}", Escaped(&error.to_string()));
            }
        }
        Chore::RemoveIfEmpty(folders) => {
            folders.iter().for_each(|folder| drop(std::fs::remove_dir(folder)))
        }
        Chore::Report(done) => drop(done.send(())),
    }
}
