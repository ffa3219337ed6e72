//! What the NodeManager, the launcher and the supervisors say to each other.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fmt, io};

use serde::{Deserialize, Serialize};

use crate::{Allowance, Exit, Limits, Usage};

/// The most containers that may be started and not yet reported as ended.
pub(crate) const MAX_CONTAINERS: usize = 16_384;

/// Holds the process id of a container's command.
pub const PID_VARIABLE: &str = "JVM_PID";

/// A container to start. Its paths are absolute, and their folders exist.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Launch {
    /// Names the container in requests and events.
    pub id: String,
    /// Who submitted it. The [`Charter`](crate::Charter) says which account it runs as.
    pub user: String,
    /// Where the script runs.
    pub work_folder: PathBuf,
    /// What bash runs.
    pub script: PathBuf,
    /// The command that the script would hand to `bash -c`, if it does nothing else but set what is
    /// now in `environment`, and [`PID_VARIABLE`]. It is run in the script's place.
    pub shortcut: Option<String>,
    /// Created or appended to. A symbolic link is refused.
    pub stdout: PathBuf,
    /// As `stdout`, and may be the same file.
    pub stderr: PathBuf,
    /// Says whether the script has run, and gets the [`Exit`] before that is reported. To run the
    /// script again, [reset](crate::reset_exit_record) it.
    pub exit_record: PathBuf,
    /// The script's whole environment.
    pub environment: Vec<(String, String)>,
    /// The time between SIGTERM and SIGKILL for processes that the main one leaves behind.
    pub leftover_grace: Duration,
    /// Whether it outlives the NodeManager and the launcher, for later ones to adopt.
    pub is_lasting: bool,
    /// What is known of its past.
    pub past: Past,
    /// What it is held to. One that is adopted takes only the allowance.
    pub limits: Limits,
}

/// What the NodeManager knows of a container that it hands to the launcher. In each case, one that
/// runs is adopted, and one that has run has its end reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Past {
    /// It is new, and its record need not exist.
    None,
    /// An earlier launcher may have started it. If its record says that none did, it starts now.
    Unknown,
    /// As `Unknown`, but it must not start any more.
    Closed,
}

/// From the NodeManager to the launcher.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Request {
    Start(Box<Launch>),
    Order { id: String, order: Order },
}

/// For the supervisor of a running container. That may be of an earlier release, so a change here
/// needs a new version of the exit record.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Order {
    Stop {
        grace: Duration,
    },
    Signal(i32),
    /// Since version 2.
    Resize(Allowance),
}

/// News of a container. Every start leads to exactly one `FailedToStart` or `Exited`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Event {
    /// Bash runs, as the leader of a new session. An adopted container has no such event.
    Started { id: String, pid: u32 },
    /// It has been measured. Such an event is dropped when its way is crowded.
    Measured { id: String, usage: Usage },
    /// Nothing ran.
    FailedToStart { id: String, failure: Failure },
    /// Every process is gone, and the exit record is written unless `record_failure` says why not.
    Exited { id: String, exit: Exit, record_failure: Option<Failure> },
}

impl Event {
    /// The container that this is about.
    pub fn id(&self) -> &str {
        match self {
            Self::Started { id, .. }
            | Self::Measured { id, .. }
            | Self::FailedToStart { id, .. }
            | Self::Exited { id, .. } => id,
        }
    }

    pub(crate) fn is_last(&self) -> bool {
        !matches!(self, Self::Started { .. } | Self::Measured { .. })
    }
}

/// A step that the operating system refused.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("cannot {step} {path:?}: {}", io::Error::from_raw_os_error(*.os_error))]
pub struct Failure {
    /// What was tried.
    pub step: Step,
    /// What it was tried on.
    pub path: PathBuf,
    /// The `errno`.
    pub os_error: i32,
}

impl Failure {
    pub(crate) fn new(step: Step, path: &Path, error: impl Into<io::Error>) -> Self {
        // The standard library refuses a NUL in a name by itself, without an errno.
        let os_error = error.into().raw_os_error().unwrap_or(libc::EINVAL);
        Self { step, path: path.to_owned(), os_error }
    }
}

/// The steps of a container's life that can fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Step {
    /// Holding the request against the charter.
    Accept,
    /// Taking on the user's account. The path is the work folder.
    BecomeUser,
    /// Making the supervisor. The path is the script.
    Supervise,
    /// Changing to the work folder.
    EnterWorkFolder,
    /// Checking that the script can be read.
    ReadScript,
    /// Opening the file for stdout or stderr.
    OpenOutput,
    /// Starting bash.
    RunShell,
    /// Making the socket for later launchers. The path is the exit record.
    Listen,
    /// Opening, locking or writing the exit record.
    WriteExitRecord,
    /// Making a cgroup, or writing one of its files.
    Confine,
    /// Giving a version 2 cgroup the program that hides devices.
    FilterDevices,
}

impl fmt::Display for Step {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Accept => "accept, for this container and user, the path",
            Self::BecomeUser => "become the user of",
            Self::Supervise => "start a supervisor for",
            Self::EnterWorkFolder => "enter the work folder",
            Self::ReadScript => "read the script",
            Self::OpenOutput => "open the output file",
            Self::RunShell => "run",
            Self::Listen => "make a socket beside",
            Self::WriteExitRecord => "write the exit record",
            Self::Confine => "set up the cgroup at",
            Self::FilterDevices => "attach a device filter to",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn orders_are_spelled_as_supervisors_of_version_1_expect() {
        let orders = [Order::Stop { grace: Duration::from_secs(2) }, Order::Signal(3)];
        let expected = r#"[{"Stop":{"grace":{"secs":2,"nanos":0}}},{"Signal":3}]"#;
        assert_eq!(serde_json::to_string(&orders).unwrap(), expected);
    }
}
