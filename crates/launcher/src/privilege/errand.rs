//! The NodeManager's side of the usher, and what the two say to each other.
//!
//! For each errand the NodeManager sends one packet, which carries a new socket and any further
//! descriptors. All else about the errand is said on that socket.

use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rustix::io::retry_on_intr;
use rustix::net::sockopt::{Timeout, set_socket_timeout};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};
use serde::{Deserialize, Serialize};

use crate::channel::{Channel, MAX_FRAME_BYTES, Wait};
use crate::{Status, Strays, inheritance};

/// An errand's own socket, a helper's stdin and stdout, and its tokens.
pub(super) const MAX_DESCRIPTORS: usize = 3;
/// For a directory server and the disks together.
const PATIENCE: Duration = Duration::from_secs(60);
/// So many paths fit a frame.
const RECORDS_AT_ONCE: usize = 64;

/// A process to start as a user.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Errand {
    /// What it runs.
    pub helper: Helper,
    /// As whom.
    pub principal: Principal,
}

/// The hidden subcommands that the usher starts from its own program. It starts nothing else.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Helper {
    /// Fetches a file.
    Localizer,
    /// Uploads logs.
    Uploader,
    /// Prepares, measures and deletes folders.
    Caretaker,
}

impl Helper {
    /// Its word on the command line.
    pub fn subcommand(self) -> &'static str {
        match self {
            Self::Localizer => "localizer",
            Self::Uploader => "uploader",
            Self::Caretaker => "caretaker",
        }
    }
}

/// Whose rights a helper has.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Principal {
    /// The account that this submitter's containers run as.
    Submitter {
        /// The submitter.
        user: String,
        /// Made first and given to the account: any of `LOCAL/usercache/USER` and `LOGS/APP`.
        homes: Vec<PathBuf>,
    },
    /// The account that owns this folder, which lies in one of the NodeManager's.
    OwnerOf(PathBuf),
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Request {
    Run(Errand),
    EndStrays { records: Vec<PathBuf>, patience: Duration },
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Reply {
    Refused(String),
    Started,
    Ended(Status),
    Strays { killed: Vec<PathBuf>, surviving: Vec<PathBuf> },
}

/// The way to the usher, which exits when this is dropped. Every method blocks.
#[derive(Debug)]
pub struct Usher(Channel);

/// The hold on a running helper. Dropping it kills the helper.
#[derive(Debug)]
pub struct Leash(Channel);

impl Usher {
    /// Starts the usher. `command` must run a program that calls
    /// [`serve_usher`](crate::serve_usher), and have a [`Charter`](crate::Charter) with rules.
    pub fn spawn(mut command: Command) -> io::Result<(Self, Child)> {
        inheritance::start_with_signals_blocked(&mut command);
        let (ours, theirs) = Channel::pair()?;
        Ok((Self(ours), command.stdin(theirs.0).stdout(Stdio::null()).spawn()?))
    }

    /// Starts a helper, and gives the other end of its stdin and stdout. Its
    /// `HADOOP_TOKEN_FILE_LOCATION` leads to `tokens`.
    pub fn run(
        &self,
        errand: Errand,
        tokens: Option<BorrowedFd<'_>>,
    ) -> io::Result<(UnixStream, Leash)> {
        let (ours, theirs) = UnixStream::pair()?;
        let descriptors = Vec::from_iter([theirs.as_fd()].into_iter().chain(tokens));
        let leash = self.ask(&Request::Run(errand), &descriptors)?;
        leash.hear(PATIENCE)?;
        Ok((ours, leash))
    }

    /// As [`end_strays`](crate::end_strays), for containers of any user.
    pub fn end_strays(&self, records: Vec<PathBuf>, patience: Duration) -> io::Result<Strays> {
        let mut all = Strays::default();
        for records in records.chunks(RECORDS_AT_ONCE) {
            let request = Request::EndStrays { records: records.to_vec(), patience };
            let reply = self.ask(&request, &[])?.hear(patience.saturating_add(PATIENCE))?;
            if let Reply::Strays { killed, surviving } = reply {
                all.killed.extend(killed);
                all.surviving.extend(surviving);
            }
        }
        Ok(all)
    }

    fn ask(&self, request: &Request, more: &[BorrowedFd<'_>]) -> io::Result<Leash> {
        let (ours, theirs) = Channel::pair()?;
        ours.send(request, Wait::Yes)?;
        let descriptors = [&[theirs.as_fd()], more].concat();
        let mut room = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_DESCRIPTORS))];
        let mut attached = SendAncillaryBuffer::new(&mut room);
        attached.push(SendAncillaryMessage::ScmRights(&descriptors));
        retry_on_intr(|| {
            sendmsg(&self.0, &[IoSlice::new(b"!")], &mut attached, SendFlags::NOSIGNAL)
        })
        .map_err(|error| io::Error::other(format!("cannot reach the usher: {error}")))?;
        Ok(Leash(ours))
    }
}

impl Leash {
    /// Has the helper killed.
    pub fn kill(&self) {
        self.0.finish();
    }

    /// Waits for the helper's end.
    pub fn wait(&self, patience: Duration) -> io::Result<Status> {
        match self.hear(patience)? {
            Reply::Ended(status) => Ok(status),
            other => Err(io::Error::other(format!("the usher said {other:?}"))),
        }
    }

    fn hear(&self, patience: Duration) -> io::Result<Reply> {
        set_socket_timeout(&self.0, Timeout::Recv, Some(patience))?;
        match self.0.receive(&mut vec![0; MAX_FRAME_BYTES], Wait::Yes) {
            Ok(Some(Reply::Refused(why))) => Err(io::Error::other(why)),
            Ok(Some(reply)) => Ok(reply),
            Ok(None) => Err(io::Error::other("the usher has dropped the request")),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                Err(io::Error::other(format!("the usher has not answered in {patience:?}")))
            }
            Err(error) => Err(error),
        }
    }
}
