//! Graceful decommissioning. A draining node gets no new containers. It leaves when its containers
//! have ended, and so have the applications that ran them, since those may still fetch what the
//! containers left on it.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::time::Duration;

use ironwool_model::{DrainLimit, NodeId, NodeState};
use ironwool_scheduler::NodeStatus;

use super::Tie;
use crate::application::Live;
use crate::timers::Timer;
use crate::{Cluster, Drain};

/// How many ids of each kind a report names.
const IDS_NAMED: usize = 3;

impl Cluster {
    /// With those of the last run that have yet to register again.
    pub fn decommissioning_nodes(&self) -> BTreeSet<NodeId> {
        let draining = self.member_records().filter(|record| record.drain.is_some());
        draining.map(|record| record.id.clone()).collect()
    }

    /// Ends every drain now.
    pub fn force_decommission(&mut self) {
        for id in self.decommissioning_nodes() {
            self.dismiss(&id, NodeState::Decommissioned, "an operator cut its drain short".into());
        }
    }

    /// A new limit for a node that drains already counts from the drain's start, as in Apache.
    pub(super) fn drain(&mut self, id: &NodeId, limit: DrainLimit) {
        let now = self.now.wall;
        let Some(record) = self.node_record(id) else { return };
        let began = record.drain.map_or(now, |drain| drain.began);
        record.drain = Some(Drain { began, limit });
        self.store_node(id);
        self.enter_drain(id);
    }

    /// Has a node drain if its record says so. Safe to repeat.
    pub(super) fn enter_drain(&mut self, id: &NodeId) {
        self.set_drain_timer(id);
        if self.nodes.link(id).is_none_or(|link| link.record.drain.is_none()) {
            return;
        }
        let is_new = self.nodes.state_of(id) != Some(NodeState::Decommissioning);
        let is_here = self.nodes.test_for(id, Tie::HasFiles);
        let Some(link) = self.nodes.link(id) else { return };
        if is_new {
            let with_files = self.applications.each_live().filter(|live| is_here(&live.nodes));
            link.applications.extend(with_files.map(Live::id));
        }
        link.key.inspect(|key| self.scheduler.set_node_status(*key, NodeStatus::Paused));
        link.applications.extend(self.applications.uploading_from(id));
        // A grant that its master has not heard of is made again elsewhere.
        for container in Vec::from_iter(link.containers.keys().copied()) {
            if self.holding_on(id, container).is_none() {
                self.take_container(container, false);
            }
        }
        if is_new {
            let reason = "the lists no longer admit it, and it may finish its work".to_owned();
            self.change_state(id, NodeState::Decommissioning, reason);
        }
        self.note_waits(id, 0);
        // Only the node can tell that nothing runs there.
        self.order(id, self.journal.reliance(), |orders| orders.summon());
    }

    /// Does nothing for a node that is not draining.
    pub(super) fn recommission(&mut self, id: &NodeId) {
        if self.node_record(id).and_then(|record| record.drain.take()).is_none() {
            return;
        }
        self.store_node(id);
        self.timers.cancel(Timer::Drain(id.clone()));
        let Some(link) = self.nodes.link(id) else { return };
        link.waits_for.clear();
        link.applications.clear();
        let (key, is_beating) = (link.key, link.is_beating);
        self.fit_in_scheduler(id);
        if let Some(key) = key.filter(|_| is_beating) {
            self.scheduler.set_node_status(key, NodeStatus::Ready);
        }
        // Its next heartbeat tells whether its health has changed meanwhile.
        let state = if key.is_some() { NodeState::Running } else { NodeState::Unhealthy };
        self.change_state(id, state, "the lists admit it again".to_owned());
    }

    /// Lets a draining node go if its heartbeat, with so many running containers, leaves no work.
    pub(super) fn review_drain(&mut self, id: &NodeId, running: usize) {
        let is_draining = self.nodes.link(id).is_some_and(|link| link.record.drain.is_some());
        if is_draining && !self.note_waits(id, running) {
            self.dismiss(id, NodeState::Decommissioned, "it has finished its work".to_owned());
        }
    }

    pub(crate) fn drain_overdue(&mut self, id: &NodeId) {
        let Some(drain) = self.node_record(id).and_then(|record| record.drain) else { return };
        let reason = format!("its {} s to finish its work are over", drain.limit.seconds());
        self.dismiss(id, NodeState::Decommissioned, reason);
    }

    pub(super) fn set_drain_timer(&mut self, id: &NodeId) {
        match self.time_left(id) {
            Some(left) => self.set_timer(Timer::Drain(id.clone()), left),
            None => self.timers.cancel(Timer::Drain(id.clone())),
        }
    }

    /// By the calendar, which alone outlasts a restart.
    fn time_left(&mut self, id: &NodeId) -> Option<Duration> {
        let Drain { began, limit } = self.node_record(id)?.drain?;
        Some(limit.duration()?.saturating_sub(self.now.wall.since(began)))
    }

    /// Puts into the node's report what it waits for. False if that is nothing.
    fn note_waits(&mut self, id: &NodeId, running: usize) -> bool {
        self.fit_in_scheduler(id);
        let left = self.timers.due(&Timer::Drain(id.clone())).map(|due| due.since(self.now.steady));
        let Some(link) = self.nodes.link(id) else { return false };
        let applications = &self.applications;
        let is_live = |application| applications.live(application).is_some();
        link.applications.retain(|it| is_live(*it) || applications.awaits_upload(*it, id));
        let (live, uploading): (Vec<_>, Vec<_>) =
            link.applications.iter().copied().partition(|application| is_live(*application));
        let waits = [
            some_of(link.containers.keys()).map(|ids| format!("the end of {ids}")),
            (running > link.started).then(|| "the end of containers that were killed".to_owned()),
            some_of(live.iter()).map(|ids| format!("{ids}, which may fetch shuffle data from it")),
            some_of(uploading.iter()).map(|ids| format!("the upload of the logs of {ids}")),
        ];
        let waits = Vec::from_iter(waits.into_iter().flatten());
        let what =
            if waits.is_empty() { "its next heartbeat".into() } else { waits.join("; for ") };
        link.waits_for = match left {
            Some(left) => {
                format!("It waits for {what}. It leaves in {} s at most.", left.as_secs())
            }
            None => format!("It waits for {what}. It has no timeout."),
        };
        !waits.is_empty()
    }
}

/// `a, b, c and 2 more`.
fn some_of(ids: impl ExactSizeIterator<Item = impl Display>) -> Option<String> {
    let count = ids.len();
    let named = Vec::from_iter(ids.take(IDS_NAMED).map(|id| id.to_string())).join(", ");
    match count {
        0 => None,
        1..=IDS_NAMED => Some(named),
        _ => Some(format!("{named} and {} more", count - IDS_NAMED)),
    }
}
