//! What an application has to do with each node, in a few bits. One of short tasks has soon been on
//! every node, so what is kept for each pair of the two decides a large cluster's memory.

use ironwool_model::NodeId;

use super::Nodes;
use crate::table::Index;

/// Stands for a node until that is gone. One that comes back gets a new one, and tells anew which
/// applications it has.
pub(super) type Serial = u32;

#[derive(Clone, Copy)]
pub(crate) enum Tie {
    /// The node has had a grant of the application, and must hear of its end.
    Granted,
    /// It has reported a container of it, and may have its files.
    HasFiles,
    /// The master has a token for it.
    HasToken,
}

/// For each 64 serials, a word for each kind of [`Tie`].
#[derive(Default)]
pub(crate) struct Ties(Index<u32, [u64; 3]>);

impl Ties {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn cut_all(&mut self, tie: Tie) {
        self.0.change_each(|words| words[tie as usize] = 0);
    }

    /// Whether it is new.
    fn add(&mut self, serial: Serial, tie: Tie) -> bool {
        let (word, bit) =
            (&mut self.0.get_or_default(serial / 64)[tie as usize], 1 << (serial % 64));
        std::mem::replace(word, *word | bit) & bit == 0
    }

    fn has(&self, serial: Serial, tie: Tie) -> bool {
        self.0
            .get(&(serial / 64))
            .is_some_and(|words| words[tie as usize] >> (serial % 64) & 1 == 1)
    }
}

impl Nodes {
    /// Whether the tie is new. With a node that is not listed it always is, and is not kept.
    pub(crate) fn tie(&self, id: &NodeId, tie: Tie, ties: &mut Ties) -> bool {
        self.all.get(id).is_none_or(|node| ties.add(node.serial, tie))
    }

    /// Without those that have been forgotten, or have come back.
    pub(crate) fn tied_by(&self, tie: Tie, ties: &Ties) -> Vec<NodeId> {
        let serials = ties.0.sorted().into_iter().flat_map(|(group, words)| {
            let bits = (0..64).filter(move |bit| words[tie as usize] >> bit & 1 == 1);
            bits.map(move |bit| group * 64 + bit)
        });
        serials.filter_map(|serial| self.by_serial.get(&serial)).cloned().collect()
    }

    /// Tells which applications have this tie with the node.
    pub(super) fn test_for(&self, id: &NodeId, tie: Tie) -> impl Fn(&Ties) -> bool + use<> {
        let serial = self.all.get(id).map(|node| node.serial);
        move |ties| serial.is_some_and(|serial| ties.has(serial, tie))
    }

    pub(super) fn next_serial(&mut self) -> Serial {
        loop {
            self.last_serial = self.last_serial.wrapping_add(1);
            if self.by_serial.get(&self.last_serial).is_none() {
                return self.last_serial;
            }
        }
    }
}
