//! The node's web server: Apache's REST resources and log pages, and a route that follows a log.

mod access;
mod log_page;
mod log_routes;
mod log_stream;
mod moved;
mod resources;

use std::io;
use std::sync::Arc;

use axum::Router;
use axum::http::StatusCode;
use axum::middleware::map_response_with_state;
use axum::routing::get;
use ironwool_web::{Options, Server, WebError};
use tokio::net::TcpListener;

use self::access::Access;
use crate::driver::Stopped;
use crate::handle::NodeHandle;
use crate::log_files::LogDisks;

/// What every route has.
struct Web {
    node: NodeHandle,
    access: Access,
    disks: LogDisks,
}

type State = axum::extract::State<Arc<Web>>;

pub(crate) fn serve(listener: TcpListener, node: NodeHandle) -> io::Result<Server> {
    let settings = &node.settings;
    let static_user = settings.access.static_web_user.clone();
    let (access, disks) = (Access::new(&settings.access), LogDisks::new(&settings.log_dirs));
    let router = routes(Arc::new(Web { node, access, disks }));
    Server::serve(listener, router, Options { static_user, ..Options::default() })
}

fn routes(web: Arc<Web>) -> Router {
    let logs = Router::new()
        .route("/ws/v1/node/containers/{id}/logs", get(log_routes::files))
        .route("/ws/v1/node/containers/{id}/logs/{file}", get(log_routes::framed))
        .route("/ws/v1/node/containerlogs/{id}/{file}", get(log_routes::framed))
        .route_layer(map_response_with_state(web.clone(), moved::route));
    let pages = Router::new()
        .route("/node/containerlogs/{id}/{user}", get(log_page::files))
        .route("/node/containerlogs/{id}/{user}/", get(log_page::files))
        .route("/node/containerlogs/{id}/{user}/{file}", get(log_page::file))
        .route("/node/containerlogs/{id}/{user}/{file}/", get(log_page::file))
        .route_layer(map_response_with_state(web.clone(), moved::page));
    Router::new()
        .route("/ws/v1/node", get(resources::info))
        .route("/ws/v1/node/info", get(resources::info))
        .route("/ws/v1/node/apps", get(resources::applications))
        .route("/ws/v1/node/apps/{id}", get(resources::application))
        .route("/ws/v1/node/containers", get(resources::containers))
        .route("/ws/v1/node/containers/{id}", get(resources::container))
        .route("/ironwool/v1/applications/{id}/containers", get(log_routes::containers))
        .route("/ironwool/v1/containers/{id}/logs/{file}", get(log_routes::raw))
        .merge(logs)
        .merge(pages)
        .with_state(web)
}

impl From<Stopped> for WebError {
    fn from(stopped: Stopped) -> Self {
        Self::with_status(StatusCode::SERVICE_UNAVAILABLE, stopped)
    }
}
