//! The ResourceManager's web server: Apache's REST resources under `/ws/v1/cluster`, and the
//! applications' pages.

mod application_page;
mod applications;
mod attempts;
mod changes;
mod cluster;
mod cluster_page;
mod filter;
mod labels;
mod proxy;
mod reservations;
mod staging;
mod standby;

use std::io;

use axum::Router;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::routing::{get, post, put};
use ironwool_settings::RmSettings;
use ironwool_web::{Caller, Options, Routes, Server, WebError};
use tokio::net::TcpListener;
use tokio::sync::watch;

use crate::desk::{Desk, Visit};
use crate::seat::View;

type State = axum::extract::State<Desk>;

/// What the web port shows, which changes with the part that the ResourceManager plays.
pub(crate) struct Pages {
    shown: Routes,
    standby: Router,
    /// It outlasts a term, since nodes go on fetching the files of jobs that were staged here.
    staging: Router,
    static_user: String,
}

impl Pages {
    /// A standby's.
    pub(crate) fn new(settings: &RmSettings, view: watch::Receiver<View>) -> Self {
        let staging = staging::routes(&settings.staging);
        let standby = standby::routes(settings, view).merge(staging.clone());
        let static_user = settings.access.static_web_user.clone();
        Self { shown: standby.clone().into(), standby, staging, static_user }
    }

    pub(crate) fn serve(&self, listener: TcpListener) -> io::Result<Server> {
        let options = Options { static_user: self.static_user.clone(), ..Options::default() };
        Server::serve(listener, self.shown.clone(), options)
    }

    pub(crate) fn show_standby(&self) {
        self.shown.replace(self.standby.clone());
    }

    pub(crate) fn show_active(&self, desk: Desk) {
        let router = Router::new()
            .nest("/ws/v1/cluster", routes())
            .route("/cluster", get(cluster_page::show))
            .route("/cluster/app/{id}", get(application_page::show))
            .route("/isActive", get(cluster::is_active))
            .with_state(desk.clone())
            .merge(self.staging.clone())
            .merge(proxy::routes(desk));
        self.shown.replace(router);
    }
}

fn routes() -> Router<Desk> {
    Router::new()
        .route("/", get(cluster::info))
        .route("/info", get(cluster::info))
        .merge(labels::routes())
        .route("/metrics", get(cluster::metrics))
        .route("/scheduler", get(cluster::scheduler))
        .route("/nodes", get(cluster::nodes))
        .route("/nodes/{node}", get(cluster::node))
        .route("/queues/{queue}/access", get(cluster::queue_access))
        .route("/containers/{id}/signal/{signal}", post(changes::signal))
        .nest("/reservation", reservations::routes())
        .route("/appstatistics", get(applications::statistics))
        .route("/apps", get(applications::list).post(changes::submit))
        .route("/apps/new-application", post(changes::new_application))
        .route("/apps/{id}", get(applications::one))
        .route("/apps/{id}/why", get(applications::why))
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
