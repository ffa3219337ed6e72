//! Taking over the containers that an earlier run of the ResourceManager granted.

use ironwool_model::{
    ApplicationId, ContainerId, ContainerState, ContainerStatus, ExitStatus, KnownContainer,
    NodeId, NodeState, Resource,
};
use ironwool_scheduler::NodeKey;

use crate::application::{Live, Phase};
use crate::containers::{Holding, RELEASED, Stage};
use crate::{Cluster, Effect, Topic};

/// Of one application, while the containers' nodes are not back.
const MAX_EARLY_RELEASES: usize = 1_000_000;
const MAX_NAMED_BY_ONE_NODE: usize = 100_000;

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
            self.adopt(node, key, container);
        }
        for id in awaited.masters {
            let Some(live) =
                self.applications.live_mut(id).filter(|live| live.awaits_master_on(node))
            else {
                continue;
            };
            if live.attempt.launched || applications.contains(&id) {
                self.lose_master(id, &format!("Its node, {node}, came back without it"));
            } else {
                // The start never reached the node, which now refuses tokens of the last run.
                live.attempt.master = None;
                self.store_attempt(id);
                self.begin_attempt(id);
            }
        }
    }

    /// A node of the last run will not be back in time. Does nothing for any other node.
    pub(crate) fn give_up_on(&mut self, node: &NodeId, state: NodeState, reason: String) {
        let Some(awaited) = self.recovery.awaited.remove(node) else { return };
        let why = format!("Its node, {node}, is {state}: {reason}");
        self.list_as_gone(awaited.record, state, reason);
        for id in awaited.masters {
            if self.applications.live(id).is_some_and(|live| live.awaits_master_on(node)) {
                self.lose_master(id, &why);
            }
        }
    }

    /// A master releases a container that is not known. Its node may yet come back with it.
    pub(crate) fn release_unknown(&mut self, id: ContainerId) {
        let live = self.applications.live_mut(id.application());
        if let Some(live) = live.filter(|_| !self.recovery.awaited.is_empty())
            && live.early_releases.len() < MAX_EARLY_RELEASES
        {
            live.early_releases.insert(id);
        }
    }

    /// A node names a container that is not booked. If it is of an earlier run and has missed its
    /// adoption, its master still counts on it, and so is told of its end.
    pub(crate) fn note_stray(&mut self, node: &NodeId, status: &ContainerStatus) {
        if !self.claim(node, status.id) {
            return;
        }
        let (exit_status, diagnostics) = match status.state {
            ContainerState::Complete => {
                (status.exit_status, self.bounded(status.diagnostics.clone()))
            }
            _ => {
                let why = format!("{node} named it too late after the ResourceManager's restart");
                (ExitStatus::ABORTED, why)
            }
        };
        self.tell_of_end(ContainerStatus {
            id: status.id,
            state: ContainerState::Complete,
            exit_status,
            diagnostics,
            execution_type: status.execution_type,
            ..ContainerStatus::default()
        });
    }

    /// Whether a node of the last run names, for the first time, a container that a master misses.
    fn claim(&mut self, node: &NodeId, id: ContainerId) -> bool {
        let named = self.recovery.named.get_mut(node);
        id.epoch() < i64::from(self.run.epoch)
            && self.applications.live(id.application()).is_some_and(|live| live.misses(id))
            && named.is_some_and(|named| named.len() < MAX_NAMED_BY_ONE_NODE && named.insert(id))
    }

    fn adopt(&mut self, node: &NodeId, key: NodeKey, known: &KnownContainer) {
        let id = known.id;
        if !self.claim(node, id) {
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
        let holding = Holding {
            allocation,
            node: node.clone(),
            resource: known.resource.clone(),
            execution_type,
            version: known.version,
            // The node's list, which is read next, makes it started or ended.
            stage: Stage::Delivered { deadline: self.now.steady + self.config.grant_expiry },
            increase: None,
            priority,
            request_id,
            created: known.created,
        };
        live.meter_change(self.now.steady, &known.resource, &Resource::ZERO);
        live.nodes.insert(node.clone());
        live.containers.insert(id, holding);
        if is_inherited && matches!(live.phase, Phase::Running(_)) {
            live.news.inherited.push(id);
            self.effects.push_back(Effect::Wake(Topic::Master(id.application())));
        }
        self.nodes.place(node, id);
        if live.early_releases.remove(&id) {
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
    /// Whether this container of an earlier run would be its open attempt's, and is not booked.
    fn misses(&self, id: ContainerId) -> bool {
        let mut earlier_masters =
            self.history.attempts.iter().filter_map(|ended| ended.master.as_ref());
        (id.attempt == self.attempt.id || self.submission.keep_containers)
            && !earlier_masters.any(|master| master.container == id)
            && !self.containers.contains_key(&id)
    }

    /// Whether its master, started in an earlier run, should be on this node and has not been found.
    fn awaits_master_on(&self, node: &NodeId) -> bool {
        let master = self.attempt.master.as_ref().filter(|master| master.node == *node);
        master.is_some_and(|master| !self.containers.contains_key(&master.container))
    }
}
