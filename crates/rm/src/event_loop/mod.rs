//! The one task that owns the core.
//!
//! Each turn takes every waiting call, and hands all their records to the store in one write.
//! While that write is under way the loop goes on, so only the answers that rely on it wait.
//!
//! No turn begins while another ResourceManager might be active, however long this one was paused.

mod changes;
mod lanes;
mod pace;
mod waiters;

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use ironwool_model::{Now, Refusal, RefusalKind, Timestamp};
use ironwool_rm_core::{Batch, Cluster, Config, Core, Effect, Held, Snapshot, Standing, Topic};
use ironwool_store::{Store, StoreError};
use tokio::sync::{Mutex, MutexGuard, OwnedSemaphorePermit, mpsc, oneshot};
use tokio::task::{JoinError, JoinHandle};
use tokio::time::Instant;

pub(crate) use self::changes::Change;
use self::changes::Listener;
use self::lanes::{Lane, Lanes};
use self::pace::Pause;
use self::waiters::Waiters;
use crate::monitoring::Timings;
use crate::notices;

/// A caller that finds this many before it waits, and so stops reading its connection.
const MAX_WAITING_CALLS: usize = 4096;
/// With this many answers held, the store has stalled, and no more calls are taken until it moves.
const MAX_HELD_ANSWERS: usize = 100_000;
const MAX_LONG_POLL: Duration = Duration::from_secs(60);
const TIME_BETWEEN_DOUBTS: Duration = Duration::from_millis(10);

type Call = Box<dyn FnOnce(&mut EventLoop) + Send>;
type Write = JoinHandle<Result<Batch, StoreError>>;

/// The way to the core, from any task.
#[derive(Clone)]
pub(crate) struct CoreHandle {
    calls: mpsc::Sender<Call>,
    lanes: Arc<Lanes>,
    /// Nodes, administrators and the daemon itself need none.
    lane: Option<Arc<Lane>>,
    /// The one page of a listing that is being made.
    page: Arc<Mutex<()>>,
}

pub(crate) struct EventLoop {
    core: Core,
    calls: mpsc::Receiver<Call>,
    started: Instant,
    store: Arc<dyn Store>,
    write: Option<Write>,
    write_began: Instant,
    pause: Option<Pause>,
    held: Vec<(Batch, Box<dyn FnOnce() + Send>)>,
    waiters: Waiters,
    listener: Listener,
    timings: Timings,
}

impl CoreHandle {
    /// The way for one user or master, on which it cannot crowd out others.
    pub(crate) fn for_caller(&self, name: &str) -> Self {
        Self {
            calls: self.calls.clone(),
            lanes: self.lanes.clone(),
            lane: Some(self.lanes.of(name)),
            page: self.page.clone(),
        }
    }

    /// Waits until this caller may begin a long listing, which lasts until the permit is dropped.
    pub(crate) async fn turn_to_list(&self) -> Option<OwnedSemaphorePermit> {
        self.lane.as_ref()?.listings.clone().acquire_owned().await.ok()
    }

    /// Waits until no other page of a listing is being made. So another call finds at most one
    /// before it, however many callers list.
    pub(crate) async fn turn_for_page(&self) -> MutexGuard<'_, ()> {
        self.page.lock().await
    }

    /// How many calls the loop has yet to take.
    pub(crate) fn waiting_calls(&self) -> usize {
        self.calls.max_capacity() - self.calls.capacity()
    }

    /// Runs the call on the core, and gives its answer once that is safe to disclose.
    pub(crate) async fn call<T: Send + 'static>(
        &self,
        call: impl FnOnce(&mut Cluster) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        self.ask(call).await?
    }

    /// The same, for a call that cannot be refused.
    pub(crate) async fn ask<T: Send + 'static>(
        &self,
        call: impl FnOnce(&mut Cluster) -> T + Send + 'static,
    ) -> Result<T, Refusal> {
        let (reply, answer) = oneshot::channel();
        self.send(answer, move |event_loop| {
            let timer = event_loop.timings.scheduling.start_timer();
            let held = event_loop.core.handle(event_loop.now(), call);
            timer.observe_duration();
            event_loop.answer(held, reply);
        })
        .await
    }

    /// Whether the condition holds, now or after a change under this topic, within the timeout.
    pub(crate) async fn wait_for(
        &self,
        topic: Topic,
        timeout: Duration,
        condition: impl Fn(&Cluster) -> bool + Clone + Send + 'static,
    ) -> Result<bool, Refusal> {
        let deadline = Instant::now() + timeout.min(MAX_LONG_POLL);
        loop {
            let (topic, condition) = (topic.clone(), condition.clone());
            let (reply, answer) = oneshot::channel();
            let check = self.send(answer, move |event_loop| {
                let holds = event_loop.core.handle(event_loop.now(), |cluster| condition(cluster));
                let value = (!holds.value).then(|| event_loop.waiters.add(topic));
                event_loop.answer(Held { value, until: holds.until }, reply);
            });
            let Some(change) = check.await? else { return Ok(true) };
            if tokio::time::timeout_at(deadline, change).await.is_err() {
                return Ok(false);
            }
        }
    }

    async fn send<T>(
        &self,
        answer: oneshot::Receiver<T>,
        call: impl FnOnce(&mut EventLoop) + Send + 'static,
    ) -> Result<T, Refusal> {
        let place = match &self.lane {
            Some(lane) => self.lanes.enter(lane).await,
            None => None,
        };
        let call = move |event_loop: &mut EventLoop| {
            call(event_loop);
            drop(place);
        };
        self.calls.send(Box::new(call)).await.map_err(|_| stopping())?;
        answer.await.map_err(|_| stopping())
    }
}

