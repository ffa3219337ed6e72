//! Applications, from their first container here until their logs are deleted.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use ironwool_model::{
    ApplicationAccess, ApplicationId, AttemptId, ContainerId, ExitStatus, MasterKey, Secret,
    Timestamp,
};

use crate::completions::ids_of;
use crate::node::Timer;
use crate::saving::Changes;
use crate::{ApplicationRecord, Node, Notice, Removal, Subject};

/// Past this many finished applications, the oldest loses its logs early.
const MAX_FINISHED: usize = 100_000;
/// So many whose upload has failed keep their logs past the retention. Then the oldest loses them.
const MAX_SPARED: usize = 1000;

/// Where an application is in its life on one node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ApplicationStage {
    /// Its containers may start.
    Running,
    /// It has ended, and its containers are being killed.
    Finishing,
    /// Only its logs are left.
    Finished,
}

#[derive(Debug)]
pub(crate) struct Application {
    pub(crate) user: Arc<str>,
    /// Those of its first container.
    pub(crate) acls: BTreeMap<ApplicationAccess, String>,
    pub(crate) stage: ApplicationStage,
    /// Its logs could not be uploaded, and so outlast their retention.
    has_spared_logs: bool,
    /// The key of the NM token with which each attempt last started a container.
    pub(crate) node_keys: BTreeMap<AttemptId, MasterKey>,
    /// The latest for each auxiliary service.
    pub(crate) service_data: BTreeMap<String, Secret>,
    /// When the retention of its logs ends.
    pub(crate) logs_due: Option<Timestamp>,
    /// The node's shutdown has finished it here, while it may run on elsewhere.
    pub(crate) is_cut_short: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Applications {
    /// Running or finishing.
    pub(crate) active: BTreeMap<ApplicationId, Application>,
    finished: BTreeMap<ApplicationId, Application>,
    /// Past their retention, with logs that have stayed. Their owners may still read those.
    spared: BTreeMap<ApplicationId, Application>,
    /// When the logs of each finished one are due.
    retention: BTreeSet<(Timestamp, ApplicationId)>,
    pub(crate) changes: Changes,
}

impl Application {
    fn new(user: Arc<str>, acls: BTreeMap<ApplicationAccess, String>) -> Self {
        Self {
            user,
            acls,
            stage: ApplicationStage::Running,
            has_spared_logs: false,
            node_keys: BTreeMap::new(),
            service_data: BTreeMap::new(),
            logs_due: None,
            is_cut_short: false,
        }
    }
}

impl Applications {
    pub(crate) fn get(&self, id: ApplicationId) -> Option<&Application> {
        self.active.get(&id).or_else(|| self.finished.get(&id)).or_else(|| self.spared.get(&id))
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = ApplicationId> {
        self.active.keys().chain(self.finished.keys()).chain(self.spared.keys()).copied()
    }

    /// An active application, which is then stored again.
    pub(crate) fn change(&mut self, id: ApplicationId) -> Option<&mut Application> {
        self.active.get_mut(&id).inspect(|_| self.changes.of(Subject::Application(id)))
    }

    pub(crate) fn keep_node_key(&mut self, attempt: AttemptId, key: MasterKey) {
        if let Some(application) = self.active.get_mut(&attempt.application)
            && application.node_keys.insert(attempt, key.clone()) != Some(key)
        {
            self.changes.of(Subject::Application(attempt.application));
        }
    }

    pub(crate) fn keep_service_data(&mut self, id: ApplicationId, service: &str, data: &Secret) {
        if let Some(application) = self.active.get_mut(&id)
            && application.service_data.get(service) != Some(data)
        {
            // A slice of the call's frame would keep all of that in memory.
            application.service_data.insert(service.to_owned(), Secret(data.0.to_vec().into()));
            self.changes.of(Subject::Application(id));
        }
    }

    /// The retention of a finished one's logs is for the caller to begin.
    pub(crate) fn restore(&mut self, record: ApplicationRecord) {
        let ApplicationRecord { id, user, acls, stage, node_keys, service_data, .. } = record;
        let is_finished = stage == ApplicationStage::Finished;
        let home = if is_finished { &mut self.finished } else { &mut self.active };
        home.insert(
            id,
            Application { stage, node_keys, service_data, ..Application::new(user, acls) },
        );
    }

    /// Drops a finished application whose logs have no retention.
    pub(crate) fn forget(&mut self, id: ApplicationId) {
        self.changes.of(Subject::Application(id));
        self.finished.remove(&id);
    }

    pub(crate) fn spare_logs(&mut self, id: ApplicationId) {
        self.finished.entry(id).and_modify(|application| application.has_spared_logs = true);
    }

    pub(crate) fn get_or_add(
        &mut self,
        id: ApplicationId,
        user: &str,
        acls: &BTreeMap<ApplicationAccess, String>,
    ) -> &mut Application {
        if let Some(application) = self.finished.get_mut(&id) {
            return application;
        }
        self.active.entry(id).or_insert_with(|| {
            self.changes.of(Subject::Application(id));
            Application::new(user.into(), acls.clone())
        })
    }
}

impl Node {
    /// Kills an application's containers with `status`, and then cleans up after it.
    pub(crate) fn finish_application(&mut self, id: ApplicationId, status: ExitStatus, why: &str) {
        // The ResourceManager also names applications whose grants were never started.
        let Some(application) = self.applications.change(id) else { return };
        application.stage = ApplicationStage::Finishing;
        let containers: Vec<_> = self.live_containers_of(id).collect();
        for container in containers {
            self.kill(container, status, why);
        }
        self.clean_up_if_finished(id);
    }

