//! What became of the latest containers, and how much memory they use, for people to look at.
//! Nothing is decided by it, and none of it is stored.

use std::collections::VecDeque;

use ironwool_model::{
    ApplicationAccess, ApplicationId, ContainerId, ContainerStatus, ExitStatus, NodeId, Refusal,
    Timestamp, User,
};

use crate::Cluster;
use crate::containers::{Holding, Stage};
use crate::exit_records::ExitRecords;

/// Of all applications together.
const MAX_ENDED: usize = 20_000;
/// How far back a node's report looks for a container that the ResourceManager ended first.
const MAX_AMENDED: usize = 256;
const MAX_DIAGNOSTICS_BYTES: usize = 400;

/// A container from its grant to now, or to its end.
#[derive(Clone, Debug, PartialEq)]
pub struct ContainerLife {
    pub id: ContainerId,
    pub node: NodeId,
    pub memory_mb: i64,
    pub vcores: i64,
    pub granted: Timestamp,
    /// Whether its node has reported it.
    pub has_started: bool,
    pub ended: Option<Timestamp>,
    /// `None` while it runs, and until its node has said how a kill ended it.
    pub exit_status: Option<ExitStatus>,
    /// The beginning of the diagnostics of one that did not succeed.
    pub diagnostics: Box<str>,
    pub memory: MemoryUse,
}

/// What a container's node has measured, if it does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MemoryUse {
    pub used_mb: Option<u32>,
    pub peak_mb: Option<u32>,
}

#[derive(Default)]
pub(crate) struct Chronicle {
    /// A ring and no index, since every end pays for writing it and few people read it.
    ended: VecDeque<ContainerLife>,
    pub(crate) exits: ExitRecords,
}

impl MemoryUse {
    fn of(status: &ContainerStatus) -> Self {
        let figure = |name| status.attributes.get(name).and_then(|text| text.parse().ok());
        Self { used_mb: figure("MEMORY_USED_MB"), peak_mb: figure("MEMORY_PEAK_MB") }
    }

    /// Takes the figures of a node's report, if it has any.
    pub(crate) fn follow(&mut self, status: &ContainerStatus) {
        let reported = Self::of(status);
        if reported != Self::default() {
            *self = reported;
        }
    }
}

impl Holding {
    fn life(&self, id: ContainerId, memory: MemoryUse) -> ContainerLife {
        ContainerLife {
            id,
            node: self.node.clone(),
            memory_mb: self.resource.memory_mb,
            vcores: self.resource.vcores,
            granted: self.created,
            has_started: self.stage == Stage::Started,
            ended: None,
            exit_status: None,
            diagnostics: Box::default(),
            memory,
        }
    }
}

impl Chronicle {
    /// The latest first.
    pub(crate) fn ends(&self) -> impl Iterator<Item = &ContainerLife> {
        self.ended.iter().rev()
    }

    /// A grant of which no master has heard leaves no trace.
    pub(crate) fn note_taken(
        &mut self,
        id: ContainerId,
        holding: &Holding,
        memory: MemoryUse,
        now: Timestamp,
    ) {
        if holding.is_delivered() {
            let mut life = holding.life(id, memory);
            (life.ended, life.memory.used_mb) = (Some(now), None);
            if self.ended.len() == MAX_ENDED {
                self.ended.pop_front();
            }
            self.ended.push_back(life);
        }
    }

    /// How the container that was just taken has ended.
    pub(crate) fn note_end(&mut self, status: &ContainerStatus) {
        if let Some(life) = self.ended.back_mut().filter(|life| life.id == status.id) {
            life.close(status);
            self.exits.begin(status);
        }
    }

    /// A node reports the end of a container that was taken before.
    pub(crate) fn note_late_end(&mut self, node: &NodeId, status: &ContainerStatus) {
        let mut latest = self.ended.iter_mut().rev().take(MAX_AMENDED);
        if let Some(life) = latest.find(|life| life.id == status.id && life.node == *node) {
            life.close(status);
            self.exits.note(status);
            life.has_started = true;
            life.memory.peak_mb = MemoryUse::of(status).peak_mb.max(life.memory.peak_mb);
        }
    }
}

impl ContainerLife {
    /// The first cause that is heard stands.
    fn close(&mut self, status: &ContainerStatus) {
        if self.exit_status.is_some() {
            return;
        }
        self.exit_status = Some(status.exit_status);
        self.has_started |= status.exit_status != ExitStatus::ABORTED;
        if !status.exit_status.is_success() {
            let text = status.diagnostics.trim();
            self.diagnostics = text[..text.floor_char_boundary(MAX_DIAGNOSTICS_BYTES)].into();
        }
    }
}

impl Cluster {
    /// Up to `limit` of the application's containers, first those that it holds and then the latest
    /// that have ended, and how many are known.
    pub fn container_lives(
        &self,
        user: &User,
        id: ApplicationId,
        limit: usize,
    ) -> Result<(Vec<ContainerLife>, usize), Refusal> {
        let live = self.application_for(user, ApplicationAccess::View, id)?.live();
        let held = live.into_iter().flat_map(|live| &live.containers);
        let ended = self.chronicle.ended.iter().rev().filter(|life| life.id.application() == id);
        let known = live.map_or(0, |live| live.containers.len()) + ended.clone().count();
        let lives =
            held.map(|(id, holding)| holding.life(*id, self.nodes.memory_of(&holding.node, *id)));
        Ok((lives.chain(ended.cloned()).take(limit).collect(), known))
    }

    /// The containers on a node, of the applications that the user may view, with the owner and the
    /// name of each one's application.
    pub fn containers_on(&self, user: &User, node: &NodeId) -> Vec<(ContainerLife, [String; 2])> {
        let visible = self.nodes.containers_on(node).filter_map(|id| {
            let live = self.application_for(user, ApplicationAccess::View, id.application());
            let live = live.ok()?.live()?;
            let record = &live.history.record;
            let life = live.containers.get(&id)?.life(id, self.nodes.memory_of(node, id));
            Some((life, [record.user.clone(), record.name.clone()]))
        });
        visible.collect()
    }
}
