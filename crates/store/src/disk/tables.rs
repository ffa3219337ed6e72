//! What the database holds, and the transactions that read and change it.

use std::fs::OpenOptions;
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::SystemTime;

use ironwool_model::Timestamp;
use ironwool_rm_core::Snapshot;
use redb::{
    Database, ReadableDatabase, ReadableTable, ReadableTableMetadata, TableDefinition, TableError,
    WriteTransaction,
};
use rustix::fs::{Advice, fadvise};

use super::journal::Stamp;
use crate::ArchiveRules;
use crate::format::{self, Change, Unreadable};

/// The core has in memory all that is read often.
const CACHE_BYTES: usize = 2 << 20;
/// Beyond what a transaction adds, so that one after a long pause is not a long one.
const MAX_PRUNED: usize = 1000;
pub(super) const JOURNAL_VERSION: u8 = 1;

/// What a restart loads.
const LIVE: TableDefinition<&str, &[u8]> = TableDefinition::new("live");
/// Ended applications, by id.
const ARCHIVE: TableDefinition<&str, &[u8]> = TableDefinition::new("archive");
/// Their ids, by the time of their end.
const ARCHIVE_BY_END: TableDefinition<(i64, &str), ()> = TableDefinition::new("archive-by-end");
/// What could not be read, as it was found.
const SET_ASIDE: TableDefinition<&str, &[u8]> = TableDefinition::new("set-aside");
/// One [`Sequel`], field by field.
const JOURNAL: TableDefinition<(), (u8, u64, u64, bool)> = TableDefinition::new("journal");

/// What the database says of the journal that continues it.
#[derive(Clone, Copy, Default)]
pub(super) struct Sequel {
    pub(super) version: u8,
    pub(super) stamp: Stamp,
    /// False if the store was closed, and the database is complete.
    pub(super) is_open: bool,
}

/// Opens the file, or with `may_create` makes it, and checks all of it.
pub(super) fn connect(path: &Path, may_create: bool) -> Result<Database, redb::Error> {
    // It holds the keys of all tokens.
    let file = OpenOptions::new().append(true).create(may_create).mode(0o600).open(path)?;
    // After a failed sync, Linux keeps pages as clean that the disk does not have.
    file.sync_data()?;
    fadvise(&file, 0, None, Advice::DontNeed).map_err(io::Error::from)?;
    let mut builder = Database::builder();
    builder.set_cache_size(CACHE_BYTES).set_check_integrity_on_open(true);
    Ok(if may_create { builder.create(path) } else { builder.open(path) }?)
}

pub(super) fn sequel(database: &Database) -> Result<Sequel, redb::Error> {
    let row = match database.begin_read()?.open_table(JOURNAL) {
        Err(TableError::TableDoesNotExist(_)) => None,
        table => table?.get(())?.map(|row| row.value()),
    };
    let (version, pass, salt, is_open) = row.unwrap_or_default();
    Ok(Sequel { version, stamp: Stamp { pass, salt }, is_open })
}

pub(super) fn archived(database: &Database, id: &str) -> Result<Option<Vec<u8>>, redb::Error> {
    Ok(database.begin_read()?.open_table(ARCHIVE)?.get(id)?.map(|value| value.value().to_vec()))
}

pub(super) fn apply<'a>(
    transaction: &WriteTransaction,
    changes: impl IntoIterator<Item = &'a Change>,
    rules: ArchiveRules,
    Sequel { version, stamp, is_open }: Sequel,
) -> Result<(), redb::Error> {
    transaction.open_table(JOURNAL)?.insert((), (version, stamp.pass, stamp.salt, is_open))?;
    let mut live = transaction.open_table(LIVE)?;
    let mut archive = transaction.open_table(ARCHIVE)?;
    let mut by_end = transaction.open_table(ARCHIVE_BY_END)?;
    let mut added = 0;
    for change in changes {
        match change {
            Change::Put(key, value) => drop(live.insert(key.as_str(), value.as_slice())?),
            Change::Remove(key) => drop(live.remove(key.as_str())?),
            Change::Archive { application, finished, value } => {
                let own = format::keys_of(application);
                live.retain_in(own.start.as_str()..own.end.as_str(), |_, _| false)?;
                archive.insert(application.as_str(), value.as_slice())?;
                by_end.insert((finished.0, application.as_str()), ())?;
                added += 1;
            }
        }
    }
    if added == 0 {
        return Ok(());
    }
    let now = Timestamp::from(SystemTime::now());
    for _ in 0..added + MAX_PRUNED {
        let oldest = by_end.first()?.map(|(key, _)| Timestamp(key.value().0));
        let is_over = archive.len()? > rules.max_applications;
        if !oldest.is_some_and(|finished| is_over || rules.has_lapsed(finished, now)) {
            break;
        }
        if let Some((key, _)) = by_end.pop_first()? {
            archive.remove(key.value().1)?;
        }
    }
    Ok(())
}

/// The live records, and why each of the others is set aside. With one of a newer format among
/// those, the transaction must not be committed.
pub(super) fn load(
    transaction: &WriteTransaction,
) -> Result<(Snapshot, Vec<(String, Unreadable)>), redb::Error> {
    let (mut snapshot, mut unreadable) = (Snapshot::default(), Vec::new());
    let mut live = transaction.open_table(LIVE)?;
    for entry in live.iter()? {
        let (key, value) = entry?;
        match format::decode(value.value()) {
            Ok(record) => snapshot.apply(record),
            Err(why) => unreadable.push((key.value().to_owned(), why)),
        }
    }
    for (key, _) in &unreadable {
        if let Some(value) = live.remove(key.as_str())? {
            set_aside(transaction, key, value.value())?;
        }
    }
    Ok((snapshot, unreadable))
}

pub(super) fn set_aside(
    transaction: &WriteTransaction,
    key: &str,
    value: &[u8],
) -> Result<(), redb::Error> {
    transaction.open_table(SET_ASIDE)?.insert(key, value)?;
    Ok(())
}
