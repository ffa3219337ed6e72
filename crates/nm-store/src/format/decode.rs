//! From bytes to records.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::sync::Arc;

use ironwool_model::{
    ApplicationAccess, ApplicationId, ExitStatus, LogAggregationReport, MasterKey, Secret,
    Timestamp,
};
use ironwool_nm_core::{
    ApplicationRecord, ApplicationStage, Completion, ContainerRecord, ContainerStage, Downloaded,
    FileId, FileRecord, FileScope, LaunchRecord, LogOwner, LoggedContainer, LogsRecord, Record,
    Subject, TrustRecord, UsedRange, VersionRecord,
};
use ironwool_wire::{Stored, TokenIdentifier};
use prost::Message;

use super::Entry;
use super::messages::{self, Content};
use crate::Footing;

/// Why bytes give no entry.
pub(crate) struct Unreadable(pub(crate) String);

impl<E: std::error::Error> From<E> for Unreadable {
    fn from(error: E) -> Self {
        Self(error.to_string())
    }
}

type Decoded<T> = Result<T, Unreadable>;

pub(crate) fn decode(bytes: &[u8]) -> Decoded<Entry> {
    let content = messages::Entry::decode(bytes)?.content;
    Ok(Entry::Record(match content.ok_or_else(|| Unreadable("it is of no known kind".into()))? {
        Content::Footing(stored) => return footing(stored).map(Entry::Footing),
        Content::Trust(trust) => Record::Trust(TrustRecord {
            rm_identifier: trust.rm_identifier,
            container_keys: trust.container_keys.into_iter().map(key).collect(),
            node_keys: trust.node_keys.into_iter().map(key).collect(),
        }),
        Content::Application(stored) => Record::Application(application(stored)?.into()),
        Content::Launch(stored) => Record::Launch(launch(*stored)?.into()),
        Content::Container(stored) => Record::Container(container(stored)?.into()),
        Content::Completion(stored) => Record::Completion(completion(&stored)?.into()),
        Content::File(stored) => Record::File(file(stored)?.into()),
        Content::UsedIds(messages::UsedIds { first, last, keep_until }) => {
            let (first, keep_until) = (first.parse()?, Timestamp(keep_until));
            Record::UsedIds(UsedRange { first, last, keep_until })
        }
        Content::Logs(stored) => Record::Logs(logs(stored)?.into()),
        Content::LoggedContainer(messages::LoggedContainer {
            id,
            followers,
            is_master,
            exit_status,
        }) => {
            let (id, exit_status) = (id.parse()?, exit_status.map(ExitStatus));
            Record::LoggedContainer(LoggedContainer { id, followers, is_master, exit_status })
        }
        Content::Report(messages::Report { application, status, diagnostics }) => {
            let (application, status) = (application.parse()?, status.parse()?);
            Record::Report(LogAggregationReport { application, status, diagnostics })
        }
        Content::ForgetApplication(id) => Record::Forget(Subject::Application(id.parse()?)),
        Content::ForgetContainer(id) => Record::Forget(Subject::Container(id.parse()?)),
        Content::ForgetFile(id) => Record::Forget(Subject::File(FileId(id))),
        Content::ForgetUsedIds(id) => Record::Forget(Subject::UsedIds(id.parse()?)),
        Content::ForgetLogs(id) => Record::Forget(Subject::Logs(id.parse()?)),
        Content::ForgetReport(id) => Record::Forget(Subject::Report(id.parse()?)),
    }))
}

fn footing(
    messages::Footing { boot_id, stamp, local_dirs, ports }: messages::Footing,
) -> Decoded<Footing> {
    let ports = ports.into_iter().map(|(key, port)| Ok((key, port.try_into()?)));
    let local_dirs = local_dirs.into_iter().map(path).collect();
    Ok(Footing { boot_id, stamp, local_dirs, ports: ports.collect::<Decoded<_>>()? })
}

fn application(stored: messages::Application) -> Decoded<ApplicationRecord> {
    let stage = match stored.stage.as_str() {
        "running" => ApplicationStage::Running,
        "finishing" => ApplicationStage::Finishing,
        "finished" => ApplicationStage::Finished,
        other => return Err(unknown_stage(other)),
    };
    let id: ApplicationId = stored.id.parse()?;
    let (keys, data) = (stored.node_keys.into_iter(), stored.service_data.into_iter());
    Ok(ApplicationRecord {
        id,
        user: stored.user.into(),
        acls: acls(stored.acls)?,
        stage,
        node_keys: keys.map(|(attempt, kept)| (id.attempt(attempt), key(kept))).collect(),
        service_data: data.map(|(service, data)| (service, secret(data))).collect(),
        logs_due: stored.logs_due.map(Timestamp),
    })
}

