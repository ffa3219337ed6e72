//! The ResourceManager's pages, at Apache's addresses, and the routes that only their scripts read.

mod application;
mod archive;
mod documents;
mod history;
mod nodes;
mod queues;

use axum::extract::Path;
use axum::response::Redirect;
use ironwool_model::{ApplicationId, AttemptId, ContainerId, Resource, Rule};
use ironwool_web::{Table, WebError, parse};
use serde_json::Value;

use self::history::History;
use crate::desk::Desk;

/// It also starts the history, which lasts as long as the core.
pub(super) fn routes(desk: Desk) -> Table {
    let history = History::start(desk.core.clone());
    let usage = move |desk, query| history::usage(history.clone(), desk, query);
    let data = Table::new()
        .get("/usage", Rule::Read, usage)
        .get("/queues", Rule::Read, queues::tree)
        .get("/nodes", Rule::Read, nodes::all)
        .get("/nodes/{id}", Rule::Read, nodes::one)
        .get("/applications/{id}", Rule::View, application::details)
        .get("/archive/{id}", Rule::View, archive::nodes)
        .get("/archive/{id}/{node}", Rule::View, archive::containers)
        .get("/archive/{id}/{node}/{container}/{file}", Rule::View, archive::log);
    Table::new()
        .get("/", Rule::Public, async || Redirect::temporary("/cluster"))
        .get("/cluster", Rule::Read, documents::overview)
        .get("/cluster/", Rule::Read, documents::overview)
        .get("/cluster/cluster", Rule::Read, documents::overview)
        .get("/cluster/apps", Rule::Read, documents::applications)
        .get("/cluster/apps/{state}", Rule::Read, documents::applications)
        .get("/cluster/app/{id}", Rule::View, documents::application)
        .get("/cluster/app/{id}/", Rule::View, documents::application)
        .get("/cluster/app/{id}/logs", Rule::View, documents::archive)
        .get("/cluster/appattempt/{id}", Rule::Read, attempt)
        .get("/cluster/container/{id}", Rule::Read, container)
        .get("/cluster/scheduler", Rule::Read, documents::queues)
        .get("/cluster/nodes", Rule::Read, documents::nodes)
        .get("/cluster/nodes/{state}", Rule::Read, documents::nodes)
        .get("/cluster/nodelabels", Rule::Read, documents::nodes)
        .get("/cluster/node/{id}", Rule::Read, documents::node)
        .nest("/ironwool/pages", data)
        .with_state(desk)
        .merge(ironwool_web::assets())
}

async fn attempt(Path(id): Path<String>) -> Result<Redirect, WebError> {
    let id: AttemptId = parse(&id)?;
    Ok(row_of(id.application, id))
}

async fn container(Path(id): Path<String>) -> Result<Redirect, WebError> {
    let id: ContainerId = parse(&id)?;
    Ok(row_of(id.application(), id))
}

/// Attempts and containers have a row on their application's page, and no page of their own.
fn row_of(application: ApplicationId, id: impl std::fmt::Display) -> Redirect {
    Redirect::temporary(&format!("/cluster/app/{application}#{id}"))
}

fn amounts(resource: &Resource) -> Value {
    resource.amounts().collect()
}
