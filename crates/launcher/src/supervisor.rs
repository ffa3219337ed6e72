//! The process that owns one container, from its start until the last of its processes is gone.

use std::io;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags};
use rustix::process::{self, Pid, Rlimit, Signal};

use crate::channel::{Channel, Wait, await_input};
use crate::children::{Children, Look};
use crate::mark::Mark;
use crate::messages::Order;
use crate::record::Record;
use crate::socket::Listener;
use crate::warden::Warden;
use crate::{Cause, Event, Exit, Failure, Launch, Status, Step, descendants, launch};

/// Keeps the arithmetic on deadlines in range.
const MAX_GRACE: Duration = Duration::from_secs(365 * 24 * 3600);

/// So that a container that makes orphans without end cannot keep its supervisor from its orders.
const MAX_REAPS_PER_TURN: usize = 256;

pub(crate) struct Supervisor<'a> {
    id: String,
    /// `None` once the launcher has finished or died.
    orders: Option<&'a Channel>,
    /// Only a lasting container has one.
    listener: Option<Listener>,
    /// The latest to have connected there.
    deputy: Option<Channel>,
    children: Children,
    main: Main,
    phase: Phase,
    leftover_grace: Duration,
    warden: Warden,
}

#[derive(Clone, Copy, PartialEq)]
enum Main {
    /// Not reaped, so this is safe to use as the id of its process group.
    Running(Pid),
    Ended(Status),
}

#[derive(Clone, Copy)]
enum Phase {
    Running,
    Terminating { cause: Cause, kill_at: Instant },
    Killing { cause: Cause },
}

impl Phase {
    /// The reason for the end, which is `otherwise` unless the end has already begun.
    fn cause_or(self, otherwise: Cause) -> Cause {
        match self {
            Self::Running => otherwise,
            Self::Terminating { cause, .. } | Self::Killing { cause } => cause,
        }
    }
}

/// What is left after a turn of reaping.
#[derive(Clone, Copy, PartialEq)]
enum Left {
    Nothing,
    Running,
    MoreToReap,
}

impl<'a> Supervisor<'a> {
    pub(crate) fn start(
        launch: &Launch,
        record: &Record,
        channel: &'a Channel,
        children: Children,
        descriptor_limit: Rlimit,
    ) -> Result<Self, Failure> {
        let failure = |step| move |error: io::Error| Failure::new(step, record.path(), error);
        let listener = launch.is_lasting.then(|| Listener::bind(record.path())).transpose();
        let (listener, mark) = (listener.map_err(failure(Step::Listen))?, Mark::new());
        record.begin(mark).map_err(failure(Step::WriteExitRecord))?;
        let (warden, entrance) = Warden::new(&launch.id, &launch.limits)?;
        let main = launch::start(launch, descriptor_limit, mark, entrance)?;
        let pid = main.as_raw_pid().unsigned_abs();
        // If the launcher is gone, the first turn notices.
        let _ = channel.send(&Event::Started { id: launch.id.clone(), pid }, Wait::Yes);
        Ok(Self {
            id: launch.id.clone(),
            orders: Some(channel),
            listener,
            deputy: None,
            children,
            main: Main::Running(main),
            phase: Phase::Running,
            leftover_grace: launch.leftover_grace,
            warden,
        })
    }

    pub(crate) fn run(mut self) -> io::Result<Exit> {
        loop {
            let left = self.reap()?;
            self.enforce_limits();
            if let Main::Ended(status) = self.main {
                if left == Left::Nothing {
                    return Ok(self.warden.conclude(status, self.phase.cause_or(Cause::Finished)));
                }
                if matches!(self.phase, Phase::Running) {
                    self.terminate(Cause::Finished, self.leftover_grace);
                }
            }
            self.take_orders();
            let timeout = self.kill_when_due();
            if left != Left::MoreToReap {
                self.wait(timeout)?;
            }
        }
    }

    fn reap(&mut self) -> io::Result<Left> {
        self.children.acknowledge();
        for _ in 0..MAX_REAPS_PER_TURN {
            let zombie = match self.children.look(false)? {
                Look::Ended(zombie) => zombie,
                Look::AllRunning => return Ok(Left::Running),
                Look::NoneLeft => return Ok(Left::Nothing),
            };
            if self.main == Main::Running(zombie.pid) {
                self.main = Main::Ended(zombie.status);
            }
            if self.is_killing() {
                zombie.kill_group();
            }
            zombie.reap()?;
        }
        Ok(Left::MoreToReap)
    }

