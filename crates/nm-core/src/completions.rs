//! Ended containers, kept until their master has heard of the end.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use ironwool_model::{
    ApplicationId, ContainerId, ContainerState, ContainerStatus, ContainerSubState, ExitStatus,
    keep_tail,
};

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

    pub(crate) fn undelivered(&self) -> usize {
        self.undelivered.len()
    }

    /// The statuses for a heartbeat, whose diagnostics are taken from `room_bytes`. One that does not
    /// fit is shown as running until a later heartbeat, since a missing one would count as lost.
    pub(crate) fn send(&mut self, room_bytes: &mut usize) -> Vec<ContainerStatus> {
        self.sent.clear();
        let waiting = self.undelivered.iter().filter_map(|id| self.all.get(id));
        let status = |Completion { status, .. }: &Completion| {
            let mut status = status.clone();
            if self.sent.is_empty() || status.diagnostics.len() <= *room_bytes {
                keep_tail(&mut status.diagnostics, *room_bytes);
                *room_bytes -= status.diagnostics.len();
                self.sent.push(status.id);
                return status;
            }
            ContainerStatus {
                state: ContainerState::Running,
                sub_state: Some(ContainerSubState::Running),
                exit_status: ExitStatus::INVALID,
                diagnostics: String::new(),
                ..status
            }
        };
        waiting.map(status).collect()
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
