//! What nodes and masters are told about containers, and what nodes do to them.

use ironwool_model::{
    AllocateResponse, ContainerId, ContainerState, ExitStatus, Heartbeat, NodeAction, NodeOrders,
    User,
};
use ironwool_nm_core::{ProcessEnd, ProcessEndCause};

use super::Facts;
use super::books::find;
use crate::Invariant;
use crate::node::Machine;
use crate::processes::Process;
use crate::world::{Millis, World};

/// Ten heartbeats, and the most that two clocks differ by.
const STORED_BY: Millis = 11_000;

impl World {
    /// The leader has made these orders from this heartbeat.
    pub(super) fn check_orders(&mut self, manager: usize, beat: &Heartbeat, orders: &NodeOrders) {
        for status in beat.containers.iter().filter(|it| it.state != ContainerState::Complete) {
            let (id, size) = (status.id, status.resource.as_ref().map_or(0, |size| size.memory_mb));
            let is_updated = orders.updates.iter().any(|update| update.id == id);
            match find(&self.witness.term.books, id) {
                // The pass that follows a call can preempt, and that goes into the next orders.
                None if self.witness.term.just_unbooked.contains(&id) => {}
                None if !orders.kill.contains(&id) => {
                    self.violate(Invariant::Ownership, format!("{id} runs, and is nobody's"));
                }
                Some(booked) if size > booked.memory_mb && !is_updated => {
                    self.violate(Invariant::Limits, format!("{id} stays larger than it is booked"));
                }
                Some(_) => self.check_record(manager, id),
                None => {}
            }
        }
        orders.updates.iter().for_each(|it| self.witness.facts(it.id).delivered = self.now);
        for &id in &orders.kill {
            if !self.may_be_given_up(id) && self.is_still_wanted(manager, id) {
                self.violate(Invariant::Ownership, format!("{id} is killed without a cause"));
            }
        }
        for &id in &orders.forget {
            let is_confused = |it: &crate::master::Master| {
                it.is_confused && it.token.attempt.application == id.application()
            };
            let facts = &self.witness.containers[&id];
            if !facts.is_end_heard
                && facts.master_key.is_none()
                && !self.masters.iter().any(is_confused)
                && self.is_still_wanted(manager, id)
            {
                let what = format!("its node may forget {id} before its master knows of its end");
                self.violate(Invariant::Completions, what);
            }
        }
    }

    /// Without a record, a lasting container would have no end if its node never came back.
    fn check_record(&mut self, manager: usize, id: ContainerId) {
        let is_writing = self.managers[manager].term.as_ref().is_some_and(|term| term.is_writing);
        let now = self.now;
        let facts = self.witness.facts(id);
        let is_lasting = facts.master_key.is_none() && now - facts.delivered >= STORED_BY;
        let was_due = std::mem::replace(&mut facts.is_due_record, is_lasting);
        if was_due && !is_writing && !facts.has_had_record {
            self.violate(Invariant::Completions, format!("{id} runs on, and is not stored"));
        }
    }

    /// Whether the container's attempt is open, or has left it to one that is.
    fn is_still_wanted(&self, manager: usize, id: ContainerId) -> bool {
        let Some(term) = &self.managers[manager].term else { return false };
        let (cluster, job) = (term.core.inspect(), self.job_of(id.application()));
        // A master's is not known as such while its launch waits for the store.
        let is_workers = |facts: &Facts| facts.is_disclosed && facts.master_key.is_none();
        let is_heirloom = job.keeps_containers && is_workers(&self.witness.containers[&id]);
        let is_undecided = || {
            let view = cluster.application_view(&User::named(job.user), id.application());
            view.is_ok_and(|view| !view.report.state.is_final())
        };
        !self.witness.has_lost_record(id.application())
            && (cluster.is_open(id.attempt) || is_heirloom && is_undecided())
    }

    pub(super) fn may_be_given_up(&self, id: ContainerId) -> bool {
        self.witness.containers[&id].may_be_ended || self.witness.has_node_failed(id)
    }

