//! What is known of a job and its tasks, under the names that Apache's job client prints.

use std::fmt;
use std::str::FromStr;

use ironwool_client::model::{ApplicationReport, ApplicationState, FinalStatus};

use crate::{AttemptId, JobId, pb};

/// Where a job stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobState {
    /// Its master is not yet ready.
    Preparing,
    /// Its master runs tasks.
    Running,
    /// Its output is committed.
    Succeeded,
    /// A task or the master failed too often.
    Failed,
    /// Somebody ended it.
    Killed,
}

impl JobState {
    /// The state of the job that an application runs.
    pub fn of(application: &ApplicationReport) -> Self {
        use ApplicationState::{
            Accepted, Failed, Finished, Killed, New, NewSaving, Running, Submitted,
        };
        match (application.state, application.final_status) {
            (New | NewSaving | Submitted | Accepted, _) => Self::Preparing,
            (Running, _) => Self::Running,
            (Finished, FinalStatus::Succeeded) => Self::Succeeded,
            (Finished, FinalStatus::Killed) | (Killed, _) => Self::Killed,
            (Finished | Failed, _) => Self::Failed,
        }
    }

    /// Whether the job has ended.
    pub fn is_final(self) -> bool {
        !matches!(self, Self::Preparing | Self::Running)
    }
}

impl fmt::Display for JobState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Preparing => "PREP",
            Self::Running => "RUNNING",
            Self::Succeeded => "SUCCEEDED",
            Self::Failed => "FAILED",
            Self::Killed => "KILLED",
        })
    }
}

/// A job at one moment.
#[derive(Clone, Debug, PartialEq)]
pub struct JobReport {
    /// The job.
    pub id: JobId,
    /// Its name.
    pub name: String,
    /// Who submitted it.
    pub user: String,
    /// Where it stands.
    pub state: JobState,
    /// From 0 to 1.
    pub map_progress: f32,
    /// From 0 to 1.
    pub reduce_progress: f32,
    /// Whether its tasks run inside its master.
    pub uber: bool,
    /// The URL or path of its `job.xml`.
    pub file: String,
    /// Its web page.
    pub tracking_url: String,
    /// Why it waits, or why it failed.
    pub diagnostics: String,
}

impl JobReport {
    pub(crate) fn from_wire(id: JobId, report: &pb::JobReport) -> Self {
        let share = |progress: f32| if progress > 0.0 { progress.min(1.0) } else { 0.0 };
        Self {
            id,
            name: report.name().to_owned(),
            user: report.user().to_owned(),
            state: match report.state() {
                pb::JobState::New | pb::JobState::Inited => JobState::Preparing,
                pb::JobState::Running => JobState::Running,
                pb::JobState::Succeeded => JobState::Succeeded,
                pb::JobState::Failed | pb::JobState::Error => JobState::Failed,
                pb::JobState::Killed => JobState::Killed,
            },
            map_progress: share(report.map_progress()),
            reduce_progress: share(report.reduce_progress()),
            uber: report.uber(),
            file: report.job_file().to_owned(),
            tracking_url: report.tracking_url().to_owned(),
            diagnostics: report.diagnostics().to_owned(),
        }
    }

    pub(crate) fn from_application(application: &ApplicationReport, file: String) -> Self {
        let state = JobState::of(application);
        let progress = if state == JobState::Succeeded { 1.0 } else { 0.0 };
        Self {
            id: JobId(application.id),
            name: application.name.clone(),
            user: application.user.clone(),
            state,
            map_progress: progress,
            reduce_progress: progress,
            uber: false,
            file,
            tracking_url: application.tracking_url.clone(),
            diagnostics: application.diagnostics.clone(),
        }
    }
}

/// Where a task stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaskState {
    /// No attempt has started.
    Pending,
    /// An attempt has started.
    Running,
    /// An attempt has succeeded.
    Completed,
    /// Its attempts are used up.
    Failed,
    /// It ended with its job.
    Killed,
}

/// A task at one moment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TaskReport {
    /// Where it stands.
    pub state: TaskState,
    /// The attempts that run, or the one that succeeded.
    pub attempts: Vec<AttemptId>,
}

impl From<pb::TaskReport> for TaskReport {
    fn from(task: pb::TaskReport) -> Self {
        let (state, attempts) = match task.state() {
            pb::TaskState::New | pb::TaskState::Scheduled => (TaskState::Pending, Vec::new()),
            pb::TaskState::Running => (TaskState::Running, task.running),
            pb::TaskState::Succeeded => (TaskState::Completed, Vec::from_iter(task.successful)),
            pb::TaskState::Failed => (TaskState::Failed, Vec::new()),
            pb::TaskState::Killed => (TaskState::Killed, Vec::new()),
        };
        Self { state, attempts: attempts.into_iter().map(AttemptId::from).collect() }
    }
}

/// How an attempt ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ending {
    /// It did its work.
    Succeeded,
    /// It failed, and its task is tried again.
    Failed,
    /// It failed, and its task with it.
    TaskFailed,
    /// It was ended through no fault of its own.
    Killed,
    /// It had succeeded, but its output is lost.
    Obsolete,
}

impl Ending {
    /// Whether the attempt failed.
    pub(crate) fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::TaskFailed)
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Succeeded => "SUCCEEDED",
            Self::Failed => "FAILED",
            Self::TaskFailed => "TIPFAILED",
            Self::Killed => "KILLED",
            Self::Obsolete => "OBSOLETE",
        })
    }
}

/// The end of an attempt, which Apache calls a task completion event.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AttemptEnd {
    /// The attempt.
    pub attempt: AttemptId,
    /// How it ended.
    pub ending: Ending,
    /// Where its output is served.
    pub server: String,
}

impl From<pb::AttemptEnd> for AttemptEnd {
    fn from(end: pb::AttemptEnd) -> Self {
        Self {
            attempt: end.attempt.unwrap_or_default().into(),
            ending: match end.ending() {
                pb::Ending::Succeeded => Ending::Succeeded,
                pb::Ending::Failed => Ending::Failed,
                pb::Ending::Tipfailed => Ending::TaskFailed,
                pb::Ending::Killed => Ending::Killed,
                pb::Ending::Obsolete => Ending::Obsolete,
            },
            server: end.output_server.unwrap_or_default(),
        }
    }
}

/// An application's priority. MapReduce has names for 0 to 5.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Priority(pub i32);

const PRIORITIES: [&str; 6] = ["DEFAULT", "VERY_LOW", "LOW", "NORMAL", "HIGH", "VERY_HIGH"];

impl Priority {
    /// What `mapred job -list` shows for it.
    pub fn name(self) -> &'static str {
        let name = usize::try_from(self.0).ok().and_then(|index| PRIORITIES.get(index));
        name.unwrap_or(&"UNDEFINED_PRIORITY")
    }
}

impl FromStr for Priority {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let named = (0..).zip(PRIORITIES).find(|(_, name)| name.eq_ignore_ascii_case(text));
        let number = named.map(|(number, _)| number).or_else(|| text.parse().ok());
        number.map(Self).ok_or_else(|| {
            format!("{text:?} is neither a whole number nor one of {}", PRIORITIES.join(", "))
        })
    }
}
