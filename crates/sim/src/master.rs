//! A master that keeps to the protocol as Apache's client library does, and has whims.
//!
//! It runs its job's tasks until each has succeeded, and does not finish before it has heard of the
//! end of every container that it was given. So an end that never reaches it shows as a job that
//! never ends.

use std::collections::{BTreeMap, BTreeSet};

use ironwool_model::{
    AllocateRequest, ApplicationId, AttemptId, Container, ContainerId, ExecutionType,
    MasterTokenIdentifier, NodeId, NodeTokenIdentifier, RefusalKind, ResourceRequest, UpdateKind,
    UpdateRequest,
};
use ironwool_rm_core::{Allocation, Warrant};

use crate::Invariant;
use crate::messages::{Reply, Request};
use crate::network::{Host, Outcome};
use crate::site::gigabytes;
use crate::world::{Party, World};

pub(crate) struct Master {
    pub(crate) token: MasterTokenIdentifier,
    /// Its node and container. An unmanaged one has none.
    pub(crate) place: Option<(usize, ContainerId)>,
    pub(crate) is_alive: bool,
    /// Counts its registrations.
    pub(crate) session: u32,
    /// A call of an earlier session has taken the place of one of this, whose content is lost.
    pub(crate) is_confused: bool,
    pub(crate) held: BTreeMap<ContainerId, Held>,
    has_doorbell: bool,
    /// `None` while it has to register.
    response_id: Option<i32>,
    is_calling: bool,
    has_news: bool,
    tasks_left: u32,
    /// How many containers the ResourceManager takes it to want.
    asked: u32,
    ended: BTreeSet<ContainerId>,
    node_tokens: BTreeMap<NodeId, NodeTokenIdentifier>,
}

pub(crate) struct Held {
    container: Container,
    stage: Stage,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    InUse,
    ToRelease,
    Released,
}

impl Master {
    pub(crate) fn host(&self) -> Host {
        self.place.map_or(Host::Outside, |(node, _)| Host::Node(node))
    }

    pub(crate) fn listens_for(&self, id: ApplicationId) -> bool {
        self.is_alive && self.has_doorbell && self.token.attempt.application == id
    }

    fn wanted(&self) -> u32 {
        let in_use = self.held.values().filter(|held| held.stage == Stage::InUse);
        self.tasks_left.saturating_sub(in_use.count() as u32)
    }

    fn release(&mut self, id: ContainerId) {
        if let Some(held) = self.held.get_mut(&id).filter(|held| held.stage == Stage::InUse) {
            held.stage = Stage::ToRelease;
        }
    }

    /// Everything will be said again.
    fn forget_what_was_sent(&mut self) {
        self.asked = u32::MAX;
        let released = self.held.values_mut().filter(|held| held.stage == Stage::Released);
        released.for_each(|held| held.stage = Stage::ToRelease);
    }

    fn take_over(&mut self, containers: &[Container], nodes: &[NodeId], warrant: &Warrant) {
        self.node_tokens.extend(nodes.iter().map(|node| (node.clone(), warrant.node_token(node))));
        for container in containers.iter().filter(|it| !self.ended.contains(&it.id)) {
            let held = Held { container: container.clone(), stage: Stage::InUse };
            self.held.entry(container.id).or_insert(held);
        }
    }
}

impl World {
    pub(crate) fn start_master(
        &mut self,
        attempt: AttemptId,
        key_id: i32,
        place: Option<(usize, ContainerId)>,
    ) {
        let index = self.masters.len();
        trace!(self, "Master({index}) is that of {attempt}");
        self.masters.push(Master {
            token: MasterTokenIdentifier { attempt, key_id },
            place,
            is_alive: true,
            session: 0,
            is_confused: false,
            held: BTreeMap::new(),
            has_doorbell: self.random.bool(),
            response_id: None,
            is_calling: false,
            has_news: false,
            tasks_left: self.job_of(attempt.application).tasks,
            asked: 0,
            ended: BTreeSet::new(),
            node_tokens: BTreeMap::new(),
        });
        self.set_alarm(Party::Master(index), 1..1000);
    }

