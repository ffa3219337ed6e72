//! Passes on what the scheduler takes back: the notice to the master, and then the kill.

use std::collections::{BTreeMap, BTreeSet};

use ironwool_model::{
    ApplicationId, ContainerId, ExitStatus, PreemptionNotice, Resource, ResourceRequest,
    SchedulerKind,
};
use ironwool_scheduler::{AllocationKey, AppKey, Scheduler};

use crate::application::Live;
use crate::containers::Holding;
use crate::{Cluster, Effect, Notice, Topic};

impl Cluster {
    /// Acts on the last pass's preemptions. True if containers were ended.
    pub(crate) fn take_preemptions(&mut self) -> bool {
        let preemptions = self.scheduler.take_preemptions();
        for app in preemptions.notified {
            let live = self.scheduler.application_id(app);
            if let Some(live) = live.and_then(|id| self.applications.live_mut(id)) {
                live.news.has_notice = true;
                self.effects.push_back(Effect::Wake(Topic::Master(live.id())));
            }
        }
        let any = !preemptions.taken.is_empty();
        let mut by_application = BTreeMap::<AppKey, BTreeMap<AllocationKey, String>>::new();
        for taken in preemptions.taken {
            by_application.entry(taken.app).or_default().insert(taken.allocation, taken.why);
        }
        for (app, taken) in by_application {
            if let Some(id) = self.scheduler.application_id(app) {
                self.end_preempted(id, taken);
            }
        }
        any
    }

    fn end_preempted(&mut self, id: ApplicationId, mut taken: BTreeMap<AllocationKey, String>) {
        let Some(live) = self.applications.live(id) else { return };
        let held = live.containers.iter();
        let mut doomed =
            Vec::from_iter(held.filter_map(|(id, it)| Some((*id, taken.remove(&it.allocation)?))));
        // The master's end takes the others with it, so it comes last.
        let master = live.master_container();
        doomed.sort_by_key(|(container, _)| Some(*container) == master);
        for (container, why) in doomed {
            self.preempt(container, &why);
        }
        self.store_application(id);
    }

    /// A grant that its master has not heard of is simply wanted again.
    pub(crate) fn preempt(&mut self, id: ContainerId, why: &str) {
        let Some(holding) = self.take_container(id, true).filter(|it| it.is_delivered()) else {
            return;
        };
        let Some(live) = self.applications.live_mut(id.application()) else { return };
        let is_master = live.master_container() == Some(id);
        let record = &mut live.history.record;
        let counts = &mut record.preempted;
        let count = if is_master { &mut counts.masters } else { &mut counts.others };
        *count = count.saturating_add(1);
        counts.resource += &holding.resource;
        let held_ms = self.now.wall.0.saturating_sub(holding.created.0).max(0);
        for (name, amount) in holding.resource.amounts() {
            let lost = record.preempted_ms.get(name).saturating_add(amount.saturating_mul(held_ms));
            record.preempted_ms.set(name, lost);
        }
        let notice = Notice::Preempted { container: id, why: why.to_owned() };
        self.effects.push_back(Effect::Notice(notice));
        let diagnostics = format!("Container preempted by scheduler: {why}.");
        self.impose_end(id, &holding, ExitStatus::PREEMPTED, diagnostics);
    }
}

impl Live {
    /// The containers that are under notice. As in Apache, the capacity scheduler offers to take
    /// others of the same size in their place, and the fair scheduler does not.
    pub(crate) fn preemption_notice(&self, scheduler: &Scheduler) -> Option<PreemptionNotice> {
        let doomed = BTreeSet::from_iter(scheduler.under_notice(self.key));
        if doomed.is_empty() && self.news.surplus.is_empty() {
            return None;
        }
        let (mut containers, mut sizes) = (BTreeSet::new(), BTreeMap::<&Resource, i32>::new());
        let is_doomed = |id: &ContainerId, holding: &Holding| {
            doomed.contains(&holding.allocation) || self.news.surplus.contains(id)
        };
        for (id, holding) in self.containers.iter().filter(|(id, holding)| is_doomed(id, holding)) {
            containers.insert(*id);
            *sizes.entry(&holding.resource).or_default() += 1;
        }
        let row = |(size, count): (&Resource, i32)| ResourceRequest::anywhere(size.clone(), count);
        let wanted = sizes.into_iter().map(row).collect();
        let none = PreemptionNotice::default();
        (!containers.is_empty()).then(|| match scheduler.rules().kind {
            SchedulerKind::Capacity => PreemptionNotice { negotiable: containers, wanted, ..none },
            SchedulerKind::Fair => PreemptionNotice { strict: containers, ..none },
        })
    }
}
