//! One run of the JVM, and the talk with the class `ServiceHost` in it.

use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::process::ExitStatus;
use std::time::Duration;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use ironwool_model::Escaped;
use ironwool_settings::JvmSettings;
use rustix::process::{Signal, getpid, getppid, set_parent_process_death_signal};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::process::{Child, Command};
use tokio::time::timeout;

use crate::layout;

const CLASS: &[u8] = include_bytes!("host/ServiceHost.class");
const MAX_ANSWER_BYTES: u64 = 1 << 20;

/// Why a run is over.
#[derive(Debug, thiserror::Error)]
pub(super) enum Fault {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it ended ({0})")]
    Ended(ExitStatus),
    #[error("it did not answer within {0:?}")]
    Silent(Duration),
    #[error("its answer makes no sense")]
    Garbled,
    #[error("{}", Escaped(.0))]
    Reported(String),
}

/// The process, which is killed with this value, and with the thread that made it.
pub(super) struct Host {
    process: Child,
    channel: BufReader<UnixStream>,
}

impl Host {
    pub(super) fn spawn(settings: &JvmSettings, folder: &Path) -> io::Result<Self> {
        let class = folder.join("ServiceHost.class");
        std::fs::write(&class, CLASS).map_err(|cause| layout::at(&class, "write", &cause))?;
        let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
        ours.set_nonblocking(true)?;
        let mut command = Command::new(&settings.program);
        let classpath = format!("{}:{}", folder.display(), settings.classpath.join(":"));
        command.args(&settings.options);
        // A service that swallows the error would go on answering pings with half its threads.
        if !settings.options.iter().any(|option| option.contains("OnOutOfMemoryError")) {
            command.arg("-XX:+ExitOnOutOfMemoryError");
        }
        command.args(["-cp", &classpath, "ServiceHost"]);
        command.stdin(OwnedFd::from(theirs)).stdout(io::stderr());
        // In a group of its own, it outlasts a Ctrl-C until the containers have ended.
        command.process_group(0).kill_on_drop(true);
        die_with_this_thread(&mut command);
        let process =
            command.spawn().map_err(|cause| layout::at(&settings.program, "run", &cause))?;
        Ok(Self { process, channel: BufReader::new(UnixStream::from_std(ours)?) })
    }

    /// Gives the words of the answer.
    pub(super) async fn ask(
        &mut self,
        verb: &str,
        words: &[impl AsRef<[u8]>],
    ) -> Result<Vec<Vec<u8>>, Fault> {
        let line =
            words.iter().fold(verb.to_owned(), |line, word| line + " " + &STANDARD.encode(word));
        let mut answer = String::new();
        let exchange = async {
            self.channel.write_all((line + "\n").as_bytes()).await?;
            (&mut self.channel).take(MAX_ANSWER_BYTES).read_line(&mut answer).await
        };
        match exchange.await {
            Ok(0) | Err(_) => Err(self.ended().await),
            Ok(_) => read_answer(&answer),
        }
    }

    /// Waits for the end of the process.
    pub(super) async fn ended(&mut self) -> Fault {
        self.process.wait().await.map_or_else(Fault::Io, Fault::Ended)
    }

    /// Lets it stop its services, which it does when the requests end.
    pub(super) async fn stop(&mut self) {
        let _ = self.channel.shutdown().await;
        self.ended().await;
    }

    /// Its ports are free only once it is gone.
    pub(super) async fn kill(mut self, patience: Duration) {
        let _ = timeout(patience, self.process.kill()).await;
    }
}

fn read_answer(line: &str) -> Result<Vec<Vec<u8>>, Fault> {
    let mut words = line.strip_suffix('\n').ok_or(Fault::Garbled)?.split(' ');
    let verb = words.next();
    let words: Result<Vec<_>, _> = words.map(|word| STANDARD.decode(word)).collect();
    match (verb, words) {
        (Some("ok"), Ok(words)) => Ok(words),
        (Some("failed"), Ok(words)) => {
            Err(Fault::Reported(String::from_utf8_lossy(&words.concat()).into_owned()))
        }
        _ => Err(Fault::Garbled),
    }
}

/// A JVM that hangs would not notice that its channel has closed, so the kernel is to kill it.
#[allow(unsafe_code)]
fn die_with_this_thread(command: &mut Command) {
    let node = getpid();
    let arrange = move || {
        set_parent_process_death_signal(Some(Signal::KILL))?;
        // The node may have died just before that.
        if getppid() == Some(node) { Ok(()) } else { Err(io::ErrorKind::BrokenPipe.into()) }
    };
    // SAFETY: between fork and exec it makes two system calls, and neither locks nor allocates.
    unsafe { command.pre_exec(arrange) };
}
