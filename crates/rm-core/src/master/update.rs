//! Changing the size or the execution type of a container that a master holds.
//!
//! A node hears of a decrease from us. The other changes reach it as a token from the master, and
//! an increase that never does is taken back.

use std::collections::BTreeSet;

use ironwool_model::{
    ApplicationId, ContainerId, ExecutionType, NodeId, Resource, Timestamp, UpdateError,
    UpdateKind, UpdateRequest,
};
use ironwool_scheduler::{Grant, Increase as Growth};

use crate::timers::Timer;
use crate::{Batch, Cluster, Effect, Topic};

// Clients match on these words.
const UNKNOWN_CONTAINER: &str = "INVALID_CONTAINER_ID";
const WRONG_VERSION: &str = "INCORRECT_CONTAINER_VERSION_ERROR";
const OUTSTANDING: &str = "UPDATE_OUTSTANDING_ERROR";
const OUT_OF_RANGE: &str = "RESOURCE_OUTSIDE_ALLOWED_RANGE";

/// An increase that the node has yet to confirm.
pub(crate) struct Increase {
    /// The size that the node is known to have.
    confirmed: Resource,
    pub(crate) deadline: Timestamp,
}

/// An increase or a promotion that waits for room on its node.
#[derive(PartialEq)]
pub(crate) struct Waiting {
    container: ContainerId,
    size: Option<Resource>,
}

impl Cluster {
    /// Makes the changes that it can, and gives the refusals of the others.
    pub(super) fn update_containers(
        &mut self,
        id: ApplicationId,
        requests: Vec<UpdateRequest>,
    ) -> Vec<UpdateError> {
        let mut changed = BTreeSet::new();
        let mut errors = Vec::new();
        let version_of = |cluster: &Self, container| {
            let holding = cluster.applications.live(id)?.containers.get(&container)?;
            holding.is_delivered().then_some(holding.version)
        };
        // Versions are judged as they were before the call, since the master knows no others.
        let versions = Vec::from_iter(requests.iter().map(|wish| version_of(self, wish.container)));
        for (request, version) in requests.into_iter().zip(versions) {
            let outcome = match version {
                None => Err(UNKNOWN_CONTAINER),
                Some(version) if version != request.version => Err(WRONG_VERSION),
                Some(_) if changed.contains(&request.container) => Err(OUTSTANDING),
                Some(_) => self.update_container(&request),
            };
            match outcome {
                Ok(()) => drop(changed.insert(request.container)),
                Err(reason) => {
                    let current_version = version.unwrap_or(-1);
                    errors.push(UpdateError {
                        reason: reason.to_owned(),
                        request,
                        current_version,
                    });
                }
            }
        }
        errors
    }

    fn update_container(&mut self, request: &UpdateRequest) -> Result<(), &'static str> {
        let container = request.container;
        let live = self.applications.live_mut(container.application()).ok_or(UNKNOWN_CONTAINER)?;
        let holding = live.containers.get(&container).ok_or(UNKNOWN_CONTAINER)?;
        let (allocation, present) = (holding.allocation, holding.execution_type);
        let queue = self.scheduler.queue_of(live.key).ok_or(UNKNOWN_CONTAINER)?;
        let size =
            request.resource.as_ref().and_then(|size| self.scheduler.normalize(queue, size).ok());
        let waiting = match request.kind {
            UpdateKind::Increase | UpdateKind::Decrease => {
                Waiting { container, size: Some(size.ok_or(OUT_OF_RANGE)?) }
            }
            UpdateKind::Promote | UpdateKind::Demote => Waiting { container, size: None },
        };
        let is_repeat = live.growing.get(&allocation) == Some(&waiting);
        let waits = match (&waiting.size, request.execution_type) {
            (None, wanted) if wanted.is_none_or(|wanted| wanted == present) => return Ok(()),
            _ if is_repeat => return Err(OUTSTANDING),
            (Some(size), _) if request.kind == UpdateKind::Increase => {
                self.scheduler.increase(allocation, size).map(|growth| growth == Growth::Waiting)
            }
            (Some(size), _) => self.scheduler.decrease(allocation, size).map(|()| false),
            (None, _) if present == ExecutionType::Guaranteed => {
                self.scheduler.demote(allocation).map(|()| false)
            }
            (None, _) => self.scheduler.promote(allocation).map(|()| true),
        };
        if waits.map_err(|_| OUT_OF_RANGE)? {
            live.growing.insert(allocation, waiting);
        } else {
            let kind = if waiting.size.is_some() { request.kind } else { UpdateKind::Demote };
            self.change_container(container, kind, waiting.size);
        }
        Ok(())
    }

    /// The scheduler has found room for an increase or a promotion.
    pub(crate) fn growth_granted(&mut self, id: ApplicationId, grant: Grant) {
        let waiting = self.applications.live(id).and_then(|live| live.growing.get(&grant.key));
        let Some(Waiting { container, size }) = waiting else { return };
        let kind = if size.is_some() { UpdateKind::Increase } else { UpdateKind::Promote };
        self.change_container(*container, kind, Some(grant.resource));
    }

    /// A node says that the container has this size.
    pub(crate) fn note_size(&mut self, node: &NodeId, id: ContainerId, size: &Resource) {
        let Some(holding) = self.holding_on(node, id) else { return };
        if holding.resource.fits_in(size) {
            holding.increase = None;
        } else if let Some(increase) = &mut holding.increase
            && increase.confirmed.fits_in(size)
            && size.fits_in(&holding.resource)
        {
            increase.confirmed = size.clone();
        }
    }

    pub(crate) fn take_back_increase(&mut self, id: ContainerId) {
        let live = self.applications.live_mut(id.application());
        let Some(holding) = live.and_then(|live| live.containers.get_mut(&id)) else { return };
        let Some(increase) = holding.increase.take() else { return };
        if self.scheduler.decrease(holding.allocation, &increase.confirmed).is_ok() {
            self.change_container(id, UpdateKind::Decrease, Some(increase.confirmed));
        }
    }

    /// Books a change that the scheduler has made, and tells whom it concerns.
    fn change_container(&mut self, id: ContainerId, kind: UpdateKind, size: Option<Resource>) {
        let application = id.application();
        let Some(live) = self.applications.live_mut(application) else { return };
        let Some(holding) = live.containers.get_mut(&id) else { return };
        live.growing.remove(&holding.allocation);
        let old = holding.resource.clone();
        let new = size.unwrap_or_else(|| old.clone());
        holding.resource = new.clone();
        holding.version = holding.version.saturating_add(1);
        let tell_node = kind == UpdateKind::Decrease || self.config.auto_update_containers;
        match kind {
            UpdateKind::Promote => holding.execution_type = ExecutionType::Guaranteed,
            UpdateKind::Demote => holding.execution_type = ExecutionType::Opportunistic,
            _ if tell_node => holding.increase = None,
            _ => {
                let deadline = self.now.steady + self.config.grant_expiry;
                let confirmed = holding.increase.take().map_or(old.clone(), |was| was.confirmed);
                holding.increase = Some(Box::new(Increase { confirmed, deadline }));
                self.timers.set_by(Timer::Grants(application), deadline);
            }
        }
        let node = holding.node.clone();
        self.nodes.watch(&node, id);
        live.meter_change(self.now.steady, &new, &old);
        live.news.updated.insert(id, kind);
        self.effects.push_back(Effect::Wake(Topic::Master(application)));
        if kind == UpdateKind::Decrease {
            self.store_decrease(id);
        }
        if tell_node {
            self.order(&node, Batch::default(), |orders| orders.updates.insert(id));
        }
    }
}
