//! The ResourceManager's web server: Apache's REST resources under `/ws/v1/cluster`, and the
//! applications' pages.

mod applications;
mod attempts;
mod changes;
mod cluster;
mod filter;
mod labels;
mod pages;
mod proxy;
mod reservations;
mod staging;
mod standby;

use std::io;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use ironwool_access::Gate;
use ironwool_model::Rule;
use ironwool_settings::RmSettings;
use ironwool_web::{Caller, Options, Routes, Server, Table, WebError};
use tokio::net::TcpListener;
use tokio::sync::watch;

use crate::desk::{Desk, Visit};
use crate::seat::View;

type State = axum::extract::State<Desk>;

/// What the web port shows, which changes with the part that the ResourceManager plays.
pub(crate) struct Pages {
    shown: Routes,
    standby: Table,
    /// What outlasts a term: monitoring, and staged files, which nodes go on fetching.
    lasting: Table,
    options: Options,
}

impl Pages {
    /// A standby's.
    pub(crate) fn new(
        settings: &RmSettings,
        gate: Gate,
        view: watch::Receiver<View>,
        monitoring: Table,
    ) -> Self {
        let lasting = staging::routes(&settings.staging).merge(monitoring);
        let standby = standby::routes(settings, view).merge(lasting.clone());
        let static_user = settings.access.static_web_user.clone();
        let options = Options { static_user, gate, ..Options::default() };
        Self { shown: standby.clone().into(), standby, lasting, options }
    }

    pub(crate) fn serve(&self, listener: TcpListener) -> io::Result<Server> {
        Server::serve(listener, self.shown.clone(), self.options.clone())
    }

    pub(crate) fn show_standby(&self) {
        self.shown.replace(self.standby.clone());
    }

    pub(crate) fn show_active(&self, desk: Desk) {
        let table = Table::new()
            .nest("/ws/v1/cluster", routes())
            .get("/isActive", Rule::Public, cluster::is_active)
            .with_state(desk.clone())
            .merge(self.lasting.clone())
            .merge(pages::routes(desk.clone()))
            .merge(proxy::routes(desk));
        self.shown.replace(table);
    }
}

fn routes() -> Table<Desk> {
    Table::new()
        .get("/", Rule::Read, cluster::info)
        .get("/info", Rule::Read, cluster::info)
        .merge(labels::routes())
        .get("/metrics", Rule::Read, cluster::metrics)
        .get("/scheduler", Rule::Read, cluster::scheduler)
        .get("/nodes", Rule::Read, cluster::nodes)
        .get("/nodes/{node}", Rule::Read, cluster::node)
        .get("/queues/{queue}/access", Rule::Read, cluster::queue_access)
        .post("/containers/{id}/signal/{signal}", Rule::Modify, changes::signal)
        .nest("/reservation", reservations::routes())
        .get("/appstatistics", Rule::Read, applications::statistics)
        .get("/apps", Rule::Read, applications::list)
        .post("/apps", Rule::Submit, changes::submit)
        .post("/apps/new-application", Rule::Submit, changes::new_application)
        .get("/apps/{id}", Rule::Read, applications::one)
        .get("/apps/{id}/why", Rule::View, applications::why)
        .get("/apps/{id}/state", Rule::Read, applications::state)
        .put("/apps/{id}/state", Rule::Modify, changes::state)
        .get("/apps/{id}/queue", Rule::Read, applications::queue)
        .put("/apps/{id}/queue", Rule::Modify, changes::queue)
        .get("/apps/{id}/priority", Rule::Read, applications::priority)
        .put("/apps/{id}/priority", Rule::Modify, changes::priority)
        .get("/apps/{id}/timeouts", Rule::Read, applications::timeouts)
        .get("/apps/{id}/timeouts/{type}", Rule::Read, applications::timeout)
        .put("/apps/{id}/timeout", Rule::Modify, changes::timeout)
        .get("/apps/{id}/appattempts", Rule::View, attempts::list)
        .get("/apps/{id}/appattempts/{attempt}", Rule::View, attempts::one)
        .get("/apps/{id}/appattempts/{attempt}/containers", Rule::View, attempts::containers)
        .get(
            "/apps/{id}/appattempts/{attempt}/containers/{container}",
            Rule::View,
            attempts::container,
        )
}

impl FromRequestParts<Desk> for Visit {
    type Rejection = WebError;

    async fn from_request_parts(parts: &mut Parts, desk: &Desk) -> Result<Self, WebError> {
        let caller = Caller::from_request_parts(parts, desk).await?;
        Ok(desk.visit(&caller.user, caller.address.ip()).await)
    }
}
