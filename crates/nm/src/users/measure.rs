//! How much of the disks a user's folders take.

use std::collections::HashSet;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::Duration;

use ironwool_launcher::{Place, Principal, enter, pinned};
use serde::{Deserialize, Serialize};

use super::{Chore, Job};
use crate::layout::Layout;

/// Each level holds two descriptors. What lies deeper is not counted.
const MAX_DEPTH: usize = 128;
/// So many files with several names are counted once. Further ones count for each name.
const MAX_SHARED_FILES: usize = 100_000;
const BLOCK_BYTES: u64 = 512;

#[derive(Serialize, Deserialize)]
pub(crate) struct Measurement(Vec<Place>);

impl Job for Measurement {
    type Outcome = u64;
    const PATIENCE: Duration = Duration::from_secs(120);

    fn run(self) -> u64 {
        let mut seen = HashSet::new();
        let folders = self.0.iter().filter_map(|place| place.open_folder().ok());
        folders.fold(0, |bytes, folder| bytes_in(&folder, 0, &mut seen).saturating_add(bytes))
    }

    fn into_chore(self) -> Chore {
        Chore::Measure(self)
    }
}

impl Layout {
    /// The bytes that are allocated to what lies in these folders of a user's. It blocks.
    pub(crate) fn measure(&self, user: &str, folders: Vec<PathBuf>) -> io::Result<u64> {
        let places = folders.iter().map(|folder| self.place(folder)).collect::<Result<_, _>>()?;
        let principal = Principal::Submitter { user: user.to_owned(), homes: Vec::new() };
        self.users.have_done(principal, Measurement(places))
    }
}

fn bytes_in(folder: &OwnedFd, depth: usize, seen: &mut HashSet<(u64, u64)>) -> u64 {
    let mut bytes = 0_u64;
    for entry in pinned(folder).read_dir().into_iter().flatten().map_while(Result::ok) {
        let Ok(status) = entry.metadata() else { continue };
        let is_shared = status.is_file() && status.nlink() > 1 && seen.len() < MAX_SHARED_FILES;
        if is_shared && !seen.insert((status.dev(), status.ino())) {
            continue;
        }
        bytes = bytes.saturating_add(status.blocks().saturating_mul(BLOCK_BYTES));
        if status.is_dir()
            && depth < MAX_DEPTH
            && let Ok(below) = enter(folder, &entry.file_name())
        {
            bytes = bytes.saturating_add(bytes_in(&below, depth + 1, seen));
        }
    }
    bytes
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_file_counts_once_and_a_link_leads_nowhere() {
        let disk = tempfile::tempdir().unwrap();
        let path = |name| disk.path().join(name);
        fs::create_dir_all(path("work/deep")).unwrap();
        fs::create_dir(path("other")).unwrap();
        for name in ["work/deep/file", "other/file"] {
            fs::write(path(name), vec![1; 1 << 20]).unwrap();
        }
        fs::hard_link(path("work/deep/file"), path("work/again")).unwrap();
        symlink(path("other"), path("work/link")).unwrap();
        let disks = vec![disk.path().to_owned()];
        let layout = Layout::new(&disks, &disks, 0o700);
        let bytes = layout.measure("alice", vec![path("work"), path("work/link")]).unwrap();
        assert_eq!(bytes >> 20, 1);
    }
}
