//! Where a queue's keys are looked up: under its own path, or under those of its templates.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fmt::Display;
use std::ops::Bound;

use ironwool_hadoop_conf::Error;

use crate::Site;
use crate::keys::Key;
use crate::kinds::Kind;

const PREFIX: &str = "yarn.scheduler.capacity.";

/// The keys that a site states for its queues, and which of them no queue has read.
pub(super) struct Stated<'a> {
    pub(super) site: &'a Site,
    all: BTreeSet<&'a str>,
    unread: RefCell<BTreeSet<&'a str>>,
}

impl<'a> Stated<'a> {
    pub(super) fn new(site: &'a Site) -> Self {
        let keys = site.stated_keys().map(|(key, _)| key);
        let all = BTreeSet::from_iter(keys.filter(|key| key.starts_with(PREFIX)));
        Self { site, unread: RefCell::new(all.clone()), all }
    }

    pub(super) fn is_unread(&self, key: &str) -> bool {
        self.unread.borrow().contains(key)
    }

    /// What follows this path and a dot, in each key that starts so.
    pub(super) fn below(&self, path: &str) -> Vec<&'a str> {
        let start = format!("{PREFIX}{path}.");
        let later = self.all.range::<str, _>((Bound::Included(start.as_str()), Bound::Unbounded));
        later.map_while(|key| key.strip_prefix(&start)).collect()
    }
}

/// The keys of one queue.
pub(super) struct Scope<'a> {
    stated: &'a Stated<'a>,
    /// The queue's path. `*` stands for any name.
    pub(super) path: String,
    /// What may stand for `<queue>` in its keys. The first that the site states wins.
    sources: Vec<String>,
}

impl<'a> Scope<'a> {
    pub(super) fn new(stated: &'a Stated<'a>, path: &str, sources: Vec<String>) -> Self {
        Self { stated, path: path.to_owned(), sources }
    }

    pub(super) fn declared(stated: &'a Stated<'a>, path: &str) -> Self {
        Self::new(stated, path, vec![path.to_owned()])
    }

    pub(super) fn is_root(&self) -> bool {
        self.path == "root"
    }

    /// The keys that go on with these parts.
    pub(super) fn within(&self, parts: &str) -> Self {
        let sources = self.sources.iter().map(|source| format!("{source}.{parts}"));
        Self::new(self.stated, &self.path, sources.collect())
    }

    /// How those keys go on.
    pub(super) fn rests(&self, parts: &str) -> Vec<&'a str> {
        self.within(parts).sources.iter().flat_map(|source| self.stated.below(source)).collect()
    }

    pub(super) fn get<K: Kind + Copy>(&self, pattern: &Key<K>) -> Result<K::Output, Error> {
        self.stated.site.get(&self.key(pattern))
    }

    pub(super) fn stated<K: Kind + Copy>(
        &self,
        pattern: &Key<K>,
    ) -> Result<Option<K::Output>, Error> {
        self.stated.site.stated(&self.key(pattern))
    }

    /// An error that names the queue, at the line of this key.
    pub(super) fn error<K: Kind + Copy>(&self, pattern: &Key<K>, problem: impl Display) -> Error {
        self.stated.site.error(&self.key(pattern), format!("queue {}: {problem}", self.path))
    }

    /// The same, if the site states this key for the queue itself.
    pub(super) fn finding<K: Kind + Copy>(&self, pattern: &Key<K>, problem: &str) -> Option<Error> {
        self.stated.all.contains(&*self.key(pattern).name).then(|| self.error(pattern, problem))
    }

    fn key<K: Copy>(&self, pattern: &Key<K>) -> Key<K> {
        let mut winner = None;
        for key in self.sources.iter().map(|source| pattern.of(source)) {
            if self.stated.all.contains(&*key.name) {
                self.stated.unread.borrow_mut().remove(&*key.name);
                winner.get_or_insert(key);
            }
        }
        winner.unwrap_or_else(|| pattern.of(self.sources.first().unwrap_or(&self.path)))
    }
}
