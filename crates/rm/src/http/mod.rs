//! The ResourceManager's web server: Apache's REST resources under `/ws/v1/cluster`, and the
//! applications' pages.

mod application_page;
mod applications;
mod attempts;
mod changes;
mod cluster;
mod cluster_page;
mod filter;
mod proxy;
mod staging;

use std::io;

use axum::Router;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::routing::{get, post, put};
use ironwool_web::{Caller, Options, Server, WebError};
use tokio::net::TcpListener;

use crate::desk::{Desk, Visit};

type State = axum::extract::State<Desk>;

pub(crate) fn serve(listener: TcpListener, desk: Desk) -> io::Result<Server> {
    let static_user = desk.settings.access.static_web_user.clone();
    let router = Router::new()
        .nest("/ws/v1/cluster", routes())
        .route("/cluster", get(cluster_page::show))
        .route("/cluster/app/{id}", get(application_page::show))
        .with_state(desk.clone())
        .merge(staging::routes(&desk.settings.staging))
        .merge(proxy::routes(desk));
    Server::serve(listener, router, Options { static_user, ..Options::default() })
}

fn routes() -> Router<Desk> {
    Router::new()
        .route("/", get(cluster::info))
        .route("/info", get(cluster::info))
        .route("/metrics", get(cluster::metrics))
        .route("/nodes", get(cluster::nodes))
        .route("/nodes/{node}", get(cluster::node))
        .route("/queues/{queue}/access", get(cluster::queue_access))
        .route("/containers/{id}/signal/{signal}", post(changes::signal))
        .route("/appstatistics", get(applications::statistics))
        .route("/apps", get(applications::list).post(changes::submit))
        .route("/apps/new-application", post(changes::new_application))
        .route("/apps/{id}", get(applications::one))
        .route("/apps/{id}/state", get(applications::state).put(changes::state))
        .route("/apps/{id}/queue", get(applications::queue).put(changes::queue))
        .route("/apps/{id}/priority", get(applications::priority).put(changes::priority))
        .route("/apps/{id}/timeouts", get(applications::timeouts))
        .route("/apps/{id}/timeouts/{type}", get(applications::timeout))
        .route("/apps/{id}/timeout", put(changes::timeout))
        .route("/apps/{id}/appattempts", get(attempts::list))
        .route("/apps/{id}/appattempts/{attempt}", get(attempts::one))
        .route("/apps/{id}/appattempts/{attempt}/containers", get(attempts::containers))
        .route("/apps/{id}/appattempts/{attempt}/containers/{container}", get(attempts::container))
}

impl FromRequestParts<Desk> for Visit {
    type Rejection = WebError;

    async fn from_request_parts(parts: &mut Parts, desk: &Desk) -> Result<Self, WebError> {
        let caller = Caller::from_request_parts(parts, desk).await?;
        Ok(desk.visit(&caller.user, caller.address.ip()).await)
    }
}
