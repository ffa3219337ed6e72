//! Which entry of the log has the value of each key, and what goes into the next entry.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;

use ironwool_model::Timestamp;
use prost::Message;

use super::layout::{Edit, Entry, archive_key};
use crate::ArchiveRules;
use crate::format::{Change, keys_of};

/// What an entry counts for beyond its bytes, so that many small ones are merged too.
const ENTRY_OVERHEAD_BYTES: usize = 1024;
/// The log may be twice as large as what counts in it, and this much more.
const SLACK_BYTES: usize = 512 << 10;
/// How much of the log a small commit cleans, if any.
const CLEANING_BYTES: usize = 128 << 10;
/// So that a commit after a long pause is not a long one.
const MAX_PRUNED_PER_COMMIT: usize = 1000;

/// The bounds of the archive.
#[derive(Clone, Copy)]
pub(super) struct Retention {
    pub(super) rules: ArchiveRules,
    pub(super) max_bytes: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Home {
    pub(super) entry: u64,
    pub(super) ended: Option<Timestamp>,
    bytes: usize,
}

#[derive(Default)]
pub(super) struct Ledger {
    first: u64,
    /// Of each entry from the first.
    sizes: VecDeque<usize>,
    log_bytes: usize,
    homes: BTreeMap<String, Home>,
    archive_by_end: BTreeSet<(Timestamp, String)>,
    /// Of the values that count, outside the archive and in it.
    live_bytes: usize,
    archive_bytes: usize,
}

/// An entry in the making, by key.
type Draft = BTreeMap<String, Edit>;

impl Ledger {
    pub(super) fn starting_at(first: u64) -> Self {
        Self { first, ..Self::default() }
    }

    /// The number of the entry to come.
    pub(super) fn next(&self) -> u64 {
        self.first + self.sizes.len() as u64
    }

    pub(super) fn home(&self, key: &str) -> Option<Home> {
        self.homes.get(key).copied()
    }

    pub(super) fn live_bytes(&self) -> usize {
        self.live_bytes
    }

    /// Takes in the next entry.
    pub(super) fn read(&mut self, entry: &Entry) {
        entry.edits.iter().for_each(|edit| self.note(edit));
        self.close(entry);
    }

    /// Forgets the entries before this one.
    pub(super) fn trim(&mut self, first: u64) {
        while self.first < first
            && let Some(size) = self.sizes.pop_front()
        {
            self.first += 1;
            self.log_bytes -= size;
        }
    }

    /// The oldest entries that a commit of this size should take the place of. It cleans several
    /// times what it adds, so the cleaning cannot fall behind.
    pub(super) fn due_for_cleaning(&self, commit_bytes: usize) -> Range<u64> {
        let mut end = self.first;
        if self.log_bytes > 2 * (self.live_bytes + self.archive_bytes) + SLACK_BYTES {
            let (budget, mut taken) = (CLEANING_BYTES.max(4 * commit_bytes), 0);
            for size in &self.sizes {
                taken += size;
                if taken > budget && end > self.first {
                    break;
                }
                end += 1;
            }
        }
        self.first..end
    }

    /// Makes the next entry, and takes it in: the changes, and what still counts in the `cleaned`
    /// entries. Their removals do not, since nothing older is left for them to remove.
    pub(super) fn write(
        &mut self,
        changes: Vec<Change>,
        cleaned: impl IntoIterator<Item = (u64, Entry)>,
        retention: Retention,
        now: Timestamp,
    ) -> Entry {
        let mut draft = Draft::new();
        for (number, entry) in cleaned {
            for edit in entry.edits {
                if self.home(&edit.key).is_some_and(|home| home.entry == number) {
                    self.add(&mut draft, edit);
                }
            }
        }
        changes.into_iter().for_each(|change| self.change(&mut draft, change));
        self.prune(&mut draft, retention, now);
        let entry = Entry { edits: draft.into_values().collect() };
        self.close(&entry);
        entry
    }

    fn change(&mut self, draft: &mut Draft, change: Change) {
        match change {
            Change::Put(key, value) => {
                self.add(draft, Edit { key, value: Some(value), ended: None })
            }
            Change::Remove(key) => self.remove(draft, key),
            Change::Archive { application, finished, value } => {
                let own = self.homes.range(keys_of(&application));
                for key in Vec::from_iter(own.map(|(key, _)| key.clone())) {
                    self.remove(draft, key);
                }
                let key = archive_key(application);
                self.add(draft, Edit { key, value: Some(value), ended: Some(finished.0) });
            }
        }
    }

    fn prune(&mut self, draft: &mut Draft, retention: Retention, now: Timestamp) {
        for _ in 0..MAX_PRUNED_PER_COMMIT {
            let is_over = self.archive_by_end.len() as u64 > retention.rules.max_applications
                || self.archive_bytes > retention.max_bytes;
            match self.archive_by_end.first() {
                Some((ended, key)) if is_over || retention.rules.has_lapsed(*ended, now) => {
                    self.remove(draft, key.clone());
                }
                _ => break,
            }
        }
    }

    fn remove(&mut self, draft: &mut Draft, key: String) {
        self.add(draft, Edit { key, value: None, ended: None });
    }

    fn add(&mut self, draft: &mut Draft, edit: Edit) {
        self.note(&edit);
        draft.insert(edit.key.clone(), edit);
    }

    fn note(&mut self, edit: &Edit) {
        match self.homes.remove(&edit.key) {
            Some(Home { ended: Some(ended), bytes, .. }) => {
                self.archive_by_end.remove(&(ended, edit.key.clone()));
                self.archive_bytes -= bytes;
            }
            Some(Home { ended: None, bytes, .. }) => self.live_bytes -= bytes,
            None => {}
        }
        if edit.value.is_none() {
            return;
        }
        let (ended, bytes) = (edit.ended.map(Timestamp), edit.encoded_len());
        self.homes.insert(edit.key.clone(), Home { entry: self.next(), ended, bytes });
        match ended {
            Some(ended) => {
                self.archive_by_end.insert((ended, edit.key.clone()));
                self.archive_bytes += bytes;
            }
            None => self.live_bytes += bytes,
        }
    }

    fn close(&mut self, entry: &Entry) {
        let size = ENTRY_OVERHEAD_BYTES + entry.encoded_len();
        self.sizes.push_back(size);
        self.log_bytes += size;
    }
}
