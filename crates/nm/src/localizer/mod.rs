//! Runs each download in a child process, which can be killed however its file system hangs.

mod child;

use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use ironwool_hadoop_fs::{Fetch, FileUrl, Limits, Treatment, remove_tree, temporary_folder};
use ironwool_model::{Escaped, ResourceKind, Url, Visibility};
use ironwool_nm_core::{Download, Downloaded};
use ironwool_settings::NmSettings;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use child::Answer;
pub use child::serve_localizer;

use crate::layout::Layout;

const MAX_ANSWER_BYTES: u64 = 1 << 20;

/// A process that is stuck in the kernel may outlast its SIGKILL, and is then left to it.
const KILL_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Debug)]
pub(crate) struct Localizer {
    program: PathBuf,
    layout: Arc<Layout>,
    default_file_system: String,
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
        let (default_file_system, timeout) =
            (settings.default_file_system.clone(), settings.localizer_timeout);
        Self { program, layout, default_file_system, limits, timeout }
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

    fn request(&self, Download { file, scope, source }: &Download) -> Fetch {
        Fetch {
            url: locate(&source.url, &self.default_file_system),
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
        Download { file, scope, .. }: Download,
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
            command.spawn().map_err(|cause| io::Error::other(format!("no localizer: {cause}")))
        };
        let mut child = tokio::task::spawn_blocking(start).await??;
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

/// As in Hadoop, what a URL leaves out comes from `fs.defaultFS`.
fn locate(url: &Url, default_file_system: &str) -> FileUrl {
    let (default_scheme, rest) = default_file_system.split_once(':').unwrap_or(("file", ""));
    let default_authority = rest.strip_prefix("//").and_then(|rest| rest.split('/').next());
    let scheme = if url.scheme.is_empty() { default_scheme } else { &url.scheme };
    let authority = match (url.host.as_str(), url.port) {
        ("", _) if scheme == default_scheme => default_authority.unwrap_or_default().to_owned(),
        (host, Some(port)) => format!("{host}:{port}"),
        (host, None) => host.to_owned(),
    };
    FileUrl { scheme: scheme.to_owned(), authority, path: url.path.clone() }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_file_system_completes_a_url() {
        let located = |scheme: &str, default| {
            let url = locate(&Url { scheme: scheme.to_owned(), ..Url::file("/a") }, default);
            format!("{} {}", url.scheme, url.authority)
        };
        assert_eq!(located("", "file:///"), "file ");
        assert_eq!(located("", "hdfs://names:8020/"), "hdfs names:8020");
        assert_eq!(located("hdfs", "hdfs://names"), "hdfs names");
        assert_eq!(located("file", "hdfs://names"), "file ");
    }
}
