//! JSON in requests and replies.

use axum::body::{Bytes, HttpBody};
use axum::extract::{FromRequest, Request};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::time::timeout;

use crate::server::Connection;
use crate::{Options, WebError};

/// How many unknown fields of one body are named.
const MAX_IGNORED: usize = 16;

/// A reply whose body is this value.
#[derive(Clone, Copy, Debug)]
pub struct JsonReply<T>(pub T);

impl<T: Serialize> IntoResponse for JsonReply<T> {
    fn into_response(self) -> Response {
        match serde_json::to_vec(&self.0) {
            Ok(body) => ([(CONTENT_TYPE, "application/json;charset=utf-8")], body).into_response(),
            Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
        }
    }
}

/// A request's body, read within the server's bounds.
#[derive(Clone, Debug)]
pub struct JsonBody<T> {
    /// What it says.
    pub value: T,
    /// The paths of its first few fields that mean nothing here. Apache passes over such fields, so
    /// clients send them.
    pub ignored: Vec<String>,
}

impl<T: DeserializeOwned, S: Sync> FromRequest<S> for JsonBody<T> {
    type Rejection = WebError;

    async fn from_request(request: Request, _: &S) -> Result<Self, WebError> {
        // This also keeps other sites' pages from posting a job: their forms cannot send this type.
        let declared = request.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
        let media_type =
            declared.and_then(|text| text.split(';').next()).unwrap_or_default().trim();
        if !media_type.eq_ignore_ascii_case("application/json") {
            let why = format!("The Content-Type must be application/json, not {media_type:?}");
            return Err(WebError::with_status(StatusCode::UNSUPPORTED_MEDIA_TYPE, why));
        }
        let options = Connection::of(request.extensions())?.options.clone();
        Self::from_bytes(&read_body(request, &options).await?)
    }
}

impl<T: DeserializeOwned> JsonBody<T> {
    fn from_bytes(bytes: &[u8]) -> Result<Self, WebError> {
        let bad = |why: String| WebError::with_status(StatusCode::BAD_REQUEST, why);
        let mut ignored = Vec::new();
        let mut note = |path: serde_ignored::Path| {
            if ignored.len() < MAX_IGNORED {
                // A `?` marks a step into an optional value.
                ignored.push(path.to_string().replace(".?", ""));
            }
        };
        let mut json = serde_json::Deserializer::from_slice(bytes);
        let noting = serde_ignored::Deserializer::new(&mut json, &mut note);
        let value = serde_path_to_error::deserialize(noting)
            .map_err(|error| bad(format!("Bad body: {error}")))?;
        json.end().map_err(|error| bad(format!("Bad body: {error}")))?;
        Ok(Self { value, ignored })
    }
}

async fn read_body(request: Request, options: &Options) -> Result<Bytes, WebError> {
    let (body, limit_bytes) = (request.into_body(), options.max_body_bytes);
    let too_large = || {
        let why = format!("The body is cut short, or larger than {limit_bytes} bytes");
        WebError::with_status(StatusCode::PAYLOAD_TOO_LARGE, why)
    };
    if body.size_hint().lower() > limit_bytes as u64 {
        return Err(too_large());
    }
    match timeout(options.read_timeout, axum::body::to_bytes(body, limit_bytes)).await {
        Ok(read) => read.map_err(|_| too_large()),
        Err(_) => {
            let why = format!("The body did not arrive within {:?}", options.read_timeout);
            Err(WebError::with_status(StatusCode::REQUEST_TIMEOUT, why))
        }
    }
}