    /// The container's process is gone.
    pub(crate) fn end_master_in(&mut self, container: ContainerId) {
        let is_in = |master: &Master| master.place.is_some_and(|(_, own)| own == container);
        if let Some(index) = self.masters.iter().rposition(is_in) {
            self.masters[index].is_alive = false;
            self.network.hang_up(Party::Master(index));
        }
    }

    pub(crate) fn quit(&mut self, index: usize, code: i32) {
        trace!(self, "Master({index}) exits with {code}");
        self.masters[index].is_alive = false;
        self.network.hang_up(Party::Master(index));
        if let Some((node, container)) = self.masters[index].place {
            self.exit_now(node, container, code);
        }
    }

    pub(crate) fn master_acts(&mut self, index: usize) {
        let master = &mut self.masters[index];
        master.has_news = std::mem::replace(&mut master.is_calling, true);
        if master.has_news || !master.is_alive {
            return;
        }
        let (token, session) = (master.token, master.session);
        let request = match master.response_id {
            None => Request::RegisterMaster(token),
            Some(_) if master.tasks_left == 0 && master.held.is_empty() => Request::Finish(token),
            Some(id) => Request::Allocate { token, request: self.next_request(index, id), session },
        };
        self.call_manager(Party::Master(index), request);
    }

    fn next_request(&mut self, index: usize, response_id: i32) -> Box<AllocateRequest> {
        let mut request = Box::new(AllocateRequest { response_id, ..Default::default() });
        if self.misfortune(self.weather.whims) {
            self.follow_whim(index, &mut request);
        }
        // A real master has timeouts of its own, for containers that the cluster has forgotten, and
        // for opportunistic ones that never get room.
        let is_storm = self.is_storm();
        let is_hopeless = |(id, held): &(&ContainerId, &Held)| {
            let node = self.site.node_index(&held.container.node);
            let may_wait = held.container.execution_type == ExecutionType::Opportunistic;
            self.is_beyond_recall(**id) || may_wait && !is_storm && self.is_queued(node, **id)
        };
        let hopeless = self.masters[index].held.iter().filter(is_hopeless).map(|(id, _)| *id);
        Vec::from_iter(hopeless).into_iter().for_each(|id| self.masters[index].release(id));

        let job = self.job_of(self.masters[index].token.attempt.application);
        let (size, is_opportunistic) = (gigabytes(job.task_gigabytes), job.is_opportunistic);
        let master = &mut self.masters[index];
        if master.is_confused {
            master.forget_what_was_sent();
        }
        let wanted = master.wanted();
        let ask = |execution_type, count: u32| ResourceRequest {
            execution_type,
            ..ResourceRequest::anywhere(size.clone(), count as i32)
        };
        if is_opportunistic {
            let borrowed = if is_storm { wanted } else { 0 };
            request.asks.push(ask(ExecutionType::Opportunistic, borrowed));
            request.asks.push(ask(ExecutionType::Guaranteed, wanted - borrowed));
        } else if std::mem::replace(&mut master.asked, wanted) != wanted {
            request.asks.push(ask(ExecutionType::Guaranteed, wanted));
        }
        for (id, held) in master.held.iter_mut().filter(|(_, it)| it.stage == Stage::ToRelease) {
            held.stage = Stage::Released;
            request.releases.push(*id);
        }
        request
    }

    fn follow_whim(&mut self, index: usize, request: &mut AllocateRequest) {
        let master = &mut self.masters[index];
        let Some(Held { container, .. }) = self.random.choice(master.held.values()) else { return };
        let Container { id, version, .. } = *container;
        let (node, size) = (self.site.node_index(&container.node), container.resource.memory_mb);
        match self.random.u8(..5) {
            0 | 1 => master.release(id),
            2 => {
                let stop = Request::Stop(master.token.attempt, id);
                self.witness.allow_stop(id);
                self.call_node(Party::Master(index), node, stop);
            }
            _ => request.updates.push(UpdateRequest {
                container: id,
                version,
                kind: if size > 1024 { UpdateKind::Decrease } else { UpdateKind::Increase },
                resource: Some(gigabytes(if size > 1024 { 1 } else { 2 })),
                execution_type: None,
            }),
        }
    }

