//! Runs each download in a child process, which can be killed however its file system hangs.
//!
//! As in Apache, a public file is fetched as the daemon's user, and any other as the job's, with its
//! tokens. Those also serve for a public file at a NameNode that the site does not name.

mod child;
mod staged;

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use ironwool_hadoop_fs::{Access, Fetch, FileUrl, Limits, Proof, Treatment, temporary_folder};
use ironwool_launcher::Helper;
use ironwool_model::{Escaped, ResourceKind, Secret, Url, Visibility};
use ironwool_nm_core::{Download, Downloaded, FileScope};
use ironwool_settings::NmSettings;
use tokio_util::sync::CancellationToken;

pub use child::serve_localizer;
use child::{Answer, Request};
use staged::StagedFiles;

use crate::children::Program;
use crate::health::Role;
use crate::layout::Layout;

#[derive(Debug)]
pub(crate) struct Localizer {
    program: Program,
    layout: Arc<Layout>,
    own_access: Access,
    staged: StagedFiles,
    limits: Limits,
    timeout: Duration,
}

impl Localizer {
    pub(crate) fn new(program: &Path, settings: &NmSettings, layout: Arc<Layout>) -> Self {
        let program = Program::new(program, Helper::Localizer);
        let limits =
            Limits { bytes: settings.max_unpacked_bytes, entries: settings.max_unpacked_entries };
        let own_access = crate::credentials::own_access(settings);
        let timeout = settings.localizer_timeout;
        Self { program, layout, own_access, staged: StagedFiles::new(settings), limits, timeout }
    }

    /// A failure leaves nothing behind, and its text names the URL and the cause. One that turns out
    /// to be a disk's is tried again on another.
    pub(crate) async fn download(
        &self,
        download: Download,
        cancel: CancellationToken,
    ) -> Result<Downloaded, String> {
        let disks = &self.layout.disks;
        let mut tries_left = disks.paths().len();
        loop {
            let losses = disks.losses();
            let outcome = self.try_download(download.clone(), cancel.clone()).await;
            if outcome.is_ok() || cancel.is_cancelled() || tries_left == 0 {
                return outcome;
            }
            disks.recheck().await;
            if disks.losses() == losses || disks.sound(Role::Local).is_empty() {
                return outcome;
            }
            tries_left -= 1;
        }
    }

    async fn try_download(
        &self,
        download: Download,
        cancel: CancellationToken,
    ) -> Result<Downloaded, String> {
        let (disks, fetch) = (&self.layout.disks, self.request(&download));
        let fetching = async {
            let preparing = self.staged.prepare(&fetch, &download.user);
            let prepared = cancel.run_until_cancelled(preparing).await;
            let prepared = prepared.ok_or(io::ErrorKind::Interrupted)?.map_err(io::Error::other)?;
            let answer = self.run(download, &prepared.fetch, cancel).await?;
            Ok(answer.map_err(|text| prepared.without_pass(text)))
        };
        let answer =
            disks.guard_with_spare(std::slice::from_ref(&fetch.destination)).run(fetching).await;
        let answer =
            answer.unwrap_or_else(|| Err(io::Error::other("one of the node's disks hangs")));
        let answer = answer.unwrap_or_else(|cause| {
            Err(format!("cannot fetch {}: {cause}", Escaped(&fetch.url.to_string())))
        });
        if answer.is_err() && disks.can_reach(&fetch.destination) {
            // Not left to the janitor: another application's try would use the same folders.
            let folders = [temporary_folder(&fetch.destination), fetch.destination.clone()];
            let layout = self.layout.clone();
            let clear = move || layout.remove(&folders);
            if let Some(Ok(Err(error))) =
                disks.guard([&fetch.destination]).run(tokio::task::spawn_blocking(clear)).await
            {
                tracing::warn!("after a failed download: {}", Escaped(&error.to_string()));
            }
        }
        answer.map(|copy| {
            let path = fetch.destination.join(copy.name.file_name().unwrap_or_default());
            Downloaded { path: path.into(), bytes: copy.bytes }
        })
    }

    fn request(&self, Download { file, scope, source, user, .. }: &Download) -> Fetch {
        let url = self.own_access.complete(file_url(&source.url));
        let is_public = *scope == FileScope::Public;
        Fetch {
            access: crate::credentials::download_access(&self.own_access, &url, is_public, user),
            url,
            treatment: match source.kind {
                ResourceKind::File => Treatment::File,
                ResourceKind::Archive => Treatment::Archive,
                ResourceKind::Pattern => Treatment::Pattern(source.pattern.clone()),
            },
            modified_ms: source.modified.0,
            public: source.visibility == Visibility::Public,
            destination: self.layout.file_folder(scope, *file),
            is_privileged: self.layout.users.are_separate(),
            limits: self.limits,
        }
    }

    async fn run(
        &self,
        Download { scope, tokens, fresh_tokens, .. }: Download,
        fetch: &Fetch,
        cancel: CancellationToken,
    ) -> io::Result<Answer> {
        let (program, layout) = (self.program.clone(), self.layout.clone());
        let tokens = crate::credentials::with_fresh_tokens(&tokens, &fresh_tokens);
        let tokens = if fetch.access.proof == Proof::Token { tokens } else { Secret::default() };
        let (principal, cache) = layout.cache_of(&scope, &fetch.destination)?;
        let request = Request { cache, fetch: fetch.clone() };
        let start = move || program.start(&layout, principal, &tokens);
        let mut child = tokio::task::spawn_blocking(start).await??;
        let overdue = || {
            let key = "ironwool.nodemanager.localizer.timeout-ms";
            format!("it took longer than {:?}, the limit set by {key}", self.timeout)
        };
        let interruption = tokio::select! {
            () = cancel.cancelled() => "no container needs it any more".to_owned(),
            answer = child.ask(&request, self.timeout) => match answer? {
                Some(answer) => return Ok(answer),
                None => overdue(),
            },
        };
        child.kill().await;
        Err(io::Error::other(interruption))
    }
}

fn file_url(url: &Url) -> FileUrl {
    let authority =
        url.port.map_or_else(|| url.host.clone(), |port| format!("{}:{port}", url.host));
    FileUrl { scheme: url.scheme.clone(), authority, path: url.path.clone() }
}
