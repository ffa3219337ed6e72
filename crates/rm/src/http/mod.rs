//! The ResourceManager's web server: Apache's REST resources under `/ws/v1/cluster`, and the
//! applications' pages.

mod applications;
mod attempts;
mod changes;
mod cluster;
mod delegation;
mod filter;
mod labels;
mod listing;
mod own;
mod pages;
mod proxy;
mod queue_changes;
mod reservations;
mod resources;
mod staging;
mod standby;

use std::io;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use ironwool_access::Gate;
use ironwool_model::Rule;
use ironwool_settings::RmSettings;
use ironwool_web::{Caller, Options, Routes, Security, Server, Table, WebError};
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
    tokens: std::sync::Arc<delegation::Verifier>,
}

impl Pages {
    /// A standby's.
    pub(crate) fn new(
        settings: &RmSettings,
        gate: Gate,
        view: watch::Receiver<View>,
        monitoring: Table,
    ) -> Self {
        let lasting = staging::routes(settings).merge(monitoring);
        let standby = standby::routes(settings, view).merge(lasting.clone());
        let static_user = settings.access.static_web_user.clone();
        let options = Options { static_user, gate, ..Options::default() };
        let tokens = std::sync::Arc::new(delegation::Verifier::default());
        let takes_tokens = settings.security.kerberos && settings.renewer.tokens_on_http;
        let delegation_tokens = takes_tokens.then(|| tokens.clone() as _);
        let options = Options { delegation_tokens, ..options };
        Self { shown: standby.clone().into(), standby, lasting, tokens, options }
    }

    pub(crate) fn serve(&self, listener: TcpListener, security: Security) -> io::Result<Server> {
        Server::serve(listener, self.shown.clone(), Options { security, ..self.options.clone() })
    }

    pub(crate) fn show_standby(&self) {
        self.tokens.ask(None);
        self.shown.replace(self.standby.clone());
    }

    pub(crate) fn show_active(&self, desk: Desk) {
        self.tokens.ask(Some(desk.core.clone()));
        let table = Table::new()
            .nest("/ws/v1/cluster", routes())
            .get("/isActive", Rule::Public, cluster::is_active)
            .with_state(desk.clone())
            .merge(self.lasting.clone())
            .merge(pages::routes(desk.clone()))
            .merge(own::routes(&desk))
            .merge(proxy::routes(desk))
            .with_openapi("Ironwool's ResourceManager");
        self.shown.replace(table);
    }
}

fn routes() -> Table<Desk> {
    resources::routes()
        .merge(labels::routes())
        .merge(delegation::routes())
        .merge(queue_changes::routes())
        .nest("/reservation", reservations::routes())
}

impl FromRequestParts<Desk> for Visit {
    type Rejection = WebError;

    async fn from_request_parts(parts: &mut Parts, desk: &Desk) -> Result<Self, WebError> {
        let caller = Caller::from_request_parts(parts, desk).await?;
        Ok(desk.visit(&caller.user, caller.address.ip()).await)
    }
}
