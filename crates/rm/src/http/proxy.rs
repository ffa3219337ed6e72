//! The application proxy: `/proxy/{application}/` shows the pages that its master serves.
//!
//! Masters behind Apache's `AmIpFilter` answer only requests from this host, and take the viewer's
//! name from a cookie. A master is somebody's code, so it gets nothing else that names the viewer.

mod confinement;
mod consent;

use std::error::Error;
use std::net::{IpAddr, UdpSocket};
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::{Request, State};
use axum::http::header::{self, HeaderMap, HeaderName, HeaderValue};
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use ironwool_model::{ApplicationId, ApplicationReport, ApplicationState, Rule};
use ironwool_web::{Caller, Origin, Table, WebError, html, parse};
use reqwest::{Client, Url};
use tokio::sync::OnceCell;

use self::consent::Consent;
use crate::desk::Desk;

/// For each piece of a reply, so a long download is not cut off.
const READ_TIMEOUT: Duration = Duration::from_secs(120);
const MAX_REDIRECTS: usize = 10;
/// Marks relayed requests, so that an application that registers the proxy's own address loops once.
const VIA: &str = "1.1 ironwool";

/// A list of what is passed on, since any header that it does not know may be a credential.
const RELAYED_REQUEST_HEADERS: &[&str] = &[
    "accept",
    "accept-charset",
    "accept-encoding",
    "accept-language",
    "access-control-request-headers",
    "access-control-request-method",
    "cache-control",
    "content-encoding",
    "content-length",
    "content-type",
    "if-match",
    "if-modified-since",
    "if-none-match",
    "if-range",
    "if-unmodified-since",
    "origin",
    "range",
    "user-agent",
    "x-requested-with",
];
const CREDENTIAL_PARAMETERS: &[&str] = &["delegation", "user.name", "doAs", consent::PARAMETER];
/// Those of one connection, and those by which a master could speak for the ResourceManager's host.
const WITHHELD_REPLY_HEADERS: &[&str] = &[
    "alt-svc",
    "clear-site-data",
    "connection",
    "keep-alive",
    "proxy-authenticate",
    "service-worker-allowed",
    "set-cookie",
    "strict-transport-security",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
    "www-authenticate",
];

#[derive(Clone)]
struct Proxy {
    desk: Desk,
    /// Made on first use, which spares an idle ResourceManager its cost.
    client: Arc<OnceCell<Client>>,
}

pub(super) fn routes(desk: Desk) -> Table {
    Table::new()
        .any("/proxy/{*path}", Rule::Read, relay)
        .with_state(Proxy { desk, client: Arc::default() })
}

async fn relay(
    State(proxy): State<Proxy>,
    caller: Caller,
    Origin(origin): Origin,
    request: Request,
) -> Result<Response, WebError> {
    if request.headers().get_all(header::VIA).iter().any(|via| via == VIA) {
        let why = "The application's address leads back to the proxy";
        return Err(WebError::with_status(StatusCode::LOOP_DETECTED, why));
    }
    // `AmIpFilter` sends those who call a master directly to /proxy/redirect/.
    let path = request.uri().path().strip_prefix("/proxy/").unwrap_or_default();
    let path = path.strip_prefix("redirect/").unwrap_or(path);
    let (id, rest) = path.split_once('/').unwrap_or((path, ""));
    let (id, rest, method) = (parse(id)?, rest.to_owned(), request.method().clone());
    let mut reply = show(&proxy, &caller, id, &rest, request).await?;
    // Where names are only claimed, a master needs no viewer to act under one.
    if proxy.desk.settings.http.authentication.is_spnego() {
        confinement::confine(&mut reply, id, &origin, &method);
    }
    Ok(reply)
}

/// `rest` is the path below the application's registered address.
async fn show(
    proxy: &Proxy,
    caller: &Caller,
    id: ApplicationId,
    rest: &str,
    request: Request,
) -> Result<Response, WebError> {
    let visit = proxy.desk.visit(&caller.user, caller.address.ip()).await;
    let report = visit.call(move |cluster, user| cluster.application_view(user, id)).await?.report;
    let Some(registered) = registered_url(&report, proxy.desk.settings.http.scheme()) else {
        return Ok(found(&format!("/cluster/app/{id}")));
    };
    let target = below(&registered, rest, request.uri().query());
    // `run` and `shell` register a node's page of logs, whose script must talk to that node.
    if report.state.is_final() || registered.path().starts_with("/node/containerlogs/") {
        return Ok(found(target.as_str()));
    }
    let consent = match proxy.desk.settings.security.kerberos && caller.user != report.user {
        true => Consent::of(id, request.uri(), request.headers()),
        false => Consent::Given,
    };
    if consent == Consent::Missing {
        return Ok(consent::ask(id, &report.user, rest, request.uri()));
    }
    let failed = |error: reqwest::Error| {
        let causes = std::iter::successors(Some(&error as &dyn Error), |cause| (*cause).source());
        let cause = causes.last().map(ToString::to_string).unwrap_or_default();
        let why = format!("The master of {id} does not answer at {registered}: {cause}");
        WebError::with_status(StatusCode::BAD_GATEWAY, why)
    };
    let client = proxy.client.get_or_try_init(|| new_client(&proxy.desk)).await.map_err(failed)?;
    let reply = fetch(client, target, &caller.user, request).await.map_err(failed)?;
    let mut reply = relayed(id, &registered, reply)?;
    consent.note_in(id, &mut reply);
    Ok(reply)
}

