//! How many containers have each tag, on each node and in each rack.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use ironwool_model::ApplicationId;

use crate::NodeKey;

/// Whose containers are counted.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Owner {
    Everybody,
    Application(ApplicationId),
    /// The applications with this tag of their own.
    Tagged(Arc<str>),
}

/// A container's tags, and every owner under which they count.
#[derive(Debug)]
pub(crate) struct Tagging {
    pub(super) tags: BTreeSet<Arc<str>>,
    pub(super) owners: BTreeSet<Owner>,
}

impl Tagging {
    /// `None` if there are no tags.
    pub(super) fn new<'a>(
        application: ApplicationId,
        application_tags: &[String],
        tags: impl IntoIterator<Item = &'a String>,
    ) -> Option<Arc<Self>> {
        let tags = BTreeSet::from_iter(tags.into_iter().map(|tag| tag.as_str().into()));
        let by_tag = application_tags.iter().map(|tag| Owner::Tagged(tag.as_str().into()));
        let owners = by_tag.chain([Owner::Everybody, Owner::Application(application)]);
        (!tags.is_empty()).then(|| Arc::new(Self { tags, owners: owners.collect() }))
    }
}

/// Where one tag of one owner is. No count is zero.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Spread {
    pub(super) nodes: BTreeMap<NodeKey, u32>,
    pub(super) racks: BTreeMap<Arc<str>, u32>,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct TagCounts(BTreeMap<Owner, BTreeMap<Arc<str>, Spread>>);

impl TagCounts {
    /// Counts one container more, or one fewer.
    pub(crate) fn count(&mut self, tagging: &Tagging, node: NodeKey, rack: &Arc<str>, rises: bool) {
        for owner in &tagging.owners {
            let tags = self.0.entry(owner.clone()).or_default();
            for tag in &tagging.tags {
                let spread = tags.entry(tag.clone()).or_default();
                step(&mut spread.nodes, node, rises);
                step(&mut spread.racks, rack.clone(), rises);
                if spread.nodes.is_empty() {
                    tags.remove(tag);
                }
            }
            if tags.is_empty() {
                self.0.remove(owner);
            }
        }
    }

    pub(super) fn spread(&self, owner: &Owner, tag: &str) -> Option<&Spread> {
        self.0.get(owner)?.get(tag)
    }

    pub(super) fn tags_of(&self, owner: &Owner) -> impl Iterator<Item = &Arc<str>> {
        self.0.get(owner).into_iter().flat_map(BTreeMap::keys)
    }
}

fn step<K: Ord + Clone>(counts: &mut BTreeMap<K, u32>, key: K, rises: bool) {
    let count = counts.entry(key.clone()).or_default();
    *count = count.saturating_add_signed(if rises { 1 } else { -1 });
    if *count == 0 {
        counts.remove(&key);
    }
}
