//! What the leader has booked, compared after each of its turns with what it had before.

use ironwool_model::{ContainerId, ExecutionType};
use ironwool_rm_core::{Booking, Record};

use super::{Facts, NodeFacts};
use crate::Invariant;
use crate::messages::Request;
use crate::site::{CAPPED, GRANT_EXPIRY};
use crate::world::World;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Booked {
    pub(super) id: ContainerId,
    pub(super) node: usize,
    pub(super) memory_mb: i64,
    is_guaranteed: bool,
    /// Whether it counts against each of [`CAPPED`].
    is_below: [bool; CAPPED.len()],
}

pub(super) fn find(books: &[Booked], id: ContainerId) -> Option<Booked> {
    books.binary_search_by_key(&id, |booked| booked.id).ok().map(|at| books[at])
}

impl World {
    pub(crate) fn audit_books(&mut self, manager: usize, request: Option<&Request>) {
        let Some(term) = &self.managers[manager].term else { return };
        let booked = |booking: Booking| Booked {
            id: booking.id,
            node: self.site.node_index(booking.node),
            memory_mb: booking.resource.memory_mb,
            is_guaranteed: booking.execution_type == ExecutionType::Guaranteed,
            is_below: CAPPED.map(|path| booking.queue.starts_with(path)),
        };
        let cluster = term.core.inspect();
        self.witness.term.just_unbooked.clear();
        if cluster.bookings().map(booked).eq(self.witness.term.books.iter().copied()) {
            return;
        }
        let after = Vec::from_iter(cluster.bookings().map(booked));
        let before = std::mem::replace(&mut self.witness.term.books, after.clone());
        let (fence, cluster_mb) = (term.fence, cluster.capacity().memory_mb);
        let named = match request {
            Some(Request::RegisterNode(registration)) => registration.containers.as_slice(),
            _ => &[],
        };
        for gone in before.iter().filter(|booked| find(&after, booked.id).is_none()) {
            self.note_unbooked(gone.id, request);
        }
        for booked in &after {
            let is_named = named.iter().any(|known| known.id == booked.id);
            match (find(&before, booked.id), is_named) {
                (None, true) => self.note_adopted(booked, fence),
                (None, false) => {
                    self.note_granted(booked, fence);
                    self.check_limits(booked, cluster_mb);
                }
                (Some(old), _) if old.memory_mb < booked.memory_mb => {
                    self.witness.facts(booked.id).decrease = None;
                    self.check_limits(booked, cluster_mb);
                }
                (Some(old), _) if old.memory_mb > booked.memory_mb => {
                    let facts = self.witness.facts(booked.id);
                    facts.decrease = facts.is_reported.then_some((booked.memory_mb, false));
                }
                (Some(_), _) => {}
            }
        }
    }

    /// Adoption, a refresh and the loss of a node can leave a queue over its limit. A grant never may.
    fn check_limits(&mut self, grown: &Booked, cluster_mb: i64) {
        let Booked { id, node, is_guaranteed: true, .. } = *grown else { return };
        let books = self.witness.term.books.iter().filter(|booked| booked.is_guaranteed);
        let sum = |counts: &dyn Fn(&Booked) -> bool| -> i64 {
            books.clone().filter(|booked| counts(booked)).map(|booked| booked.memory_mb).sum()
        };
        let on_node =
            (sum(&|booked| booked.node == node), self.site.nodes[node].capacity.memory_mb);
        let queues = CAPPED.into_iter().zip(self.site.queues.maxima());
        let queues = queues.enumerate().filter(|(at, _)| grown.is_below[*at]);
        let queues = queues.map(|(at, (path, share))| {
            (path, (sum(&|booked| booked.is_below[at]), (cluster_mb as f64 * share) as i64))
        });
        let mut all = queues.chain([("its node", on_node)]);
        if let Some((what, (used, limit))) = all.find(|(_, (used, limit))| used > limit) {
            let what = format!("{id} takes {what} to {used} MB, over its limit of {limit} MB");
            self.violate(Invariant::Limits, what);
        }
    }

    fn note_granted(&mut self, booked: &Booked, fence: u64) {
        let Booked { id, node, .. } = *booked;
        if self.is_excluded(node) {
            self.violate(Invariant::Limits, format!("{id} is granted on an excluded node"));
        }
        let facts = Facts { node, granted: self.now, booked_by: fence, ..Facts::default() };
        if self.witness.containers.insert(id, facts).is_some_and(|earlier| earlier.is_disclosed) {
            self.violate(Invariant::Ownership, format!("{id} is granted twice"));
        }
    }

    fn note_adopted(&mut self, booked: &Booked, fence: u64) {
        self.count("containers adopted by a ResourceManager");
        let id = booked.id;
        let is_its = |record: &Record| matches!(record, Record::Container(it) if it.id == id);
        let has_record = self.store.records().any(is_its);
        let NodeFacts { confused, amnesia, .. } = self.witness.nodes[booked.node];
        let facts = self.witness.facts(id);
        // A machine that has lost its state cannot know that a start is a repeat.
        let is_restarted = amnesia >= Some(facts.granted) && facts.last_run > amnesia;
        // An overtaken registration may have said that the node no longer had it.
        let is_revived = facts.is_ended_for_good
            && facts.is_end_told
            && confused < Some(facts.granted)
            && !is_restarted;
        let has_regrown =
            facts.decrease.is_some_and(|(mb, is_told)| is_told && booked.memory_mb > mb);
        facts.decrease.take_if(|(_, is_told)| !*is_told);
        (facts.booked_by, facts.has_had_record) = (fence, has_record);
        (facts.is_ended_for_good, facts.is_end_told, facts.is_due_record) = (false, false, false);
        if self.is_undisturbed(booked.node, id) && (is_revived || has_regrown) {
            let change = if is_revived { "end" } else { "decrease" };
            self.violate(Invariant::Acknowledged, format!("a restart undoes the {change} of {id}"));
        }
    }

    fn note_unbooked(&mut self, id: ContainerId, request: Option<&Request>) {
        let now = self.now;
        self.witness.term.just_unbooked.push(id);
        let facts = self.witness.facts(id);
        facts.is_ended_for_good = facts.is_reported;
        let has_expired = now - facts.granted >= GRANT_EXPIRY;
        let was_void =
            matches!(request, Some(Request::RegisterNode(node)) if node.applications.is_empty());
        facts.may_be_ended |= !facts.is_reported && (has_expired || was_void);
    }

    /// The leader has read that these containers are on their node.
    pub(super) fn note_reported(&mut self, containers: impl Iterator<Item = ContainerId>) {
        for id in containers {
            if find(&self.witness.term.books, id).is_some() {
                self.witness.facts(id).is_reported = true;
            }
        }
    }
}
