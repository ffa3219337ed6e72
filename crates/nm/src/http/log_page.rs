//! The pages of a container's logs, which Spark's and MapReduce's own pages link to.
//!
//! Tools scrape them, so their plain part keeps Apache's outline: either a link for each file, or a
//! log in a `pre`, or an error in an `h1`.

use std::ops::Range;

use axum::body::Body;
use axum::extract::Path;
use axum::response::{IntoResponse, Response};
use futures_util::TryStreamExt;
use ironwool_model::ContainerId;
use ironwool_web::html::{Text, escape_bytes, url_part};
use ironwool_web::{Caller, Page, Query, WebError, parse};

use super::log_stream::{between, part};
use super::{State, Web};

/// Where a page starts unless it is told otherwise: this far before the end.
const TAIL: i64 = -4096;

fn link(id: ContainerId, owner: &str, file: &str, start: i64) -> String {
    format!("/node/containerlogs/{id}/{}/{}/?start={start}", url_part(owner), url_part(file))
}

impl Web {
    /// Where the ResourceManager shows a container's logs once this node has uploaded them.
    pub(super) fn uploaded_url(&self, id: ContainerId) -> Option<String> {
        let cluster = self.cluster_url().filter(|_| self.node.uploader.is_some())?;
        let (application, node) = (id.application(), self.node.id.to_string());
        let place = format!("node={}&container={id}", url_part(&node));
        Some(format!("{cluster}/cluster/app/{application}/logs?{place}"))
    }

    fn log_page(&self, viewer: &str, id: &str, owner: &str) -> Page {
        let page = self.page(viewer, "logs", format!("Logs for {id}"));
        let uploaded = id.parse().ok().and_then(|id| self.uploaded_url(id));
        page.fact("container", id)
            .fact("owner", owner)
            .fact("uploaded", uploaded.unwrap_or_default())
    }
}

pub(super) async fn files(
    web: State,
    caller: Caller,
    Path((id, owner)): Path<(String, String)>,
) -> Response {
    let page = web.log_page(&caller.user, &id, &owner);
    let reply = async {
        let id = parse(&id)?;
        let files = web.log_files(&caller, id).await?;
        let mut plain = "<h2>Local Logs:</h2>\n".to_owned();
        if files.is_empty() {
            plain += &format!("<h1>This node has no logs of {id}</h1>");
        }
        for file in files {
            let (link, name) = (link(id, &owner, &file.name, TAIL), Text(&file.name));
            let label = format!("{name} : Total file length is {} bytes.", file.size_bytes);
            plain += &format!("<p><a href=\"{link}\">{label}</a></p>\n");
        }
        page.clone().finish(&plain)
    };
    reply.await.unwrap_or_else(|error| page.failed(&error))
}

pub(super) async fn file(
    web: State,
    caller: Caller,
    query: Query,
    Path((id, owner, name)): Path<(String, String, String)>,
) -> Response {
    let page = web.log_page(&caller.user, &id, &owner).fact("file", &name);
    let reply = async {
        let (id, start, end) = (parse(&id)?, query.parsed("start")?, query.parsed("end")?);
        let log = web.open_log(&caller, id, name).await?;
        let file = &log.opened_as;
        let bytes = shown(start.unwrap_or(TAIL), end, file.size_bytes)?;
        let (headers, mut head) = page.clone().head()?;
        let shown_bytes = bytes.end - bytes.start;
        if shown_bytes < file.size_bytes {
            let whole = link(id, &owner, &file.name, 0);
            head +=
                &format!("<p>Showing {shown_bytes} bytes. <a href=\"{whole}\">Show all</a></p>\n");
        }
        let text = part(&log, bytes).map_ok(|piece| escape_bytes(&piece).into());
        let whole = between(head + "<pre>", text, format!("</pre>{}", Page::FOOT));
        Ok((headers, Body::from_stream(whole)).into_response())
    };
    reply.await.unwrap_or_else(|error| page.failed(&error))
}

/// A negative position counts from the file's end. An end before the file's start is no end.
fn shown(start: i64, end: Option<i64>, length: u64) -> Result<Range<u64>, WebError> {
    let position = |at: i64| u64::try_from(at).ok().or_else(|| length.checked_add_signed(at));
    let (start, end) = (position(start).unwrap_or(0), end.and_then(position).unwrap_or(length));
    if start > end {
        return Err(WebError::bad_request(format!("The start {start} is after the end {end}")));
    }
    Ok(start.min(length)..end.min(length))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_count_from_either_end_and_stay_within_the_file() {
        for (start, end, bytes) in [
            (TAIL, None, 0..100),
            (-10, None, 90..100),
            (10, Some(-10), 10..90),
            (10, Some(i64::MAX), 10..100),
            (i64::MIN, Some(i64::MIN), 0..100),
            (200, Some(300), 100..100),
        ] {
            assert_eq!(shown(start, end, 100), Ok(bytes));
        }
        assert!(shown(20, Some(10), 100).is_err());
    }
}
