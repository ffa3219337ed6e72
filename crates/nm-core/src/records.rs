//! What a node stores, so that its next run can go on where this one ends. Times in records are on
//! the calendar, since the steady clock starts anew.

use std::collections::BTreeMap;
use std::sync::Arc;

use ironwool_model::{
    ApplicationAccess, ApplicationId, AttemptId, ContainerId, ContainerStatus,
    ContainerTokenIdentifier, ExitStatus, LaunchContext, LocalResource, LocalizationStatus,
    LogAggregationReport, MasterKey, Secret, Timestamp,
};

use crate::completions::ids_of;
use crate::{ApplicationStage, Downloaded, FileId, FileScope, LogOwner};

/// A change to the stored state. Each replaces the last record of its kind about the same thing.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs, reason = "each variant's type says what it is")]
pub enum Record {
    Trust(TrustRecord),
    Application(Box<ApplicationRecord>),
    Launch(Box<LaunchRecord>),
    Container(Box<ContainerRecord>),
    /// Also takes the place of the container's other two records.
    Completion(Box<Completion>),
    File(Box<FileRecord>),
    UsedIds(UsedRange),
    Logs(Box<LogsRecord>),
    LoggedContainer(LoggedContainer),
    /// The latest about an application's logs.
    Report(LogAggregationReport),
    Forget(Subject),
}

/// Something that has records until it is forgotten.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    /// An application.
    Application(ApplicationId),
    /// A container, live or ended.
    Container(ContainerId),
    /// A cached file.
    File(FileId),
    /// The range of ids that begins with this one.
    UsedIds(ContainerId),
    /// An application's logs, with their containers.
    Logs(ApplicationId),
    /// The report about them.
    Report(ApplicationId),
}

/// What the node has from the ResourceManager.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TrustRecord {
    /// That of the last one that it registered with.
    pub rm_identifier: Option<i64>,
    /// The keys of container tokens, the latest first.
    pub container_keys: Vec<MasterKey>,
    /// The keys of NM tokens, the latest first.
    pub node_keys: Vec<MasterKey>,
}

/// An application that has folders or logs on the node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ApplicationRecord {
    /// Its id.
    pub id: ApplicationId,
    /// Its owner.
    pub user: Arc<str>,
    /// Who else may view or change it.
    pub acls: BTreeMap<ApplicationAccess, String>,
    /// Where it is in its life.
    pub stage: ApplicationStage,
    /// The key that stays valid for each attempt's NM token.
    pub node_keys: BTreeMap<AttemptId, MasterKey>,
    /// Its latest data for each auxiliary service, such as the shuffle's secret.
    pub service_data: BTreeMap<String, Secret>,
    /// When the retention of its logs ends, if that has begun.
    pub logs_due: Option<Timestamp>,
}

/// The large part of a live container, which seldom changes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LaunchRecord {
    /// The container.
    pub id: ContainerId,
    /// The credentials of its start, unless `current` has the same.
    pub tokens: Option<Secret>,
    /// What it runs.
    pub current: VersionRecord,
    /// What a rollback returns to.
    pub previous: Option<VersionRecord>,
    /// What it is being re-initialized with, and whether that will be final.
    pub next: Option<(VersionRecord, bool)>,
}

/// A command, and the names in its folder.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct VersionRecord {
    /// The command, with most of its files.
    pub launch: Arc<LaunchContext>,
    /// The names that stand for something else than `launch` says: a file, or why there is none.
    pub other_files: BTreeMap<String, Result<LocalResource, String>>,
}

/// The small part of a live container.
#[derive(Clone, Debug, PartialEq)]
pub struct ContainerRecord {
    /// What the latest of its tokens says.
    pub grant: ContainerTokenIdentifier,
    /// Its place in the order of starts.
    pub arrival: u64,
    /// Where it is in its life.
    pub stage: ContainerStage,
    /// The restarts that count against its limit.
    pub retries: i32,
    /// When each was, if they expire.
    pub retry_times: Vec<Timestamp>,
    /// That of the last run that failed.
    pub exit_status: ExitStatus,
    /// What has been said of it.
    pub diagnostics: String,
    /// The ResourceManager has said that it may be forgotten.
    pub acknowledged: bool,
    /// The numbers of its GPUs.
    pub gpus: Vec<u32>,
}

/// As much of a container's life as outlasts the node's process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ContainerStage {
    /// Its command has not been given to the launcher.
    Waiting,
    /// It may have been.
    Running,
    /// It is being stopped, in order to run again.
    Restarting,
    /// It has failed, and runs again at this time.
    BackingOff(Timestamp),
    /// It is being killed, to end with this status.
    Dying(ExitStatus),
    /// It was killed before its command could run, to end with this status.
    Cancelled(ExitStatus),
}