    pub(crate) fn master_answered(&mut self, index: usize, request: &Request, outcome: Outcome) {
        let master = &mut self.masters[index];
        let refusal = outcome.as_ref().err();
        match (request, &outcome, refusal.map(|refusal| &refusal.kind)) {
            // A repeated start is refused, although the container runs.
            (Request::Start(_, grant), Err(refusal), _) if !refusal.message.contains("already") => {
                return master.release(grant.container);
            }
            (Request::Start(..) | Request::Update(..) | Request::Stop(..), ..) => return,
            (Request::RegisterMaster(_), Ok(_), _)
            | (Request::RegisterMaster(_), _, Some(RefusalKind::InvalidMasterRequest)) => {
                if let Ok(Reply::Registered(it)) = &outcome {
                    master.take_over(&it.welcome.previous_containers, &it.token_nodes, &it.warrant);
                }
                (master.response_id, master.has_news) = (Some(0), true);
                master.forget_what_was_sent();
            }
            (_, _, Some(RefusalKind::MasterNotRegistered)) => {
                (master.response_id, master.has_news) = (None, true);
                master.session += 1;
            }
            (_, Ok(Reply::Allocation(allocation)), _) => self.take_in(index, allocation),
            (_, Ok(_), _) => return self.quit(index, 0),
            (_, Err(refusal), _) => {
                self.witness_refused_master(index, refusal);
                return self.quit(index, 1);
            }
        }
        let master = &mut self.masters[index];
        master.is_calling = false;
        let pause = if master.has_news { 1..50 } else { 500..1500 };
        self.set_alarm(Party::Master(index), pause);
    }

    fn take_in(&mut self, index: usize, allocation: &Allocation) {
        let Allocation { response, token_nodes, warrant, master_key } = allocation;
        let master = &mut self.masters[index];
        master.response_id = Some(response.response_id);
        master.token.key_id = master_key.as_ref().map_or(master.token.key_id, |key| key.id);
        master.take_over(&response.previous_containers, token_nodes, warrant);
        for container in &response.allocated {
            let master = &mut self.masters[index];
            let stage = if master.wanted() > 0 { Stage::InUse } else { Stage::ToRelease };
            master.asked = master.asked.saturating_sub(1);
            master.held.insert(container.id, Held { container: container.clone(), stage });
            // One that it sits on expires.
            if stage == Stage::InUse && !self.misfortune(self.weather.whims / 4) {
                self.present_token(index, container, warrant, Request::Start);
            }
        }
        for update in &response.updated {
            if let Some(held) = self.masters[index].held.get_mut(&update.container.id) {
                held.container = update.container.clone();
                if update.kind == UpdateKind::Increase && !self.misfortune(200) {
                    self.present_token(index, &update.container, warrant, Request::Update);
                }
            }
        }
        let master = &mut self.masters[index];
        for error in &response.update_errors {
            if let Some(held) = master.held.get_mut(&error.request.container) {
                held.container.version = error.current_version;
            }
        }
        for end in &response.completed {
            self.witness.note_heard(end.id);
            master.ended.insert(end.id);
            if master.held.remove(&end.id).is_some() {
                master.tasks_left =
                    master.tasks_left.saturating_sub(end.exit_status.is_success().into());
                master.has_news |= master.has_doorbell;
            }
        }
    }

    fn present_token(
        &mut self,
        index: usize,
        container: &Container,
        warrant: &Warrant,
        call: fn(NodeTokenIdentifier, Box<ironwool_model::ContainerTokenIdentifier>) -> Request,
    ) {
        let Some(caller) = self.masters[index].node_tokens.get(&container.node).cloned() else {
            let what = format!("Master({index}) has no token for the node of {}", container.id);
            return self.violate(Invariant::Progress, what);
        };
        let request = call(caller, Box::new(warrant.container_token(container)));
        self.call_node(Party::Master(index), self.site.node_index(&container.node), request);
    }
}
