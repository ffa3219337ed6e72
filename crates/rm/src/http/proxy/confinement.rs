//! A master's pages share the ResourceManager's origin, so their scripts could use the viewer's
//! login there. The browser is told to let them send to their own master alone.

use axum::http::header::{CONTENT_SECURITY_POLICY, LOCATION};
use axum::http::{HeaderValue, Method, StatusCode};
use axum::response::Response;
use ironwool_model::ApplicationId;
use ironwool_web::is_change;

/// A window that a page opens, or a frame of ours, would make requests for it.
const SANDBOX: &str =
    "sandbox allow-scripts allow-same-origin allow-forms allow-modals allow-downloads";
/// With these, a master could have the browser post a report to any address.
const REPORTING_HEADERS: [&str; 5] = [
    "content-security-policy",
    "content-security-policy-report-only",
    "nel",
    "report-to",
    "reporting-endpoints",
];

/// `origin` is the ResourceManager's, as the viewer reached it.
pub(super) fn confine(reply: &mut Response, id: ApplicationId, origin: &str, method: &Method) {
    let own = format!("{origin}/proxy/{id}/");
    let policy = format!(
        "{SANDBOX}; connect-src {own}; form-action {own}; frame-src {own}; object-src 'none'"
    );
    let headers = reply.headers_mut();
    REPORTING_HEADERS.iter().for_each(|name| drop(headers.remove(*name)));
    let policy = policy.try_into().unwrap_or(HeaderValue::from_static("sandbox"));
    headers.insert(CONTENT_SECURITY_POLICY, policy);
    // After a redirect a browser no longer holds a request to the policy's paths. This status
    // makes it a read.
    if is_change(method)
        && reply.status().is_redirection()
        && reply.headers().contains_key(LOCATION)
    {
        *reply.status_mut() = StatusCode::SEE_OTHER;
    }
}