    /// The response leaves for a master.
    pub(super) fn check_response(&mut self, response: &AllocateResponse) {
        for container in &response.allocated {
            let now = self.now;
            let facts = self.witness.facts(container.id);
            (facts.is_disclosed, facts.delivered) = (true, now);
        }
        for container in response.updated.iter().map(|update| &update.container) {
            let facts = self.witness.facts(container.id);
            facts.delivered = self.now;
            if let Some((size, is_told)) = &mut facts.decrease {
                *is_told |= *size == container.resource.memory_mb;
            }
        }
        for end in &response.completed {
            self.count("ends told to masters");
            let (id, told) = (end.id, end.exit_status);
            let facts = self.witness.facts(id);
            facts.is_end_told = true;
            let exits = facts.exits.clone();
            let is_given_up = [ExitStatus::ABORTED, ExitStatus::PREEMPTED].contains(&told);
            if !(exits.contains(&told) || is_given_up && self.may_be_given_up(id)) {
                let what = format!("its master is told {told} of {id}, whose node says {exits:?}");
                self.violate(Invariant::Completions, what);
            }
        }
    }

    /// Whether neither the leader, nor its store, nor the node can know of the container.
    pub(crate) fn is_beyond_recall(&self, id: ContainerId) -> bool {
        let facts = &self.witness.containers[&id];
        let is_unknown_to_node = || {
            let Machine { daemon, is_scrapped, .. } = &self.machines[facts.node];
            let never_came = facts.last_run.is_none()
                && facts.exits.is_empty()
                && daemon.as_ref().map_or(*is_scrapped, |daemon| !daemon.node.is_live(id));
            never_came || self.witness.nodes[facts.node].amnesia >= Some(facts.granted)
        };
        facts.booked_by != self.store.fence && !facts.has_had_record && is_unknown_to_node()
    }

    pub(crate) fn witness_amnesia(&mut self, node: usize) {
        self.witness.nodes[node].amnesia = Some(self.now);
    }

    /// A node is about to obey these orders.
    pub(crate) fn witness_orders(&mut self, orders: &NodeOrders) {
        if orders.action == NodeAction::Normal {
            orders.kill.iter().for_each(|id| self.witness.allow_stop(*id));
            for application in &orders.finished_applications {
                let all = self.witness.containers.iter_mut();
                let its = all.filter(|(id, _)| id.application() == *application);
                its.for_each(|(_, facts)| facts.may_be_stopped = true);
            }
        }
    }

    /// A machine that has lost its state cannot know that a start is a repeat. Nor can a leader,
    /// if an overtaken registration has told it that a master never came.
    pub(crate) fn witness_run(&mut self, node: usize, id: ContainerId) {
        let witness = &self.witness;
        let is_master = witness.master_key_of(id).is_some();
        let rival = witness.containers.iter().find(|(other, facts)| {
            let is_twin = is_master && other.attempt == id.attempt && facts.master_key.is_some();
            let is_excused = witness.has_lost_record(id.application())
                || witness.nodes[facts.node].confused >= Some(facts.granted);
            (**other == id || is_twin && !is_excused)
                && facts.last_run.is_some()
                && facts.last_run > witness.nodes[facts.node].amnesia
        });
        if let Some((other, _)) = rival {
            self.violate(Invariant::Ownership, format!("{id} runs, although {other} has run"));
        }
        let now = self.now;
        let facts = self.witness.facts(id);
        facts.last_run = Some(now);
        if facts.node != node {
            self.violate(Invariant::Ownership, format!("{id} runs on another's node"));
        }
    }

    pub(crate) fn witness_stop(&mut self, id: ContainerId) {
        let may_give_way = self.job_of(id.application()).is_opportunistic;
        if !self.witness.facts(id).may_be_stopped && !may_give_way {
            self.violate(Invariant::Ownership, format!("its node kills {id} unbidden"));
        }
    }

    pub(crate) fn witness_end(&mut self, node: usize, id: ContainerId, status: ExitStatus) {
        self.witness.note_exit(id, status);
        match self.machines[node].processes.get(&id) {
            Some(Process::Running { .. }) => {
                self.violate(Invariant::Ownership, format!("{id} has ended, but its process runs"));
            }
            Some(&Process::Ended(ProcessEnd {
                code, cause: ProcessEndCause::Finished, ..
            })) if code != status.0 => {
                let what = format!("{id} exited with {code}, and its node says {status}");
                self.violate(Invariant::Completions, what);
            }
            _ => {}
        }
    }
}