/// The address that the application gave, if it is one of the web.
fn registered_url(report: &ApplicationReport, default_scheme: &str) -> Option<Url> {
    let text = report.original_tracking_url.trim();
    let url = match text {
        "N/A" => return None,
        // The report of such an application names our own page, which has nothing below it.
        _ if matches!(report.state, ApplicationState::Failed | ApplicationState::Killed) => {
            return None;
        }
        _ if text.contains("://") => Url::parse(text),
        _ => Url::parse(&format!("{default_scheme}://{text}")),
    };
    url.ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

/// Only the path and the query are the viewer's to choose.
fn below(registered: &Url, rest: &str, query: Option<&str>) -> Url {
    let mut url = registered.clone();
    if !rest.is_empty() {
        url.set_path(&format!("{}/{rest}", registered.path().trim_end_matches('/')));
    }
    let is_harmless = |pair: &&str| {
        let names = Vec::from_iter(form_urlencoded::parse(pair.as_bytes()).map(|(name, _)| name));
        names
            .iter()
            .all(|name| !CREDENTIAL_PARAMETERS.iter().any(|known| known.eq_ignore_ascii_case(name)))
    };
    let viewers = query.into_iter().flat_map(|query| query.split('&')).filter(is_harmless);
    let query = Vec::from_iter(registered.query().into_iter().chain(viewers)).join("&");
    url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));
    url
}

/// Follows a reading request's redirects as Apache's proxy does, but only within the master's server.
async fn fetch(
    client: &Client,
    mut url: Url,
    viewer: &str,
    request: Request,
) -> reqwest::Result<reqwest::Response> {
    let (head, body) = request.into_parts();
    let mut headers =
        keeping(&head.headers, |name| RELAYED_REQUEST_HEADERS.contains(&name.as_str()));
    headers.insert(header::VIA, HeaderValue::from_static(VIA));
    let cookie = format!("proxy-user={}", html::url_part(viewer));
    let to = |url: Url| {
        client
            .request(head.method.clone(), url)
            .headers(headers.clone())
            .header(header::COOKIE, &cookie)
    };
    if !body.is_end_stream() {
        return to(url).body(reqwest::Body::wrap_stream(body.into_data_stream())).send().await;
    }
    let mut redirects_left =
        if [Method::GET, Method::HEAD].contains(&head.method) { MAX_REDIRECTS } else { 0 };
    loop {
        let reply = to(url.clone()).send().await?;
        match location(&reply).filter(|next| next.origin() == url.origin() && redirects_left > 0) {
            Some(next) => (url, redirects_left) = (next, redirects_left - 1),
            None => return Ok(reply),
        }
    }
}

fn relayed(
    id: ApplicationId,
    registered: &Url,
    reply: reqwest::Response,
) -> Result<Response, WebError> {
    let mut headers =
        keeping(reply.headers(), |name| !WITHHELD_REPLY_HEADERS.contains(&name.as_str()));
    if let Some(next) = location(&reply) {
        if next.path().starts_with("/proxy/redirect/") {
            return Err(WebError::with_status(
                StatusCode::BAD_GATEWAY,
                format!(
                    "The master of {id} does not take this host for the proxy. It expects the host of \
                 yarn.resourcemanager.webapp.address or yarn.web-proxy.address in its own site files"
                ),
            ));
        }
        let own = next.path().strip_prefix(registered.path().trim_end_matches('/'));
        if let Some(path) = own.filter(|_| next.origin() == registered.origin()) {
            let query = next.query().map(|query| format!("?{query}")).unwrap_or_default();
            let through_proxy = format!("/proxy/{id}/{}{query}", path.trim_start_matches('/'));
            if let Ok(through_proxy) = through_proxy.parse() {
                headers.insert(header::LOCATION, through_proxy);
            }
        }
    }
    Ok((reply.status(), headers, Body::from_stream(reply.bytes_stream())).into_response())
}

fn location(reply: &reqwest::Response) -> Option<Url> {
    let location =
        reply.headers().get(header::LOCATION).filter(|_| reply.status().is_redirection());
    reply.url().join(location?.to_str().ok()?).ok()
}

fn keeping(headers: &HeaderMap, keep: impl Fn(&HeaderName) -> bool) -> HeaderMap {
    let kept = headers.iter().filter(|(name, _)| keep(name));
    kept.map(|(name, value)| (name.clone(), value.clone())).collect()
}

fn found(location: &str) -> Response {
    (StatusCode::FOUND, [(header::LOCATION, location)]).into_response()
}

async fn new_client(desk: &Desk) -> reqwest::Result<Client> {
    ironwool_web_client::builder(&desk.settings.http.client)
        .local_address(own_address(&desk.settings.web.advertised_host).await)
        .read_timeout(READ_TIMEOUT)
        .pool_max_idle_per_host(2)
        .build()
}

/// The address under which masters know this host. On one with several, requests must come from it.
async fn own_address(host: &str) -> Option<IpAddr> {
    let mut addresses = tokio::net::lookup_host(format!("{host}:0")).await.ok()?;
    let is_ours =
        |address: &std::net::SocketAddr| address.is_ipv4() && UdpSocket::bind(address).is_ok();
    addresses.find(is_ours).map(|address| address.ip()).filter(|address| !address.is_loopback())
}
