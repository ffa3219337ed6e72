//! Where aggregated logs lie.
//!
//! ```text
//! ROOT/USER/bucket-SUFFIX/NNNN/APPLICATION/HOST_PORT[_MILLISECONDS]
//! ROOT/USER/SUFFIX/APPLICATION/HOST_PORT[_MILLISECONDS]               before Hadoop 3.3
//! ```

use std::fmt;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use ironwool_hadoop_fs::{FileKind, FileSystem};
use ironwool_model::{ApplicationId, NodeId};
use serde::{Deserialize, Serialize};

const BUCKETS: i32 = 10_000;
pub(crate) const UNFINISHED: &str = ".tmp";

/// The folders of one site.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    /// An absolute path on the file system that holds the logs.
    pub root: PathBuf,
    /// Such as `logs-tfile`.
    pub suffix: String,
    /// The suffixes of the folders without buckets that are searched too.
    pub older_suffixes: Vec<String>,
}

/// The name of a node's file. Those of one node sort from old to new.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct BundleName {
    /// The node that wrote it.
    pub node: NodeId,
    /// When, if the node may write several.
    pub uploaded_ms: Option<i64>,
}

/// A node's finished file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredBundle {
    /// What its name says.
    pub name: BundleName,
    /// Where it is.
    pub path: PathBuf,
    /// When it was written, since the epoch.
    pub modified_ms: i64,
}

impl Layout {
    /// Where an application's logs go.
    pub fn folder(&self, user: &str, id: ApplicationId) -> PathBuf {
        self.root
            .join(format!("./{user}/bucket-{}/{:04}/{id}", self.suffix, id.number % BUCKETS))
            .components()
            .collect()
    }

    /// The folders that hold logs of an application. If its owner is not known, those of every user
    /// are tried that the caller may look into.
    pub fn find(
        &self,
        files: &FileSystem,
        owner: Option<&str>,
        id: ApplicationId,
    ) -> io::Result<Vec<PathBuf>> {
        let users = match owner {
            Some(owner) => vec![owner.to_owned()],
            None => {
                let entries = if_present(files.list(&self.root))?.unwrap_or_default().into_iter();
                let folders = entries.filter(|(_, status)| status.kind == FileKind::Folder);
                folders.filter_map(|(name, _)| name.into_string().ok()).collect()
            }
        };
        let mut found = Vec::new();
        for folder in users.iter().flat_map(|user| self.candidates(user, id)) {
            match if_present(files.status(&folder)) {
                Ok(status) => found.extend(status.map(|_| folder)),
                Err(error) if owner.is_none() && error.kind() == ErrorKind::PermissionDenied => {}
                Err(error) => return Err(error),
            }
        }
        Ok(found)
    }

    fn candidates(&self, user: &str, id: ApplicationId) -> impl Iterator<Item = PathBuf> {
        let older =
            move |suffix| self.root.join(format!("./{user}/{suffix}/{id}")).components().collect();
        self.older_suffixes.iter().map(older).chain([self.folder(user, id)])
    }
}

impl StoredBundle {
    /// The finished files in an application's folder, in the order of their names, and then whatever
    /// else is there but for unfinished and hidden files.
    pub fn list(files: &FileSystem, folder: &Path) -> io::Result<(Vec<Self>, Vec<PathBuf>)> {
        let (mut bundles, mut others) = (Vec::new(), Vec::new());
        for (name, status) in if_present(files.list(folder))?.unwrap_or_default() {
            let (path, name) = (folder.join(&name), name.to_string_lossy());
            match BundleName::parse(&name).filter(|_| status.kind == FileKind::File) {
                Some(name) => bundles.push(Self { name, path, modified_ms: status.modified_ms }),
                // Hadoop keeps the checksums of local files in hidden ones.
                None if name.starts_with('.') || name.ends_with(UNFINISHED) => {}
                None => others.push(path),
            }
        }
        bundles.sort_by(|left, right| left.name.cmp(&right.name));
        Ok((bundles, others))
    }
}

impl BundleName {
    fn parse(name: &str) -> Option<Self> {
        let (rest, last) = name.rsplit_once('_')?;
        if let Ok(port) = last.parse() {
            return Some(Self { node: NodeId::new(rest, port), uploaded_ms: None });
        }
        let (host, port) = rest.rsplit_once('_')?;
        Some(Self {
            node: NodeId::new(host, port.parse().ok()?),
            uploaded_ms: Some(last.parse().ok()?),
        })
    }
}

impl fmt::Display for BundleName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.node.to_string().replace([':', '/'], "_"))?;
        self.uploaded_ms.map_or(Ok(()), |time| write!(formatter, "_{time}"))
    }
}

pub(crate) fn if_present<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some),
    }
}
