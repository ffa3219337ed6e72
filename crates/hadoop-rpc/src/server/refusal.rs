//! Why a server ends a connection, and how it says so.

use std::fmt::Display;
use std::io;

use crate::frame::{BadFrame, Outbox};
use crate::headers::{ErrorCode, ResponseHeader, Status, VERSION, call_id};
use crate::{RemoteException, class};

#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("{exception}")]
    Fatal { call_id: i32, code: ErrorCode, exception: RemoteException },
    #[error("the server speaks RPC version {VERSION}, and the client version {0}")]
    Version(u8),
    #[error("this port speaks Hadoop RPC, not HTTP")]
    Http,
}

/// How a connection ends.
pub(super) enum End {
    /// The peer left, or fell silent with nothing under way.
    Quiet,
    /// Nothing more can be sent.
    Broken(io::Error),
    Refused(Refusal),
}

impl End {
    fn fatal(code: ErrorCode, exception: RemoteException) -> Self {
        Self::Refused(Refusal::Fatal { call_id: call_id::NONE, code, exception })
    }

    pub(super) fn unauthorized(exception: RemoteException) -> Self {
        Self::fatal(ErrorCode::Unauthorized, exception)
    }

    pub(super) fn invalid(problem: impl Into<String>) -> Self {
        Self::fatal(ErrorCode::InvalidHeader, RemoteException::new(class::RPC_SERVER, problem))
    }

    pub(super) fn unreadable(what: &str, cause: impl Display) -> Self {
        let exception =
            RemoteException::new(class::RPC_SERVER, format!("cannot read {what}: {cause}"));
        Self::fatal(ErrorCode::UnreadableRequest, exception)
    }

    /// The end of a connection from which nothing more will come.
    pub(super) fn of_input(between_frames: bool) -> Self {
        if between_frames {
            Self::Quiet
        } else {
            Self::invalid("the input is truncated in the middle of a frame")
        }
    }

    /// Lays a refusal at the door of one call.
    pub(super) fn blaming(mut self, culprit: i32) -> Self {
        if let Self::Refused(Refusal::Fatal { call_id, .. }) = &mut self {
            *call_id = culprit;
        }
        self
    }
}

impl From<io::Error> for End {
    fn from(error: io::Error) -> Self {
        Self::Broken(error)
    }
}

impl From<BadFrame> for End {
    fn from(error: BadFrame) -> Self {
        match error {
            BadFrame::TooLong { .. } => Self::invalid(format!("{error} (ipc.maximum.data.length)")),
            BadFrame::Unprotected(error) => Self::fatal(ErrorCode::InvalidHeader, error.into()),
        }
    }
}

impl Refusal {
    /// Words the refusal in the form that its peer can read.
    pub(super) fn write_to(self, outbox: &mut Outbox) {
        let text = self.to_string();
        let (call_id, code, exception) = match self {
            Self::Fatal { call_id, code, exception } => (call_id, code, exception),
            Self::Version(..VERSION) => return write_for_old_client(outbox, &text),
            Self::Version(_) => (
                call_id::NONE,
                ErrorCode::RpcVersionMismatch,
                RemoteException::new(class::VERSION_MISMATCH, text),
            ),
            Self::Http => return write_for_browser(outbox, &text),
        };
        outbox.push_frame(
            &ResponseHeader::success(call_id).failed(Status::Fatal, code, exception),
            &[],
        );
    }
}

/// Before version 9 a response was a call id, a status, and two strings after their lengths.
fn write_for_old_client(outbox: &mut Outbox, text: &str) {
    const FATAL: i32 = -1;
    outbox.push_bytes(&call_id::NONE.to_be_bytes());
    outbox.push_bytes(&FATAL.to_be_bytes());
    for string in [class::VERSION_MISMATCH, text] {
        outbox.push_bytes(&(string.len() as u32).to_be_bytes());
        outbox.push_bytes(string.as_bytes());
    }
}

/// The status is Apache's, which health checks may count on.
fn write_for_browser(outbox: &mut Outbox, text: &str) {
    let body = format!("{text}: the web interface has another port\n");
    let headers =
        format!("Content-Type: text/plain\r\nContent-Length: {}\r\nConnection: close", body.len());
    outbox.push_bytes(format!("HTTP/1.1 404 Not Found\r\n{headers}\r\n\r\n{body}").as_bytes());
}
