//! A node that goes on from what its last run has stored.
//!
//! Processes have outlived that run. Everything else that was under way has not, and is asked for
//! again: downloads, preparations, stops and uploads.

use std::collections::BTreeMap;
use std::mem;

use ironwool_model::{ApplicationId, ExitStatus, Now, Timestamp};

use crate::container::{Container, Diagnostics, HeldFiles, NamedFile, Phase, Version};
use crate::keys::KeyRing;
use crate::retry::Retries;
use crate::saving::on_steady_clock;
use crate::shares::Meter;
use crate::{
    ApplicationRecord, ApplicationStage, Config, ContainerRecord, ContainerStage, Effect,
    FileRecord, FileScope, LaunchRecord, Node, Notice, Snapshot, Subject, VersionRecord,
};

/// How far a [`Snapshot`] can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Continuity {
    /// It has every record.
    Whole,
    /// Some could not be read, so a container that seems to wait may have run. It is not started.
    Gaps,
    /// The machine has restarted. No process has lived through that, and since nothing is synced,
    /// neither the last records nor the contents of cached files need have.
    NewBoot,
}

impl Node {
    /// A node that has not registered, and has all that `snapshot` holds.
    pub fn restore(config: Config, snapshot: Snapshot, continuity: Continuity, now: Now) -> Self {
        let mut node = Self::new(config, now);
        let Snapshot { trust, mut launches, mut logged, .. } = snapshot;
        node.last_rm_identifier = trust.rm_identifier;
        node.container_keys = KeyRing::of(trust.container_keys);
        node.node_keys = KeyRing::of(trust.node_keys);
        snapshot.used_ids.into_values().for_each(|range| node.used_ids.restore(range));
        snapshot.reports.into_values().for_each(|report| node.uploads.restore_report(report));
        for completion in snapshot.completions.into_values() {
            node.arrivals = node.arrivals.max(completion.arrival);
            node.completions.insert(*completion);
        }

        let mut retentions = Vec::new();
        for record in snapshot.applications.into_values() {
            if record.stage == ApplicationStage::Finished {
                retentions.push((record.id, record.logs_due));
            }
            node.restore_application(*record);
        }
        for record in snapshot.files.into_values() {
            node.restore_file(*record, continuity);
        }
        for record in snapshot.logs.into_values() {
            node.restore_logs(*record, &mut logged);
        }
        retentions.into_iter().for_each(|(id, due)| node.resume_logs(id, due));

        // Nothing ends until all are back, or an application could be cleaned up under the rest.
        let mut doomed = Vec::new();
        for (id, record) in snapshot.containers {
            let launch = launches.remove(&id);
            let doom = node.doom_of(&record, launch.is_some(), continuity);
            node.restore_container(*record, launch.map(|launch| *launch), doom.is_none());
            doomed.extend(doom.map(|doom| (id, doom)));
        }
        launches.into_keys().for_each(|id| node.changes.of(Subject::Container(id)));
        for (id, (status, why)) in doomed {
            node.kill(id, status, &why);
        }
        for id in Vec::from_iter(node.applications.active.keys().copied()) {
            node.clean_up_if_finished(id);
        }
        node
    }

    /// The ResourceManager has had its say about the containers that were waiting at the restart.
    pub(crate) fn resume_starts(&mut self) {
        if mem::take(&mut self.holds_starts) {
            let mut waiting =
                Vec::from_iter(self.containers.values().map(|it| (it.arrival, it.id())));
            waiting.sort_unstable();
            for (_, id) in waiting {
                self.take(id)
                    .into_iter()
                    .for_each(|container| self.proceed_if_localized(container));
            }
        }
    }

    fn restore_application(&mut self, record: ApplicationRecord) {
        for (service, data) in &record.service_data {
            let (service, data, user) = (service.clone(), data.clone(), record.user.clone());
            self.announce(Notice::ServiceData { service, application: record.id, user, data });
        }
        self.applications.restore(record);
    }

    /// Goes on with the upload of a finished application's logs, or else with their retention, which
    /// ends at `due` on the calendar if it has begun.
    fn resume_logs(&mut self, id: ApplicationId, due: Option<Timestamp>) {
        if self.resume_last_upload(id) {
            return self.changes.of(Subject::Application(id));
        }
        let latest = self.now.steady + self.config.log_retention;
        let due = due.map_or(latest, |due| on_steady_clock(due, self.now).min(latest));
        self.retain_logs_until(id, due);
    }

    fn restore_file(&mut self, record: FileRecord, continuity: Continuity) {
        let has_owner = match record.scope {
            FileScope::Application(_, id) => self.applications.active.contains_key(&id),
            FileScope::Public | FileScope::User(_) => true,
        };
        if has_owner && continuity != Continuity::NewBoot {
            self.cache.restore(record);
        } else {
            self.changes.of(Subject::File(record.id));
        }
    }

