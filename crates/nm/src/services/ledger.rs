//! What the JVM has yet to be told, and all that a new one would have to be told.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use bytes::Bytes;
use ironwool_model::{ApplicationId, ContainerId, Secret};
use ironwool_nm_core::{ContainerFacts, Notice};
use tokio::sync::oneshot;

/// A JVM that is further behind than this is told the present, and not how it came about.
const MAX_BACKLOG: usize = 32_768;
/// How many ends of applications are kept for it even then.
const MAX_MISSED_ENDS: usize = MAX_BACKLOG / 4;

#[derive(Debug)]
pub(super) enum Entry {
    Data {
        application: ApplicationId,
        service: String,
        user: Arc<str>,
        data: Secret,
    },
    ContainerStarted(ContainerFacts),
    ContainerEnded(ContainerFacts),
    ApplicationEnded(ApplicationId),
    /// Somebody who waits until the JVM has heard all that came before.
    Waiter(oneshot::Sender<()>),
}

#[derive(Debug, Default)]
pub(super) struct Ledger {
    data: BTreeMap<ApplicationId, BTreeMap<String, (Arc<str>, Secret)>>,
    containers: BTreeMap<ContainerId, ContainerFacts>,
    backlog: VecDeque<Entry>,
    /// How many entries the last replay began with.
    replayed: usize,
    /// The last request that a JVM did not live to confirm.
    suspect: Option<(&'static str, Vec<Bytes>)>,
    /// Applications of which only the end is told, since two JVMs have failed over them.
    barred: BTreeSet<ApplicationId>,
}

impl Ledger {
    pub(super) fn note(&mut self, notice: Notice) {
        let entry = match notice {
            Notice::ServiceData { application, .. } if self.barred.contains(&application) => return,
            Notice::ContainerStarted(facts) if self.barred.contains(&facts.id.application()) => {
                return;
            }
            Notice::ServiceData { service, application, user, data } => {
                let of_application = self.data.entry(application).or_default();
                of_application.insert(service.clone(), (user.clone(), data.clone()));
                Entry::Data { application, service, user, data }
            }
            Notice::ContainerStarted(facts) => {
                self.containers.insert(facts.id, facts.clone());
                Entry::ContainerStarted(facts)
            }
            Notice::ContainerEnded(id) => match self.containers.remove(&id) {
                Some(facts) => Entry::ContainerEnded(facts),
                None => return,
            },
            Notice::ApplicationEnded(id) => {
                self.data.remove(&id);
                self.barred.remove(&id);
                Entry::ApplicationEnded(id)
            }
        };
        self.push(entry);
    }

    pub(super) fn push(&mut self, entry: Entry) {
        self.backlog.push_back(entry);
        if self.backlog.len() > self.replayed + MAX_BACKLOG {
            self.replay();
        }
    }

    pub(super) fn next(&mut self) -> Option<Entry> {
        self.backlog.pop_front()
    }

    /// The JVM failed over this entry. It gets just one more try, since it may be what the JVM
    /// fails of, and nothing behind it would ever be told.
    pub(super) fn take_back(&mut self, entry: Entry) {
        let request = entry.request();
        let is_repeat = self.suspect.replace(request.clone()) == Some(request);
        match entry {
            Entry::Data { application, .. } if is_repeat => self.bar(application),
            Entry::ContainerStarted(facts) if is_repeat => self.bar(facts.id.application()),
            Entry::ApplicationEnded(_) if is_repeat => {}
            _ => self.backlog.push_front(entry),
        }
    }

    fn bar(&mut self, application: ApplicationId) {
        tracing::warn!("Java services hear no more of {application}: two JVMs have failed over it");
        let count = self.containers.len();
        self.containers.retain(|id, _| id.application() != application);
        // One that has ended meanwhile would never leave the set.
        if self.data.remove(&application).is_some() || self.containers.len() < count {
            self.barred.insert(application);
        }
    }

    /// Replaces the backlog with the applications and containers that live now. Missed ends of
    /// applications stay, because a service may recover those applications from its own files.
    pub(super) fn replay(&mut self) {
        let mut waiters = Vec::new();
        for entry in std::mem::take(&mut self.backlog) {
            match &entry {
                Entry::ApplicationEnded(_) => self.backlog.push_back(entry),
                Entry::Waiter(waiter) if !waiter.is_closed() => waiters.push(entry),
                _ => {}
            }
        }
        self.backlog.drain(..self.backlog.len().saturating_sub(MAX_MISSED_ENDS));
        for (&application, services) in &self.data {
            for (service, (user, data)) in services.clone() {
                self.backlog.push_back(Entry::Data { application, service, user, data });
            }
        }
        self.backlog.extend(self.containers.values().cloned().map(Entry::ContainerStarted));
        self.backlog.extend(waiters);
        self.replayed = self.backlog.len();
    }
}

impl Entry {
    /// The verb and the words that tell it to the host.
    pub(super) fn request(&self) -> (&'static str, Vec<Bytes>) {
        let word = |text: &dyn ToString| Bytes::from(text.to_string());
        let describe = |ContainerFacts { id, user, resource, is_master }: &ContainerFacts| {
            let kind = if *is_master { "APPLICATION_MASTER" } else { "TASK" };
            vec![
                word(id),
                word(user),
                word(&resource.memory_mb),
                word(&resource.vcores),
                word(&kind),
            ]
        };
        match self {
            Self::Data { application, service, user, data } => (
                "application-data",
                vec![word(application), word(user), word(service), data.0.clone()],
            ),
            Self::ContainerStarted(facts) => ("container-started", describe(facts)),
            Self::ContainerEnded(facts) => ("container-ended", describe(facts)),
            Self::ApplicationEnded(id) => ("application-ended", vec![word(id)]),
            Self::Waiter(_) => ("ping", Vec::new()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn application(number: i32) -> ApplicationId {
        ApplicationId { cluster_timestamp: 1, number }
    }

    #[test]
    fn the_backlog_of_a_jvm_that_stays_down_is_bounded() {
        let mut ledger = Ledger::default();
        for number in 0..100_000 {
            ledger.note(Notice::ApplicationEnded(application(number)));
            assert!(ledger.backlog.len() <= MAX_BACKLOG + MAX_MISSED_ENDS);
        }
        let last = ledger.backlog.back();
        assert!(matches!(last, Some(Entry::ApplicationEnded(id)) if id.number == 99_999));
    }

    #[test]
    fn an_end_that_fails_two_jvms_is_not_told_to_a_third() {
        let mut ledger = Ledger::default();
        ledger.note(Notice::ApplicationEnded(application(1)));
        for _ in 0..2 {
            let entry = ledger.next().unwrap();
            ledger.take_back(entry);
            ledger.replay();
        }
        assert!(ledger.next().is_none());
    }

    #[test]
    fn data_that_fails_two_jvms_keeps_no_other_application_from_the_third() {
        let data = |number| Notice::ServiceData {
            service: "shuffle".to_owned(),
            application: application(number),
            user: "alice".into(),
            data: Secret::default(),
        };
        let mut ledger = Ledger::default();
        ledger.note(data(1));
        ledger.note(data(2));
        for _ in 0..2 {
            let entry = ledger.next().unwrap();
            ledger.take_back(entry);
            ledger.replay();
        }
        ledger.note(data(1));
        let told = Vec::from_iter(std::iter::from_fn(|| ledger.next()));
        assert!(matches!(told[..], [Entry::Data { application, .. }] if application.number == 2));
    }
}
