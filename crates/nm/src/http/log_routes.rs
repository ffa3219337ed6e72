//! The routes through which programs list and read logs.

use std::io;

use axum::body::Body;
use axum::extract::Path;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use futures_util::StreamExt;
use ironwool_model::{ApplicationId, ContainerId, NodeId};
use ironwool_web::{Caller, JsonReply, Query, WebError, parse};
use ironwool_wire::rest::{ContainerLogsInfo, LogFileInfo, Text, rooted};

use super::access::unknown;
use super::log_stream::{Follower, between, part};
use super::{State, Web};
use crate::aggregation::Visit;
use crate::log_files::{LogFile, OpenLog};

const TEXT: &str = "text/plain;charset=utf-8";
const BYTES: &str = "application/octet-stream";

impl Web {
    /// A container of a known application may have no log folder yet, or never get one.
    pub(super) async fn log_files(
        &self,
        caller: &Caller,
        id: ContainerId,
    ) -> Result<Vec<LogFile>, WebError> {
        self.check_may_view(caller, id.application()).await?;
        match self.disks.run(move |disks| disks.list(id)).await.map_err(unreadable)? {
            Some(files) => Ok(files),
            None if self.node.application(id.application()).await?.is_some() => Ok(Vec::new()),
            None => Err(unknown(id)),
        }
    }

    /// Uploaded logs stay on the node while this lives.
    fn visit(&self, id: ApplicationId) -> Option<Visit> {
        self.node.uploader.as_ref().map(|uploader| uploader.readers.visit(id))
    }

    pub(super) async fn open_log(
        &self,
        caller: &Caller,
        id: ContainerId,
        name: String,
    ) -> Result<OpenLog, WebError> {
        self.check_may_view(caller, id.application()).await?;
        let absent = WebError::not_found(format!("This node has no log {name:?} of {id}"));
        self.disks.run(move |disks| disks.open(id, &name)).await.map_err(unreadable)?.ok_or(absent)
    }
}

fn unreadable(error: io::Error) -> WebError {
    WebError::with_status(StatusCode::INTERNAL_SERVER_ERROR, format!("Cannot read logs: {error}"))
}

pub(super) async fn files(
    web: State,
    caller: Caller,
    Path(id): Path<String>,
) -> Result<impl IntoResponse, WebError> {
    let id = parse(&id)?;
    let files = web.log_files(&caller, id).await?.into_iter().map(|file| LogFileInfo {
        last_modified_time: file.modified(),
        file_size: Text(file.size_bytes),
        file_name: file.name,
    });
    let info = ContainerLogsInfo::local(id, web.node.id.clone(), files.collect());
    Ok(JsonReply(rooted("containerLogsInfo", info)).in_xml("containerLogsInfoes"))
}

/// A log in the frame that `yarn logs` prints as it is. A positive `size` asks for so many of its
/// first bytes, and a negative one for its last.
pub(super) async fn framed(
    web: State,
    caller: Caller,
    query: Query,
    Path((id, name)): Path<(String, String)>,
) -> Result<impl IntoResponse, WebError> {
    let (id, size) = (parse(&id)?, query.parsed::<i64>("size")?.unwrap_or(i64::MAX));
    let content_type = match query.get("format").map(str::to_ascii_lowercase).as_deref() {
        None | Some("text") => TEXT,
        Some("octet-stream") => BYTES,
        Some(_) => return Err(WebError::bad_request("The format must be text or octet-stream")),
    };
    let is_running = web.node.container(id).await?.is_some_and(|known| known.stage == "RUNNING");
    let log = web.open_log(&caller, id, name).await?;
    let length = log.opened_as.size_bytes;
    let wanted = size.unsigned_abs().min(length);
    let bytes = if size < 0 { length - wanted..length } else { 0..wanted };
    let (head, foot) = frame(id, &web.node.id, &log.opened_as, is_running);
    Ok(([(CONTENT_TYPE, content_type)], Body::from_stream(between(head, part(&log, bytes), foot))))
}

/// Scripts cut logs out of the output of `yarn logs` by these very lines.
fn frame(id: ContainerId, node: &NodeId, file: &LogFile, is_running: bool) -> (String, String) {
    let title = format!("Container: {id} on {node}");
    let head = format!(
        "{title}\nLogAggregationType: LOCAL\n{}\nLogType:{}\nLogLastModifiedTime:{}\nLogLength:{}\n\
         LogContents:\n",
        "=".repeat(title.len()),
        file.name,
        file.modified(),
        file.size_bytes,
    );
    let end = format!("End of LogType:{}", file.name);
    let warning = is_running.then(|| {
        format!("This log file belongs to a running container ({id}) and so may not be complete.")
    });
    let stars = "*".repeat(end.chars().count() + 50);
    (head, format!("{end}.{}\n{stars}\n\n", warning.unwrap_or_default()))
}

/// A log's bytes from `offset`: to its present end or, with `follow`, until its container's.
pub(super) async fn raw(
    web: State,
    caller: Caller,
    query: Query,
    Path((id, name)): Path<(String, String)>,
) -> Result<impl IntoResponse, WebError> {
    let (id, offset) = (parse::<ContainerId>(&id)?, query.parsed("offset")?.unwrap_or(0));
    let end = match query.parsed("follow")? {
        Some(true) => web.node.end_of(id).await?,
        Some(false) | None => None,
    };
    web.check_may_view(&caller, id.application()).await?;
    let visit = web.visit(id.application());
    let pieces = if let Some(end) = end {
        Follower::new(web.disks.clone(), id, name, offset).until(end).boxed()
    } else {
        let log = web.open_log(&caller, id, name).await?;
        part(&log, offset..log.opened_as.size_bytes).boxed()
    };
    let body = Body::from_stream(pieces.inspect(move |_| {
        let _lasts_as_long_as_the_stream = &visit;
    }));
    Ok(([(CONTENT_TYPE, BYTES)], body))
}

/// Every container of an application that has logs here, whether or not it has ended.
pub(super) async fn containers(
    web: State,
    caller: Caller,
    Path(id): Path<String>,
) -> Result<impl IntoResponse, WebError> {
    let id = parse(&id)?;
    let ids = match web.check_may_view(&caller, id).await {
        Ok(()) => {
            let _visit = web.visit(id);
            web.disks.run(move |disks| disks.containers(id)).await.map_err(unreadable)?
        }
        // A 404 would say that the node lacks this route.
        Err(error) if error.status() == StatusCode::NOT_FOUND => Default::default(),
        Err(error) => return Err(error),
    };
    Ok(JsonReply(rooted("containers", Vec::from_iter(ids.into_iter().map(Text)))))
}
