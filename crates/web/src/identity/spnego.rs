//! Kerberos tickets in `Authorization: Negotiate` (RFC 4559).

use std::net::SocketAddr;
use std::time::SystemTime;

use axum::http::header::{AUTHORIZATION, SET_COOKIE, WWW_AUTHENTICATE};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ironwool_kerberos::{Acceptor, NameRules, local_host, names_any_host, with_host};
use ironwool_model::{Escaped, Timestamp};
use ironwool_settings::SpnegoSettings;

use super::Identity;
use super::cookie::{self, Cookies, Session};
use crate::{Authentication, WebError};

#[derive(Debug)]
pub(crate) struct Spnego {
    acceptor: Acceptor,
    rules: NameRules,
    open_paths: Vec<String>,
    cookies: Cookies,
}

impl Spnego {
    /// Fails if the keytab lacks the principal, or the cookie's secret cannot be read.
    pub(crate) async fn new(settings: &SpnegoSettings, is_https: bool) -> Result<Self, String> {
        let SpnegoSettings { principal, host, keytab, rules, open_paths, cookie } =
            settings.clone();
        let acceptor = async {
            let principal = match (principal, host) {
                (Some(name), Some(host)) => Some(with_host(&name, &host)),
                (Some(name), None) if names_any_host(&name) => {
                    Some(with_host(&name, &local_host().await?))
                }
                (principal, _) => principal,
            };
            Acceptor::new(principal.as_deref(), &keytab).await
        };
        let acceptor = acceptor.await.map_err(|why| why.to_string())?;
        Ok(Self { acceptor, rules, open_paths, cookies: Cookies::new(cookie, is_https)? })
    }

    pub(super) async fn authenticate(
        &self,
        request: &Parts,
        peer: SocketAddr,
        reply: &mut HeaderMap,
    ) -> Result<Option<Identity>, WebError> {
        let Timestamp(now_ms) = SystemTime::now().into();
        let remembered =
            || cookie::sent(&request.headers).find_map(|value| self.cookies.verify(value, now_ms));
        let (session, is_new) = match (ticket(&request.headers), remembered()) {
            (Some(ticket), _) => {
                let (user, principal) = self.accept(ticket, peer, reply).await?;
                (self.cookies.begin(user, principal, now_ms), true)
            }
            (None, Some(session)) => (session, false),
            (None, None) if self.open_paths.iter().any(|path| path == request.uri.path()) => {
                return Ok(None);
            }
            (None, None) => {
                reply.insert(WWW_AUTHENTICATE, HeaderValue::from_static("Negotiate"));
                let why = "Authentication required: this server takes a Kerberos ticket, by SPNEGO";
                return Err(WebError::with_status(StatusCode::UNAUTHORIZED, why));
            }
        };
        if is_new || self.cookies.slides() {
            reply.extend(self.cookies.issue(&session, now_ms).map(|cookie| (SET_COOKIE, cookie)));
        }
        let Session { user, principal, .. } = session;
        Ok(Some((user, Authentication::Kerberos { principal })))
    }

    /// Gives the user and the principal. The cause of a refusal may name the keytab, and is only logged.
    async fn accept(
        &self,
        ticket: &str,
        peer: SocketAddr,
        reply: &mut HeaderMap,
    ) -> Result<(String, String), WebError> {
        let refuse = |why: &dyn ToString| {
            let why = why.to_string();
            tracing::warn!(target: "access", "refused a ticket from {}: {}", peer.ip(), Escaped(&why));
            WebError::forbidden("The Kerberos ticket is refused. The server's log says why")
        };
        let ticket = STANDARD.decode(ticket).map_err(|_| refuse(&"it is not Base64"))?;
        let (context, proof) = self.acceptor.accept(&ticket).await.map_err(|why| refuse(&why))?;
        let peers = context.peers().ok_or_else(|| refuse(&"it does not begin with Kerberos"))?;
        if self.acceptor.principal().is_none() && !peers.service.starts_with("HTTP/") {
            return Err(refuse(&format!("it is for {}", peers.service)));
        }
        let user = self.rules.short_name(&peers.client).map_err(WebError::forbidden)?;
        if !proof.is_empty()
            && let Ok(proof) = format!("Negotiate {}", STANDARD.encode(proof)).try_into()
        {
            reply.insert(WWW_AUTHENTICATE, proof);
        }
        Ok((user, peers.client.clone()))
    }
}

fn ticket(headers: &HeaderMap) -> Option<&str> {
    let (scheme, ticket) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("Negotiate").then(|| ticket.trim())
}
