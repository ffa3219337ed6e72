//! Taking over the containers that an earlier run of the ResourceManager granted.

use ironwool_model::{
    ApplicationId, ContainerId, ContainerState, ContainerStatus, ExitStatus, KnownContainer,
    NodeId, NodeState, Resource,
};
use ironwool_scheduler::NodeKey;

use super::Recovery;
use super::containers::ended;
use crate::application::{Live, Phase};
use crate::containers::{Badge, Holding, RELEASED, Stage};
use crate::{Cluster, ContainerRecord, Effect, Topic};

const MAX_EARLY_RELEASES: usize = 1_000_000;

impl Cluster {
    /// Books the containers of a node of the last run, on its first registration in this one. Those
    /// of any other node have been reported lost, and so are not taken back.
    pub(crate) fn adopt_from(
        &mut self,
        node: &NodeId,
        key: NodeKey,
        containers: &[KnownContainer],
        applications: &[ApplicationId],
    ) {
        let Some(awaited) = self.recovery.awaited.remove(node) else { return };
        for container in containers {
            let has_missed_decrease = |stored: &&ContainerRecord| {
                stored.version > container.version && stored.resource.fits_in(&container.resource)
            };
            match awaited.containers.get(&container.id).filter(has_missed_decrease).cloned() {
                Some(ContainerRecord { version, resource, .. }) => {
                    self.adopt(
                        node,
                        key,
                        &KnownContainer { version, resource, ..container.clone() },
                    );
                }
                None => self.adopt(node, key, container),
            }
        }
        let why = format!("Its node, {node}, came back without it");
        self.settle(node, awaited.containers.into_keys(), &why);
        for id in awaited.masters {
            let Some(live) =
                self.applications.live_mut(id).filter(|live| live.awaits_master_on(node))
            else {
                continue;
            };
            if live.attempt.launched || applications.contains(&id) {
                self.lose_master(id, &why);
            } else {
                // The start never reached the node, which now refuses tokens of the last run.
                live.attempt.master = None;
                self.store_attempt(id);
                self.store_application(id);
                self.begin_attempt(id);
            }
        }
    }

    /// A node of the last run will not be back in time. Does nothing for any other node.
    pub(crate) fn give_up_on(&mut self, node: &NodeId, state: NodeState, reason: String) {
        let Some(awaited) = self.recovery.awaited.remove(node) else { return };
        let why = format!("Its node, {node}, is {state}: {reason}");
        self.list_as_gone(awaited.record, state, reason);
        self.settle(node, awaited.containers.into_keys(), &why);
        for id in awaited.masters {
            if self.applications.live(id).is_some_and(|live| live.awaits_master_on(node)) {
                self.lose_master(id, &why);
            }
        }
    }

    /// A master releases a container that is not known. If it is of an earlier run, the master is
    /// told of its end, once no node is missing that could come back with it.
    pub(crate) fn release_unknown(&mut self, id: ContainerId) {
        let Recovery { awaited, early_releases, .. } = &mut self.recovery;
        if awaited.is_empty() {
            if self.claim(id) {
                self.tell_of_end(ended(id, ExitStatus::ABORTED, RELEASED.to_owned()));
            }
        } else if early_releases.len() < MAX_EARLY_RELEASES {
            early_releases.insert(id);
        }
    }

    /// A node names a container that is not booked. If it is of an earlier run and has missed its
    /// adoption, its master still counts on it, and so is told of its end.
    pub(crate) fn note_stray(&mut self, node: &NodeId, status: &ContainerStatus) {
        let (id, execution_type) = (status.id, status.execution_type);
        let has_ended = status.state == ContainerState::Complete;
        if self.claim(id) {
            let end = if has_ended {
                ended(id, status.exit_status, self.bounded(status.diagnostics.clone()))
            } else {
                let why = format!("{node} named it too late after the ResourceManager's restart");
                ended(id, ExitStatus::ABORTED, why)
            };
            self.tell_of_end(ContainerStatus { execution_type, ..end });
        }
        if !has_ended {
            self.store_stray(node, id, format!("It had been given up when {node} named it"));
        }
    }

