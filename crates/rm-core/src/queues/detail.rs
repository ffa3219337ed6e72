//! The whole tree of queues, and what applications ask of it, as the REST API reports them.

use ironwool_model::{
    ApplicationId, Demand, PartitionUse, QueueDetail, QueueUser, SchedulingRules,
};
use ironwool_scheduler::QueueKey;

use crate::Cluster;

impl Cluster {
    /// The root, and every queue below it.
    pub fn queue_details(&self) -> QueueDetail {
        self.queue_detail(self.scheduler.root_queue())
    }

    /// The path of the queue with this name or path. Unlike a report, it counts no applications.
    pub fn path_of_queue(&self, name: &str) -> Option<&str> {
        self.queue(name).map(|queue| self.scheduler.queue_path(queue))
    }

    /// The scheduler's rules as they are now, and the highest priority of applications.
    pub fn scheduling_limits(&self) -> (&SchedulingRules, i32) {
        (self.scheduler.rules(), self.config.max_priority)
    }

    /// `None` once the application has ended. Whether a caller may view it is not checked.
    pub fn demand(&self, id: ApplicationId, max_rows: usize) -> Option<Demand> {
        let live = self.applications.live(id).filter(|live| live.history.record.outcome.is_none());
        Some(self.scheduler.demand(live?.key, max_rows))
    }

    fn queue_detail(&self, queue: QueueKey) -> QueueDetail {
        let scheduler = &self.scheduler;
        let (info, usage) = (self.describe_queue(queue, 0), scheduler.queue_usage(queue, ""));
        let used = |label: &String| (label.clone(), scheduler.queue_usage(queue, label).used);
        let in_partition = |label: &String| {
            let usage = scheduler.queue_usage(queue, label);
            let (used, pending, masters) = (usage.used, usage.pending, usage.masters);
            PartitionUse { label: label.clone(), used, pending, masters }
        };
        let applications = scheduler.queue_applications(queue);
        let users = scheduler.queue_users(queue, "").into_iter().map(|user| QueueUser {
            name: user.name,
            weight: user.weight,
            used: user.used,
            limit: user.limit,
            masters: user.masters,
            applications: user.applications,
            active_applications: user.active_applications,
            is_asking: user.is_asking,
        });
        QueueDetail {
            used: info.capacities.keys().map(used).collect(),
            partitions: info.capacities.keys().map(in_partition).collect(),
            info,
            definition: scheduler.queue_definition(queue).clone(),
            maximum_allocation: scheduler.maximum_allocation(queue),
            masters: usage.masters,
            masters_limit: usage.masters_limit,
            user_masters_limit: usage.user_masters_limit,
            applications: applications.all,
            active_applications: applications.active,
            maximum_applications: applications.maximum,
            maximum_applications_per_user: applications.maximum_per_user,
            users: users.collect(),
            children: scheduler.children(queue).iter().map(|it| self.queue_detail(*it)).collect(),
        }
    }
}
