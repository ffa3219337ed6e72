//! Calls and answers, on a network that drops, delays and repeats them.
//!
//! As with Hadoop's RPC, a caller repeats a call until it is answered, and tries each
//! ResourceManager in turn. A message never reaches a later life of the daemon that it was sent to,
//! since its connection died with the earlier one.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use ironwool_model::{Refusal, RefusalKind};

use crate::messages::{Reply, Request};
use crate::world::{Event, Party, World};

const TRIES_OF_A_NODE: u32 = 4;

pub(crate) type Outcome = Result<Reply, Refusal>;

/// Where a party runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Host {
    Manager(usize),
    Node(usize),
    Store,
    Outside,
}

#[derive(Clone)]
pub(crate) struct Call {
    pub(crate) number: u64,
    tried: u32,
    pub(crate) from: Party,
    pub(crate) to: Party,
    life: u32,
    pub(crate) request: Rc<Request>,
}

pub(crate) struct Answer {
    number: u64,
    tried: u32,
    from: Party,
    pub(crate) to: Party,
    outcome: Outcome,
}

#[derive(Default)]
pub(crate) struct Network {
    last_number: u64,
    /// The calls whose callers still wait.
    open: BTreeMap<u64, Open>,
    /// The ResourceManager that each party tries first.
    favourites: BTreeMap<Party, usize>,
    /// Nothing passes from the first host to the second.
    pub(crate) cuts: BTreeSet<(Host, Host)>,
}

struct Open {
    from: Party,
    /// `None` for whichever ResourceManager leads.
    node: Option<usize>,
    request: Rc<Request>,
    tries: u32,
}

impl Network {
    /// Whether the caller has moved on: it has its answer, has given up, or has died.
    pub(crate) fn is_overtaken(&self, call: &Call) -> bool {
        !self.open.contains_key(&call.number)
    }

    pub(crate) fn caller(&self, number: u64) -> Option<Party> {
        self.open.get(&number).map(|open| open.from)
    }

    /// The party waits for no more answers. What it has sent is still under way.
    pub(crate) fn hang_up(&mut self, party: Party) {
        self.open.retain(|_, open| open.from != party);
    }

    /// The party's next call goes to the other ResourceManager, if there is one.
    pub(crate) fn fail_over(&mut self, party: Party) {
        *self.favourites.entry(party).or_default() += 1;
    }
}

impl World {
    pub(crate) fn call_manager(&mut self, from: Party, request: Request) {
        self.open_call(from, None, request);
    }

    pub(crate) fn call_node(&mut self, from: Party, node: usize, request: Request) {
        self.open_call(from, Some(node), request);
    }

    pub(crate) fn answer(&mut self, call: &Call, outcome: Outcome) {
        let (number, tried, from, to) = (call.number, call.tried, call.to, call.from);
        match &outcome {
            Ok(reply) => trace!(self, "{from:?} answers #{number}: {reply}"),
            Err(refusal) => trace!(self, "{from:?} refuses #{number}: {refusal}"),
        }
        self.transmit(from, to, Event::Answer(Answer { number, tried, from, to, outcome }));
    }

    /// Ends a party's long poll.
    pub(crate) fn ring(&mut self, manager: usize, party: Party) {
        self.transmit(Party::Manager(manager), party, Event::Doorbell(party));
    }

    pub(crate) fn can_reach(&self, from: Host, to: Host) -> bool {
        !self.network.cuts.contains(&(from, to))
    }

    pub(crate) fn deliver_call(&mut self, call: &Call) {
        if call.life != self.life_of(call.to) {
            return;
        }
        let Call { number, from, to, request, .. } = call;
        let late = if self.network.is_overtaken(call) { ", overtaken" } else { "" };
        trace!(self, "{to:?} gets #{number} from {from:?}{late}: {request}");
        match *to {
            Party::Manager(manager) => self.serve_at_manager(manager, call),
            Party::Node(node) => self.serve_at_node(node, call),
            Party::Master(_) | Party::Client(_) => unreachable!("only daemons are called"),
        }
    }

