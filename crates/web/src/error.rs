//! Errors in the shape that clients of Apache's REST API read.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use ironwool_model::{Refusal, RefusalKind};
use serde_json::json;

use crate::JsonReply;

/// A refused request. It is answered with a `RemoteException` document.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct WebError {
    status: StatusCode,
    java_class: &'static str,
    message: String,
}

impl WebError {
    /// 400: the request makes no sense.
    pub fn bad_request(message: impl ToString) -> Self {
        Self::of(
            StatusCode::BAD_REQUEST,
            "org.apache.hadoop.yarn.webapp.BadRequestException",
            message,
        )
    }

    /// 400, for the values whose parsing Apache leaves to Java.
    pub fn illegal_argument(message: impl ToString) -> Self {
        Self::of(StatusCode::BAD_REQUEST, "java.lang.IllegalArgumentException", message)
    }

    /// 403: the caller may not do this.
    pub fn forbidden(message: impl ToString) -> Self {
        Self::of(StatusCode::FORBIDDEN, "org.apache.hadoop.yarn.webapp.ForbiddenException", message)
    }

    /// 404: there is no such thing.
    pub fn not_found(message: impl ToString) -> Self {
        Self::of(StatusCode::NOT_FOUND, "org.apache.hadoop.yarn.webapp.NotFoundException", message)
    }

    /// Any other status.
    pub fn with_status(status: StatusCode, message: impl ToString) -> Self {
        Self::of(status, "javax.ws.rs.WebApplicationException", message)
    }

    fn of(status: StatusCode, java_class: &'static str, message: impl ToString) -> Self {
        Self { status, java_class, message: message.to_string() }
    }

    /// The status that it is answered with.
    pub fn status(&self) -> StatusCode {
        self.status
    }
}

impl From<Refusal> for WebError {
    fn from(refusal: Refusal) -> Self {
        use RefusalKind::*;
        match refusal.kind {
            ApplicationNotFound | AttemptNotFound | ContainerNotFound => Self::not_found(refusal),
            AccessDenied => Self::forbidden(refusal),
            Standby | Retriable | NodeNotReady | Io => {
                Self::with_status(StatusCode::SERVICE_UNAVAILABLE, refusal)
            }
            _ => Self::bad_request(refusal),
        }
    }
}

impl IntoResponse for WebError {
    fn into_response(self) -> Response {
        let exception = json!({
            "exception": self.java_class.rsplit('.').next(),
            "message": self.message,
            "javaClassName": self.java_class,
        });
        (self.status, JsonReply(json!({ "RemoteException": exception }))).into_response()
    }
}
