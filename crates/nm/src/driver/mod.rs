//! The task that owns the core. It stores the core's records, and hands every other effect to
//! someone else.

mod inbox;

use std::collections::HashMap;
use std::future;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use ironwool_launcher::Past;
use ironwool_model::{ContainerId, Escaped, LogAggregationReport, Now, Timestamp};
use ironwool_nm_core::{
    Download, Effect, FileId, LaunchPlan, Link, Node, Removal, Upload, UploadOutcome,
};
use tokio::sync::{Notify, Semaphore, oneshot};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use self::inbox::{Condition, Inbox};
pub(crate) use self::inbox::{Core, Stopped};
use crate::aggregation::Uploader;
use crate::janitor::Janitor;
use crate::launch::{Preparer, Shortcut};
use crate::localizer::Localizer;
use crate::monitoring::Meter;
use crate::processes::{Order, Processes};
use crate::recovery::Keeper;

/// How many folders are prepared at once. A burst of starts would otherwise take a thread each.
const DISK_THREADS: usize = 16;

/// Those who carry out the core's effects.
pub(crate) struct Workers {
    pub(crate) preparer: Arc<Preparer>,
    pub(crate) localizer: Arc<Localizer>,
    pub(crate) uploader: Option<Arc<Uploader>>,
    pub(crate) processes: Processes,
    pub(crate) janitor: Janitor,
    /// Tells the tracker to send a heartbeat now.
    pub(crate) news: Arc<Notify>,
}

pub(crate) struct Driver {
    node: Node,
    clock: Clock,
    /// `None` where the site has recovery off.
    keeper: Option<Keeper>,
    /// The stored state is out of date and cannot be removed, so nothing more may happen.
    has_failed: bool,
    core: Core,
    workers: Workers,
    pub(crate) meter: Meter,
    disk_threads: Arc<Semaphore>,
    downloads: HashMap<FileId, CancellationToken>,
    /// For the live containers whose end somebody has asked to hear of.
    ends: HashMap<ContainerId, CancellationToken>,
    /// Of the container that was prepared last. One that has to wait for room runs its script.
    shortcut: Option<(ContainerId, Shortcut)>,
    shutdown_waiter: Option<(Condition, oneshot::Sender<()>)>,
}

impl Driver {
    pub(crate) fn new(
        node: Node,
        clock: Clock,
        keeper: Option<Keeper>,
        core: Core,
        workers: Workers,
    ) -> Self {
        Self {
            node,
            clock,
            keeper,
            has_failed: false,
            core,
            workers,
            meter: Meter::new(),
            disk_threads: Arc::new(Semaphore::new(DISK_THREADS)),
            downloads: HashMap::new(),
            ends: HashMap::new(),
            shortcut: None,
            shutdown_waiter: None,
        }
    }

    pub(crate) fn workers(&self) -> &Workers {
        &self.workers
    }

    /// Carries out `first`, and runs until its task is aborted or its state cannot be kept.
    pub(crate) async fn run(mut self, first: Vec<Effect>, mut inbox: Inbox) {
        first.into_iter().for_each(|effect| self.carry_out(effect));
        loop {
            let due = self.node.next_deadline().map(|due| due.since(self.clock.now().steady));
            let message = tokio::select! {
                message = inbox.0.recv() => message,
                () = pause(due) => None,
            };
            self.node.advance(self.clock.now());
            if let Some(message) = message {
                message(&mut self);
            }
            if self.settle().is_err() {
                return;
            }
            if let Some((_, waiter)) = self.shutdown_waiter.take_if(|(holds, _)| holds(&self.node))
            {
                let _ = waiter.send(());
            }
        }
    }

    /// Stores what has changed, and then sets all work going.
    fn settle(&mut self) -> Result<(), Stopped> {
        let mut effects = self.node.take_effects();
        let records = match effects.first_mut() {
            Some(Effect::Store(records)) => std::mem::take(records),
            _ => Vec::new(),
        };
        if let Some(keeper) = self.keeper.as_mut().filter(|_| !self.has_failed)
            && let Err(error) = keeper.keep(records, &self.node)
        {
            tracing::error!("{error}");
            self.has_failed = true;
        }
        if self.has_failed {
            return Err(Stopped);
        }
        effects.into_iter().for_each(|effect| self.carry_out(effect));
        Ok(())
    }

