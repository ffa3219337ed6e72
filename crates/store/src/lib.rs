//! Where the ResourceManager keeps what it has acknowledged.
//!
//! [`format`] turns records into keys and bytes, and a [`Store`] keeps those.

mod disk;
mod format;
mod memory;

use ironwool_model::ApplicationId;
use ironwool_rm_core::{Archived, Record};

pub use disk::{ArchiveRules, DiskStore, Opened};
pub use memory::MemoryStore;

/// A place for records. Every call but [`Self::check_room`] may block.
pub trait Store: Send + Sync + 'static {
    /// Keeps all of the records, in their order, or none of them. One commit runs at a time.
    fn commit(&self, records: Vec<Record>) -> Result<(), StoreError>;

    /// An ended application that the ResourceManager no longer has in memory.
    fn archived(&self, id: ApplicationId) -> Result<Option<Archived>, StoreError>;

    /// Fails while new applications must be turned away, so that the running ones can be served.
    fn check_room(&self) -> Result<(), StoreError>;

    /// Makes a commit that waits for room give up, and frees the store for its next owner.
    fn close(&self);
}

/// Why a store could not do what was asked.
#[derive(Debug, thiserror::Error)]
#[error("{place}: {cause}")]
pub struct StoreError {
    /// The store, as an operator would name it.
    pub place: String,
    pub cause: String,
}
