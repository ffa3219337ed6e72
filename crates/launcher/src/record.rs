//! The exit record: one run of a container, in a file that outlives every process that knew of it.
//! It is not synced, since a power cut ends all containers anyway.
//!
//! Only the holder of the file's lock writes to it, and a supervisor holds that for life. The file
//! is empty until the command is about to run, and then gets a line of JSON for the start and one
//! for the end. So whoever gets the lock knows what has happened, and no command runs twice.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};
use serde::{Deserialize, Serialize};

use crate::mark::Mark;
use crate::{Charter, Event, Exit, Failure, Step};

/// Of the record, and of the orders that its supervisor's socket takes.
pub(crate) const VERSION: u32 = 2;
/// Version 2 has added limits. The supervisors of version 1 can still be adopted.
pub(crate) const OLDEST_VERSION: u32 = 1;
const MAX_RECORD_BYTES: usize = 4096;

#[derive(Serialize, Deserialize)]
struct Line {
    version: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    mark: Option<Mark>,
    #[serde(skip_serializing_if = "Option::is_none")]
    exit: Option<Exit>,
}

#[derive(Deserialize)]
struct Header {
    version: u32,
}

/// Why an exit record could not be read.
#[derive(Debug, thiserror::Error)]
pub enum RecordError {
    /// The file is missing, unreadable or malformed.
    #[error("cannot read the exit record {path:?}: {cause}")]
    Unreadable { path: PathBuf, cause: io::Error },
    /// Another release wrote it.
    #[error(
        "the exit record {path:?} has version {version}, and this release reads up to {VERSION}"
    )]
    UnknownVersion { path: PathBuf, version: u32 },
}

/// Makes [`Launch::exit_record`](crate::Launch::exit_record) say that the command has not run. The
/// container must have no processes.
pub fn reset_exit_record(path: &Path) -> io::Result<()> {
    let create = || Record::open_with(path, OFlags::CREATE | OFlags::EXCL).map(drop);
    match create() {
        // The last run's supervisor may not have let go of that file yet.
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            fs::remove_file(path).and_then(|()| create())
        }
        created => created,
    }
}

/// The end that [`Launch::exit_record`](crate::Launch::exit_record) holds, if it holds one yet.
pub fn read_exit_record(path: &Path) -> Result<Option<Exit>, RecordError> {
    let unreadable = |cause| RecordError::Unreadable { path: path.to_owned(), cause };
    match Record::open(path).map_err(unreadable)?.read() {
        History { exit: None, flaw: Some(flaw), .. } => Err(flaw),
        History { exit, .. } => Ok(exit),
    }
}

/// Root must not be led out of the NodeManager's folders. Any other user can only harm itself.
pub(crate) fn pin(record: &Path) -> io::Result<(PathBuf, Option<OwnedFd>)> {
    match Charter::current().filter(|charter| charter.rules.is_some()) {
        Some(charter) => charter.pin_record(record).map(|(path, folder)| (path, Some(folder))),
        None => Ok((record.to_owned(), None)),
    }
}

/// What a record says.
#[derive(Default)]
pub(crate) struct History {
    pub(crate) has_begun: bool,
    pub(crate) mark: Option<Mark>,
    pub(crate) exit: Option<Exit>,
    /// Why a part of it says nothing.
    pub(crate) flaw: Option<RecordError>,
}

/// An open record.
pub(crate) struct Record {
    file: File,
    path: PathBuf,
}

