//! Who may do what to applications and queues.

use ironwool_model::{
    Acl, ApplicationAccess, ApplicationId, QueueAccess, Refusal, RefusalKind, SchedulerKind, User,
};
use ironwool_scheduler::QueueKey;

use crate::application::Application;
use crate::{ApplicationRecord, Cluster};

impl Cluster {
    /// Replaces the cluster's administrators. `None` turns the ACLs off.
    pub fn set_administrators(&mut self, administrators: Option<Acl>) {
        self.config.administrators = administrators;
    }

    /// Whether the user may kill the application.
    pub fn may_modify(&self, user: &User, id: ApplicationId) -> bool {
        self.application_for(user, ApplicationAccess::Modify, id).is_ok()
    }

    /// The application, if it exists and the user has this access to it.
    pub(crate) fn application_for(
        &self,
        user: &User,
        access: ApplicationAccess,
        id: ApplicationId,
    ) -> Result<&Application, Refusal> {
        let application = self.application(id)?;
        let record = &application.history().record;
        if self.may(user, access, record) {
            return Ok(application);
        }
        Err(RefusalKind::AccessDenied.because(format!(
            "User {} lacks {access} on {id}. It belongs to {}, and neither its ACL, nor the \
             administrators of queue {}, nor yarn.admin.acl name that user",
            user.name, record.user, record.queue
        )))
    }

    pub(crate) fn may(
        &self,
        user: &User,
        access: ApplicationAccess,
        application: &ApplicationRecord,
    ) -> bool {
        let Some(administrators) = &self.config.administrators else { return true };
        let own_acl = match access {
            ApplicationAccess::View => &application.view_acl,
            ApplicationAccess::Modify => &application.modify_acl,
        };
        user.name == application.user
            || administrators.admits(user)
            || own_acl.as_deref().is_some_and(|acl| Acl::parse(acl).admits(user))
            || self
                .queue(&application.queue)
                .is_some_and(|queue| self.queue_acl_admits(user, QueueAccess::Administer, queue))
    }

    /// Whether a listing of all applications shows this one to the user.
    pub(crate) fn is_listed_for(&self, user: &User, application: &ApplicationRecord) -> bool {
        !self.config.lists_only_viewable || self.may(user, ApplicationAccess::View, application)
    }

    /// Refuses a user who may not put applications into the queue.
    pub(crate) fn check_may_submit(&self, user: &User, queue: QueueKey) -> Result<(), Refusal> {
        let admits = |access: &QueueAccess| self.queue_acl_admits(user, *access, queue);
        if self.config.administrators.is_none() || QueueAccess::ALL.iter().any(admits) {
            return Ok(());
        }
        let queue = self.scheduler.queue_path(queue);
        let setting = match self.scheduler.rules().kind {
            SchedulerKind::Capacity => {
                format!("yarn.scheduler.capacity.{queue}.acl_submit_applications")
            }
            SchedulerKind::Fair => "its <aclSubmitApps>".to_owned(),
        };
        Err(RefusalKind::AccessDenied
            .because(format!("User {} may not submit to queue {queue}: see {setting}", user.name)))
    }

    /// Whether the ACL of the queue, or of one above it, names the user.
    pub(crate) fn queue_acl_admits(
        &self,
        user: &User,
        access: QueueAccess,
        queue: QueueKey,
    ) -> bool {
        let mut lineage =
            self.scheduler.lineage(queue).map(|queue| self.scheduler.queue_definition(queue));
        lineage.any(|queue| match access {
            QueueAccess::Submit => queue.submit_acl.admits(user),
            QueueAccess::Administer => queue.administer_acl.admits(user),
        })
    }
}
