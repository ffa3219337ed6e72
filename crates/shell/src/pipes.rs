//! Stands between a container's program and its log files.
//!
//! A program that opens `/dev/stderr` for writing, as `echo oops >/dev/stderr` does, would empty a
//! file of lines that the client has yet to read. A pipe cannot be emptied.

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Stdio};

use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{Child, Command};
use tokio::signal::unix::{SignalKind, signal};

use crate::Error;

const BUFFER_BYTES: usize = 64 << 10;

/// Runs a program with pipes for its output, copies that to our own, and gives its exit code as a
/// shell would. It ends with the program, whatever the program has left running.
pub async fn run_piped(program: &OsStr, arguments: &[OsString]) -> Result<u8, Error> {
    // A container's signals go to all its processes. Whether they end it is the program's choice.
    let kinds = [
        SignalKind::terminate(),
        SignalKind::interrupt(),
        SignalKind::hangup(),
        SignalKind::quit(),
    ];
    let _caught = kinds.map(signal);
    let child = spawn(program, arguments).map_err(Error::system("start the program"))?;
    let status = copy_output(child).await.map_err(Error::system("write the program's output"))?;
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    Ok(code.and_then(|code| code.try_into().ok()).unwrap_or(u8::MAX))
}

/// What the system cannot start is left to Bash, which runs a script that has no `#!` line, and
/// otherwise says why not, with the usual exit code.
fn spawn(program: &OsStr, arguments: &[OsString]) -> io::Result<Child> {
    let piped = |command: &mut Command| {
        command.args(arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()
    };
    piped(&mut Command::new(program)).or_else(|_| {
        piped(Command::new("/bin/bash").args(["-c", r#"exec -- "$@""#, "bash"]).arg(program))
    })
}

async fn copy_output(mut child: Child) -> io::Result<ExitStatus> {
    let mut out = Stream::new(child.stdout.take(), io::stdout());
    let mut err = Stream::new(child.stderr.take(), io::stderr());
    let status = loop {
        tokio::select! {
            copied = out.copy_some(), if out.pipe.is_some() => drop(copied?),
            copied = err.copy_some(), if err.pipe.is_some() => drop(copied?),
            status = child.wait() => break status?,
        }
    };
    out.copy_what_waits().await?;
    err.copy_what_waits().await?;
    Ok(status)
}

struct Stream<Pipe, Log> {
    /// `None` once nobody can write to it.
    pipe: Option<Pipe>,
    log: Log,
    buffer: Vec<u8>,
}

impl<Pipe: AsyncRead + AsFd + Unpin, Log: Write> Stream<Pipe, Log> {
    fn new(pipe: Option<Pipe>, log: Log) -> Self {
        Self { pipe, log, buffer: vec![0; BUFFER_BYTES] }
    }

    /// Loses nothing if it is cancelled, since its one wait comes before it has read.
    async fn copy_some(&mut self) -> io::Result<usize> {
        let Some(pipe) = &mut self.pipe else { return Ok(0) };
        let bytes = pipe.read(&mut self.buffer).await?;
        self.pipe.take_if(|_| bytes == 0);
        self.log.write_all(&self.buffer[..bytes])?;
        self.log.flush().map(|()| bytes)
    }

    /// Not up to the pipe's end, which a process that is left behind may put off for ever.
    async fn copy_what_waits(&mut self) -> io::Result<()> {
        let mut waiting = self.pipe.as_ref().map_or(Ok(0), rustix::io::ioctl_fionread)?;
        while waiting > 0 && self.pipe.is_some() {
            waiting = waiting.saturating_sub(self.copy_some().await? as u64);
        }
        Ok(())
    }
}
