//! One interface to all file systems, whose errors say what was tried, where, and as whom.

use std::ffi::OsString;
use std::fmt;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::Path;

use crate::backend::{Backend, Sink, WritableBackend, backend};
use crate::error::{acting, printable};
use crate::source::Source;
use crate::{Access, FileUrl};

/// A place where files are. `file` and `hdfs` can be written; `s3a`, `http` and `https` are only read.
///
/// Paths are absolute, and symbolic links are followed. An error is one line. Its kind is
/// `NotFound`, `PermissionDenied`, `AlreadyExists`, `Unsupported` or `TimedOut` where that is the
/// cause.
///
/// # Panics
///
/// Calls block, and those to a remote file system panic on an async task.
pub struct FileSystem {
    root: FileUrl,
    backend: Box<dyn Backend>,
}

/// What a file system knows of a path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileStatus {
    /// What it is.
    pub kind: FileKind,
    /// Its length.
    pub bytes: u64,
    /// Since the epoch, rounded down.
    pub modified_ms: i64,
    /// The permission bits.
    pub mode: u32,
    /// Empty where files have no owners.
    pub owner: String,
    /// Empty where files have no groups.
    pub group: String,
    /// The size of a file's blocks, which is MapReduce's default size of a split.
    pub block_bytes: u64,
    /// Equal for two paths to the same thing, where a file system has links.
    pub identity: Option<(u64, u64)>,
}

/// The kinds of thing that a path can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    /// A regular file.
    File,
    /// A folder.
    Folder,
    /// A FIFO, socket or device.
    Special,
}

/// How a file is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Create {
    /// Its permission bits. No umask applies.
    pub mode: u32,
    /// How many copies HDFS keeps. `None` leaves it to `dfs.replication`.
    pub replication: Option<u32>,
    /// Whether it may replace a file.
    pub overwrite: bool,
}

impl FileStatus {
    /// What Hadoop says of a thing on a file system without blocks.
    pub(crate) const NOMINAL_BLOCK_BYTES: u64 = 32 << 20;

    /// On a file system without owners, everything is open to all.
    pub(crate) fn unowned(kind: FileKind, bytes: u64, modified_ms: i64) -> Self {
        Self {
            kind,
            bytes,
            modified_ms,
            mode: if kind == FileKind::Folder { 0o777 } else { 0o666 },
            owner: String::new(),
            group: String::new(),
            block_bytes: Self::NOMINAL_BLOCK_BYTES,
            identity: None,
        }
    }
}

impl FileSystem {
    /// The file system that holds `url`. Nothing is asked of it yet.
    pub fn open(url: &FileUrl, access: &Access) -> io::Result<Self> {
        let backend = backend(url, access).map_err(|problem| {
            let message = format!("cannot use {url}: {}", printable(&problem.to_string()));
            io::Error::new(ErrorKind::Unsupported, message)
        })?;
        Ok(Self { root: FileUrl { path: "/".to_owned(), ..url.clone() }, backend })
    }

    /// The URL of a path on this file system.
    pub fn url(&self, path: impl AsRef<Path>) -> FileUrl {
        FileUrl { path: path.as_ref().to_string_lossy().into_owned(), ..self.root.clone() }
    }

    /// Describes a file or folder. HTTP is not asked: there every path is a file of length and
    /// time 0.
    pub fn status(&self, path: impl AsRef<Path>) -> io::Result<FileStatus> {
        let path = path.as_ref();
        self.backend.status(path).map_err(|cause| self.step("read", path).failed(cause))
    }

    /// What is in a folder, sorted by name. Links that lead nowhere are left out, as in Hadoop.
    pub fn list(&self, folder: impl AsRef<Path>) -> io::Result<Vec<(OsString, FileStatus)>> {
        let folder = folder.as_ref();
        let entries = self.backend.list(folder);
        let mut entries = entries.map_err(|cause| self.step("list", folder).failed(cause))?;
        entries.sort_by(|left, right| left.0.cmp(&right.0));
        Ok(entries)
    }

