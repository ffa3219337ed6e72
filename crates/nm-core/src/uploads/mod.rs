//! When an application's logs are uploaded, and when they may leave the node.
//!
//! An application has one upload under way at most: a rolling one now and then if it asks for
//! that, and the last once all its containers have ended. Only the last is tried again.

mod logged;
mod reports;
mod restart;
mod work;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use ironwool_model::{
    ApplicationId, ContainerId, ContainerPolicy, ContainerTokenIdentifier, ExitStatus,
    LaunchContext, LogAggregationReport, LogAggregationStatus, Secret, Timestamp,
};

use self::logged::Logged;
pub use self::work::{AggregationConfig, LogOwner, Upload, UploadOutcome};
use crate::node::Timer;
use crate::saving::{Change, Changes};
use crate::tracker::Standing;
use crate::{Effect, Node, Removal, Subject};

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);
const MAX_UNFINISHED_NAMED: usize = 10_000;

#[derive(Debug, Default)]
pub(crate) struct Uploads {
    applications: BTreeMap<ApplicationId, Logs>,
    unsent: BTreeMap<ApplicationId, LogAggregationReport>,
    sent: VecDeque<LogAggregationReport>,
    pub(crate) changes: Changes,
}

#[derive(Debug)]
struct Logs {
    owner: Arc<LogOwner>,
    policy: ContainerPolicy,
    /// Goes into every report.
    remark: String,
    tokens: Secret,
    containers: Logged,
    bookmark: Arc<str>,
    stage: Stage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    /// The application runs.
    Gathering {
        next_roll: Option<Timestamp>,
    },
    Rolling {
        has_ended: bool,
    },
    Last {
        failures: u32,
    },
    BackingOff {
        failures: u32,
        until: Timestamp,
    },
    /// All is uploaded, but somebody may still be reading it here.
    Stored,
    /// Every try has failed. The node's next run tries again.
    GivenUp,
}

impl Stage {
    fn deadline(self) -> Option<Timestamp> {
        match self {
            Self::Gathering { next_roll } => next_roll,
            Self::BackingOff { until, .. } => Some(until),
            Self::Rolling { .. } | Self::Last { .. } | Self::Stored | Self::GivenUp => None,
        }
    }
}

impl Uploads {
    pub(crate) fn note_exit(&mut self, id: ContainerId, status: ExitStatus) {
        let logs = self.applications.get_mut(&id.application());
        if logs.is_some_and(|logs| logs.containers.end(id, status)) {
            self.changes.note(Change::LoggedContainer(id));
        }
    }

    pub(crate) fn forget(&mut self, id: ApplicationId) {
        self.applications.remove(&id);
        self.changes.of(Subject::Logs(id));
    }
}

