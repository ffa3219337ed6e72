//! All that a master has asked for and holds. It turns changes into `allocate` calls and replies
//! into events, and can say everything again to a ResourceManager that has restarted. No I/O.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use ironwool_model::{
    AllocateRequest, AllocateResponse, AttemptId, Container, ContainerId, ContainerState,
    ContainerStatus, ExecutionType, ExitStatus, NodeId, NodeReport, NodeUpdate, PreemptionNotice,
    RefusalKind, RejectedRequest, Resource, UpdateKind, UpdateRequest,
};

use super::asks::AskTable;
use super::batches::Batches;
use super::{ContainerRequest, Event};
use crate::{Error, Result};

#[derive(Debug, Default)]
pub(super) struct Ledger {
    asks: AskTable,
    batches: Batches,
    pub(super) progress: f32,
    pub(super) headroom: Resource,
    pub(super) cluster_nodes: u32,
    attempt: AttemptId,
    /// Every container that was granted or inherited, and has not been reported as ended.
    containers: BTreeMap<ContainerId, Holding>,
    /// Containers of earlier attempts whose end has been passed on.
    ended_earlier: BTreeSet<ContainerId>,
    blacklist: BTreeSet<String>,
    tracking_url: Option<String>,
    last_notice: Option<PreemptionNotice>,
    unsent: Changes,
    in_flight: Changes,
}

#[derive(Debug)]
enum Holding {
    Held(Held),
    Released,
    /// Released without the user ever seeing it.
    Surplus,
}

#[derive(Debug)]
struct Held {
    node: NodeId,
    /// The ResourceManager has restarted since it last spoke of it, and may not know it.
    may_be_forgotten: bool,
    resource: Resource,
    execution_type: ExecutionType,
    version: i32,
    update: Option<UpdateRequest>,
}

/// What has changed. A call carries the state that these have when it is made.
#[derive(Debug, Default, PartialEq)]
struct Changes {
    containers: BTreeSet<ContainerId>,
    locations: BTreeSet<String>,
    tracking_url: bool,
}

impl Holding {
    fn of(container: &Container) -> Self {
        let Container { resource, execution_type, version, .. } = container;
        Self::Held(Held {
            node: container.node.clone(),
            may_be_forgotten: false,
            resource: resource.clone(),
            execution_type: *execution_type,
            version: *version,
            update: None,
        })
    }
}

impl Ledger {
    pub(super) fn new(attempt: AttemptId) -> Self {
        Self { attempt, ..Self::default() }
    }

    pub(super) fn wanted(&self, request: &ContainerRequest) -> u32 {
        match request.is_constrained() {
            true => self.batches.wanted(request),
            false => self.asks.wanted(request),
        }
    }

    pub(super) fn set_wanted(&mut self, request: &ContainerRequest, wanted: u32) {
        match request.is_constrained() {
            true => self.batches.set_wanted(request, wanted),
            false => self.asks.set_wanted(request, wanted),
        }
    }

    pub(super) fn wants_nothing(&self) -> bool {
        self.asks.is_empty() && self.batches.is_empty()
    }

    pub(super) fn release(&mut self, id: ContainerId) {
        if let Some(holding @ Holding::Held(_)) = self.containers.get_mut(&id) {
            *holding = Holding::Released;
            self.unsent.containers.insert(id);
        }
    }

    pub(super) fn set_blacklisted(&mut self, location: &str, listed: bool) {
        let changed = match listed {
            true => self.blacklist.insert(location.to_owned()),
            false => self.blacklist.remove(location),
        };
        if changed {
            self.unsent.locations.insert(location.to_owned());
        }
    }

    pub(super) fn set_tracking_url(&mut self, url: String) {
        self.tracking_url = Some(url);
        self.unsent.tracking_url = true;
    }

    pub(super) fn tracking_url(&self) -> Option<&str> {
        self.tracking_url.as_deref()
    }

    pub(super) fn resize(&mut self, id: ContainerId, size: Resource) -> Result<()> {
        let present = &self.held(id)?.resource;
        let kind = match (present.fits_in(&size), size.fits_in(present)) {
            (true, false) => UpdateKind::Increase,
            (false, true) => UpdateKind::Decrease,
            _ => {
                let why = format!("{size} is neither larger nor smaller than {id}'s {present}");
                return Err(Error::Invalid(why));
            }
        };
        self.update(id, kind, Some(size), None)
    }

