//! From records to bytes.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use ironwool_model::{ApplicationAccess, LogAggregationReport, MasterKey};
use ironwool_nm_core::{
    ApplicationRecord, ApplicationStage, Completion, ContainerRecord, ContainerStage, FileRecord,
    FileScope, LaunchRecord, LoggedContainer, LogsRecord, Record, Subject, UsedRange,
    VersionRecord,
};
use ironwool_wire::{Stored, TokenIdentifier};
use prost::Message;

use super::Entry;
use super::messages::{self, Content};
use crate::Footing;

pub(crate) fn encode(entry: Entry, bytes: &mut Vec<u8>) {
    let content = match entry {
        Entry::Footing(Footing { boot_id, stamp, local_dirs, ports }) => {
            Content::Footing(messages::Footing {
                boot_id,
                stamp,
                local_dirs: local_dirs.iter().map(|folder| path(folder)).collect(),
                ports: ports.into_iter().map(|(key, port)| (key, port.into())).collect(),
            })
        }
        Entry::Record(record) => content_of(record),
    };
    messages::Entry { content: Some(content) }.encode_raw(bytes);
}

fn content_of(record: Record) -> Content {
    match record {
        Record::Trust(trust) => Content::Trust(messages::Trust {
            rm_identifier: trust.rm_identifier,
            container_keys: trust.container_keys.into_iter().map(key).collect(),
            node_keys: trust.node_keys.into_iter().map(key).collect(),
        }),
        Record::Application(record) => Content::Application(application(*record)),
        Record::Launch(record) => Content::Launch(launch(*record).into()),
        Record::Container(record) => Content::Container(container(*record)),
        Record::Completion(record) => Content::Completion(completion(*record)),
        Record::File(record) => Content::File(file(*record)),
        Record::UsedIds(UsedRange { first, last, keep_until }) => {
            let (first, keep_until) = (first.to_string(), keep_until.0);
            Content::UsedIds(messages::UsedIds { first, last, keep_until })
        }
        Record::Logs(record) => Content::Logs(logs(*record)),
        Record::LoggedContainer(LoggedContainer { id, followers, is_master, exit_status }) => {
            let (id, exit_status) = (id.to_string(), exit_status.map(|status| status.0));
            Content::LoggedContainer(messages::LoggedContainer {
                id,
                followers,
                is_master,
                exit_status,
            })
        }
        Record::Report(LogAggregationReport { application, status, diagnostics }) => {
            let (application, status) = (application.to_string(), status.to_string());
            Content::Report(messages::Report { application, status, diagnostics })
        }
        Record::Forget(Subject::Application(id)) => Content::ForgetApplication(id.to_string()),
        Record::Forget(Subject::Container(id)) => Content::ForgetContainer(id.to_string()),
        Record::Forget(Subject::File(id)) => Content::ForgetFile(id.0),
        Record::Forget(Subject::UsedIds(id)) => Content::ForgetUsedIds(id.to_string()),
        Record::Forget(Subject::Logs(id)) => Content::ForgetLogs(id.to_string()),
        Record::Forget(Subject::Report(id)) => Content::ForgetReport(id.to_string()),
    }
}

fn application(record: ApplicationRecord) -> messages::Application {
    let stage = match record.stage {
        ApplicationStage::Running => "running",
        ApplicationStage::Finishing => "finishing",
        ApplicationStage::Finished => "finished",
    };
    let (keys, data) = (record.node_keys.into_iter(), record.service_data.into_iter());
    messages::Application {
        id: record.id.to_string(),
        user: record.user.to_string(),
        acls: acls(record.acls),
        stage: stage.to_owned(),
        node_keys: keys.map(|(attempt, kept)| (attempt.number, key(kept))).collect(),
        service_data: data.map(|(service, data)| (service, data.0.into())).collect(),
        logs_due: record.logs_due.map(|due| due.0),
    }
}

fn launch(LaunchRecord { id, tokens, current, previous, next }: LaunchRecord) -> messages::Launch {
    messages::Launch {
        id: id.to_string(),
        tokens: tokens.map(|tokens| tokens.0.into()),
        current: version(current),
        previous: previous.map(version),
        commits_next: next.as_ref().is_some_and(|(_, commit)| *commit),
        next: next.map(|(next, _)| version(next)),
    }
}

fn version(VersionRecord { launch, other_files }: VersionRecord) -> messages::Version {
    let launch = Arc::unwrap_or_clone(launch).into_stored();
    let mut version = messages::Version { launch, ..messages::Version::default() };
    for (name, other) in other_files {
        match other {
            Ok(source) => drop(version.added_files.insert(name, source.into_stored())),
            Err(why) => drop(version.failed_files.insert(name, why)),
        }
    }
    version
}

fn container(record: ContainerRecord) -> messages::Container {
    let (stage, stage_detail) = match record.stage {
        ContainerStage::Waiting => ("waiting", 0),
        ContainerStage::Running => ("running", 0),
        ContainerStage::Restarting => ("restarting", 0),
        ContainerStage::BackingOff(until) => ("backing-off", until.0),
        ContainerStage::Dying(status) => ("dying", status.0.into()),
        ContainerStage::Cancelled(status) => ("cancelled", status.0.into()),
    };
    messages::Container {
        grant: record.grant.into_bytes(),
        arrival: record.arrival,
        stage: stage.to_owned(),
        stage_detail,
        retries: record.retries,
        retry_times: record.retry_times.iter().map(|time| time.0).collect(),
        exit_status: record.exit_status.0,
        diagnostics: record.diagnostics,
        acknowledged: record.acknowledged,
        gpus: record.gpus,
    }
}

fn completion(record: Completion) -> messages::Completion {
    messages::Completion {
        grant: record.grant.into_bytes(),
        status: record.status.into_stored(),
        localization: record.localization.into_iter().map(Stored::into_stored).collect(),
        arrival: record.arrival,
        acknowledged: record.acknowledged,
    }
}

fn file(FileRecord { id, scope, source, copy }: FileRecord) -> messages::File {
    let (user, application) = match scope {
        FileScope::Public => (None, None),
        FileScope::User(user) => (Some(user.to_string()), None),
        FileScope::Application(user, id) => (Some(user.to_string()), Some(id.to_string())),
    };
    let (source, path) = (source.into_stored(), path(&copy.path));
    messages::File { id: id.0, user, application, source, path, bytes: copy.bytes }
}

fn logs(LogsRecord { owner, tokens, bookmark, is_stored }: LogsRecord) -> messages::Logs {
    let owner = Arc::unwrap_or_clone(owner);
    messages::Logs {
        application: owner.application.to_string(),
        user: owner.user.to_string(),
        acls: acls(owner.acls),
        wishes: owner.wishes.into_stored(),
        tokens: tokens.0.into(),
        bookmark: bookmark.to_string(),
        is_stored,
    }
}

fn acls(acls: BTreeMap<ApplicationAccess, String>) -> BTreeMap<String, String> {
    acls.into_iter().map(|(kind, acl)| (kind.to_string(), acl)).collect()
}

fn key(MasterKey { id, secret }: MasterKey) -> messages::Key {
    messages::Key { id, secret: secret.0.into() }
}

fn path(path: &Path) -> Vec<u8> {
    path.as_os_str().as_bytes().to_vec()
}
