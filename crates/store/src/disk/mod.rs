//! The store on a local disk: a redb file, and a journal of the latest commits beside it. A commit
//! returns once it is synced.

mod files;
mod journal;
mod tables;

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use ironwool_model::ApplicationId;
use ironwool_rm_core::{Archived, Record};

use self::files::Files;
use crate::format::{self, Change};
use crate::{ArchiveRules, Opened, Store, StoreError};

const FILE_NAME: &str = "ironwool-rm-state.redb";
/// What Apache's LevelDB and file-system stores make in the same folder.
const APACHE_STATE: [&str; 2] = ["yarn-rm-state", "FSRMStateRoot"];
/// With less free than this, what is left is kept for the applications that are already there.
const RESERVE_BYTES: u64 = 32 << 20;
const RETRY_PAUSE: Duration = Duration::from_millis(500);
/// Shorter than a node's default expiry, since heartbeats may be waiting for the write.
const RETRY_FOR: Duration = Duration::from_secs(300);
/// How long a look at the disk's free room is trusted. The reserve outlasts that.
const ROOM_LASTS: Duration = Duration::from_millis(10);

/// A store in a folder. Only one ResourceManager at a time can have it open.
pub struct DiskStore {
    file: PathBuf,
    rules: ArchiveRules,
    /// `None` once it is closed.
    files: Mutex<Option<Files>>,
    status: Mutex<Status>,
    closing: Condvar,
}

#[derive(Default)]
struct Status {
    /// Why the write that is being retried has failed.
    failure: Option<String>,
    is_closed: bool,
    had_room_at: Option<Instant>,
}

impl DiskStore {
    /// Opens the store in this folder, or makes one. A record that cannot be read is set aside.
    pub fn open(folder: &Path, rules: ArchiveRules) -> Result<Opened<Self>, StoreError> {
        let store = Self {
            file: folder.join(FILE_NAME),
            rules,
            files: Mutex::new(None),
            status: Mutex::default(),
            closing: Condvar::new(),
        };
        let foreign =
            APACHE_STATE.iter().map(|name| folder.join(name)).filter(|path| path.exists());
        let mut warnings = Vec::from_iter(foreign.map(|path| {
            format!("{} is Apache YARN's state. It is neither read nor changed", path.display())
        }));
        let made = DirBuilder::new().recursive(true).mode(0o700).create(folder);
        made.map_err(|why| store.error(why))?;
        let opened = Files::open(&store.file, rules, &mut warnings);
        let (files, snapshot) = opened.map_err(|why| store.error(why))?;
        *store.files() = Some(files);
        Ok(Opened { store, snapshot, warnings })
    }

    fn try_commit(&self, changes: &[Change]) -> Result<(), String> {
        self.files().as_mut().ok_or("it is closed")?.commit(changes).map_err(|why| why.to_string())
    }

    fn files(&self) -> MutexGuard<'_, Option<Files>> {
        self.files.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn status(&self) -> MutexGuard<'_, Status> {
        self.status.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn error(&self, cause: impl ToString) -> StoreError {
        StoreError { place: self.file.display().to_string(), cause: cause.to_string() }
    }
}

impl Store for DiskStore {
    /// Tries again for a while, since a disk that is full mostly does not stay so.
    fn commit(&self, records: Vec<Record>) -> Result<(), StoreError> {
        let changes = Vec::from_iter(records.into_iter().map(format::encode));
        let began = Instant::now();
        loop {
            let failure = self.try_commit(&changes).err();
            let mut status = self.status();
            let is_first = status.failure.is_none();
            status.failure.clone_from(&failure);
            let Some(error) = failure.map(|why| self.error(why)) else { return Ok(()) };
            if status.is_closed || began.elapsed() > RETRY_FOR {
                return Err(error);
            }
            if is_first {
                tracing::error!(target: "store", "A write has failed, and is tried again for {RETRY_FOR:?}: {error}");
            }
            drop(self.closing.wait_timeout(status, RETRY_PAUSE));
        }
    }

    fn archived(&self, id: ApplicationId) -> Result<Option<Archived>, StoreError> {
        let read = self.files().as_ref().map(|files| files.archived(&id.to_string()));
        let value =
            read.ok_or_else(|| self.error("it is closed"))?.map_err(|why| self.error(why))?;
        let Some(value) = value else { return Ok(None) };
        let archived = format::decode_archived(&value)
            .map_err(|why| self.error(format!("cannot read the archived {id}: {why}")))?;
        Ok(archived.filter(|archived| {
            let finished = archived.record.outcome.as_ref().map(|outcome| outcome.finished);
            !self.rules.has_lapsed(finished.unwrap_or_default(), SystemTime::now().into())
        }))
    }

    fn check_room(&self) -> Result<(), StoreError> {
        match &*self.status() {
            Status { failure: Some(failure), .. } => return Err(self.error(failure)),
            Status { had_room_at: Some(then), .. } if then.elapsed() < ROOM_LASTS => return Ok(()),
            _ => {}
        }
        let disk = rustix::fs::statvfs(&self.file).map_err(|why| self.error(why))?;
        match disk.f_bavail.saturating_mul(disk.f_frsize) {
            RESERVE_BYTES.. => {
                self.status().had_room_at = Some(Instant::now());
                Ok(())
            }
            _ => {
                Err(self.error(format!("its disk has less than {} MiB free", RESERVE_BYTES >> 20)))
            }
        }
    }

    fn close(&self) {
        self.status().is_closed = true;
        self.closing.notify_all();
        // The lock is held meanwhile, so that a second caller, too, returns to a store that is free.
        let mut files = self.files();
        files.take().into_iter().for_each(Files::close);
    }
}

impl Drop for DiskStore {
    fn drop(&mut self) {
        self.close();
    }
}

#[cfg(test)]
mod tests;
