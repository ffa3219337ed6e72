//! Ended containers, kept until their master has heard of the end.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use ironwool_model::{ApplicationId, ContainerId, ContainerStatus};

use crate::saving::Changes;
use crate::{Completion, Subject};

/// How many are kept that the ResourceManager has received, for masters that do not collect them.
const MAX_DELIVERED: usize = 10_000;

#[derive(Debug, Default)]
pub(crate) struct Completions {
    pub(crate) all: BTreeMap<ContainerId, Completion>,
    /// Those that no answered heartbeat has carried.
    undelivered: BTreeSet<ContainerId>,
    /// Those in the latest heartbeat.
    sent: Vec<ContainerId>,
    /// The others, in the order of their starts.
    delivered: BTreeSet<(u64, ContainerId)>,
    pub(crate) changes: Changes,
}

impl Completions {
    pub(crate) fn insert(&mut self, completion: Completion) {
        self.changes.of(Subject::Container(completion.status.id));
        self.undelivered.insert(completion.status.id);
        self.all.insert(completion.status.id, completion);
    }

    /// The statuses for a heartbeat.
    pub(crate) fn send(&mut self) -> impl Iterator<Item = ContainerStatus> {
        self.sent = self.undelivered.iter().copied().collect();
        self.sent.iter().filter_map(|id| Some(self.all.get(id)?.status.clone()))
    }

    /// The latest heartbeat has been answered.
    pub(crate) fn confirm_delivery(&mut self) {
        for id in std::mem::take(&mut self.sent) {
            self.undelivered.remove(&id);
            match self.all.get(&id) {
                Some(completion) if !completion.acknowledged => {
                    self.delivered.insert((completion.arrival, id));
                }
                _ => self.remove(id),
            }
        }
        while self.delivered.len() > MAX_DELIVERED
            && let Some((_, oldest)) = self.delivered.pop_first()
        {
            self.remove(oldest);
        }
    }

    /// Drops a completion, as soon as it has been delivered.
    pub(crate) fn acknowledge(&mut self, id: ContainerId) {
        let Some(completion) = self.all.get_mut(&id) else { return };
        if !std::mem::replace(&mut completion.acknowledged, true) {
            self.changes.of(Subject::Container(id));
        }
        if self.delivered.remove(&(completion.arrival, id)) {
            self.remove(id);
        }
    }

    fn remove(&mut self, id: ContainerId) {
        self.all.remove(&id);
        self.changes.of(Subject::Container(id));
    }

    pub(crate) fn acknowledge_application(&mut self, application: ApplicationId) {
        let ids: Vec<_> = self.all.range(ids_of(application)).map(|(id, _)| *id).collect();
        ids.into_iter().for_each(|id| self.acknowledge(id));
    }
}

/// Every id that a container of `application` can have.
pub(crate) fn ids_of(application: ApplicationId) -> RangeInclusive<ContainerId> {
    application.attempt(i32::MIN).container(i64::MIN)
        ..=application.attempt(i32::MAX).container(i64::MAX)
}
