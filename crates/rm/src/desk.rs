//! What clients can do, whether they come by RPC or by HTTP. Every change is audited here.

use std::net::IpAddr;
use std::ops::ControlFlow::{Break, Continue};
use std::sync::Arc;

use ironwool_access::Gate;
use ironwool_model::{
    ApplicationFilter, ApplicationId, AttemptId, ContainerId, Refusal, RefusalKind, Signal,
    Submission, User,
};
use ironwool_rm_core::{ApplicationView, Archived, Cluster, Standing};
use ironwool_settings::RmSettings;
use ironwool_store::Store;

use crate::audit::Audit;
use crate::event_loop::{CoreHandle, stopping};

/// The ResourceManager, as its servers see it.
#[derive(Clone)]
pub(crate) struct Desk {
    pub(crate) core: CoreHandle,
    pub(crate) settings: Arc<RmSettings>,
    store: Arc<dyn Store>,
    pub(crate) gate: Gate,
}

/// One client at the desk.
#[derive(Clone)]
pub(crate) struct Visit {
    core: CoreHandle,
    store: Arc<dyn Store>,
    pub(crate) user: Arc<User>,
    address: IpAddr,
}

impl Desk {
    pub(crate) fn new(
        core: CoreHandle,
        store: Arc<dyn Store>,
        settings: Arc<RmSettings>,
        gate: Gate,
    ) -> Self {
        Self { core, settings, store, gate }
    }

    /// Whether no other ResourceManager can be active.
    pub(crate) fn is_assured(&self) -> bool {
        self.store.standing() == Standing::Assured
    }

    /// Reads site files as they are now, off the runtime's workers. A refusal opens with `consequence`.
    pub(crate) async fn read_again<T: Send + 'static>(
        &self,
        consequence: &str,
        read: fn(&RmSettings) -> Result<T, ironwool_settings::Error>,
    ) -> Result<T, Refusal> {
        let settings = self.settings.clone();
        let fresh = tokio::task::spawn_blocking(move || read(&settings)).await;
        let refuse = |why| RefusalKind::General.because(format!("{consequence}: {why}"));
        fresh.map_err(|_| stopping())?.map_err(refuse)
    }

    /// Looks up the user's groups, which must not happen on the core's task.
    pub(crate) async fn visit(&self, user: &str, address: IpAddr) -> Visit {
        Visit {
            core: self.core.for_caller(user),
            store: self.store.clone(),
            user: self.gate.user(user).await,
            address,
        }
    }
}

impl Visit {
    /// Runs a call on the core as this user, and once more if the archive has the application that
    /// it misses. Changes go through the methods below instead.
    pub(crate) async fn call<T: Send + 'static>(
        &self,
        call: impl FnOnce(&mut Cluster, &User) -> Result<T, Refusal> + Clone + Send + 'static,
    ) -> Result<T, Refusal> {
        let (user, first) = (self.user.clone(), call.clone());
        let tried = self.core.ask(move |cluster| (first(cluster, &user), cluster.take_miss()));
        match tried.await? {
            (Err(refusal), Some(id)) if refusal.kind == RefusalKind::ApplicationNotFound => {
                let (user, archived) =
                    (self.user.clone(), self.archived(id).await?.ok_or(refusal)?);
                let again = self.core.call(move |cluster| {
                    cluster.recall(archived);
                    call(cluster, &user)
                });
                again.await
            }
            (answer, _) => answer,
        }
    }

    /// Lists page by page, so that other calls are served in between.
    pub(crate) async fn applications(
        &self,
        filter: ApplicationFilter,
    ) -> Result<Vec<ApplicationView>, Refusal> {
        let _turn = self.core.turn_to_list().await;
        let limit = filter.limit.map_or(usize::MAX, |limit| limit.try_into().unwrap_or(usize::MAX));
        let (filter, mut found, mut after) = (Arc::new(filter), Vec::new(), None);
        loop {
            let (_page, filter) = (self.core.turn_for_page().await, filter.clone());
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
        audited(audit, self.clone().admit(submission)).await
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

    /// Refuses something new while the store is nearly full.
    pub(crate) fn check_room_for(&self, what: &str) -> Result<(), Refusal> {
        let refuse =
            |full| RefusalKind::General.because(format!("No new {what} can be stored in {full}"));
        self.store.check_room().map_err(refuse)
    }

    pub(crate) fn audit(&self, operation: &str) -> Audit {
        Audit::new(&self.user.name, Some(self.address), operation)
    }

    pub(crate) async fn change<T: Send + 'static>(
        &self,
        audit: Audit,
        change: impl FnOnce(&mut Cluster, &User) -> Result<T, Refusal> + Clone + Send + Sync + 'static,
    ) -> Result<T, Refusal> {
        let visit = self.clone();
        audited(audit, async move { visit.call(change).await }).await
    }

    /// A repeat succeeds and changes nothing, even if its application is in the archive by now, or
    /// the store has no room for a new one.
    async fn admit(self, submission: Submission) -> Result<(), Refusal> {
        let refuse = |why: String| RefusalKind::General.because(why);
        crate::renewer::check(&submission).map_err(refuse)?;
        let fits = self.store.check_size(&submission);
        fits.map_err(|why| refuse(format!("The application cannot be stored in {why}")))?;
        let (user, room) = (self.user.clone(), self.check_room_for("application"));
        let has_room = room.is_ok();
        let tried = self.core.ask(move |cluster| match submission.id {
            Some(id) if !has_room || cluster.may_be_archived(id) => Continue((id, submission)),
            _ => Break(cluster.submit(&user, submission)),
        });
        let (id, submission) = match tried.await? {
            Break(answer) => return answer,
            Continue(undecided) => undecided,
        };
        let known = self.call(move |cluster, user| cluster.application_view(user, id)).await;
        let Err(missing) = known else { return Ok(()) };
        room?;
        if missing.kind != RefusalKind::ApplicationNotFound {
            return Err(missing);
        }
        self.core.call(move |cluster| cluster.submit(&self.user, submission)).await
    }

    async fn archived(&self, id: ApplicationId) -> Result<Option<Archived>, Refusal> {
        let store = self.store.clone();
        let read = tokio::task::spawn_blocking(move || store.archived(id))
            .await
            .map_err(|_| stopping())?;
        read.map_err(|why| {
            RefusalKind::General.because(format!("Cannot read the archive in {why}"))
        })
    }
}

/// In a task of its own, so that a caller who hangs up cannot make a change without its line.
pub(crate) async fn audited<T: Send + 'static>(
    audit: Audit,
    change: impl Future<Output = Result<T, Refusal>> + Send + 'static,
) -> Result<T, Refusal> {
    tokio::spawn(async move { audit.log(change.await) }).await.map_err(|_| stopping())?
}
