//! The file that names a background daemon's process.
//!
//! Its number alone proves nothing, since numbers are used again. So the daemon holds a POSIX lock
//! on the file, which no child inherits, and the kernel says who holds it.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use anyhow::{Context, bail};
use rustix::fs::{FlockOperation, OFlags, fcntl_lock};
use rustix::io::Errno;
use rustix::process::{
    FlockType, Pid, PidfdFlags, Signal, fcntl_getlk, kill_process, pidfd_open, pidfd_send_signal,
};

use super::files;

const CLAIM_ATTEMPTS: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    Absent,
    /// The process that the file names is gone, or is somebody else's by now.
    Stale,
    Running(Pid),
    /// Apache's script uses the same file, and its daemon runs.
    Apaches(Pid),
}

pub(super) struct PidFile {
    pub(super) path: PathBuf,
    pub(super) daemon: &'static str,
}

impl PidFile {
    /// The daemon itself must not ask: to close the file would release its lock.
    pub(super) fn state(&self) -> anyhow::Result<State> {
        let cannot_read = || format!("cannot read {}", self.path.display());
        let file = match files::open_plain(&self.path, OFlags::RDONLY) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(State::Absent),
            opened => opened.with_context(cannot_read)?,
        };
        let lock = fcntl_getlk(&file, &FlockType::ReadLock.into()).with_context(cannot_read)?;
        Ok(match (lock, number_in(&file).with_context(cannot_read)?) {
            (Some(lock), Some(pid)) if lock.pid == Some(pid) => State::Running(pid),
            (Some(_), _) => {
                bail!("{} is locked by a process that it does not name", self.path.display())
            }
            (None, Some(pid)) if self.is_apaches(pid) => State::Apaches(pid),
            (None, _) => State::Stale,
        })
    }

    /// Writes this process's number, and holds the lock until the process ends.
    pub(super) fn claim(&self) -> anyhow::Result<()> {
        let cannot_write = || format!("cannot write {}", self.path.display());
        for _ in 0..CLAIM_ATTEMPTS {
            if let Some(mut file) = self.lock().with_context(cannot_write)? {
                let line = format!("{}\n", std::process::id());
                let written = file.set_len(0).and_then(|()| file.write_all(line.as_bytes()));
                std::mem::forget(file);
                return written.with_context(cannot_write);
            }
        }
        bail!("another {} holds {}", self.daemon, self.path.display())
    }

    /// Leaves the file if another daemon has taken it meanwhile.
    pub(super) fn remove(&self) -> anyhow::Result<()> {
        let removed = match files::open_plain(&self.path, OFlags::RDWR) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            opened => opened.and_then(|file| match self.try_lock(&file)? {
                true => fs::remove_file(&self.path),
                false => Ok(()),
            }),
        };
        removed.with_context(|| format!("cannot remove {}", self.path.display()))
    }

    pub(super) fn is_held_by(&self, pid: Pid) -> bool {
        let file = files::open_plain(&self.path, OFlags::RDONLY);
        let lock =
            file.ok().and_then(|file| fcntl_getlk(file, &FlockType::ReadLock.into()).ok()?);
        lock.is_some_and(|lock| lock.pid == Some(pid))
    }

    /// Signals `pid` only while it is the daemon.
    pub(super) fn signal(&self, pid: Pid, signal: Signal) -> io::Result<()> {
        // Taken before the check, the handle cannot lead to a later owner of the number.
        let handle = pidfd_open(pid, PidfdFlags::empty());
        let sent = match handle {
            _ if !self.is_held_by(pid) => Ok(()),
            Ok(handle) => pidfd_send_signal(handle, signal),
            // Linux before 5.3 has no such handles.
            Err(_) => kill_process(pid, signal),
        };
        if sent == Err(Errno::SRCH) { Ok(()) } else { Ok(sent?) }
    }

    fn lock(&self) -> io::Result<Option<File>> {
        let file = files::open_to_append(&self.path)?;
        Ok(self.try_lock(&file)?.then_some(file))
    }

    /// Also fails if the file has been removed since it was opened.
    fn try_lock(&self, file: &File) -> io::Result<bool> {
        match fcntl_lock(file, FlockOperation::NonBlockingLockExclusive) {
            Ok(()) => Ok(file.metadata()?.nlink() > 0),
            Err(Errno::AGAIN | Errno::ACCESS) => Ok(false),
            Err(error) => Err(error.into()),
        }
    }

    fn is_apaches(&self, pid: Pid) -> bool {
        let words = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
        let mark = format!("-Dproc_{}", self.daemon);
        words.split(|byte| *byte == 0).any(|word| word == mark.as_bytes())
    }
}

fn number_in(file: &File) -> io::Result<Option<Pid>> {
    let mut bytes = Vec::new();
    file.take(32).read_to_end(&mut bytes)?;
    let number = String::from_utf8_lossy(&bytes).trim().parse().ok();
    Ok(number.filter(|number| *number > 0).and_then(Pid::from_raw))
}
