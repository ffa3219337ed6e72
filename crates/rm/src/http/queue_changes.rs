//! `scheduler-conf`: the capacity scheduler's settings, read and changed while it runs.

use std::collections::BTreeSet;
use std::iter::successors;
use std::sync::Arc;

use axum::Extension;
use axum::http::header::USER_AGENT;
use axum::http::{HeaderMap, Method};
use axum::response::IntoResponse;
use ironwool_access::{Proof, Visitor};
use ironwool_model::{QueueAccess, QueueChanges, QueueSettings, Refusal, RefusalKind, Rule, User};
use ironwool_rm_core::Cluster;
use ironwool_settings::{Finding, QueueStore, RmSettings};
use ironwool_web::{About, Caller, Document, JsonBody, JsonReply, Table, WebError};
use ironwool_wire::rest::{ConfInfo, QueueChangesBody, Text, rooted};
use tokio::sync::Mutex;

use super::State;
use crate::desk::{Desk, Visit, audited};
use crate::event_loop::stopping;
use crate::queues::UNCHANGED;

/// The settings in force, once they have been asked for. The lock makes changes follow each other.
#[derive(Clone, Default)]
struct Current(Arc<Mutex<Option<Arc<InForce>>>>);

struct InForce {
    written: QueueSettings,
    /// What they mean.
    read: Arc<RmSettings>,
}

pub(super) fn routes() -> Table<Desk> {
    let settings = Document::bare::<ConfInfo>("configuration");
    let changes = Document::bare::<QueueChangesBody>("sched-conf");
    let number = Document::field::<String>("configversion", "versionID");
    Table::new()
        .get("/scheduler-conf", Rule::Administer, show)
        .about(About::new("The capacity scheduler's settings").gives(settings))
        .put("/scheduler-conf", Rule::Modify, change)
        .about(
            About::new("Adds, changes and removes queues").takes(changes).gives_plain("text/plain"),
        )
        .post("/scheduler-conf/validate", Rule::Administer, validate)
        .about(About::new("The settings that a change would give").takes(changes).gives(settings))
        .get("/scheduler-conf/version", Rule::Administer, version)
        .about(About::new("A number that grows with each change").gives(number))
        .get("/scheduler-conf/format", Rule::Administer, format)
        .about(About::new("Goes back to capacity-scheduler.xml").gives_plain("text/plain"))
        .route_layer(Extension(Current::default()))
}

async fn show(desk: State, current: Extension<Current>) -> Result<impl IntoResponse, WebError> {
    let values = current.read(&desk).await?.written.values.clone();
    Ok(JsonReply(ConfInfo::from(values)).in_xml("configuration"))
}

async fn version(desk: State, current: Extension<Current>) -> Result<impl IntoResponse, WebError> {
    let version = current.read(&desk).await?.written.version;
    Ok(JsonReply(rooted("versionID", Text(version))).in_xml("configversion"))
}

async fn validate(
    desk: State,
    current: Extension<Current>,
    body: JsonBody<QueueChangesBody>,
) -> Result<impl IntoResponse, WebError> {
    let (changes, now) = (changes_in(body)?, current.read(&desk).await?);
    let next = judge(move || now.with(now.written.changed(&changes)?)).await?;
    let (rules, root) = (next.read.scheduling.clone(), next.read.queues.clone());
    desk.core.ask(move |cluster| cluster.check_queues(&rules, &root)).await?.map_err(refused)?;
    Ok(JsonReply(ConfInfo::from(next.written.values)).in_xml("configuration"))
}

async fn change(
    desk: State,
    caller: Caller,
    visit: Visit,
    current: Extension<Current>,
    body: JsonBody<QueueChangesBody>,
) -> Result<String, WebError> {
    let changes = changes_in(body)?;
    check_may_change(&desk, &visit, &caller, &changes).await?;
    let named = Vec::from_iter(changes.queues().map(String::as_str)).join(",");
    let audit = visit.audit("updateSchedulerConfiguration").target("AdminService");
    let (desk, current) = (desk.0, current.0);
    let warnings = audited(audit.about("QUEUENAME", format!("{named:.1000}")), async move {
        current.replace(&desk, &visit, move |now| now.with(now.written.changed(&changes)?)).await
    });
    Ok(format!("Configuration change successfully applied.{}", warnings.await?))
}

/// Apache's client asks for this change with `GET`, which any page can make a browser send, and
/// which the checks on changes let pass.
async fn format(
    desk: State,
    visit: Visit,
    current: Extension<Current>,
    method: Method,
    headers: HeaderMap,
) -> Result<String, WebError> {
    store_of(&desk)?;
    let is_browser =
        headers.get(USER_AGENT).is_some_and(|it| it.as_bytes().starts_with(b"Mozilla/"));
    if is_browser
        || method != Method::GET
        || visit.user.name == desk.settings.access.static_web_user
    {
        let why = "Formatting drops every queue change, so it takes a GET from a named user, and \
                   from no browser";
        return Err(WebError::forbidden(why));
    }
    let audit = visit.audit("formatSchedulerConfiguration").target("AdminService");
    let (desk, current) = (desk.0, current.0);
    let warnings = audited(audit, async move {
        let from_file = |now: &InForce| {
            let values = now.read.queue_values_in_files().map_err(|why| why.to_string())?;
            now.with(QueueSettings { version: now.written.version.saturating_add(1), values })
        };
        current.replace(&desk, &visit, from_file).await
    });
    Ok(format!("Configuration under store successfully formatted.{}", warnings.await?))
}

