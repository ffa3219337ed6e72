//! The store of a ResourceManager that recovers nothing.

use ironwool_rm_core::Record;

use crate::{Store, StoreError};

/// Leaves the state in the ResourceManager's memory alone, so it ends with the process.
#[derive(Debug, Default)]
pub struct MemoryStore;

impl Store for MemoryStore {
    fn commit(&mut self, _already_in_the_core: Vec<Record>) -> Result<(), StoreError> {
        Ok(())
    }
}
