//! A node: the real core and its state file, under a driver that does what the daemon's does.

use std::collections::BTreeMap;

use ironwool_model::{
    ContainerId, ContainerTokenIdentifier, LaunchContext, NodeAction, Refusal, RefusalKind,
};
use ironwool_nm_core::{Continuity, Effect, Node, Removal};
use ironwool_nm_store as state_file;
use ironwool_rm_core::Orders;

use crate::Invariant;
use crate::messages::{Reply, Request};
use crate::network::{Call, Outcome};
use crate::processes::Process;
use crate::world::{Clock, Event, Millis, Party, World};

/// For how long a node turns away a ResourceManager that is older than its last.
const DISTRUST: Millis = 60_000;

pub(crate) struct Machine {
    /// Changes whenever its daemon starts or dies.
    pub(crate) life: u32,
    /// Counts its daemons' registrations.
    pub(crate) session: u32,
    /// Whether it polls for orders and reports ends at once, or keeps to Apache's pace.
    pub(crate) has_doorbell: bool,
    pub(crate) is_scrapped: bool,
    pub(crate) daemon: Option<Box<Daemon>>,
    pub(crate) processes: BTreeMap<ContainerId, Process>,
    file: Vec<u8>,
    has_rebooted: bool,
}

pub(crate) struct Daemon {
    pub(crate) node: Node,
    clock: Clock,
    deadline: Option<Millis>,
    /// With whom it is registered, and the id of the last reply.
    link: Option<(Party, i32)>,
    is_calling: bool,
    has_news: bool,
    distrusts_since: Option<Millis>,
}

impl Machine {
    pub(crate) fn new(has_doorbell: bool) -> Self {
        Self {
            life: 0,
            session: 0,
            has_doorbell,
            is_scrapped: false,
            daemon: None,
            processes: BTreeMap::new(),
            file: state_file::header(),
            has_rebooted: false,
        }
    }
}

impl World {
    pub(crate) fn boot_node(&mut self, index: usize) {
        let (config, clock) = (self.site.nodes[index].clone(), self.new_clock());
        let machine = &mut self.machines[index];
        if machine.daemon.is_some() || machine.is_scrapped {
            return;
        }
        let stored = state_file::read(&machine.file).expect("the state file has its header");
        let has_rebooted = std::mem::take(&mut machine.has_rebooted);
        let continuity = if has_rebooted { Continuity::NewBoot } else { Continuity::Whole };
        let node = Node::restore(config, stored.snapshot, continuity, clock.read(self.now));
        machine.file = state_file::header();
        state_file::append(&mut machine.file, node.records());
        machine.life += 1;
        machine.daemon = Some(Box::new(Daemon {
            node,
            clock,
            deadline: None,
            link: None,
            is_calling: false,
            has_news: false,
            distrusts_since: None,
        }));
        trace!(self, "Node({index}) starts");
        self.call_tracker(index);
    }

    /// The daemon dies. With recovery on, its containers run on.
    pub(crate) fn crash_node(&mut self, index: usize) {
        if !self.site.nodes[index].recovers {
            return self.reboot(index);
        }
        trace!(self, "FAULT: Node({index}) dies");
        self.count("crashes of a NodeManager");
        self.stop_daemon(index);
    }

    /// The machine loses its power, and with it all that it has not synced.
    pub(crate) fn reboot(&mut self, index: usize) {
        trace!(self, "FAULT: the machine of Node({index}) loses its processes");
        self.count("machines that lost their processes");
        self.stop_daemon(index);
        self.lose_processes(index);
        self.witness_amnesia(index);
        let (machine, header) = (&mut self.machines[index], state_file::header().len());
        machine.has_rebooted = true;
        let kept = self.random.usize(header..=machine.file.len());
        machine.file.truncate([header, kept, usize::MAX][self.random.usize(..3)]);
    }

    fn stop_daemon(&mut self, index: usize) {
        let machine = &mut self.machines[index];
        (machine.daemon, machine.life) = (None, machine.life + 1);
        machine.processes.values_mut().for_each(Process::lose_watcher);
        self.network.hang_up(Party::Node(index));
        let outage = self.outage();
        self.plan(outage, Event::Boot(Party::Node(index)));
    }

    /// Runs a call on the core, and then its effects. `None` if the daemon is dead by then.
    pub(crate) fn node_turn<T>(
        &mut self,
        index: usize,
        call: impl FnOnce(&mut Node) -> T,
    ) -> Option<T> {
        let daemon = self.machines[index].daemon.as_mut()?;
        daemon.node.advance(daemon.clock.read(self.now));
        let answer = call(&mut daemon.node);
        let mut effects = daemon.node.take_effects().into_iter();
        while let Some(effect) = effects.next() {
            let length = self.machines[index].file.len();
            self.carry_out(index, effect);
            if self.random.u8(..3) == 0 && self.is_crash_point() {
                // If that was a write, it is cut short.
                let file = &mut self.machines[index].file;
                file.truncate(self.random.usize(length..=file.len()));
                // An end that is stored by now will be reported without its effect.
                for lost in effects {
                    if let Effect::Ended(container, status) = lost {
                        self.witness.note_exit(container, status);
                    }
                }
                self.crash_node(index);
                return None;
            }
        }
        self.check_processes(index);
        let daemon = self.machines[index].daemon.as_mut()?;
        let deadline = daemon.node.next_deadline().map(|steady| daemon.clock.when(steady));
        if std::mem::replace(&mut daemon.deadline, deadline) != deadline {
            deadline.into_iter().for_each(|at| self.plan_at(at, Event::Deadline(index)));
        }
        Some(answer)
    }

