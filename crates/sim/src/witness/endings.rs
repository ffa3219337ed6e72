//! The leader gives up a node, an attempt or an application. Each needs its cause.

use ironwool_model::{ApplicationState, AttemptId, ContainerId, NodeState, Refusal, RefusalKind};
use ironwool_rm_core::Notice;

use crate::Invariant;
use crate::network::Call;
use crate::site::{MASTER_EXPIRY, NODE_EXPIRY};
use crate::world::World;

impl World {
    /// `call` is the one that has led to the notice, if any has.
    pub(crate) fn witness_notice(&mut self, notice: &Notice, call: Option<&Call>) {
        match notice {
            Notice::NodeChanged {
                node,
                state: state @ (NodeState::Lost | NodeState::Rebooted),
                ..
            } => {
                self.count("nodes lost");
                let (index, term) = (self.site.node_index(node), &self.witness.term);
                let heard = term.nodes_heard.get(&index).map_or(term.began, |(when, _)| *when);
                let has_cause = match state {
                    NodeState::Lost => self.now - heard >= NODE_EXPIRY,
                    _ => {
                        call.is_some_and(|call| self.network.is_overtaken(call))
                            || self.witness.nodes[index].confused >= Some(term.began)
                    }
                };
                self.witness.nodes[index].lost = Some(self.now);
                if !has_cause {
                    self.violate(
                        Invariant::Ownership,
                        format!("{node} is {state} without a cause"),
                    );
                }
            }
            Notice::NodeChanged { node, state: NodeState::Decommissioned, .. } => {
                self.check_decommission(node);
            }
            Notice::Preempted { container, .. } => {
                self.count("containers preempted");
                self.witness.facts(*container).may_be_ended = true;
            }
            Notice::AttemptFailed { attempt, diagnostics } => {
                self.check_failure(*attempt, diagnostics);
            }
            Notice::ApplicationEnded {
                id, state: ApplicationState::Failed, diagnostics, ..
            } => {
                let attempts = self.masters.iter().map(|master| master.token.attempt);
                if let Some(last) = attempts.filter(|it| it.application == *id).max() {
                    self.check_failure(last, diagnostics);
                }
            }
            Notice::ApplicationEnded {
                id, state: ApplicationState::Killed, diagnostics, ..
            } => {
                let may_outlive = self.job_of(*id).lifetime_seconds.is_some();
                if !may_outlive && !self.witness.application(*id).may_be_killed {
                    let what = format!("{id} is killed without a cause: {diagnostics}");
                    self.violate(Invariant::Acknowledged, what);
                }
            }
            _ => {}
        }
    }

    pub(crate) fn witness_failed_launch(&mut self, container: ContainerId) {
        self.witness.doomed_attempts.insert(container.attempt);
    }

    /// A master that keeps to the protocol is refused only once its attempt is over, or its key.
    pub(crate) fn witness_refused_master(&mut self, index: usize, refusal: &Refusal) {
        let is_over =
            matches!(refusal.kind, RefusalKind::AttemptNotFound | RefusalKind::InvalidToken);
        let master = &self.masters[index];
        // Whether it may run a second time has been judged at its start.
        let is_twin =
            self.masters[..index].iter().any(|it| it.token.attempt == master.token.attempt);
        if !is_over
            && !is_twin
            && !master.is_confused
            && !self.witness.has_lost_record(master.token.attempt.application)
        {
            self.violate(Invariant::Ownership, format!("Master({index}) is refused: {refusal}"));
        }
    }

    fn check_failure(&mut self, attempt: AttemptId, diagnostics: &str) {
        let witness = &self.witness;
        let living = self.masters.iter().find(|it| it.is_alive && it.token.attempt == attempt);
        let Some(master) = living else { return };
        let (granted, has_lost_place) = master.place.map_or((0, false), |(node, id)| {
            let is_gone = !self.is_undisturbed(node, id) || self.may_be_given_up(id);
            (witness.containers[&id].granted, is_gone)
        });
        let heard = witness.term.masters_heard.get(&attempt).copied().unwrap_or(granted);
        let has_cause = has_lost_place
            || self.now - heard.max(witness.term.began) >= MASTER_EXPIRY
            || witness.has_lost_record(attempt.application);
        if has_cause {
            // A later leader may find that it has failed, and say so again.
            self.witness.doomed_attempts.insert(attempt);
        } else if !witness.doomed_attempts.contains(&attempt) {
            let what = format!("{attempt} fails while its master is well: {diagnostics}");
            self.violate(Invariant::Ownership, what);
        }
    }
}
