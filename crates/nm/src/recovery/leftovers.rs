//! Finds what earlier runs have left on the local disks, and this one has no use for.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use ironwool_model::ContainerId;
use ironwool_nm_core::{ApplicationStage, FileId, Node};

use super::supervisors::owner_of;
use crate::layout::{APP_CACHE, FILE_CACHE, PRIVATE, SERVICES, STAMP, USER_CACHE};

/// All that a node makes on a local disk.
pub(crate) fn all_on(disk: &Path) -> Vec<PathBuf> {
    let paths = [USER_CACHE, FILE_CACHE, PRIVATE, STAMP].map(|name| disk.join(name));
    paths.into_iter().filter(|path| path.symlink_metadata().is_ok()).collect()
}

/// What `node` does not know. `running` are the containers whose exit records must stay.
pub(crate) fn unknown_on(
    disk: &Path,
    node: &Node,
    running: &BTreeSet<ContainerId>,
) -> Vec<PathBuf> {
    let unknown_files = |owner: &Path| {
        let is_known = |path: &PathBuf| named(path).is_some_and(|id| node.has_file(FileId(id)));
        entries(&owner.join(FILE_CACHE)).filter(move |path| !is_known(path))
    };
    let mut leftovers = Vec::from_iter(unknown_files(disk));
    for user in entries(&disk.join(USER_CACHE)).filter(|user| is_folder(user)) {
        leftovers.extend(unknown_files(&user));
        for folder in entries(&user.join(APP_CACHE)) {
            let application = named(&folder).and_then(|id| node.application(id));
            if application.is_some_and(|it| it.stage != ApplicationStage::Finished)
                && is_folder(&folder)
            {
                leftovers.extend(unknown_files(&folder));
                // All else is what containers have left for each other.
                let has_ended = |path: &PathBuf| named(path).is_some_and(|id| !node.is_live(id));
                leftovers.extend(entries(&folder).filter(has_ended));
            } else {
                leftovers.push(folder);
            }
        }
    }
    let is_needed = |path: &PathBuf| {
        path.ends_with(SERVICES) || owner_of(path).is_some_and(|id| running.contains(&id))
    };
    leftovers.extend(entries(&disk.join(PRIVATE)).filter(|path| !is_needed(path)));
    leftovers
}

/// Nothing, if a container has put a link in the folder's place.
pub(super) fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let listing = is_folder(folder).then(|| fs::read_dir(folder).ok()).flatten();
    listing.into_iter().flatten().flatten().map(|entry| entry.path())
}

fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|status| status.is_dir())
}

fn named<T: std::str::FromStr>(path: &Path) -> Option<T> {
    path.file_name()?.to_str()?.parse().ok()
}