    pub(super) fn set_execution_type(&mut self, id: ContainerId, to: ExecutionType) -> Result<()> {
        if self.held(id)?.execution_type == to {
            return Err(Error::Invalid(format!("{id} is {to} already")));
        }
        let kind = match to {
            ExecutionType::Guaranteed => UpdateKind::Promote,
            ExecutionType::Opportunistic => UpdateKind::Demote,
        };
        self.update(id, kind, None, Some(to))
    }

    fn update(
        &mut self,
        container: ContainerId,
        kind: UpdateKind,
        resource: Option<Resource>,
        execution_type: Option<ExecutionType>,
    ) -> Result<()> {
        let held = self.held(container)?;
        let version = held.version;
        held.update = Some(UpdateRequest { container, version, kind, resource, execution_type });
        self.unsent.containers.insert(container);
        Ok(())
    }

    fn held(&mut self, id: ContainerId) -> Result<&mut Held> {
        match self.containers.get_mut(&id) {
            Some(Holding::Held(held)) => Ok(held),
            _ => Err(Error::Invalid(format!("this master does not hold {id}"))),
        }
    }

    pub(super) fn has_unsent(&self) -> bool {
        self.asks.has_unsent() || self.batches.has_unsent() || self.unsent != Changes::default()
    }

    pub(super) fn has_containers(&self) -> bool {
        !self.containers.is_empty()
    }

    pub(super) fn take_request(&mut self, response_id: i32) -> AllocateRequest {
        self.in_flight = take(&mut self.unsent);
        let Changes { containers, locations, tracking_url } = &self.in_flight;
        let (blacklist_additions, blacklist_removals) =
            locations.iter().cloned().partition(|location| self.blacklist.contains(location));
        let batch = self.batches.take_request();
        let mut request = AllocateRequest {
            response_id,
            progress: self.progress,
            asks: if batch.is_none() { self.asks.take_rows() } else { Vec::new() },
            scheduling_requests: batch.into_iter().collect(),
            blacklist_additions,
            blacklist_removals,
            tracking_url: self.tracking_url.clone().filter(|_| *tracking_url),
            ..AllocateRequest::default()
        };
        for id in containers {
            match self.containers.get(id) {
                Some(Holding::Held(held)) => request.updates.extend(held.update.clone()),
                Some(Holding::Released | Holding::Surplus) => request.releases.push(*id),
                None => {}
            }
        }
        request
    }

    /// Takes in the reply to the last request, from the ResourceManager at `address`.
    pub(super) fn answered(&mut self, reply: AllocateResponse, address: &str) -> Vec<Event> {
        self.in_flight = Changes::default();
        self.headroom = reply.headroom;
        self.cluster_nodes = reply.cluster_nodes.try_into().unwrap_or(0);

        let mut events = self.inherit(reply.previous_containers);
        events.extend(reply.allocated.into_iter().filter_map(|container| self.granted(container)));
        self.asks.accepted();
        self.batches.accepted();
        events.extend(reply.rejected.into_iter().filter_map(|it| self.rejected(it, address)));
        for updated in reply.updated {
            if let Some(holding @ Holding::Held(_)) = self.containers.get_mut(&updated.container.id)
            {
                let asked = match std::mem::replace(holding, Holding::of(&updated.container)) {
                    Holding::Held(held) => held.update,
                    Holding::Released | Holding::Surplus => None,
                };
                self.keep_unsent_update(asked);
                events.push(Event::Updated(updated));
            }
        }
        for refused in reply.update_errors {
            if let Ok(held) = self.held(refused.request.container) {
                held.update.take_if(|update| *update == refused.request);
                held.version = held.version.max(refused.current_version);
            }
            events.push(Event::UpdateRefused(refused));
        }
        let forgotten = self.forgotten_on(&reply.updated_nodes);
        let completed =
            reply.completed.into_iter().chain(forgotten).filter(|status| self.ended(status.id));
        events.extend(completed.map(Event::Completed));
        if !reply.updated_nodes.is_empty() {
            events.push(Event::NodesUpdated(reply.updated_nodes));
        }
        // Apache repeats a notice in every reply, however fast we beat.
        if reply.preemption != self.last_notice {
            self.last_notice = reply.preemption;
            events.extend(self.last_notice.clone().map(Event::Preemption));
        }
        events
    }

