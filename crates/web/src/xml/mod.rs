//! XML, for the callers of Apache's REST resources who ask for it.
//!
//! Apache derives its JSON from its XML, and here it is the other way round: handlers answer in
//! JSON, and [`Form::render`] rewrites that. A key becomes an element, and a list repeats it.

mod list;
mod read;
mod write;

use std::convert::Infallible;

use axum::body::{Body, to_bytes};
use axum::extract::FromRequestParts;
use axum::http::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE, VARY};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, StatusCode, Uri};
use axum::response::{IntoResponse, Response};

pub use self::list::ListWriter;
pub(crate) use self::read::Element;
pub(crate) use self::write::Outline;

pub(crate) const JSON: &str = "application/json;charset=utf-8";
const XML: &str = "application/xml;charset=utf-8";
const DECLARATION: &str = r#"<?xml version="1.0" encoding="UTF-8" standalone="yes"?>"#;
/// A longer reply is rewritten away from the threads that serve calls.
const MAX_INLINE_BYTES: usize = 32 << 10;

/// The notation in which a caller wants its reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// The default.
    Json,
    /// Only under `/ws/`.
    Xml,
}

impl Form {
    /// As in Apache, a browser's `Accept` gets XML, and one that takes anything gets JSON.
    pub(crate) fn wanted(uri: &Uri, headers: &HeaderMap) -> Self {
        let accepted = headers.get(ACCEPT).and_then(|value| value.to_str().ok());
        let accepted = accepted.unwrap_or_default().to_ascii_lowercase();
        let xml = liking(&accepted, &["application/xml", "text/xml"]);
        let prefers_xml = xml.0 > 0.0 && xml > liking(&accepted, &["application/json"]);
        if prefers_xml && uri.path().starts_with("/ws/") { Self::Xml } else { Self::Json }
    }

    /// Its `Content-Type`.
    pub fn media_type(self) -> &'static str {
        match self {
            Self::Json => JSON,
            Self::Xml => XML,
        }
    }

    /// Puts a [`crate::JsonReply`] into this form. Any other reply stays as it is.
    pub(crate) async fn render(self, response: Response) -> Response {
        let (mut parts, body) = response.into_parts();
        let Some(outline) = parts.extensions.remove::<Outline>() else {
            return Response::from_parts(parts, body);
        };
        parts.headers.append(VARY, HeaderValue::from_static("accept"));
        if self == Self::Json {
            return Response::from_parts(parts, body);
        }
        match rewritten(body, outline).await {
            Ok(xml) => {
                parts.headers.remove(CONTENT_LENGTH);
                parts.headers.insert(CONTENT_TYPE, HeaderValue::from_static(XML));
                Response::from_parts(parts, xml.into())
            }
            Err(why) => (StatusCode::INTERNAL_SERVER_ERROR, why).into_response(),
        }
    }
}

/// The quality that an `Accept` gives to a media type, and whether it names the type itself.
fn liking(accepted: &str, names: &[&str]) -> (f32, bool) {
    let ranges = accepted.split(',').filter_map(|range| {
        let mut parts = range.split(';').map(str::trim);
        let name = parts.next()?;
        let quality = parts.find_map(|part| part.strip_prefix("q=")?.parse().ok()).unwrap_or(1.0);
        let is_named = names.contains(&name);
        (is_named || matches!(name, "*/*" | "application/*")).then_some((quality, is_named))
    });
    ranges.max_by_key(|(_, is_named)| *is_named).unwrap_or_default()
}

async fn rewritten(body: Body, outline: Outline) -> Result<String, String> {
    let json = to_bytes(body, usize::MAX).await.map_err(|error| error.to_string())?;
    if json.is_empty() {
        return Ok(String::new());
    }
    let is_short = json.len() <= MAX_INLINE_BYTES;
    let rewrite = move || {
        let mut xml = DECLARATION.to_owned();
        outline.write(&json, &mut xml).map(|()| xml).map_err(|error| error.to_string())
    };
    match is_short {
        true => rewrite(),
        false => tokio::task::spawn_blocking(rewrite).await.map_err(|error| error.to_string())?,
    }
}

impl<S: Sync> FromRequestParts<S> for Form {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        Ok(parts.extensions.get().copied().unwrap_or(Self::Json))
    }
}

#[cfg(test)]
mod tests;