impl Current {
    async fn read(&self, desk: &Desk) -> Result<Arc<InForce>, WebError> {
        store_of(desk)?;
        let now = self.0.lock().await.get_or_insert_with(|| InForce::at_start(desk)).clone();
        // The core answers only while no other ResourceManager can have changed them.
        Ok(desk.core.ask(|_| now).await?)
    }

    /// Puts the next settings in force, and gives a line for each new thing that is odd in them.
    async fn replace(
        &self,
        desk: &Desk,
        visit: &Visit,
        next: impl FnOnce(&InForce) -> Result<InForce, String> + Send + 'static,
    ) -> Result<String, Refusal> {
        let mut current = self.0.lock().await;
        let now = current.get_or_insert_with(|| InForce::at_start(desk)).clone();
        let before = now.read.clone();
        let next = judge(move || next(&now)).await?;
        let is_durable = next.read.queue_source.store().is_some_and(|store| store.is_durable);
        if is_durable {
            visit.check_room_for("queue settings")?;
        }
        let (rules, root) = (next.read.scheduling.clone(), next.read.queues.clone());
        let kept = is_durable.then(|| next.written.clone());
        desk.core
            .ask(|cluster| cluster.change_queues(rules, root, kept))
            .await?
            .map_err(refused)?;
        tracing::info!(target: "settings", "the queue settings are at version {}", next.written.version);
        let mut warnings = String::new();
        let is_known = |new: &Finding| {
            before.findings.iter().any(|old| (&old.key, &old.message) == (&new.key, &new.message))
        };
        for finding in next.read.findings.iter().filter(|finding| !is_known(finding)) {
            tracing::warn!(target: "settings", "{finding}");
            warnings += &format!("\nWarning: {finding}");
        }
        *current = Some(Arc::new(next));
        Ok(warnings)
    }
}

impl InForce {
    fn at_start(desk: &Desk) -> Arc<Self> {
        Arc::new(Self { written: desk.settings.queue_settings(), read: desk.settings.clone() })
    }

    fn with(&self, written: QueueSettings) -> Result<Self, String> {
        let read = self.read.with_queue_settings(&written).map_err(|why| why.to_string())?;
        Ok(Self { written, read: Arc::new(read) })
    }
}

/// Reading settings may read files, and takes long if there are many queues.
async fn judge(
    read: impl FnOnce() -> Result<InForce, String> + Send + 'static,
) -> Result<InForce, Refusal> {
    tokio::task::spawn_blocking(read).await.map_err(|_| stopping())?.map_err(refused)
}

fn refused(why: impl ToString) -> Refusal {
    RefusalKind::General.because(format!("{UNCHANGED}: {}", why.to_string()))
}

fn store_of(desk: &Desk) -> Result<QueueStore, WebError> {
    desk.settings.queue_source.store().ok_or_else(|| {
        WebError::bad_request(
            "The queues are in their file alone. The capacity scheduler's can be changed here if \
             yarn.scheduler.configuration.store.class names a store",
        )
    })
}

/// A misspelt field would make a part of the change vanish.
fn changes_in(body: JsonBody<QueueChangesBody>) -> Result<QueueChanges, WebError> {
    match body.ignored.first() {
        Some(field) => Err(WebError::bad_request(format!("Bad body: {field:?} is not known"))),
        None => Ok(body.value.into()),
    }
}

async fn check_may_change(
    desk: &Desk,
    visit: &Visit,
    caller: &Caller,
    changes: &QueueChanges,
) -> Result<(), WebError> {
    let paths = Vec::from_iter(changes.queues().cloned());
    let is_for_queues = changes.global.is_empty() && !paths.is_empty();
    let mut operation = "updateSchedulerConfiguration".to_owned();
    if store_of(desk)?.trusts_queue_administrators && is_for_queues {
        match visit.call(|cluster, user| Ok(first_foreign(cluster, user, paths))).await? {
            Some(path) => operation += &format!(" for {path:?}, which it does not administer"),
            None => return Ok(()),
        }
    }
    let visitor = Visitor { user: &caller.user, address: caller.address.ip(), proof: Proof::Login };
    Ok(desk.gate.admit(visitor, Rule::Administer, &operation).await?)
}

/// The first queue that the user does not administer. A new one counts as the nearest above it.
fn first_foreign(cluster: &Cluster, user: &User, paths: Vec<String>) -> Option<String> {
    let rights = cluster.queue_rights(user);
    let own = rights.iter().filter(|of| of.rights.contains(&QueueAccess::Administer));
    let own = BTreeSet::from_iter(own.map(|of| of.queue.as_str()));
    paths.into_iter().find(|path| {
        let mut lineage = successors(Some(path.as_str()), |path| Some(path.rsplit_once('.')?.0));
        !lineage.any(|queue| own.contains(queue))
    })
}
