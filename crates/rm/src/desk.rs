//! What clients can do, whether they come by RPC or by HTTP. Every change is audited here.

use std::net::IpAddr;
use std::sync::Arc;

use ironwool_accounts::Accounts;
use ironwool_model::{
    ApplicationFilter, ApplicationId, AttemptId, ContainerId, Refusal, RefusalKind, Signal,
    Submission, User,
};
use ironwool_rm_core::{ApplicationView, Cluster};
use ironwool_settings::RmSettings;

use crate::audit::Audit;
use crate::event_loop::CoreHandle;

/// The ResourceManager, as its servers see it.
#[derive(Clone)]
pub(crate) struct Desk {
    pub(crate) core: CoreHandle,
    pub(crate) settings: Arc<RmSettings>,
    accounts: Accounts,
}

/// One client at the desk.
#[derive(Clone)]
pub(crate) struct Visit {
    core: CoreHandle,
    pub(crate) user: Arc<User>,
    address: IpAddr,
}

impl Desk {
    pub(crate) fn new(core: CoreHandle, settings: Arc<RmSettings>) -> Self {
        Self { core, accounts: Accounts::new(settings.access.static_groups.clone()), settings }
    }

    /// Looks up the user's groups, which must not happen on the core's task.
    pub(crate) async fn visit(&self, user: &str, address: IpAddr) -> Visit {
        Visit { core: self.core.clone(), user: self.accounts.user(user).await, address }
    }
}

impl Visit {
    /// Runs a call on the core as this user. Changes go through the methods below instead.
    pub(crate) async fn call<T: Send + 'static>(
        &self,
        call: impl FnOnce(&mut Cluster, &User) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let user = self.user.clone();
        self.core.call(move |cluster| call(cluster, &user)).await
    }

    /// Lists page by page, so that other calls are served in between.
    pub(crate) async fn applications(
        &self,
        filter: ApplicationFilter,
    ) -> Result<Vec<ApplicationView>, Refusal> {
        let limit = filter.limit.map_or(usize::MAX, |limit| limit.try_into().unwrap_or(usize::MAX));
        let (filter, mut found, mut after) = (Arc::new(filter), Vec::new(), None);
        loop {
            let filter = filter.clone();
            let page =
                self.call(move |cluster, user| Ok(cluster.applications(user, &filter, after)));
            let page = page.await?;
            found.extend(page.applications);
            after = page.resume_after;
            if after.is_none() || found.len() >= limit {
                found.truncate(limit);
                return Ok(found);
            }
        }
    }

    pub(crate) async fn submit(&self, submission: Submission) -> Result<(), Refusal> {
        let mut audit = self.audit("Submit Application Request");
        if let Some(id) = submission.id {
            audit = audit.about("APPID", id);
        }
        audit = audit.about("QUEUENAME", submission.queue.as_deref().unwrap_or("default"));
        match crate::launch::credentials(&submission.master) {
            Ok(_) => self.change(audit, |cluster, user| cluster.submit(user, submission)).await,
            Err(why) => audit.log(Err(RefusalKind::General.because(why))),
        }
    }

    pub(crate) async fn kill(
        &self,
        id: ApplicationId,
        reason: Option<String>,
    ) -> Result<(), Refusal> {
        let audit = self.audit("Kill Application Request").success_target("RMAppImpl");
        let origin = self.address.to_canonical().to_string();
        self.change(audit.about("APPID", id), move |cluster, user| {
            cluster.kill(user, &origin, id, reason.as_deref())
        })
        .await
    }

    pub(crate) async fn fail_attempt(&self, attempt: AttemptId) -> Result<(), Refusal> {
        let audit = self.audit("Fail Attempt Request").about("APPID", attempt.application);
        let audit = audit.about_success("APPATTEMPTID", attempt);
        self.change(audit, move |cluster, user| cluster.fail_attempt(user, attempt)).await
    }

    pub(crate) async fn move_application(
        &self,
        id: ApplicationId,
        queue: String,
    ) -> Result<(), Refusal> {
        let audit = self.audit("Move Application Request").about("APPID", id);
        self.change(audit, move |cluster, user| cluster.move_application(user, id, &queue)).await
    }

    pub(crate) async fn set_priority(
        &self,
        id: ApplicationId,
        priority: i32,
    ) -> Result<i32, Refusal> {
        let audit = self.audit("Update Application Priority").about("APPID", id);
        self.change(audit, move |cluster, user| cluster.set_priority(user, id, priority)).await
    }

    pub(crate) async fn set_expiry(
        &self,
        id: ApplicationId,
        expiry: Option<String>,
    ) -> Result<String, Refusal> {
        let audit = self.audit("Update Application Timeouts").about("APPID", id);
        self.change(audit, move |cluster, user| cluster.set_expiry(user, id, expiry.as_deref()))
            .await
    }

    pub(crate) async fn signal(&self, id: ContainerId, signal: Signal) -> Result<(), Refusal> {
        let audit = self.audit("Signal Container Request").about("APPID", id.application());
        let audit = audit.about_success("CONTAINERID", id);
        self.change(audit, move |cluster, user| cluster.signal(user, id, signal)).await
    }

    fn audit(&self, operation: &str) -> Audit {
        Audit::new(&self.user.name, Some(self.address), operation)
    }

    /// In a task of its own, so that a caller who hangs up cannot make a change without its line.
    async fn change<T: Send + 'static>(
        &self,
        audit: Audit,
        change: impl FnOnce(&mut Cluster, &User) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let visit = self.clone();
        let task = tokio::spawn(async move { audit.log(visit.call(change).await) });
        task.await.map_err(|_| RefusalKind::Retriable.because("The ResourceManager is stopping"))?
    }
}
