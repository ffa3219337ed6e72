//! What the node tells the ResourceManager, and what it does with the answers.

use std::mem;

use ironwool_model::{
    Container, ContainerStatus, ContainerTokenIdentifier, ExitStatus, HADOOP_VERSION, Heartbeat,
    KnownContainer, NodeAction, NodeOrders, NodeRegistration, NodeWelcome, Refusal, RefusalKind,
};

use crate::saving::Change;
use crate::{ApplicationStage, Node};

/// For all containers together in a heartbeat or a registration. All else there has a bounded count.
const MAX_DIAGNOSTICS_BYTES: usize = 4 << 20;

/// The node's relation to the ResourceManager.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Standing {
    /// No container starts, so that a registration under way leaves none out.
    Unregistered,
    Registered {
        rm_identifier: i64,
    },
    ShuttingDown,
}

impl Standing {
    /// Whose grants the node accepts, if it accepts any.
    pub(crate) fn rm_identifier(self) -> Result<i64, Refusal> {
        match self {
            Self::Registered { rm_identifier } => Ok(rm_identifier),
            Self::Unregistered => Err(not_registered()),
            Self::ShuttingDown => Err(RefusalKind::General.because("this node is shutting down")),
        }
    }
}

pub(crate) fn not_registered() -> Refusal {
    RefusalKind::NodeNotReady.because("this node is not registered with the ResourceManager yet")
}

impl Node {
    /// How the node introduces itself, with all that a restarted ResourceManager must learn.
    pub fn registration(&self) -> NodeRegistration {
        let live = self.containers.values().map(|live| known(&live.grant, live.status()));
        let ended = (self.completions.all.values())
            .filter(|ended| !ended.acknowledged)
            .map(|ended| known(&ended.grant, ended.status.clone()));
        let mut containers = Vec::from_iter(live.chain(ended));
        shorten(containers.iter_mut().map(|known| &mut known.diagnostics), MAX_DIAGNOSTICS_BYTES);
        NodeRegistration {
            id: self.config.id.clone(),
            http_port: self.config.http_port,
            capacity: self.room.capacity.clone(),
            version: HADOOP_VERSION.to_owned(),
            health: Some(self.health()),
            containers,
            applications: self.applications.active.keys().copied().collect(),
            log_reports: self.uploads.recent(),
            ..NodeRegistration::default()
        }
    }

    /// Whether the node has served a later ResourceManager than the one with this identifier. That of
    /// Ironwool's grows with its epoch. Apache's is when it last became a standby, and says nothing.
    pub fn is_superseded(&self, rm_identifier: i64) -> bool {
        self.last_rm_identifier.is_some_and(|last| rm_identifier < last)
    }

    /// The ResourceManager has accepted the registration.
    pub fn handle_welcome(&mut self, welcome: NodeWelcome) {
        if self.standing != Standing::ShuttingDown {
            self.standing = Standing::Registered { rm_identifier: welcome.rm_identifier };
        }
        self.last_rm_identifier = Some(welcome.rm_identifier);
        // Apache's ResourceManager counts from the start again in each run.
        self.fresh_tokens.sequence = 0;
        self.changes.note(Change::Trust);
        self.roll_keys(welcome.container_key, welcome.node_key);
        if let Some(capacity) = welcome.capacity {
            self.room.capacity = capacity;
        }
    }

    /// The next heartbeat.
    ///
    /// Send this very value until it is answered. The ResourceManager answers a repeated
    /// `response_id` without reading the heartbeat, so news added to a repeat would be lost.
    pub fn heartbeat(&mut self, response_id: i32) -> Heartbeat {
        let increased = mem::take(&mut self.increased);
        let increased = increased.iter().filter_map(|id| self.containers.get(id));
        let mut room_bytes = MAX_DIAGNOSTICS_BYTES;
        let ended = self.completions.send(&mut room_bytes);
        let mut live = Vec::from_iter(self.containers.values().map(|container| container.status()));
        shorten(live.iter_mut().map(|status| &mut status.diagnostics), room_bytes);
        Heartbeat {
            node: self.config.id.clone(),
            response_id,
            health: self.health(),
            containers: live.into_iter().chain(ended).collect(),
            increased: increased.map(|container| granted(&container.grant)).collect(),
            container_key: self.container_keys.current.clone(),
            node_key: self.node_keys.current.clone(),
            opportunistic: Some(
                self.room.opportunistic_load(self.config.opportunistic_queue_length),
            ),
            containers_utilization: Some(self.utilization()),
            log_reports: self.uploads.send(),
            uploading: self.unfinished_uploads(),
            token_sequence: self.fresh_tokens.sequence,
            ..Heartbeat::default()
        }
    }

