//! Containers, from their grant to their end.

use std::time::Duration;

use ironwool_model::{
    ApplicationId, Container, ContainerId, ContainerReport, ContainerState, ContainerStatus,
    ExecutionType, ExitStatus, NodeId, Resource, Timestamp,
};
use ironwool_scheduler::{AllocationKey, Grant, GrantKind};

use crate::application::Live;
use crate::master::Increase;
use crate::timers::Timer;
use crate::{Cluster, Effect, Topic};

/// Unused grants expire in sweeps at least this far apart, since a sweep reads every container.
const SWEEP_SPACING: Duration = Duration::from_millis(500);

pub(crate) const RELEASED: &str = "Container released by application";

/// A container that an application holds.
pub(crate) struct Holding {
    pub(crate) allocation: AllocationKey,
    pub(crate) node: NodeId,
    pub(crate) resource: Resource,
    pub(crate) execution_type: ExecutionType,
    pub(crate) version: i32,
    pub(crate) stage: Stage,
    pub(crate) increase: Option<Box<Increase>>,
    /// Whether a record names it.
    pub(crate) is_stored: bool,
    pub(crate) priority: i32,
    pub(crate) request_id: i64,
    pub(crate) created: Timestamp,
    pub(crate) badge: Option<Box<Badge>>,
}

/// The label that a container was asked for with, and its tags. Most have neither.
#[derive(Clone, Default)]
pub(crate) struct Badge {
    label: String,
    tags: Vec<String>,
}

impl Badge {
    pub(crate) fn of(label: &str, tags: Vec<String>) -> Option<Box<Self>> {
        let is_blank = label.is_empty() && tags.is_empty();
        (!is_blank).then(|| Box::new(Self { label: label.to_owned(), tags }))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    /// Its master has not heard of it.
    Granted,
    /// Its master has its token, and must use it in time.
    Delivered { deadline: Timestamp },
    /// Its node has reported it.
    Started,
}

impl Holding {
    pub(crate) fn is_delivered(&self) -> bool {
        self.stage != Stage::Granted
    }
}

impl Cluster {
    /// Grants all that can be granted. What that stores for others does not delay the caller.
    pub(crate) fn schedule(&mut self) {
        if self.recovery.nodes_holding_up_grants() > 0 {
            return;
        }
        let reliance = self.journal.reliance();
        let mut grants = Vec::new();
        self.scheduler.schedule(self.now.steady, &mut grants);
        self.grant_rate.add(self.now.steady, grants.len());
        for grant in grants {
            let Some(id) = self.scheduler.application_id(grant.app) else { continue };
            if grant.starts_gang {
                self.note_gang_started(id);
            }
            match grant.kind {
                GrantKind::New => self.take_grant(id, grant),
                GrantKind::Increase | GrantKind::Promotion => self.growth_granted(id, grant),
            }
            self.review_wait(id);
        }
        // The end of a preempted master frees more room, and asks for another.
        if self.take_preemptions() {
            self.schedule();
        }
        self.journal.set_reliance(reliance);
    }

    fn take_grant(&mut self, application: ApplicationId, grant: Grant) {
        let Some(node) = self.scheduler.node_id(grant.node).cloned() else { return };
        let Some(live) = self.applications.live_mut(application) else { return };
        live.last_container += 1;
        self.census.update(live, &self.scheduler);
        let id = live.attempt.id.container(live.last_container).in_epoch(self.run.epoch);
        live.meter_change(self.now.steady, &grant.resource, &Resource::ZERO);
        self.nodes.place(&node, id, &mut live.nodes);
        let mut holding = Box::new(Holding {
            allocation: grant.key,
            badge: Badge::of(
                grant.label.as_deref().unwrap_or_default(),
                self.scheduler.allocation_tags(grant.key),
            ),
            node,
            resource: grant.resource,
            execution_type: grant.execution_type,
            version: 0,
            stage: Stage::Granted,
            increase: None,
            is_stored: false,
            priority: grant.priority,
            request_id: grant.request_id,
            created: self.now.wall,
        });
        if grant.is_master {
            let deadline = self.now.steady + self.config.grant_expiry;
            holding.stage = Stage::Delivered { deadline };
            self.timers.set_by(Timer::Grants(application), deadline);
            let container = self.nodes.describe(id, &holding);
            live.containers.insert(id, holding);
            self.master_granted(container);
        } else {
            live.containers.insert(id, holding);
            if live.news.is_empty() {
                self.effects.push_back(Effect::Wake(Topic::Master(application)));
            }
            live.news.granted.push(id);
        }
    }

    /// Ends a container on the ResourceManager's own account, and has its node kill it.
    pub(crate) fn abort(&mut self, id: ContainerId, diagnostics: &str) {
        let Some(holding) = self.take_container(id, true) else { return };
        if holding.is_delivered() {
            self.impose_end(id, &holding, ExitStatus::ABORTED, diagnostics.to_owned());
        }
    }

