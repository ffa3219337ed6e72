//! The store in one redb file on a local disk. A commit returns once it is synced.

use std::fs::{DirBuilder, OpenOptions};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::panic;
use std::path::{Path, PathBuf};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError, RwLock};
use std::time::{Duration, Instant, SystemTime};

use ironwool_model::{ApplicationId, Timestamp};
use ironwool_rm_core::{Archived, Record, Snapshot};
use redb::{
    Database, ReadableDatabase, ReadableTable, ReadableTableMetadata, TableDefinition,
    WriteTransaction,
};

use crate::format::{self, Change, Unreadable};
use crate::{ArchiveRules, Opened, Store, StoreError};

const FILE_NAME: &str = "ironwool-rm-state.redb";
/// What Apache's LevelDB and file-system stores make in the same folder.
const APACHE_STATE: [&str; 2] = ["yarn-rm-state", "FSRMStateRoot"];
/// The core has in memory all that is read often.
const CACHE_BYTES: usize = 4 << 20;
/// With less free than this, what is left is kept for the applications that are already there.
const RESERVE_BYTES: u64 = 32 << 20;
const RETRY_PAUSE: Duration = Duration::from_millis(500);
/// Shorter than a node's default expiry, since heartbeats may be waiting for the write.
const RETRY_FOR: Duration = Duration::from_secs(300);
/// So that a commit after a long pause is not a long one.
const MAX_PRUNED_PER_COMMIT: usize = 1000;

/// What a restart loads.
const LIVE: TableDefinition<&str, &[u8]> = TableDefinition::new("live");
/// Ended applications, by id.
const ARCHIVE: TableDefinition<&str, &[u8]> = TableDefinition::new("archive");
/// Their ids, by the time of their end.
const ARCHIVE_BY_END: TableDefinition<(i64, &str), ()> = TableDefinition::new("archive-by-end");
/// What could not be read, as it was found.
const SET_ASIDE: TableDefinition<&str, &[u8]> = TableDefinition::new("set-aside");

/// A store in a folder. Only one ResourceManager at a time can have it open.
pub struct DiskStore {
    file: PathBuf,
    rules: ArchiveRules,
    /// `None` between a failed write and the next try, and once it is closed.
    database: RwLock<Option<Database>>,
    status: Mutex<Status>,
    closing: Condvar,
}

#[derive(Default)]
struct Status {
    /// Why the write that is being retried has failed.
    failure: Option<String>,
    is_closed: bool,
}

impl DiskStore {
    /// Opens the store in this folder, or makes one. A record that cannot be read is set aside.
    pub fn open(folder: &Path, rules: ArchiveRules) -> Result<Opened<Self>, StoreError> {
        let store = Self {
            file: folder.join(FILE_NAME),
            rules,
            database: RwLock::new(None),
            status: Mutex::default(),
            closing: Condvar::new(),
        };
        let foreign =
            APACHE_STATE.iter().map(|name| folder.join(name)).filter(|path| path.exists());
        let mut warnings = Vec::from_iter(foreign.map(|path| {
            format!("{} is Apache YARN's state. It is neither read nor changed", path.display())
        }));
        // The file holds the keys of all tokens.
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(folder)
            .map_err(|why| store.error(why))?;
        let created = OpenOptions::new().append(true).create(true).mode(0o600).open(&store.file);
        created.map_err(|why| store.error(why))?;
        let database = store.connect_and_verify().map_err(|why| store.error(why))?;
        let snapshot = store.load(&database, &mut warnings)?;
        *store.database.write().unwrap_or_else(PoisonError::into_inner) = Some(database);
        Ok(Opened { store, snapshot, warnings })
    }

    /// redb trusts a file that was closed cleanly, and panics on some damage to what it reads first.
    fn connect_and_verify(&self) -> Result<Database, String> {
        let verified = panic::catch_unwind(|| {
            let mut database = self.connect()?;
            database.check_integrity().map_err(|why| why.to_string())?;
            Ok(database)
        });
        verified.unwrap_or_else(|_| Err("the file is damaged".to_owned()))
    }

    fn connect(&self) -> Result<Database, String> {
        Database::builder().set_cache_size(CACHE_BYTES).create(&self.file).map_err(
            |why| match why {
                redb::DatabaseError::DatabaseAlreadyOpen => {
                    "another ResourceManager is using it".into()
                }
                other => other.to_string(),
            },
        )
    }

