//! Where the ResourceManager keeps what it has acknowledged.
//!
//! [`mod@format`] turns records into keys and bytes, and a [`Store`] keeps those.

mod disk;
pub mod format;
mod memory;
mod zookeeper;

use std::time::Duration;

use ironwool_model::{ApplicationId, Submission, Timestamp};
use ironwool_rm_core::{Archived, Record, Snapshot, Standing};

pub use disk::DiskStore;
pub use memory::MemoryStore;
pub use zookeeper::{Standby, ZooKeeperError, ZooKeeperStore};

/// A place for records. Only [`Self::commit`] and [`Self::archived`] may block.
pub trait Store: Send + Sync + 'static {
    /// Keeps all of the records, in their order, or none of them. One commit runs at a time.
    fn commit(&self, records: Vec<Record>) -> Result<(), StoreError>;

    /// An ended application that the ResourceManager no longer has in memory.
    fn archived(&self, id: ApplicationId) -> Result<Option<Archived>, StoreError>;

    /// Fails while new applications must be turned away, so that the running ones can be served.
    fn check_room(&self) -> Result<(), StoreError>;

    /// Fails for a submission that is too large to keep.
    fn check_size(&self, _: &Submission) -> Result<(), StoreError> {
        Ok(())
    }

    /// Whether its owner may act. Only a store that another can take over is ever in doubt.
    fn standing(&self) -> Standing {
        Standing::Assured
    }

    /// Makes a commit that waits for room give up, and frees the store for its next owner.
    fn close(&self);
}

/// How much of the past the archive keeps.
#[derive(Clone, Copy, Debug)]
pub struct ArchiveRules {
    pub retention: Duration,
    pub max_applications: u64,
}

impl ArchiveRules {
    fn has_lapsed(&self, finished: Timestamp, now: Timestamp) -> bool {
        finished + self.retention < now
    }
}

/// A store, and what it held.
pub struct Opened<S> {
    pub store: S,
    pub snapshot: Snapshot,
    /// What its operator should know.
    pub warnings: Vec<String>,
}

/// Why a store could not do what was asked.
#[derive(Debug, thiserror::Error)]
#[error("{place}: {cause}")]
pub struct StoreError {
    /// The store, as an operator would name it.
    pub place: String,
    pub cause: String,
}
