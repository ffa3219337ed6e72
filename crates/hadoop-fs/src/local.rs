//! This host's own files.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fs::{Mode, OFlags};

use crate::{FileKind, FileStatus, FileSystem, Source};

pub(crate) struct Local;

impl FileSystem for Local {
    fn status(&self, path: &Path) -> io::Result<FileStatus> {
        let metadata = fs::metadata(path)?;
        let kind = if metadata.is_file() {
            FileKind::File
        } else if metadata.is_dir() {
            FileKind::Folder
        } else {
            FileKind::Special
        };
        let whole_seconds_ms = metadata.mtime().saturating_mul(1000);
        Ok(FileStatus {
            kind,
            bytes: metadata.len(),
            modified_ms: whole_seconds_ms.saturating_add(metadata.mtime_nsec() / 1_000_000),
            mode: metadata.mode() & 0o7777,
            identity: Some((metadata.dev(), metadata.ino())),
        })
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<OsString>> {
        fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect()
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn Source>> {
        // Without NONBLOCK, opening a FIFO would wait for a writer. A regular file ignores the flag.
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
        if !file.metadata()?.is_file() {
            return Err(io::Error::new(io::ErrorKind::InvalidInput, "it is not a regular file"));
        }
        Ok(Box::new(file))
    }
}

impl Source for File {
    fn as_local(&self) -> Option<&File> {
        Some(self)
    }
}
