//! An ask without a label also stands in the second line of each shared partition, for the room
//! that is left idle there. Masters do not, since what is borrowed is the first to be taken back.

use crate::asks::{Ask, Purpose};
use crate::partitions::Line;
use crate::{AskKey, NodeKey, Scheduler, SizeKey, work};

impl Scheduler {
    pub(crate) fn may_borrow(&self, ask: &Ask) -> bool {
        matches!(ask.id.purpose, Purpose::Containers { .. })
            && !ask.is_opportunistic()
            && self.sizes[ask.size].line == Line::DEFAULT
    }

    pub(crate) fn seek_loans(&mut self, key: AskKey) {
        if self.cluster.lending.is_empty() || !self.may_borrow(&self.asks[key]) {
            return;
        }
        let amount = self.sizes[self.asks[key].size].amount;
        for line in self.cluster.lending.clone() {
            let size = self.sizes.acquire(amount, line);
            self.asks[key].loans.push(size);
            self.join_line(key, size);
        }
    }

    pub(crate) fn forgo_loans(&mut self, key: AskKey) {
        self.choosy_borrowers.remove(&key);
        while let Some(size) = self.asks[key].loans.pop() {
            self.leave_line(key, size);
            self.sizes.release(size);
        }
    }

    /// Takes an ask out of one line for borrowers, where there is room but none that it may take.
    pub(crate) fn decline_loan(&mut self, key: AskKey, size: SizeKey) {
        self.asks[key].loans.retain(|loan| *loan != size);
        self.leave_line(key, size);
        self.sizes.release(size);
        self.choosy_borrowers.insert(key);
    }

    /// Gives another try to an ask that has declined a loan.
    pub(crate) fn renew_loans(&mut self, key: AskKey) {
        if self.choosy_borrowers.contains(&key) {
            self.forgo_loans(key);
            self.seek_loans(key);
        }
    }

    /// Does that for those that this node of a shared partition could serve now.
    pub(crate) fn renew_loans_for(&mut self, node: NodeKey) {
        let served = self.choosy_borrowers.iter().copied().filter(|ask| {
            work::step();
            let ask = &self.asks[*ask];
            self.has_room(node, ask) && self.locality(ask, node).is_some()
        });
        for ask in served.collect::<Vec<_>>() {
            self.renew_loans(ask);
        }
    }
}
