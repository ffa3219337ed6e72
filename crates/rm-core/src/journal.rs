//! Numbered batches of records, and what waits for them.

use std::cell::Cell;
use std::mem;

use crate::Record;

/// The number of one write to the store. Batches are stored in order, and the default is the
/// batch before the first, which is always stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Batch(u64);

/// An answer that must not leave the ResourceManager before a batch is stored.
#[derive(Debug)]
#[must_use]
pub struct Held<T> {
    pub value: T,
    /// `None` if it may leave now.
    pub until: Option<Batch>,
}

#[derive(Debug, Default)]
pub(crate) struct Journal {
    waiting: Vec<Record>,
    last_taken: Batch,
    last_stored: Batch,
    /// What every answer relies on.
    floor: Batch,
    /// The latest batch whose content the call under way has read or written.
    relied_on: Cell<Batch>,
}

impl Journal {
    /// Queues a record, which the call under way then relies on.
    pub(crate) fn write(&mut self, record: Record) -> Batch {
        self.waiting.push(record);
        let batch = Batch(self.last_taken.0 + 1);
        self.rely_on(batch);
        batch
    }

    /// Queues a record that every answer from now on relies on.
    pub(crate) fn write_first(&mut self, record: Record) {
        self.floor = self.write(record);
    }

    /// Makes the answer to the call under way wait for this batch.
    pub(crate) fn rely_on(&self, batch: Batch) {
        self.relied_on.set(self.relied_on.get().max(batch));
    }

    pub(crate) fn reliance(&self) -> Batch {
        self.relied_on.get()
    }

    pub(crate) fn set_reliance(&self, batch: Batch) {
        self.relied_on.set(batch);
    }

    /// Ends the call under way with this answer.
    pub(crate) fn hold<T>(&self, value: T) -> Held<T> {
        let batch = self.relied_on.take().max(self.floor);
        Held { value, until: (!self.is_stored(batch)).then_some(batch) }
    }

    pub(crate) fn take(&mut self) -> Option<(Batch, Vec<Record>)> {
        if self.waiting.is_empty() {
            return None;
        }
        self.last_taken.0 += 1;
        Some((self.last_taken, mem::take(&mut self.waiting)))
    }

    pub(crate) fn mark_stored(&mut self, batch: Batch) {
        self.last_stored = self.last_stored.max(batch);
    }

    pub(crate) fn is_stored(&self, batch: Batch) -> bool {
        batch <= self.last_stored
    }
}
