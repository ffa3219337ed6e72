//! Reads `/proc`, and the files of cgroups that are laid out alike.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::path::Path;
use std::str::SplitAsciiWhitespace;

use rustix::fs::{Mode, OFlags};
use rustix::process::{self, Pid, Signal};

const READING: OFlags = OFlags::RDONLY.union(OFlags::CLOEXEC);

/// A process's folder. It stays tied to that process, even if another takes its pid.
pub(crate) struct ProcessFolder(OwnedFd);

impl ProcessFolder {
    pub(crate) fn open(pid: Pid) -> Option<Self> {
        rustix::fs::open(format!("/proc/{pid}"), READING, Mode::empty()).ok().map(Self)
    }

    pub(crate) fn file(&self, name: &str) -> Option<File> {
        rustix::fs::openat(&self.0, name, READING, Mode::empty()).ok().map(File::from)
    }

    pub(crate) fn read(&self, name: &str) -> Option<String> {
        text_of(self.file(name)?)
    }

    /// Linux before 5.1 cannot do this.
    pub(crate) fn signal(&self, signal: Signal) -> io::Result<()> {
        Ok(process::pidfd_send_signal(&self.0, signal)?)
    }
}

pub(crate) fn read(path: impl AsRef<Path>) -> Option<String> {
    text_of(File::open(path).ok()?)
}

/// The names of processes and of mounts need not be UTF-8.
fn text_of(mut file: File) -> Option<String> {
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// A process's name, and the fields of its `stat` from its state on. The name is the process's own
/// choice, and may hold brackets.
pub(crate) fn split_stat(line: &str) -> Option<(&str, SplitAsciiWhitespace<'_>)> {
    let (name, fields) = line.split_once('(')?.1.rsplit_once(')')?;
    Some((name, fields.split_ascii_whitespace()))
}

/// The number on the line whose first word is `name`.
pub(crate) fn number_in(text: &str, name: &str) -> Option<u64> {
    text.lines().find_map(|line| {
        let mut words = line.split_ascii_whitespace();
        words.next().filter(|word| *word == name).and_then(|_| words.next()?.parse().ok())
    })
}

/// The processes of `/proc`, or the threads of a `task` folder.
pub(crate) fn numbered_entries(folder: impl AsRef<Path>) -> impl Iterator<Item = Pid> {
    let entries = fs::read_dir(folder).into_iter().flatten();
    entries.filter_map(|entry| parse_pid(entry.ok()?.file_name().to_str()?))
}

pub(crate) fn parse_pid(text: &str) -> Option<Pid> {
    text.parse().ok().filter(|&number| number > 0).and_then(Pid::from_raw)
}

/// Whether this process may fork and go on in the child.
pub(crate) fn has_one_thread() -> io::Result<bool> {
    Ok(fs::read_dir("/proc/self/task")?.count() == 1)
}
