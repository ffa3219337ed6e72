//! Which node an ask gets: a host that it names, then a rack that it names, then any; and among
//! equals the emptiest, or the fullest where the site packs.

use std::collections::BTreeMap;
use std::iter;
use std::sync::Arc;
use std::time::Duration;

use ironwool_model::Timestamp;

use crate::asks::{Ask, Purpose, Row};
use crate::cluster::Node;
use crate::partitions::PartitionKey;
use crate::{NodeKey, Scheduler, work};

/// How near a node is to where an ask wants to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Locality {
    Host,
    Rack,
    Anywhere,
}

/// How far from its wishes an ask will go now.
pub(crate) struct Reach {
    pub(crate) farthest: Locality,
    /// When it will go farther.
    pub(crate) widens: Option<Timestamp>,
}

impl Scheduler {
    /// Whether a container goes to the fullest node that will do, and not to the emptiest.
    pub fn set_packing(&mut self, packs: bool) {
        self.cluster.packs = packs;
    }

    /// A node with room that the ask will take now, in the partition that it names.
    pub(crate) fn find_node(&self, ask: &Ask) -> Option<NodeKey> {
        self.find_node_in(ask, self.partition_of(ask))
    }

    pub(crate) fn partition_of(&self, ask: &Ask) -> PartitionKey {
        self.sizes[ask.size].line.partition
    }

    /// A node with room in this partition. A borrower does not wait for a nearer one.
    pub(crate) fn find_node_in(&self, ask: &Ask, partition: PartitionKey) -> Option<NodeKey> {
        let size = self.sizes[ask.size].amount;
        if let Purpose::Growth(allocation) = ask.id.purpose {
            let node = self.allocations[allocation].node;
            return self.has_room(node, ask).then_some(node);
        }
        if let Some(places) = ask.terms.as_ref().and_then(|terms| self.places_for(terms)) {
            return self.find_among(ask, partition, places, Locality::Anywhere);
        }
        if let Some(node) = self.find_among(ask, partition, ask.hosts.keys(), Locality::Host) {
            return Some(node);
        }
        let borrows = partition != self.partition_of(ask);
        let farthest = if borrows { farthest_ever(ask) } else { self.reach(ask).farthest };
        if farthest >= Locality::Rack
            && let Some(node) = self.find_among(ask, partition, ask.racks.keys(), Locality::Rack)
        {
            return Some(node);
        }
        if farthest < Locality::Anywhere {
            return None;
        }
        self.cluster.by_preference(partition, size).find(|node| self.locality(ask, *node).is_some())
    }

    pub(crate) fn has_room(&self, node: NodeKey, ask: &Ask) -> bool {
        let node = &self.cluster.nodes[node];
        node.is_open() && self.measure.fits(&self.sizes[ask.size].amount, &node.free())
    }