/// A container that has ended, until its master has heard of that.
#[derive(Clone, Debug, PartialEq)]
pub struct Completion {
    /// What the latest of its tokens said.
    pub grant: ContainerTokenIdentifier,
    /// How it ended.
    pub status: ContainerStatus,
    /// How far each of its files had come.
    pub localization: Vec<LocalizationStatus>,
    /// Its place in the order of starts.
    pub arrival: u64,
    /// Nobody needs it once the ResourceManager has it.
    pub acknowledged: bool,
}

/// A whole copy in a cache.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileRecord {
    /// Its number.
    pub id: FileId,
    /// Its cache.
    pub scope: FileScope,
    /// What it is a copy of.
    pub source: LocalResource,
    /// Where it is.
    pub copy: Downloaded,
}

/// Consecutive containers that have been started here.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UsedRange {
    /// The first.
    pub first: ContainerId,
    /// The number of the last.
    pub last: i64,
    /// When all their tokens will have expired.
    pub keep_until: Timestamp,
}

/// An application's logs, until they are uploaded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LogsRecord {
    /// Whose they are, and what it wishes.
    pub owner: Arc<LogOwner>,
    /// The latest credentials that one of its containers had.
    pub tokens: Secret,
    /// What the last rolling upload left for the next.
    pub bookmark: Arc<str>,
    /// All is uploaded, and only the local copy is left to remove.
    pub is_stored: bool,
}

/// What a policy needs to know of a container whose logs are not uploaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LoggedContainer {
    /// Its id.
    pub id: ContainerId,
    /// How many with the next ids have ended just like it. The record replaces theirs too.
    pub followers: u32,
    /// Whether it held its application's master.
    pub is_master: bool,
    /// How it ended, if it has.
    pub exit_status: Option<ExitStatus>,
}

/// What a sequence of records comes to.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Snapshot {
    pub(crate) trust: TrustRecord,
    pub(crate) applications: BTreeMap<ApplicationId, Box<ApplicationRecord>>,
    pub(crate) launches: BTreeMap<ContainerId, Box<LaunchRecord>>,
    pub(crate) containers: BTreeMap<ContainerId, Box<ContainerRecord>>,
    pub(crate) completions: BTreeMap<ContainerId, Box<Completion>>,
    pub(crate) files: BTreeMap<FileId, Box<FileRecord>>,
    pub(crate) used_ids: BTreeMap<ContainerId, UsedRange>,
    pub(crate) logs: BTreeMap<ApplicationId, Box<LogsRecord>>,
    pub(crate) logged: BTreeMap<ContainerId, LoggedContainer>,
    pub(crate) reports: BTreeMap<ApplicationId, LogAggregationReport>,
}

impl Snapshot {
    /// Takes in the next record.
    pub fn apply(&mut self, record: Record) {
        match record {
            Record::Trust(trust) => self.trust = trust,
            Record::Application(record) => drop(self.applications.insert(record.id, record)),
            Record::Launch(record) => drop(self.launches.insert(record.id, record)),
            Record::Container(record) => {
                self.containers.insert(record.grant.container, record);
            }
            Record::Completion(completion) => {
                self.forget(Subject::Container(completion.status.id));
                self.completions.insert(completion.status.id, completion);
            }
            Record::File(record) => drop(self.files.insert(record.id, record)),
            Record::UsedIds(range) => drop(self.used_ids.insert(range.first, range)),
            Record::Logs(record) => drop(self.logs.insert(record.owner.application, record)),
            Record::LoggedContainer(record) => {
                self.logged.extract_if(record.id..=record.last(), |_, _| true).for_each(drop);
                self.logged.insert(record.id, record);
            }
            Record::Report(report) => drop(self.reports.insert(report.application, report)),
            Record::Forget(subject) => self.forget(subject),
        }
    }

    /// The containers that had not ended.
    pub fn live_containers(&self) -> impl Iterator<Item = ContainerId> {
        self.containers.keys().copied()
    }

    /// Whether an application had not finished, and so may count on the node's ports.
    pub fn has_active_applications(&self) -> bool {
        self.applications.values().any(|record| record.stage != ApplicationStage::Finished)
    }

    /// Leaves out the cached files that are of no more use.
    pub fn retain_files(&mut self, is_usable: impl Fn(&Downloaded) -> bool) {
        self.files.retain(|_, record| is_usable(&record.copy));
    }

    fn forget(&mut self, subject: Subject) {
        match subject {
            Subject::Application(id) => drop(self.applications.remove(&id)),
            Subject::Container(id) => {
                self.launches.remove(&id);
                self.containers.remove(&id);
                self.completions.remove(&id);
            }
            Subject::File(id) => drop(self.files.remove(&id)),
            Subject::UsedIds(first) => drop(self.used_ids.remove(&first)),
            Subject::Logs(id) => {
                self.logs.remove(&id);
                self.logged.extract_if(ids_of(id), |_, _| true).for_each(drop);
            }
            Subject::Report(id) => drop(self.reports.remove(&id)),
        }
    }
}
