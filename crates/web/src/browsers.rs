//! Keeps other sites' pages from using a visitor's browser against the cluster.
//!
//! A browser says in `Origin` whose page makes a request. A page can pass for one of ours by having
//! its own host name resolve to this server, but then that name is in `Host`.

use std::net::IpAddr;

use axum::http::header::{self, HeaderMap, HeaderName, HeaderValue};
use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{Method, StatusCode};
use ironwool_settings::{CrossOrigin, CsrfSettings, HttpSettings, Patterns};

use crate::WebError;

const FETCH_SITE: HeaderName = HeaderName::from_static("sec-fetch-site");

/// What becomes of a request that is not refused.
pub(crate) enum Passage {
    Served,
    /// It asks what its page may do, and the reply's headers say it all. It has no credentials.
    Answered,
}

/// Whether a request with this method may change something. No route may change anything otherwise.
pub fn is_change(method: &Method) -> bool {
    ![Method::GET, Method::HEAD, Method::OPTIONS].contains(method)
}

/// Adds to `reply` the headers for browsers.
pub(crate) fn screen(
    request: &Parts,
    site: &HttpSettings,
    is_on_loopback: bool,
    reply: &mut HeaderMap,
) -> Result<Passage, WebError> {
    let (browsers, headers) = (&site.browsers, &request.headers);
    // A log must never be taken for a page, whatever it holds.
    reply.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    if let Some(options) = browsers.frame_options {
        reply.insert(header::X_FRAME_OPTIONS, HeaderValue::from_static(options));
    }
    let (origin, fetch_site) = (text(headers, &header::ORIGIN), text(headers, &FETCH_SITE));
    let is_change_by_page = is_change(&request.method) && origin.or(fetch_site).is_some();
    // With TLS the certificate has vouched for the name. A read does not show that a page made it.
    let checks_host = site.tls.is_none() && (is_on_loopback || is_change_by_page);
    let host = text(headers, &header::HOST);
    if let Some(host) = host.filter(|host| checks_host && !is_ours(host, &browsers.hosts)) {
        let why = format!("This server is not known as {host:?}: see ironwool.http.allowed-hosts");
        return Err(WebError::forbidden(why));
    }

    let is_invited = browsers.cross_origin.as_ref().is_some_and(|it| invite(it, request, reply));
    if is_invited && request.method == Method::OPTIONS && announced_method(request).is_some() {
        return Ok(Passage::Answered);
    }
    let is_own_page = match (fetch_site, origin.zip(host)) {
        (Some(relation), _) => ["same-origin", "none"].contains(&relation),
        (None, Some((origin, host))) => {
            origin.eq_ignore_ascii_case(&format!("{}://{host}", site.scheme()))
        }
        (None, None) => false,
    };
    if is_change_by_page && !is_own_page && !is_invited {
        return Err(WebError::forbidden(format!(
            "A page from {:?} may not change anything here: see hadoop.http.cross-origin.allowed-origins",
            origin.unwrap_or("another site")
        )));
    }
    demand_header(&browsers.csrf, request).map(|()| Passage::Served)
}

/// No name server is asked about a number, or about `localhost`.
fn is_ours(host: &str, names: &Patterns) -> bool {
    let Ok(authority) = host.parse::<Authority>() else { return false };
    let name = authority.host().trim_end_matches('.').to_ascii_lowercase();
    name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
        || ["localhost", "localhost.localdomain", "ip6-localhost"].contains(&name.as_str())
        || name.ends_with(".localhost")
        || names.matches(&name)
}

/// Says whether the site allows this request, or the one that it announces, and tells the browser so.
fn invite(rules: &CrossOrigin, request: &Parts, reply: &mut HeaderMap) -> bool {
    reply.append(header::VARY, HeaderValue::from_static("Origin"));
    let Some(origin) = text(&request.headers, &header::ORIGIN) else { return false };
    let method = announced_method(request).unwrap_or_else(|| request.method.clone());
    let wanted =
        text(&request.headers, &header::ACCESS_CONTROL_REQUEST_HEADERS).unwrap_or_default();
    let mut wanted = wanted.split(',').map(str::trim).filter(|name| !name.is_empty());
    let is_allowed = (rules.origins.matches(origin) || rules.lets_all_read && !is_change(&method))
        && rules.methods.iter().any(|allowed| allowed == method.as_str())
        && wanted
            .all(|name| rules.headers.iter().any(|allowed| allowed.eq_ignore_ascii_case(name)));
    if is_allowed {
        let granted = [
            (header::ACCESS_CONTROL_ALLOW_ORIGIN, origin.to_owned()),
            (header::ACCESS_CONTROL_ALLOW_CREDENTIALS, "true".to_owned()),
            (header::ACCESS_CONTROL_ALLOW_METHODS, rules.methods.join(",")),
            (header::ACCESS_CONTROL_ALLOW_HEADERS, rules.headers.join(",")),
            (header::ACCESS_CONTROL_MAX_AGE, rules.max_age.as_secs().to_string()),
        ];
        reply.extend(
            granted
                .into_iter()
                .filter_map(|(name, it)| Some((name, HeaderValue::try_from(it).ok()?))),
        );
    }
    is_allowed
}

fn announced_method(request: &Parts) -> Option<Method> {
    let announced = text(&request.headers, &header::ACCESS_CONTROL_REQUEST_METHOD);
    announced.filter(|_| request.method == Method::OPTIONS)?.parse().ok()
}

/// As in Apache, only the REST API demands it.
fn demand_header(csrf: &CsrfSettings, request: &Parts) -> Result<(), WebError> {
    let is_lacking = csrf.is_enabled
        && ["/ws/", "/ironwool/"].iter().any(|root| request.uri.path().starts_with(root))
        && !csrf.ignored_methods.iter().any(|method| method == request.method.as_str())
        && text(&request.headers, &header::USER_AGENT).is_some_and(|it| csrf.browsers.matches(it))
        && !request.headers.contains_key(&csrf.header);
    if is_lacking {
        let why = format!("A browser must send the header {}, against CSRF", csrf.header);
        return Err(WebError::with_status(StatusCode::BAD_REQUEST, why));
    }
    Ok(())
}

/// A header that is no text counts as present, and matches nothing.
fn text<'a>(headers: &'a HeaderMap, name: &HeaderName) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or("\u{fffd}"))
}
