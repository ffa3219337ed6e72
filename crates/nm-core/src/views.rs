//! Copies of the node's state, for its web server.

use std::collections::BTreeMap;
use std::sync::Arc;

use ironwool_model::{ApplicationAccess, ApplicationId, ContainerId, ContainerStatus, Resource};

use crate::container::Phase;
use crate::{ApplicationStage, FileId, Node};

/// An application that has folders or logs on the node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ApplicationView {
    /// Its id.
    pub id: ApplicationId,
    /// Its owner.
    pub user: Arc<str>,
    /// Who else may view or change it.
    pub acls: BTreeMap<ApplicationAccess, String>,
    /// Where it is in its life.
    pub stage: ApplicationStage,
    /// Its containers that have not ended.
    pub containers: Vec<ContainerId>,
}

/// A container that runs, or whose master has not heard of its end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ContainerView {
    /// What its master would be told.
    pub status: ContainerStatus,
    /// Its owner.
    pub user: Arc<str>,
    /// Its state as Apache's REST API names it, such as `LOCALIZING`, `RUNNING` or `DONE`.
    pub stage: &'static str,
}

impl Node {
    /// What the node offers, which an operator may have changed.
    pub fn capacity(&self) -> &Resource {
        &self.room.capacity
    }

    /// How much of that its containers hold.
    pub fn used(&self) -> Resource {
        self.room.used()
    }

    /// Whether a container has been started and has not ended.
    pub fn is_live(&self, id: ContainerId) -> bool {
        self.containers.contains_key(&id)
    }

    /// How many containers have processes, and how many are on their way to that.
    pub fn container_counts(&self) -> (usize, usize) {
        let is_starting = |phase: &Phase| {
            matches!(phase, Phase::Localizing { .. } | Phase::Queued { .. } | Phase::Preparing)
        };
        let starting = self.containers.values().filter(|live| is_starting(&live.phase)).count();
        (self.containers.len() - starting, starting)
    }

    /// Whether a cache has this whole copy.
    pub fn has_file(&self, file: FileId) -> bool {
        self.cache.copy(file).is_some()
    }

    /// One application, also a finished one whose logs are kept.
    pub fn application(&self, id: ApplicationId) -> Option<ApplicationView> {
        self.applications.get(id).map(|application| ApplicationView {
            id,
            user: application.user.clone(),
            acls: application.acls.clone(),
            stage: application.stage,
            containers: self.live_containers_of(id).collect(),
        })
    }

    /// The applications that have not finished.
    pub fn applications(&self) -> Vec<ApplicationView> {
        self.applications.active.keys().filter_map(|id| self.application(*id)).collect()
    }

    /// One container.
    pub fn container(&self, id: ContainerId) -> Option<ContainerView> {
        if let Some(live) = self.containers.get(&id) {
            let (status, user, stage) = (live.status(), live.user.clone(), live.phase_name());
            return Some(ContainerView { status, user, stage });
        }
        let ended = self.completions.all.get(&id)?;
        let user = ended.grant.user.as_str().into();
        Some(ContainerView { status: ended.status.clone(), user, stage: "DONE" })
    }

    /// Every container, the ended ones last.
    pub fn containers(&self) -> Vec<ContainerView> {
        let ids = self.containers.keys().chain(self.completions.all.keys());
        ids.filter_map(|id| self.container(*id)).collect()
    }
}
