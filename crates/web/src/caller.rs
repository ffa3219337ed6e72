//! Who made a request. Without Kerberos a caller is whoever it says it is.
//!
//! Hadoop's Java clients name their user once, in an `OPTIONS` request, and then send only the
//! cookie that they got for it. Since any name may be claimed, the cookie needs no signature.

use std::net::SocketAddr;

use axum::extract::FromRequestParts;
use axum::http::header::COOKIE;
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, Uri};

use crate::html::url_part;
use crate::server::Connection;
use crate::{Query, WebError};

/// Who made a request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Caller {
    /// The parameter `user.name`, or else the user in the cookie, or else the site's static user.
    pub user: String,
    /// Where the request came from.
    pub address: SocketAddr,
}

impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = WebError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, WebError> {
        let connection = Connection::of(&parts.extensions)?;
        let user = named_user(&parts.uri).or_else(|| remembered_user(&parts.headers));
        let user = user.unwrap_or_else(|| connection.options.static_user.clone());
        Ok(Self { user, address: connection.peer })
    }
}

fn named_user(uri: &Uri) -> Option<String> {
    Query::new(uri.query()?).get("user.name").map(str::to_owned)
}

fn remembered_user(headers: &HeaderMap) -> Option<String> {
    let lines = headers.get_all(COOKIE).iter().filter_map(|line| line.to_str().ok());
    let mut cookies = lines.flat_map(|line| line.split(';'));
    let value = cookies.find_map(|cookie| cookie.trim().strip_prefix("hadoop.auth="))?;
    Query::new(value.trim_matches('"')).get("u").map(str::to_owned)
}

/// The cookie for a request that names its user. Java clients parse its four fields.
pub(crate) fn cookie_for(uri: &Uri) -> Option<HeaderValue> {
    let user = url_part(&named_user(uri)?).to_string();
    format!("hadoop.auth=\"u={user}&p={user}&t=simple&e=-1\"; Path=/; HttpOnly").try_into().ok()
}