    /// There is no grace past a limit, since the neighbours would pay for it.
    fn enforce_limits(&mut self) {
        if self.is_killing() {
            return;
        }
        if let Some(cause) = self.warden.inspect() {
            self.phase = Phase::Killing { cause: self.phase.cause_or(cause) };
        }
        if let Some(usage) = self.warden.take_news()
            && let Some(listener) = self.orders.or(self.deputy.as_ref())
        {
            let _ = listener.send(&Event::Measured { id: self.id.clone(), usage }, Wait::No);
        }
    }

    fn is_killing(&self) -> bool {
        matches!(self.phase, Phase::Killing { .. })
    }

    fn take_orders(&mut self) {
        if let Some(launcher) = self.orders
            && !self.obey(launcher.receive_order())
        {
            self.orders = None;
            if self.listener.is_none() {
                self.phase = Phase::Killing { cause: self.phase.cause_or(Cause::Abandoned) };
            }
        }
        if let Some(deputy) = self.deputy.take()
            && self.obey(deputy.receive_order())
        {
            self.deputy = Some(deputy);
        }
        if let Some(deputy) = self.listener.as_ref().and_then(Listener::accept) {
            self.deputy = Some(deputy);
        }
    }

    /// False if no more orders will come from there.
    fn obey(&mut self, received: io::Result<Option<Order>>) -> bool {
        match received {
            Ok(Some(Order::Stop { grace })) => self.terminate(Cause::Stopped, grace),
            Ok(Some(Order::Signal(number))) => {
                if let Some(signal) = Signal::from_named_raw(number) {
                    self.warden.note_signal(number);
                    self.signal_main_group(signal);
                }
            }
            Ok(Some(Order::Resize(allowance))) => self.warden.resize(allowance),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            Ok(None) | Err(_) => return false,
        }
        true
    }

    fn terminate(&mut self, cause: Cause, grace: Duration) {
        let deadline = || Instant::now() + grace.min(MAX_GRACE);
        match &mut self.phase {
            Phase::Running => {
                // A stopped process acts on SIGTERM only once it is continued.
                self.signal_tree(&[Signal::TERM, Signal::CONT]);
                self.phase = Phase::Terminating { cause, kill_at: deadline() };
            }
            Phase::Terminating { kill_at, .. } => *kill_at = deadline().min(*kill_at),
            Phase::Killing { .. } => {}
        }
    }

    /// Gives the time until SIGKILL is due, if it is still ahead.
    fn kill_when_due(&mut self) -> Option<Duration> {
        match self.phase {
            Phase::Running => return None,
            Phase::Terminating { cause, kill_at } => {
                if let Some(remaining) = kill_at.checked_duration_since(Instant::now()) {
                    return Some(remaining);
                }
                self.phase = Phase::Killing { cause };
            }
            Phase::Killing { .. } => {}
        }
        // The group first, so that it forks no more during the search.
        self.signal_main_group(Signal::KILL);
        descendants::find(|_| false).iter().for_each(|process| process.signal(Signal::KILL));
        None
    }

    /// Each process gets each signal once, since many take a second SIGTERM as an order to hurry.
    fn signal_tree(&self, signals: &[Signal]) {
        let mut others = descendants::find(|_| false);
        others.retain(|process| self.main != Main::Running(process.group));
        for &signal in signals {
            self.signal_main_group(signal);
            others.iter().for_each(|process| process.signal(signal));
        }
    }

    fn signal_main_group(&self, signal: Signal) {
        if let Main::Running(leader) = self.main {
            let _ = process::kill_process_group(leader, signal);
        }
    }

    fn wait(&self, timeout: Option<Duration>) -> io::Result<()> {
        let mut watched = vec![PollFd::new(&self.children, PollFlags::IN)];
        let channels = self.orders.into_iter().chain(&self.deputy);
        watched.extend(channels.map(|channel| PollFd::new(channel, PollFlags::IN)));
        watched.extend(self.listener.iter().map(|listener| PollFd::new(listener, PollFlags::IN)));
        let warden = Some(&self.warden).filter(|_| !self.is_killing());
        let alarm = warden.and_then(Warden::alarm);
        watched.extend(alarm.map(|alarm| PollFd::from_borrowed_fd(alarm, PollFlags::IN)));
        let timeout = timeout.into_iter().chain(warden.and_then(Warden::pause)).min();
        await_input(&mut watched, timeout)
    }
}