pub(crate) fn stopping() -> Refusal {
    RefusalKind::Retriable.because("The ResourceManager is stopping")
}

/// Why the loop could not go on.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Halt {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("the store failed: {0}")]
    Panic(#[from] JoinError),
    #[error("its lease on the state has ended")]
    Deposed,
}

impl EventLoop {
    pub(crate) fn new(
        config: Config,
        store: Arc<dyn Store>,
        stored: Snapshot,
        timings: Timings,
    ) -> (Self, CoreHandle) {
        let (sender, calls) = mpsc::channel(MAX_WAITING_CALLS);
        let now = Now { wall: SystemTime::now().into(), steady: Timestamp(0) };
        let event_loop = Self {
            core: Core::new(config, stored, Box::new(random_secret), now),
            calls,
            started: Instant::now(),
            store,
            write: None,
            write_began: Instant::now(),
            pause: None,
            held: Vec::new(),
            waiters: Waiters::default(),
            listener: Listener::default(),
            timings,
        };
        (
            event_loop,
            CoreHandle { calls: sender, lanes: Arc::default(), lane: None, page: Arc::default() },
        )
    }

    /// Runs until every handle is gone. If the store fails, nothing that relied on it is answered.
    /// `dispatch` gets the effects that call other daemons, and must not wait for them.
    pub(crate) async fn run(mut self, mut dispatch: impl FnMut(Effect)) -> Result<(), Halt> {
        let mut calls = Vec::new();
        let mut alarm = Box::pin(tokio::time::sleep(Duration::ZERO));
        loop {
            self.start_write();
            self.carry_out_effects(&mut dispatch);
            let due = self.core.next_timer().map(|due| self.instant_of(due));
            let due = due.into_iter().chain(self.pause.map(|pause| pause.deadline)).min();
            if let Some(due) = due.filter(|due| *due != alarm.deadline()) {
                alarm.as_mut().reset(due);
            }
            let has_room = self.held.len() < MAX_HELD_ANSWERS;
            tokio::select! {
                taken = self.calls.recv_many(&mut calls, MAX_WAITING_CALLS), if has_room => {
                    if taken == 0 {
                        return Ok(());
                    }
                    await_assurance(&*self.store).await?;
                    calls.drain(..).for_each(|call| call(&mut self));
                }
                written = finish(&mut self.write) => {
                    let stored = written??;
                    await_assurance(&*self.store).await?;
                    self.release(stored);
                }
                // Heartbeats that wait behind a stalled store must not count as silence.
                () = &mut alarm, if due.is_some() && has_room => {
                    await_assurance(&*self.store).await?;
                    self.core.handle_timers(self.now());
                }
            }
        }
    }

    fn now(&self) -> Now {
        Now { wall: SystemTime::now().into(), steady: Timestamp(0) + self.started.elapsed() }
    }

    /// A deadline more than a day away is looked at again in a day, which no clock overflows on.
    fn instant_of(&self, steady: Timestamp) -> Instant {
        let latest = self.started.elapsed() + Duration::from_secs(86_400);
        self.started + steady.since(Timestamp(0)).min(latest)
    }

    fn answer<T: Send + 'static>(&mut self, held: Held<T>, reply: oneshot::Sender<T>) {
        let send = move || drop(reply.send(held.value));
        match held.until {
            Some(batch) => self.held.push((batch, Box::new(send))),
            None => send(),
        }
    }

    fn start_write(&mut self) {
        let now = Instant::now();
        self.pause.take_if(|pause| pause.is_over(now, self.held.len()));
        if self.write.is_none()
            && self.pause.is_none()
            && let Some((batch, records)) = self.core.poll_batch()
        {
            let store = self.store.clone();
            self.write_began = now;
            self.write =
                Some(tokio::task::spawn_blocking(move || store.commit(records).map(|()| batch)));
        }
    }

    fn release(&mut self, stored: Batch) {
        self.timings.commits.observe(self.write_began.elapsed().as_secs_f64());
        self.core.handle_stored(stored);
        // So the pause is over whenever the loop is full, and has nothing else to wake it.
        let crowd = self.held.len().min(MAX_HELD_ANSWERS);
        self.pause = Pause::after_write(self.write_began, Instant::now(), crowd);
        self.held.extract_if(.., |(batch, _)| *batch <= stored).for_each(|(_, send)| send());
    }

    fn carry_out_effects(&mut self, dispatch: &mut impl FnMut(Effect)) {
        while let Some(effect) = self.core.poll_effect() {
            self.listener.note(&effect);
            match effect {
                Effect::LaunchMaster(_) | Effect::Errand(_) | Effect::Publish(_) => {
                    dispatch(effect)
                }
                Effect::Wake(topic) => self.waiters.wake(&topic),
                Effect::Notice(notice) => notices::log(&notice),
            }
        }
    }
}

/// A doubt ends by itself, within a session's timeout.
async fn await_assurance(store: &dyn Store) -> Result<(), Halt> {
    loop {
        match store.standing() {
            Standing::Assured => return Ok(()),
            Standing::InDoubt => tokio::time::sleep(TIME_BETWEEN_DOUBTS).await,
            Standing::Lost => return Err(Halt::Deposed),
        }
    }
}

/// Ends with the write under way, and never if there is none.
async fn finish<T>(write: &mut Option<JoinHandle<T>>) -> Result<T, JoinError> {
    let Some(handle) = write else { return std::future::pending().await };
    let result = handle.await;
    *write = None;
    result
}

fn random_secret() -> [u8; 32] {
    let mut secret = [0; 32];
    getrandom::fill(&mut secret).expect("the kernel gives random bytes");
    secret
}

#[cfg(test)]
mod tests;
