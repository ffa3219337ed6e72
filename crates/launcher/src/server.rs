//! The launcher process: forks supervisors, relays their orders and events, and cleans up after
//! one that dies. It never waits for a peer, so a slow one holds up nobody else.

#![allow(unsafe_code)]

use std::collections::{HashMap, VecDeque};
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::process::ExitCode;
use std::time::Duration;

use rustix::buffer::spare_capacity;
use rustix::event::epoll::{self, EventData, EventFlags};
use rustix::io::retry_on_intr;
use rustix::net::{SocketType, sockopt};
use rustix::process::{self, Pid, Resource, Rlimit, Signal};

use crate::channel::{Channel, MAX_FRAME_BYTES, Wait};
use crate::children::{Children, Look};
use crate::messages::{MAX_CONTAINERS, Order, Request};
use crate::{Cause, Charter, Event, Exit, Failure, Launch, Past, Status, Step};
use crate::{cgroup, descendants, fork, inheritance, procfs, record, socket};

/// Two events for each container, and one more: only a peer that ignores the limit gets here.
const MAX_WAITING_EVENTS: usize = 2 * MAX_CONTAINERS + 1 + MAX_EVENTS_BEFORE_MEASUREMENT;

/// Behind this many waiting events, a measurement is dropped. The next one replaces it.
const MAX_EVENTS_BEFORE_MEASUREMENT: usize = 1024;

/// So that orphans that come without end cannot keep the launcher from its requests.
const MAX_REAPS_PER_TURN: usize = 256;

/// Kept free, since a search for orphans that could open nothing would find none.
const SPARE_DESCRIPTORS: usize = 16;

/// How often a container gets another child in the place of one that has died.
const MAX_SUCCESSORS: u8 = 3;

/// Keys in the epoll set. Any other is the pid of a supervisor.
const NODE: u64 = u64::MAX;
const CHILDREN: u64 = u64::MAX - 1;

/// Is the launcher, until the socket on stdin closes and every container that it started is gone.
///
/// This takes over the process: call it from `main`, before any thread is started or file opened.
pub fn serve() -> ExitCode {
    inheritance::shun_huge_pages();
    cgroup::inherit();
    let outcome = Launcher::set_up().and_then(Launcher::run);
    cgroup::leave();
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            complain(&error);
            ExitCode::FAILURE
        }
    }
}

fn complain(problem: &dyn std::fmt::Display) {
    // `eprintln` would panic once the terminal is gone.
    let _ = writeln!(io::stderr(), "launcher: {problem}");
}

struct Launcher {
    node: Channel,
    link: Link,
    /// What the epoll set watches `node` for.
    interest: EventFlags,
    outbox: VecDeque<Event>,
    epoll: OwnedFd,
    children: Children,
    /// Every unreaped supervisor, with its container until the last event of that has been heard.
    supervisors: HashMap<Pid, Option<Container>>,
    by_id: HashMap<String, Pid>,
    /// Containers whose supervisors died. Their orphans cannot be told apart, so they end together.
    unsupervised: Vec<Container>,
    descriptor_limit: Rlimit,
    buffer: Vec<u8>,
}

/// How much of the socket to the NodeManager is left.
#[derive(Clone, Copy, PartialEq)]
enum Link {
    Open,
    /// It has asked for a shutdown, and still listens.
    Finished,
    Gone,
}

struct Container {
    launch: Launch,
    channel: Channel,
    /// The latest order to stop, for a successor.
    stop: Option<Order>,
    successors: u8,
}

impl Launcher {
    fn set_up() -> io::Result<Self> {
        if sockopt::socket_type(io::stdin()) != Ok(SocketType::SEQPACKET) {
            return Err(io::Error::other("only a NodeManager can start this command"));
        }
        let has_one_thread = procfs::has_one_thread()
            .map_err(|error| io::Error::other(format!("cannot read /proc: {error}")))?;
        if !has_one_thread {
            return Err(io::Error::other("the process has more than one thread"));
        }
        Charter::inherit()?;
        inheritance::block_and_reset_signals()?;
        // Out of reach of the terminal, and of signals to the NodeManager's process group.
        process::setsid()?;
        let node = Channel(io::stdin().as_fd().try_clone_to_owned()?);
        rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
        // SAFETY: this is the start of the program, so the others are inherited and have no owner.
        unsafe { inheritance::close_descriptors_except(node.as_fd()) }?;

        let children = Children::adopt()?;
        let epoll = epoll::create(epoll::CreateFlags::CLOEXEC)?;
        epoll::add(&epoll, &node, EventData::new_u64(NODE), EventFlags::IN)?;
        epoll::add(&epoll, &children, EventData::new_u64(CHILDREN), EventFlags::IN)?;
        Ok(Self {
            node,
            link: Link::Open,
            interest: EventFlags::IN,
            outbox: VecDeque::new(),
            epoll,
            children,
            supervisors: HashMap::new(),
            by_id: HashMap::new(),
            unsupervised: Vec::new(),
            descriptor_limit: inheritance::raise_descriptor_limit(),
            buffer: vec![0; MAX_FRAME_BYTES],
        })
    }

