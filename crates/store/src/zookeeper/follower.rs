//! Reads the log as it grows, and keeps its records decoded, so that taking over costs little.

use std::collections::BTreeMap;

use ironwool_rm_core::{Record, Snapshot};

use super::layout::{Entry, Found, KnownHead, Log};
use super::ledger::Ledger;
use super::tree::Tree;
use super::{Result, ZooKeeperError};
use crate::format::{self, Unreadable};

const ENTRIES_PER_READ: u64 = 64;

pub(super) struct Follower {
    pub(super) log: Log,
    /// Empty if the site has no cluster id.
    pub(super) cluster: String,
    pub(super) ledger: Ledger,
    /// The log's, so that one that was deleted and made anew is noticed.
    identity: Option<i64>,
    /// All but the archive, each with its record or the reason why it has none.
    records: BTreeMap<String, std::result::Result<Record, String>>,
    unreadable_entries: BTreeMap<u64, String>,
}

impl Follower {
    pub(super) fn new(log: Log, cluster: String) -> Self {
        let (ledger, records, unreadable_entries) = Default::default();
        Self { log, cluster, ledger, identity: None, records, unreadable_entries }
    }

    /// Reads at least as far as the log went at the call, and gives the latest head.
    pub(super) async fn catch_up(&mut self, tree: &impl Tree) -> Result<KnownHead> {
        let mut known = self.read_head(tree).await?;
        let goal = known.head.next;
        while self.ledger.next() < goal.min(known.head.next) {
            let next = self.ledger.next();
            let numbers = next..known.head.next.min(next + ENTRIES_PER_READ);
            let (found, identity) = (self.log.entries(tree, numbers).await?, known.identity);
            // The leader may have been deleting them meanwhile. Only a later head can tell.
            known = self.read_head(tree).await?;
            for found in found {
                if known.identity == identity && found.number == self.ledger.next() {
                    self.take_in(found)?;
                }
            }
        }
        Ok(known)
    }

    /// What the log holds, and what its operator should know.
    pub(super) fn take_snapshot(&mut self) -> (Snapshot, Vec<String>) {
        let mut warnings = Vec::from_iter(self.unreadable_entries.iter().map(|(number, why)| {
            format!("The entry {} is passed over: {why}", self.log.part(*number, 0))
        }));
        let mut snapshot = Snapshot::default();
        for (key, record) in std::mem::take(&mut self.records) {
            match record {
                Ok(record) => snapshot.apply(record),
                Err(why) => warnings.push(format!("The record {key} is passed over: {why}")),
            }
        }
        (snapshot, warnings)
    }

    /// Starts anew if entries that it has not read are gone, since they may have removed keys.
    async fn read_head(&mut self, tree: &impl Tree) -> Result<KnownHead> {
        let known = self.log.head(tree).await?;
        let (theirs, first) = (&known.head.cluster, known.head.first);
        if !theirs.is_empty() && !self.cluster.is_empty() && *theirs != self.cluster {
            return Err(ZooKeeperError::Lasting(format!(
                "{} is the state of the cluster {theirs:?}; \
                 give this one its own yarn.resourcemanager.zk-state-store.parent-path",
                self.log.0
            )));
        }
        if self.identity != Some(known.identity) || self.ledger.next() < first {
            (self.identity, self.ledger) = (Some(known.identity), Ledger::starting_at(first));
            self.records.clear();
            self.unreadable_entries.clear();
        }
        self.ledger.trim(first);
        self.unreadable_entries.retain(|number, _| *number >= first);
        Ok(known)
    }

    fn take_in(&mut self, Found { number, entry, .. }: Found) -> Result<()> {
        let entry = entry.unwrap_or_else(|why| {
            self.unreadable_entries.insert(number, why);
            Entry::default()
        });
        self.ledger.read(&entry);
        for edit in entry.edits.into_iter().filter(|edit| edit.ended.is_none()) {
            match edit.value.as_deref().map(format::decode) {
                None => drop(self.records.remove(&edit.key)),
                Some(Err(why @ Unreadable::Newer(_))) => {
                    let cause = format!("cannot read the record {}: {why}", edit.key);
                    return Err(ZooKeeperError::Lasting(cause));
                }
                Some(record) => {
                    self.records.insert(edit.key, record.map_err(|why| why.to_string()));
                }
            }
        }
        Ok(())
    }
}
