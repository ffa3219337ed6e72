//! GET requests to one node's web server.

use std::time::Duration;

use bytes::Bytes;
use ironwool_model::RefusalKind;
use ironwool_web_client::{Error as WebError, WebClient};
use reqwest::{Method, Response, StatusCode, Url, header};
use serde_json::Value;
use tokio::time::timeout;

use crate::{Error, Result};

/// The longest silence from a node that owes us bytes.
pub(super) const READ_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_JSON_BYTES: usize = 64 << 20;
const MAX_EXPLANATION_BYTES: usize = 64 << 10;

#[derive(Clone, Debug)]
pub(super) struct NodeWeb {
    http: WebClient,
    scheme: &'static str,
    address: String,
}

impl NodeWeb {
    /// A URL may ask for TLS where the site has none, but not the other way round.
    pub(super) fn new(http: WebClient, address: &str) -> Self {
        let (scheme, address) = match address.strip_prefix("https://") {
            Some(address) => ("https", address),
            None => (http.scheme(), address.strip_prefix("http://").unwrap_or(address)),
        };
        Self { http, scheme, address: address.trim_end_matches('/').to_owned() }
    }

    pub(super) fn address(&self) -> &str {
        &self.address
    }

    /// `None` if the node does not have it.
    pub(super) async fn get(
        &self,
        path: &[&str],
        query: &[(&str, String)],
    ) -> Result<Option<Response>> {
        let request = self.http.request(Method::GET, self.url(path, query)?);
        let request = request.header(header::ACCEPT, "application/json, */*;q=0.1");
        let mut response = self.in_time(self.http.send(request)).await?;
        let status = response.status();
        if status.is_success() {
            return Ok(Some(response));
        }
        // Apache's node redirects to a log server when a log is no longer on its disk.
        if status == StatusCode::NOT_FOUND || status.is_redirection() {
            return Ok(None);
        }
        let body = self.body(&mut response, MAX_EXPLANATION_BYTES).await.unwrap_or_default();
        let explanation = explanation(&body);
        // Apache's node wraps this in a 500 or a 503 when it lists a container's files.
        if explanation.contains("NotFoundException") {
            return Ok(None);
        }
        let kind = match status {
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => RefusalKind::AccessDenied,
            StatusCode::SERVICE_UNAVAILABLE | StatusCode::TOO_MANY_REQUESTS => {
                RefusalKind::Retriable
            }
            _ => RefusalKind::General,
        };
        let refusal = kind.because(format!("HTTP {status}: {explanation}"));
        Err(Error::Refused { address: self.address.clone(), refusal })
    }

    pub(super) async fn json(&self, path: &[&str]) -> Result<Option<Value>> {
        let Some(mut response) = self.get(path, &[]).await? else { return Ok(None) };
        let body = self.body(&mut response, MAX_JSON_BYTES).await?;
        serde_json::from_slice(&body).map(Some).map_err(|why| Error::bad_reply(&self.address, why))
    }

    pub(super) async fn chunk(&self, response: &mut Response) -> Result<Option<Bytes>> {
        self.in_time(response.chunk()).await
    }

    pub(super) fn failure(&self, error: impl Into<WebError>) -> Error {
        let address = self.address.clone();
        match error.into() {
            WebError::Unreachable(cause) => Error::Unreachable { address, cause },
            WebError::Authentication(why) => {
                Error::Refused { address, refusal: RefusalKind::AccessDenied.because(why) }
            }
        }
    }

    async fn body(&self, response: &mut Response, limit_bytes: usize) -> Result<Vec<u8>> {
        let mut body = Vec::new();
        while let Some(chunk) = self.chunk(response).await? {
            body.extend_from_slice(&chunk);
            if body.len() > limit_bytes {
                return Err(Error::bad_reply(&self.address, format!("over {limit_bytes} bytes")));
            }
        }
        Ok(body)
    }

    async fn in_time<T, E: Into<WebError>>(
        &self,
        step: impl Future<Output = Result<T, E>>,
    ) -> Result<T> {
        match timeout(READ_TIMEOUT, step).await {
            Ok(outcome) => outcome.map_err(|error| self.failure(error)),
            Err(_) => Err(Error::Unreachable {
                address: self.address.clone(),
                cause: format!("silent for {READ_TIMEOUT:?}"),
            }),
        }
    }

    fn url(&self, path: &[&str], query: &[(&str, String)]) -> Result<Url> {
        let address = &self.address;
        let invalid =
            || Error::Invalid(format!("{address:?} is not the address of a node's web server"));
        let mut url = Url::parse(&format!("{}://{address}", self.scheme)).map_err(|_| invalid())?;
        if url.path() != "/" {
            return Err(invalid());
        }
        url.path_segments_mut().map_err(|()| invalid())?.extend(path);
        url.query_pairs_mut().extend_pairs(query);
        Ok(url)
    }
}

fn explanation(body: &[u8]) -> String {
    let json = serde_json::from_slice::<Value>(body).unwrap_or_default();
    match json["RemoteException"]["message"].as_str().or(json["message"].as_str()) {
        Some(message) => message.to_owned(),
        None => String::from_utf8_lossy(body).into_owned(),
    }
}