    /// The best node with room at one of `locations`. It walks the nodes with room and the
    /// nodes at those locations in step, so it costs as much as the shorter of the two.
    fn find_among<'a>(
        &self,
        ask: &Ask,
        partition: PartitionKey,
        locations: impl Iterator<Item = &'a Arc<str>>,
        locality: Locality,
    ) -> Option<NodeKey> {
        let mut locations = locations.peekable();
        locations.peek()?;
        let suits = |node: &NodeKey| {
            self.cluster.nodes[*node].partition == partition
                && self.locality(ask, *node) == Some(locality)
        };
        let mut roomy = self.cluster.by_preference(partition, self.sizes[ask.size].amount);
        // The `None` makes a location without nodes cost a step too.
        let named = locations.flat_map(|at| self.cluster.at(at).map(Some).chain([None]));
        let mut best = None;
        for candidate in named {
            let first = roomy.next()?;
            if suits(&first) {
                return Some(first);
            }
            let candidate = candidate.filter(|node| self.has_room(*node, ask) && suits(node));
            best = best
                .into_iter()
                .chain(candidate)
                .reduce(|one, other| self.cluster.preferred(one, other));
        }
        best
    }

    /// How near a node is, or `None` if the ask may never go there.
    pub(crate) fn locality(&self, ask: &Ask, key: NodeKey) -> Option<Locality> {
        if let Purpose::Growth(allocation) = ask.id.purpose {
            return (self.allocations[allocation].node == key).then_some(Locality::Host);
        }
        let node = &self.cluster.nodes[key];
        let is_lent = || self.cluster.partitions[node.partition].shared && self.may_borrow(ask);
        if (node.partition != self.partition_of(ask) && !is_lent())
            || self.applications[ask.app].blacklists(ask.id, node)
            || ask.terms.as_ref().is_some_and(|terms| !self.admits(terms, key))
        {
            return None;
        }
        match (wanted(&ask.hosts, &node.id.host), wanted(&ask.racks, &node.rack)) {
            // Apache never grants a host that is asked for without its rack, except as any node.
            (Some(_), None) if ask.anywhere.strict => None,
            (Some(_), _) => Some(Locality::Host),
            (None, Some(rack)) => (!rack.strict).then_some(Locality::Rack),
            (None, None) => (!ask.anywhere.strict).then_some(Locality::Anywhere),
        }
    }

    /// An ask waits for a nearer place only while there is a node there that could take it.
    pub(crate) fn reach(&self, ask: &Ask) -> Reach {
        let mut reach = Reach { farthest: farthest_ever(ask), widens: None };
        if ask.row_count() == 1 {
            return reach;
        }
        let (for_host, for_rack) = self.locality_delays(ask);
        let start = ask.passed_over.unwrap_or(self.now);
        let (host_until, rack_until) = (start + for_host, start + for_rack);
        let has_host = || self.could_run_at(ask, &ask.hosts, Locality::Host);
        let has_rack = || self.could_run_at(ask, &ask.racks, Locality::Rack);
        if self.now < host_until && has_host() {
            reach = Reach { farthest: Locality::Host, widens: Some(host_until) };
        } else if self.now < rack_until && !ask.anywhere.strict && (has_rack() || has_host()) {
            reach = Reach { farthest: Locality::Rack, widens: Some(rack_until) };
        }
        reach
    }

    fn could_run_at(
        &self,
        ask: &Ask,
        locations: &BTreeMap<Arc<str>, Row>,
        locality: Locality,
    ) -> bool {
        let named = locations.iter().inspect(|_| work::step());
        let wanted = named.filter(|(_, row)| row.outstanding() > 0);
        wanted.flat_map(|(location, _)| self.cluster.at(location)).any(|node| {
            self.is_large_enough(&self.cluster.nodes[node], ask)
                && self.locality(ask, node) == Some(locality)
        })
    }

    /// Whether the ask would fit on a node of its own partition, were that empty.
    pub(crate) fn is_large_enough(&self, node: &Node, ask: &Ask) -> bool {
        node.is_ready()
            && node.partition == self.partition_of(ask)
            && self.measure.fits(&self.sizes[ask.size].amount, &node.capacity)
    }

    /// Whether room on this node would be of use to an ask.
    pub(crate) fn may_clear(&self, ask: &Ask, key: NodeKey) -> bool {
        self.cluster.nodes.get(key).is_some_and(|node| {
            node.partition == self.sizes[ask.size].line.partition
                && self.is_large_enough(node, ask)
                && self.locality(ask, key).is_some()
        })
    }

    /// How long an ask waits for its hosts, and how long for its racks. Apache counts these in
    /// heartbeats of all nodes together, and never more than one from each.
    fn locality_delays(&self, ask: &Ask) -> (Duration, Duration) {
        let nodes = self.cluster.ready_count().max(1) as f64;
        let for_host = f64::from(self.rules.node_locality_delay);
        let for_rack = match self.rules.rack_locality_additional_delay {
            Some(more) => for_host + f64::from(more),
            None => {
                let spread = ((ask.row_count() - 1) as f64 / nodes).min(1.0);
                f64::from(ask.anywhere.outstanding()) * spread
            }
        };
        let interval_ms = self.rules.heartbeat_interval.as_millis() as f64;
        let time =
            |beats: f64| Duration::from_millis((interval_ms * (beats / nodes).min(1.0)) as u64);
        (time(for_host), time(for_rack))
    }

    /// The hosts and racks at which new room could serve an ask within this reach.
    pub(crate) fn locations_within(&self, ask: &Ask, farthest: Locality) -> Vec<Arc<str>> {
        if let Purpose::Growth(allocation) = ask.id.purpose {
            return vec![self.cluster.nodes[self.allocations[allocation].node].id.host.clone()];
        }
        if let Some(terms) = &ask.terms {
            return self.parking_for(terms);
        }
        match farthest {
            Locality::Host => ask.hosts.keys().cloned().collect(),
            Locality::Rack => ask.hosts.keys().chain(ask.racks.keys()).cloned().collect(),
            Locality::Anywhere => iter::once(ironwool_model::ANY_LOCATION.into()).collect(),
        }
    }
}

fn farthest_ever(ask: &Ask) -> Locality {
    if ask.anywhere.strict { Locality::Rack } else { Locality::Anywhere }
}

/// The row of a location, if containers are still wanted there.
pub(crate) fn wanted<'a>(rows: &'a BTreeMap<Arc<str>, Row>, location: &str) -> Option<&'a Row> {
    rows.get(location).filter(|row| row.outstanding() > 0)
}
