//! The HTTP client under `http`, `https` and `s3a`. It uses no proxy, follows no redirect, and
//! reads the system's certificates only when a request needs them.

use std::error::Error;
use std::io;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use http_body_util::BodyExt;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use ironwool_tls::Trust;
use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpError, HttpErrorKind, HttpRequest, HttpRequestBody, HttpResponse,
    HttpResponseBody, HttpService,
};

const CONNECT_PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Debug)]
pub(crate) struct Transport {
    plain: Client<HttpConnector, HttpRequestBody>,
    secure: Arc<OnceLock<io::Result<SecureClient>>>,
    trust: Option<Trust>,
}

type SecureClient = Client<HttpsConnector<HttpConnector>, HttpRequestBody>;

impl Transport {
    pub(crate) fn new() -> Self {
        Self::trusting(None)
    }

    /// With `None`, the system's authorities.
    pub(crate) fn trusting(trust: Option<Trust>) -> Self {
        let plain = Client::builder(TokioExecutor::new()).build(connector());
        Self { plain, secure: Arc::default(), trust }
    }
}

#[async_trait::async_trait]
impl HttpService for Transport {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let response = if request.uri().scheme_str() == Some("https") {
            let client = self.secure.get_or_init(|| secure_client(self.trust.clone())).as_ref();
            client.map_err(|cause| failure(HttpErrorKind::Unknown, cause))?.request(request)
        } else {
            self.plain.request(request)
        };
        let response = response.await.map_err(|cause| {
            let kind =
                if cause.is_connect() { HttpErrorKind::Connect } else { HttpErrorKind::Request };
            failure(kind, &cause)
        })?;
        let interrupted = |cause| failure(HttpErrorKind::Interrupted, &cause);
        Ok(response.map(|body| HttpResponseBody::new(body.map_err(interrupted))))
    }
}

impl object_store::client::HttpConnector for Transport {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}

fn connector() -> HttpConnector {
    let mut connector = HttpConnector::new();
    connector.set_connect_timeout(Some(CONNECT_PATIENCE));
    connector.set_nodelay(true);
    connector
}

fn secure_client(trust: Option<Trust>) -> io::Result<SecureClient> {
    let mut connector = connector();
    connector.enforce_http(false);
    let builder = match trust {
        Some(trust) => HttpsConnectorBuilder::new().with_tls_config(trust.config()),
        None => HttpsConnectorBuilder::new()
            .with_provider_and_native_roots(rustls::crypto::aws_lc_rs::default_provider())?,
    };
    let connector = builder.https_only().enable_http1().wrap_connector(connector);
    Ok(Client::builder(TokioExecutor::new()).build(connector))
}

/// Only the innermost cause says what happened, such as "Connection refused".
fn failure(kind: HttpErrorKind, error: &(dyn Error + 'static)) -> HttpError {
    let causes = std::iter::successors(Some(error), |&error| error.source());
    HttpError::new(kind, io::Error::other(causes.last().unwrap_or(error).to_string()))
}
