//! The priority that an application has in its queue.

use ironwool_model::{Escaped, PriorityAcl, Refusal, RefusalKind, User};
use ironwool_scheduler::QueueKey;

use crate::Cluster;

impl Cluster {
    /// Holds for priorities that are given from now on.
    pub fn set_max_priority(&mut self, priority: i32) {
        self.config.max_priority = priority;
    }

    /// The priority of the application's workflow, else the one asked for, else the user's or the
    /// queue's default.
    pub(crate) fn first_priority(
        &self,
        user: &User,
        queue: Option<QueueKey>,
        asked: Option<i32>,
        tags: &[String],
    ) -> Result<i32, Refusal> {
        let Some(queue) = queue else {
            return Ok(asked.unwrap_or(0).min(self.config.max_priority));
        };
        let users_default = self.priority_acls(queue).iter().rfind(|it| it.acl.admits(user));
        let priority = self.workflow_priority(queue, tags).or(asked);
        let priority = priority.or(users_default.and_then(|acl| acl.default));
        let default = self.scheduler.queue_definition(queue).default_priority;
        self.allowed_priority(user, queue, priority.unwrap_or(default))
    }

    /// At most the cluster's highest, if the queue lets the user have that.
    pub(crate) fn allowed_priority(
        &self,
        user: &User,
        queue: QueueKey,
        asked: i32,
    ) -> Result<i32, Refusal> {
        let (priority, acls) = (asked.min(self.config.max_priority), self.priority_acls(queue));
        if acls.is_empty() || acls.iter().any(|it| it.acl.admits(user) && priority <= it.maximum) {
            return Ok(priority);
        }
        Err(RefusalKind::AccessDenied.because(format!(
            "User {} may not give an application priority {priority}: see \
             yarn.scheduler.capacity.{}.acl_application_max_priority",
            Escaped(&user.name),
            self.scheduler.queue_path(queue),
        )))
    }

    fn priority_acls(&self, queue: QueueKey) -> &[PriorityAcl] {
        let acls = &self.scheduler.queue_definition(queue).priority_acls;
        if self.config.administrators.is_some() { acls } else { &[] }
    }

    fn workflow_priority(&self, queue: QueueKey, tags: &[String]) -> Option<i32> {
        let workflows = &self.scheduler.rules().workflow_priorities;
        let workflow = tags.iter().find_map(|tag| tag.strip_prefix(&workflows.tag_prefix))?;
        self.scheduler.lineage(queue).find_map(|queue| {
            let path = self.scheduler.queue_path(queue).to_owned();
            workflows.priorities.get(&(path, workflow.to_owned())).copied()
        })
    }
}
