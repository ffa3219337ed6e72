//! The private folder that holds all of a cluster's files.

use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use ironwool_hadoop_fs::remove_tree;

use crate::Error;

/// Removed when dropped.
#[derive(Debug)]
pub(crate) struct Folder(PathBuf);

impl Folder {
    pub(crate) fn create() -> Result<Self, Error> {
        let parent = tempfile::env::temp_dir();
        let create = || {
            let parent = parent.canonicalize()?;
            check_spelling(&parent)?;
            let mut builder = tempfile::Builder::new();
            builder.prefix("ironwool-").permissions(Permissions::from_mode(0o700));
            // Containers and caches leave read-only folders, which `tempfile` cannot remove.
            Ok(Self(builder.tempdir_in(parent)?.keep()))
        };
        create().map_err(|cause| Error::Folder { action: "make a folder in", path: parent, cause })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    pub(crate) fn remove(&self) -> Result<(), Error> {
        let failed = |cause| Error::Folder { action: "remove", path: self.0.clone(), cause };
        remove_tree(&self.0).map_err(failed)
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        let _ = self.remove();
    }
}

/// A node pastes its log folder's path into shell commands, and lists its folders with commas.
fn check_spelling(path: &Path) -> io::Result<()> {
    match path.to_str() {
        Some(text) if !text.contains(|c: char| c.is_control() || "$`\"'\\,{}".contains(c)) => {
            Ok(())
        }
        _ => Err(io::Error::other("containers cannot use a path with such characters: set TMPDIR")),
    }
}
