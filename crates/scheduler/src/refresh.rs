//! The tree of queues changes while applications run: as a whole, or one dynamic queue at a time.

use std::collections::{BTreeMap, BTreeSet};

use ironwool_model::{Capacity, QueueDefinition, QueueState, SchedulingRules};

use crate::amount::Amount;
use crate::queues::take_children;
use crate::{QueueError, QueueKey, RefreshError, Scheduler};

/// No queue is added to a tree that has this many.
pub(crate) const MAX_QUEUES: usize = 20_000;
/// No queue is added this far below the root.
pub(crate) const MAX_QUEUE_DEPTH: usize = 40;

/// What becomes of a queue that the new tree does not mention.
enum Fate {
    Stays,
    Goes,
    /// It goes with its last application.
    Drains,
    TurnsDynamic,
}

impl Scheduler {
    /// Whether [`Self::refresh`] would succeed.
    pub fn check_refresh(
        &self,
        rules: &SchedulingRules,
        root: &QueueDefinition,
    ) -> Result<(), RefreshError> {
        let old = &self.rules;
        let fixed = [
            (old.kind == rules.kind, "the kind of scheduler"),
            (old.resource_types == rules.resource_types, "the resource types"),
            (old.accounting == rules.accounting, "the resource calculator"),
            (old.minimum_allocation == rules.minimum_allocation, "the minimum allocation"),
            (old.increment_allocation == rules.increment_allocation, "the increment allocation"),
            (old.reservations.enabled == rules.reservations.enabled, "the use of reservations"),
            (old.opportunistic == rules.opportunistic, "the use of opportunistic containers"),
        ];
        match fixed.into_iter().find(|(same, _)| !same) {
            Some((_, what)) => Err(RefreshError::NeedsRestart(what)),
            None => self.check_change(self.root, root, rules),
        }
    }

    /// Puts new rules and a new tree in place, all or nothing. Containers stay, even where their
    /// queue now has too many. Queues are matched by their paths, and keep their keys.
    ///
    /// A dynamic queue that the tree does not mention stays while its parent is a parent. Any other
    /// goes if it is empty. If it has applications it must have been stopped, and then drains; under
    /// the fair scheduler, it becomes dynamic.
    pub fn refresh(
        &mut self,
        rules: SchedulingRules,
        root: QueueDefinition,
    ) -> Result<(), RefreshError> {
        self.check_refresh(&rules, &root)?;
        self.with_all_asks_withdrawn(|scheduler| {
            scheduler.end_all_savings();
            scheduler.rules = rules;
            scheduler.apply_change(scheduler.root, root);
            scheduler.divide_cluster();
            for user in scheduler.users.keys().collect::<Vec<_>>() {
                let (leaf, name) = (scheduler.users[user].queue, &scheduler.users[user].name);
                scheduler.users[user].weight = scheduler.user_weight(leaf, name);
            }
            for app in scheduler.applications.keys().collect::<Vec<_>>() {
                scheduler.reorder(app);
            }
        });
        self.open_lobby();
        Ok(())
    }

    fn check_change(
        &self,
        key: QueueKey,
        new: &QueueDefinition,
        rules: &SchedulingRules,
    ) -> Result<(), RefreshError> {
        let old = &self.queues[key];
        if self.is_leaf(key) && new.is_parent() && old.applications > 0 {
            return Err(RefreshError::BecomesParent(old.path.clone()));
        }
        // Masters were told the largest size when they registered.
        let before = self.stated_largest(&self.rules, &old.definition);
        let after = self.stated_largest(rules, new);
        if self.is_leaf(key) && !self.is_fair() && after.meet(before) != before {
            let (before, after) = (self.measure.resource(before), self.measure.resource(after));
            let (queue, sizes) = (old.path.clone(), Box::new((before, after)));
            return Err(RefreshError::SmallerContainers { queue, sizes });
        }
        let named: BTreeMap<_, _> = new.children.iter().map(|child| (&child.name, child)).collect();
        old.children.iter().try_for_each(|child| {
            match named.get(&self.queues[*child].definition.name) {
                Some(new) => self.check_change(*child, new, rules),
                None => self.fate(*child, new.is_parent() || key == self.root).map(drop),
            }
        })
    }

    pub(crate) fn stated_largest(
        &self,
        rules: &SchedulingRules,
        queue: &QueueDefinition,
    ) -> Amount {
        let own = queue.maximum_allocation.iter().map(|own| self.measure.amount(own));
        own.fold(self.measure.amount(&rules.maximum_allocation), Amount::meet)
    }

    fn fate(&self, key: QueueKey, has_parent: bool) -> Result<Fate, RefreshError> {
        let queue = &self.queues[key];
        if queue.definition.dynamic && has_parent {
            Ok(Fate::Stays)
        } else if queue.applications == 0 {
            Ok(Fate::Goes)
        } else if !has_parent {
            Err(RefreshError::LosesParent(queue.path.clone()))
        } else if self.is_fair() {
            Ok(Fate::TurnsDynamic)
        } else if self.stopped_above(key).is_some() {
            Ok(Fate::Drains)
        } else {
            Err(RefreshError::InUse(queue.path.clone()))
        }
    }

