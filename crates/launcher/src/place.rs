//! Paths on a node's disks, below which containers can plant links.

use std::ffi::OsStr;
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::path::{Component, Path, PathBuf};

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};

const PASSING: OFlags = OFlags::PATH.union(OFlags::DIRECTORY).union(OFlags::CLOEXEC);

/// A path in two parts. The disk is the site's, and may hold links. Below it none is followed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    disk: PathBuf,
    below: PathBuf,
}

impl Place {
    /// `None` unless plain names lead from one of the disks to `path`. The nearest disk counts.
    pub fn find<'a>(disks: impl IntoIterator<Item = &'a PathBuf>, path: &Path) -> Option<Self> {
        let on = |disk: &PathBuf| {
            let below = path.strip_prefix(disk).ok()?;
            let is_plain = below.components().all(|part| matches!(part, Component::Normal(_)));
            is_plain.then(|| Self { disk: disk.clone(), below: below.to_owned() })
        };
        disks.into_iter().filter_map(on).min_by_key(|place| place.names().count())
    }

    /// The whole path, for messages.
    pub fn path(&self) -> PathBuf {
        self.names().fold(self.disk.clone(), |path, name| path.join(name))
    }

    /// The steps from the disk.
    pub fn names(&self) -> impl Iterator<Item = &OsStr> {
        self.below.iter()
    }

    /// The place that the first `depth` steps lead to.
    #[must_use]
    pub fn cut(&self, depth: usize) -> Self {
        Self { disk: self.disk.clone(), below: self.names().take(depth).collect() }
    }

    /// Opens the folder, for the `*at` calls and for [`pinned`].
    pub fn open_folder(&self) -> io::Result<OwnedFd> {
        self.walk(|parent, name, _| enter(parent, name))
    }

    /// Opens the folder above, and gives the last name.
    pub fn open_parent(&self) -> io::Result<(OwnedFd, &OsStr)> {
        let name = self.names().last().ok_or(Errno::INVAL)?;
        Ok((self.cut(self.names().count() - 1).open_folder()?, name))
    }

    /// Goes down from the disk. `step` gets a folder, a name in it, and how many names follow.
    pub fn walk(
        &self,
        mut step: impl FnMut(&OwnedFd, &OsStr, usize) -> io::Result<OwnedFd>,
    ) -> io::Result<OwnedFd> {
        let disk = rustix::fs::open(&self.disk, PASSING, Mode::empty())?;
        let remaining = (0..self.names().count()).rev();
        self.names().zip(remaining).try_fold(disk, |folder, (name, left)| step(&folder, name, left))
    }
}

/// Opens a folder in `parent`. A link in its place is "not a directory".
pub fn enter(parent: impl AsFd, name: &OsStr) -> io::Result<OwnedFd> {
    Ok(rustix::fs::openat(parent, name, PASSING | OFlags::NOFOLLOW, Mode::empty())?)
}

/// A path that means this very file or folder while it is open, whatever becomes of its name.
pub fn pinned(open: impl AsFd) -> PathBuf {
    Path::new("/proc/self/fd").join(open.as_fd().as_raw_fd().to_string())
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn only_plain_names_below_a_disk_make_a_place() {
        let disks = ["/a", "/a/logs"].map(PathBuf::from);
        let depth = |path: &str| Place::find(&disks, path.as_ref()).map(|it| it.names().count());
        assert_eq!(["/a/b/c", "/a/logs/c", "/a"].map(depth), [Some(2), Some(1), Some(0)]);
        assert_eq!(["/ab/c", "/a/../etc", "/a/b/..", "a/b", ""].map(depth), [None; 5]);
    }

    #[test]
    fn a_link_is_followed_to_the_disk_and_never_below_it() {
        let root = tempfile::tempdir().unwrap();
        let (real, disk) = (root.path().join("real"), root.path().join("disk"));
        fs::create_dir_all(real.join("a/b")).unwrap();
        symlink(&real, &disk).unwrap();
        symlink("a", real.join("link")).unwrap();
        let opens = |name| Place::find([&disk], &disk.join(name)).unwrap().open_folder().is_ok();
        assert_eq!(["a/b", "link", "link/b"].map(opens), [true, false, false]);
    }
}
