//! What goes wrong, and when.
//!
//! Each seed turns some kinds of fault off and others up. That finds more than a little of
//! everything would, since one kind of fault tends to hide what another has done.

use std::ops::Range;

use fastrand::Rng;

use crate::network::Host;
use crate::world::{Event, Millis, Party, World};

/// The faults of one seed. Chances are in thousandths.
#[derive(Debug)]
pub(crate) struct Weather {
    /// When the storm is over.
    pub(crate) ends: Millis,
    pub(crate) drops: u32,
    pub(crate) repeats: u32,
    pub(crate) delays: u32,
    pub(crate) longest_delay: Millis,
    pub(crate) slow_writes: u32,
    pub(crate) failed_writes: u32,
    /// That a ResourceManager finds a record unreadable when it starts.
    pub(crate) damage: u32,
    /// That a master or a client does something needless.
    pub(crate) whims: u32,
    /// That a daemon dies just where it has changed something.
    crash_points: u32,
    longest_outage: Millis,
    strikes: u32,
    kinds: Vec<Strike>,
}

#[derive(Clone, Copy, Debug)]
enum Strike {
    CrashManager,
    PauseManager,
    CrashNode,
    Reboot,
    /// A machine goes for good.
    Scrap,
    CrashMaster,
    CrashClient,
    Split,
    /// One link fails, in one direction or both.
    Cut,
    /// An operator takes a node out, or brings it back.
    Operate,
}

impl Weather {
    pub(crate) fn choose(random: &mut Rng) -> Self {
        use Strike::*;
        let mut kinds = vec![PauseManager, CrashNode, Reboot, Scrap, CrashMaster, CrashClient];
        kinds.extend([Split, Cut, CrashManager, Operate]);
        kinds.retain(|_| random.bool());
        kinds.push(if random.u8(..4) == 0 { CrashNode } else { CrashManager });
        let mut up_to = |most: u32| if random.bool() { random.u32(1..=most) } else { 0 };
        Self {
            drops: up_to(150),
            repeats: up_to(100),
            delays: up_to(150),
            slow_writes: up_to(150),
            failed_writes: up_to(40),
            damage: up_to(400),
            whims: 20 + up_to(300),
            crash_points: up_to(40),
            ends: random.i64(15_000..45_000),
            longest_delay: if random.bool() { 600 } else { 6_000 },
            longest_outage: [300, 3_000, 20_000][random.usize(..3)],
            strikes: random.u32(2..16),
            kinds,
        }
    }
}

impl World {
    pub(crate) fn plan_faults(&mut self) {
        (0..self.weather.strikes).for_each(|_| self.plan(1000..self.weather.ends, Event::Fault));
        self.plan_at(self.weather.ends, Event::Calm);
    }

    pub(crate) fn is_crash_point(&mut self) -> bool {
        self.misfortune(self.weather.crash_points)
    }

    /// How long something stays broken.
    pub(crate) fn outage(&self) -> Range<Millis> {
        1..self.weather.longest_outage
    }

    pub(crate) fn strike(&mut self) {
        let leader = self.managers.iter().position(|manager| manager.term.is_some());
        let manager = leader.unwrap_or(self.random.usize(..self.managers.len()));
        let node = self.random.usize(..self.machines.len());
        match self.weather.kinds[self.random.usize(..self.weather.kinds.len())] {
            Strike::CrashManager => self.crash_manager(manager),
            Strike::PauseManager => {
                let until = self.now + self.random.i64(1..15_000);
                trace!(self, "FAULT: Manager({manager}) is stopped until {until}");
                self.count("pauses of a ResourceManager");
                self.managers[manager].paused_until = until;
            }
            Strike::CrashNode => self.crash_node(node),
            Strike::Reboot => self.reboot(node),
            Strike::Scrap => {
                self.reboot(node);
                let is_first = self.machines.iter().all(|machine| !machine.is_scrapped);
                self.machines[node].is_scrapped |= is_first;
            }
            Strike::CrashMaster => {
                let living = (0..self.masters.len()).filter(|it| self.masters[*it].is_alive);
                let victim = self.random.choice(Vec::from_iter(living));
                victim.into_iter().for_each(|master| self.quit(master, 1));
            }
            Strike::CrashClient => {
                let client = self.random.usize(..self.clients.len());
                self.crash_client(client);
            }
            Strike::Split => self.split(),
            Strike::Cut => self.cut(),
            Strike::Operate => self.operate(),
        }
        // The worst moment for a crash is soon after another fault.
        if self.misfortune(150) {
            let latest = (self.weather.ends - self.now).min(15_000);
            self.plan(0..latest, Event::Fault);
        }
    }

    fn hosts(&self) -> Vec<Host> {
        let managers = (0..self.managers.len()).map(Host::Manager);
        let nodes = (0..self.machines.len()).map(Host::Node);
        managers.chain(nodes).chain([Host::Store, Host::Outside]).collect()
    }

    fn split(&mut self) {
        let (few, rest): (Vec<_>, Vec<_>) =
            self.hosts().into_iter().partition(|_| self.random.u8(..3) == 0);
        trace!(self, "FAULT: the network splits {few:?} off");
        self.count("splits of the network");
        let pairs = few.iter().flat_map(|a| rest.iter().flat_map(|b| [(*a, *b), (*b, *a)]));
        self.network.cuts.extend(pairs);
        self.plan(100..25_000, Event::MendNetwork);
    }

    fn cut(&mut self) {
        let manager = Host::Manager(self.random.usize(..self.managers.len()));
        let Some(other) = self.random.choice(self.hosts()) else { return };
        let links = [(manager, other), (other, manager)];
        let links = [&links[..1], &links[1..], &links][self.random.usize(..3)];
        trace!(self, "FAULT: nothing passes {links:?}");
        self.network.cuts.extend(links);
        self.plan(100..25_000, Event::MendNetwork);
    }

    pub(crate) fn mend_network(&mut self) {
        trace!(self, "the network is whole");
        self.network.cuts.clear();
    }

    pub(crate) fn calm_down(&mut self) {
        trace!(self, "the storm is over");
        self.mend_network();
        (0..self.managers.len()).for_each(|m| self.plan(0..100, Event::Boot(Party::Manager(m))));
        (0..self.machines.len()).for_each(|n| self.plan(0..100, Event::Boot(Party::Node(n))));
        self.plan(1000..1001, Event::Review);
    }
}
