//! What the log routes and pages answer for logs that may have been uploaded: the way to the log
//! server, or else where the logs went.

use axum::extract::RawPathParams;
use axum::http::header::LOCATION;
use axum::http::{HeaderValue, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use ironwool_model::ContainerId;
use ironwool_web::WebError;
use ironwool_web::html::url_part;

use super::{State, Web};

/// For the REST routes.
pub(super) async fn route(web: State, path: RawPathParams, uri: Uri, reply: Response) -> Response {
    let Some((id, explanation)) = web.missing(&path, &reply) else { return reply };
    let server =
        web.node.settings.aggregation.as_ref().and_then(|site| site.server_routes.as_ref());
    // The log server asks the node first, unless it is told that the node has sent the caller.
    let pairs = uri.query().into_iter().flat_map(|query| query.split('&'));
    let pairs =
        pairs.filter(|pair| !pair.starts_with("nm.id=")).chain(["redirected_from_node=true"]);
    let query = Vec::from_iter(pairs).join("&");
    // The JobHistory server has only this spelling of a file's route.
    let rest = match step(&path, "file").as_str() {
        "" => format!("containers/{id}/logs?{query}"),
        file => format!("containerlogs/{id}{file}?{query}"),
    };
    redirect(server, &rest).unwrap_or_else(|| explanation.into_response())
}

/// For the pages.
pub(super) async fn page(web: State, path: RawPathParams, uri: Uri, reply: Response) -> Response {
    let Some((id, explanation)) = web.missing(&path, &reply) else { return reply };
    let server = web.node.settings.aggregation.as_ref().and_then(|site| site.server_pages.as_ref());
    let query = uri.query().map(|query| format!("?{query}")).unwrap_or_default();
    let rest =
        format!("{}/{id}/{id}{}{}{query}", web.node.id, step(&path, "user"), step(&path, "file"));
    redirect(server, &rest).unwrap_or_else(|| {
        // Only a browser goes on, since that page has no log for a tool to scrape.
        let file = parameter(&path, "file").map(|file| format!("&file={}", url_part(file)));
        let onward = web.uploaded_url(id).map(|url| url + &file.unwrap_or_default());
        web.page("", "logs", id).fact("onward", onward.unwrap_or_default()).failed(&explanation)
    })
}

impl Web {
    /// The container, if this node uploads logs and has not found the ones that were asked for.
    fn missing(&self, path: &RawPathParams, reply: &Response) -> Option<(ContainerId, WebError)> {
        let uploader =
            self.node.uploader.as_ref().filter(|_| reply.status() == StatusCode::NOT_FOUND)?;
        let id: ContainerId = parameter(path, "id")?.parse().ok()?;
        let explanation = format!(
            "This node has no such log of {id}. It uploads logs to {}, where `ironwool logs {}` finds them",
            uploader.root(),
            id.application()
        );
        Some((id, WebError::not_found(explanation)))
    }
}

fn parameter<'a>(path: &'a RawPathParams, name: &str) -> Option<&'a str> {
    path.iter().find_map(|(key, value)| (key == name).then_some(value))
}

fn step(path: &RawPathParams, name: &str) -> String {
    parameter(path, name).map(|value| format!("/{}", url_part(value))).unwrap_or_default()
}

fn redirect(server: Option<&String>, rest: &str) -> Option<Response> {
    let location =
        HeaderValue::try_from(format!("{}/{rest}", server?.trim_end_matches('/'))).ok()?;
    Some((StatusCode::TEMPORARY_REDIRECT, [(LOCATION, location)]).into_response())
}
