//! How a container ended.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// The end of a container. It exists only once every process of the container is gone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exit {
    /// How the main process ended.
    pub status: Status,
    /// What began the end.
    pub cause: Cause,
    /// User and system time of the whole tree.
    pub cpu_time: Duration,
    /// The largest resident size that any one process reached.
    pub peak_memory_bytes: u64,
}

impl Exit {
    /// An end that no supervisor saw.
    pub(crate) fn unseen(cause: Cause) -> Self {
        let status = Status::Signal(libc::SIGKILL);
        Self { status, cause, cpu_time: Duration::ZERO, peak_memory_bytes: 0 }
    }
}

/// How one process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// It exited with this code.
    Code(i32),
    /// This signal killed it.
    Signal(i32),
}

impl Status {
    /// The number that a shell would report: the code, or 128 plus the signal.
    pub fn shell_code(self) -> i32 {
        match self {
            Self::Code(code) => code,
            Self::Signal(signal) => signal.saturating_add(128),
        }
    }
}

/// What began the end of a container. Where several apply, the first to happen counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// The main process ended before anybody asked for a stop.
    Finished,
    /// The NodeManager asked for a stop.
    Stopped,
    /// The launcher was shut down or died, or the NodeManager did.
    Abandoned,
    /// The supervisor died, and what it left was killed. The status is SIGKILL, and the use of
    /// CPU and memory, which was lost with the supervisor, is zero.
    SupervisorDied,
    /// Its exit record is missing or unreadable. The other fields are as after `SupervisorDied`.
    Untraceable,
}
