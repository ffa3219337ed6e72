//! The name of a file on some file system.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::Problem;

/// A URL in parts, as Hadoop passes it around.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FileUrl {
    /// Selects the file system, as `file` does. Where a job gave none, that of `fs.defaultFS` goes here.
    pub scheme: String,
    /// `host`, `host:port`, or empty.
    pub authority: String,
    /// Absolute, and not percent-encoded.
    pub path: String,
}

impl FileUrl {
    /// A path on this host.
    pub fn local(path: impl Into<String>) -> Self {
        Self { scheme: "file".to_owned(), authority: String::new(), path: path.into() }
    }

    /// Whether it names a file on this host.
    pub fn is_local(&self) -> bool {
        self.scheme.eq_ignore_ascii_case("file")
    }

    /// The URL of something in this folder.
    #[must_use]
    pub fn join(&self, name: &str) -> Self {
        Self { path: format!("{}/{name}", self.path.trim_end_matches('/')), ..self.clone() }
    }

    /// Takes text apart as Hadoop's `Path` does. Any part may come out empty.
    pub(crate) fn split(text: &str) -> Self {
        let scheme_and_rest = text.split_once(':').filter(|(scheme, _)| !scheme.contains('/'));
        let (scheme, rest) = scheme_and_rest.unwrap_or(("", text));
        let (authority, path) = match rest.strip_prefix("//") {
            Some(rest) => rest.find('/').map_or((rest, "/"), |slash| rest.split_at(slash)),
            None => ("", rest),
        };
        Self { scheme: scheme.to_owned(), authority: authority.to_owned(), path: path.to_owned() }
    }

    /// The path without `.` and `..`, which Hadoop resolves as text.
    pub(crate) fn normal_path(&self) -> Result<PathBuf, Problem> {
        if !self.path.starts_with('/') {
            return Err(Problem::BadUrl("its path is not absolute"));
        }
        let mut path = PathBuf::from("/");
        for part in self.path.split('/') {
            match part {
                "" | "." => {}
                ".." => drop(path.pop()),
                name => path.push(name),
            }
        }
        Ok(path)
    }
}

/// Control characters are escaped, since a URL is a user's text and ends up in logs.
impl fmt::Display for FileUrl {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { scheme, authority, path } = self;
        let colon = if scheme.is_empty() { "" } else { ":" };
        let slashes = if authority.is_empty() { "" } else { "//" };
        formatter.write_str(&crate::error::printable(&format!(
            "{scheme}{colon}{slashes}{authority}{path}"
        )))
    }
}
