//! The node's pages, at Apache's addresses, and the routes that only their scripts read.

use std::sync::Arc;

use axum::extract::Path;
use axum::response::{IntoResponse, Redirect, Response};
use ironwool_model::{ApplicationId, ContainerId, Resource, Rule};
use ironwool_nm_core::ContainerView;
use ironwool_web::{Banner, Caller, JsonReply, Page, Table, WebError, parse};
use serde_json::{Value, json};

use super::{State, Web};

const NODE: &str = "Node";

pub(super) fn routes() -> Table<Arc<Web>> {
    Table::new()
        .get("/", Rule::Public, async || Redirect::temporary("/node"))
        .get("/node", Rule::Read, node)
        .get("/node/", Rule::Read, node)
        .get("/node/node", Rule::Read, node)
        .get("/node/allApplications", Rule::Read, node)
        .get("/node/allContainers", Rule::Read, node)
        .get("/node/application/{id}", Rule::Read, application)
        .get("/node/container/{id}", Rule::Read, container)
        .get("/ironwool/pages/node", Rule::Read, condition)
        .get("/ironwool/pages/logs/{id}", Rule::View, logs)
}

impl Web {
    /// The ResourceManager's web server, to put before a path. A standby leads on to the active one.
    pub(super) fn cluster_url(&self) -> Option<String> {
        self.node.settings.rm_web.as_ref().map(|address| format!("//{address}"))
    }

    pub(super) fn page(&self, viewer: &str, script: &'static str, title: impl ToString) -> Page {
        let cluster = self.cluster_url();
        let mut sections = vec![(NODE, "/node".to_owned())];
        sections.extend(cluster.as_ref().map(|url| ("Cluster", format!("{url}/cluster"))));
        let banner = Banner { daemon: "NodeManager", sections, viewer: viewer.to_owned() };
        let page = Page::new(banner, script, title).fact("node", &self.node.id);
        page.fact("cluster", cluster.unwrap_or_default())
    }
}

async fn node(web: State, caller: Caller) -> Result<Response, WebError> {
    let plain = "<p>This page needs scripts. <a href=\"/ws/v1/node/info\">Its data</a> do not.</p>";
    web.page(&caller.user, "worker", &web.node.id).within(NODE).finish(plain)
}

async fn application(
    web: State,
    caller: Caller,
    Path(id): Path<String>,
) -> Result<Response, WebError> {
    let page = web.page(&caller.user, "worker", &id).within(NODE);
    match parse::<ApplicationId>(&id) {
        Ok(id) => page.fact("application", id).finish(&format!(
            "<p>This page needs scripts. <a href=\"/ws/v1/node/apps/{id}\">Its data</a> do not.</p>"
        )),
        Err(error) => Ok(page.failed(&error)),
    }
}

/// A container has a row on its application's page.
async fn container(Path(id): Path<String>) -> Result<Redirect, WebError> {
    let id: ContainerId = parse(&id)?;
    Ok(Redirect::temporary(&format!("/node/application/{}#{id}", id.application())))
}

async fn condition(web: State) -> Result<impl IntoResponse, WebError> {
    let facts = web
        .node
        .core
        .ask(|node| (node.capacity().clone(), node.used(), node.health(), node.containers()));
    let (capacity, granted, health, containers) = facts.await?;
    let amounts = |resource: &Resource| resource.amounts().collect::<Value>();
    Ok(JsonReply(json!({
        "started": web.node.started.0,
        "version": env!("CARGO_PKG_VERSION"),
        "isHealthy": health.healthy,
        "health": health.report,
        "healthChecked": health.checked.0,
        "capacity": amounts(&capacity),
        "granted": amounts(&granted),
        "containers": Vec::from_iter(containers.iter().map(container_row)),
    })))
}

fn container_row(ContainerView { status, user, stage }: &ContainerView) -> Value {
    let figure = |name| status.attributes.get(name).and_then(|text| text.parse::<u32>().ok());
    let size = status.resource.clone().unwrap_or_default();
    json!({
        "id": status.id.to_string(),
        "user": &**user,
        "stage": stage,
        "memoryMb": size.memory_mb,
        "vcores": size.vcores,
        "usedMb": figure("MEMORY_USED_MB"),
        "peakMb": figure("MEMORY_PEAK_MB"),
    })
}

/// Unlike Apache's route, it never leads to another server, which a script could not follow.
async fn logs(
    web: State,
    caller: Caller,
    Path(id): Path<String>,
) -> Result<impl IntoResponse, WebError> {
    let id = parse(&id)?;
    let files = match web.log_files(&caller, id).await {
        Err(error) if error.status() == axum::http::StatusCode::NOT_FOUND => Vec::new(),
        files => files?,
    };
    let files = files.iter().map(|file| json!({ "name": file.name, "size": file.size_bytes }));
    let is_running = web.node.core.ask(move |node| node.is_live(id)).await?;
    Ok(JsonReply(json!({ "files": Vec::from_iter(files), "isRunning": is_running })))
}