fn launch(stored: messages::Launch) -> Decoded<LaunchRecord> {
    Ok(LaunchRecord {
        id: stored.id.parse()?,
        tokens: stored.tokens.map(secret),
        current: version(stored.current)?,
        previous: stored.previous.map(version).transpose()?,
        next: stored.next.map(version).transpose()?.map(|next| (next, stored.commits_next)),
    })
}

fn version(stored: messages::Version) -> Decoded<VersionRecord> {
    let failed = stored.failed_files.into_iter().map(|(name, why)| (name, Err(why)));
    let mut other_files = BTreeMap::from_iter(failed);
    for (name, source) in stored.added_files {
        other_files.insert(name, Ok(Stored::from_stored(&source)?));
    }
    Ok(VersionRecord { launch: Arc::new(Stored::from_stored(&stored.launch)?), other_files })
}

fn container(stored: messages::Container) -> Decoded<ContainerRecord> {
    let status = || stored.stage_detail.try_into().map(ExitStatus);
    let stage = match stored.stage.as_str() {
        "waiting" => ContainerStage::Waiting,
        "running" => ContainerStage::Running,
        "restarting" => ContainerStage::Restarting,
        "backing-off" => ContainerStage::BackingOff(Timestamp(stored.stage_detail)),
        "dying" => ContainerStage::Dying(status()?),
        "cancelled" => ContainerStage::Cancelled(status()?),
        other => return Err(unknown_stage(other)),
    };
    Ok(ContainerRecord {
        grant: TokenIdentifier::from_bytes(&stored.grant)?,
        arrival: stored.arrival,
        stage,
        retries: stored.retries,
        retry_times: stored.retry_times.into_iter().map(Timestamp).collect(),
        exit_status: ExitStatus(stored.exit_status),
        diagnostics: stored.diagnostics,
        acknowledged: stored.acknowledged,
        gpus: stored.gpus,
    })
}

fn completion(stored: &messages::Completion) -> Decoded<Completion> {
    let localization = stored.localization.iter().map(|status| Stored::from_stored(status));
    Ok(Completion {
        grant: TokenIdentifier::from_bytes(&stored.grant)?,
        status: Stored::from_stored(&stored.status)?,
        localization: localization.collect::<Result<_, _>>()?,
        arrival: stored.arrival,
        acknowledged: stored.acknowledged,
    })
}

fn file(stored: messages::File) -> Decoded<FileRecord> {
    let scope = match (stored.user, stored.application) {
        (None, _) => FileScope::Public,
        (Some(user), None) => FileScope::User(user.into()),
        (Some(user), Some(id)) => FileScope::Application(user.into(), id.parse()?),
    };
    let copy = Downloaded { path: path(stored.path).into(), bytes: stored.bytes };
    Ok(FileRecord {
        id: FileId(stored.id),
        scope,
        source: Stored::from_stored(&stored.source)?,
        copy,
    })
}

fn logs(stored: messages::Logs) -> Decoded<LogsRecord> {
    Ok(LogsRecord {
        owner: Arc::new(LogOwner {
            application: stored.application.parse()?,
            user: stored.user.into(),
            acls: acls(stored.acls)?,
            wishes: Stored::from_stored(&stored.wishes)?,
        }),
        tokens: secret(stored.tokens),
        bookmark: stored.bookmark.into(),
        is_stored: stored.is_stored,
    })
}

fn acls(acls: BTreeMap<String, String>) -> Decoded<BTreeMap<ApplicationAccess, String>> {
    acls.into_iter().map(|(kind, acl)| Ok((kind.parse()?, acl))).collect()
}

fn key(messages::Key { id, secret: bytes }: messages::Key) -> MasterKey {
    MasterKey { id, secret: secret(bytes) }
}

fn secret(bytes: Vec<u8>) -> Secret {
    Secret(bytes.into())
}

fn path(bytes: Vec<u8>) -> PathBuf {
    OsString::from_vec(bytes).into()
}

fn unknown_stage(name: &str) -> Unreadable {
    Unreadable(format!("{name:?} is not a stage"))
}