    fn carry_out(&mut self, effect: Effect) {
        self.meter.note(&effect);
        let Workers { preparer, processes, janitor, news, .. } = &self.workers;
        match effect {
            // It is stored before any effect is carried out.
            Effect::Store(_) => {}
            Effect::Download(download) => self.download(download),
            Effect::CancelDownload(file) => {
                self.downloads.get(&file).inspect(|download| download.cancel());
            }
            Effect::Prepare(plan) => self.prepare(plan),
            Effect::Link { container, user, links } => self.link(container, user, links),
            Effect::Run { container, user, share } => {
                let shortcut = self.shortcut.take_if(|(id, _)| *id == container).map(|(_, it)| it);
                let past = Past::None;
                processes.order(Order::Run {
                    container,
                    user: user.clone(),
                    past,
                    share,
                    shortcut,
                });
                tracing::info!("starting {container} of {}", Escaped(&user));
            }
            Effect::Adopt { container, user, may_start, share } => {
                tracing::info!("adopting {container} of {}", Escaped(&user));
                let past = if may_start { Past::Unknown } else { Past::Closed };
                processes.order(Order::Run { container, user, past, share, shortcut: None });
            }
            Effect::Resize(id, share) => processes.order(Order::Resize(id, share)),
            Effect::Announce(notice) => preparer.environment.services.tell(notice),
            Effect::Stop(id) => processes.order(Order::Stop(id)),
            Effect::Signal(id, signal) => processes.order(Order::Signal(id, signal)),
            Effect::Remove(removal) => {
                janitor.clear(removal.clone());
                if let (Removal::Logs(id), Some(uploader)) = (removal, &self.workers.uploader) {
                    janitor.remove(uploader.notes_on(id));
                }
            }
            Effect::NoteLogs(owner) => {
                self.workers.uploader.as_ref().inspect(|uploader| uploader.note(&owner));
            }
            Effect::Upload(upload) => self.upload(upload),
            Effect::UploadReported(LogAggregationReport { application, status, diagnostics }) => {
                news.notify_one();
                match diagnostics.as_str() {
                    "" => tracing::info!("the upload of the logs of {application}: {status}"),
                    why => tracing::warn!(
                        "the upload of the logs of {application}: {status}: {}",
                        Escaped(why)
                    ),
                }
            }
            Effect::Ended(id, status) => {
                news.notify_one();
                preparer.layout.forget(id);
                self.ends.remove(&id).inspect(|end| end.cancel());
                tracing::info!("{id} ended with status {status}");
            }
            Effect::Increased(id) => {
                news.notify_one();
                tracing::info!("{id} has grown");
            }
        }
    }

    fn prepare(&self, plan: LaunchPlan) {
        let (preparer, plan) = (self.workers.preparer.clone(), Arc::new(plan));
        let (core, threads) = (self.core.clone(), self.disk_threads.clone());
        tokio::spawn(async move {
            preparer.environment.services.ready_for(&plan).await;
            let _turn = threads.acquire().await;
            let outcome = preparer.prepare_on_sound_disks(&plan).await;
            let report = move |driver: &mut Driver| {
                driver.shortcut =
                    outcome.tell(&mut driver.node, &plan).map(|it| (plan.container, it));
            };
            let _ = core.ask_driver(report).await;
        });
    }

    fn link(&self, container: ContainerId, user: Arc<str>, links: Vec<Link>) {
        let (preparer, core) = (self.workers.preparer.clone(), self.core.clone());
        let guard = preparer.layout.disks.guard([preparer.layout.work_folder(&user, container)]);
        let threads = self.disk_threads.clone();
        tokio::spawn(async move {
            let _turn = threads.acquire().await;
            let linking = tokio::task::spawn_blocking(move || {
                let outcomes = preparer.add_links(&user, container, links);
                core.blocking_tell(move |node| node.handle_linked(container, outcomes));
            });
            guard.run(linking).await;
        });
    }

    fn upload(&self, upload: Upload) {
        let Some(uploader) = self.workers.uploader.clone() else { return };
        let (core, id, is_last) = (self.core.clone(), upload.owner.application, upload.is_last);
        let work = async move {
            let outcome = uploader.upload(upload).await;
            let is_done = is_last && matches!(outcome, UploadOutcome::Stored { .. });
            let _ = core.ask(move |node| node.handle_uploaded(id, outcome)).await;
            if is_done {
                uploader.readers.leave(id).await;
                let _ = core.ask(move |node| node.release_logs(id)).await;
            }
        };
        tokio::spawn(self.core.clone().while_it_runs(work));
    }

    fn download(&mut self, download: Download) {
        let (localizer, core) = (self.workers.localizer.clone(), self.core.clone());
        let (file, cancel) = (download.file, CancellationToken::new());
        self.downloads.insert(file, cancel.clone());
        let timer = self.meter.downloads.start_timer();
        tokio::spawn(async move {
            let outcome = localizer.download(download, cancel).await;
            timer.observe_duration();
            if let Err(why) = &outcome {
                tracing::info!("{}", Escaped(why));
            }
            let report = move |driver: &mut Driver| {
                driver.downloads.remove(&file);
                driver.node.handle_downloaded(file, outcome);
            };
            let _ = core.ask_driver(report).await;
        });
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        self.downloads.values().for_each(CancellationToken::cancel);
        // Containers that run on have not ended, and whoever follows their logs must come back.
        if self.keeper.is_none() {
            self.ends.values().for_each(CancellationToken::cancel);
        }
    }
}

/// The time as the core is told it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Clock(Instant);

impl Clock {
    pub(crate) fn start() -> Self {
        Self(Instant::now())
    }

    pub(crate) fn now(self) -> Now {
        Now { wall: SystemTime::now().into(), steady: Timestamp(0) + self.0.elapsed() }
    }
}

async fn pause(duration: Option<Duration>) {
    match duration {
        Some(duration) => sleep(duration).await,
        None => future::pending().await,
    }
}
