//! Turns what has changed into records. A change notes only its subject, so many changes to one
//! thing within a turn make one record.

use std::collections::BTreeMap;
use std::mem;

use ironwool_model::{ApplicationId, ContainerId, Now, Timestamp};

use crate::cache::FileKey;
use crate::container::{Container, NamedFile, Phase, Version};
use crate::{
    ApplicationRecord, ApplicationStage, ContainerRecord, ContainerStage, LaunchRecord, Node,
    Record, Subject, TrustRecord, VersionRecord,
};

/// What needs a new record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Change {
    Trust,
    /// It needs one that forgets it, if it is gone.
    Of(Subject),
    Launch(ContainerId),
    LoggedContainer(ContainerId),
}

/// The changes since the last batch. Each part of the node has its own.
#[derive(Debug, Default)]
pub(crate) struct Changes(Vec<Change>);

impl Changes {
    pub(crate) fn note(&mut self, change: Change) {
        self.0.push(change);
    }

    pub(crate) fn of(&mut self, subject: Subject) {
        self.note(Change::Of(subject));
    }
}

impl Node {
    /// Records of all that the node would need after a restart. They can replace all earlier ones.
    pub fn records(&self) -> impl Iterator<Item = Record> {
        let containers = self.containers.keys().chain(self.completions.all.keys());
        let subjects = (self.applications.ids().map(Subject::Application))
            .chain(containers.map(|id| Subject::Container(*id)))
            .chain(self.cache.copies().map(Subject::File))
            .chain(self.used_ids.firsts().map(Subject::UsedIds));
        ([Change::Trust].into_iter().chain(subjects.map(Change::Of)))
            .chain(self.containers.keys().map(|id| Change::Launch(*id)))
            .filter_map(|change| self.record_of(change))
            .chain(self.uploads.records())
    }

    pub(crate) fn take_records(&mut self) -> Vec<Record> {
        let Self { changes, applications, completions, cache, used_ids, uploads, .. } = self;
        let mut all = mem::take(&mut changes.0);
        for part in [
            &mut applications.changes,
            &mut completions.changes,
            &mut cache.changes,
            &mut used_ids.changes,
            &mut uploads.changes,
        ] {
            all.extend(mem::take(&mut part.0));
        }
        if !self.config.recovers {
            return Vec::new();
        }
        all.sort_unstable();
        all.dedup();
        all.into_iter().filter_map(|change| self.record_of(change)).collect()
    }

    fn record_of(&self, change: Change) -> Option<Record> {
        match change {
            Change::Trust => Some(Record::Trust(TrustRecord {
                rm_identifier: self.last_rm_identifier,
                container_keys: self.container_keys.keys().cloned().collect(),
                node_keys: self.node_keys.keys().cloned().collect(),
            })),
            Change::Of(subject) => Some(self.describe(subject).unwrap_or(Record::Forget(subject))),
            Change::Launch(id) => Some(Record::Launch(launch_of(self.containers.get(&id)?).into())),
            Change::LoggedContainer(id) => self.uploads.logged(id).map(Record::LoggedContainer),
        }
    }

    fn describe(&self, subject: Subject) -> Option<Record> {
        Some(match subject {
            Subject::Application(id) => Record::Application(self.application_record(id)?.into()),
            Subject::Container(id) => match self.containers.get(&id) {
                Some(container) => Record::Container(progress_of(container, self.now).into()),
                None => Record::Completion(self.completions.all.get(&id)?.clone().into()),
            },
            Subject::File(id) => Record::File(self.cache.record(id)?.into()),
            Subject::UsedIds(first) => Record::UsedIds(self.used_ids.record(first)?),
            Subject::Logs(id) => Record::Logs(self.uploads.record(id)?.into()),
            Subject::Report(id) => Record::Report(self.uploads.report(id)?.clone()),
        })
    }

    fn application_record(&self, id: ApplicationId) -> Option<ApplicationRecord> {
        let application = self.applications.get(id)?;
        let (stage, logs_due) = match application.is_cut_short {
            // The ResourceManager will tell the next run whether it has really ended.
            true => (ApplicationStage::Running, None),
            false => (application.stage, application.logs_due),
        };
        Some(ApplicationRecord {
            id,
            user: application.user.clone(),
            acls: application.acls.clone(),
            stage,
            node_keys: application.node_keys.clone(),
            service_data: application.service_data.clone(),
            logs_due: logs_due.map(|due| on_calendar(due, self.now)),
        })
    }
}

fn progress_of(container: &Container, now: Now) -> ContainerRecord {
    let stage = match container.phase {
        Phase::Localizing { .. } | Phase::Queued { .. } | Phase::Preparing => {
            ContainerStage::Waiting
        }
        Phase::Running | Phase::Upgrading { .. } => ContainerStage::Running,
        Phase::Restarting => ContainerStage::Restarting,
        Phase::BackingOff { until } => ContainerStage::BackingOff(on_calendar(until, now)),
        Phase::Ending { status, has_processes: true } => ContainerStage::Dying(status),
        Phase::Ending { status, has_processes: false } => ContainerStage::Cancelled(status),
    };
    ContainerRecord {
        grant: container.grant.clone(),
        arrival: container.arrival,
        stage,
        retries: container.retries.counted,
        retry_times: container.retries.times.iter().map(|time| on_calendar(*time, now)).collect(),
        exit_status: container.exit_status,
        diagnostics: container.diagnostics.text.clone(),
        acknowledged: container.acknowledged,
        gpus: container.gpus.clone(),
    }
}

fn launch_of(container: &Container) -> LaunchRecord {
    let record = |version| version_of(container, version);
    LaunchRecord {
        id: container.id(),
        tokens: Some(container.tokens.clone())
            .filter(|own| *own != container.current.launch.tokens),
        current: record(&container.current),
        previous: container.previous.as_ref().map(record),
        next: match &container.phase {
            Phase::Upgrading { next, commit } => Some((record(next), *commit)),
            _ => None,
        },
    }
}

fn version_of(container: &Container, Version { launch, files }: &Version) -> VersionRecord {
    let key_of = |source| FileKey::new(source, &container.user, container.id().application());
    let mut other_files = BTreeMap::new();
    for (name, named) in files {
        let other = match named {
            NamedFile::Failed { why } => Err(why.to_string()),
            NamedFile::Cached { key, .. } => match launch.local_resources.get(name) {
                Some(source) if key_of(source) == **key => continue,
                _ => Ok(key.source.clone()),
            },
        };
        other_files.insert(name.clone(), other);
    }
    VersionRecord { launch: launch.clone(), other_files }
}

fn on_calendar(steady: Timestamp, now: Now) -> Timestamp {
    Timestamp(steady.0.saturating_sub(now.steady.0).saturating_add(now.wall.0))
}

pub(crate) fn on_steady_clock(wall: Timestamp, now: Now) -> Timestamp {
    Timestamp(wall.0.saturating_sub(now.wall.0).saturating_add(now.steady.0))
}
