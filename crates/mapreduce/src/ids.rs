//! The ids of jobs and of their tasks' attempts, as text and on the wire.

use std::fmt;
use std::str::FromStr;

use ironwool_client::model::ApplicationId;

use crate::pb;

/// A job, which is one application: `job_1700000000000_0001`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct JobId(pub ApplicationId);

/// The two kinds of task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TaskKind {
    /// It reads one split.
    Map,
    /// It reads one partition of every map's output.
    Reduce,
}

/// One try at a task: `attempt_1700000000000_0001_m_000000_0`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct AttemptId {
    /// The job.
    pub job: JobId,
    /// The task's kind.
    pub kind: TaskKind,
    /// The task's number among those of its kind.
    pub task: i32,
    /// The try, from 0.
    pub number: i32,
}

/// Text that is not an id.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected an id like {0}")]
pub struct InvalidId(&'static str);

impl fmt::Display for JobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "job_{}_{:04}", self.0.cluster_timestamp, self.0.number)
    }
}

impl fmt::Display for AttemptId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ApplicationId { cluster_timestamp, number: job } = self.job.0;
        let kind = if self.kind == TaskKind::Map { 'm' } else { 'r' };
        write!(f, "attempt_{cluster_timestamp}_{job:04}_{kind}_{:06}_{}", self.task, self.number)
    }
}

fn number<T: FromStr>(digits: &str) -> Option<T> {
    digits.parse().ok().filter(|_| digits.bytes().all(|byte| byte.is_ascii_digit()))
}

fn job(timestamp: &str, job: &str) -> Option<JobId> {
    Some(JobId(ApplicationId { cluster_timestamp: number(timestamp)?, number: number(job)? }))
}

impl FromStr for JobId {
    type Err = InvalidId;

    fn from_str(text: &str) -> Result<Self, InvalidId> {
        match Vec::from_iter(text.split('_'))[..] {
            ["job", timestamp, number] => job(timestamp, number),
            _ => None,
        }
        .ok_or(InvalidId("job_1700000000000_0001"))
    }
}

impl FromStr for AttemptId {
    type Err = InvalidId;

    fn from_str(text: &str) -> Result<Self, InvalidId> {
        let read = || match Vec::from_iter(text.split('_'))[..] {
            ["attempt", timestamp, of_job, kind @ ("m" | "r"), task, attempt] => Some(Self {
                job: job(timestamp, of_job)?,
                kind: if kind == "m" { TaskKind::Map } else { TaskKind::Reduce },
                task: number(task)?,
                number: number(attempt)?,
            }),
            _ => None,
        };
        read().ok_or(InvalidId("attempt_1700000000000_0001_m_000000_0"))
    }
}

impl From<JobId> for pb::JobId {
    fn from(JobId(ApplicationId { cluster_timestamp, number }): JobId) -> Self {
        let (cluster_timestamp, id) = (Some(cluster_timestamp), Some(number));
        Self { application: Some(pb::ApplicationId { cluster_timestamp, id }), id }
    }
}

impl From<TaskKind> for pb::TaskKind {
    fn from(kind: TaskKind) -> Self {
        match kind {
            TaskKind::Map => Self::Map,
            TaskKind::Reduce => Self::Reduce,
        }
    }
}

impl From<AttemptId> for pb::AttemptId {
    fn from(id: AttemptId) -> Self {
        let kind = Some(pb::TaskKind::from(id.kind).into());
        let task = pb::TaskId { job: Some(id.job.into()), kind, number: Some(id.task) };
        Self { task: Some(task), number: Some(id.number) }
    }
}

impl From<pb::AttemptId> for AttemptId {
    fn from(id: pb::AttemptId) -> Self {
        let task = id.task.unwrap_or_default();
        let application = task.job.and_then(|job| job.application).unwrap_or_default();
        let (cluster_timestamp, number) = (application.cluster_timestamp(), application.id());
        Self {
            job: JobId(ApplicationId { cluster_timestamp, number }),
            kind: if task.kind() == pb::TaskKind::Map { TaskKind::Map } else { TaskKind::Reduce },
            task: task.number(),
            number: id.number(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_survives_text_and_the_wire() {
        let text = "attempt_17_0012_r_000003_1000";
        let id: AttemptId = text.parse().unwrap();
        assert_eq!(AttemptId::from(pb::AttemptId::from(id)).to_string(), text);
        assert_eq!("job_17_12".parse(), Ok(id.job));
        assert_eq!(id.job.to_string(), "job_17_0012");
    }

    #[test]
    fn other_text_is_no_id() {
        for text in ["", "job_1", "job_1_+2", "job_1_2_3", "application_1_2", "job_1_99999999999"] {
            assert!(text.parse::<JobId>().is_err(), "{text}");
        }
        for text in ["task_1_2_m_3", "attempt_1_2_x_3_4", "attempt_1_2_m_-3_4"] {
            assert!(text.parse::<AttemptId>().is_err(), "{text}");
        }
    }
}
