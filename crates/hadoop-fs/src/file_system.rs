//! What every file system offers, and which one a URL means.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;

use crate::local::Local;
use crate::{FileUrl, Problem};

/// A place where files are read. Paths are absolute, and symbolic links are followed.
pub trait FileSystem {
    /// Describes a file or folder.
    fn status(&self, path: &Path) -> io::Result<FileStatus>;

    /// The names in a folder, in any order.
    fn list(&self, folder: &Path) -> io::Result<Vec<OsString>>;

    /// Opens a regular file, and refuses anything else.
    fn open(&self, path: &Path) -> io::Result<Box<dyn Source>>;
}

/// An open file.
pub trait Source: Read + Seek {
    /// The file on this host, if it is one, so that the kernel can copy it.
    fn as_local(&self) -> Option<&File> {
        None
    }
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

/// The file system that holds `url`.
pub fn file_system(url: &FileUrl) -> Result<Box<dyn FileSystem>, Problem> {
    match (url.scheme.to_ascii_lowercase().as_str(), url.authority.as_str()) {
        ("file", "" | "localhost") => Ok(Box::new(Local)),
        ("file", _) => Err(Problem::BadUrl("a file URL cannot name a host")),
        ("", _) => Err(Problem::BadUrl("it has no scheme")),
        _ => Err(Problem::UnsupportedScheme(url.scheme.clone())),
    }
}
