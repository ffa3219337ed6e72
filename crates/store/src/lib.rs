//! Where the ResourceManager keeps what it has acknowledged.

mod memory;

use ironwool_rm_core::Record;

pub use memory::MemoryStore;

/// A place for records. The ResourceManager calls it from one thread, which may block.
pub trait Store: Send + 'static {
    /// Keeps all of the records, in their order, or none of them.
    fn commit(&mut self, records: Vec<Record>) -> Result<(), StoreError>;
}

/// Why a store could not keep a batch.
#[derive(Debug, thiserror::Error)]
#[error("cannot write to {place}: {cause}")]
pub struct StoreError {
    /// The store, as an operator would name it.
    pub place: String,
    pub cause: Box<dyn std::error::Error + Send + Sync>,
}
