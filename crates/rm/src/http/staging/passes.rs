//! How nodes get at private files. A node shows its own ticket and names the job's user, and gets a
//! pass for one file. Only the pass reaches the process that downloads, which may be that user's.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::response::IntoResponse;
use ironwool_kerberos::{Principal, with_host};
use ironwool_model::Rule;
use ironwool_settings::SecuritySettings;
use ironwool_web::{About, Authentication, Caller, JsonBody, JsonReply, Table, WebError};
use serde::Deserialize;
use serde_json::{Value, json};

use super::area::Area;
use super::{FilePath, reply_with};

#[derive(Deserialize)]
struct Wish {
    id: String,
    user: String,
}

pub(super) fn routes(security: &SecuritySettings) -> Table<Arc<Area>> {
    let nodes = security.node_manager.principal.clone();
    let grant = move |State(area): State<Arc<Area>>, caller: Caller, wish: JsonBody<Wish>| {
        std::future::ready(grant(&area, nodes.as_deref(), &caller, &wish.value))
    };
    Table::new()
        .post("/ironwool/v1/passes", Rule::Node, grant)
        .about(About::new("Gives a node a pass for a staged file").gives_plain("application/json"))
        .get("/ironwool/v1/passes/{pass}/{name}", Rule::Public, download)
        .about(About::new("A staged file, by its pass").gives_plain("application/octet-stream"))
}

fn grant(
    area: &Area,
    nodes: Option<&str>,
    caller: &Caller,
    wish: &Wish,
) -> Result<JsonReply<Value>, WebError> {
    let is_node = match (&caller.authentication, nodes) {
        (Authentication::Kerberos { principal }, Some(nodes)) => fits(nodes, principal),
        _ => false,
    };
    if !is_node {
        let why =
            "Only a node gets a pass: see yarn.nodemanager.principal in the ResourceManager's site";
        return Err(WebError::forbidden(why));
    }
    Ok(JsonReply(json!({ "pass": area.pass(&wish.id, &wish.user)? })))
}

/// `_HOST` stands for any host. The pattern must have its realm.
fn fits(pattern: &str, principal: &str) -> bool {
    let host = Principal::parse(principal).ok().and_then(|parts| parts.host);
    with_host(pattern, host.unwrap_or_default()) == principal
}

async fn download(
    State(area): State<Arc<Area>>,
    Path((pass, _)): FilePath,
) -> Result<impl IntoResponse, WebError> {
    area.open_with_pass(&pass).map(reply_with)
}