    /// The answer to the latest heartbeat. Its `updates` hold tokens, which the driver reads and
    /// passes to [`Node::apply_update`].
    pub fn handle_orders(&mut self, orders: NodeOrders) {
        self.roll_keys(orders.container_key, orders.node_key);
        if orders.action != NodeAction::Normal {
            if let Standing::Registered { .. } = self.standing {
                self.standing = Standing::Unregistered;
            }
            return;
        }
        self.take_fresh_tokens(orders.token_sequence, orders.fresh_tokens);
        self.completions.confirm_delivery();
        for id in orders.forget {
            self.completions.acknowledge(id);
            // A released container may be acknowledged before its kill has taken effect.
            if let Some(mut container) = self.take(id) {
                container.acknowledged = true;
                self.put(container);
            }
        }
        for (id, signal) in orders.signals {
            self.send_signal(id, signal, "the ResourceManager");
        }
        for id in orders.kill {
            let why = "The ResourceManager had the container killed.";
            self.kill(id, ExitStatus::KILLED_BY_RESOURCE_MANAGER, why);
        }
        for id in orders.finished_applications {
            let why = "The container was killed because its application has ended.";
            self.finish_application(id, ExitStatus::KILLED_AFTER_APPLICATION_END, why);
        }
        if let Some(capacity) = orders.capacity {
            self.room.capacity = capacity;
        }
        self.resume_starts();
    }

    /// Refuses further starts, kills every container, and empties the caches.
    pub fn shut_down(&mut self) {
        self.standing = Standing::ShuttingDown;
        self.cache.target_bytes = 0;
        self.hurry_uploads();
        let applications: Vec<_> = self.applications.active.keys().copied().collect();
        for id in applications {
            if let Some(application) = self.applications.change(id) {
                application.is_cut_short |= application.stage == ApplicationStage::Running;
            }
            let why = "The container was killed because its NodeManager shut down.";
            self.finish_application(id, ExitStatus::ABORTED, why);
        }
    }

    /// Whether a shutdown has ended every container and download.
    pub fn has_shut_down(&self) -> bool {
        self.standing == Standing::ShuttingDown
            && self.containers.is_empty()
            && !self.cache.is_downloading()
    }
}

/// If the texts do not fit together, each keeps an equal share of its end.
fn shorten<'a>(texts: impl Iterator<Item = &'a mut String>, room_bytes: usize) {
    let texts = Vec::from_iter(texts.filter(|text| !text.is_empty()));
    if texts.iter().map(|text| text.len()).sum::<usize>() > room_bytes {
        let share = room_bytes / texts.len();
        for text in texts {
            text.drain(..text.ceil_char_boundary(text.len().saturating_sub(share)));
        }
    }
}

fn known(grant: &ContainerTokenIdentifier, status: ContainerStatus) -> KnownContainer {
    KnownContainer {
        id: grant.container,
        state: status.state,
        resource: grant.resource.clone(),
        priority: grant.priority,
        request_id: grant.request_id,
        execution_type: grant.execution_type,
        version: grant.version,
        created: grant.created,
        exit_status: status.exit_status,
        diagnostics: status.diagnostics,
        node_label: grant.node_label.clone(),
        allocation_tags: grant.allocation_tags.clone(),
    }
}

fn granted(grant: &ContainerTokenIdentifier) -> Container {
    Container {
        id: grant.container,
        node: grant.node.clone(),
        resource: grant.resource.clone(),
        priority: grant.priority,
        request_id: grant.request_id,
        execution_type: grant.execution_type,
        version: grant.version,
        ..Container::default()
    }
}
