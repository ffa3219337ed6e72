//! Checks one folder again and again. Never more than one check of it is under way, so a disk that
//! hangs costs one thread.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use ironwool_settings::DiskChecks;
use tokio::sync::watch;
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};

use super::probe::{hung_for, probe};
use super::{Condition, Disks, Role};
use crate::claim::{Claim, Locks};
use crate::layout::Layout;
use crate::recovery::{leftovers, supervisors};

/// Gives every folder its first verdict. It blocks, for no longer than one check may take.
pub(crate) fn check_at_start(disks: &Disks, checks: DiskChecks) {
    let found = all_at_once(disks.paths(), checks.timeout, move |path| probe(path, &checks, true));
    for (disk, found) in found.into_iter().enumerate() {
        disks.note(
            disk,
            found.map_or_else(|| hung_for(checks.timeout), Option::unwrap_or_default),
            0,
        );
    }
}

/// Does `work` for each folder on a thread of its own. One that is not done in time gives `None`.
pub(crate) fn all_at_once<T: Send + 'static>(
    folders: &[PathBuf],
    patience: Duration,
    work: impl Fn(&Path) -> T + Clone + Send + 'static,
) -> Vec<Option<T>> {
    let began = Instant::now();
    let start = |folder: &PathBuf| {
        let (done, outcome) = mpsc::channel();
        let (own_work, own_folder, own_done) = (work.clone(), folder.clone(), done.clone());
        if thread::Builder::new().spawn(move || drop(own_done.send(own_work(&own_folder)))).is_err()
        {
            let _ = done.send(work(folder));
        }
        outcome
    };
    let outcomes = Vec::from_iter(folders.iter().map(start));
    outcomes
        .iter()
        .map(|it| it.recv_timeout(patience.saturating_sub(began.elapsed())).ok())
        .collect()
}

#[derive(Clone)]
pub(super) struct Watcher {
    disk: usize,
    checks: DiskChecks,
    layout: Arc<Layout>,
    locks: Weak<Locks>,
    requests: watch::Receiver<u64>,
    /// It has been out since the start, so all that it holds is of earlier runs.
    is_unclaimed: bool,
}

impl Watcher {
    pub(super) fn new(
        disk: usize,
        checks: DiskChecks,
        layout: &Arc<Layout>,
        claim: &Claim,
    ) -> Self {
        let (disks, locks) = (&layout.disks, Arc::downgrade(&claim.locks));
        let is_unclaimed = !disks.condition(disk).is_reachable();
        Self {
            disk,
            checks,
            layout: layout.clone(),
            locks,
            requests: disks.requests(),
            is_unclaimed,
        }
    }

    pub(super) async fn run(mut self) {
        let disks = self.layout.disks.clone();
        loop {
            tokio::select! {
                () = sleep(self.checks.interval) => {}
                _ = self.requests.changed() => {}
            }
            let (request, was) = (*self.requests.borrow_and_update(), disks.condition(self.disk));
            let (own, earlier) = (self.clone(), was.clone());
            let mut check = spawn_blocking(move || own.check(&earlier));
            let found = match timeout(self.checks.timeout, &mut check).await {
                Ok(found) => found,
                Err(_) => {
                    disks.note(self.disk, hung_for(self.checks.timeout), request);
                    check.await
                }
            };
            let condition = found.ok().flatten().unwrap_or(was);
            self.is_unclaimed &= !condition.is_reachable();
            disks.note(self.disk, condition, request);
        }
    }

    fn check(&self, was: &Condition) -> Option<Condition> {
        let path = &self.layout.disks.paths()[self.disk];
        let mut found = probe(path, &self.checks, !matches!(was, Condition::Full(_)))?;
        let locks = self.locks.upgrade()?;
        if found.is_reachable()
            && !was.is_reachable()
            && let Err(error) = self.take_back(path, &locks)
        {
            found = Condition::Failed(error.to_string());
        }
        if !found.is_reachable() {
            // An open file would keep the disk from being unmounted.
            locks.release(path);
        }
        Some(found)
    }

    fn take_back(&self, path: &Path, locks: &Locks) -> io::Result<()> {
        let is_local = self.layout.disks.of(Role::Local).contains(&self.disk);
        self.layout.users.check_folder(path)?;
        locks.retake(path, is_local)?;
        if is_local && self.is_unclaimed {
            supervisors::end_all_on(&self.layout, &[path.to_owned()]);
            self.layout.remove_leftovers(&leftovers::all_on(path))?;
        }
        Ok(())
    }
}
