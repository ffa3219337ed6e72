//! Sees every step, knows what has really happened, and judges the daemons by it.
//!
//! The daemons may give a container up only for a cause that the witness has seen too. Each
//! allowance made here for something else is a limit that `docs/recovery.md` states.

mod books;
mod containers;
mod departures;
mod endings;
mod leftovers;
mod promises;

use std::collections::{BTreeMap, BTreeSet};

use ironwool_model::{
    ApplicationId, AttemptId, ContainerId, DelegationTokenIdentifier, ExitStatus, NodeAction,
    ReservationId,
};
use ironwool_rm_core::{Record, Run};

use crate::Invariant;
use crate::messages::{Reply, Request};
use crate::network::{Call, Outcome};
use crate::world::{Millis, Party, World};

#[derive(Default)]
pub(crate) struct Witness {
    containers: BTreeMap<ContainerId, Facts>,
    nodes: Vec<NodeFacts>,
    applications: BTreeMap<ApplicationId, promises::Application>,
    /// Whether each delegation token must be good, or must not.
    tokens: Vec<(DelegationTokenIdentifier, bool)>,
    /// When each reservation was admitted.
    reservations: BTreeMap<ReservationId, Millis>,
    /// The attempts that have had a cause to fail, such as a client's wish or a failed launch.
    doomed_attempts: BTreeSet<AttemptId>,
    /// The latest run that the store has, and the fence of its writer.
    run: Option<(Run, u64)>,
    term: Term,
}

/// What the present leader has seen.
#[derive(Default)]
struct Term {
    began: Millis,
    books: Vec<books::Booked>,
    /// What the latest turn has taken off them.
    just_unbooked: Vec<ContainerId>,
    masters_heard: BTreeMap<AttemptId, Millis>,
    /// When each node was last heard, and the number of its last call that was read.
    nodes_heard: BTreeMap<usize, (Millis, u64)>,
    exclusion: Option<departures::Exclusion>,
}

/// The true story of a container.
#[derive(Default)]
struct Facts {
    node: usize,
    granted: Millis,
    /// When it last got a token, from which a later leader counts its age.
    delivered: Millis,
    /// The fence of the latest leader to book it.
    booked_by: u64,
    /// Its node has told that leader that it runs.
    is_reported: bool,
    /// Somebody besides the ResourceManager knows of it.
    is_disclosed: bool,
    /// If it is a master's, the key of that master's token.
    master_key: Option<i32>,
    last_run: Option<Millis>,
    /// How its node has ended it. A node that has lost its latest records ends it once more.
    exits: Vec<ExitStatus>,
    /// Its master has released it, or the ResourceManager had a cause to end it.
    may_be_ended: bool,
    /// Its node has been told to stop it.
    may_be_stopped: bool,
    /// It was given up after its node had reported it, which no restart may undo once it is told.
    is_ended_for_good: bool,
    is_end_told: bool,
    is_end_heard: bool,
    /// The size that it was cut to after its node had reported it, and whether its master was told.
    decrease: Option<(i64, bool)>,
    has_had_record: bool,
    /// The leader has heard of it at an age at which it must be stored.
    is_due_record: bool,
}

#[derive(Clone, Default)]
struct NodeFacts {
    /// When it last lost its processes and its state.
    amnesia: Option<Millis>,
    /// When a ResourceManager last gave it up.
    lost: Option<Millis>,
    /// When a call of an earlier registration was last taken for one of the present.
    confused: Option<Millis>,
}

impl Witness {
    pub(crate) fn new(nodes: usize) -> Self {
        Self { nodes: vec![NodeFacts::default(); nodes], ..Self::default() }
    }

    pub(crate) fn master_key_of(&self, id: ContainerId) -> Option<i32> {
        self.containers.get(&id)?.master_key
    }

    pub(crate) fn allow_stop(&mut self, id: ContainerId) {
        self.facts(id).may_be_stopped = true;
    }

    pub(crate) fn note_exit(&mut self, id: ContainerId, status: ExitStatus) {
        self.facts(id).exits.push(status);
    }

    pub(crate) fn note_heard(&mut self, id: ContainerId) {
        self.facts(id).is_end_heard = true;
    }

    fn facts(&mut self, id: ContainerId) -> &mut Facts {
        self.containers.get_mut(&id).unwrap_or_else(|| panic!("{id} was never granted"))
    }

    /// Whether something has befallen the container's node that costs it its containers.
    fn has_node_failed(&self, id: ContainerId) -> bool {
        let facts = &self.containers[&id];
        let NodeFacts { amnesia, lost, confused } = self.nodes[facts.node];
        amnesia.max(lost).max(confused) >= Some(facts.granted)
    }
}

impl World {
    pub(crate) fn witness_term(&mut self, manager: usize) {
        self.count("terms of a leader");
        self.witness.term = Term { began: self.now, ..Term::default() };
        self.check_promises_in_core(manager);
        self.check_drain_in_core(manager);
    }

