//! The store of a ResourceManager that recovers nothing.

use ironwool_model::ApplicationId;
use ironwool_rm_core::{Archived, Record};

use crate::{Store, StoreError};

/// Leaves the state in the ResourceManager's memory alone, so it ends with the process.
#[derive(Debug, Default)]
pub struct MemoryStore;

impl Store for MemoryStore {
    fn commit(&self, _already_in_the_core: Vec<Record>) -> Result<(), StoreError> {
        Ok(())
    }

    fn archived(&self, _: ApplicationId) -> Result<Option<Archived>, StoreError> {
        Ok(None)
    }

    fn check_room(&self) -> Result<(), StoreError> {
        Ok(())
    }

    fn close(&self) {}
}
