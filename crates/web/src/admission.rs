//! What every request passes before its route's handler.

use axum::extract::{FromRequestParts, Request, State};
use axum::http::StatusCode;
use axum::middleware::Next;
use axum::response::Response;
use ironwool_access::{Proof, Visitor};
use ironwool_model::Rule;

use crate::server::Connection;
use crate::{Caller, WebError};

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
    let visitor = Visitor { user: &caller.user, address: caller.address.ip(), proof: Proof::Login };
    let operation = format!("{} {}", parts.method, parts.uri.path());
    let admitted = Connection::of(&parts.extensions)?.options.gate.admit(visitor, rule, &operation);
    // Apache answers somebody who is no administrator with this status.
    admitted.await.map_err(|denial| WebError::with_status(StatusCode::UNAUTHORIZED, denial))?;
    Ok(next.run(Request::from_parts(parts, body)).await)
}
