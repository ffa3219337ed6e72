//! The node's web server: Apache's REST resources and log pages, and a route that follows a log.

mod access;
mod log_page;
mod log_routes;
mod log_stream;
mod moved;
mod pages;
mod resources;

use std::io;
use std::sync::Arc;

use axum::http::StatusCode;
use axum::middleware::map_response_with_state;
use ironwool_access::Gate;
use ironwool_model::Rule;
use ironwool_web::{Options, Server, Table, WebError};
use tokio::net::TcpListener;

use crate::driver::Stopped;
use crate::handle::NodeHandle;
use crate::log_files::LogDisks;

/// What every route has.
struct Web {
    node: NodeHandle,
    gate: Gate,
    disks: LogDisks,
}

type State = axum::extract::State<Arc<Web>>;

pub(crate) fn serve(listener: TcpListener, node: NodeHandle) -> io::Result<Server> {
    let settings = &node.settings;
    let static_user = settings.access.static_web_user.clone();
    let (gate, disks) = (Gate::new(&settings.access), LogDisks::new(&settings.log_dirs));
    let table = routes(Arc::new(Web { node, gate: gate.clone(), disks }));
    Server::serve(listener, table, Options { static_user, gate, ..Options::default() })
}

fn routes(web: Arc<Web>) -> Table {
    let logs = Table::new()
        .get("/ws/v1/node/containers/{id}/logs", Rule::View, log_routes::files)
        .get("/ws/v1/node/containers/{id}/logs/{file}", Rule::View, log_routes::framed)
        .get("/ws/v1/node/containerlogs/{id}/{file}", Rule::View, log_routes::framed)
        .route_layer(map_response_with_state(web.clone(), moved::route));
    let log_pages = Table::new()
        .get("/node/containerlogs/{id}/{user}", Rule::View, log_page::files)
        .get("/node/containerlogs/{id}/{user}/", Rule::View, log_page::files)
        .get("/node/containerlogs/{id}/{user}/{file}", Rule::View, log_page::file)
        .get("/node/containerlogs/{id}/{user}/{file}/", Rule::View, log_page::file)
        .route_layer(map_response_with_state(web.clone(), moved::page));
    Table::new()
        .get("/ws/v1/node", Rule::Read, resources::info)
        .get("/ws/v1/node/info", Rule::Read, resources::info)
        .get("/ws/v1/node/apps", Rule::Read, resources::applications)
        .get("/ws/v1/node/apps/{id}", Rule::Read, resources::application)
        .get("/ws/v1/node/containers", Rule::Read, resources::containers)
        .get("/ws/v1/node/containers/{id}", Rule::Read, resources::container)
        .get("/ironwool/v1/applications/{id}/containers", Rule::View, log_routes::containers)
        .get("/ironwool/v1/containers/{id}/logs/{file}", Rule::View, log_routes::raw)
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
