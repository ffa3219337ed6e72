//! What a launcher's child does when it finds that its container has had a supervisor before.
//!
//! While that supervisor lives, the child is its deputy: it passes orders and measurements on, and
//! waits for the lock. With the lock, it reads the end from the record, or else kills what the
//! supervisor has left.

use std::time::{Duration, Instant};
use std::{io, thread};

use rustix::event::{PollFd, PollFlags};

use crate::cgroup::Group;
use crate::channel::{Channel, Wait, await_input};
use crate::mark::kill_marked;
use crate::messages::Order;
use crate::record::{History, Record, RecordError};
use crate::{Allowance, Cause, Event, Exit, socket};

const FIRST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);
/// If a container outlives the grace of a stop by this long, its supervisor is out of reach.
const STOP_PATIENCE: Duration = Duration::from_secs(5);

/// Gives true with the record's lock, or false if `launcher` has finished before that.
pub(crate) fn await_lock(
    record: &Record,
    launcher: &Channel,
    mut allowance: Allowance,
) -> io::Result<bool> {
    let mut supervisor: Option<Connection> = None;
    // The order is given again on each connection, since the last may have broken with it unread.
    let mut stop: Option<(Order, Option<Instant>)> = None;
    let mut pause = FIRST_PAUSE;
    while !record.try_lock()? {
        if supervisor.is_none() {
            let connected = socket::connect_with_version(record.path()).ok();
            supervisor = connected.map(|(channel, version)| Connection { channel, version });
            supervisor.iter().zip(stop).for_each(|(it, (order, _))| it.give(order));
            // The last node may have stored a new size, and not lived to send it.
            supervisor.iter().for_each(|it| it.give(Order::Resize(allowance)));
        }
        let is_settled = supervisor.is_some() && stop.is_none();
        wait(launcher, supervisor.as_ref().map(|it| &it.channel), (!is_settled).then_some(pause))?;
        pause = LONGEST_PAUSE.min(2 * pause);
        match launcher.receive_order() {
            Ok(Some(order)) => {
                supervisor.iter().for_each(|it| it.give(order));
                match order {
                    Order::Stop { grace } => {
                        let patience = grace.saturating_add(STOP_PATIENCE);
                        stop = Some((order, Instant::now().checked_add(patience)));
                    }
                    Order::Resize(resized) => allowance = resized,
                    Order::Signal(_) => {}
                }
            }
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            Ok(None) | Err(_) => return Ok(false),
        }
        if supervisor.take_if(|it| !it.pass_news_to(launcher)).is_some() {
            pause = FIRST_PAUSE;
        }
        if stop.and_then(|(_, overdue)| overdue).is_some_and(|overdue| overdue < Instant::now()) {
            kill_marked(record.read().mark.as_slice());
        }
    }
    Ok(true)
}

/// The last event of a container whose record is locked by this process, and that is not to start.
pub(crate) fn collect(id: String, record: &Record, history: History) -> Event {
    if let Some(exit) = history.exit {
        return Event::Exited { id, exit, record_failure: None };
    }
    let mut pause = FIRST_PAUSE;
    while !kill_marked(history.mark.as_slice()).is_empty() {
        thread::sleep(pause);
        pause = LONGEST_PAUSE.min(2 * pause);
    }
    Group::clear(&id);
    socket::remove(record.path());
    match history.flaw {
        None => record.conclude(id, Exit::unseen(Cause::SupervisorDied)),
        Some(RecordError::Unreadable { .. }) => {
            record.conclude(id, Exit::unseen(Cause::Untraceable))
        }
        // A later release's record is not ours to write to.
        Some(RecordError::UnknownVersion { .. }) => untraceable(id),
    }
}

/// Its room and its GPUs pass on, so whatever its cgroups still hold must go first.
pub(crate) fn untraceable(id: String) -> Event {
    Group::clear(&id);
    Event::Exited { id, exit: Exit::unseen(Cause::Untraceable), record_failure: None }
}

/// To the container's own supervisor.
struct Connection {
    channel: Channel,
    version: u32,
}

impl Connection {
    fn give(&self, order: Order) {
        // Version 1 knows no limits.
        if self.version > 1 || !matches!(order, Order::Resize(_)) {
            self.channel.give(order);
        }
    }

    /// False if it has hung up.
    fn pass_news_to(&self, launcher: &Channel) -> bool {
        match self.channel.receive(&mut [0; 1024], Wait::No) {
            Ok(Some(measured @ Event::Measured { .. })) => {
                let _ = launcher.send(&measured, Wait::No);
                true
            }
            Ok(_) => false,
            Err(error) => error.kind() == io::ErrorKind::WouldBlock,
        }
    }
}

fn wait(
    launcher: &Channel,
    supervisor: Option<&Channel>,
    timeout: Option<Duration>,
) -> io::Result<()> {
    let channels = [launcher].into_iter().chain(supervisor);
    let mut watched = Vec::from_iter(channels.map(|channel| PollFd::new(channel, PollFlags::IN)));
    await_input(&mut watched, timeout)
}
