//! Documents in requests and replies. Handlers see JSON's shapes, also where a caller speaks XML.

use axum::Extension;
use axum::body::{Bytes, HttpBody};
use axum::extract::{FromRequest, Request};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use serde::de::DeserializeOwned;
use serde::{Deserializer, Serialize};
use tokio::time::timeout;

use crate::connection::Connection;
use crate::xml::{Element, JSON, Outline};
use crate::{Options, WebError};

/// How many unknown fields of one body are named.
const MAX_IGNORED: usize = 16;

/// A reply whose body is this value. In XML, the value's one key is the root.
#[derive(Clone, Copy, Debug)]
pub struct JsonReply<T>(pub T);

impl<T: Serialize> JsonReply<T> {
    /// For a document whose JSON leaves out the name of its root.
    pub fn in_xml(self, root: &'static str) -> Response {
        self.outlined(Outline::under(root))
    }

    /// For a document in which the key `type` is the attribute `xsi:type` of its XML.
    pub fn with_subclasses(self) -> Response {
        self.outlined(Outline { root: None, has_subclasses: true })
    }

    fn outlined(self, outline: Outline) -> Response {
        match serde_json::to_vec(&self.0) {
            Ok(body) => ([(CONTENT_TYPE, JSON)], Extension(outline), body).into_response(),
            Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
        }
    }
}

impl<T: Serialize> IntoResponse for JsonReply<T> {
    fn into_response(self) -> Response {
        self.outlined(Outline::default())
    }
}

/// A request's body, in JSON or in XML, read within the server's bounds.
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
        let read: fn(&[u8]) -> _ = match media_type.to_ascii_lowercase().as_str() {
            "application/json" => Self::from_json,
            "application/xml" | "text/xml" => Self::from_xml,
            _ => {
                let why = format!(
                    "The Content-Type must be application/json or application/xml, not \
                     {media_type:?}"
                );
                return Err(WebError::with_status(StatusCode::UNSUPPORTED_MEDIA_TYPE, why));
            }
        };
        let options = Connection::of(request.extensions())?.options.clone();
        let bad = |why| WebError::with_status(StatusCode::BAD_REQUEST, format!("Bad body: {why}"));
        read(&read_body(request, &options).await?).map_err(bad)
    }
}

impl<T: DeserializeOwned> JsonBody<T> {
    fn from_json(bytes: &[u8]) -> Result<Self, String> {
        crate::nesting::check(bytes)?;
        let mut json = serde_json::Deserializer::from_slice(bytes);
        let body = Self::read(&mut json)?;
        json.end().map_err(|error| error.to_string())?;
        Ok(body)
    }

    fn from_xml(bytes: &[u8]) -> Result<Self, String> {
        Self::read(Element::parse(bytes)?)
    }

    fn read<'de>(document: impl Deserializer<'de>) -> Result<Self, String> {
        let mut ignored = Vec::new();
        let mut note = |path: serde_ignored::Path| {
            if ignored.len() < MAX_IGNORED {
                // A `?` marks a step into an optional value.
                ignored.push(path.to_string().replace(".?", ""));
            }
        };
        let noting = serde_ignored::Deserializer::new(document, &mut note);
        let value = serde_path_to_error::deserialize(noting).map_err(|error| error.to_string())?;
        Ok(Self { value, ignored })
    }
}

async fn read_body(request: Request, options: &Options) -> Result<Bytes, WebError> {
    let (body, limit_bytes) = (request.into_body(), options.limits().max_body_bytes);
    let too_large = || {
        let why = format!("The body is cut short, or larger than {limit_bytes} bytes");
        WebError::with_status(StatusCode::PAYLOAD_TOO_LARGE, why)
    };
    if body.size_hint().lower() > limit_bytes as u64 {
        return Err(too_large());
    }
    match timeout(options.limits().read_timeout, axum::body::to_bytes(body, limit_bytes)).await {
        Ok(read) => read.map_err(|_| too_large()),
        Err(_) => {
            let why = format!("The body did not arrive within {:?}", options.limits().read_timeout);
            Err(WebError::with_status(StatusCode::REQUEST_TIMEOUT, why))
        }
    }
}
