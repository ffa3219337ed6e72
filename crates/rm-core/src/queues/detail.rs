//! The whole tree of queues, with all that the REST API says of each.

use ironwool_model::{QueueDetail, QueueUser};
use ironwool_scheduler::QueueKey;

use crate::Cluster;

impl Cluster {
    /// The root, and every queue below it.
    pub fn queue_details(&self) -> QueueDetail {
        self.queue_detail(self.scheduler.root_queue())
    }

    fn queue_detail(&self, queue: QueueKey) -> QueueDetail {
        let scheduler = &self.scheduler;
        let (info, usage) = (self.describe_queue(queue, 0), scheduler.queue_usage(queue, ""));
        let used = |label: &String| (label.clone(), scheduler.queue_usage(queue, label).used);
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