    /// The ends of containers on lost nodes, which a restarted ResourceManager may be unable to tell.
    fn forgotten_on(&self, nodes: &[NodeReport]) -> Vec<ContainerStatus> {
        let lost = nodes.iter().filter(|node| node.update == Some(NodeUpdate::Unusable));
        let lost = BTreeMap::from_iter(lost.map(|node| (&node.id, node.state)));
        if lost.is_empty() {
            return Vec::new();
        }
        let end = |(id, holding): (&ContainerId, &Holding)| match holding {
            Holding::Held(Held { node, may_be_forgotten: true, .. }) => Some(ContainerStatus {
                id: *id,
                state: ContainerState::Complete,
                exit_status: ExitStatus::ABORTED,
                diagnostics: format!("Its node, {node}, is {}", lost.get(node)?),
                ..ContainerStatus::default()
            }),
            Holding::Held(_) | Holding::Released | Holding::Surplus => None,
        };
        self.containers.iter().filter_map(end).collect()
    }

    /// A change that was asked for while an earlier one was being granted follows that one.
    fn keep_unsent_update(&mut self, update: Option<UpdateRequest>) {
        if let Some(update) = update
            && self.unsent.containers.contains(&update.container)
            && let Ok(held) = self.held(update.container)
        {
            held.update = Some(UpdateRequest { version: held.version, ..update });
        }
    }

    /// The last request was refused for one of its asks, and none of it took effect.
    pub(super) fn ask_refused(&mut self, error: &Error) -> Option<Event> {
        self.take_back_changes();
        let (request, count) = self.batches.refused().or_else(|| self.asks.refused())?;
        Some(Event::RequestRefused { request, count, error: error.clone() })
    }

    /// The ResourceManager may know nothing of what it was told.
    pub(super) fn send_all_again(&mut self) {
        self.take_back_changes();
        self.asks.send_all_again();
        self.batches.send_all_again();
        self.unsent.containers.extend(self.containers.keys());
        for holding in self.containers.values_mut() {
            if let Holding::Held(held) = holding {
                held.may_be_forgotten = true;
            }
        }
        self.unsent.locations.extend(self.blacklist.iter().cloned());
    }

    fn take_back_changes(&mut self) {
        let Changes { containers, locations, tracking_url } = take(&mut self.in_flight);
        self.unsent.containers.extend(containers);
        self.unsent.locations.extend(locations);
        self.unsent.tracking_url |= tracking_url;
    }

    pub(super) fn inherit(&mut self, containers: Vec<Container>) -> Vec<Event> {
        let mut events = Vec::new();
        for container in containers {
            let id = container.id;
            if !self.containers.contains_key(&id) && !self.ended_earlier.contains(&id) {
                self.containers.insert(id, Holding::of(&container));
                events.push(Event::Inherited(container));
            }
        }
        events
    }

    fn granted(&mut self, container: Container) -> Option<Event> {
        let of_batch = self.batches.settle(container.request_id, 1).map(|(request, _)| request);
        let Some(request) = of_batch.or_else(|| self.asks.granted(container.request_id)) else {
            self.containers.insert(container.id, Holding::Surplus);
            self.unsent.containers.insert(container.id);
            return None;
        };
        self.containers.insert(container.id, Holding::of(&container));
        Some(Event::Allocated { container, request })
    }

    fn rejected(&mut self, rejected: RejectedRequest, address: &str) -> Option<Event> {
        let RejectedRequest { request, reason } = rejected;
        let (request, count) =
            self.batches.settle(request.request_id, request.count.unsigned_abs())?;
        let why = format!("it has given up on {count} of the containers: {reason}");
        let refusal = RefusalKind::General.because(why);
        let error = Error::Refused { address: address.to_owned(), refusal };
        Some(Event::RequestRefused { request, count, error })
    }

    /// Whether the user is to hear of this end. A restarted ResourceManager repeats some.
    fn ended(&mut self, id: ContainerId) -> bool {
        let holding = self.containers.remove(&id);
        match id.attempt == self.attempt {
            true => matches!(holding, Some(Holding::Held(_) | Holding::Released)),
            false => self.ended_earlier.insert(id),
        }
    }
}
