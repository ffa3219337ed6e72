//! All parties, the virtual clock, and the queue of what happens next.

use std::collections::BTreeMap;
use std::ops::Range;

use fastrand::Rng;
use ironwool_model::{ContainerId, Now, Timestamp};
use ironwool_nm_core::ProcessEnd;

use crate::client::Client;
use crate::election::Renewal;
use crate::faults::Weather;
use crate::manager::Manager;
use crate::master::Master;
use crate::network::{Answer, Call, Network};
use crate::node::Machine;
use crate::site::Site;
use crate::store::{Store, Write};
use crate::witness::Witness;
use crate::{Invariant, Tally, Violation};

/// A point in virtual time, or a span of it.
pub(crate) type Millis = i64;

/// The calendar's time when a run begins.
const DAWN: Millis = 1_700_000_000_000;
/// After the storm. A master may avoid a node that has failed it for ten minutes.
const TIME_TO_SETTLE: Millis = 1_000_000;
const MAX_STEPS: u64 = 1_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Party {
    Manager(usize),
    Node(usize),
    Master(usize),
    Client(usize),
}

pub(crate) enum Event {
    Call(Call),
    Answer(Answer),
    /// This try of the call with this number has had its time.
    Timeout(u64, u32),
    /// A party's own alarm, unless it has been set anew.
    Alarm(Party),
    /// A long poll returns.
    Doorbell(Party),
    /// A node's core has a deadline.
    Deadline(usize),
    /// A daemon is started, unless it runs.
    Boot(Party),
    /// A ResourceManager calls the election service.
    Ping(usize),
    Renewal(Renewal),
    /// A write reaches the store.
    Write(Box<Write>),
    /// The store's verdict reaches the ResourceManager.
    Written(Box<Write>, bool),
    Prepared {
        node: usize,
        life: u32,
        container: ContainerId,
    },
    /// A process ends. If `life` is set, only while that life of the node's daemon lasts.
    Exit {
        node: usize,
        life: Option<u32>,
        container: ContainerId,
        end: ProcessEnd,
    },
    Fault,
    MendNetwork,
    Calm,
    /// Time to see whether all is over.
    Review,
}

pub(crate) struct World {
    seed: u64,
    pub(crate) is_traced: bool,
    pub(crate) random: Rng,
    pub(crate) now: Millis,
    /// By time, and then in the order of their planning.
    events: BTreeMap<(Millis, u64), Box<Event>>,
    events_planned: u64,
    alarms: BTreeMap<Party, Millis>,

    pub(crate) site: Site,
    pub(crate) weather: Weather,
    pub(crate) network: Network,
    pub(crate) store: Store,
    pub(crate) managers: Vec<Manager>,
    pub(crate) machines: Vec<Machine>,
    pub(crate) masters: Vec<Master>,
    pub(crate) clients: Vec<Client>,

    pub(crate) witness: Witness,
    pub(crate) tally: Tally,
    pub(crate) violation: Option<Violation>,
}

/// A daemon's view of the time.
#[derive(Clone, Copy, Default)]
pub(crate) struct Clock {
    started: Millis,
    skew: Millis,
}

impl Clock {
    pub(crate) fn read(self, now: Millis) -> Now {
        Now { wall: Timestamp(DAWN + now + self.skew), steady: Timestamp(now - self.started) }
    }

    pub(crate) fn when(self, steady: Timestamp) -> Millis {
        self.started.saturating_add(steady.0)
    }
}

impl World {
    pub(crate) fn new(seed: u64, is_traced: bool) -> Self {
        let mut random = Rng::with_seed(seed);
        let site = Site::choose(&mut random);
        Self {
            seed,
            is_traced,
            now: 0,
            events: BTreeMap::new(),
            events_planned: 0,
            alarms: BTreeMap::new(),
            weather: Weather::choose(&mut random),
            network: Network::default(),
            store: Store::default(),
            managers: (0..site.managers).map(|_| Manager::default()).collect(),
            machines: site.nodes.iter().map(|_| Machine::new(random.u8(..4) > 0)).collect(),
            masters: Vec::new(),
            clients: site.jobs.iter().map(|_| Client::default()).collect(),
            witness: Witness::new(site.nodes.len()),
            tally: Tally::default(),
            violation: None,
            site,
            random,
        }
    }

    pub(crate) fn run(&mut self) {
        trace!(self, "{}", self.site);
        trace!(self, "{:?}", self.weather);
        (0..self.managers.len()).for_each(|m| self.plan(0..50, Event::Boot(Party::Manager(m))));
        (0..self.machines.len()).for_each(|n| self.plan(0..500, Event::Boot(Party::Node(n))));
        let arrivals = 0..self.weather.ends / 2;
        (0..self.clients.len()).for_each(|c| self.set_alarm(Party::Client(c), arrivals.clone()));
        self.plan_faults();
        let mut steps = 0;
        while self.violation.is_none()
            && let Some(((at, _), event)) = self.events.pop_first()
        {
            (self.now, steps) = (at, steps + 1);
            self.step(*event);
            if steps == MAX_STEPS {
                self.violate(Invariant::Progress, format!("{MAX_STEPS} steps have led nowhere"));
            }
        }
        self.tally.add("steps", steps);
    }

