//! Writes into a container's folder. Every step starts from the open folder and follows no link, so
//! neither a link's name nor what a container has planted can lead elsewhere.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::{Component, Path, PathBuf};

use ironwool_launcher::Place;
use ironwool_nm_core::Link;
use rustix::fs::{AtFlags, Mode, OFlags, mkdirat, openat, symlinkat, unlinkat};
use rustix::io::Errno;

use crate::layout::{JOB_MODE, at};

/// What becomes of a file that has a new link's name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Existing {
    Keep,
    Replace,
    /// A folder that an earlier run of the command has put there stays, with what it holds.
    ReplaceUnlessFolder,
}

pub(super) struct WorkFolder {
    path: PathBuf,
    handle: OwnedFd,
}

impl WorkFolder {
    pub(super) fn open(place: &Place) -> io::Result<Self> {
        let path = place.path();
        match place.open_folder() {
            Ok(handle) => Ok(Self { path, handle }),
            Err(cause) => Err(at(&path, "open", &cause)),
        }
    }

    pub(super) fn link(&self, link: &Link, existing: Existing) -> io::Result<()> {
        let name = Path::new(&link.name);
        let linked = if name.file_name() == Some(OsStr::new("*")) {
            self.link_entries(&link.target, existing)
        } else {
            self.link_below(name, &link.target, existing)
        };
        linked.map_err(|cause| at(&self.path.join(name), "make the link", &cause))
    }

    /// Makes `tmp`, which frameworks give to their JVMs as the temporary folder.
    pub(super) fn make_temporary_folder(&self) -> io::Result<()> {
        make_folder(self.handle.as_fd(), OsStr::new("tmp"), JOB_MODE)
            .map_err(|cause| at(&self.path.join("tmp"), "create", &cause.into()))
    }

    pub(super) fn write(&self, name: &str, mode: u32, content: &[u8]) -> io::Result<()> {
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let create = || openat(&self.handle, name, flags, Mode::from(mode));
        let created = match create() {
            Err(Errno::EXIST) => {
                unlinkat(&self.handle, name, AtFlags::empty()).and_then(|()| create())
            }
            created => created,
        };
        (created.map_err(io::Error::from))
            .and_then(|file| File::from(file).write_all(content))
            .map_err(|cause| at(&self.path.join(name), "write", &cause))
    }

    /// A name that ends in `*` stands for all that is in the fetched folder, at the top of the work
    /// folder. MapReduce ships its `-libjars` so.
    fn link_entries(&self, folder: &Path, existing: Existing) -> io::Result<()> {
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            make_link(self.handle.as_fd(), &entry.file_name(), &entry.path(), existing)?;
        }
        Ok(())
    }

    fn link_below(&self, name: &Path, target: &Path, existing: Existing) -> io::Result<()> {
        let mut parts = name.components().filter(|part| *part != Component::CurDir).peekable();
        let mut opened: Option<OwnedFd> = None;
        while let Some(Component::Normal(part)) = parts.next() {
            let parent = opened.as_ref().unwrap_or(&self.handle).as_fd();
            if parts.peek().is_none() {
                return Ok(make_link(parent, part, target, existing)?);
            }
            make_folder(parent, part, 0o755)?;
            opened = Some(open_folder(parent, part)?);
        }
        Err(io::Error::other("it leads out of the container's folder"))
    }
}

fn open_folder(parent: BorrowedFd<'_>, name: &OsStr) -> Result<OwnedFd, Errno> {
    let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    openat(parent, name, flags, Mode::empty())
}

fn make_folder(parent: BorrowedFd<'_>, name: &OsStr, mode: u32) -> Result<(), Errno> {
    match mkdirat(parent, name, Mode::from(mode)) {
        Err(Errno::EXIST) => Ok(()),
        made => made,
    }
}

fn make_link(
    parent: BorrowedFd<'_>,
    name: &OsStr,
    target: &Path,
    existing: Existing,
) -> Result<(), Errno> {
    match symlinkat(target, parent, name) {
        Err(Errno::EXIST) if existing == Existing::Keep => Ok(()),
        Err(Errno::EXIST) => match unlinkat(parent, name, AtFlags::empty()) {
            Err(Errno::ISDIR) if existing == Existing::ReplaceUnlessFolder => Ok(()),
            unlinked => unlinked.and_then(|()| symlinkat(target, parent, name)),
        },
        made => made,
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use ironwool_nm_core::FileId;
    use tempfile::{TempDir, tempdir};

    use super::*;

    fn folders() -> (WorkFolder, TempDir, TempDir) {
        let (work, other) = (tempdir().unwrap(), tempdir().unwrap());
        let place = Place::find([&work.path().to_owned()], work.path()).unwrap();
        (WorkFolder::open(&place).unwrap(), work, other)
    }

    fn link(name: &str, target: &Path) -> Link {
        Link { name: name.to_owned(), file: FileId(1), target: target.into() }
    }

    #[test]
    fn a_link_is_never_made_through_another_link() {
        let (folder, _work, cache) = folders();
        folder.link(&link("a", cache.path()), Existing::Replace).unwrap();
        let error = folder.link(&link("a/b", cache.path()), Existing::Replace).unwrap_err();
        assert!(error.to_string().contains("a/b"), "{error}");
        assert_eq!(fs::read_dir(cache.path()).unwrap().count(), 0);
    }

    #[test]
    fn a_planted_link_is_replaced_and_not_written_through() {
        let (folder, work, other) = folders();
        let victim = other.path().join("victim");
        fs::write(&victim, "untouched").unwrap();
        symlink(&victim, work.path().join("script")).unwrap();
        folder.write("script", 0o700, b"new").unwrap();
        assert_eq!(fs::read_to_string(victim).unwrap(), "untouched");
        assert_eq!(fs::read_to_string(work.path().join("script")).unwrap(), "new");
    }

    #[test]
    fn a_name_that_is_taken_is_kept_or_replaced_as_asked() {
        let (folder, work, _) = folders();
        let target_after = |target: &str, existing| {
            folder.link(&link("./a//b $(c)", Path::new(target)), existing).unwrap();
            fs::read_link(work.path().join("a/b $(c)")).unwrap()
        };
        assert_eq!(target_after("/first", Existing::Keep), Path::new("/first"));
        assert_eq!(target_after("/second", Existing::Keep), Path::new("/first"));
        assert_eq!(target_after("/third", Existing::Replace), Path::new("/third"));
    }

    #[test]
    fn a_star_links_each_entry_of_a_folder_at_the_top() {
        let (folder, work, cache) = folders();
        fs::write(cache.path().join("one.jar"), "1").unwrap();
        folder.link(&link("libjars/*", cache.path()), Existing::Replace).unwrap();
        assert_eq!(fs::read_to_string(work.path().join("one.jar")).unwrap(), "1");
        assert!(!work.path().join("libjars").exists());
    }
}
