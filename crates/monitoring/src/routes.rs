//! The routes that monitoring calls. A standby serves them too.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::http::header::{ACCEPT, CONTENT_TYPE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use ironwool_model::Rule;
use ironwool_settings::MonitoringSettings;
use ironwool_web::{Query, Table, WebError};
use tokio::time::timeout;

use crate::{Monitor, Readings, conf, exposition, jmx};

/// How long a daemon's core has to answer before it counts as stuck.
const PATIENCE: Duration = Duration::from_secs(10);
const JSON: &str = "application/json; charset=utf-8";

/// What differs between the daemons.
pub trait Daemon: Send + Sync + 'static {
    /// Adds its figures.
    fn read(&self, readings: &mut Readings) -> impl Future<Output = ()> + Send;

    /// Why it should get no work just now, if there is a reason. It asks its core.
    fn hindrance(&self) -> impl Future<Output = Option<&'static str>> + Send;
}

struct Watched<D> {
    daemon: D,
    monitor: Monitor,
    settings: MonitoringSettings,
}

type Shared<D> = State<Arc<Watched<D>>>;

/// `/metrics`, `/jmx`, `/conf`, `/health` and `/ready`.
pub fn routes<D: Daemon>(daemon: D, monitor: Monitor, settings: &MonitoringSettings) -> Table {
    let rule = if settings.is_for_administrators { Rule::Administer } else { Rule::Read };
    Table::new()
        .get("/metrics", rule, metrics)
        .get("/prom", rule, metrics)
        .get("/jmx", rule, beans)
        .get("/conf", rule, keys)
        .get("/health", Rule::Public, health)
        .get("/ready", Rule::Public, ready)
        .with_state(Arc::new(Watched { daemon, monitor, settings: settings.clone() }))
}

impl<D: Daemon> Watched<D> {
    /// A core that is stuck is when the rest is needed most.
    async fn readings(&self, pattern: Option<&str>) -> Readings {
        let mut readings = self.monitor.common_readings();
        readings.pattern = pattern.map(str::to_owned);
        let daemon = readings.service;
        if readings.wants(daemon) {
            readings.bean(daemon).attribute("SecurityEnabled", self.settings.has_kerberos);
        }
        let _the_rest_is_shown = timeout(PATIENCE, self.daemon.read(&mut readings)).await;
        readings
    }

    async fn hindrance(&self) -> Result<Option<&'static str>, (StatusCode, &'static str)> {
        let stuck = |_| (StatusCode::SERVICE_UNAVAILABLE, "its core does not answer");
        timeout(PATIENCE, self.daemon.hindrance()).await.map_err(stuck)
    }
}

async fn metrics<D: Daemon>(watched: Shared<D>) -> Result<impl IntoResponse, WebError> {
    let text = exposition::text(&watched.readings(None).await, watched.monitor.durations());
    let text = text.map_err(|bug| WebError::with_status(StatusCode::INTERNAL_SERVER_ERROR, bug))?;
    Ok(([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text))
}

async fn beans<D: Daemon>(watched: Shared<D>, query: Query) -> Result<impl IntoResponse, WebError> {
    let choice = jmx::Choice::new(query.get("qry"), query.get("get"))?;
    let beans = jmx::beans(watched.readings(Some(choice.pattern)).await, choice)?;
    Ok(([(CONTENT_TYPE, JSON)], format!("{beans:#}")))
}

async fn keys<D: Daemon>(
    watched: Shared<D>,
    query: Query,
    headers: HeaderMap,
) -> Result<Response, WebError> {
    let (mut keys, name) = (watched.settings.keys(), query.get("name"));
    keys.retain(|shown| name.is_none_or(|name| shown.key == name));
    if let Some(name) = name.filter(|_| keys.is_empty()) {
        return Err(WebError::not_found(format!("The key {name:?} has no value")));
    }
    let accepted = headers.get(ACCEPT).and_then(|value| value.to_str().ok());
    let (media_type, body) = match query.get("format").or(accepted) {
        Some(format) if format.contains("json") => {
            (JSON, conf::json(&keys, name.is_some()).to_string())
        }
        _ => ("text/xml; charset=utf-8", conf::xml(&keys, name.is_some())),
    };
    Ok(([(CONTENT_TYPE, media_type)], body).into_response())
}

async fn health<D: Daemon>(watched: Shared<D>) -> impl IntoResponse {
    watched.hindrance().await.map(|_| "alive")
}

async fn ready<D: Daemon>(watched: Shared<D>) -> impl IntoResponse {
    match watched.hindrance().await {
        Ok(None) => (StatusCode::OK, "ready"),
        Ok(Some(why)) => (StatusCode::SERVICE_UNAVAILABLE, why),
        Err(stuck) => stuck,
    }
}
