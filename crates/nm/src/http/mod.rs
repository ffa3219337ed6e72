//! The node's web server: Apache's REST resources and log pages, and a route that follows a log.

mod access;
mod log_page;
mod log_routes;
mod log_stream;
mod moved;
mod pages;
mod resources;
mod rest;

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use axum::http::StatusCode;
use axum::middleware::map_response_with_state;
use ironwool_access::Gate;
use ironwool_model::Rule;
use ironwool_web::{About, Document, Options, Security, Server, Table, WebError};
use ironwool_wire::rest::ContainerLogsInfo;
use tokio::net::TcpListener;

use crate::driver::Stopped;
use crate::handle::NodeHandle;
use crate::log_files::LogDisks;

const FRAMED: &[(&str, &str)] = &[
    ("size", "So many of its first bytes, or if negative its last"),
    ("format", "text or octet-stream"),
];
const RAW: &[(&str, &str)] =
    &[("offset", "Where to begin"), ("follow", "With true, it goes on until the container ends")];

/// What every route has.
struct Web {
    node: NodeHandle,
    gate: Gate,
    disks: LogDisks,
}

type State = axum::extract::State<Arc<Web>>;

pub(crate) fn serve(
    listener: TcpListener,
    security: Security,
    node: NodeHandle,
    monitoring: Table,
) -> io::Result<Server> {
    let settings = &node.settings;
    let static_user = settings.access.static_web_user.clone();
    let (gate, disks) = (Gate::new(&settings.access), LogDisks::of_node(node.disks.clone()));
    let table = routes(Arc::new(Web { node, gate: gate.clone(), disks }));
    Server::serve(
        listener,
        table.merge(monitoring).with_openapi("Ironwool's NodeManager"),
        Options { static_user, gate, security, ..Options::default() },
    )
}

fn routes(web: Arc<Web>) -> Table {
    let files = Document::field::<ContainerLogsInfo>("containerLogsInfoes", "containerLogsInfo");
    let framed =
        About::new("A log, as `yarn logs` prints it").query(FRAMED).gives_plain("text/plain");
    let ids = Document::json::<BTreeMap<String, Vec<String>>>();
    let logs = Table::new()
        .get("/ws/v1/node/containers/{id}/logs", Rule::View, log_routes::files)
        .about(About::new("A container's log files").gives(files))
        .get("/ws/v1/node/containers/{id}/logs/{file}", Rule::View, log_routes::framed)
        .about(framed)
        .get("/ws/v1/node/containerlogs/{id}/{file}", Rule::View, log_routes::framed)
        .about(framed)
        .route_layer(map_response_with_state(web.clone(), moved::route));
    let log_pages = Table::new()
        .get("/node/containerlogs/{id}/{user}", Rule::View, log_page::files)
        .get("/node/containerlogs/{id}/{user}/", Rule::View, log_page::files)
        .get("/node/containerlogs/{id}/{user}/{file}", Rule::View, log_page::file)
        .get("/node/containerlogs/{id}/{user}/{file}/", Rule::View, log_page::file)
        .route_layer(map_response_with_state(web.clone(), moved::page));
    Table::new()
        .get("/ironwool/v1/applications/{id}/containers", Rule::View, log_routes::containers)
        .about(About::new("The containers that have logs here").gives(ids))
        .get("/ironwool/v1/containers/{id}/logs/{file}", Rule::View, log_routes::raw)
        .about(About::new("A log's bytes").query(RAW).gives_plain("application/octet-stream"))
        .merge(rest::routes())
        .merge(logs)
        .merge(log_pages)
        .merge(pages::routes())
        .with_state(web)
        .merge(ironwool_web::assets())
}

impl From<Stopped> for WebError {
    fn from(stopped: Stopped) -> Self {
        Self::with_status(StatusCode::SERVICE_UNAVAILABLE, stopped)
    }
}
