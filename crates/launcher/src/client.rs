//! The NodeManager's side of the launcher.
//!
//! The launcher keeps reading requests while its events wait, so a sender never waits for the
//! receiver. What bounds those events is the limit on containers, which is enforced here.

use std::collections::HashSet;
use std::io;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::channel::{Channel, MAX_FRAME_BYTES, Wait};
use crate::messages::{Event, Launch, MAX_CONTAINERS, Order, Request};
use crate::{Allowance, inheritance};

/// Leaves room in a frame for an event that quotes the request.
const MAX_REQUEST_BYTES: usize = MAX_FRAME_BYTES - 4096;

/// Why the launcher could not be started, asked or heard.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The program did not start.
    #[error("cannot start the launcher {program:?}: {cause}")]
    Spawn { program: PathBuf, cause: io::Error },
    /// The id belongs to a container whose end has not been received.
    #[error("container {0:?} is already running")]
    DuplicateId(String),
    /// The limit on containers is reached.
    #[error("the launcher already has {MAX_CONTAINERS} containers, which is its limit")]
    TooManyContainers,
    /// The request does not fit in a frame.
    #[error("the request takes {0} bytes, and the launcher's limit is {MAX_REQUEST_BYTES}")]
    TooLarge(usize),
    /// The request cannot be expressed, as with a path that is not UTF-8.
    #[error("the launcher cannot take this request: {0}")]
    Invalid(String),
    /// The socket failed, as it does after a shutdown.
    #[error("cannot reach the launcher: {0}")]
    Unreachable(io::Error),
    /// The launcher ended without being asked to. Its containers are killed, but for lasting ones.
    #[error("the launcher died ({0})")]
    Died(ExitStatus),
}

/// Starts the launcher. `command` must run a program that calls [`serve`](crate::serve).
pub fn spawn(mut command: Command) -> Result<(Requests, Events), Error> {
    inheritance::start_with_signals_blocked(&mut command);
    let started = Channel::pair().and_then(|(ours, theirs)| {
        Ok((ours, command.stdin(theirs.0).stdout(Stdio::null()).spawn()?))
    });
    let (channel, launcher) =
        started.map_err(|cause| Error::Spawn { program: command.get_program().into(), cause })?;
    let link = Arc::new(Link { channel, live: Mutex::default() });
    let requests = Requests(Arc::new(Sender(Arc::clone(&link))));
    Ok((requests, Events { link, launcher, buffer: vec![0; MAX_FRAME_BYTES] }))
}

#[derive(Debug)]
struct Link {
    channel: Channel,
    /// Containers whose last event has not been received.
    live: Mutex<HashSet<String>>,
}

impl Link {
    fn live(&self) -> MutexGuard<'_, HashSet<String>> {
        self.live.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Debug)]
struct Sender(Arc<Link>);

impl Drop for Sender {
    fn drop(&mut self) {
        self.0.channel.finish();
    }
}

/// Sends requests, which are carried out in order. A call blocks only while the launcher works off
/// earlier ones. Dropping the last clone shuts the launcher down.
#[derive(Clone, Debug)]
pub struct Requests(Arc<Sender>);

impl Requests {
    /// Starts or adopts a container. After an error, no event follows.
    pub fn start(&self, launch: Launch) -> Result<(), Error> {
        let id = launch.id.clone();
        {
            let mut live = self.link().live();
            if live.len() >= MAX_CONTAINERS {
                return Err(Error::TooManyContainers);
            }
            if !live.insert(id.clone()) {
                return Err(Error::DuplicateId(id));
            }
        }
        self.send(&Request::Start(launch.into())).inspect_err(|_| {
            self.link().live().remove(&id);
        })
    }

    /// Sends SIGTERM to every process of a container, and SIGKILL to those left after `grace`.
    /// A second stop can only bring the SIGKILL forward. A container that has ended is ignored.
    pub fn stop(&self, id: &str, grace: Duration) -> Result<(), Error> {
        self.send(&Request::Order { id: id.to_owned(), order: Order::Stop { grace } })
    }

    /// Signals the process group of a container's main process, if that still runs.
    pub fn signal(&self, id: &str, signal: i32) -> Result<(), Error> {
        if rustix::process::Signal::from_named_raw(signal).is_none() {
            return Err(Error::Invalid(format!("{signal} is not a standard signal")));
        }
        self.send(&Request::Order { id: id.to_owned(), order: Order::Signal(signal) })
    }

    /// Changes what a running container may use.
    pub fn resize(&self, id: &str, allowance: Allowance) -> Result<(), Error> {
        self.send(&Request::Order { id: id.to_owned(), order: Order::Resize(allowance) })
    }

    /// Kills all but the lasting containers, with no grace. The launcher reports each end, and exits
    /// after the last.
    pub fn shut_down(&self) {
        self.link().channel.finish();
    }

    fn link(&self) -> &Link {
        &self.0.0
    }

    fn send(&self, request: &Request) -> Result<(), Error> {
        let frame =
            serde_json::to_vec(request).map_err(|error| Error::Invalid(error.to_string()))?;
        if frame.len() > MAX_REQUEST_BYTES {
            return Err(Error::TooLarge(frame.len()));
        }
        self.link().channel.send_frame(&frame, Wait::Yes).map_err(Error::Unreachable)
    }
}

/// Receives events. Dropping it shuts the launcher down, and waits until that is gone.
pub struct Events {
    link: Arc<Link>,
    launcher: Child,
    buffer: Vec<u8>,
}

impl Events {
    /// Waits for the next event. Gives `None` once the launcher has exited after a shutdown.
    pub fn recv(&mut self) -> Result<Option<Event>, Error> {
        let received = self.link.channel.receive::<Event>(&mut self.buffer, Wait::Yes);
        let Some(event) = received.map_err(Error::Unreachable)? else {
            let status = self.launcher.wait().map_err(Error::Unreachable)?;
            return if status.success() { Ok(None) } else { Err(Error::Died(status)) };
        };
        if event.is_last() {
            self.link.live().remove(event.id());
        }
        Ok(Some(event))
    }

    /// The launcher's process id.
    pub fn launcher_pid(&self) -> u32 {
        self.launcher.id()
    }
}

impl Drop for Events {
    fn drop(&mut self) {
        self.link.channel.hang_up();
        let _ = self.launcher.wait();
    }
}