    /// A leader has run this call. Its effects are yet to come.
    pub(crate) fn witness_call(&mut self, call: &Call, outcome: &Outcome) {
        let is_overtaken = self.network.is_overtaken(call);
        if is_overtaken {
            self.count("overtaken calls served");
        }
        let (witness, now) = (&mut self.witness, self.now);
        match (&*call.request, call.from) {
            (Request::Kill(id), _) => witness.application(*id).may_be_killed = true,
            (Request::FailAttempt(attempt), _) => drop(witness.doomed_attempts.insert(*attempt)),
            (Request::CancelToken(token), _) => witness.tokens.retain(|(it, _)| it != token),
            (Request::RegisterMaster(_), Party::Master(master)) => {
                self.masters[master].is_confused |= is_overtaken && outcome.is_ok();
            }
            (Request::RegisterNode(_), Party::Node(node)) if is_overtaken => {
                witness.nodes[node].confused = Some(now);
            }
            (Request::Heartbeat { session, .. }, Party::Node(node))
                if *session != self.machines[node].session
                    && matches!(outcome, Ok(Reply::Orders(it)) if it.orders.action == NodeAction::Normal) =>
            {
                witness.nodes[node].confused = Some(now);
            }
            (Request::Allocate { request, session, .. }, Party::Master(master)) => {
                request.releases.iter().for_each(|id| witness.facts(*id).may_be_ended = true);
                let master = &mut self.masters[master];
                master.is_confused |= *session != master.session && outcome.is_ok();
            }
            _ => {}
        }
        if let (Party::Master(master), Ok(_)) = (call.from, outcome) {
            witness.term.masters_heard.insert(self.masters[master].token.attempt, now);
        }
    }

    /// The same call, after its effects. Its answer may still have to wait for the store.
    pub(crate) fn witness_outcome(&mut self, manager: usize, call: &Call, outcome: &Outcome) {
        let Party::Node(node) = call.from else { return };
        let is_dismissed = match outcome {
            Ok(Reply::Welcome(welcome)) => welcome.action == NodeAction::Shutdown,
            Ok(Reply::Orders(reply)) => reply.orders.action == NodeAction::Shutdown,
            _ => false,
        };
        if is_dismissed && !self.is_excluded(node) {
            self.violate(
                Invariant::Ownership,
                format!("Node({node}) is sent away without a cause"),
            );
        }
        let heard = &mut self.witness.term.nodes_heard;
        match (&*call.request, outcome) {
            (Request::RegisterNode(registration), _) => {
                heard.insert(node, (self.now, call.number));
                self.note_reported(registration.containers.iter().map(|known| known.id));
            }
            (Request::Heartbeat { beat, .. }, Ok(Reply::Orders(reply)))
                if reply.orders.action == NodeAction::Normal =>
            {
                let last = heard.insert(node, (self.now, call.number));
                let is_repeat = last.is_some_and(|(_, number)| number == call.number);
                if !is_repeat && self.witness.nodes[node].confused < Some(self.witness.term.began) {
                    self.note_reported(beat.containers.iter().map(|status| status.id));
                    self.check_orders(manager, beat, &reply.orders);
                }
            }
            _ => {}
        }
    }

    /// An answer leaves a ResourceManager.
    pub(crate) fn witness_disclosure(
        &mut self,
        manager: usize,
        request: &Request,
        outcome: &Outcome,
    ) {
        self.check_leader(manager, request);
        self.note_promises(request, outcome);
        if let Ok(Reply::Allocation(allocation)) = outcome {
            self.check_response(&allocation.response);
        }
    }

    pub(crate) fn witness_launch(&mut self, manager: usize, id: ContainerId, key_id: i32) {
        self.check_leader(manager, &id);
        let facts = self.witness.facts(id);
        (facts.is_disclosed, facts.master_key) = (true, Some(key_id));
    }

    fn check_leader(&mut self, manager: usize, about: &dyn std::fmt::Display) {
        let fence = self.managers[manager].term.as_ref().map(|term| term.fence);
        if fence != Some(self.store.fence) {
            self.violate(Invariant::OneLeader, format!("a deposed leader acts on {about}"));
        } else if fence != self.witness.run.map(|(_, writer)| writer) {
            let what = format!("a leader acts on {about} before its epoch is stored");
            self.violate(Invariant::OneLeader, what);
        }
    }

    /// The store keeps a record.
    pub(crate) fn witness_record(&mut self, fence: u64, record: &Record) {
        let last = self.witness.run;
        match record {
            Record::Run(run) => {
                self.witness.run = Some((*run, fence));
                if let Some((last, _)) = last
                    && (run.epoch <= last.epoch || run.timestamp <= last.timestamp)
                {
                    self.violate(Invariant::OneLeader, format!("{run:?} follows {last:?}"));
                }
            }
            _ if last.map(|(_, writer)| writer) != Some(fence) => {
                self.violate(Invariant::OneLeader, "a leader writes in another's epoch".to_owned());
            }
            Record::Container(record) => self.witness.facts(record.id).has_had_record = true,
            Record::Application(record) => self.witness.note_stored(record),
            Record::Archived(archived) => self.witness.note_stored(&archived.record),
            _ => {}
        }
    }

    /// A record is set aside. That of a run or of an attempt must cost nothing.
    pub(crate) fn witness_damage(&mut self, record: &Record) {
        let witness = &mut self.witness;
        match record {
            // Its successor must still repeat no id, which is checked at each grant.
            Record::Run(_) => witness.run = None,
            Record::Submission(id, _) => witness.application(*id).may_be_killed = true,
            Record::Application(record) => witness.application(record.id).lose_record(),
            Record::Container(record) => {
                let facts = witness.facts(record.id);
                (facts.has_had_record, facts.is_ended_for_good) = (false, false);
                facts.decrease = None;
            }
            Record::Node(node) => {
                witness.nodes[self.site.node_index(&node.id)].lost = Some(self.now)
            }
            // With a ring of keys its tokens go, and masters that are refused exit.
            _ => {}
        }
    }
}