    /// Opens a regular file.
    pub fn read(&self, path: impl AsRef<Path>) -> io::Result<Reader> {
        let step = self.step("read", path.as_ref());
        let source = self.backend.open(path.as_ref()).map_err(|cause| step.failed(cause))?;
        Ok(Reader { source, step })
    }

    /// Makes a file in a folder that exists.
    pub fn create(&self, path: impl AsRef<Path>, how: Create) -> io::Result<Writer> {
        let path = path.as_ref();
        let sink = self.change("create", path, |files| files.create(path, how))?;
        Ok(Writer { sink, step: self.step("write", path) })
    }

    /// Makes a folder with exactly this mode, and any parents that it lacks. One that exists is
    /// left as it is.
    pub fn make_folders(&self, path: impl AsRef<Path>, mode: u32) -> io::Result<()> {
        let path = path.as_ref();
        self.change("make the folder", path, |files| files.make_folders(path, mode))
    }

    /// Gives a file or folder another path, in one step. A file that has that path is replaced.
    pub fn rename(&self, from: impl AsRef<Path>, to: impl AsRef<Path>) -> io::Result<()> {
        let (from, to) = (from.as_ref(), to.as_ref());
        self.change(&format!("rename {} to", self.url(from)), to, |files| files.rename(from, to))
    }

    /// Deletes a file, or a folder with all that is in it. It need not exist.
    pub fn remove(&self, path: impl AsRef<Path>) -> io::Result<()> {
        self.change("remove", path.as_ref(), |files| files.remove(path.as_ref()))
    }

    /// Sets the permission bits.
    pub fn set_mode(&self, path: impl AsRef<Path>, mode: u32) -> io::Result<()> {
        self.change("set the mode of", path.as_ref(), |files| files.set_mode(path.as_ref(), mode))
    }

    /// Sets the owner, the group, or both.
    pub fn set_owner(
        &self,
        path: impl AsRef<Path>,
        owner: Option<&str>,
        group: Option<&str>,
    ) -> io::Result<()> {
        let path = path.as_ref();
        self.change("set the owner of", path, |files| files.set_owner(path, owner, group))
    }

    fn change<T>(
        &self,
        verb: &str,
        path: &Path,
        change: impl FnOnce(&dyn WritableBackend) -> io::Result<T>,
    ) -> io::Result<T> {
        self.backend
            .writable()
            .and_then(change)
            .map_err(|cause| self.step(verb, path).failed(cause))
    }

    fn step(&self, verb: &str, path: &Path) -> Step {
        Step(format!("{verb} {}{}", self.url(path), acting(&self.backend.user())))
    }
}

impl fmt::Debug for FileSystem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "FileSystem({})", self.root)
    }
}

/// What is being done, as the start of an error.
struct Step(String);

impl Step {
    fn failed(&self, cause: io::Error) -> io::Error {
        io::Error::new(cause.kind(), printable(&format!("cannot {}: {cause}", self.0)))
    }
}

/// An open file. On a remote file system, a seek that goes back or far ahead costs a new request.
pub struct Reader {
    source: Source,
    step: Step,
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.source.read(buffer).map_err(|cause| self.step.failed(cause))
    }
}

impl Seek for Reader {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.source.seek(position).map_err(|cause| self.step.failed(cause))
    }
}

/// A new file. Without [`finish`](Self::finish), its end may be lost.
#[must_use]
pub struct Writer {
    sink: Box<dyn Sink>,
    step: Step,
}

impl Writer {
    /// Closes the file, and returns once the file system has all of it.
    pub fn finish(mut self) -> io::Result<()> {
        self.sink.finish().map_err(|cause| self.step.failed(cause))
    }
}

impl Write for Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.sink.write(bytes).map_err(|cause| self.step.failed(cause))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink.flush().map_err(|cause| self.step.failed(cause))
    }
}