    fn run(mut self) -> io::Result<()> {
        let mut ready = Vec::with_capacity(64);
        while !self.is_done() {
            retry_on_intr(|| epoll::wait(&self.epoll, spare_capacity(&mut ready), None))?;
            for epoll::Event { flags, data, .. } in ready.drain(..) {
                match data.u64() {
                    NODE if flags.contains(EventFlags::HUP) => self.wind_down(Link::Gone)?,
                    NODE if flags.contains(EventFlags::IN) => self.take_request()?,
                    // There is room to write, and the outbox is flushed below.
                    NODE => {}
                    CHILDREN => self.reap()?,
                    key => {
                        if let Some(supervisor) = key.try_into().ok().and_then(Pid::from_raw) {
                            self.hear(supervisor);
                        }
                    }
                }
            }
            self.flush()?;
        }
        Ok(())
    }

    fn is_done(&self) -> bool {
        self.link != Link::Open
            && self.supervisors.is_empty()
            && self.unsupervised.is_empty()
            && self.outbox.is_empty()
    }

    fn take_request(&mut self) -> io::Result<()> {
        match self.node.receive(&mut self.buffer, Wait::No) {
            Ok(Some(Request::Start(launch))) => self.start(*launch)?,
            Ok(Some(Request::Order { id, order })) => self.relay(&id, order),
            Ok(None) => self.wind_down(Link::Finished)?,
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            Err(error) if error.kind() == ErrorKind::InvalidData => {
                complain(&format_args!("ignored a malformed request: {:?}", error.to_string()));
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }

    fn start(&mut self, launch: Launch) -> io::Result<()> {
        if self.by_id.contains_key(&launch.id) {
            // An event would be taken as news of the container that runs.
            complain(&format_args!("ignored a second start of {:?}", launch.id));
            return Ok(());
        }
        if let Some(Err(failure)) = Charter::current().map(|charter| charter.check(&launch)) {
            self.outbox.push_back(Event::FailedToStart { id: launch.id, failure });
            return Ok(());
        }
        match self.fork_supervisor(&launch) {
            Ok((supervisor, channel)) => {
                // A successor starts nothing.
                let launch = Launch {
                    environment: Vec::new(),
                    shortcut: None,
                    past: Past::Closed,
                    ..launch
                };
                self.watch(supervisor, Container { launch, channel, stop: None, successors: 0 });
            }
            // It may be running, and to report an end would leave it without an owner.
            Err(error) if launch.past != Past::None => {
                let message = format!("cannot adopt {:?}: {error}", launch.id);
                return Err(io::Error::other(message));
            }
            Err(error) => {
                let failure = Failure::new(Step::Supervise, &launch.script, error);
                self.outbox.push_back(Event::FailedToStart { id: launch.id, failure });
            }
        }
        Ok(())
    }

    fn watch(&mut self, supervisor: Pid, container: Container) {
        container.stop.into_iter().for_each(|stop| container.channel.give(stop));
        if self.link != Link::Open {
            container.channel.finish();
        }
        self.by_id.insert(container.launch.id.clone(), supervisor);
        self.supervisors.insert(supervisor, Some(container));
    }

    fn fork_supervisor(&self, launch: &Launch) -> io::Result<(Pid, Channel)> {
        if self.by_id.len() >= MAX_CONTAINERS {
            return Err(rustix::io::Errno::AGAIN.into());
        }
        let needed = (self.by_id.len() + self.unsupervised.len() + SPARE_DESCRIPTORS) as u64;
        if process::getrlimit(Resource::Nofile).current.is_some_and(|limit| limit < needed) {
            return Err(rustix::io::Errno::MFILE.into());
        }
        let (ours, theirs) = Channel::pair()?;
        // SAFETY: `set_up` saw a single thread, and the launcher starts none.
        let supervisor = unsafe { fork::supervisor(launch, theirs, self.descriptor_limit) }?;
        let key = EventData::new_u64(supervisor.as_raw_pid().unsigned_abs().into());
        if epoll::add(&self.epoll, &ours, key, EventFlags::IN).is_err() {
            // Unwatched, it would be heard only when it is reaped, so have that happen now.
            ours.give(Order::Stop { grace: Duration::ZERO });
        }
        Ok((supervisor, ours))
    }

    fn relay(&mut self, id: &str, order: Order) {
        let watched = self.by_id.get(id).and_then(|pid| self.supervisors.get_mut(pid)?.as_mut());
        let unsupervised = self.unsupervised.iter_mut().find(|other| other.launch.id == id);
        // An order can cross the report of the container's end.
        let Some(container) = watched.or(unsupervised) else { return };
        container.channel.give(order);
        match order {
            Order::Stop { .. } => container.stop = Some(order),
            Order::Resize(allowance) => container.launch.limits.allowance = allowance,
            Order::Signal(_) => {}
        }
    }

    /// Passes on what a supervisor has said.
    fn hear(&mut self, supervisor: Pid) {
        let Some(slot) = self.supervisors.get_mut(&supervisor) else { return };
        while let Some(Container { launch, channel, .. }) = slot {
            let event = match channel.receive::<Event>(&mut self.buffer, Wait::No) {
                Ok(Some(event)) => Some(event),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return,
                Ok(None) | Err(_) => None,
            };
            if event.as_ref().is_none_or(Event::is_last) {
                // Closing would not do it, while a new supervisor still has a copy of the descriptor.
                let _ = epoll::delete(&self.epoll, &*channel);
            }
            let Some(event) = event else { return channel.finish() };
            if event.is_last() {
                self.by_id.remove(&launch.id);
                *slot = None;
            }
            let is_crowded = self.outbox.len() >= MAX_EVENTS_BEFORE_MEASUREMENT;
            if !(is_crowded && matches!(event, Event::Measured { .. })) {
                self.outbox.push_back(event);
            }
        }
    }

    fn reap(&mut self) -> io::Result<()> {
        self.children.acknowledge();
        for _ in 0..MAX_REAPS_PER_TURN {
            // A supervisor that somebody stopped is continued, or its container could never end.
            let Look::Ended(zombie) = self.children.look(true)? else {
                self.kill_orphans();
                return Ok(());
            };
            self.hear(zombie.pid);
            match self.supervisors.remove(&zombie.pid) {
                Some(Some(container)) => {
                    let _ = epoll::delete(&self.epoll, &container.channel);
                    self.by_id.remove(&container.launch.id);
                    // A deputy leaves in good order when the NodeManager has gone.
                    if zombie.status != Status::Code(0) {
                        self.unsupervised.push(container);
                    }
                }
                Some(None) => {}
                None => zombie.kill_group(),
            }
            zombie.reap()?;
        }
        self.kill_orphans();
        // The rest waits for the next turn.
        Ok(process::kill_process(process::getpid(), Signal::CHILD)?)
    }

    /// Kills what dead supervisors left, and gives them successors once none of it remains.
    fn kill_orphans(&mut self) {
        if self.unsupervised.is_empty() {
            return;
        }
        let orphans = descendants::find(|child| self.supervisors.contains_key(&child));
        orphans.iter().for_each(|orphan| orphan.signal(Signal::KILL));
        if orphans.is_empty() {
            for container in std::mem::take(&mut self.unsupervised) {
                self.succeed(container);
            }
        }
    }

    /// The dead child may have been a deputy, whose container runs on. A successor finds that out.
    fn succeed(&mut self, container: Container) {
        let successors = container.successors + 1;
        match (successors <= MAX_SUCCESSORS).then(|| self.fork_supervisor(&container.launch)) {
            Some(Ok((successor, channel))) => {
                self.watch(successor, Container { channel, successors, ..container });
            }
            None | Some(Err(_)) => {
                let Launch { id, exit_record, .. } = container.launch;
                if let Ok((record, _folder)) = record::pin(&exit_record)
                    && let Ok(supervisor) = socket::connect(&record)
                {
                    supervisor.give(Order::Stop { grace: Duration::ZERO });
                }
                let exit = Exit::unseen(Cause::SupervisorDied);
                self.outbox.push_back(Event::Exited { id, exit, record_failure: None });
            }
        }
    }

    /// Has deputies leave, and supervisors kill their containers unless those are lasting.
    fn wind_down(&mut self, link: Link) -> io::Result<()> {
        self.supervisors.values().flatten().for_each(|container| container.channel.finish());
        if link == Link::Gone {
            epoll::delete(&self.epoll, &self.node)?;
            inheritance::let_go_of_stderr();
        }
        self.link = link;
        Ok(())
    }

    /// Sends the events for which the socket has room, and asks to be woken for the rest.
    fn flush(&mut self) -> io::Result<()> {
        while self.link != Link::Gone
            && let Some(event) = self.outbox.front()
        {
            match self.node.send(event, Wait::No) {
                Ok(()) => drop(self.outbox.pop_front()),
                Err(error) => match error.kind() {
                    ErrorKind::WouldBlock => break,
                    ErrorKind::BrokenPipe | ErrorKind::ConnectionReset => {
                        self.wind_down(Link::Gone)?
                    }
                    _ => return Err(error),
                },
            }
        }
        if self.link == Link::Gone {
            self.outbox.clear();
            return Ok(());
        }
        let mut interest = EventFlags::empty();
        interest
            .set(EventFlags::IN, self.link == Link::Open && self.outbox.len() < MAX_WAITING_EVENTS);
        interest.set(EventFlags::OUT, !self.outbox.is_empty());
        if interest != self.interest {
            epoll::modify(&self.epoll, &self.node, EventData::new_u64(NODE), interest)?;
            self.interest = interest;
        }
        Ok(())
    }
}
