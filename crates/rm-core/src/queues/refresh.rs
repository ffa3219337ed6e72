//! A new version of the queue file, applied whole or not at all.

use std::collections::BTreeSet;

use ironwool_model::{QueueDefinition, QueueSettings, SchedulerKind, SchedulingRules};
use ironwool_scheduler::RefreshError;

use crate::{Cluster, Record};

impl Cluster {
    /// Replaces the queues and the rules. Nothing that runs is disturbed.
    pub fn refresh_queues(
        &mut self,
        rules: SchedulingRules,
        root: QueueDefinition,
    ) -> Result<(), RefreshError> {
        self.scheduler.refresh(rules.clone(), self.whole_tree(&rules, &root)?)?;
        (self.config.scheduling, self.config.queues) = (rules, root);
        self.review_idle_queues();
        self.review_plans();
        Ok(())
    }

    /// The same, and stores the settings that say so. Nobody hears of the queues before that.
    pub fn change_queues(
        &mut self,
        rules: SchedulingRules,
        root: QueueDefinition,
        kept: Option<QueueSettings>,
    ) -> Result<(), RefreshError> {
        self.refresh_queues(rules, root)?;
        if let Some(settings) = kept {
            self.journal.write_first(Record::QueueSettings(settings));
        }
        Ok(())
    }

    /// Whether [`Self::refresh_queues`] would succeed.
    pub fn check_queues(
        &self,
        rules: &SchedulingRules,
        root: &QueueDefinition,
    ) -> Result<(), RefreshError> {
        self.scheduler.check_refresh(rules, &self.whole_tree(rules, root)?)
    }

    /// The declared queues, with those that no file declares.
    fn whole_tree(
        &self,
        rules: &SchedulingRules,
        root: &QueueDefinition,
    ) -> Result<QueueDefinition, RefreshError> {
        let mut whole = root.clone();
        self.keep_undeclared(&mut whole, &root.name);
        self.keep_plans(rules, &mut whole)?;
        Ok(whole)
    }

    /// Adds the queues that were made on demand, as the new templates describe them. To the fair
    /// scheduler, a queue that its file no longer declares is one of those.
    fn keep_undeclared(&self, parent: &mut QueueDefinition, path: &str) {
        let scheduler = &self.scheduler;
        let Ok(key) = scheduler.find_queue(path) else { return };
        if let Some(on_demand) = &parent.on_demand {
            let declared = BTreeSet::from_iter(parent.children.iter().map(|child| &child.name));
            let is_fair = scheduler.rules().kind == SchedulerKind::Fair;
            let renewed = scheduler.children(key).iter().filter_map(|child| {
                let live = scheduler.queue_definition(*child);
                let stays = (live.dynamic || is_fair) && live.reservable.is_none();
                let stays = stays && !declared.contains(&live.name);
                stays.then(|| on_demand.child(&live.name, !scheduler.is_leaf(*child)))?
            });
            let renewed = Vec::from_iter(renewed);
            parent.children.extend(renewed);
        }
        for child in &mut parent.children {
            self.keep_undeclared(child, &format!("{path}.{}", child.name));
        }
    }
}