    /// Whether this is the first word of a container of an earlier run that a master misses.
    pub(super) fn claim(&mut self, id: ContainerId) -> bool {
        let live = self.applications.live_mut(id.application());
        id.epoch() < i64::from(self.run.epoch)
            && live.is_some_and(|live| live.misses(id) && live.ledger.account_for(id))
    }

    /// A node is no longer waited for. What it should have had and has not named is lost.
    fn settle(&mut self, node: &NodeId, stored: impl IntoIterator<Item = ContainerId>, why: &str) {
        for id in stored {
            self.lose_container(node, id, why);
        }
        if self.recovery.awaited.is_empty() {
            for id in std::mem::take(&mut self.recovery.early_releases) {
                self.release_unknown(id);
            }
        }
    }

    fn adopt(&mut self, node: &NodeId, key: NodeKey, known: &KnownContainer) {
        let id = known.id;
        if !self.claim(id) {
            return;
        }
        let Some(live) = self.applications.live_mut(id.application()) else { return };
        let is_master = live.master_container() == Some(id);
        let is_inherited = id.attempt != live.attempt.id;
        let KnownContainer { priority, request_id, execution_type, .. } = *known;
        let adopted = self.scheduler.adopt(
            live.key,
            key,
            &known.resource,
            priority,
            request_id,
            execution_type,
            is_master,
        );
        let Some(allocation) = adopted else { return };
        self.scheduler.restore_tags(allocation, &known.allocation_tags, &live.history.record.tags);
        let holding = Holding {
            allocation,
            badge: Badge::of(&known.node_label, self.scheduler.allocation_tags(allocation)),
            node: node.clone(),
            resource: known.resource.clone(),
            execution_type,
            version: known.version,
            // The node's list, which is read next, makes it started or ended.
            stage: Stage::Delivered { deadline: self.now.steady + self.config.grant_expiry },
            increase: None,
            is_stored: live.ledger.has(id),
            priority,
            request_id,
            created: known.created,
        };
        live.meter_change(self.now.steady, &known.resource, &Resource::ZERO);
        self.nodes.place(node, id, &mut live.nodes);
        live.containers.insert(id, Box::new(holding));
        self.census.update(live, &self.scheduler);
        if is_inherited && matches!(live.phase, Phase::Running(_)) {
            live.news.inherited.push(id);
            self.effects.push_back(Effect::Wake(Topic::Master(id.application())));
        }
        if self.recovery.early_releases.remove(&id) {
            self.abort(id, RELEASED);
        }
    }

    fn lose_master(&mut self, id: ApplicationId, why: &str) {
        let Some(id) = self.applications.live(id).and_then(Live::master_container) else { return };
        let (exit_status, diagnostics) = (ExitStatus::ABORTED, why.to_owned());
        self.master_ended(&ContainerStatus { id, exit_status, diagnostics, ..Default::default() });
    }
}

impl Live {
    /// Whether this container of an earlier run is its open attempt's, and has yet to be found.
    pub(super) fn misses(&self, id: ContainerId) -> bool {
        self.would_own(id) && !self.containers.contains_key(&id) && !self.ledger.has_end(id)
    }

    /// Whether its open attempt would get this container, if a node came back with it.
    pub(super) fn would_own(&self, id: ContainerId) -> bool {
        let mut earlier_masters =
            self.history.attempts.iter().filter_map(|ended| ended.master.as_ref());
        (id.attempt == self.attempt.id || self.submission.keep_containers)
            && !earlier_masters.any(|master| master.container == id)
    }

    /// Whether its master, started in an earlier run, should be on this node and has not been found.
    fn awaits_master_on(&self, node: &NodeId) -> bool {
        let master = self.attempt.master.as_ref().filter(|master| master.node == *node);
        master.is_some_and(|master| !self.containers.contains_key(&master.container))
    }
}