    fn apply_change(&mut self, key: QueueKey, mut new: QueueDefinition) {
        let (has_parent, children) = (new.is_parent() || key == self.root, take_children(&mut new));
        let name = |child: &QueueKey| (self.queues[*child].definition.name.clone(), *child);
        let old: BTreeMap<_, _> = self.children(key).iter().map(name).collect();
        let named: BTreeSet<_> = children.iter().filter_map(|child| old.get(&child.name)).collect();
        let mut unnamed = self.children(key).to_vec();
        unnamed.retain(|child| !named.contains(child));
        // Fates depend on the old states, so those are replaced last.
        unnamed.iter().for_each(|child| self.meet_fate(*child, has_parent));
        unnamed.retain(|child| self.has_queue(*child));

        let mut ordered = Vec::new();
        for child in children {
            ordered.push(match old.get(&child.name) {
                Some(&known) => {
                    self.apply_change(known, child);
                    known
                }
                None => self.graft(Some(key), child),
            });
        }
        ordered.append(&mut unnamed);
        self.queues[key].children = ordered;
        self.retired.remove(&key);
        self.redefine(key, new);
    }

    fn meet_fate(&mut self, key: QueueKey, has_parent: bool) {
        match self.fate(key, has_parent) {
            // A refresh that would refuse never gets here.
            Ok(Fate::Stays) | Err(_) => {}
            Ok(Fate::Goes) => self.prune(key),
            Ok(Fate::Drains) => {
                let definition = &mut self.queues[key].definition;
                (definition.state, definition.capacity) = (QueueState::Stopped, 0.0.into());
                definition.label_capacities.values_mut().for_each(|it| it.capacity = 0.0.into());
                self.retired.insert(key);
            }
            Ok(Fate::TurnsDynamic) => self.make_dynamic(key),
        }
    }

    fn make_dynamic(&mut self, top: QueueKey) {
        for queue in self.subtree(top).collect::<Vec<_>>() {
            self.queues[queue].definition.dynamic = true;
        }
    }

    /// Removes the queues that have drained. That waits for a pass, so that the key of a queue is
    /// still good right after its last application has been removed.
    pub(crate) fn remove_drained_queues(&mut self) {
        while let Some(&queue) = self.retired.iter().find(|it| self.queues[**it].applications == 0)
        {
            self.prune(queue);
        }
    }

    /// Adds a dynamic queue, and any children that it has, below a parent.
    pub fn add_queue(
        &mut self,
        parent: QueueKey,
        definition: QueueDefinition,
    ) -> Result<QueueKey, QueueError> {
        let (name, above) = (&definition.name, &self.queues[parent].path);
        if name.is_empty() || name.contains(|it: char| it == '.' || it.is_control()) {
            return Err(QueueError::BadName(name.clone()));
        } else if self.is_leaf(parent) {
            return Err(QueueError::Leaf(above.clone()));
        } else if self.queue_names.contains_key(&format!("{above}.{name}")) {
            return Err(QueueError::Exists(format!("{above}.{name}")));
        } else if self.queues.len() >= MAX_QUEUES || self.lineage(parent).count() >= MAX_QUEUE_DEPTH
        {
            return Err(QueueError::TreeFull);
        }
        let key = self.graft(Some(parent), definition);
        self.make_dynamic(key);
        self.divide_cluster();
        Ok(key)
    }

    /// Removes a queue that has no applications, with all below it.
    pub fn remove_queue(&mut self, queue: QueueKey) -> Result<(), QueueError> {
        if queue == self.root || self.queues[queue].applications > 0 {
            return Err(QueueError::InUse(self.queues[queue].path.clone()));
        }
        self.prune(queue);
        self.divide_cluster();
        Ok(())
    }

    /// Changes a queue's guarantee and maximum in the default partition. Stating the same again
    /// costs nothing.
    pub fn set_queue_capacity(&mut self, queue: QueueKey, capacity: Capacity, maximum: Capacity) {
        let old = &self.queues[queue].definition;
        if (&old.capacity, &old.maximum_capacity) != (&capacity, &maximum) {
            let new = QueueDefinition { capacity, maximum_capacity: maximum, ..old.clone() };
            self.redefine(queue, new);
            self.divide_cluster();
        }
    }

    /// For a change that touches every line. `change` must not add or drop asks.
    pub(crate) fn with_all_asks_withdrawn(&mut self, change: impl FnOnce(&mut Self)) {
        let asks: Vec<_> = self.asks.keys().collect();
        asks.iter().for_each(|ask| self.withdraw(*ask));
        self.review_limits();
        change(self);
        asks.iter().for_each(|ask| self.enter(*ask));
    }
}
