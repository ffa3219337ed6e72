//! Why a fetch failed, in words for the job's owner.

use std::io;
use std::path::{Path, PathBuf};

use crate::FileUrl;

/// A fetch that failed. It leaves nothing on disk.
#[derive(Debug, thiserror::Error)]
#[error("cannot fetch {url}{}", printable(&format!("{}: {}", acting(.user), .problem)))]
pub struct FetchError {
    /// What was asked for.
    pub url: FileUrl,
    /// Whose rights counted, on a file system that has users.
    pub user: Option<String>,
    /// What went wrong.
    pub problem: Box<Problem>,
}

/// The words that follow a URL in an error.
pub(crate) fn acting(user: &Option<String>) -> String {
    user.as_ref().map(|user| format!(" as {user}")).unwrap_or_default()
}

/// What can be wrong with a file or with the way to it.
#[derive(Debug, thiserror::Error)]
pub enum Problem {
    /// No file system has this scheme.
    #[error("the scheme {0:?} is not supported; only file, hdfs, s3a, http and https are")]
    UnsupportedScheme(String),
    /// The URL cannot name a file.
    #[error("{0}")]
    BadUrl(&'static str),
    /// The site's settings or the job's tokens give no way to the file system.
    #[error("{0}")]
    Setup(String),
    /// A file system refused a step.
    #[error("cannot {step} {path:?}: {cause}")]
    Io { step: &'static str, path: PathBuf, cause: io::Error },
    /// The source is no longer what the job was submitted with.
    #[error(
        "it has changed: the job expects a modification time of {expected_ms} ms, \
         and the source has {actual_ms} ms"
    )]
    Changed { expected_ms: i64, actual_ms: i64 },
    /// A resource for the public cache is closed to some users.
    #[error("it is marked public, but {path:?} has mode {mode:04o}, which shuts other users out")]
    NotPublic { path: PathBuf, mode: u32 },
    /// A FIFO, socket or device.
    #[error("{0:?} is neither a file nor a folder")]
    SpecialFile(PathBuf),
    /// A source folder leads back into itself.
    #[error("the folder {0:?} contains itself, or lies too deep")]
    EndlessFolder(PathBuf),
    /// The pattern is malformed, or uses what only Java has, such as look-ahead.
    #[error("cannot use the pattern {pattern:?}: {cause}")]
    BadPattern { pattern: String, cause: String },
    /// The archive is damaged, or is not what its suffix says.
    #[error("cannot read the archive: {0}")]
    BadArchive(io::Error),
    /// An entry of an archive is unsafe to make.
    #[error("the entry {name:?} is refused: {reason}")]
    RefusedEntry { name: PathBuf, reason: &'static str },
    /// [`Limits::bytes`](crate::Limits::bytes) is reached.
    #[error("it takes more than the limit of {0} bytes")]
    TooManyBytes(u64),
    /// [`Limits::entries`](crate::Limits::entries) is reached.
    #[error("it has more than the limit of {0} entries")]
    TooManyEntries(u64),
}

impl Problem {
    /// For `map_err`.
    pub(crate) fn at<E: Into<io::Error>>(
        step: &'static str,
        path: &Path,
    ) -> impl FnOnce(E) -> Self {
        move |cause| Self::Io { step, path: path.to_owned(), cause: cause.into() }
    }

    pub(crate) fn refused(name: &Path, reason: &'static str) -> Self {
        Self::RefusedEntry { name: name.to_owned(), reason }
    }
}

/// Escapes control characters. The archive libraries quote entries' names as they are.
pub(crate) fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}