    pub(crate) fn deliver_answer(&mut self, Answer { number, tried, from, to, outcome }: Answer) {
        // The connection of an earlier try is closed.
        let open = self.network.open.get(&number);
        let Some(open) = open.filter(|open| open.tries == tried) else { return };
        if let Err(Refusal { kind: RefusalKind::Standby | RefusalKind::NodeNotReady, .. }) = outcome
        {
            return self.plan(100..600, Event::Timeout(number, open.tries));
        }
        let request = open.request.clone();
        self.network.open.remove(&number);
        trace!(self, "{to:?} has the answer to #{number}");
        if let Party::Manager(manager) = from {
            self.network.favourites.insert(to, manager);
        }
        self.conclude(to, from, &request, outcome);
    }

    pub(crate) fn time_out(&mut self, number: u64, tried: u32) {
        let Some(open) = self.network.open.get(&number).filter(|it| it.tries == tried) else {
            return;
        };
        let (from, request) = (open.from, open.request.clone());
        match open.node {
            Some(node) if tried >= TRIES_OF_A_NODE => {
                self.network.open.remove(&number);
                let silence = RefusalKind::Io.because("the node does not answer");
                self.conclude(from, Party::Node(node), &request, Err(silence));
            }
            Some(_) => self.try_call(number),
            None => {
                self.network.fail_over(from);
                self.try_call(number);
            }
        }
    }

    fn conclude(&mut self, caller: Party, callee: Party, request: &Request, outcome: Outcome) {
        match caller {
            Party::Manager(manager) => self.launch_answered(manager, request, outcome),
            Party::Node(node) => self.tracker_answered(node, callee, outcome),
            Party::Master(master) => self.master_answered(master, request, outcome),
            Party::Client(client) => self.client_answered(client, request, outcome),
        }
    }

    fn open_call(&mut self, from: Party, node: Option<usize>, request: Request) {
        self.network.last_number += 1;
        let number = self.network.last_number;
        self.network.open.insert(number, Open { from, node, request: Rc::new(request), tries: 0 });
        self.try_call(number);
    }

    fn try_call(&mut self, number: u64) {
        let Some(open) = self.network.open.get_mut(&number) else { return };
        open.tries += 1;
        let (from, request, tries) = (open.from, open.request.clone(), open.tries);
        let favourite = self.network.favourites.get(&from).copied().unwrap_or(0);
        let to = open.node.map_or(Party::Manager(favourite % self.managers.len()), Party::Node);
        let call = Call { number, tried: tries, from, to, life: self.life_of(to), request };
        if self.misfortune(self.weather.repeats) {
            self.transmit(from, to, Event::Call(call.clone()));
        }
        self.transmit(from, to, Event::Call(call));
        let is_patient = self.misfortune(100);
        self.plan(600..if is_patient { 8000 } else { 1400 }, Event::Timeout(number, tries));
    }

    fn transmit(&mut self, from: Party, to: Party, event: Event) {
        if !self.can_reach(self.host_of(from), self.host_of(to))
            || self.misfortune(self.weather.drops)
        {
            return trace!(self, "the network drops a message from {from:?} to {to:?}");
        }
        let is_delayed = self.misfortune(self.weather.delays);
        self.plan(if is_delayed { 10..self.weather.longest_delay } else { 1..10 }, event);
    }

    fn host_of(&self, party: Party) -> Host {
        match party {
            Party::Manager(manager) => Host::Manager(manager),
            Party::Node(node) => Host::Node(node),
            Party::Master(master) => self.masters[master].host(),
            Party::Client(_) => Host::Outside,
        }
    }

    fn life_of(&self, daemon: Party) -> u32 {
        match daemon {
            Party::Manager(manager) => self.managers[manager].life,
            Party::Node(node) => self.machines[node].life,
            Party::Master(_) | Party::Client(_) => 0,
        }
    }
}
