//! Finds out who made a request.

mod cookie;
mod names;
mod spnego;

use std::fmt;
use std::pin::Pin;

use axum::http::header::{SET_COOKIE, WWW_AUTHENTICATE};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use ironwool_access::{Proof, Visitor};
use ironwool_settings::WebAuthentication;

pub(crate) use self::spnego::Spnego;
use crate::caller::Verdict;
use crate::connection::Connection;
use crate::{Authentication, Caller, Query, WebError};

/// The second is what YARN's first clients sent.
const TOKEN_HEADERS: [&str; 2] = ["x-hadoop-delegation-token", "hadoop-yarn-auth-delegation-token"];

/// Checks the delegation tokens that requests carry.
pub trait DelegationTokens: fmt::Debug + Send + Sync {
    /// The user whom a token stands for. `token` is in the form that Hadoop puts into URLs.
    fn owner<'a>(
        &'a self,
        token: &'a str,
    ) -> Pin<Box<dyn Future<Output = Result<String, WebError>> + Send + 'a>>;
}

type Identity = (String, Authentication);

/// Adds to `reply` the cookie or the challenge that goes with the verdict.
pub(crate) async fn identify(
    request: &Parts,
    connection: &Connection,
    reply: &mut HeaderMap,
) -> Verdict {
    let (options, address) = (&connection.options, connection.peer);
    let query = Query::new(request.uri.query().unwrap_or_default());
    let identity = authenticate(request, &query, connection, reply).await?;
    let anonymous = || (options.static_user.clone(), Authentication::Anonymous);
    let (user, authentication) = identity.unwrap_or_else(anonymous);
    let caller = Caller { user, real_user: None, address, authentication };
    let other = query.get("doAs").or_else(|| query.get("doas"));
    let Some(other) = other.filter(|other| *other != caller.user) else { return Ok(caller) };
    if matches!(caller.authentication, Authentication::Anonymous | Authentication::DelegationToken)
    {
        return Err(WebError::forbidden("doAs is not for anonymous callers or holders of a token"));
    }
    let proxy = Visitor { user: &caller.user, address: address.ip(), proof: Proof::Login };
    options.gate.admit_as_proxy(proxy, other).await.map_err(WebError::forbidden)?;
    Ok(Caller { user: other.to_owned(), real_user: Some(caller.user), ..caller })
}

/// `None` for an anonymous caller whom the site admits.
async fn authenticate(
    request: &Parts,
    query: &Query,
    connection: &Connection,
    reply: &mut HeaderMap,
) -> Result<Option<Identity>, WebError> {
    let options = &connection.options;
    let in_header = TOKEN_HEADERS.iter().find_map(|name| request.headers.get(*name)?.to_str().ok());
    if let Some(tokens) = &options.delegation_tokens
        && let Some(token) = in_header.or_else(|| query.get("delegation"))
    {
        return Ok(Some((tokens.owner(token).await?, Authentication::DelegationToken)));
    }
    if let Some(spnego) = &options.security.spnego {
        return spnego.authenticate(request, connection.peer, reply).await;
    }
    let WebAuthentication::Names { allows_anonymous } = options.security.site.authentication else {
        return Ok(None);
    };
    let named = query.get("user.name");
    reply.extend(named.and_then(names::cookie_for).map(|cookie| (SET_COOKIE, cookie)));
    match named.map(str::to_owned).or_else(|| names::remembered(&request.headers)) {
        Some(user) => Ok(Some((user, Authentication::Claimed))),
        None if allows_anonymous => Ok(None),
        None => {
            reply.insert(WWW_AUTHENTICATE, HeaderValue::from_static("PseudoAuth"));
            let why = "Anonymous requests are not served: add user.name=NAME to the query";
            Err(WebError::with_status(StatusCode::UNAUTHORIZED, why))
        }
    }
}
