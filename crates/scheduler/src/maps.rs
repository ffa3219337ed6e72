//! Keeps the maps of the indexes free of what is empty.

use std::collections::{BTreeMap, BTreeSet};

/// Frees the memory that an empty map keeps. Most applications and users want nothing most of the
/// time, and memory that was just freed is in the cache when the next one asks.
pub(crate) fn shed_if_empty<K, V>(map: &mut BTreeMap<K, V>) {
    if map.is_empty() {
        map.clear();
    }
}

/// Takes a member out of a group, and drops the group if that empties it.
pub(crate) fn remove_member<G: Ord, M: Ord>(
    groups: &mut BTreeMap<G, BTreeSet<M>>,
    group: &G,
    member: &M,
) {
    if let Some(members) = groups.get_mut(group) {
        members.remove(member);
        if members.is_empty() {
            groups.remove(group);
        }
    }
}
