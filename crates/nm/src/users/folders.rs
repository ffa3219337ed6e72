//! Makes folders among those that containers can change.

use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;

use ironwool_launcher::{Place, enter, pinned};
use rustix::fs::{AtFlags, Mode, chmod, fstat, mkdirat, unlinkat};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};

use crate::layout::{SHARED_MODE, at, make_folder};

/// A folder to make, with any parents that it lacks.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct NewFolder {
    pub(crate) place: Place,
    /// For it, its parent, and so on upwards.
    pub(crate) modes: Vec<u32>,
}

impl NewFolder {
    /// Gives the folder, open. A link or a file that stands in the way is removed.
    pub(crate) fn make(&self) -> io::Result<OwnedFd> {
        let mode = |level| self.modes.get(level).copied().unwrap_or(SHARED_MODE);
        let walk = || self.place.walk(|parent, name, level| provide(parent, name, mode(level)));
        let made = match walk() {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                make_folder(&self.place.cut(0).path(), &[]).and_then(|()| walk())
            }
            made => made,
        };
        made.map_err(|cause| at(&self.place.path(), "create", &cause))
    }
}

fn provide(parent: &OwnedFd, name: &OsStr, mode: u32) -> io::Result<OwnedFd> {
    match enter(parent, name) {
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        // If this fails, so does the last step.
        Err(error) if error.kind() == ErrorKind::NotADirectory => {
            let _ = unlinkat(parent, name, AtFlags::empty());
        }
        entered => return entered,
    }
    match mkdirat(parent, name, Mode::from(mode)) {
        Err(Errno::EXIST) => return enter(parent, name),
        made => made?,
    }
    let folder = enter(parent, name)?;
    // Only where the umask has narrowed it: a change by a user would clear the set-group-id bit.
    if fstat(&folder)?.st_mode & mode != mode {
        chmod(pinned(&folder), Mode::from(mode))?;
    }
    Ok(folder)
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::{MetadataExt, symlink};

    use super::*;

    #[test]
    fn a_planted_link_gives_way_to_a_folder() {
        let (disk, elsewhere) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        symlink(elsewhere.path(), disk.path().join("a")).unwrap();
        let place = Place::find([&disk.path().to_owned()], &disk.path().join("a/b")).unwrap();
        NewFolder { place, modes: vec![0o777, 0o710] }.make().unwrap();
        let mode = |name| disk.path().join(name).symlink_metadata().unwrap().mode();
        assert_eq!(["a", "a/b"].map(mode), [0o40710, 0o40777]);
        assert_eq!(fs::read_dir(elsewhere.path()).unwrap().count(), 0);
    }
}
