//! The node's whole state, its timers, and the upkeep of its indexes.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::time::Duration;

use ironwool_model::{ApplicationId, ContainerId, NodeHealth, NodeId, Now, Resource, Timestamp};

use crate::applications::Applications;
use crate::cache::Cache;
use crate::completions::Completions;
use crate::container::Container;
use crate::fresh_tokens::FreshTokens;
use crate::keys::KeyRing;
use crate::room::Room;
use crate::saving::Changes;
use crate::tracker::Standing;
use crate::uploads::Uploads;
use crate::used_ids::UsedIds;
use crate::{AggregationConfig, Download, Effect, Removal, Subject};

/// What the site decides.
#[derive(Clone, Debug)]
pub struct Config {
    /// The node's id.
    pub id: NodeId,
    /// The port of its web server.
    pub http_port: u16,
    /// What it offers.
    pub capacity: Resource,
    /// The numbers of the GPUs that it hands out. With `None`, GPUs are only counted.
    pub gpus: Option<Vec<u32>>,
    /// How long a killed container may take before it gets SIGKILL.
    pub sigkill_delay: Duration,
    /// How many opportunistic containers may wait. With 0, none runs.
    pub opportunistic_queue_length: usize,
    /// The size past which unused public and private files are evicted.
    pub cache_target_bytes: u64,
    /// How many files one application may download at once.
    pub downloads_per_application: usize,
    /// The most that is kept of a container's diagnostics.
    pub diagnostics_limit_bytes: usize,
    /// The shortest pause before a failed command runs again.
    pub retry_minimum_interval: Duration,
    /// How long files stay after they are no longer needed. `None` keeps them.
    pub delete_delay: Option<Duration>,
    /// How long a finished application's logs stay.
    pub log_retention: Duration,
    /// How logs are uploaded, if they are.
    pub aggregation: Option<AggregationConfig>,
    /// The names of the auxiliary services that run.
    pub aux_services: Vec<String>,
    /// Whether it has its state stored, to go on after a restart.
    pub recovers: bool,
}

/// One NodeManager's state.
#[derive(Debug)]
pub struct Node {
    pub(crate) config: Config,
    pub(crate) now: Now,
    pub(crate) standing: Standing,
    /// That of the last ResourceManager that it registered with.
    pub(crate) last_rm_identifier: Option<i64>,
    /// Containers that waited at a restart may have been given up meanwhile. So nothing starts until
    /// the ResourceManager has answered a heartbeat.
    pub(crate) holds_starts: bool,
    /// `None` until a check has run.
    pub(crate) health: Option<NodeHealth>,
    pub(crate) container_keys: KeyRing,
    pub(crate) node_keys: KeyRing,
    pub(crate) applications: Applications,
    /// Those that have not ended. Changed only through `take` and `put`.
    pub(crate) containers: BTreeMap<ContainerId, Box<Container>>,
    pub(crate) completions: Completions,
    pub(crate) used_ids: UsedIds,
    /// Containers that have grown since the last heartbeat.
    pub(crate) increased: BTreeSet<ContainerId>,
    pub(crate) room: Room,
    pub(crate) cache: Cache,
    pub(crate) uploads: Uploads,
    pub(crate) fresh_tokens: FreshTokens,
    pub(crate) timers: BTreeSet<(Timestamp, Timer)>,
    pub(crate) effects: Vec<Effect>,
    pub(crate) changes: Changes,
    /// How many containers have been started.
    pub(crate) arrivals: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Timer {
    /// The deadline of the container's phase.
    Container(ContainerId),
    Remove(Removal),
    LogRetention(ApplicationId),
    /// The application's next upload is due.
    Upload(ApplicationId),
}

impl Node {
    /// A node that has not registered.
    pub fn new(config: Config, now: Now) -> Self {
        Self {
            now,
            standing: Standing::Unregistered,
            last_rm_identifier: None,
            holds_starts: false,
            health: None,
            container_keys: KeyRing::default(),
            node_keys: KeyRing::default(),
            applications: Applications::default(),
            containers: BTreeMap::new(),
            completions: Completions::default(),
            used_ids: UsedIds::default(),
            increased: BTreeSet::new(),
            room: Room::new(config.capacity.clone()),
            cache: Cache::new(config.cache_target_bytes, config.downloads_per_application),
            uploads: Uploads::default(),
            fresh_tokens: FreshTokens::default(),
            timers: BTreeSet::new(),
            effects: Vec::new(),
            changes: Changes::default(),
            arrivals: 0,
            config,
        }
    }

    /// Sets the time for the calls that follow, and acts on every deadline that has passed.
    pub fn advance(&mut self, now: Now) {
        self.now = now;
        self.used_ids.expire(now);
        while self.next_deadline().is_some_and(|deadline| deadline <= now.steady)
            && let Some((_, timer)) = self.timers.pop_first()
        {
            match timer {
                Timer::Container(id) => self.reach_deadline(id),
                Timer::Remove(removal) => self.effects.push(Effect::Remove(removal)),
                Timer::Upload(id) => self.reach_upload_deadline(id),
                Timer::LogRetention(id) => self.forget_application(id),
            }
        }
    }

    /// The steady time at which [`Node::advance`] is next due.
    pub fn next_deadline(&self) -> Option<Timestamp> {
        self.timers.first().map(|(deadline, _)| *deadline)
    }

    /// Starts whatever can start, and hands over all that is to be done, in order.
    pub fn take_effects(&mut self) -> Vec<Effect> {
        self.place_waiting();
        while let Some((file, key, holder)) = self.cache.next_download() {
            // A container lets go of its files before it leaves the node.
            let container = &self.containers[&holder];
            self.effects.push(Effect::Download(Download {
                file,
                scope: key.scope.clone(),
                source: key.source.clone(),
                user: container.user.clone(),
                tokens: container.tokens.clone(),
                fresh_tokens: self.fresh_tokens.of(holder.application()),
            }));
        }
        while let Some(removal) = self.cache.next_eviction() {
            self.remove(removal);
        }
        let records = self.take_records();
        if !records.is_empty() {
            self.effects.insert(0, Effect::Store(records));
        }
        mem::take(&mut self.effects)
    }

    /// Takes a container out of the node and out of every index, so that anything about it may
    /// change. It goes back through `put`, or ends through `finish`.
    pub(crate) fn take(&mut self, id: ContainerId) -> Option<Box<Container>> {
        let container = self.containers.remove(&id)?;
        self.room.remove(&container);
        if let Some(deadline) = container.deadline(self.config.sigkill_delay) {
            self.timers.remove(&(deadline, Timer::Container(id)));
        }
        Some(container)
    }

    pub(crate) fn put(&mut self, container: Box<Container>) {
        self.changes.of(Subject::Container(container.id()));
        self.room.add(&container);
        if let Some(deadline) = container.deadline(self.config.sigkill_delay) {
            self.timers.insert((deadline, Timer::Container(container.id())));
        }
        self.containers.insert(container.id(), container);
    }

    /// Has files deleted, once the site's delay for debugging has passed.
    pub(crate) fn remove(&mut self, removal: Removal) {
        match self.config.delete_delay {
            Some(Duration::ZERO) => self.effects.push(Effect::Remove(removal)),
            Some(delay) => {
                self.timers.insert((self.now.steady + delay, Timer::Remove(removal)));
            }
            None => {}
        }
    }
}
