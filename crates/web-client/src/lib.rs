//! Requests to a cluster's web servers, with the site's TLS, and SPNEGO for a server that asks.
//!
//! No proxy is used and no redirect is followed, so credentials go only where the caller says.

#![warn(missing_docs)]

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ironwool_kerberos::{Login, Mechanism, Target};
use ironwool_settings::WebClientSettings;
use reqwest::header::{AUTHORIZATION, COOKIE, HeaderValue, SET_COOKIE, WWW_AUTHENTICATE};
use reqwest::{Client, ClientBuilder, Request, StatusCode, redirect};
pub use reqwest::{Method, RequestBuilder, Response, Url};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// How many servers' cookies are kept.
const MAX_SERVERS: usize = 16_384;

/// Why a request got no reply.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The innermost cause, since the outer ones only repeat the URL.
    #[error("{0}")]
    Unreachable(String),
    /// The server wants a ticket that cannot be had, or is not who it should be.
    #[error("{0}")]
    Authentication(String),
}

impl From<reqwest::Error> for Error {
    fn from(error: reqwest::Error) -> Self {
        let error: &dyn std::error::Error = &error.without_url();
        let causes = std::iter::successors(Some(error), |&error| error.source());
        Self::Unreachable(causes.last().unwrap_or(error).to_string())
    }
}

/// A client for one user. Clones share its connections and cookies.
#[derive(Clone)]
pub struct WebClient {
    http: Client,
    scheme: &'static str,
    user: String,
    real_user: Option<String>,
    login: Option<Login>,
    /// By origin, for each server that has asked for a ticket.
    cookies: Arc<Mutex<HashMap<String, Option<HeaderValue>>>>,
}

/// A builder with the site's TLS and no credentials.
pub fn builder(settings: &WebClientSettings) -> ClientBuilder {
    Client::builder()
        .no_proxy()
        .redirect(redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
        .tls_backend_preconfigured(settings.tls.config())
}

impl WebClient {
    /// A client that gives `user` as its name, and shows tickets of `login` when it is asked to.
    pub fn new(
        settings: &WebClientSettings,
        user: &str,
        login: Option<Login>,
    ) -> Result<Self, Error> {
        let http = builder(settings).pool_max_idle_per_host(16).build()?;
        let (scheme, user) = (settings.scheme(), user.to_owned());
        Ok(Self { http, scheme, user, real_user: None, login, cookies: Arc::default() })
    }

    /// This client as a proxy user for `other`.
    #[must_use]
    pub fn acting_for(&self, other: &str) -> Self {
        let real_user = Some(self.real_user.as_ref().unwrap_or(&self.user).clone());
        Self { user: other.to_owned(), real_user, ..self.clone() }
    }

    /// `http` or `https`, as `yarn.http.policy` says.
    pub fn scheme(&self) -> &'static str {
        self.scheme
    }

    /// A request that names the user. Send it with [`Self::send`].
    pub fn request(&self, method: Method, mut url: Url) -> RequestBuilder {
        match &self.real_user {
            Some(real) => {
                url.query_pairs_mut().append_pair("user.name", real).append_pair("doAs", &self.user)
            }
            None => url.query_pairs_mut().append_pair("user.name", &self.user),
        };
        self.http.request(method, url)
    }

    /// Gives any reply, whatever its status. A body that is a stream cannot be sent twice, so such
    /// a request has a ticket only if an earlier one to that server was asked for one.
    pub async fn send(&self, request: RequestBuilder) -> Result<Response, Error> {
        let request = request.build()?;
        let known = self.cookies().get(&origin(request.url())).cloned();
        let Some(mut first) = request.try_clone().filter(|_| known != Some(None)) else {
            return match known {
                Some(_) => self.send_with_ticket(request).await,
                None => Ok(self.http.execute(request).await?),
            };
        };
        first.headers_mut().extend(known.flatten().map(|cookie| (COOKIE, cookie)));
        let reply = self.http.execute(first).await?;
        match reply.status() == StatusCode::UNAUTHORIZED && negotiation(&reply).is_some() {
            true => self.send_with_ticket(request).await,
            false => Ok(reply),
        }
    }

    async fn send_with_ticket(&self, mut request: Request) -> Result<Response, Error> {
        let failed = |why: &dyn fmt::Display| Error::Authentication(why.to_string());
        let lacking = "the server wants a Kerberos ticket, but hadoop.security.authentication is not \
                       kerberos here, or there is no ticket";
        let login = self.login.as_ref().ok_or_else(|| failed(&lacking))?;
        let host = request.url().host_str().unwrap_or_default().trim_matches(['[', ']']).to_owned();
        let target = Target::Service { service: "HTTP".to_owned(), host };
        let (mut context, token) =
            login.initiate(target, Mechanism::Spnego).await.map_err(|why| failed(&why))?;
        let value = HeaderValue::try_from(format!("Negotiate {}", STANDARD.encode(token)));
        let mut value = value.map_err(|why| failed(&why))?;
        value.set_sensitive(true);
        request.headers_mut().insert(AUTHORIZATION, value);

        let reply = self.http.execute(request).await?;
        let proof = negotiation(&reply).and_then(|text| STANDARD.decode(text).ok());
        if let Some(proof) = proof.filter(|it| !it.is_empty() && reply.status().is_success()) {
            context.step(&proof).await.map_err(|why| failed(&why))?;
        }
        let mut cookies = self.cookies();
        if cookies.len() >= MAX_SERVERS {
            cookies.clear();
        }
        cookies.insert(origin(reply.url()), cookie(&reply));
        Ok(reply)
    }

    fn cookies(&self) -> MutexGuard<'_, HashMap<String, Option<HeaderValue>>> {
        self.cookies.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for WebClient {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("WebClient").field("user", &self.user).finish_non_exhaustive()
    }
}

fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}

/// What follows `Negotiate` in the reply, which for a challenge is nothing.
fn negotiation(reply: &Response) -> Option<&str> {
    let lines = reply.headers().get_all(WWW_AUTHENTICATE).iter();
    lines.filter_map(|line| line.to_str().ok()?.strip_prefix("Negotiate")).map(str::trim).next()
}

fn cookie(reply: &Response) -> Option<HeaderValue> {
    let lines = reply.headers().get_all(SET_COOKIE).iter();
    let mut pairs = lines.filter_map(|line| line.to_str().ok()?.split(';').next());
    let has_value =
        |pair: &&str| pair.strip_prefix("hadoop.auth=").is_some_and(|it| !it.is_empty());
    let mut cookie = HeaderValue::try_from(pairs.find(has_value)?).ok()?;
    cookie.set_sensitive(true);
    Some(cookie)
}
