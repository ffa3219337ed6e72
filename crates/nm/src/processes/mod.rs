//! The link to the launcher. Both directions can block, so each has a thread.

mod account;
mod tails;

use std::path::Path;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use ironwool_launcher::{Event, Events, Launch, Past, Requests, pinned};
use ironwool_model::{ContainerId, Signal};
use ironwool_nm_core::{ProcessEnd, ProcessEndCause, SCRIPT_FILE, Share, Usage};
use ironwool_settings::NmSettings;
use rustix::process::Signal as SystemSignal;
use tokio::sync::oneshot;

use crate::Error;
use crate::containment::Containment;
use crate::driver::Core;
use crate::health::all_at_once;
use crate::launch::{Preparer, Shortcut};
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
    Run {
        container: ContainerId,
        user: Arc<str>,
        past: Past,
        share: Share,
        shortcut: Option<Shortcut>,
    },
    Resize(ContainerId, Share),
    Stop(ContainerId),
    Signal(ContainerId, Signal),
}

/// Gets the launcher's end: an error, unless it had been asked to exit.
pub(crate) type LauncherEnd = oneshot::Receiver<Result<(), ironwool_launcher::Error>>;

impl Processes {
    pub(crate) fn start(
        (requests, events): (Requests, Events),
        containment: Containment,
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
        let speaker = Speaker {
            containment,
            requests,
            preparer,
            grace,
            is_lasting: settings.recovery.is_some(),
            core,
        };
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
    /// Dropped first, so that the launcher finds the node's cgroups free to remove.
    containment: Containment,
    requests: Requests,
    preparer: Arc<Preparer>,
    grace: Duration,
    is_lasting: bool,
    core: Core,
}

impl Speaker {
    fn send(&self, order: Order) {
        let sent = match order {
            Order::Run { container, user, past, share, shortcut } => {
                return self.run(container, &user, past, &share, shortcut);
            }
            Order::Resize(id, share) => {
                self.requests.resize(&id.to_string(), self.containment.allowance(&share))
            }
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

    fn run(
        &self,
        id: ContainerId,
        user: &str,
        past: Past,
        share: &Share,
        shortcut: Option<Shortcut>,
    ) {
        let (environment, shortcut) = match shortcut {
            Some(Shortcut { environment, command }) => (environment, Some(command)),
            None => (self.preparer.environment.whitelisted.clone(), None),
        };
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
            environment,
            shortcut,
            leftover_grace: self.grace,
            is_lasting: self.is_lasting,
            past,
            limits: self.containment.limits(share),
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
                Event::Measured { usage, .. } => {
                    let ironwool_launcher::Usage {
                        memory_bytes,
                        peak_memory_bytes,
                        virtual_bytes,
                        millicores,
                    } = usage;
                    let usage =
                        Usage { memory_bytes, peak_memory_bytes, virtual_bytes, millicores };
                    self.core.blocking_tell(move |node| node.handle_usage(id, usage));
                }
                Event::FailedToStart { failure, .. } => {
                    report(&self.core, id, not_started(&failure))
                }
                Event::Exited { exit, record_failure, .. } => {
                    if let Some(failure) = record_failure {
                        tracing::warn!("{id}: {failure}");
                    }
                    let end = account::end_of(&exit, |most_bytes| self.last_words(id, most_bytes));
                    report(&self.core, id, end);
                }
            }
        }
        Ok(())
    }

    /// The ends of a container's error logs, and what is wrong with its disks.
    fn last_words(&self, id: ContainerId, most_bytes: u64) -> String {
        let (layout, tails) = (self.layout.clone(), self.tails.clone());
        let (disks, logs) = (&self.layout.disks, layout.log_folder(id));
        let faults = [layout.exit_record(id), logs.clone()].map(|path| disks.fault_at(&path));
        let read = move |folder: &Path| {
            let folder = layout.place(folder).and_then(|it| it.open_folder());
            folder.map(|folder| tails.read(&pinned(&folder), most_bytes)).unwrap_or_default()
        };
        let readable = Vec::from_iter(Some(logs).filter(|logs| disks.can_reach(logs)));
        let tails = all_at_once(&readable, TAILS_PATIENCE, read).into_iter().flatten();
        let faults =
            faults.into_iter().flatten().map(|it| format!("A folder of its node is out: {it}.\n"));
        faults.chain(tails).collect()
    }
}

fn not_started(why: &impl ToString) -> ProcessEnd {
    ProcessEnd { account: why.to_string(), ..ProcessEnd::new(-1, ProcessEndCause::NotStarted) }
}

fn report(core: &Core, id: ContainerId, end: ProcessEnd) {
    core.blocking_tell(move |node| node.handle_exit(id, &end));
}
