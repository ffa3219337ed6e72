//! The routes of a server. A route cannot be declared without the rule for who may call it.

use std::convert::Infallible;
use std::sync::{Arc, PoisonError, RwLock};

use axum::Router;
use axum::extract::Request;
use axum::handler::Handler;
use axum::http::{Method, StatusCode, Uri};
use axum::middleware::from_fn_with_state;
use axum::response::IntoResponse;
use axum::routing::{self, MethodRouter};
use ironwool_model::Rule;
use tower_layer::Layer;
use tower_service::Service;

use crate::admission::admit;
use crate::caller::Caller;
use crate::{About, WebError};

/// One line of a [`Table`].
#[derive(Clone, Debug)]
pub struct Route {
    /// `None` stands for every method.
    pub method: Option<Method>,
    /// With its `{parameters}`.
    pub path: String,
    /// Who may call it.
    pub rule: Rule,
    pub(crate) about: Option<About>,
}

/// Routes whose handlers still need the state `S`.
#[derive(Clone, Debug)]
#[must_use]
pub struct Table<S = ()> {
    router: Router<S>,
    routes: Vec<Route>,
}

impl<S: Clone + Send + Sync + 'static> Default for Table<S> {
    fn default() -> Self {
        Self::new()
    }
}

macro_rules! methods {
    ($($(#[$doc:meta])* $name:ident = $method:expr;)+) => {$(
        $(#[$doc])*
        pub fn $name<T: 'static>(self, path: &str, rule: Rule, handler: impl Handler<T, S>) -> Self {
            self.add(Route { method: $method, path: path.to_owned(), rule, about: None }, routing::$name(handler))
        }
    )+};
}

impl<S: Clone + Send + Sync + 'static> Table<S> {
    /// A table without routes.
    pub fn new() -> Self {
        Self { router: Router::new(), routes: Vec::new() }
    }

    methods! {
        /// Serves `GET` and `HEAD`.
        get = Some(Method::GET);
        /// Serves `POST`.
        post = Some(Method::POST);
        /// Serves `PUT`.
        put = Some(Method::PUT);
        /// Serves `DELETE`.
        delete = Some(Method::DELETE);
        /// Serves every method.
        any = None;
    }

    fn add(mut self, route: Route, handler: MethodRouter<S>) -> Self {
        let guarded = handler.layer(from_fn_with_state(route.rule, admit));
        self.router = self.router.route(&route.path, guarded);
        self.routes.push(route);
        self
    }

    /// Describes the latest route, for [`Table::with_openapi`].
    pub fn about(mut self, about: About) -> Self {
        if let Some(route) = self.routes.last_mut() {
            route.about = Some(about);
        }
        self
    }

    /// Adds the routes of `other`.
    pub fn merge(mut self, other: Self) -> Self {
        self.routes.extend(other.routes);
        Self { router: self.router.merge(other.router), ..self }
    }

    /// Adds the routes of `other` below `prefix`.
    pub fn nest(mut self, prefix: &str, other: Self) -> Self {
        self.routes.extend(other.routes.into_iter().map(|route| {
            let rest = if route.path == "/" { "" } else { &route.path };
            Route { path: format!("{prefix}{rest}"), ..route }
        }));
        Self { router: self.router.nest(prefix, other.router), ..self }
    }

    /// Wraps the routes so far. The layer runs outside their check, so it must disclose nothing.
    pub fn route_layer<L>(self, layer: L) -> Self
    where
        L: Layer<routing::Route> + Clone + Send + Sync + 'static,
        L::Service: Service<Request, Error = Infallible> + Clone + Send + Sync + 'static,
        <L::Service as Service<Request>>::Response: IntoResponse + 'static,
        <L::Service as Service<Request>>::Future: Send + 'static,
    {
        Self { router: self.router.route_layer(layer), ..self }
    }

    /// Gives the handlers their state.
    pub fn with_state<Next>(self, state: S) -> Table<Next> {
        Table { router: self.router.with_state(state), routes: self.routes }
    }

    /// Every route, in the order of declaration.
    pub fn routes(&self) -> &[Route] {
        &self.routes
    }
}

/// What a server answers with. Clones share it, so it can be replaced while the server runs.
#[derive(Clone, Debug)]
pub struct Routes(Arc<RwLock<Router>>);

impl Routes {
    /// Requests under way finish with the old table.
    pub fn replace(&self, table: Table) {
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = with_fallbacks(table);
    }

    pub(crate) fn router(&self) -> Router {
        self.0.read().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

impl From<Table> for Routes {
    fn from(table: Table) -> Self {
        Self(Arc::new(RwLock::new(with_fallbacks(table))))
    }
}

fn with_fallbacks(table: Table) -> Router {
    table.router.fallback(no_such_path).method_not_allowed_fallback(other_method)
}

async fn no_such_path(_admitted: Caller, uri: Uri) -> WebError {
    WebError::not_found(format!("Nothing is served at {}", uri.path()))
}

/// Hadoop's Java clients authenticate with `OPTIONS` before each request, and give up unless it succeeds.
async fn other_method(_admitted: Caller, method: Method, uri: Uri) -> Result<(), WebError> {
    if method == Method::OPTIONS {
        return Ok(());
    }
    let why = format!("{method} is not served at {}", uri.path());
    Err(WebError::with_status(StatusCode::METHOD_NOT_ALLOWED, why))
}
