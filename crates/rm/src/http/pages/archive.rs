//! The logs that nodes have uploaded. They are read as the ResourceManager's own user, for those
//! who may view their application.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::Path;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use ironwool_hadoop_fs::{Access, FileSystem, Proof};
use ironwool_logs::{Bundle, Entry, Layout, StoredBundle};
use ironwool_model::{ApplicationId, ContainerId, NodeId};
use ironwool_settings::RmSettings;
use ironwool_web::{JsonReply, Query, WebError, parse};
use serde_json::json;
use tokio::runtime::Handle;
use tokio::sync::{Semaphore, mpsc};
use tokio::time::timeout;

use crate::desk::Visit;
use crate::http::State;

/// Each reader takes a thread, of which a file system that hangs must not get all.
static READERS: Semaphore = Semaphore::const_new(8);
/// How long a caller waits for a reader, and a reader for its caller to take a piece.
const PATIENCE: Duration = Duration::from_secs(30);
const PIECE_BYTES: u64 = 128 << 10;
/// The most logs that are listed of one node.
const MAX_ENTRIES: usize = 100_000;

/// The files that nodes have uploaded for one application, the oldest of each node first.
struct Uploads {
    files: FileSystem,
    bundles: Vec<StoredBundle>,
}

impl Uploads {
    fn find(settings: &RmSettings, owner: &str, id: ApplicationId) -> io::Result<Self> {
        let (archive, site) = settings.log_archive().map_err(io::Error::other)?;
        let account = &settings.security.resource_manager;
        let proof = account.principal.as_ref().map(|principal| Proof::Keytab {
            principal: principal.clone(),
            keytab: account.keytab.to_string_lossy().into_owned(),
        });
        let user = ironwool_access::own_user_name();
        let access = Access { site, user, proof: proof.unwrap_or_default(), trusted: None };
        let root = access.locate(&archive.root)?;
        let files = FileSystem::open(&root, &access)?;
        let (suffix, older_suffixes) = (archive.suffix, archive.older_suffixes);
        let layout = Layout { root: root.path.into(), suffix, older_suffixes };
        let mut bundles = Vec::new();
        for folder in layout.find(&files, Some(owner), id)? {
            bundles.extend(StoredBundle::list(&files, &folder)?.0);
        }
        Ok(Self { files, bundles })
    }

    /// Visits each log of a node, or each part of a rolled one.
    fn walk(
        &self,
        node: &NodeId,
        mut visit: impl FnMut(&mut Bundle, Entry) -> io::Result<()>,
    ) -> io::Result<()> {
        for stored in self.bundles.iter().filter(|stored| stored.name.node == *node) {
            let mut bundle = Bundle::open(&self.files, &stored.path)?;
            while let Some(entry) = bundle.next_entry()? {
                visit(&mut bundle, entry)?;
            }
        }
        Ok(())
    }
}

/// Runs `read` on a thread of its own, if the visitor may view the application.
async fn reading<T: Send + 'static>(
    desk: State,
    visit: Visit,
    id: ApplicationId,
    read: impl FnOnce(Uploads) -> io::Result<T> + Send + 'static,
) -> Result<T, WebError> {
    let owner = visit.call(move |cluster, user| {
        cluster.attempts(user, id)?;
        Ok(cluster.application_view(user, id)?.report.user)
    });
    let (owner, settings) = (owner.await?, desk.settings.clone());
    if settings.log_status_timeout.is_none() {
        return Err(WebError::not_found("No logs are uploaded: see yarn.log-aggregation-enable"));
    }
    let turn = timeout(PATIENCE, READERS.acquire()).await.map_err(|_| {
        WebError::with_status(StatusCode::SERVICE_UNAVAILABLE, "Too many logs are being read")
    })?;
    let done = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        read(Uploads::find(&settings, &owner, id)?)
    });
    done.await.unwrap_or_else(|bug| Err(bug.into())).map_err(|error| {
        let why = format!("Cannot read the uploaded logs of {id}: {error}");
        WebError::with_status(StatusCode::BAD_GATEWAY, why)
    })
}

