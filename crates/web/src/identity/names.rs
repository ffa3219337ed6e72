//! Callers who are who they say.
//!
//! Hadoop's Java clients name their user once, in an `OPTIONS` request, and then send only the
//! cookie that they got for it. Since any name may be claimed, the cookie needs no signature.

use axum::http::{HeaderMap, HeaderValue};

use super::cookie;
use crate::Query;
use crate::html::url_part;

pub(super) fn remembered(headers: &HeaderMap) -> Option<String> {
    Query::new(cookie::sent(headers).next()?).get("u").map(str::to_owned)
}

/// Java clients parse its four fields.
pub(super) fn cookie_for(user: &str) -> Option<HeaderValue> {
    let user = url_part(user);
    format!("hadoop.auth=\"u={user}&p={user}&t=simple&e=-1\"; Path=/; HttpOnly").try_into().ok()
}
