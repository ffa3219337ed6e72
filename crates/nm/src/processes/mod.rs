//! The link to the launcher. Both directions can block, so each has a thread.

mod tails;

use std::path::Path;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use ironwool_launcher::{Cause, Event, Events, Exit, Launch, Past, Requests, Status, pinned};
use ironwool_model::{ContainerId, Signal};
use ironwool_nm_core::{ProcessEnd, ProcessEndCause, SCRIPT_FILE};
use ironwool_settings::NmSettings;
use rustix::process::Signal as SystemSignal;
use tokio::sync::oneshot;

use crate::Error;
use crate::driver::Core;
use crate::health::all_at_once;
use crate::launch::Preparer;
use crate::layout::{Layout, PRELAUNCH_ERR, PRELAUNCH_OUT};
use tails::Tails;

/// The ends of all other containers wait while logs are read, and their disk may hang.
const TAILS_PATIENCE: Duration = Duration::from_secs(5);

/// Sends orders to the launcher, in order. When it is dropped, the launcher kills all containers
/// and exits, unless the node recovers.
#[derive(Debug)]
pub(crate) struct Processes(mpsc::Sender<Order>);

#[derive(Debug)]
pub(crate) enum Order {
    Run { container: ContainerId, user: Arc<str>, past: Past },
    Stop(ContainerId),
    Signal(ContainerId, Signal),
}

/// Gets the launcher's end: an error, unless it had been asked to exit.
pub(crate) type LauncherEnd = oneshot::Receiver<Result<(), ironwool_launcher::Error>>;

impl Processes {
    pub(crate) fn start(
        (requests, events): (Requests, Events),
        settings: &NmSettings,
        preparer: &Arc<Preparer>,
        core: &Core,
    ) -> Result<(Self, LauncherEnd), Error> {
        let limit_bytes = settings.stderr_tail_bytes.min(settings.diagnostics_limit_chars as u64);
        let tails = Tails::new(&settings.stderr_pattern, limit_bytes)?;

        let (ended, end) = oneshot::channel();
        let listener = Listener {
            layout: preparer.layout.clone(),
            tails: Arc::new(tails),
            core: core.clone(),
        };
        spawn("launcher-events", move || drop(ended.send(listener.run(events))))?;

        let (sender, orders) = mpsc::channel();
        let (preparer, core, grace) = (preparer.clone(), core.clone(), settings.sigkill_delay);
        let speaker =
            Speaker { requests, preparer, grace, is_lasting: settings.recovery.is_some(), core };
        spawn("launcher-orders", move || orders.into_iter().for_each(|order| speaker.send(order)))?;
        Ok((Self(sender), end))
    }

    pub(crate) fn order(&self, order: Order) {
        // The thread outlives this sender.
        let _ = self.0.send(order);
    }
}

fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Result<(), Error> {
    thread::Builder::new().name(name.to_owned()).spawn(work).map(drop).map_err(Error::thread)
}

struct Speaker {
    requests: Requests,
    preparer: Arc<Preparer>,
    grace: Duration,
    is_lasting: bool,
    core: Core,
}

impl Speaker {
    fn send(&self, order: Order) {
        let sent = match order {
            Order::Run { container, user, past } => return self.run(container, &user, past),
            Order::Stop(id) => self.requests.stop(&id.to_string(), self.grace),
            Order::Signal(id, signal) => {
                let signal = match signal {
                    Signal::ThreadDump => SystemSignal::QUIT,
                    Signal::GracefulShutdown => SystemSignal::TERM,
                    Signal::ForcefulShutdown => SystemSignal::KILL,
                };
                self.requests.signal(&id.to_string(), signal.as_raw())
            }
        };
        // These fail only when the launcher is gone, which the other thread reports.
        if let Err(error) = sent {
            tracing::debug!("{error}");
        }
    }

