//! What a timeline server is told: the changes that stored records show, and containers' ends.

use std::collections::BTreeMap;

use ironwool_model::{
    ApplicationId, ApplicationReport, AttemptId, AttemptReport, ContainerId, ContainerReport,
    ContainerState, ContainerStatus, ExitStatus, FinalStatus, Timestamp, User,
};

use crate::{ApplicationRecord, AttemptRecord, Batch, Cluster, Effect, Record};

/// How much history is published.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HistoryScope {
    /// Applications, attempts, and masters' containers.
    Masters,
    /// Every other container too.
    AllContainers,
}

/// One step in an application's history, with its report as its owner sees it.
#[derive(Clone, Debug, PartialEq)]
pub enum Milestone {
    /// A restart repeats it for the applications that go on.
    Submitted {
        report: ApplicationReport,
        view_acl: Option<String>,
    },
    Launched(ApplicationId, Timestamp),
    /// Its queue or its priority has changed.
    Changed(ApplicationReport, Timestamp),
    Ended(ApplicationReport),
    MasterRegistered(AttemptReport, Timestamp),
    AttemptEnded(AttemptReport, FinalStatus),
    /// Until then the ResourceManager itself answers for a container.
    ContainerEnded(ContainerReport),
}

#[derive(Default)]
pub(crate) struct Publication {
    told: BTreeMap<ApplicationId, Told>,
    ended_containers: Vec<ContainerReport>,
}

/// What has been said of a live application.
struct Told {
    placing: (String, i32),
    is_launched: bool,
    has_ended: bool,
    registered: Option<AttemptId>,
}

impl Cluster {
    /// Has the news in these records published once they are stored.
    pub(crate) fn publish_batch(&mut self, batch: Batch, records: &[Record]) {
        if self.config.history.is_none() {
            return;
        }
        let (mut milestones, mut subjects) = (Vec::new(), Vec::new());
        for record in records {
            match record {
                Record::Application(record) => {
                    subjects.push(record.id);
                    self.tell_of_application(record, &mut milestones);
                }
                Record::Attempt(record) => {
                    subjects.push(record.id.application);
                    milestones.extend(self.tell_of_attempt(record));
                }
                _ => {}
            }
        }
        for id in subjects.into_iter().filter(|id| self.applications.live(*id).is_none()) {
            self.publication.told.remove(&id);
        }
        if !milestones.is_empty() {
            self.once_stored(batch, Effect::Publish(milestones));
        }
    }

    fn tell_of_application(&mut self, record: &ApplicationRecord, news: &mut Vec<Milestone>) {
        let (id, now) = (record.id, self.now.wall);
        // The status of its logs comes after its end, and is no part of its history.
        if record.log_aggregation.is_some() {
            return;
        }
        let Ok(view) = self.application_view(&User::named(&record.user), id) else { return };
        let (report, placing) = (view.report, (record.queue.clone(), record.priority));
        let told = self.publication.told.entry(id).or_insert_with(|| {
            let (report, view_acl) = (report.clone(), record.view_acl.clone());
            news.push(Milestone::Submitted { report, view_acl });
            let placing = placing.clone();
            Told { placing, is_launched: false, has_ended: false, registered: None }
        });
        if told.placing != placing {
            told.placing = placing;
            news.push(Milestone::Changed(report.clone(), now));
        }
        if let Some(launched) = record.launched.filter(|_| !told.is_launched) {
            told.is_launched = true;
            news.push(Milestone::Launched(id, launched));
        }
        if record.outcome.is_some() && !std::mem::replace(&mut told.has_ended, true) {
            news.push(Milestone::Ended(report));
        }
    }

    fn tell_of_attempt(&mut self, record: &AttemptRecord) -> Option<Milestone> {
        let application = self.application(record.id.application).ok()?;
        let ApplicationRecord { user, outcome, .. } = &application.history().record;
        let report = self.attempt(&User::named(user), record.id).ok()?.report;
        if record.end.is_some() {
            let is_last = application.attempts().next_back().is_some_and(|it| it.id == record.id);
            let status = outcome.as_ref().filter(|_| is_last).map(|outcome| outcome.status);
            return Some(Milestone::AttemptEnded(report, status.unwrap_or_default()));
        }
        let (host, rpc_port) = record.contact.clone()?;
        let told = self.publication.told.get_mut(&record.id.application)?;
        let is_news = told.registered.replace(record.id) != Some(record.id);
        let report = AttemptReport { host, rpc_port, ..report };
        is_news.then_some(Milestone::MasterRegistered(report, self.now.wall))
    }

    /// The container is about to be taken. It counts as aborted unless its status follows.
    pub(crate) fn note_for_timeline(&mut self, id: ContainerId) {
        let Some(scope) = self.config.history else { return };
        let Some(live) = self.applications.live(id.application()) else { return };
        if live.containers.get(&id).is_some_and(|holding| holding.is_delivered())
            && (scope == HistoryScope::AllContainers || live.master_container() == Some(id))
            && let Some(report) = self.container_report(live, id)
        {
            self.publication.ended_containers.push(ContainerReport {
                state: ContainerState::Complete,
                exit_status: ExitStatus::ABORTED,
                finished: Some(self.now.wall),
                ..report
            });
        }
    }

    /// How the container that has just been taken ended.
    pub(crate) fn note_status_for_timeline(&mut self, status: &ContainerStatus) {
        let latest = self.publication.ended_containers.last_mut();
        if let Some(report) = latest.filter(|report| report.id == status.id) {
            report.exit_status = status.exit_status;
            report.diagnostics = Some(status.diagnostics.clone());
        }
    }

    /// At the end of a call.
    pub(crate) fn publish_containers(&mut self) {
        if !self.publication.ended_containers.is_empty() {
            let ended = self.publication.ended_containers.drain(..).map(Milestone::ContainerEnded);
            self.effects.push_back(Effect::Publish(ended.collect()));
        }
    }
}
