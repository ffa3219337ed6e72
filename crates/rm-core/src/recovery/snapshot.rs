//! The records of a store, gathered for a restart.

use std::collections::BTreeMap;
use std::sync::Arc;

use ironwool_model::{
    ApplicationId, ContainerId, NodeId, QueueSettings, ReservationId, Submission,
};

use crate::{
    ApplicationRecord, AttemptRecord, ContainerRecord, DelegationKey, DelegationRecord, KeyKind,
    KeyRing, NodeRecord, Record, ReservationRecord, Run,
};

/// What a store holds. The default is a store that has never been used.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Snapshot {
    pub(crate) run: Option<Run>,
    pub(crate) applications: BTreeMap<ApplicationId, StoredApplication>,
    pub(crate) nodes: BTreeMap<NodeId, NodeRecord>,
    pub(crate) reservations: BTreeMap<ReservationId, ReservationRecord>,
    pub(crate) marks: crate::node::Marks,
    queue_settings: Option<QueueSettings>,
    pub(crate) keys: BTreeMap<KeyKind, KeyRing>,
    pub(crate) delegation_keys: Vec<DelegationKey>,
    pub(crate) delegation_tokens: BTreeMap<i32, DelegationRecord>,
}

/// Any part may be missing, if its record could not be read.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct StoredApplication {
    pub(crate) record: Option<Box<ApplicationRecord>>,
    pub(crate) submission: Option<Arc<Submission>>,
    /// Oldest first.
    pub(crate) attempts: Vec<AttemptRecord>,
    pub(crate) containers: BTreeMap<ContainerId, ContainerRecord>,
}

impl Snapshot {
    /// Takes in a record. Records of different things may come in any order.
    pub fn apply(&mut self, record: Record) {
        match record {
            Record::Run(run) => self.run = Some(run),
            Record::Submission(id, submission) => {
                self.application(id).submission = Some(submission)
            }
            Record::SubmissionForgotten(id) => self.application(id).submission = None,
            Record::Application(record) => {
                let id = record.id;
                self.application(id).record = Some(record);
            }
            Record::Attempt(record) => {
                let attempts = &mut self.application(record.id.application).attempts;
                attempts.retain(|earlier| earlier.id != record.id);
                attempts.reserve_exact(1);
                attempts
                    .insert(attempts.partition_point(|earlier| earlier.id < record.id), *record);
            }
            Record::AttemptForgotten(id) => {
                self.application(id.application).attempts.retain(|attempt| attempt.id != id);
            }
            Record::Container(record) => {
                self.application(record.id.application()).containers.insert(record.id, *record);
            }
            Record::ContainerForgotten(id) => {
                self.application(id.application()).containers.remove(&id);
            }
            Record::Archived(archived) => drop(self.applications.remove(&archived.record.id)),
            Record::Node(node) => drop(self.nodes.insert(node.id.clone(), node)),
            Record::NodeForgotten(id) => drop(self.nodes.remove(&id)),
            Record::Reservation(record) => {
                drop(self.reservations.insert(record.reservation.id, *record))
            }
            Record::ReservationForgotten(id) => drop(self.reservations.remove(&id)),
            Record::Marking(marking) => self.marks.apply(marking),
            Record::QueueSettings(settings) => self.queue_settings = Some(settings),
            Record::Keys(kind, ring) => drop(self.keys.insert(kind, ring)),
            Record::DelegationKeys(keys) => self.delegation_keys = keys,
            Record::DelegationToken(token) => {
                self.delegation_tokens.insert(token.identifier.sequence_number, token);
            }
            Record::DelegationTokenForgotten(number) => {
                drop(self.delegation_tokens.remove(&number))
            }
        }
    }

    /// The driver reads these into the core's [`crate::Config`].
    pub fn queue_settings(&self) -> Option<&QueueSettings> {
        self.queue_settings.as_ref()
    }

    /// The run before this one. An application knows of it if its own record is lost or outdated.
    pub(crate) fn last_run(&self) -> Option<Run> {
        let records = self.applications.values().filter_map(|stored| stored.record.as_ref());
        let runs = records.filter_map(|record| Some(record.backup.as_ref()?.run));
        runs.chain(self.run).max_by_key(|run| run.epoch)
    }

    fn application(&mut self, id: ApplicationId) -> &mut StoredApplication {
        self.applications.entry(id).or_default()
    }
}
