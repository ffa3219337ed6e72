//! The child processes that touch users' files. Each can be killed however its file system hangs.
//!
//! A child reads one line of JSON and answers with another. Before that it may write empty lines,
//! to show that it is getting on.

use std::io::{self, BufRead, Write};
use std::path::{Path, PathBuf};
use std::process::{self, ExitCode, Stdio};
use std::thread;
use std::time::Duration;

use ironwool_model::Secret;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;
use tokio::time::timeout;

use crate::layout::{Layout, PRIVATE, at, make_folder};

const TOKENS_VARIABLE: &str = "HADOOP_TOKEN_FILE_LOCATION";
const MAX_ANSWER_BYTES: usize = 64 << 20;

/// A process that is stuck in the kernel may outlast its SIGKILL, and is then left to it.
const KILL_PATIENCE: Duration = Duration::from_secs(5);

/// One of the binary's hidden subcommands.
#[derive(Clone, Debug)]
pub(crate) struct Program {
    path: PathBuf,
    subcommand: &'static str,
}

/// A running child. It is killed when dropped.
pub(crate) struct Child {
    process: tokio::process::Child,
    name: &'static str,
    _tokens: Option<NamedTempFile>,
}

impl Program {
    pub(crate) fn new(path: &Path, subcommand: &'static str) -> Self {
        // This name stays good when an upgrade replaces or deletes the running binary.
        let is_own = std::env::current_exe().is_ok_and(|own| own == path);
        Self {
            path: if is_own { Path::new("/proc/self/exe") } else { path }.to_owned(),
            subcommand,
        }
    }

    /// Starts a child that has these tokens and no others. It blocks.
    pub(crate) fn start(&self, layout: &Layout, tokens: &Secret) -> io::Result<Child> {
        let name = self.subcommand;
        let mut command = Command::new(&self.path);
        // A group of its own keeps a terminal's Ctrl-C, which is for the daemon, away from it.
        command.arg0("ironwool").arg(name).process_group(0).kill_on_drop(true);
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let tokens = (!tokens.0.is_empty()).then(|| token_file(layout, tokens)).transpose()?;
        match &tokens {
            Some(tokens) => command.env(TOKENS_VARIABLE, tokens.path()),
            None => command.env_remove(TOKENS_VARIABLE),
        };
        let process =
            command.spawn().map_err(|cause| io::Error::other(format!("no {name}: {cause}")))?;
        Ok(Child { process, name, _tokens: tokens })
    }
}

impl Child {
    /// Gives the child's answer, or `None` if it was silent for longer than `patience`.
    pub(crate) async fn ask<A: DeserializeOwned>(
        &mut self,
        request: &impl Serialize,
        patience: Duration,
    ) -> io::Result<Option<A>> {
        let (Some(mut input), Some(mut output)) =
            (self.process.stdin.take(), self.process.stdout.take())
        else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        let request = serde_json::to_string(request)? + "\n";
        // If the child is already dead, its status says more than this error would.
        let Ok(_) = timeout(patience, input.write_all(request.as_bytes())).await else {
            return Ok(None);
        };
        let mut answer = Vec::new();
        while answer.len() < MAX_ANSWER_BYTES {
            let Ok(count) = timeout(patience, output.read_buf(&mut answer)).await else {
                return Ok(None);
            };
            if count? == 0 {
                break;
            }
            answer.drain(..answer.len() - answer.trim_ascii_start().len());
        }
        drop(output);
        let Ok(status) = timeout(patience, self.process.wait()).await else { return Ok(None) };
        let (name, status) = (self.name, status?);
        let unanswered =
            |_| io::Error::other(format!("the {name} ended without an answer ({status})"));
        serde_json::from_slice(&answer).map(Some).map_err(unanswered)
    }

    pub(crate) async fn kill(mut self) {
        let _ = timeout(KILL_PATIENCE, self.process.kill()).await;
    }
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

/// The whole body of a child.
pub(crate) fn serve<R: DeserializeOwned, A: Serialize>(
    name: &str,
    work: impl FnOnce(R) -> A,
) -> ExitCode {
    let serve = || {
        let mut request = String::new();
        io::stdin().lock().read_line(&mut request)?;
        let request = serde_json::from_str(&request)?;
        // The NodeManager holds the other end of stdin, so that closes however it dies.
        thread::Builder::new().spawn(|| {
            let _ = io::copy(&mut io::stdin(), &mut io::sink());
            process::exit(1)
        })?;
        let answer = serde_json::to_string(&work(request))?;
        writeln!(io::stdout(), "{answer}")
    };
    match serve() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let _ = writeln!(io::stderr(), "{name}, which only a NodeManager starts: {error}");
            ExitCode::FAILURE
        }
    }
}

/// Tells the NodeManager, from a child, that the work is getting on.
pub(crate) fn show_progress() {
    let _ = writeln!(io::stdout());
}
