//! The latest events, written once for all who watch. Nothing is kept until somebody does.

use std::collections::{BTreeSet, VecDeque};
use std::net::IpAddr;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use ironwool_model::{ApplicationId, Refusal};
use ironwool_rm_core::Status;
use ironwool_wire::rest::{ApplicationEvent, NodeEvent, Text};
use serde::Serialize;
use tokio::sync::{OnceCell, mpsc, watch};

use crate::event_loop::{Change, CoreHandle};

const MAX_WATCHERS: usize = 1024;
const MAX_WATCHERS_OF_A_CALLER: usize = 128;
const MAX_KEPT_EVENTS: usize = 4096;
/// How much of a name or a reason an event carries.
const MAX_TEXT_CHARS: usize = 500;
const CHANGES_PER_TURN: usize = 256;
/// After a few changes, the next ones gather for this long, and wake the watchers together.
const PAUSE: Duration = Duration::from_millis(20);

#[derive(Clone)]
pub(super) struct Feed {
    core: CoreHandle,
    log: Arc<OnceCell<watch::Receiver<Log>>>,
    /// Who holds each stream.
    seats: Arc<Mutex<Vec<Weak<Seat>>>>,
}

/// The right to a stream. Those who name no user are told apart by their addresses.
#[derive(PartialEq)]
pub(super) struct Seat {
    pub(super) user: String,
    pub(super) address: IpAddr,
}

/// Events are numbered from 1, anew in each run of the ResourceManager.
#[derive(Debug, Default)]
pub(super) struct Log {
    /// When this run began.
    pub(super) run: i64,
    /// The number of the latest event.
    pub(super) last: u64,
    events: VecDeque<Event>,
}

#[derive(Debug)]
pub(super) struct Event {
    /// `None` for a node's.
    pub(super) application: Option<ApplicationId>,
    /// The application's user.
    pub(super) owner: Option<String>,
    /// One line of JSON.
    pub(super) data: String,
}

impl Feed {
    pub(super) fn new(core: CoreHandle) -> Self {
        Self { core, log: Arc::default(), seats: Arc::default() }
    }

    /// Says why not, while too many watch.
    pub(super) fn seat(&self, wanted: Seat) -> Result<Arc<Seat>, String> {
        take_seat(&mut self.seats.lock().unwrap_or_else(PoisonError::into_inner), wanted)
    }

    /// Every change from now on will be in the log. Its sender ends with the term.
    pub(super) async fn log(&self) -> Result<watch::Receiver<Log>, Refusal> {
        let start = || async {
            let run = self.core.ask(|cluster| cluster.timestamp()).await?;
            let (sender, log) = watch::channel(Log { run, ..Log::default() });
            tokio::spawn(publish(self.core.clone(), self.core.changes().await?, sender));
            Ok::<_, Refusal>(log)
        };
        self.log.get_or_try_init(start).await.cloned()
    }
}

fn take_seat(seats: &mut Vec<Weak<Seat>>, wanted: Seat) -> Result<Arc<Seat>, String> {
    seats.retain(|seat| seat.strong_count() > 0);
    if seats.len() >= MAX_WATCHERS {
        return Err(format!("{MAX_WATCHERS} streams of events are open already"));
    }
    let own = seats.iter().filter_map(Weak::upgrade).filter(|seat| **seat == wanted);
    if own.count() >= MAX_WATCHERS_OF_A_CALLER {
        return Err(format!("This caller has {MAX_WATCHERS_OF_A_CALLER} streams of events open"));
    }
    let seat = Arc::new(wanted);
    seats.push(Arc::downgrade(&seat));
    Ok(seat)
}

impl Log {
    /// The events after this number, each with its own. `None` if some are no longer kept.
    pub(super) fn after(&self, number: u64) -> Option<impl Iterator<Item = (u64, &Event)>> {
        let unseen = usize::try_from(self.last.checked_sub(number)?).ok()?;
        Some((number + 1..).zip(self.events.range(self.events.len().checked_sub(unseen)?..)))
    }

    pub(super) fn push(&mut self, event: Event) {
        if self.events.len() == MAX_KEPT_EVENTS {
            self.events.pop_front();
        }
        self.events.push_back(event);
        self.last += 1;
    }

    /// Every watcher will find that it has missed something.
    pub(super) fn skip(&mut self) {
        self.events.clear();
        self.last += 1;
    }
}

async fn publish(
    core: CoreHandle,
    mut changes: mpsc::Receiver<Change>,
    log: watch::Sender<Log>,
) -> Result<(), Refusal> {
    let mut batch = Vec::new();
    while !log.is_closed() {
        let count = changes.recv_many(&mut batch, CHANGES_PER_TURN).await;
        if count == 0 {
            changes = core.changes().await?;
            log.send_modify(Log::skip);
            continue;
        }
        let (mut events, mut ids) = (Vec::new(), BTreeSet::new());
        for change in batch.drain(..) {
            match change {
                Change::Application(id) => drop(ids.insert(id)),
                Change::Node { id, state, reason } => {
                    let node = NodeEvent { id: Text(id), state: Text(state), reason: cut(&reason) };
                    events.push(event(None, None, &node));
                }
            }
        }
        let asked =
            core.ask(|core| Vec::from_iter(ids.into_iter().filter_map(|id| core.status(id))));
        events.extend(asked.await?.into_iter().map(application_event));
        log.send_modify(|log| events.into_iter().for_each(|event| log.push(event)));
        if count < CHANGES_PER_TURN {
            tokio::time::sleep(PAUSE).await;
        }
    }
    Ok(())
}

fn application_event(status: Status) -> Event {
    let Status { id, name, user, queue, state, final_status, priority, attempt } = status;
    let data = ApplicationEvent {
        id: Text(id),
        name: cut(&name),
        user: cut(&user),
        queue: cut(&queue),
        state: Text(state),
        final_status: Text(final_status),
        priority,
        attempt,
    };
    event(Some(id), Some(user), &data)
}

fn event(
    application: Option<ApplicationId>,
    owner: Option<String>,
    data: &impl Serialize,
) -> Event {
    Event { application, owner, data: serde_json::to_string(data).expect("its keys are strings") }
}

fn cut(text: &str) -> String {
    text.chars().take(MAX_TEXT_CHARS).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_caller_leaves_seats_for_others_and_gets_its_own_back() {
        let mut seats = Vec::new();
        let mut sit = |user: &str| {
            take_seat(&mut seats, Seat { user: user.to_owned(), address: [127, 0, 0, 1].into() })
        };
        let mut held = Vec::from_iter(std::iter::from_fn(|| sit("mallory").ok()));
        assert_eq!(held.len(), MAX_WATCHERS_OF_A_CALLER);
        assert!(sit("alice").is_ok());
        held.pop();
        assert!(sit("mallory").is_ok());
    }
}
