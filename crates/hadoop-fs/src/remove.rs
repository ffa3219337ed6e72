//! Removes a folder that a job has had its way with.
//!
//! The walk holds one folder open, and climbs back through `..`. So no depth exhausts the stack, the
//! descriptors or the length of a path.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::{AtFlags, CWD, Dir, Mode, OFlags, Stat};
use rustix::io::Errno;

use crate::output::open_folder;

/// Removes a file, a link, or a folder with all that is in it. A missing one is no error.
///
/// Links at or below `path` are removed and never followed, read-only folders are opened up, and
/// another file system that is mounted inside is left alone. After an error, as much as possible is
/// removed all the same.
pub fn remove_tree(path: &Path) -> io::Result<()> {
    if path.file_name().is_none() {
        return Err(io::Error::new(io::ErrorKind::InvalidInput, format!("{path:?} names no file")));
    }
    // With a slash at its end, the name of a link would mean the link's target.
    let path = path.components().as_path().as_os_str();
    match rustix::fs::unlinkat(CWD, path, AtFlags::empty()) {
        Ok(()) | Err(Errno::NOENT) => return Ok(()),
        Err(Errno::ISDIR) => {}
        Err(error) if !Path::new(path).symlink_metadata()?.is_dir() => return Err(error.into()),
        Err(_) => {}
    }
    let mut removal = Removal { first_error: None };
    if let Err(error) = removal.empty(path) {
        removal.note(Err(error), path);
    }
    removal.note(rustix::fs::unlinkat(CWD, path, AtFlags::REMOVEDIR), path);
    removal.first_error.map_or(Ok(()), Err)
}

struct Removal {
    first_error: Option<io::Error>,
}

/// A folder on the way down.
struct Level {
    name: OsString,
    identity: Identity,
    subfolders: Vec<OsString>,
}

#[derive(Clone, Copy, PartialEq)]
struct Identity {
    device: u64,
    inode: u64,
}

impl From<Stat> for Identity {
    fn from(status: Stat) -> Self {
        Self { device: status.st_dev, inode: status.st_ino }
    }
}

impl Removal {
    fn empty(&mut self, root: &OsStr) -> Result<(), Errno> {
        let (mut folder, mut level) = self.enter(CWD, root, None)?;
        let mut above = Vec::new();
        loop {
            if let Some(name) = level.subfolders.pop() {
                match self.enter(folder.as_fd(), &name, Some(level.identity.device)) {
                    Ok((subfolder, below)) => {
                        folder = subfolder;
                        above.push(std::mem::replace(&mut level, below));
                    }
                    Err(error) => self.note(Err(error), &name),
                }
                continue;
            }
            let Some(parent) = above.pop() else { return Ok(()) };
            folder = open_folder(folder.as_fd(), "..".as_ref())?;
            // A folder that was moved meanwhile has another parent, which is not ours to empty.
            if Identity::from(rustix::fs::fstat(&folder)?) != parent.identity {
                return Err(Errno::STALE);
            }
            self.note(rustix::fs::unlinkat(&folder, &level.name, AtFlags::REMOVEDIR), &level.name);
            level = parent;
        }
    }

    /// Opens a folder, and removes all but its subfolders.
    fn enter(
        &mut self,
        parent: BorrowedFd<'_>,
        name: &OsStr,
        device: Option<u64>,
    ) -> Result<(OwnedFd, Level), Errno> {
        let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let handle = rustix::fs::openat(parent, name, flags, Mode::empty())?;
        let status = rustix::fs::fstat(&handle)?;
        if device.is_some_and(|device| device != status.st_dev) {
            return Err(Errno::XDEV);
        }
        if status.st_mode & 0o700 != 0o700 {
            // By its name, it could have become a link since. If it is another user's, the steps
            // below fail and say so.
            let _ = rustix::fs::chmod(format!("/proc/self/fd/{}", handle.as_raw_fd()), Mode::RWXU);
        }
        let mut subfolders = Vec::new();
        for entry in Dir::new(open_folder(handle.as_fd(), ".".as_ref())?)? {
            let entry = entry?;
            let child = OsStr::from_bytes(entry.file_name().to_bytes());
            if child == "." || child == ".." {
                continue;
            }
            match rustix::fs::unlinkat(&handle, child, AtFlags::empty()) {
                Err(Errno::ISDIR) => subfolders.push(child.to_owned()),
                removed => self.note(removed, child),
            }
        }
        Ok((handle, Level { name: name.to_owned(), identity: status.into(), subfolders }))
    }

    fn note(&mut self, outcome: Result<(), Errno>, name: &OsStr) {
        if let Err(error) = outcome
            && error != Errno::NOENT
        {
            self.first_error.get_or_insert_with(|| {
                io::Error::new(error.kind(), format!("cannot remove {name:?}: {error}"))
            });
        }
    }
}
