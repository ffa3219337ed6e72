//! The sizes that are asked for. There are few, however many asks there are, so a lack of room is
//! noted once for a size and not once for each ask.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Index;

use ironwool_model::Timestamp;
use slotmap::SlotMap;

use crate::SizeKey;
use crate::amount::Amount;
use crate::partitions::Line;

#[derive(Debug, Default)]
pub(crate) struct Size {
    pub(crate) amount: Amount,
    /// The same amount is another size in another line.
    pub(crate) line: Line,
    /// How many asks have this size.
    pub(crate) asks: u32,
    /// No node had room for it, and none has gained enough since.
    pub(crate) crowded_out: bool,
    /// Since when it has found no room, without a grant in between.
    pub(crate) short_since: Option<Timestamp>,
    /// How many holds for it have run out since its last grant.
    pub(crate) lapsed_holds: u32,
}

#[derive(Debug, Default)]
pub(crate) struct Sizes {
    pub(crate) all: SlotMap<SizeKey, Size>,
    by_amount: BTreeMap<(Line, Amount), SizeKey>,
    crowded_out: BTreeSet<SizeKey>,
}

impl Sizes {
    pub(crate) fn acquire(&mut self, amount: Amount, line: Line) -> SizeKey {
        let new = || self.all.insert(Size { amount, line, ..Size::default() });
        let key = *self.by_amount.entry((line, amount)).or_insert_with(new);
        self.all[key].asks += 1;
        key
    }

    pub(crate) fn release(&mut self, key: SizeKey) {
        let size = &mut self.all[key];
        size.asks -= 1;
        if size.asks == 0 {
            self.by_amount.remove(&(size.line, size.amount));
            self.crowded_out.remove(&key);
            self.all.remove(key);
        }
    }

    pub(crate) fn note_no_room(&mut self, key: SizeKey, now: Timestamp) {
        let size = &mut self.all[key];
        size.crowded_out = true;
        size.short_since.get_or_insert(now);
        self.crowded_out.insert(key);
    }

    pub(crate) fn note_grant(&mut self, key: SizeKey) {
        let size = &mut self.all[key];
        (size.short_since, size.lapsed_holds) = (None, 0);
    }

    /// Gives another try to those crowded-out sizes that deserve one.
    pub(crate) fn retry(&mut self, deserves: impl Fn(SizeKey, &Size) -> bool) {
        self.crowded_out.retain(|key| {
            crate::work::step();
            let size = &mut self.all[*key];
            size.crowded_out = !deserves(*key, size);
            size.crowded_out
        });
    }
}

impl Index<SizeKey> for Sizes {
    type Output = Size;

    fn index(&self, key: SizeKey) -> &Size {
        &self.all[key]
    }
}
