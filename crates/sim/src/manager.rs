//! A ResourceManager: the real core, under a driver that does what the daemon's does.

use std::sync::Arc;

use ironwool_model::{
    DEFAULT_RACK, FinalStatus, MasterFarewell, MasterRegistration, RefusalKind, User,
};
use ironwool_rm_core::{Batch, Cluster, Config, Core, Effect, Held, Lease, MasterLaunch, Topic};

use crate::messages::{Reply, Request};
use crate::network::{Call, Outcome};
use crate::site::PLANNED_QUEUE;
use crate::store::Write;
use crate::world::{Clock, Millis, Party, World};

#[derive(Default)]
pub(crate) struct Manager {
    /// Changes whenever its connections are closed.
    pub(crate) life: u32,
    pub(crate) is_up: bool,
    pub(crate) is_pinging: bool,
    pub(crate) paused_until: Millis,
    pub(crate) term: Option<Box<Term>>,
}

/// One stretch of leadership.
pub(crate) struct Term {
    pub(crate) core: Core,
    pub(crate) fence: u64,
    /// `None` for one that is alone.
    pub(crate) lease: Option<Lease>,
    clock: Clock,
    pub(crate) is_writing: bool,
    held: Vec<(Batch, Call, Outcome)>,
}

impl World {
    pub(crate) fn take_office(&mut self, index: usize, lease: Option<Lease>) {
        trace!(self, "Manager({index}) leads");
        let (snapshot, clock) = (self.open_store(), self.new_clock());
        let mut random = self.random.fork();
        let secrets = Box::new(move || std::array::from_fn(|_| random.u8(..)));
        let core = Core::new(self.site.manager.clone(), snapshot, secrets, clock.read(self.now));
        let fence = self.store.fence;
        let term = Term { core, fence, lease, clock, is_writing: false, held: Vec::new() };
        self.managers[index].term = Some(Box::new(term));
        self.witness_term(index);
        self.end_turn(index, None);
    }

    pub(crate) fn leave_office(&mut self, index: usize) {
        self.managers[index].term = None;
        self.managers[index].life += 1;
        self.network.hang_up(Party::Manager(index));
    }

    pub(crate) fn serve_at_manager(&mut self, index: usize, call: &Call) {
        if self.managers[index].term.is_none() {
            if self.managers[index].is_up {
                self.answer(call, Err(RefusalKind::Standby.because("it does not lead")));
            }
            return;
        }
        let user = User::named(match call.from {
            Party::Client(client) => self.site.jobs[client].user,
            _ => "",
        });
        let Some(term) = &mut self.managers[index].term else { return };
        if let Request::RefreshQueues(file) = *call.request {
            (self.site.queues, self.site.manager.queues) = (file, file.root());
        }
        let (store, config) = (&self.store, &self.site.manager);
        let Held { value: outcome, until } =
            term.core.handle(term.clock.read(self.now), |cluster| {
                if let Request::Submit(submission) = &*call.request
                    && submission.id.is_some_and(|id| store.archived(id).is_some())
                {
                    return Ok(Reply::Done);
                }
                match (serve(cluster, config, &user, &call.request), cluster.take_miss()) {
                    (Err(refusal), Some(id))
                        if refusal.kind == RefusalKind::ApplicationNotFound =>
                    {
                        cluster.recall(store.archived(id).ok_or(refusal)?);
                        serve(cluster, config, &user, &call.request)
                    }
                    (outcome, _) => outcome,
                }
            });
        self.witness_call(call, &outcome);
        let has_written = self.end_turn(index, Some(call));
        self.witness_outcome(index, call, &outcome);
        match (until, &mut self.managers[index].term) {
            (Some(batch), Some(term)) => term.held.push((batch, call.clone(), outcome)),
            _ => self.disclose(index, call, outcome),
        }
        if (has_written || self.random.u8(..8) == 0) && self.is_crash_point() {
            self.crash_manager(index);
        }
    }

    /// Runs an operator's call, whose answer nobody reads.
    pub(crate) fn administer(&mut self, index: usize, call: impl FnOnce(&mut Cluster)) {
        if let Some(term) = &mut self.managers[index].term {
            let _nobody_waits = term.core.handle(term.clock.read(self.now), call);
            if self.end_turn(index, None) && self.is_crash_point() {
                self.crash_manager(index);
            }
        }
    }

    pub(crate) fn fire_timers(&mut self, index: usize) {
        if let Some(resumes) = self.held_until(index) {
            return self.set_alarm_at(Party::Manager(index), resumes + 1);
        }
        if let Some(term) = &mut self.managers[index].term {
            term.core.handle_timers(term.clock.read(self.now));
            if self.end_turn(index, None) && self.is_crash_point() {
                self.crash_manager(index);
            }
        }
    }

    /// A daemon whose write has failed for good stops, and answers nothing that relied on it.
    pub(crate) fn written(&mut self, write: &Write, is_kept: bool) {
        let index = write.manager;
        let term = self.managers[index].term.as_mut();
        let Some(term) = term.filter(|term| term.fence == write.fence) else { return };
        if !is_kept {
            return self.crash_manager(index);
        }
        term.is_writing = false;
        term.core.handle_stored(write.batch);
        let released = term.held.extract_if(.., |(batch, ..)| *batch <= write.batch);
        for (_, call, outcome) in Vec::from_iter(released) {
            self.disclose(index, &call, outcome);
        }
        self.end_turn(index, None);
        if self.is_crash_point() {
            self.crash_manager(index);
        }
    }

