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
    /// The most that it had at any measurement, or that any one process reached, if that is more.
    pub peak_memory_bytes: u64,
    /// What else was seen. A record of version 1 has none.
    #[serde(default)]
    pub evidence: Evidence,
}

impl Exit {
    /// An end that no supervisor saw.
    pub(crate) fn unseen(cause: Cause) -> Self {
        let status = Status::Signal(libc::SIGKILL);
        let evidence = Evidence::default();
        Self { status, cause, cpu_time: Duration::ZERO, peak_memory_bytes: 0, evidence }
    }
}

/// What helps to explain an end.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Evidence {
    /// The limit that held at the end.
    pub memory_limit_bytes: Option<u64>,
    /// The largest processes, at the measurement that found the most memory.
    pub largest: Vec<Consumer>,
    /// How often the limit on processes refused a new one.
    pub refused_forks: u64,
    /// How many processes the kernel killed for a lack of memory around the container.
    pub kernel_kills: u64,
    /// The last signal that was passed on by order.
    pub ordered_signal: Option<i32>,
}

/// One process of a container.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Consumer {
    /// Its id.
    pub pid: u32,
    /// The kernel's short name for it. Its arguments are left out, since they may hold secrets.
    pub name: String,
    /// Its resident memory that no file backs.
    pub memory_bytes: u64,
}

/// How far a container went.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Excess {
    /// What it had. Where the kernel held it back, that is the limit.
    pub used_bytes: u64,
    /// What it was allowed.
    pub limit_bytes: u64,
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
    /// It needed more physical memory than its own limit.
    OutOfMemory(Excess),
    /// Its address spaces were larger than their limit.
    OutOfVirtualMemory(Excess),
    /// The launcher was shut down or died, or the NodeManager did.
    Abandoned,
    /// The supervisor died, and what it left was killed. The status is SIGKILL, and the use of
    /// CPU and memory, which was lost with the supervisor, is zero.
    SupervisorDied,
    /// Its exit record is missing or unreadable. The other fields are as after `SupervisorDied`.
    Untraceable,
}
