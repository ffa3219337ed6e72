//! Who may read an application's logs.

use ironwool_model::{Acl, ApplicationAccess, ApplicationId};
use ironwool_web::{Caller, WebError};

use super::Web;

impl Web {
    /// Whether a listing shows this application, or its containers, to the caller.
    pub(super) async fn lists(&self, caller: &Caller, id: ApplicationId) -> bool {
        !self.node.settings.access.lists_only_viewable
            || self.check_may_view(caller, id).await.is_ok()
    }

    /// Logs whose application the node no longer knows have no owner, and are for administrators.
    pub(super) async fn check_may_view(
        &self,
        caller: &Caller,
        id: ApplicationId,
    ) -> Result<(), WebError> {
        let Some(administrators) = self.gate.overseers() else { return Ok(()) };
        let user = self.gate.user(&caller.user).await;
        if administrators.admits(&user) {
            return Ok(());
        }
        let application = self.node.application(id).await?.ok_or_else(|| unknown(id))?;
        let viewers = application.acls.get(&ApplicationAccess::View);
        if *application.user == user.name
            || viewers.is_some_and(|acl| Acl::parse(acl).admits(&user))
        {
            return Ok(());
        }
        Err(WebError::forbidden(format!(
            "User {} may not view the logs of {id}. It belongs to {}, and neither its VIEW_APP ACL \
             nor yarn.admin.acl names that user",
            user.name, application.user
        )))
    }
}

pub(super) fn unknown(id: impl std::fmt::Display) -> WebError {
    WebError::not_found(format!("This node does not know {id}"))
}