pub(super) async fn nodes(
    desk: State,
    visit: Visit,
    Path(id): Path<String>,
) -> Result<impl IntoResponse, WebError> {
    let nodes = reading(desk, visit, parse(&id)?, |uploads| {
        Ok(BTreeSet::from_iter(uploads.bundles.iter().map(|stored| stored.name.node.to_string())))
    });
    Ok(JsonReply(nodes.await?))
}

/// The length of each log of each container.
pub(super) async fn containers(
    desk: State,
    visit: Visit,
    Path((id, node)): Path<(String, String)>,
) -> Result<impl IntoResponse, WebError> {
    let (id, node) = (parse(&id)?, parse(&node)?);
    let listing = reading(desk, visit, id, move |uploads| {
        let (mut containers, mut count) = (BTreeMap::<_, BTreeMap<_, u64>>::new(), 0);
        uploads.walk(&node, |_, Entry { container, name, size_bytes, .. }| {
            count += 1;
            if count > MAX_ENTRIES {
                return Err(io::Error::other(format!("{node} has over {MAX_ENTRIES} of them")));
            }
            if container.application() == id {
                let size = containers.entry(container).or_default().entry(name).or_default();
                *size = size.saturating_add(size_bytes);
            }
            Ok(())
        })?;
        Ok(containers)
    });
    let containers = listing.await?.into_iter().map(|(id, files)| {
        let files = files.into_iter().map(|(name, size)| json!({ "name": name, "size": size }));
        json!({ "id": id.to_string(), "files": Vec::from_iter(files) })
    });
    Ok(JsonReply(Vec::from_iter(containers)))
}

/// A log's bytes from `offset`. An error after the first of them breaks the connection.
pub(super) async fn log(
    desk: State,
    visit: Visit,
    query: Query,
    Path((id, node, container, name)): Path<(String, String, String, String)>,
) -> Result<impl IntoResponse, WebError> {
    let (id, node, container) = (parse(&id)?, parse(&node)?, parse::<ContainerId>(&container)?);
    let absent = WebError::not_found(format!("{node} has uploaded no {name:?} of {container}"));
    if container.application() != id {
        return Err(absent);
    }
    let mut offset: u64 = query.parsed("offset")?.unwrap_or(0);
    let (sender, mut pieces) = mpsc::channel(1);
    let (runtime, last_word) = (Handle::current(), sender.clone());
    let copying = reading(desk, visit, id, move |uploads| {
        let mut is_found = false;
        uploads.walk(&node, |bundle, entry| {
            if entry.container != container || entry.name != name {
                return Ok(());
            }
            is_found = true;
            let mut rest = bundle.read(&entry, offset)?;
            offset = offset.saturating_sub(entry.size_bytes);
            loop {
                let mut piece = Vec::new();
                if rest.by_ref().take(PIECE_BYTES).read_to_end(&mut piece)? == 0 {
                    return Ok(());
                }
                let sent = runtime.block_on(sender.send_timeout(Ok(Bytes::from(piece)), PATIENCE));
                sent.map_err(|_| io::Error::other("the caller takes no more"))?;
            }
        })?;
        Ok(is_found)
    });
    tokio::spawn(async move {
        if let Err(error) = copying.await.and_then(|found| found.then_some(()).ok_or(absent)) {
            let _caller_may_be_gone = last_word.send(Err(error)).await;
        }
    });
    let mut first = pieces.recv().await.transpose()?;
    let body = futures_util::stream::poll_fn(move |context| match first.take() {
        Some(piece) => std::task::Poll::Ready(Some(Ok(piece))),
        None => pieces.poll_recv(context),
    });
    Ok(([(CONTENT_TYPE, "application/octet-stream")], Body::from_stream(body)))
}
