//! Combines the nodes' reports on an application's logs into one status. What each node has said is
//! kept in memory only, since nodes repeat it to a new ResourceManager. The final status is stored.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use ironwool_model::LogAggregationStatus::{
    self, Disabled, Failed, NotStarted, Running, RunningWithFailure, Succeeded, TimedOut,
};
use ironwool_model::{ApplicationId, LogAggregationReport, NodeId};

use super::{Application, Applications, History};
use crate::timers::Timer;
use crate::{Cluster, Record};

/// How often it is checked whether the nodes are back after a restart.
const RECOVERY_POLL: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct Uploads {
    /// For applications without a final status.
    open: BTreeMap<ApplicationId, Progress>,
    /// The reverse of [`Progress::unsure`].
    unsure: BTreeMap<NodeId, BTreeSet<ApplicationId>>,
}

#[derive(Default)]
struct Progress {
    /// The nodes that have logs, each with its latest word.
    nodes: BTreeMap<NodeId, LogAggregationStatus>,
    /// Nodes that had a grant, and whose next heartbeat tells whether it was ever started.
    unsure: BTreeSet<NodeId>,
}

impl Applications {
    /// Whether the node has logs of the application that it has yet to upload.
    pub(crate) fn awaits_upload(&self, id: ApplicationId, node: &NodeId) -> bool {
        let said = self.uploads.open.get(&id).and_then(|progress| progress.nodes.get(node));
        said.is_some_and(|said| !is_final(said))
    }

    pub(crate) fn uploading_from(&self, node: &NodeId) -> impl Iterator<Item = ApplicationId> {
        self.uploads.open.keys().copied().filter(|id| self.awaits_upload(*id, node))
    }
}

impl Progress {
    fn has(&self, status: LogAggregationStatus) -> bool {
        self.nodes.values().any(|said| *said == status)
    }

    fn is_complete(&self) -> bool {
        !self.nodes.is_empty() && self.unsure.is_empty() && self.nodes.values().all(is_final)
    }
}

fn is_final(status: &LogAggregationStatus) -> bool {
    matches!(status, Succeeded | Failed)
}

impl Cluster {
    pub(crate) fn upload_status(&self, application: &Application) -> LogAggregationStatus {
        let record = &application.history().record;
        match (record.log_aggregation, self.applications.uploads.open.get(&record.id)) {
            (Some(status), _) => status,
            _ if self.config.log_status_timeout.is_none() => Disabled,
            (_, Some(progress)) if progress.has(RunningWithFailure) => RunningWithFailure,
            (_, Some(progress)) if progress.nodes.values().any(|said| *said != NotStarted) => {
                Running
            }
            (_, None) if application.live().is_none() && record.launched.is_some() => TimedOut,
            _ => NotStarted,
        }
    }

    /// The node has logs of this application. With `is_running`, it has more to come.
    pub(crate) fn expect_upload(&mut self, node: &NodeId, id: ApplicationId, is_running: bool) {
        if let Some(progress) = self.progress_of(id)
            && progress.nodes.get(node).is_none_or(|said| is_running && is_final(said))
        {
            progress.nodes.insert(node.clone(), NotStarted);
        }
    }

    /// Takes in a node's reports, after its containers.
    pub(crate) fn note_uploads(&mut self, node: &NodeId, reports: Vec<LogAggregationReport>) {
        let mut changed = self.applications.uploads.unsure.remove(node).unwrap_or_default();
        for LogAggregationReport { application, status, .. } in reports {
            let Some(progress) = self.progress_of(application) else { continue };
            let said = progress.nodes.entry(node.clone()).or_insert(status);
            if (*said, status) != (RunningWithFailure, Running) {
                *said = status;
            }
            changed.insert(application);
        }
        for id in changed {
            if let Some(progress) = self.applications.uploads.open.get_mut(&id) {
                progress.unsure.remove(node);
                self.review_uploads(id);
            }
        }
    }

    /// An application is being closed that had grants on these nodes.
    pub(super) fn doubt_uploads(&mut self, id: ApplicationId, nodes: &[NodeId]) {
        let Uploads { open, unsure } = &mut self.applications.uploads;
        for node in nodes.iter().filter(|_| self.config.log_status_timeout.is_some()) {
            let progress = open.entry(id).or_default();
            if !progress.nodes.contains_key(node) && self.nodes.is_registered(node) {
                progress.unsure.insert(node.clone());
                unsure.entry(node.clone()).or_default().insert(id);
            }
        }
    }

    /// An application has ended, in this run or an earlier one.
    pub(super) fn await_uploads(&mut self, history: &History) {
        if self.config.log_status_timeout.is_some() && history.record.log_aggregation.is_none() {
            self.applications.uploads.open.entry(history.record.id).or_default();
            self.set_timer(Timer::Uploads(history.record.id), Duration::ZERO);
        }
    }

    /// Gives an ended application its final status once all nodes have reported or the time is up.
    pub(crate) fn review_uploads(&mut self, id: ApplicationId) {
        let Some(progress) = self.applications.uploads.open.get(&id) else { return };
        let history = match self.applications.all.get_mut(&id) {
            Some(Application::Live(_)) => return,
            Some(Application::Ended(history)) => history,
            None => return self.close_uploads(id),
        };
        let finished = history.record.outcome.as_ref().map(|outcome| outcome.finished);
        let waited = self.now.wall.since(finished.unwrap_or_default());
        let left = self.config.log_status_timeout.unwrap_or_default().saturating_sub(waited);
        if self.recovery.nodes_holding_up_grants() > 0 {
            return self.set_timer(Timer::Uploads(id), RECOVERY_POLL);
        } else if !progress.is_complete() && !left.is_zero() {
            return self.set_timer(Timer::Uploads(id), left);
        }
        let is_complete = progress.is_complete();
        if !progress.nodes.is_empty() {
            let success = if progress.nodes.values().all(is_final) { Succeeded } else { TimedOut };
            history.record.log_aggregation =
                Some(if progress.has(Failed) { Failed } else { success });
            let record = Record::Application(Box::new(history.record.clone()));
            history.stored_in = self.journal.write(record);
        }
        if is_complete {
            self.release_tokens(id);
        }
        self.close_uploads(id);
    }

    fn close_uploads(&mut self, id: ApplicationId) {
        self.timers.cancel(Timer::Uploads(id));
        let Uploads { open, unsure } = &mut self.applications.uploads;
        for node in open.remove(&id).unwrap_or_default().unsure {
            let is_idle = |applications: &mut BTreeSet<_>| {
                applications.remove(&id) && applications.is_empty()
            };
            if unsure.get_mut(&node).is_some_and(is_idle) {
                unsure.remove(&node);
            }
        }
    }

    /// `None` if the application is unknown or has its final status.
    fn progress_of(&mut self, id: ApplicationId) -> Option<&mut Progress> {
        self.config.log_status_timeout?;
        let is_live = self.applications.live(id).is_some();
        let open = &mut self.applications.uploads.open;
        if is_live { Some(open.entry(id).or_default()) } else { open.get_mut(&id) }
    }
}
