//! What every request passes before its route's handler.

use axum::extract::{FromRequestParts, Request, State};
use axum::http::StatusCode;
use axum::middleware::Next;
use axum::response::Response;
use ironwool_access::{Proof, Visitor};
use ironwool_model::Rule;
use ironwool_settings::WebAuthentication;

use crate::browsers::is_change;
use crate::connection::Connection;
use crate::{Authentication, Caller, WebError};

pub(crate) async fn admit(
    State(rule): State<Rule>,
    request: Request,
    next: Next,
) -> Result<Response, WebError> {
    if rule == Rule::Public {
        return Ok(next.run(request).await);
    }
    let (mut parts, body) = request.into_parts();
    let caller = Caller::from_request_parts(&mut parts, &()).await?;
    let options = &Connection::of(&parts.extensions)?.options;
    let site = &options.security.site;
    let proof = match caller.authentication {
        Authentication::Anonymous if is_change(&parts.method) && !site.anonymous_changes => {
            let remedy = match site.authentication {
                WebAuthentication::Names { .. } => {
                    "add user.name=NAME to the query, or see ironwool.http.anonymous-changes"
                }
                WebAuthentication::Nobody => "see hadoop.http.authentication.type",
                WebAuthentication::Spnego(_) => "show a Kerberos ticket",
            };
            return Err(WebError::forbidden(format!(
                "An anonymous caller may only read: {remedy}"
            )));
        }
        Authentication::DelegationToken => Proof::Token,
        _ => Proof::Login,
    };
    let visitor = Visitor { user: &caller.user, address: caller.address.ip(), proof };
    let operation = format!("{} {}", parts.method, parts.uri.path());
    let admitted = options.gate.admit(visitor, rule, &operation);
    // Apache answers somebody who is no administrator with this status.
    admitted.await.map_err(|denial| WebError::with_status(StatusCode::UNAUTHORIZED, denial))?;
    Ok(next.run(Request::from_parts(parts, body)).await)
}