impl Node {
    /// An [`Effect::Upload`] has ended. After a last one that is stored, the logs stay until
    /// [`release_logs`](Self::release_logs).
    pub fn handle_uploaded(&mut self, id: ApplicationId, outcome: UploadOutcome) {
        use LogAggregationStatus::{Failed, Running, RunningWithFailure, Succeeded};
        let Some(logs) = self.uploads.applications.get_mut(&id) else { return };
        let retries = self.config.aggregation.as_ref().map_or(0, |config| config.retries);
        let is_staying = self.standing != Standing::ShuttingDown;
        match (logs.stage, outcome) {
            (Stage::Rolling { has_ended }, outcome) => {
                match outcome {
                    UploadOutcome::Stored { bookmark } => {
                        logs.bookmark = bookmark;
                        self.uploads.changes.of(Subject::Logs(id));
                        self.report_upload(id, Running, "");
                    }
                    UploadOutcome::Failed(why) | UploadOutcome::Refused(why) => {
                        self.report_upload(id, RunningWithFailure, &why);
                    }
                }
                if has_ended {
                    self.upload(id, Stage::Last { failures: 0 })
                } else {
                    self.gather(id)
                }
            }
            (Stage::Last { .. }, UploadOutcome::Stored { .. }) => {
                logs.stage = Stage::Stored;
                self.uploads.changes.of(Subject::Logs(id));
                self.report_upload(id, Succeeded, "");
                if !is_staying {
                    self.release_logs(id);
                }
            }
            (Stage::Last { failures }, UploadOutcome::Failed(why))
                if failures < retries && is_staying =>
            {
                let pause = FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(failures));
                let until = self.now.steady + pause.min(LONGEST_PAUSE);
                self.report_upload(id, RunningWithFailure, &why);
                self.enter_stage(id, Stage::BackingOff { failures: failures + 1, until });
            }
            (Stage::Last { .. }, UploadOutcome::Failed(why)) => {
                self.report_upload(id, Failed, &why);
                match self.config.recovers {
                    true => self.enter_stage(id, Stage::GivenUp),
                    false => self.uploads.forget(id),
                }
                self.applications.spare_logs(id);
                self.retain_logs(id);
            }
            (Stage::Last { .. }, UploadOutcome::Refused(why)) => {
                self.report_upload(id, Failed, &why);
                self.uploads.forget(id);
                self.retain_logs(id);
            }
            // No upload is under way.
            (
                Stage::Gathering { .. } | Stage::BackingOff { .. } | Stage::Stored | Stage::GivenUp,
                _,
            ) => {}
        }
    }

    /// Nobody reads an application's uploaded logs here any more.
    pub fn release_logs(&mut self, id: ApplicationId) {
        let is_stored = |_: &_, logs: &mut Logs| logs.stage == Stage::Stored;
        let Some((_, logs)) = self.uploads.applications.extract_if(id..=id, is_stored).next()
        else {
            return;
        };
        self.uploads.changes.of(Subject::Logs(id));
        if self.config.aggregation.as_ref().is_some_and(|config| config.local_cleanup) {
            self.applications.forget(id);
            self.remove(Removal::ContainerLogs(logs.containers.each().map(|(id, _)| id).collect()));
        } else {
            self.retain_logs(id);
        }
    }

    /// Whether any application's logs are neither uploaded nor given up.
    pub fn has_logs_to_upload(&self) -> bool {
        self.uploads
            .applications
            .values()
            .any(|logs| !matches!(logs.stage, Stage::Stored | Stage::GivenUp))
    }

    /// Whether the node sees to the upload of this application's logs.
    pub fn uploads_logs_of(&self, id: ApplicationId) -> bool {
        self.uploads.applications.contains_key(&id)
    }

    /// A container of a running application is about to start.
    pub(crate) fn expect_logs(&mut self, grant: &ContainerTokenIdentifier, launch: &LaunchContext) {
        let Some(config) = &self.config.aggregation else { return };
        let id = grant.container.application();
        let is_first = !self.uploads.applications.contains_key(&id);
        let logs = self.uploads.applications.entry(id).or_insert_with(|| {
            Logs::new(
                config,
                Arc::new(LogOwner {
                    application: id,
                    user: grant.user.as_str().into(),
                    acls: launch.acls.clone(),
                    wishes: grant.log_aggregation.clone().unwrap_or_default(),
                }),
            )
        });
        logs.containers.start(grant.container, grant.is_master);
        self.uploads.changes.note(Change::LoggedContainer(grant.container));
        let has_new_tokens = !launch.tokens.0.is_empty() && launch.tokens != logs.tokens;
        if has_new_tokens {
            logs.tokens = launch.tokens.clone();
        }
        if is_first || has_new_tokens {
            self.uploads.changes.of(Subject::Logs(id));
        }
        if is_first {
            self.effects.extend(logs.note());
            self.gather(id);
        }
    }

    /// An application has finished here. Says whether its logs are to be uploaded.
    pub(crate) fn upload_last_logs(&mut self, id: ApplicationId) -> bool {
        let Some(logs) = self.uploads.applications.get_mut(&id) else { return false };
        match &mut logs.stage {
            Stage::Rolling { has_ended } => *has_ended = true,
            _ => self.upload(id, Stage::Last { failures: 0 }),
        }
        true
    }

    pub(crate) fn reach_upload_deadline(&mut self, id: ApplicationId) {
        match self.uploads.applications.get(&id).map(|logs| logs.stage) {
            Some(Stage::BackingOff { failures, .. }) => self.upload(id, Stage::Last { failures }),
            _ => self.upload(id, Stage::Rolling { has_ended: false }),
        }
    }

    /// The ended applications whose logs are still on their way.
    pub(crate) fn unfinished_uploads(&self) -> Vec<ApplicationId> {
        let is_unfinished = |logs: &Logs| {
            matches!(
                logs.stage,
                Stage::Rolling { has_ended: true } | Stage::Last { .. } | Stage::BackingOff { .. }
            )
        };
        let all = self.uploads.applications.iter();
        let unfinished = all.filter(|(_, logs)| is_unfinished(logs));
        unfinished.map(|(id, _)| *id).take(MAX_UNFINISHED_NAMED).collect()
    }

    /// A shutdown waits neither for the end of a pause nor for readers.
    pub(crate) fn hurry_uploads(&mut self) {
        let stages = self.uploads.applications.iter().map(|(id, logs)| (*id, logs.stage));
        for (id, stage) in Vec::from_iter(stages) {
            match stage {
                Stage::BackingOff { failures, .. } => self.upload(id, Stage::Last { failures }),
                Stage::Stored => self.release_logs(id),
                Stage::Gathering { .. }
                | Stage::Rolling { .. }
                | Stage::Last { .. }
                | Stage::GivenUp => {}
            }
        }
    }

    fn gather(&mut self, id: ApplicationId) {
        let wishes = self.uploads.applications.get(&id).map(|logs| &logs.owner.wishes);
        let pattern = wishes.and_then(|wishes| wishes.rolled_include_pattern.as_deref());
        let interval = self.config.aggregation.as_ref().and_then(|config| config.roll_interval);
        let interval = interval.filter(|_| pattern.is_some_and(|pattern| !pattern.is_empty()));
        let next_roll = interval.map(|interval| self.now.steady + interval);
        self.enter_stage(id, Stage::Gathering { next_roll });
    }

    fn upload(&mut self, id: ApplicationId, stage: Stage) {
        self.enter_stage(id, stage);
        let Some(logs) = self.uploads.applications.get(&id) else { return };
        let all = logs.containers.each();
        let admitted =
            all.filter(|(id, run)| logs.policy.admits(*id, run.is_master, run.exit_status));
        self.effects.push(Effect::Upload(Upload {
            owner: logs.owner.clone(),
            tokens: logs.tokens.clone(),
            fresh_tokens: self.fresh_tokens.of(id),
            containers: admitted.map(|(id, run)| (id, run.exit_status.is_some())).collect(),
            is_last: matches!(stage, Stage::Last { .. }),
            bookmark: logs.bookmark.clone(),
        }));
    }

    fn enter_stage(&mut self, id: ApplicationId, stage: Stage) {
        let Some(logs) = self.uploads.applications.get_mut(&id) else { return };
        if let Some(deadline) = std::mem::replace(&mut logs.stage, stage).deadline() {
            self.timers.remove(&(deadline, Timer::Upload(id)));
        }
        self.timers.extend(stage.deadline().map(|deadline| (deadline, Timer::Upload(id))));
    }
}

impl Logs {
    fn note(&self) -> Option<Effect> {
        (self.policy != ContainerPolicy::None).then(|| Effect::NoteLogs(self.owner.clone()))
    }

    fn new(config: &AggregationConfig, owner: Arc<LogOwner>) -> Self {
        let wishes = &owner.wishes;
        let parameters = wishes.policy_parameters.as_ref().unwrap_or(&config.policy_parameters);
        let policy_of =
            |class: &Option<String>| ContainerPolicy::of_class(class.as_ref()?, parameters);
        let own_policy = policy_of(&wishes.policy_class);
        let remark = match wishes.policy_class.as_deref() {
            Some(class) if own_policy.is_none() && !class.is_empty() => {
                format!("The policy {class} is not supported, so the site's applies.")
            }
            _ => String::new(),
        };
        Self {
            policy: own_policy.or(policy_of(&config.policy_class)).unwrap_or(ContainerPolicy::All),
            owner,
            remark,
            tokens: Secret::default(),
            containers: Logged::default(),
            bookmark: Arc::default(),
            stage: Stage::Gathering { next_roll: None },
        }
    }
}
