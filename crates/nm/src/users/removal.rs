//! Deletes what lies on the node's disks: each user's part as that user, and through no link.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ironwool_hadoop_fs::remove_tree;
use ironwool_launcher::{Place, Principal, enter, pinned};
use ironwool_model::Escaped;
use rustix::fs::{Mode, chmod, fstat};
use serde::{Deserialize, Serialize};

use super::{Chore, Job};
use crate::layout::Layout;

/// How far below a folder of the daemon's those of users can lie, as in `TRASH/usercache.0/USER`.
const HOME_DEPTH: usize = 2;

#[derive(Serialize, Deserialize)]
pub(crate) struct Deletion(Vec<Place>);

impl Job for Deletion {
    /// For each place, why something of it is left.
    type Outcome = Vec<Option<String>>;
    const PATIENCE: Duration = Duration::from_secs(600);

    fn run(self) -> Self::Outcome {
        self.0.iter().map(|place| delete(place).err().map(|error| error.to_string())).collect()
    }

    fn into_chore(self) -> Chore {
        Chore::Delete(self)
    }
}

/// Places by the account that must delete them, with one of that account's top folders.
type Shares = BTreeMap<u32, (PathBuf, Vec<Place>)>;

impl Layout {
    /// Deletes all that it can, and gives the first failure. What is missing is none. It blocks.
    pub(crate) fn remove(&self, paths: &[PathBuf]) -> io::Result<()> {
        let mut failures = Vec::new();
        let mut fail = |path: &Path, why: String| {
            failures.push(io::Error::other(format!("cannot delete {path:?}: {why}")));
            failures.truncate(1);
        };
        let (mut own, mut shares) = (Vec::new(), Shares::new());
        for path in paths {
            match self.place(path) {
                Ok(place) if self.users.are_separate() => self.share(place, &mut own, &mut shares),
                Ok(place) => own.push(place),
                Err(error) => fail(path, error.to_string()),
            }
        }
        for (home, places) in shares.into_values() {
            let deletion = Deletion(places.clone());
            let outcome = self.users.have_done(Principal::OwnerOf(home), deletion);
            let whys = outcome.unwrap_or_else(|error| vec![Some(error.to_string())]);
            for (place, why) in places.iter().zip(whys) {
                // A user can empty a top folder, and only the daemon can remove it.
                let is_gone = || is_home(place) && fs::remove_dir(place.path()).is_ok();
                if let Some(why) = why.filter(|_| !is_gone()) {
                    fail(&place.path(), why);
                }
            }
        }
        for place in own {
            if let Err(error) = delete(&place) {
                fail(&place.path(), error.to_string());
            }
        }
        failures.pop().map_or(Ok(()), Err)
    }

    /// As [`Self::remove`], for what earlier runs have left.
    pub(crate) fn remove_leftovers(&self, paths: &[PathBuf]) -> io::Result<()> {
        match self.remove(paths) {
            // What one user has made undeletable must not keep the disk from all others.
            Err(error) if self.users.are_separate() => {
                tracing::warn!("{}", Escaped(&error.to_string()));
                Ok(())
            }
            removed => removed,
        }
    }

    fn share(&self, place: Place, own: &mut Vec<Place>, shares: &mut Shares) {
        let mut assign = |home: PathBuf, uid, place| {
            shares.entry(uid).or_insert_with(|| (home, Vec::new())).1.push(place);
        };
        if let Some((home, uid)) = home_of(&place) {
            return assign(home.path(), uid, place);
        }
        let mut folders = vec![(place.path(), 0)];
        while let Some((folder, depth)) = folders.pop() {
            match (folder_owner(&folder), self.place(&folder)) {
                (Some(uid), Ok(home)) if !is_own(uid) => assign(folder, uid, home),
                (Some(_), _) if depth < HOME_DEPTH => {
                    let entries = folder.read_dir().into_iter().flatten().flatten();
                    folders.extend(entries.map(|entry| (entry.path(), depth + 1)));
                }
                _ => {}
            }
        }
        own.push(place);
    }
}

/// The topmost folder on the way to `place` that is another account's. Up to there, no container
/// can have planted a link.
fn home_of(place: &Place) -> Option<(Place, u32)> {
    let steps = (1..=place.names().count()).map(|depth| place.cut(depth));
    let mut owned = steps.map_while(|step| folder_owner(&step.path()).map(|uid| (step, uid)));
    owned.find(|(_, uid)| !is_own(*uid))
}

fn is_home(place: &Place) -> bool {
    home_of(place).is_some_and(|(home, _)| home == *place)
}

fn folder_owner(path: &Path) -> Option<u32> {
    path.symlink_metadata().ok().filter(fs::Metadata::is_dir).map(|status| status.uid())
}

fn is_own(uid: u32) -> bool {
    uid == rustix::process::geteuid().as_raw()
}

/// With this process's own rights. What lies behind a link counts as missing.
fn delete(place: &Place) -> io::Result<()> {
    let name = place.names().last().ok_or(ErrorKind::InvalidInput)?;
    let parent = place.cut(place.names().count() - 1).walk(|parent, name, _| {
        let folder = enter(parent, name)?;
        let status = fstat(&folder)?;
        // A job cannot keep its files by locking a folder above them.
        if status.st_mode & 0o700 != 0o700 && is_own(status.st_uid) {
            chmod(pinned(&folder), Mode::from(status.st_mode & 0o7777 | 0o700))?;
        }
        Ok(folder)
    });
    match parent {
        Ok(parent) => remove_tree(&pinned(&parent).join(name)),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(())
        }
        Err(error) => Err(error),
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn nothing_is_deleted_through_a_link_or_off_the_disks() {
        let (disk, elsewhere) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let (victim, real) = (elsewhere.path().join("work"), disk.path().join("real/work"));
        [&victim, &real].into_iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
        symlink(elsewhere.path(), disk.path().join("link")).unwrap();
        let disks = vec![disk.path().to_owned()];
        let layout = Layout::new(&disks, &disks, 0o700);
        layout.remove(&[disk.path().join("link/work"), real.clone()]).unwrap();
        assert!(layout.remove(std::slice::from_ref(&victim)).is_err());
        assert!(layout.remove(&[disk.path().to_owned()]).is_err());
        assert_eq!([victim.exists(), real.exists()], [true, false]);
    }
}
