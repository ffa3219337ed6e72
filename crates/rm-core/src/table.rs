//! Maps whose look-ups cost the same at any size, for what every grant looks up.

#![allow(clippy::disallowed_types, reason = "nothing here shows the hash map's own order")]

use std::collections::{BTreeSet, HashMap};
use std::hash::Hash;
use std::ops::RangeBounds;

use foldhash::fast::RandomState;

/// A map in no order.
#[derive(Debug)]
pub(crate) struct Index<K, V>(HashMap<K, V, RandomState>);

impl<K, V> Default for Index<K, V> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl<K: Hash + Ord, V> Index<K, V> {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn get(&self, key: &K) -> Option<&V> {
        self.0.get(key)
    }

    pub(crate) fn get_or_default(&mut self, key: K) -> &mut V
    where
        V: Default,
    {
        self.0.entry(key).or_default()
    }

    pub(crate) fn insert(&mut self, key: K, value: V) -> Option<V> {
        self.0.insert(key, value)
    }

    pub(crate) fn remove(&mut self, key: &K) -> Option<V> {
        self.0.remove(key)
    }

    pub(crate) fn change_each(&mut self, change: impl Fn(&mut V)) {
        self.0.values_mut().for_each(change);
    }

    pub(crate) fn sorted(&self) -> Vec<(&K, &V)> {
        let mut all = Vec::from_iter(&self.0);
        all.sort_unstable_by_key(|(key, _)| *key);
        all
    }
}

/// A map in the order of its keys.
pub(crate) struct Table<K, V> {
    values: HashMap<K, V, RandomState>,
    keys: BTreeSet<K>,
}

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Self { values: HashMap::default(), keys: BTreeSet::new() }
    }
}

impl<K: Clone + Hash + Ord, V> Table<K, V> {
    pub(crate) fn len(&self) -> usize {
        self.values.len()
    }

    pub(crate) fn contains_key(&self, key: &K) -> bool {
        self.values.contains_key(key)
    }

    pub(crate) fn get(&self, key: &K) -> Option<&V> {
        self.values.get(key)
    }

    /// The table's own copy of a key.
    pub(crate) fn own_key(&self, key: &K) -> Option<&K> {
        self.values.get_key_value(key).map(|(own, _)| own)
    }

    pub(crate) fn get_mut(&mut self, key: &K) -> Option<&mut V> {
        self.values.get_mut(key)
    }

    pub(crate) fn insert(&mut self, key: K, value: V) {
        self.keys.insert(key.clone());
        self.values.insert(key, value);
    }

    pub(crate) fn remove(&mut self, key: &K) -> Option<V> {
        self.keys.remove(key);
        self.values.remove(key)
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = &K> {
        self.keys.iter()
    }

    pub(crate) fn range(
        &self,
        range: impl RangeBounds<K>,
    ) -> impl DoubleEndedIterator<Item = (&K, &V)> {
        self.keys.range(range).filter_map(|key| self.values.get_key_value(key))
    }

    pub(crate) fn iter(&self) -> impl DoubleEndedIterator<Item = (&K, &V)> {
        self.range(..)
    }

    pub(crate) fn values(&self) -> impl DoubleEndedIterator<Item = &V> {
        self.iter().map(|(_, value)| value)
    }

    pub(crate) fn change_each(&mut self, mut change: impl FnMut(&K, &mut V)) {
        for key in &self.keys {
            if let Some(value) = self.values.get_mut(key) {
                change(key, value);
            }
        }
    }
}
