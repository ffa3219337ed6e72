//! How fresh tokens reach the nodes: all at once, whenever a heartbeat shows an old sequence number.

use ironwool_model::{ApplicationId, NodeId};

use super::{FreshTokens, Holder};
use crate::{Batch, Cluster, Effect, MasterLaunch, Orders};

impl Cluster {
    /// Numbers of different runs differ, since Apache's node keeps its own across a restart of ours.
    pub(super) fn token_sequence(&self) -> i64 {
        match self.renewals.additions {
            0 => 0,
            additions => self.run.timestamp.saturating_mul(1 << 20).saturating_add(additions),
        }
    }

    /// Starts a master once the batch is stored, and its node has the tokens for its files.
    pub(crate) fn launch_with_tokens(&mut self, stored_in: Batch, launch: Box<MasterLaunch>) {
        let id = launch.container.id.application();
        if self.renewals.holders.get(&id).is_none_or(|holder| holder.fresh.is_empty()) {
            return self.once_stored(stored_in, Effect::LaunchMaster(launch));
        }
        self.summon(&launch.container.node);
        self.renewals.parked.insert(id, (stored_in, launch));
    }

    /// Takes in what a heartbeat says of tokens, and completes its reply.
    pub(crate) fn exchange_tokens(
        &mut self,
        node: &NodeId,
        (known, uploading): (i64, Vec<ApplicationId>),
        reply: &mut Orders,
    ) {
        uploading.into_iter().for_each(|id| self.prolong_tokens(id));
        let sequence = self.token_sequence();
        reply.orders.token_sequence = sequence;
        if known != sequence {
            reply.fresh_tokens = Some(self.fresh_tokens());
        }
        let parked = self.renewals.parked.iter();
        let here = parked.filter(|(_, (_, launch))| launch.container.node == *node);
        for id in Vec::from_iter(here.map(|(id, _)| *id)) {
            let since = self.renewals.holders.get(&id).map_or(0, |holder| holder.fresh_since);
            if !(since..=sequence).contains(&known) {
                self.summon(node);
            } else if let Some((stored_in, launch)) = self.renewals.parked.remove(&id)
                && self.is_open(launch.warrant.attempt)
            {
                self.once_stored(stored_in, Effect::LaunchMaster(launch));
            }
        }
    }

    fn summon(&mut self, node: &NodeId) {
        self.order(node, Batch::default(), |orders| orders.summon());
    }

    fn fresh_tokens(&mut self) -> FreshTokens {
        let (holders, kept) = (&self.renewals.holders, &self.renewals.kept);
        let tokens = |holder: &Holder| {
            let fresh = holder.fresh.values().filter_map(|ticket| kept.get(ticket));
            fresh.map(|kept| kept.job.token.clone()).collect()
        };
        let supplied = holders.iter().filter(|(_, holder)| !holder.fresh.is_empty());
        let list = || supplied.map(|(id, holder)| (*id, tokens(holder))).collect();
        self.renewals.listing.get_or_insert_with(list).clone()
    }
}
