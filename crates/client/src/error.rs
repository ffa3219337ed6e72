//! What can go wrong, each on one line that names the cause and the address tried.

use std::fmt::{self, Display};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use ironwool_hadoop_rpc::CallError;
use ironwool_model::{ApplicationReport, Escaped, Refusal, RefusalKind};

/// The result of every call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. It displays as one line, whatever a peer sent.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The site files or the environment cannot be used.
    #[error("{}", Escaped(.0))]
    Settings(String),
    /// An argument cannot be used. Nothing was sent.
    #[error("{}", Escaped(.0))]
    Invalid(String),
    /// A delegation token that the application needs could not be had. Nothing was submitted.
    #[error("{}", Escaped(.0))]
    Token(String),
    /// A local file could not be read or written.
    #[error("{}: {cause}", Escaped(&path.to_string_lossy()))]
    #[non_exhaustive]
    File {
        /// The file.
        path: PathBuf,
        /// What the operating system said.
        cause: Arc<io::Error>,
    },
    /// No answer came, and the retries are used up. The call may have taken effect.
    #[error("no answer from {}: {}", Escaped(address), OneLine(cause))]
    #[non_exhaustive]
    Unreachable {
        /// The daemon, or all that were tried.
        address: String,
        /// What happened at the last try.
        cause: String,
    },
    /// This client and a daemon cannot prove to each other who they are. Nothing was sent.
    #[error("cannot authenticate to {}: {}", Escaped(address), OneLine(cause))]
    #[non_exhaustive]
    Unauthenticated {
        /// The daemon's `host:port`.
        address: String,
        /// What is missing or wrong, such as a ticket or the daemon's principal.
        cause: String,
    },
    /// A daemon said no.
    #[error("{} refused: {}", Escaped(address), Reason(refusal))]
    #[non_exhaustive]
    Refused {
        /// The daemon.
        address: String,
        /// Its reason.
        refusal: Refusal,
    },
    /// A daemon's answer made no sense.
    #[error("bad reply from {}: {}", Escaped(address), OneLine(cause))]
    #[non_exhaustive]
    BadReply {
        /// The daemon.
        address: String,
        /// What is wrong with the answer.
        cause: String,
    },
    /// A node does not have the log that was asked for.
    #[error("{} has no {}", Escaped(address), Escaped(what))]
    #[non_exhaustive]
    NoLog {
        /// The node's web server.
        address: String,
        /// The container, and the file if one was named.
        what: String,
    },
    /// A submitted application had ended by the time it was looked at.
    #[error(
        "{} is {} at {}: {}", report.id, report.state, Escaped(address), OneLine(&report.diagnostics)
    )]
    #[non_exhaustive]
    NotAccepted {
        /// The ResourceManager.
        address: String,
        /// The application's last report, with its full diagnostics.
        report: Box<ApplicationReport>,
    },
    /// The site's time limit for a submit or a kill has passed.
    #[error("waited {limit:?} at {} for {what}", Escaped(address))]
    #[non_exhaustive]
    TimedOut {
        /// The ResourceManager.
        address: String,
        /// What did not happen.
        what: String,
        /// The limit.
        limit: Duration,
    },
}

impl Error {
    /// The kind of refusal, if a daemon said no.
    pub fn refusal(&self) -> Option<&RefusalKind> {
        match self {
            Self::Refused { refusal, .. } => Some(&refusal.kind),
            _ => None,
        }
    }

    /// Whether the application, attempt, container or log that was named does not exist.
    pub fn is_not_found(&self) -> bool {
        use RefusalKind::{ApplicationNotFound, AttemptNotFound, ContainerNotFound};
        matches!(self, Self::NoLog { .. })
            || matches!(
                self.refusal(),
                Some(ApplicationNotFound | AttemptNotFound | ContainerNotFound)
            )
    }

    pub(crate) fn is(&self, kind: RefusalKind) -> bool {
        self.refusal() == Some(&kind)
    }

    pub(crate) fn file(path: &Path, cause: io::Error) -> Self {
        Self::File { path: path.to_owned(), cause: Arc::new(cause) }
    }

    pub(crate) fn bad_reply(address: &str, cause: impl Display) -> Self {
        Self::BadReply { address: address.to_owned(), cause: cause.to_string() }
    }

    /// Not a `From`, which would put the RPC library into our public interface.
    pub(crate) fn of_call(error: CallError) -> Self {
        match error {
            CallError::NotSent { address, cause } if cause.kind() == io::ErrorKind::Unsupported => {
                Self::Unauthenticated { address, cause: cause.to_string() }
            }
            CallError::NotSent { address, cause }
            | CallError::OutcomeUnknown { address, cause } => {
                Self::Unreachable { address, cause: cause.to_string() }
            }
            CallError::Remote { address, exception } => {
                Self::Refused { address, refusal: ironwool_wire::refusal_of(&exception) }
            }
            CallError::BadResponse { address, method, cause } => {
                Self::bad_reply(&address, format_args!("{method}: {cause}"))
            }
        }
    }
}

/// A peer's text without its Java stack frames, on one line of bounded length.
pub(crate) struct OneLine<'a>(pub(crate) &'a str);

impl Display for OneLine<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const LIMIT_BYTES: usize = 2000;
        let message = self.0.split("\n\tat ").next().unwrap_or_default();
        let (shown, rest) = message.split_at(message.floor_char_boundary(LIMIT_BYTES));
        let lines = Vec::from_iter(shown.lines().map(str::trim).filter(|line| !line.is_empty()));
        write!(f, "{}{}", Escaped(&lines.join(" ")), if rest.is_empty() { "" } else { "..." })
    }
}

/// A refusal's message, or its kind where Java sent only a stack trace.
struct Reason<'a>(&'a Refusal);

impl Display for Reason<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (OneLine(&self.0.message).to_string(), &self.0.kind) {
            (message, _) if !message.is_empty() => f.write_str(&message),
            (_, RefusalKind::Other(class)) => Escaped(class).fmt(f),
            (_, kind) => write!(f, "{kind:?}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refused(message: &str) -> String {
        let refusal = RefusalKind::AccessDenied.because(message);
        Error::Refused { address: "rm:8032".into(), refusal }.to_string()
    }

    #[test]
    fn a_refusal_is_one_line_without_stack_frames_or_control_characters() {
        let message = "No such queue:\n\u{1b}[2Jetl\n\tat org.example.Queues.find(Queues.java:7)";
        assert_eq!(refused(message), "rm:8032 refused: No such queue: \\u{1b}[2Jetl");
        assert_eq!(refused("\n\tat org.example.Main"), "rm:8032 refused: AccessDenied");
        assert!(refused(&"é".repeat(100_000)).len() < 2100);
    }
}
