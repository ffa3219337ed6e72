//! What each kind of file system implements, and which kind a URL means.

use std::ffi::OsString;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use crate::hdfs::Hdfs;
use crate::http::Http;
use crate::local::Local;
use crate::s3::S3;
use crate::source::Source;
use crate::{Access, Create, FileStatus, FileUrl, Problem};

/// Paths are absolute, and symbolic links are followed. An error gives only the cause.
pub(crate) trait Backend: Send + Sync {
    fn status(&self, path: &Path) -> io::Result<FileStatus>;

    /// In any order.
    fn list(&self, folder: &Path) -> io::Result<Vec<(OsString, FileStatus)>>;

    /// Opens a regular file, and refuses anything else.
    fn open(&self, path: &Path) -> io::Result<Source>;

    /// Whose rights count. `None` if files have no owners, and so no modes.
    fn user(&self) -> Option<String> {
        None
    }

    fn writable(&self) -> io::Result<&dyn WritableBackend> {
        Err(io::Error::new(ErrorKind::Unsupported, "only file and hdfs URLs can be written"))
    }
}

/// See the methods of [`FileSystem`](crate::FileSystem) that have the same names.
pub(crate) trait WritableBackend {
    fn create(&self, path: &Path, how: Create) -> io::Result<Box<dyn Sink>>;
    fn make_folders(&self, path: &Path, mode: u32) -> io::Result<()>;
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;
    fn remove(&self, path: &Path) -> io::Result<()>;
    fn set_mode(&self, path: &Path, mode: u32) -> io::Result<()>;
    fn set_owner(&self, path: &Path, owner: Option<&str>, group: Option<&str>) -> io::Result<()>;
}

/// A file that is being written.
pub(crate) trait Sink: Write + Send {
    fn finish(&mut self) -> io::Result<()>;
}

pub(crate) fn backend(url: &FileUrl, access: &Access) -> Result<Box<dyn Backend>, Problem> {
    match (url.scheme.to_ascii_lowercase().as_str(), url.authority.as_str()) {
        ("file", "" | "localhost") => Ok(Box::new(Local)),
        ("file", _) => Err(Problem::BadUrl("a file URL cannot name a host")),
        ("", _) => Err(Problem::BadUrl("it has no scheme")),
        ("hdfs" | "s3a" | "http" | "https", "") => Err(Problem::BadUrl("it names no host")),
        ("hdfs" | "s3a" | "http" | "https", host) if host.contains(['/', '@', '?', '#', '\\']) => {
            Err(Problem::BadUrl("it has more than a host and a port before its path"))
        }
        ("hdfs", authority) => Ok(Box::new(Hdfs::new(authority, access)?)),
        ("s3a", bucket) => Ok(Box::new(S3::new(bucket, access)?)),
        (scheme @ ("http" | "https"), authority) => {
            Ok(Box::new(Http::new(scheme, authority, access)))
        }
        _ => Err(Problem::UnsupportedScheme(url.scheme.clone())),
    }
}

/// A path as the remote file systems take it.
pub(crate) fn text(path: &Path) -> io::Result<&str> {
    let text = path.to_str().filter(|text| text.starts_with('/'));
    text.ok_or_else(|| io::Error::new(ErrorKind::InvalidInput, "it is no absolute path in UTF-8"))
}