impl Record {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        Self::open_with(path, OFlags::empty())
    }

    pub(crate) fn open_or_create(path: &Path) -> io::Result<Self> {
        Self::open_with(path, OFlags::CREATE)
    }

    fn open_with(path: &Path, creation: OFlags) -> io::Result<Self> {
        // A link or a FIFO in its place must lead nowhere and hang nobody.
        let guards = OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
        let flags = OFlags::RDWR | OFlags::APPEND | guards | creation;
        let file = rustix::fs::open(path, flags, Mode::from(0o600))?.into();
        Ok(Self { file, path: path.to_owned() })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// False while a supervisor holds it. The lock lasts as long as this value.
    pub(crate) fn try_lock(&self) -> io::Result<bool> {
        match self.file.try_lock() {
            Ok(()) => Ok(true),
            Err(TryLockError::WouldBlock) => Ok(false),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    pub(crate) fn read(&self) -> History {
        let mut text = [0; MAX_RECORD_BYTES];
        let length = match self.file.read_at(&mut text, 0) {
            Ok(length) => length,
            Err(cause) => {
                let flaw = Some(self.unreadable(cause));
                return History { has_begun: true, flaw, ..History::default() };
            }
        };
        let mut history = History { has_begun: length > 0, ..History::default() };
        for line in text[..length].split(|&byte| byte == b'\n').filter(|line| !line.is_empty()) {
            match self.parse(line) {
                Ok(Line { mark, exit, .. }) => {
                    (history.mark, history.exit) = (history.mark.or(mark), history.exit.or(exit));
                }
                Err(flaw) => history.flaw = history.flaw.or(Some(flaw)),
            }
        }
        history
    }

    fn parse(&self, line: &[u8]) -> Result<Line, RecordError> {
        let malformed = |error: serde_json::Error| self.unreadable(error.into());
        let Header { version } = serde_json::from_slice(line).map_err(malformed)?;
        if !(OLDEST_VERSION..=VERSION).contains(&version) {
            return Err(RecordError::UnknownVersion { path: self.path.clone(), version });
        }
        serde_json::from_slice(line).map_err(malformed)
    }

    fn unreadable(&self, cause: io::Error) -> RecordError {
        RecordError::Unreadable { path: self.path.clone(), cause }
    }

    /// From here on, the command counts as having run.
    pub(crate) fn begin(&self, mark: Option<Mark>) -> io::Result<()> {
        self.append(&Line { version: VERSION, mark, exit: None })
    }

    /// Takes that back, for a command that could not be started.
    pub(crate) fn call_off(&self) {
        // Otherwise the container is only taken for lost, where it could have been tried again.
        let _ = self.file.set_len(0);
    }

    /// Writes the end, and gives the event that reports it.
    pub(crate) fn conclude(&self, id: String, exit: Exit) -> Event {
        let written = self.append(&Line { version: VERSION, mark: None, exit: Some(exit.clone()) });
        let failure = |error| Failure::new(Step::WriteExitRecord, &self.path, error);
        Event::Exited { id, exit, record_failure: written.err().map(failure) }
    }

    /// One small write, which no signal cuts short. It begins a line, whatever stands before it.
    fn append(&self, line: &Line) -> io::Result<()> {
        let mut text = vec![b'\n'];
        serde_json::to_writer(&mut text, line)?;
        (&self.file).write_all(&text)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::{Cause, Consumer, Evidence, Excess, Status};

    fn read(text: &str) -> Result<Option<Exit>, RecordError> {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, text).unwrap();
        read_exit_record(file.path())
    }

    #[test]
    fn a_record_of_version_1_stays_readable() {
        let start = r#"{"version":1,"mark":4611686018427387905}"#;
        let end = concat!(
            r#"{"version":1,"exit":{"status":{"signal":15},"cause":"stopped","#,
            r#""cpu_time":{"secs":2,"nanos":0},"peak_memory_bytes":4096}}"#
        );
        let expected = Exit {
            status: Status::Signal(15),
            cause: Cause::Stopped,
            cpu_time: Duration::from_secs(2),
            peak_memory_bytes: 4096,
            evidence: Evidence::default(),
        };
        assert_eq!(read(&format!("\n{start}")).unwrap(), None);
        assert_eq!(read(&format!("\n{start}\n{end}")).unwrap(), Some(expected));
    }

    #[test]
    fn a_record_of_version_2_stays_readable() {
        let end = concat!(
            r#"{"version":2,"exit":{"status":{"signal":9},"#,
            r#""cause":{"out_of_memory":{"used_bytes":9,"limit_bytes":8}},"#,
            r#""cpu_time":{"secs":2,"nanos":0},"peak_memory_bytes":9,"evidence":{"#,
            r#""memory_limit_bytes":8,"largest":[{"pid":7,"name":"java","memory_bytes":6}],"#,
            r#""refused_forks":1,"kernel_kills":2,"ordered_signal":3}}}"#
        );
        let exit = read(end).unwrap().unwrap();
        assert_eq!(exit.cause, Cause::OutOfMemory(Excess { used_bytes: 9, limit_bytes: 8 }));
        let expected = Evidence {
            memory_limit_bytes: Some(8),
            largest: vec![Consumer { pid: 7, name: "java".to_owned(), memory_bytes: 6 }],
            refused_forks: 1,
            kernel_kills: 2,
            ordered_signal: Some(3),
        };
        assert_eq!(exit.evidence, expected);
    }

    #[test]
    fn a_newer_version_is_refused_by_number() {
        let error = read(r#"{"version":3,"other":[]}"#).unwrap_err();
        assert!(matches!(error, RecordError::UnknownVersion { version: 3, .. }), "{error}");
    }

    #[test]
    fn a_cut_record_is_unreadable() {
        assert!(matches!(read(r#"{"version":1,"ex"#), Err(RecordError::Unreadable { .. })));
    }
}
