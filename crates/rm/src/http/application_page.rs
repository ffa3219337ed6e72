//! The page of one application, to which the tracking URLs of those without a page lead.

use std::fmt::Write;

use axum::extract::Path;
use axum::response::IntoResponse;
use ironwool_model::ApplicationId;
use ironwool_web::html::{self, Text};
use ironwool_web::{WebError, parse};

use crate::desk::Visit;

pub(super) async fn show(
    visit: Visit,
    Path(id): Path<String>,
) -> Result<impl IntoResponse, WebError> {
    let id: ApplicationId = parse(&id)?;
    let (report, attempts) = visit
        .call(move |cluster, user| {
            let attempts = cluster.attempts(user, id)?;
            Ok((cluster.application_view(user, id)?.report, attempts))
        })
        .await?;
    let mut page = format!(
        "<!DOCTYPE html>\n<html lang=\"en\"><title>{id}</title>\n<h1>{}</h1>\n\
         <p>{id}, of {} in {}, is <b>{}</b>. Its final status is {}.</p>\n<pre>{}</pre>\n<ul>\n",
        Text(&report.name),
        Text(&report.user),
        Text(&report.queue),
        report.state,
        report.final_status,
        Text(&report.diagnostics),
    );
    for attempt in attempts {
        let logs = attempt.log_url.map(|url| format!(": <a href=\"{}\">logs</a>", Text(&url)));
        let (id, state) = (attempt.report.id, attempt.report.state);
        let _infallible = writeln!(page, "<li>{id} is {state}{}</li>", logs.unwrap_or_default());
    }
    Ok((html::HEADERS, page + "</ul></html>\n"))
}