    /// Once nothing writes to a finishing application's folder any more, has it deleted.
    pub(crate) fn clean_up_if_finished(&mut self, id: ApplicationId) {
        let stage = self.applications.get(id).map(|application| application.stage);
        if stage == Some(ApplicationStage::Running) || self.live_containers_of(id).next().is_some()
        {
            return;
        }
        self.completions.acknowledge_application(id);
        if self.cache.drop_application(id)
            && let Some(mut application) = self.applications.active.remove(&id)
        {
            self.announce(Notice::ApplicationEnded(id));
            self.remove(Removal::Application(application.user.clone(), id));
            application.stage = ApplicationStage::Finished;
            application.node_keys.clear();
            application.service_data.clear();
            self.applications.changes.of(Subject::Application(id));
            self.applications.finished.insert(id, application);
            if !self.upload_last_logs(id) {
                self.retain_logs(id);
            }
        }
    }

    /// The retention of an application's logs has ended.
    pub(crate) fn forget_application(&mut self, id: ApplicationId) {
        // Applications fall due in the order of this set.
        if let Some((due, _)) = self.applications.retention.pop_first() {
            self.timers.remove(&(due, Timer::LogRetention(id)));
        }
        let Some(gone) = self.applications.finished.remove(&id) else { return };
        if !gone.has_spared_logs {
            self.applications.changes.of(Subject::Application(id));
            return self.remove(Removal::Logs(id));
        }
        self.applications.spared.insert(id, gone);
        if self.applications.spared.len() > MAX_SPARED
            && let Some((oldest, _)) = self.applications.spared.pop_first()
        {
            self.applications.changes.of(Subject::Application(oldest));
            self.uploads.forget(oldest);
            self.remove(Removal::Logs(oldest));
        }
    }

    pub(crate) fn live_containers_of(
        &self,
        id: ApplicationId,
    ) -> impl Iterator<Item = ContainerId> {
        self.containers.range(ids_of(id)).map(|(container, _)| *container)
    }

    pub(crate) fn retain_logs(&mut self, id: ApplicationId) {
        self.applications.changes.of(Subject::Application(id));
        self.retain_logs_until(id, self.now.steady + self.config.log_retention);
    }

    pub(crate) fn retain_logs_until(&mut self, id: ApplicationId, due: Timestamp) {
        self.applications.finished.entry(id).and_modify(|it| it.logs_due = Some(due));
        self.timers.insert((due, Timer::LogRetention(id)));
        self.applications.retention.insert((due, id));
        if self.applications.retention.len() > MAX_FINISHED
            && let Some(&(_, oldest)) = self.applications.retention.first()
        {
            self.forget_application(oldest);
        }
    }
}