    fn step(&mut self, event: Event) {
        if let Some(resumes) = self.postponement(&event) {
            // What waits in a stopped process's sockets is read in any order.
            let at = resumes + self.random.i64(0..3);
            return self.plan_at(at, event);
        }
        match event {
            Event::Call(call) => self.deliver_call(&call),
            Event::Answer(answer) => self.deliver_answer(answer),
            Event::Timeout(number, tried) => self.time_out(number, tried),
            Event::Alarm(party) if self.alarms.get(&party) == Some(&self.now) => {
                self.alarms.remove(&party);
                self.rouse(party);
            }
            Event::Alarm(_) => {}
            Event::Doorbell(party) => self.rouse(party),
            Event::Deadline(node) => drop(self.node_turn(node, |_| ())),
            Event::Boot(Party::Manager(manager)) => self.boot_manager(manager),
            Event::Boot(Party::Node(node)) => self.boot_node(node),
            Event::Boot(Party::Master(_) | Party::Client(_)) => unreachable!("only daemons boot"),
            Event::Ping(manager) => self.ping(manager),
            Event::Renewal(renewal) => self.renewed(renewal),
            Event::Write(write) => self.write(write),
            Event::Written(write, is_kept) => self.written(&write, is_kept),
            Event::Prepared { node, life, container } => self.prepared(node, life, container),
            Event::Exit { node, life, container, end } => self.exit(node, life, container, end),
            Event::Fault => self.strike(),
            Event::MendNetwork => self.mend_network(),
            Event::Calm => self.calm_down(),
            Event::Review => self.review(),
        }
    }

    fn rouse(&mut self, party: Party) {
        match party {
            Party::Manager(manager) => self.fire_timers(manager),
            Party::Node(node) => self.call_tracker(node),
            Party::Master(master) => self.master_acts(master),
            Party::Client(client) => self.client_acts(client),
        }
    }

    /// When to try again, if the event is for a ResourceManager that does nothing just now.
    fn postponement(&mut self, event: &Event) -> Option<Millis> {
        let party = match event {
            Event::Call(Call { to, .. }) | Event::Answer(Answer { to, .. }) => *to,
            Event::Timeout(number, _) => self.network.caller(*number)?,
            Event::Written(write, _) => Party::Manager(write.manager),
            Event::Ping(manager) | Event::Renewal(Renewal { manager, .. }) => {
                return Some(self.managers[*manager].paused_until).filter(|at| *at > self.now);
            }
            _ => return None,
        };
        let Party::Manager(manager) = party else { return None };
        self.held_until(manager)
    }

    fn review(&mut self) {
        self.recommission();
        match self.find_unfinished() {
            None => self.events.clear(),
            Some(_) if self.now < self.weather.ends + TIME_TO_SETTLE => {
                self.plan_at(self.now + 1000, Event::Review);
            }
            Some((invariant, what)) => self.violate(invariant, what),
        }
    }

    pub(crate) fn plan_at(&mut self, at: Millis, event: Event) {
        self.events_planned += 1;
        self.events.insert((at.max(self.now), self.events_planned), Box::new(event));
    }

    /// Plans the event for some time in this span from now.
    pub(crate) fn plan(&mut self, within: Range<Millis>, event: Event) {
        let at = self.now + self.random.i64(within);
        self.plan_at(at, event);
    }

    pub(crate) fn set_alarm(&mut self, party: Party, within: Range<Millis>) {
        let at = self.now + self.random.i64(within);
        self.set_alarm_at(party, at);
    }

    pub(crate) fn set_alarm_at(&mut self, party: Party, at: Millis) {
        let at = at.max(self.now);
        if self.alarms.insert(party, at) != Some(at) {
            self.plan_at(at, Event::Alarm(party));
        }
    }

    /// The clock of a daemon that starts now. No two agree on the date.
    pub(crate) fn new_clock(&mut self) -> Clock {
        Clock { started: self.now, skew: self.random.i64(-500..500) }
    }

    /// True so many times in a thousand, and never after the storm.
    pub(crate) fn misfortune(&mut self, per_mille: u32) -> bool {
        per_mille > 0 && self.is_storm() && self.random.u32(..1000) < per_mille
    }

    pub(crate) fn is_storm(&self) -> bool {
        self.now < self.weather.ends
    }

    pub(crate) fn count(&mut self, what: &'static str) {
        self.tally.add(what, 1);
    }

    pub(crate) fn violate(&mut self, invariant: Invariant, what: String) {
        self.violation.get_or_insert(Violation {
            seed: self.seed,
            invariant,
            at_ms: self.now,
            what,
        });
    }
}