    /// Gives a container that was taken from its master an end that its node has not reported.
    pub(crate) fn impose_end(
        &mut self,
        id: ContainerId,
        holding: &Holding,
        exit_status: ExitStatus,
        diagnostics: String,
    ) {
        let status = ContainerStatus {
            id,
            state: ContainerState::Complete,
            exit_status,
            diagnostics,
            execution_type: holding.execution_type,
            ..ContainerStatus::default()
        };
        if holding.stage == Stage::Started {
            self.store_end(&holding.node, &status);
        }
        self.tell_of_end(status);
    }

    /// Frees a container's room, and tells its master nothing.
    pub(crate) fn take_container(&mut self, id: ContainerId, kill: bool) -> Option<Box<Holding>> {
        self.note_for_timeline(id);
        let live = self.applications.live_mut(id.application())?;
        let holding = live.containers.remove(&id)?;
        self.census.update(live, &self.scheduler);
        live.growing.remove(&holding.allocation);
        live.news.surplus.remove(&id);
        live.meter_change(self.now.steady, &Resource::ZERO, &holding.resource);
        let memory = self.nodes.displace(&holding.node, id, holding.stage == Stage::Started);
        self.chronicle.note_taken(id, &holding, memory, self.now.wall);
        if holding.is_delivered() {
            self.scheduler.release(holding.allocation);
        } else {
            self.scheduler.revoke(holding.allocation);
        }
        if kill && holding.is_delivered() {
            let stored_in = live.history.stored_in;
            self.order(&holding.node, stored_in, |orders| orders.kill.insert(id));
        }
        Some(holding)
    }

    /// Passes the end of a container, already taken, to whom it concerns.
    pub(crate) fn tell_of_end(&mut self, status: ContainerStatus) {
        self.note_status_for_timeline(&status);
        self.chronicle.note_end(&status);
        let id = status.id.application();
        let Some(live) = self.applications.live_mut(id) else { return };
        if live.master_container() == Some(status.id) {
            return self.master_ended(&status);
        }
        if live.news.is_empty() {
            self.effects.push_back(Effect::Wake(Topic::Master(id)));
        }
        live.news.completed.push(status);
    }

    /// Takes back what the master was given and has not used in time.
    pub(crate) fn expire_grants(&mut self, id: ApplicationId) {
        let Some(live) = self.applications.live(id) else { return };
        let now = self.now.steady;
        let (mut unstarted, mut unapplied, mut next) = (Vec::new(), Vec::new(), None);
        for (container, holding) in &live.containers {
            let (deadline, overdue) = match (holding.stage, &holding.increase) {
                (Stage::Delivered { deadline }, _) => (deadline, &mut unstarted),
                (_, Some(increase)) => (increase.deadline, &mut unapplied),
                _ => continue,
            };
            if deadline <= now {
                overdue.push(*container);
            } else {
                next = Some(next.map_or(deadline, |earlier| deadline.min(earlier)));
            }
        }
        if let Some(next) = next {
            self.set_timer(Timer::Grants(id), next.since(now).max(SWEEP_SPACING));
        }
        let why = format!(
            "The container expired: it was not started within {:?} of its grant \
             (yarn.resourcemanager.rm.container-allocation.expiry-interval-ms)",
            self.config.grant_expiry
        );
        unstarted.into_iter().for_each(|container| self.abort(container, &why));
        unapplied.into_iter().for_each(|container| self.take_back_increase(container));
    }

    pub(crate) fn container_report(&self, live: &Live, id: ContainerId) -> Option<ContainerReport> {
        let holding = live.containers.get(&id)?;
        let node_url = self.config.node_url(self.nodes.http_address(&holding.node));
        Some(ContainerReport {
            id,
            node: holding.node.clone(),
            node_http_url: node_url.clone(),
            resource: holding.resource.clone(),
            priority: holding.priority,
            execution_type: holding.execution_type,
            // Apache reports a container as running, with status 0, from its grant on.
            state: ContainerState::Running,
            exit_status: ExitStatus::SUCCESS,
            created: holding.created,
            log_url: live.history.record.log_url(&id, &node_url),
            ..ContainerReport::default()
        })
    }
}

impl crate::node::Nodes {
    /// The container as a master or a node is told of it, still without a token.
    pub(crate) fn describe(&self, id: ContainerId, holding: &Holding) -> Container {
        let Badge { label, tags } = holding.badge.as_deref().cloned().unwrap_or_default();
        Container {
            id,
            node_label: label,
            allocation_tags: tags,
            node: holding.node.clone(),
            node_http_address: self.http_address(&holding.node).to_owned(),
            resource: holding.resource.clone(),
            priority: holding.priority,
            request_id: holding.request_id,
            execution_type: holding.execution_type,
            version: holding.version,
            ..Container::default()
        }
    }
}
