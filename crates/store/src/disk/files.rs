//! The database and its journal, while they are open.

use std::error::Error;
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use ironwool_rm_core::Snapshot;
use redb::Database;

use super::journal::{Journal, Stamp};
use super::tables::{self, JOURNAL_VERSION, Sequel};
use crate::ArchiveRules;
use crate::format::{Change, Unreadable};

type Outcome<T> = Result<T, Box<dyn Error>>;

pub(super) struct Files {
    path: PathBuf,
    rules: ArchiveRules,
    /// `None` between a failed write and the next try.
    database: Option<Database>,
    journal: Journal,
    /// The latest that the database may have, since a write that has failed may yet be there.
    stamp: Stamp,
    /// Locked, also while the database is not open. That keeps cleaners of `/tmp` away too.
    _folder: File,
}

pub(super) fn journal_path(database: &Path) -> PathBuf {
    database.with_extension("journal")
}

impl Files {
    /// Opens both or makes them, and has the database take the journal in.
    pub(super) fn open(
        path: &Path,
        rules: ArchiveRules,
        warnings: &mut Vec<String>,
    ) -> Outcome<(Self, Snapshot)> {
        let folder = File::open(path.parent().unwrap_or(path))?;
        // A file system that cannot lock a folder still has redb's own lock.
        if matches!(folder.try_lock(), Err(TryLockError::WouldBlock)) {
            return Err("another ResourceManager is using it".into());
        }
        let database = tables::connect(path, true)?;
        let last = tables::sequel(&database)?;
        if last.version > JOURNAL_VERSION {
            return Err(
                format!("its journal has format {}, from a newer release", last.version).into()
            );
        }
        let journal_path = journal_path(path);
        let (name, was_there) = (journal_path.display(), journal_path.exists());
        let (mut journal, found) = Journal::open(&journal_path, last.stamp)
            .map_err(|why| format!("cannot read {name}: {why}"))?;
        if found.is_foreign {
            let remedy = "Put that one back, or delete both to start afresh";
            return Err(format!("it is not the file that {name} continues. {remedy}").into());
        }
        if last.is_open && !was_there {
            warnings
                .push(format!("{name} is missing, and with it the last changes before a crash"));
        }
        folder.sync_all()?;

        let (stamp, transaction) = (last.stamp.successor()?, database.begin_write()?);
        let sequel = Sequel { version: JOURNAL_VERSION, stamp, is_open: true };
        tables::apply(&transaction, journal.changes(), rules, sequel)?;
        journal.begin(stamp);
        let (snapshot, mut unreadable) = tables::load(&transaction)?;
        refuse_newer(&unreadable)?;
        for (number, bytes) in found.damaged.iter().enumerate() {
            let key = format!("journal/{}/{number}", last.stamp.pass);
            tables::set_aside(&transaction, &key, bytes)?;
            let why = format!("a part of {name} is damaged, and what it added or removed is lost");
            unreadable.push((key, Unreadable::Damaged(why)));
        }
        transaction.commit()?;
        let set_aside =
            |(key, why)| format!("The record {key} is set aside in {}: {why}", path.display());
        warnings.extend(unreadable.into_iter().map(set_aside));
        let (path, database) = (path.to_owned(), Some(database));
        Ok((Self { path, rules, database, journal, stamp, _folder: folder }, snapshot))
    }

    pub(super) fn commit(&mut self, changes: &[Change]) -> Outcome<()> {
        if !self.journal.append(changes) {
            self.take_journal_in(changes, true)?;
            self.journal.begin(self.stamp);
        }
        Ok(())
    }

    pub(super) fn archived(&self, id: &str) -> Outcome<Option<Vec<u8>>> {
        let latest = self.journal.changes().iter().rev().find_map(|change| match change {
            Change::Archive { application, value, .. } if application == id => Some(value.clone()),
            _ => None,
        });
        match latest {
            None => Ok(tables::archived(self.database.as_ref().ok_or("it is not open")?, id)?),
            found => Ok(found),
        }
    }

    /// Leaves all in the database, if that can be written. Otherwise the next start does.
    pub(super) fn close(mut self) {
        if self.database.is_some() && self.take_journal_in(&[], false).is_ok() {
            self.journal.retire();
        }
    }

    /// redb refuses all use after a failed write, so the file is then opened anew.
    fn take_journal_in(&mut self, more: &[Change], is_open: bool) -> Outcome<()> {
        let database =
            self.database.take().map_or_else(|| tables::connect(&self.path, false), Ok)?;
        self.stamp = self.stamp.successor()?;
        let sequel = Sequel { version: JOURNAL_VERSION, stamp: self.stamp, is_open };
        let transaction = database.begin_write()?;
        tables::apply(&transaction, self.journal.changes().iter().chain(more), self.rules, sequel)?;
        transaction.commit()?;
        self.database = Some(database);
        Ok(())
    }
}

/// Such a record is not damaged, and the release that wrote it must find it again.
fn refuse_newer(unreadable: &[(String, Unreadable)]) -> Outcome<()> {
    match unreadable.iter().find(|(_, why)| matches!(why, Unreadable::Newer(_))) {
        Some((key, why)) => Err(format!("cannot read the record {key}: {why}").into()),
        None => Ok(()),
    }
}