    /// The status with which a container must end, and why, if it cannot go on.
    fn doom_of(
        &self,
        ContainerRecord { grant, stage, .. }: &ContainerRecord,
        has_launch: bool,
        continuity: Continuity,
    ) -> Option<(ExitStatus, String)> {
        let has_not_begun =
            matches!(stage, ContainerStage::Waiting | ContainerStage::BackingOff(_));
        let why = if let ContainerStage::Cancelled(status) = stage {
            // Its diagnostics have the reason already.
            return Some((*status, String::new()));
        } else if continuity == Continuity::NewBoot {
            "The node's machine has restarted.".to_owned()
        } else if grant.node != self.config.id {
            format!(
                "The node {} has come back as {}, which is another.",
                grant.node, self.config.id
            )
        } else if !has_launch || (continuity == Continuity::Gaps && has_not_begun) {
            "The node has restarted, and could not read all of its state.".to_owned()
        } else {
            return None;
        };
        Some((ExitStatus::ABORTED, why))
    }

    fn restore_container(
        &mut self,
        record: ContainerRecord,
        launch: Option<LaunchRecord>,
        may_go_on: bool,
    ) {
        let (id, now, launch) = (record.grant.container, self.now, launch.unwrap_or_default());
        let context = &launch.current.launch;
        let application =
            self.applications.get_or_add(id.application(), &record.grant.user, &context.acls);
        let times = record.retry_times.iter().map(|time| on_steady_clock(*time, now)).collect();
        let limit_bytes = self.config.diagnostics_limit_bytes;
        let mut container = Box::new(Container {
            grant: record.grant,
            user: application.user.clone(),
            arrival: record.arrival,
            phase: Phase::Localizing { since: now.steady },
            tokens: launch.tokens.unwrap_or_else(|| context.tokens.clone()),
            current: Version { launch: context.clone(), files: BTreeMap::new() },
            previous: None,
            files: HeldFiles::default(),
            retries: Retries { counted: record.retries, times },
            gpus: record.gpus,
            meter: Meter::default(),
            exit_status: record.exit_status,
            diagnostics: Diagnostics { text: record.diagnostics, limit_bytes },
            acknowledged: record.acknowledged,
        });
        self.arrivals = self.arrivals.max(record.arrival);
        let added = Vec::from_iter(launch.current.other_files.keys().cloned());
        container.current = self.restore_version(&mut container, launch.current);
        container.previous = launch.previous.map(|it| self.restore_version(&mut container, it));
        self.announce_start(&container);
        self.resume_stage(&mut container, record.stage, may_go_on);
        if may_go_on && record.stage == ContainerStage::Running {
            // The last run may not have lived to make these.
            self.link(&mut container, |name, _| added.iter().any(|it| it == name));
            if let Some((next, commit)) = launch.next {
                let next = self.restore_version(&mut container, next);
                container.phase = Phase::Upgrading { next, commit };
            }
        }
        self.proceed_if_localized(container);
    }

    /// Gives a container the phase that it had, and adopts any processes that go with that.
    fn resume_stage(&mut self, container: &mut Container, stage: ContainerStage, may_go_on: bool) {
        let (id, user, share) = (container.id(), container.user.clone(), container.share());
        let adopt = |may_start| Effect::Adopt { container: id, user, may_start, share };
        match stage {
            ContainerStage::Running => {
                self.effects.push(adopt(may_go_on));
                container.phase = Phase::Running;
            }
            ContainerStage::Restarting => {
                self.effects.extend([adopt(false), Effect::Stop(id)]);
                container.phase = Phase::Restarting;
            }
            ContainerStage::Dying(status) => {
                self.effects.extend([adopt(false), Effect::Stop(id)]);
                container.phase = Phase::Ending { status, has_processes: true };
            }
            ContainerStage::BackingOff(until) if container.files.pending.is_empty() => {
                container.phase = Phase::BackingOff { until: on_steady_clock(until, self.now) };
            }
            ContainerStage::Waiting
            | ContainerStage::BackingOff(_)
            | ContainerStage::Cancelled(_) => {
                self.holds_starts = true;
            }
        }
    }

    /// Takes holds on the version's files, of which those that the cache lacks are fetched again.
    fn restore_version(&mut self, container: &mut Container, record: VersionRecord) -> Version {
        let (mut wanted, mut files) = (record.launch.local_resources.clone(), BTreeMap::new());
        for (name, other) in record.other_files {
            match other {
                Ok(source) => drop(wanted.insert(name, source)),
                Err(why) => {
                    wanted.remove(&name);
                    files.insert(name, NamedFile::Failed { why: why.into() });
                }
            }
        }
        files.extend(self.acquire_files(container, &wanted));
        Version { launch: record.launch, files }
    }
}
