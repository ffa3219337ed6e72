//! The ResourceManagers' store. It keeps the bytes of the real format, and takes a write only from
//! whoever opened it last.

use std::collections::{BTreeMap, BTreeSet};

use ironwool_model::ApplicationId;
use ironwool_rm_core::{Archived, Batch, Record, Snapshot};
use ironwool_store::format::{Change, decode, encode};

use crate::Invariant;
use crate::network::Host;
use crate::world::{Event, Millis, World};

#[derive(Default)]
pub(crate) struct Store {
    /// Each value with the record that it must decode to.
    live: BTreeMap<String, (Vec<u8>, Record)>,
    archive: BTreeMap<String, Vec<u8>>,
    /// The applications that have lost a record. None loses a second.
    damaged: BTreeSet<String>,
    /// How often it has been opened.
    pub(crate) fence: u64,
    /// When the election service last heard from the holder of that fence.
    pub(crate) leader_heard: Option<Millis>,
}

pub(crate) struct Write {
    pub(crate) manager: usize,
    pub(crate) fence: u64,
    pub(crate) batch: Batch,
    pub(crate) records: Vec<Record>,
}

impl Store {
    pub(crate) fn records(&self) -> impl Iterator<Item = &Record> {
        self.live.values().map(|(_, record)| record)
    }

    pub(crate) fn archived(&self, id: ApplicationId) -> Option<Archived> {
        match decode(self.archive.get(&id.to_string())?) {
            Ok(Record::Archived(archived)) => Some(*archived),
            other => panic!("the archive gives {other:?} for {id}"),
        }
    }

    fn apply(&mut self, record: Record) {
        match encode(record.clone()) {
            Change::Put(key, value) => drop(self.live.insert(key, (value, record))),
            Change::Remove(key) => drop(self.live.remove(&key)),
            Change::Archive { application, value, .. } => {
                let prefix = format!("{application}/");
                self.live.retain(|key, _| !key.starts_with(&prefix));
                self.archive.insert(application, value);
            }
        }
    }
}

impl World {
    /// Shuts out every earlier writer, and reads all that can be read.
    pub(crate) fn open_store(&mut self) -> Snapshot {
        self.store.fence += 1;
        if self.misfortune(self.weather.damage) {
            self.set_a_record_aside();
        }
        let (mut snapshot, mut changed) = (Snapshot::default(), None);
        for (key, (value, written)) in &self.store.live {
            match decode(value) {
                Ok(record) if record == *written => snapshot.apply(record),
                read => changed = Some(format!("{key} was {written:?}, and reads as {read:?}")),
            }
        }
        changed.into_iter().for_each(|what| self.violate(Invariant::Acknowledged, what));
        snapshot
    }

    pub(crate) fn send_write(&mut self, write: Write) {
        let is_slow = self.misfortune(self.weather.slow_writes);
        self.plan(if is_slow { 100..8_000 } else { 1..20 }, Event::Write(Box::new(write)));
    }

    /// A write may outlive its writer. One that fails may have been kept all the same.
    pub(crate) fn write(&mut self, mut write: Box<Write>) {
        if self.managers.len() > 1 && !self.can_reach(Host::Manager(write.manager), Host::Store) {
            return self.plan(500..1500, Event::Write(write));
        }
        let is_fenced = write.fence != self.store.fence;
        let has_failed = !is_fenced && self.misfortune(self.weather.failed_writes);
        if is_fenced || has_failed {
            self.count(if is_fenced { "writes that were fenced" } else { "writes that failed" });
        }
        if !is_fenced && (!has_failed || self.random.bool()) {
            for record in std::mem::take(&mut write.records) {
                trace!(self, "the store keeps {record:?}");
                self.witness_record(write.fence, &record);
                self.store.apply(record);
            }
            self.check_promises_in_store();
        }
        self.plan(1..5, Event::Written(write, !is_fenced && !has_failed));
    }

    fn set_a_record_aside(&mut self) {
        let may_be_lost = |(_, (_, record)): &(&String, &(_, Record))| {
            matches!(
                record,
                Record::Run(_)
                    | Record::Submission(..)
                    | Record::Application(_)
                    | Record::Attempt(_)
                    | Record::Container(_)
                    | Record::Node(_)
                    | Record::Keys(..)
            )
        };
        let keys = Vec::from_iter(self.store.live.iter().filter(may_be_lost).map(|(key, _)| key));
        let Some(key) = self.random.choice(keys).cloned() else { return };
        let owner = key.split('/').next().filter(|owner| owner.starts_with("application"));
        if owner.is_none_or(|owner| self.store.damaged.insert(owner.to_owned()))
            && let Some((_, record)) = self.store.live.remove(&key)
        {
            trace!(self, "FAULT: the record {key} cannot be read");
            self.count("records set aside");
            self.witness_damage(&record);
        }
    }
}
