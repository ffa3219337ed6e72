//! An operator who takes one node out of the cluster, in any way and at any moment, and who has it
//! back after the storm.

use ironwool_model::{DrainLimit, ListedNode};
use ironwool_rm_core::{Cluster, Departure, HostAddresses};

use crate::world::World;

impl World {
    /// Edits the exclude file. The call that should follow reaches only a leader that is awake.
    pub(crate) fn operate(&mut self) {
        let limit = match self.random.u8(..3) {
            0 => DrainLimit::Unlimited,
            _ => DrainLimit::Seconds(self.random.u32(..20)),
        };
        let (excludes, departure) = match self.random.u8(..8) {
            0 => return self.force_decommission(),
            1 => (true, Departure::AtOnce),
            2 | 3 => (false, Departure::AtOnce),
            _ => (true, Departure::Graceful(Some(limit))),
        };
        let host = &self.site.nodes[self.operated_node()].id.host;
        trace!(self, "FAULT: the operator excludes {host}: {excludes}, {departure:?}");
        let excluded = excludes.then(|| (ListedNode::new(host), None));
        self.site.manager.membership.lists.excluded = excluded.into_iter().collect();
        self.refresh_nodes(departure);
    }

    /// Empties the exclude file, and has the leader read it if that is due.
    pub(crate) fn recommission(&mut self) {
        self.site.manager.membership.lists.excluded.clear();
        if self.witness.is_excluding() {
            self.refresh_nodes(Departure::AtOnce);
        }
    }

    pub(crate) fn operated_node(&self) -> usize {
        self.machines.len() - 1
    }

    fn refresh_nodes(&mut self, departure: Departure) {
        let Some(leader) = self.wakeful_leader() else { return };
        self.witness_refresh(departure);
        let rules = self.site.manager.membership.clone();
        self.administer(leader, |cluster| {
            cluster.refresh_nodes(rules, &HostAddresses::new(), departure);
        });
    }

    fn force_decommission(&mut self) {
        let Some(leader) = self.wakeful_leader() else { return };
        trace!(self, "FAULT: the operator cuts all drains short");
        self.witness.end_grace();
        self.administer(leader, Cluster::force_decommission);
    }

    fn wakeful_leader(&mut self) -> Option<usize> {
        let fence = self.store.fence;
        let mut terms = self.managers.iter().map(|manager| manager.term.as_ref());
        let leader = terms.position(|term| term.is_some_and(|term| term.fence == fence))?;
        (self.held_until(leader).is_none() && self.managers[leader].term.is_some())
            .then_some(leader)
    }
}