    fn run(&self, id: ContainerId, user: &str, past: Past) {
        let layout = &self.preparer.layout;
        let (work_folder, logs) = (layout.work_folder(user, id), layout.log_folder(id));
        let launch = Launch {
            id: id.to_string(),
            user: user.to_owned(),
            script: work_folder.join(SCRIPT_FILE),
            work_folder,
            stdout: logs.join(PRELAUNCH_OUT),
            stderr: logs.join(PRELAUNCH_ERR),
            exit_record: layout.exit_record(id),
            environment: self.preparer.environment.whitelisted.clone(),
            leftover_grace: self.grace,
            is_lasting: self.is_lasting,
            past,
            limits: Default::default(),
        };
        match self.requests.start(launch) {
            Ok(()) => {}
            // The daemon is about to exit, and its next run starts the container.
            Err(ironwool_launcher::Error::Unreachable(_)) if self.is_lasting => {}
            Err(error) => report(&self.core, id, not_started(&error)),
        }
    }
}

struct Listener {
    layout: Arc<Layout>,
    tails: Arc<Tails>,
    core: Core,
}

impl Listener {
    fn run(&self, mut events: Events) -> Result<(), ironwool_launcher::Error> {
        while let Some(event) = events.recv()? {
            let Ok(id) = event.id().parse() else { continue };
            match event {
                Event::Started { pid, .. } => tracing::debug!("{id} runs as process {pid}"),
                Event::Measured { .. } => {}
                Event::FailedToStart { failure, .. } => {
                    report(&self.core, id, not_started(&failure))
                }
                Event::Exited { exit, record_failure, .. } => {
                    if let Some(failure) = record_failure {
                        tracing::warn!("{id}: {failure}");
                    }
                    report(&self.core, id, self.describe(id, &exit));
                }
            }
        }
        Ok(())
    }

    /// The ends of a container's error logs, and what is wrong with its disks.
    fn last_words(&self, id: ContainerId) -> String {
        let (layout, tails) = (self.layout.clone(), self.tails.clone());
        let (disks, logs) = (&self.layout.disks, layout.log_folder(id));
        let faults = [layout.exit_record(id), logs.clone()].map(|path| disks.fault_at(&path));
        let read = move |folder: &Path| {
            let folder = layout.place(folder).and_then(|it| it.open_folder());
            folder.map(|folder| tails.read(&pinned(&folder))).unwrap_or_default()
        };
        let readable = Vec::from_iter(Some(logs).filter(|logs| disks.can_reach(logs)));
        let tails = all_at_once(&readable, TAILS_PATIENCE, read).into_iter().flatten();
        let faults =
            faults.into_iter().flatten().map(|it| format!("A folder of its node is out: {it}.\n"));
        faults.chain(tails).collect()
    }

    fn describe(&self, id: ContainerId, exit: &Exit) -> ProcessEnd {
        let tails = || self.last_words(id);
        let (cause, details) = match (exit.cause, exit.status) {
            (Cause::Finished, Status::Code(0)) => (ProcessEndCause::Finished, String::new()),
            (Cause::Finished, Status::Code(_)) => (ProcessEndCause::Finished, tails()),
            (Cause::Finished, Status::Signal(signal)) => {
                (ProcessEndCause::Finished, format!("Signal {signal} killed it.\n{}", tails()))
            }
            (Cause::Stopped | Cause::OutOfMemory(_) | Cause::OutOfVirtualMemory(_), _) => {
                (ProcessEndCause::Stopped, String::new())
            }
            (Cause::Abandoned, _) => {
                (ProcessEndCause::Lost, "The container was killed with its node's launcher.".into())
            }
            (Cause::Untraceable, _) => {
                let why = "The container is lost: its exit record is missing or cannot be read.";
                (ProcessEndCause::Lost, why.into())
            }
            (Cause::SupervisorDied, _) => {
                let why = "The container was killed because the process that supervised it died.";
                (ProcessEndCause::Lost, why.into())
            }
        };
        ProcessEnd { code: exit.status.shell_code(), cause, details }
    }
}

fn not_started(why: &impl ToString) -> ProcessEnd {
    ProcessEnd { code: -1, cause: ProcessEndCause::NotStarted, details: why.to_string() }
}

fn report(core: &Core, id: ContainerId, end: ProcessEnd) {
    core.blocking_tell(move |node| node.handle_exit(id, &end));
}