    fn carry_out(&mut self, index: usize, effect: Effect) {
        match effect {
            Effect::Store(records) => state_file::append(&mut self.machines[index].file, records),
            Effect::Prepare(plan) => self.prepare(index, plan.container),
            Effect::Run { container, .. } => self.spawn(index, container),
            Effect::Adopt { container, may_start, .. } => self.adopt(index, container, may_start),
            Effect::Stop(container) => self.terminate(index, container),
            Effect::Remove(Removal::Work(_, container)) => self.clear_away(index, container),
            Effect::Ended(container, status) => {
                trace!(self, "Node({index}) ends {container} with {status}");
                self.witness_end(index, container, status);
                self.hasten_heartbeat(index);
            }
            Effect::Increased(_) => self.hasten_heartbeat(index),
            // Files, logs and auxiliary services are not modelled.
            _ => {}
        }
    }

    fn hasten_heartbeat(&mut self, index: usize) {
        if self.machines[index].has_doorbell {
            self.plan(0..2, Event::Doorbell(Party::Node(index)));
        }
    }

    /// Registers, or sends a heartbeat.
    pub(crate) fn call_tracker(&mut self, index: usize) {
        let machine = &mut self.machines[index];
        let Some(daemon) = &mut machine.daemon else { return };
        daemon.has_news = std::mem::replace(&mut daemon.is_calling, true);
        if daemon.has_news {
            return;
        }
        machine.session += u32::from(daemon.link.is_none());
        let (link, session) = (daemon.link, machine.session);
        let request = self.node_turn(index, |node| match link {
            Some((_, id)) => Request::Heartbeat { beat: Box::new(node.heartbeat(id)), session },
            None => Request::RegisterNode(Box::new(node.registration())),
        });
        request.into_iter().for_each(|request| self.call_manager(Party::Node(index), request));
    }

    pub(crate) fn tracker_answered(&mut self, index: usize, manager: Party, outcome: Outcome) {
        let (party, now) = (Party::Node(index), self.now);
        let Some(daemon) = &mut self.machines[index].daemon else { return };
        daemon.is_calling = false;
        let mut pause = 0..2;
        match outcome {
            Ok(Reply::Welcome(welcome))
                if self.managers.len() > 1
                    && daemon.node.is_superseded(welcome.rm_identifier)
                    && now < *daemon.distrusts_since.get_or_insert(now) + DISTRUST =>
            {
                self.network.fail_over(party);
                pause = 500..1000;
            }
            // It ends its containers and exits, and somebody starts it again.
            Ok(Reply::Welcome(welcome)) if welcome.action == NodeAction::Shutdown => {
                return self.reboot(index);
            }
            Ok(Reply::Orders(reply))
                if reply.orders.action == NodeAction::Shutdown
                    && daemon.link.is_some_and(|(own, _)| own == manager) =>
            {
                return self.reboot(index);
            }
            Ok(Reply::Welcome(welcome)) => {
                (daemon.link, daemon.distrusts_since) = (Some((manager, 0)), None);
                self.node_turn(index, |node| node.handle_welcome(*welcome));
            }
            Ok(Reply::Orders(reply)) => {
                let is_from_own = daemon.link.is_some_and(|(own, _)| own == manager);
                let goes_on = is_from_own && reply.orders.action == NodeAction::Normal;
                daemon.link = goes_on.then_some((manager, reply.orders.response_id));
                if goes_on && !daemon.has_news {
                    pause = reply.orders.next_heartbeat_ms..reply.orders.next_heartbeat_ms + 20;
                }
                self.obey(index, &reply, goes_on);
            }
            _ => self.violate(Invariant::Progress, format!("Node({index}) is turned away")),
        }
        self.set_alarm(party, pause);
    }

    fn obey(&mut self, index: usize, reply: &Orders, goes_on: bool) {
        let mut orders = reply.orders.clone();
        if !goes_on {
            orders.action = NodeAction::Resync;
        }
        self.witness_orders(&orders);
        self.node_turn(index, |node| {
            node.handle_orders(orders);
            for (container, warrant) in reply.orders.updates.iter().zip(&reply.warrants) {
                let _may_have_it_already = node.apply_update(warrant.container_token(container));
            }
        });
    }

    pub(crate) fn serve_at_node(&mut self, index: usize, call: &Call) {
        let outcome = self.node_turn(index, |node| match &*call.request {
            Request::Start(caller, grant) => {
                node.node_key(caller)?;
                check_key(node, grant)?;
                let commands = vec!["work".to_owned()];
                node.start(
                    caller,
                    (**grant).clone(),
                    LaunchContext { commands, ..Default::default() },
                )
            }
            Request::Update(caller, grant) => {
                check_key(node, grant)?;
                node.update(caller, (**grant).clone())
            }
            Request::Stop(attempt, container) => node.stop(*attempt, *container),
            _ => unreachable!("only the ResourceManager is sent the others"),
        });
        outcome.into_iter().for_each(|outcome| self.answer(call, outcome.map(|()| Reply::Done)));
    }
}

/// Stands in for the check of a signature.
fn check_key(node: &Node, grant: &ContainerTokenIdentifier) -> Result<(), Refusal> {
    match node.container_keys().iter().any(|key| key.id == grant.key_id) {
        true => Ok(()),
        false => Err(RefusalKind::InvalidToken.because("the node lacks the token's key")),
    }
}
