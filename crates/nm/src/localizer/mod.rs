//! Runs each download in a child process, which can be killed however its file system hangs.
//!
//! As in Apache, a public file is fetched as the daemon's user, and any other as the job's, with its
//! tokens.

mod child;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use ironwool_hadoop_fs::{
    Access, Fetch, FileUrl, Limits, Treatment, remove_tree, temporary_folder,
};
use ironwool_model::{Escaped, ResourceKind, Secret, Url, Visibility};
use ironwool_nm_core::{Download, Downloaded, FileScope};
use ironwool_settings::NmSettings;
use tempfile::NamedTempFile;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use child::Answer;
pub use child::serve_localizer;

use crate::layout::{Layout, PRIVATE, at, make_folder};

const TOKENS_VARIABLE: &str = "HADOOP_TOKEN_FILE_LOCATION";
const MAX_ANSWER_BYTES: u64 = 1 << 20;

/// A process that is stuck in the kernel may outlast its SIGKILL, and is then left to it.
const KILL_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Debug)]
pub(crate) struct Localizer {
    program: PathBuf,
    layout: Arc<Layout>,
    own_access: Access,
    limits: Limits,
    timeout: Duration,
}

impl Localizer {
    pub(crate) fn new(program: &Path, settings: &NmSettings, layout: Arc<Layout>) -> Self {
        // This name stays good when an upgrade replaces or deletes the running binary.
        let is_own = std::env::current_exe().is_ok_and(|own| own == program);
        let program = if is_own { Path::new("/proc/self/exe") } else { program }.to_owned();
        let limits =
            Limits { bytes: settings.max_unpacked_bytes, entries: settings.max_unpacked_entries };
        let own_access = Access {
            site: settings.file_systems.clone(),
            user: ironwool_accounts::own_user_name(),
        };
        let timeout = settings.localizer_timeout;
        Self { program, layout, own_access, limits, timeout }
    }

    /// A failure leaves nothing behind, and its text names the URL and the cause.
    pub(crate) async fn download(
        &self,
        download: Download,
        cancel: CancellationToken,
    ) -> Result<Downloaded, String> {
        let fetch = self.request(&download);
        let answer = self.run(download, &fetch, cancel).await.unwrap_or_else(|cause| {
            Err(format!("cannot fetch {}: {cause}", Escaped(&fetch.url.to_string())))
        });
        if answer.is_err() {
            // Not left to the janitor: another application's try would use the same folders.
            let folders = [temporary_folder(&fetch.destination), fetch.destination];
            let clear = move || folders.iter().try_for_each(|folder| remove_tree(folder));
            if let Ok(Err(error)) = tokio::task::spawn_blocking(clear).await {
                tracing::warn!("after a failed download: {}", Escaped(&error.to_string()));
            }
        }
        answer.map(|fetched| Downloaded { path: fetched.path.into(), bytes: fetched.bytes })
    }

    fn request(&self, Download { file, scope, source, user, .. }: &Download) -> Fetch {
        let mut access = self.own_access.clone();
        if *scope != FileScope::Public {
            access.user = user.to_string();
        }
        Fetch {
            url: access.complete(file_url(&source.url)),
            access,
            treatment: match source.kind {
                ResourceKind::File => Treatment::File,
                ResourceKind::Archive => Treatment::Archive,
                ResourceKind::Pattern => Treatment::Pattern(source.pattern.clone()),
            },
            modified_ms: source.modified.0,
            public: source.visibility == Visibility::Public,
            destination: self.layout.file_folder(scope, *file),
            limits: self.limits,
        }
    }

    async fn run(
        &self,
        Download { file, scope, tokens, .. }: Download,
        fetch: &Fetch,
        cancel: CancellationToken,
    ) -> io::Result<Answer> {
        let layout = self.layout.clone();
        let mut command = Command::new(&self.program);
        // A group of its own keeps a terminal's Ctrl-C, which is for the daemon, away from it.
        command.arg0("ironwool").arg("localizer").process_group(0).kill_on_drop(true);
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let start = move || {
            layout.make_cache(&scope, file)?;
            let has_tokens = scope != FileScope::Public && !tokens.0.is_empty();
            let tokens = has_tokens.then(|| token_file(&layout, &tokens)).transpose()?;
            match &tokens {
                Some(tokens) => command.env(TOKENS_VARIABLE, tokens.path()),
                None => command.env_remove(TOKENS_VARIABLE),
            };
            let child = command.spawn();
            let child =
                child.map_err(|cause| io::Error::other(format!("no localizer: {cause}")))?;
            io::Result::Ok((child, tokens))
        };
        let (mut child, _tokens) = tokio::task::spawn_blocking(start).await??;
        let interruption = tokio::select! {
            answer = converse(&mut child, fetch) => return answer,
            () = cancel.cancelled() => "no container needs it any more".to_owned(),
            () = sleep(self.timeout) => format!(
                "it took longer than {:?}, the limit set by ironwool.nodemanager.localizer.timeout-ms",
                self.timeout
            ),
        };
        let _ = timeout(KILL_PATIENCE, child.kill()).await;
        Err(io::Error::other(interruption))
    }
}

fn file_url(url: &Url) -> FileUrl {
    let authority =
        url.port.map_or_else(|| url.host.clone(), |port| format!("{}:{port}", url.host));
    FileUrl { scheme: url.scheme.clone(), authority, path: url.path.clone() }
}

/// A job's credentials, in a file that only the daemon's user can read. It is deleted when dropped.
fn token_file(layout: &Layout, tokens: &Secret) -> io::Result<NamedTempFile> {
    let folder = layout.local_disks[0].join(PRIVATE);
    make_folder(&folder, &[0o700])?;
    let write = || {
        let mut file = NamedTempFile::with_suffix_in(".tokens", &folder)?;
        file.write_all(&tokens.0).map(|()| file)
    };
    write().map_err(|cause| at(&folder, "write the job's tokens in", &cause))
}

async fn converse(child: &mut Child, fetch: &Fetch) -> io::Result<Answer> {
    let (Some(mut input), Some(output)) = (child.stdin.take(), child.stdout.take()) else {
        return Err(io::ErrorKind::BrokenPipe.into());
    };
    let request = serde_json::to_string(fetch)? + "\n";
    // If the child is already dead, its status says more than this error would.
    let _ = input.write_all(request.as_bytes()).await;
    let mut answer = Vec::new();
    output.take(MAX_ANSWER_BYTES).read_to_end(&mut answer).await?;
    let status = child.wait().await?;
    serde_json::from_slice(&answer)
        .map_err(|_| io::Error::other(format!("the localizer ended without an answer ({status})")))
}
