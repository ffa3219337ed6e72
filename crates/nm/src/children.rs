//! The child processes that touch users' files. Each can be killed however its file system hangs.
//!
//! A child reads one line of JSON and answers with another. Before that it may write empty lines,
//! to show that it is getting on.

use std::fs::File;
use std::io::{self, BufRead, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net;
use std::path::{Path, PathBuf};
use std::process::{self, ExitCode};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use ironwool_launcher::{Helper, Leash, Principal, Status};
use ironwool_model::Secret;
use rustix::fs::{MemfdFlags, memfd_create};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::process::Command;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use crate::health::Role;
use crate::layout::{Layout, PRIVATE, at, make_folder};

const TOKENS_VARIABLE: &str = "HADOOP_TOKEN_FILE_LOCATION";
/// The HDFS client shows the ticket of its environment, even in place of a token, to any NameNode
/// that asks for one. A child that is to use the node's keytab is told so in its request.
const NO_TICKETS: [(&str, &str); 2] =
    [("KRB5CCNAME", "MEMORY:none"), ("KRB5_CLIENT_KTNAME", "MEMORY:none")];
const MAX_ANSWER_BYTES: usize = 64 << 20;

/// A process that is stuck in the kernel may outlast its SIGKILL, and is then left to it.
const KILL_PATIENCE: Duration = Duration::from_secs(5);

/// One of the binary's hidden subcommands.
#[derive(Clone, Debug)]
pub(crate) struct Program {
    path: PathBuf,
    helper: Helper,
}

/// A running child. It is killed when dropped.
pub(crate) struct Child {
    process: Process,
    /// Its stdin and stdout.
    stream: UnixStream,
    name: &'static str,
}

enum Process {
    Own {
        child: Box<tokio::process::Child>,
        _tokens: Option<NamedTempFile>,
    },
    /// It runs as another account, so only the usher can kill it.
    Ushered(Arc<Leash>),
}

impl Program {
    pub(crate) fn new(path: &Path, helper: Helper) -> Self {
        // This name stays good when an upgrade replaces or deletes the running binary.
        let is_own = std::env::current_exe().is_ok_and(|own| own == path);
        Self { path: if is_own { Path::new("/proc/self/exe") } else { path }.to_owned(), helper }
    }

    /// Starts a child that has these tokens and no others, with the rights of `principal`, or else
    /// the daemon's. It blocks.
    pub(crate) fn start(
        &self,
        layout: &Layout,
        principal: Option<Principal>,
        tokens: &Secret,
    ) -> io::Result<Child> {
        let tokens = Some(tokens).filter(|tokens| !tokens.0.is_empty());
        let mut ushered = None;
        if let Some(principal) = principal.filter(|_| layout.users.are_separate()) {
            let tokens = tokens.map(tokens_in_memory).transpose()?;
            ushered =
                layout.users.start(self.helper, principal, tokens.as_ref().map(File::as_fd))?;
        }
        let (stream, process) = match ushered {
            Some((stream, leash)) => (stream, Process::Ushered(leash.into())),
            None => self.start_own(tokens.map(|it| token_file(layout, it)).transpose()?)?,
        };
        stream.set_nonblocking(true)?;
        Ok(Child { process, stream: UnixStream::from_std(stream)?, name: self.helper.subcommand() })
    }

    fn start_own(&self, tokens: Option<NamedTempFile>) -> io::Result<(net::UnixStream, Process)> {
        let (name, (ours, theirs)) = (self.helper.subcommand(), net::UnixStream::pair()?);
        let mut command = Command::new(&self.path);
        // A group of its own keeps a terminal's Ctrl-C, which is for the daemon, away from it.
        command.arg0("ironwool").arg(name).process_group(0).kill_on_drop(true);
        command.stdin(OwnedFd::from(theirs.try_clone()?)).stdout(OwnedFd::from(theirs));
        command.envs(NO_TICKETS);
        match &tokens {
            Some(tokens) => command.env(TOKENS_VARIABLE, tokens.path()),
            None => command.env_remove(TOKENS_VARIABLE),
        };
        let child =
            command.spawn().map_err(|cause| io::Error::other(format!("no {name}: {cause}")))?;
        Ok((ours, Process::Own { child: child.into(), _tokens: tokens }))
    }
}

impl Process {
    /// How it has ended, or `None` if it has not within `patience`.
    async fn wait(&mut self, patience: Duration) -> Option<String> {
        match self {
            Self::Own { child, .. } => {
                Some(timeout(patience, child.wait()).await.ok()?.ok()?.to_string())
            }
            Self::Ushered(leash) => {
                let leash = leash.clone();
                Some(match spawn_blocking(move || leash.wait(patience)).await.ok()?.ok()? {
                    Status::Code(code) => format!("exit status: {code}"),
                    Status::Signal(signal) => format!("signal: {signal}"),
                })
            }
        }
    }

    fn kill(&mut self) {
        match self {
            Self::Own { child, .. } => drop(child.start_kill()),
            Self::Ushered(leash) => leash.kill(),
        }
    }
}

impl Child {
    /// Gives the child's answer, or `None` if it was silent for longer than `patience`.
    pub(crate) async fn ask<A: DeserializeOwned>(
        &mut self,
        request: &impl Serialize,
        patience: Duration,
    ) -> io::Result<Option<A>> {
        let request = serde_json::to_string(request)? + "\n";
        // If the child is already dead, its status says more than this error would.
        let Ok(_) = timeout(patience, self.stream.write_all(request.as_bytes())).await else {
            return Ok(None);
        };
        let mut answer = Vec::new();
        while answer.len() < MAX_ANSWER_BYTES {
            let Ok(count) = timeout(patience, self.stream.read_buf(&mut answer)).await else {
                return Ok(None);
            };
            // A child that dies with its request unread resets the stream.
            if count.unwrap_or(0) == 0 {
                break;
            }
            answer.drain(..answer.len() - answer.trim_ascii_start().len());
        }
        if answer.len() >= MAX_ANSWER_BYTES {
            self.process.kill();
        }
        let Some(status) = self.process.wait(KILL_PATIENCE).await else { return Ok(None) };
        let name = self.name;
        let unanswered =
            |_| io::Error::other(format!("the {name} ended without an answer ({status})"));
        serde_json::from_slice(&answer).map(Some).map_err(unanswered)
    }

    pub(crate) async fn kill(mut self) {
        self.process.kill();
        self.process.wait(KILL_PATIENCE).await;
    }
}

/// A job's credentials, in a file that only the daemon's user can read. It is deleted when dropped.
fn token_file(layout: &Layout, tokens: &Secret) -> io::Result<NamedTempFile> {
    let folder = layout.disks.pick(Role::Local, 0).join(PRIVATE);
    make_folder(&folder, &[0o700])?;
    let write = || {
        let mut file = NamedTempFile::with_suffix_in(".tokens", &folder)?;
        file.write_all(&tokens.0).map(|()| file)
    };
    write().map_err(|cause| at(&folder, "write the job's tokens in", &cause))
}

/// A job's credentials, in a file that has no name.
fn tokens_in_memory(tokens: &Secret) -> io::Result<File> {
    let mut file = File::from(memfd_create("tokens", MemfdFlags::CLOEXEC)?);
    file.write_all(&tokens.0).map(|()| file)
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
