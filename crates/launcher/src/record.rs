//! The exit record: a container's end, in a file that outlives every process that knew of it.
//! It is not synced, since a power cut ends all containers anyway.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{Event, Exit, Failure, Step};

const VERSION: u32 = 1;
const MAX_RECORD_BYTES: u64 = 64 * 1024;

#[derive(Serialize, Deserialize)]
struct Record<Body> {
    version: u32,
    exit: Body,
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
    #[error("the exit record {path:?} has version {version}, and this release reads {VERSION}")]
    UnknownVersion { path: PathBuf, version: u32 },
}

/// Reads the record that was written to [`Launch::exit_record`](crate::Launch::exit_record).
pub fn read_exit_record(path: &Path) -> Result<Exit, RecordError> {
    let unreadable = |cause| RecordError::Unreadable { path: path.to_owned(), cause };
    let mut text = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_RECORD_BYTES).read_to_end(&mut text))
        .map_err(unreadable)?;
    let malformed = |error: serde_json::Error| unreadable(error.into());
    let Header { version } = serde_json::from_slice(&text).map_err(malformed)?;
    if version != VERSION {
        return Err(RecordError::UnknownVersion { path: path.to_owned(), version });
    }
    serde_json::from_slice(&text).map(|record: Record<Exit>| record.exit).map_err(malformed)
}

/// Writes the record, and gives the event that reports it.
pub(crate) fn conclude(id: String, path: &Path, exit: Exit) -> Event {
    let record_failure =
        write(path, &exit).err().map(|error| Failure::new(Step::WriteExitRecord, path, error));
    Event::Exited { id, exit, record_failure }
}

fn write(path: &Path, exit: &Exit) -> io::Result<()> {
    let text = serde_json::to_vec(&Record { version: VERSION, exit })?;
    let temporary = path.with_added_extension("tmp");
    // Whatever has that name is never opened: it could be a link or a FIFO.
    let _ = fs::remove_file(&temporary);
    let mut file = File::options().write(true).create_new(true).mode(0o600).open(&temporary)?;
    file.write_all(&text).and_then(|()| fs::rename(&temporary, path)).inspect_err(|_| {
        let _ = fs::remove_file(&temporary);
    })
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::{Cause, Status};

    fn read(text: &str) -> Result<Exit, RecordError> {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, text).unwrap();
        read_exit_record(file.path())
    }

    #[test]
    fn a_record_of_version_1_stays_readable() {
        let exit = read(
            r#"{"version":1,"exit":{"status":{"signal":15},"cause":"stopped",
                "cpu_time":{"secs":2,"nanos":0},"peak_memory_bytes":4096}}"#,
        );
        let expected = Exit {
            status: Status::Signal(15),
            cause: Cause::Stopped,
            cpu_time: Duration::from_secs(2),
            peak_memory_bytes: 4096,
        };
        assert_eq!(exit.unwrap(), expected);
    }

    #[test]
    fn a_newer_version_is_refused_by_number() {
        let error = read(r#"{"version":2,"other":[]}"#).unwrap_err();
        assert!(matches!(error, RecordError::UnknownVersion { version: 2, .. }), "{error}");
    }

    #[test]
    fn a_cut_record_is_unreadable() {
        assert!(matches!(read(r#"{"version":1,"ex"#), Err(RecordError::Unreadable { .. })));
    }
}
