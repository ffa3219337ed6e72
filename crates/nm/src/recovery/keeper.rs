//! Keeps the journal up with the core, or else out of the way.

use std::io::ErrorKind;
use std::time::{Duration, Instant};

use ironwool_nm_core::{Node, Record};
use ironwool_nm_store::{Footing, Journal, JournalError};

const RETRY_PAUSE: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub(crate) struct Keeper {
    journal: Journal,
    footing: Footing,
    /// Set while the node has no journal, because that could not be written.
    retry_at: Option<Instant>,
}

impl Keeper {
    /// A full disk is no reason to leave the last run's containers without a node.
    pub(super) fn begin(
        journal: Journal,
        footing: Footing,
        node: &Node,
    ) -> Result<Self, JournalError> {
        let mut keeper = Self { journal, footing, retry_at: None };
        match keeper.journal.rewrite(&keeper.footing, node.records()) {
            Err(error) if is_for_lack_of_room(&error) => keeper.go_without(&error)?,
            outcome => outcome?,
        }
        Ok(keeper)
    }

    /// Stores `records`, which lead to the present state of `node`. After an error, the journal is
    /// out of date and cannot be deleted, so the node must do nothing more.
    pub(crate) fn keep(&mut self, records: Vec<Record>, node: &Node) -> Result<(), JournalError> {
        let is_done = match self.retry_at {
            Some(retry_at) => Instant::now() < retry_at,
            None if records.is_empty() => true,
            None => self.journal.takes_batches() && self.journal.append(records).is_ok(),
        };
        if !is_done {
            match self.journal.rewrite(&self.footing, node.records()) {
                Ok(()) if self.retry_at.take().is_some() => {
                    tracing::info!("the node's state is stored again");
                }
                Ok(()) => {}
                Err(error) => self.go_without(&error)?,
            }
        }
        Ok(())
    }

    fn go_without(&mut self, cause: &JournalError) -> Result<(), JournalError> {
        if self.retry_at.replace(Instant::now() + RETRY_PAUSE).is_none() {
            tracing::error!("until this works, a restart ends the node's containers: {cause}");
        }
        self.journal.discard()
    }
}

fn is_for_lack_of_room(error: &JournalError) -> bool {
    let kinds = [ErrorKind::StorageFull, ErrorKind::QuotaExceeded];
    matches!(error, JournalError::Io { cause, .. } if kinds.contains(&cause.kind()))
}
