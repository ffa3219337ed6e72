//! Ended containers, kept until their master has heard of the end.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use ironwool_model::{
    ApplicationId, ContainerId, ContainerStatus, ContainerTokenIdentifier, LocalizationStatus,
};

/// How many are kept that the ResourceManager has received, for masters that do not collect them.
const MAX_DELIVERED: usize = 10_000;

#[derive(Debug)]
pub(crate) struct Completion {
    pub(crate) grant: ContainerTokenIdentifier,
    pub(crate) status: ContainerStatus,
    pub(crate) localization: Vec<LocalizationStatus>,
    pub(crate) arrival: u64,
    /// Nobody needs it once the ResourceManager has it.
    pub(crate) acknowledged: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Completions {
    pub(crate) all: BTreeMap<ContainerId, Completion>,
    /// Those that no answered heartbeat has carried.
    undelivered: BTreeSet<ContainerId>,
    /// Those in the latest heartbeat.
    sent: Vec<ContainerId>,
    /// The others, in the order of their starts.
    delivered: BTreeSet<(u64, ContainerId)>,
}

impl Completions {
    pub(crate) fn insert(&mut self, completion: Completion) {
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
                _ => drop(self.all.remove(&id)),
            }
        }
        while self.delivered.len() > MAX_DELIVERED
            && let Some((_, oldest)) = self.delivered.pop_first()
        {
            self.all.remove(&oldest);
        }
    }

    /// Drops a completion, as soon as it has been delivered.
    pub(crate) fn acknowledge(&mut self, id: ContainerId) {
        let Some(completion) = self.all.get_mut(&id) else { return };
        completion.acknowledged = true;
        if self.delivered.remove(&(completion.arrival, id)) {
            self.all.remove(&id);
        }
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
