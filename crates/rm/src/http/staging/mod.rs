//! A place for a job's files on a cluster without a shared file system. A client reserves room and
//! uploads; any node, Apache's too, then fetches the file as an ordinary `http` resource. Whoever
//! knows a file's URL can read it, except under SPNEGO: there a file is its owner's, and nodes need
//! [`passes`].

mod area;
mod passes;

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Weak};
use std::time::Duration;

use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use axum::response::IntoResponse;
use futures_util::{StreamExt, stream};
use ironwool_model::Rule;
use ironwool_settings::{RmSettings, StagingSettings, WebAuthentication};
use ironwool_web::{About, Caller, JsonBody, JsonReply, Table, WebError};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncWriteExt, BufWriter};
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep, timeout};

use area::{Area, Content};

const PIECE_BYTES: usize = 256 * 1024;
const MAX_LABEL_BYTES: usize = 256;
/// An upload that is silent for this long loses its room.
const UPLOAD_PATIENCE: Duration = Duration::from_secs(60);
const LONGEST_SWEEP_INTERVAL: Duration = Duration::from_secs(60);

/// The last part of a file's path is any name: nodes name their copy after it.
type FilePath = Path<(String, String)>;

pub(super) fn routes(site: &RmSettings) -> Table {
    let (settings, authentication) = (&site.staging, &site.http.authentication);
    if settings.max_bytes == 0 || *authentication == WebAuthentication::Nobody {
        return Table::new();
    }
    let area = Arc::new(Area::new(settings.clone(), authentication.is_spnego()));
    tokio::spawn(sweep(Arc::downgrade(&area), settings.expiry.min(LONGEST_SWEEP_INTERVAL)));
    Table::new()
        .get("/ironwool/v1/staging", Rule::Read, describe)
        .about(About::new("How long staged files are kept").gives_plain("application/json"))
        .post("/ironwool/v1/staging", Rule::Submit, reserve)
        .about(About::new("Reserves room for a file").gives_plain("application/json"))
        .get("/ironwool/v1/staging/{id}/{name}", Rule::Read, download)
        .about(About::new("A staged file").gives_plain("application/octet-stream"))
        .put("/ironwool/v1/staging/{id}/{name}", Rule::Submit, upload)
        .about(About::new("Fills the room with the body's bytes").status(201))
        .delete("/ironwool/v1/staging/{id}/{name}", Rule::Modify, remove)
        .about(About::new("Removes a staged file").status(204))
        .merge(if authentication.is_spnego() {
            passes::routes(&site.security)
        } else {
            Table::new()
        })
        .with_state(area)
}

async fn sweep(area: Weak<Area>, interval: Duration) {
    loop {
        sleep(interval).await;
        let Some(area) = area.upgrade() else { return };
        let _ = spawn_blocking(move || area.expire(Instant::now())).await;
    }
}

async fn describe(State(area): State<Arc<Area>>) -> JsonReply<Value> {
    JsonReply(json!({ "expiryMs": area.settings.expiry.as_millis() }))
}

#[derive(Deserialize)]
struct Reservation {
    bytes: u64,
    /// Stands for the content. If the caller has stored a file under it, that one is the answer.
    label: Option<String>,
}

async fn reserve(
    State(area): State<Arc<Area>>,
    caller: Caller,
    body: JsonBody<Reservation>,
) -> Result<JsonReply<Value>, WebError> {
    let Reservation { bytes, label } = body.value;
    if label.as_ref().map_or(0, String::len).max(caller.user.len()) > MAX_LABEL_BYTES {
        let why = format!("A label or a user's name has at most {MAX_LABEL_BYTES} bytes");
        return Err(WebError::bad_request(why));
    }
    let (id, stored) = match label.as_ref().and_then(|label| area.find(&caller.user, label, bytes))
    {
        Some(id) => (id, true),
        None => (area.reserve(&caller.user, label, bytes)?, false),
    };
    Ok(JsonReply(json!({ "id": id, "stored": stored })))
}

async fn upload(
    State(area): State<Arc<Area>>,
    Path((id, _)): FilePath,
    caller: Caller,
    body: Body,
) -> Result<StatusCode, WebError> {
    check_access(&area, &id, &caller)?;
    let room = area.begin_upload(&id)?;
    let file = receive(body, room.bytes, &area.settings).await?;
    area.store(&id, Content { file, room })?;
    Ok(StatusCode::CREATED)
}

async fn receive(body: Body, bytes: u64, settings: &StagingSettings) -> Result<File, WebError> {
    let disk_failed = |cause: io::Error| {
        let why = format!("the ResourceManager cannot write in {:?}: {cause}", settings.folder);
        WebError::with_status(StatusCode::INSUFFICIENT_STORAGE, why)
    };
    let wrong_length =
        || WebError::bad_request(format!("it does not have the {bytes} bytes reserved"));
    let stalled = |_| WebError::with_status(StatusCode::REQUEST_TIMEOUT, "the upload has stalled");

    let folder = settings.folder.clone();
    let file =
        blocking(move || fs::create_dir_all(&folder).and_then(|()| tempfile::tempfile_in(&folder)));
    let file = tokio::fs::File::from_std(file.await?.map_err(disk_failed)?);
    let mut file = BufWriter::with_capacity(PIECE_BYTES, file);
    let (mut pieces, mut missing_bytes) = (body.into_data_stream(), bytes);
    while let Some(piece) = timeout(UPLOAD_PATIENCE, pieces.next()).await.map_err(stalled)? {
        let piece = piece.map_err(WebError::bad_request)?;
        missing_bytes = missing_bytes.checked_sub(piece.len() as u64).ok_or_else(wrong_length)?;
        file.write_all(&piece).await.map_err(disk_failed)?;
    }
    if missing_bytes > 0 {
        return Err(wrong_length());
    }
    file.flush().await.map_err(disk_failed)?;
    Ok(file.into_inner().into_std().await)
}

/// Also answers `HEAD`, with which a client keeps a file from expiring.
async fn download(
    State(area): State<Arc<Area>>,
    Path((id, _)): FilePath,
    caller: Caller,
) -> Result<impl IntoResponse, WebError> {
    check_access(&area, &id, &caller)?;
    area.open(&id).map(reply_with)
}

/// Where names are only claimed, a node gives none, and a check would keep out nobody else.
fn check_access(area: &Area, id: &str, caller: &Caller) -> Result<(), WebError> {
    match area.is_private {
        true => area.check_owner(id, &caller.user),
        false => Ok(()),
    }
}

fn reply_with(content: Arc<Content>) -> impl IntoResponse {
    let bytes = content.room.bytes;
    let pieces = stream::iter((0..bytes).step_by(PIECE_BYTES)).then(move |offset| {
        let content = content.clone();
        let read = move || {
            let mut piece = vec![0; (bytes - offset).min(PIECE_BYTES as u64) as usize];
            content.file.read_exact_at(&mut piece, offset).map(|()| piece)
        };
        async { spawn_blocking(read).await? }
    });
    let head = [
        (CONTENT_TYPE, "application/octet-stream".to_owned()),
        (CONTENT_LENGTH, bytes.to_string()),
    ];
    (head, Body::from_stream(pieces))
}

async fn remove(
    State(area): State<Arc<Area>>,
    Path((id, _)): FilePath,
    caller: Caller,
) -> Result<StatusCode, WebError> {
    blocking(move || area.remove(&id, &caller.user)).await??;
    Ok(StatusCode::NO_CONTENT)
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, WebError> {
    let outcome = spawn_blocking(work).await;
    outcome.map_err(|cause| WebError::with_status(StatusCode::INTERNAL_SERVER_ERROR, cause))
}