    fn load(
        &self,
        database: &Database,
        warnings: &mut Vec<String>,
    ) -> Result<Snapshot, StoreError> {
        let mut snapshot = Snapshot::default();
        let mut load = || -> Result<Option<String>, redb::Error> {
            let transaction = database.begin_write()?;
            let mut live = transaction.open_table(LIVE)?;
            let mut damaged = Vec::new();
            for entry in live.iter()? {
                let (key, value) = entry?;
                match format::decode(value.value()) {
                    Ok(record) => snapshot.apply(record),
                    Err(why @ Unreadable::Newer(_)) => {
                        return Ok(Some(format!("{}: {why}", key.value())));
                    }
                    Err(why) => damaged.push((key.value().to_owned(), why)),
                }
            }
            let mut set_aside = transaction.open_table(SET_ASIDE)?;
            for (key, why) in damaged {
                warnings.push(format!(
                    "The record {key} is set aside in {}: {why}",
                    self.file.display()
                ));
                if let Some(value) = live.remove(key.as_str())? {
                    set_aside.insert(key.as_str(), value.value())?;
                }
            }
            drop((live, set_aside));
            transaction.open_table(ARCHIVE)?;
            transaction.commit()?;
            Ok(None)
        };
        match load().map_err(|why| self.error(why))? {
            Some(too_new) => Err(self.error(format!("cannot read the record {too_new}"))),
            None => Ok(snapshot),
        }
    }

    /// redb refuses all use after a failed write, so the file is then opened anew.
    fn try_commit(&self, changes: &[Change]) -> Result<(), String> {
        let reading = self.database.read().unwrap_or_else(PoisonError::into_inner);
        if reading.as_ref().is_some_and(|database| self.write(database, changes).is_ok()) {
            return Ok(());
        }
        drop(reading);
        let mut database = self.database.write().unwrap_or_else(PoisonError::into_inner);
        *database = None;
        if self.status().is_closed {
            return Err("it is closed".to_owned());
        }
        self.write(database.insert(self.connect()?), changes).map_err(|why| why.to_string())
    }

    fn write(&self, database: &Database, changes: &[Change]) -> Result<(), redb::Error> {
        let transaction = database.begin_write()?;
        let mut live = transaction.open_table(LIVE)?;
        let mut has_archived = false;
        for change in changes {
            match change {
                Change::Put(key, value) => drop(live.insert(key.as_str(), value.as_slice())?),
                Change::Remove(key) => drop(live.remove(key.as_str())?),
                Change::Archive { application, finished, value } => {
                    // `0` follows `/`.
                    let (first, end) = (format!("{application}/"), format!("{application}0"));
                    live.retain_in(first.as_str()..end.as_str(), |_, _| false)?;
                    transaction
                        .open_table(ARCHIVE)?
                        .insert(application.as_str(), value.as_slice())?;
                    transaction
                        .open_table(ARCHIVE_BY_END)?
                        .insert((finished.0, application.as_str()), ())?;
                    has_archived = true;
                }
            }
        }
        drop(live);
        if has_archived {
            self.prune(&transaction)?;
        }
        Ok(transaction.commit()?)
    }

    fn prune(&self, transaction: &WriteTransaction) -> Result<(), redb::Error> {
        let mut archive = transaction.open_table(ARCHIVE)?;
        let mut by_end = transaction.open_table(ARCHIVE_BY_END)?;
        for _ in 0..MAX_PRUNED_PER_COMMIT {
            let oldest = by_end.first()?.map(|(key, _)| Timestamp(key.value().0));
            let is_over = archive.len()? > self.rules.max_applications;
            if !oldest.is_some_and(|finished| is_over || self.has_lapsed(finished)) {
                break;
            }
            if let Some((key, _)) = by_end.pop_first()? {
                archive.remove(key.value().1)?;
            }
        }
        Ok(())
    }

    fn has_lapsed(&self, finished: Timestamp) -> bool {
        finished + self.rules.retention < SystemTime::now().into()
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
        let database = self.database.read().unwrap_or_else(PoisonError::into_inner);
        let database = database.as_ref().ok_or_else(|| self.error("it is not open"))?;
        let read = || -> Result<_, redb::Error> {
            let archive = database.begin_read()?.open_table(ARCHIVE)?;
            Ok(archive.get(id.to_string().as_str())?.map(|value| format::decode(value.value())))
        };
        match read().map_err(|why| self.error(why))? {
            Some(Ok(Record::Archived(archived))) => {
                let finished = archived.record.outcome.as_ref().map(|outcome| outcome.finished);
                Ok((!self.has_lapsed(finished.unwrap_or_default())).then_some(*archived))
            }
            Some(Err(why)) => Err(self.error(format!("cannot read the archived {id}: {why}"))),
            Some(Ok(_)) | None => Ok(None),
        }
    }

    fn check_room(&self) -> Result<(), StoreError> {
        if let Some(failure) = &self.status().failure {
            return Err(self.error(failure));
        }
        let disk = rustix::fs::statvfs(&self.file).map_err(|why| self.error(why))?;
        match disk.f_bavail.saturating_mul(disk.f_frsize) {
            RESERVE_BYTES.. => Ok(()),
            _ => {
                Err(self.error(format!("its disk has less than {} MiB free", RESERVE_BYTES >> 20)))
            }
        }
    }

    fn close(&self) {
        self.status().is_closed = true;
        self.closing.notify_all();
        *self.database.write().unwrap_or_else(PoisonError::into_inner) = None;
    }
}

#[cfg(test)]
mod tests;