    pub(crate) fn launch_answered(&mut self, index: usize, request: &Request, outcome: Outcome) {
        let Request::Start(caller, grant) = request else { return };
        if let Some(term) = &mut self.managers[index].term {
            let result = outcome.map(drop).map_err(|refusal| refusal.message);
            let has_failed = result.is_err();
            let _nobody_waits = term.core.handle(term.clock.read(self.now), |cluster| {
                cluster.master_launched(caller.attempt, result);
            });
            if has_failed {
                self.witness_failed_launch(grant.container);
            }
            self.end_turn(index, None);
        }
    }

    fn disclose(&mut self, index: usize, call: &Call, outcome: Outcome) {
        self.witness_disclosure(index, &call.request, &outcome);
        self.answer(call, outcome);
    }

    /// Does what the core wants done, and tells whether a write has begun.
    fn end_turn(&mut self, index: usize, call: Option<&Call>) -> bool {
        self.audit_books(index, call.map(|call| &*call.request));
        while let Some(term) = &mut self.managers[index].term
            && let Some(effect) = term.core.poll_effect()
        {
            match effect {
                Effect::LaunchMaster(launch) => self.launch(index, &launch),
                Effect::Wake(topic) => self.wake(index, &topic),
                // No issuer of tokens and no timeline server is simulated.
                Effect::Errand(_) | Effect::Publish(_) => {}
                Effect::Notice(notice) => {
                    trace!(self, "Manager({index}) logs {notice:?}");
                    self.witness_notice(&notice, call);
                }
            }
        }
        let Some(term) = &mut self.managers[index].term else { return false };
        let due = term.core.next_timer().map(|steady| term.clock.when(steady));
        let write = if term.is_writing { None } else { term.core.poll_batch() };
        let (fence, has_written) = (term.fence, write.is_some());
        term.is_writing |= has_written;
        if let Some((batch, records)) = write {
            self.send_write(Write { manager: index, fence, batch, records });
        }
        due.into_iter().for_each(|due| self.set_alarm_at(Party::Manager(index), due));
        has_written
    }

    fn launch(&mut self, index: usize, launch: &MasterLaunch) {
        let MasterLaunch { container, warrant, .. } = launch;
        self.witness_launch(index, container.id, launch.master_key.id);
        let grant = Box::new(warrant.container_token(container));
        let start = Request::Start(warrant.node_token(&container.node), grant);
        self.call_node(Party::Manager(index), self.site.node_index(&container.node), start);
    }

    /// Rings for those who have a long poll under way, and for whom there is news.
    fn wake(&mut self, index: usize, topic: &Topic) {
        let Some(term) = &self.managers[index].term else { return };
        let cluster = term.core.inspect();
        let party = match topic {
            Topic::Node(id) => Some(self.site.node_index(id))
                .filter(|node| self.machines[*node].has_doorbell && cluster.node_has_orders(id))
                .map(Party::Node),
            Topic::Master(id) => (self.masters.iter())
                .rposition(|master| master.listens_for(*id))
                .filter(|master| cluster.master_has_news(self.masters[*master].token.attempt))
                .map(Party::Master),
            Topic::Application(_) => None,
        };
        party.into_iter().for_each(|party| self.ring(index, party));
    }
}

fn serve(cluster: &mut Cluster, config: &Config, user: &User, request: &Request) -> Outcome {
    let done = |()| Reply::Done;
    match request {
        Request::NewApplication => Ok(Reply::Id(cluster.new_application().id)),
        Request::Submit(submission) => cluster.submit(user, (**submission).clone()).map(done),
        Request::Report(id) => cluster
            .application_view(user, *id)
            .map(|view| Reply::Report(Box::new(view.report), view.master_key.map(|key| key.id))),
        Request::Kill(id) => cluster.kill(user, "outside", *id, None).map(done),
        Request::FailAttempt(attempt) => cluster.fail_attempt(user, *attempt).map(done),
        Request::Move(id, queue) => cluster.move_application(user, *id, queue).map(done),
        Request::SetPriority(id, to) => cluster.set_priority(user, *id, *to).map(Reply::Priority),
        Request::IssueToken => cluster
            .issue_delegation_token(user.name.clone(), String::new(), String::new())
            .map(|(token, _)| Reply::Token(Box::new(token))),
        Request::CancelToken(token) => cluster.cancel_delegation_token(&user.name, token).map(done),
        Request::Reserve(id, definition) => {
            cluster.reserve(user, *id, PLANNED_QUEUE, (**definition).clone()).map(done)
        }
        Request::RefreshQueues(_) => {
            let refreshed =
                cluster.refresh_queues(config.scheduling.clone(), config.queues.clone());
            Ok(refreshed.map(done).expect("every queue file of a site is valid"))
        }
        Request::RegisterNode(node) => {
            let welcome = cluster.register_node((**node).clone(), DEFAULT_RACK.to_owned());
            Ok(Reply::Welcome(Box::new(welcome)))
        }
        Request::Heartbeat { beat, .. } => Ok(Reply::Orders(cluster.heartbeat((**beat).clone()))),
        Request::RegisterMaster(token) => {
            cluster.master_key(token)?;
            let registration =
                cluster.register_master(token.attempt, MasterRegistration::default());
            Ok(Reply::Registered(Arc::new(registration?)))
        }
        Request::Allocate { token, request, .. } => {
            cluster.master_key(token)?;
            cluster.allocate(*token, (**request).clone()).map(Box::new).map(Reply::Allocation)
        }
        Request::Finish(token) => {
            cluster.master_key(token)?;
            let farewell = MasterFarewell { status: FinalStatus::Succeeded, ..Default::default() };
            cluster.finish_master(token.attempt, farewell).map(done)
        }
        Request::Start(..) | Request::Update(..) | Request::Stop(..) => {
            unreachable!("only nodes are sent these")
        }
    }
}
