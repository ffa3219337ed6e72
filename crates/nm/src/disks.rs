//! Takes over the configured folders at the start, and clears away what an earlier run left there.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use ironwool_model::ApplicationId;
use ironwool_settings::NmSettings;
use rustix::fs::Access;

use crate::Error;
use crate::aggregation::Note;
use crate::layout::{self, FILE_CACHE, Layout, PRIVATE, USER_CACHE};

const LOCAL_KEY: &str = "yarn.nodemanager.local-dirs";
const LOGS_KEY: &str = "yarn.nodemanager.log-dirs";

/// Leftovers are moved into a folder whose name starts like this, so that the start need not wait
/// for their deletion.
const TRASH_PREFIX: &str = "ironwool-trash-";

/// The node's folders, for as long as this value lives.
#[derive(Debug, Default)]
pub(crate) struct Claim {
    locks: Vec<(PathBuf, File)>,
    /// Folders that are left to delete.
    pub(crate) trash: Vec<PathBuf>,
    /// The applications whose logs were to be uploaded, and so are no trash.
    noted: Vec<ApplicationId>,
    /// Whether another node uses one of the log folders.
    pub(crate) shares_logs: bool,
}

pub(crate) fn claim(settings: &NmSettings) -> Result<(Layout, Claim), Error> {
    let noted = Note::applications(&settings.log_dirs);
    let mut claim = Claim { noted, ..Claim::default() };
    let mut claim_all = |key, disks: &[PathBuf], take: fn(&mut Claim, &Path) -> io::Result<()>| {
        let mut claimed = Vec::new();
        for path in disks {
            let failure =
                |cause: io::Error| Error::Folder { key, path: path.clone(), cause: cause.into() };
            if !claimed.contains(path) {
                take(&mut claim, path).map_err(failure)?;
                claimed.push(path.clone());
            }
        }
        if claimed.is_empty() {
            return Err(Error::Setting { key, why: "it names no folder".to_owned() });
        }
        Ok(claimed)
    };
    let local_disks = claim_all(LOCAL_KEY, &settings.local_dirs, Claim::take_local)?;
    let log_disks = claim_all(LOGS_KEY, &settings.log_dirs, Claim::take_logs)?;
    Ok((Layout { local_disks, log_disks, log_folder_mode: settings.log_dir_mode }, claim))
}

impl Claim {
    fn take_local(&mut self, disk: &Path) -> io::Result<()> {
        if !self.lock(disk)?.1 {
            return Err(io::Error::other("another NodeManager is using it"));
        }
        self.discard(disk, |name| [USER_CACHE, FILE_CACHE, PRIVATE].contains(&name))
    }

    /// Several nodes may share a folder of logs. Only one that finds it unused may clear it.
    fn take_logs(&mut self, disk: &Path) -> io::Result<()> {
        let held = self.locks.len();
        let (index, alone) = self.lock(disk)?;
        if alone {
            let noted = BTreeSet::from_iter(self.noted.iter().copied());
            self.discard(disk, |name| name.parse().is_ok_and(|id| !noted.contains(&id)))?;
        }
        self.shares_logs |= !alone;
        if index >= held {
            // This fails only while another node holds the folder alone, which protects it too.
            let _ = self.locks[index].1.try_lock_shared();
        }
        Ok(())
    }

    /// Creates and opens a folder. Gives its place in `locks`, and whether this node has it alone.
    fn lock(&mut self, disk: &Path) -> io::Result<(usize, bool)> {
        layout::make_folder(disk, &[])?;
        rustix::fs::access(disk, Access::READ_OK | Access::WRITE_OK | Access::EXEC_OK)?;
        let real = disk.canonicalize()?;
        if let Some(index) = self.locks.iter().position(|(locked, _)| *locked == real) {
            return Ok((index, true));
        }
        let folder = File::open(&real)?;
        // A file system without locks cannot tell us of a rival, which is no reason to refuse it.
        let alone = !matches!(folder.try_lock(), Err(TryLockError::WouldBlock));
        self.locks.push((real, folder));
        Ok((self.locks.len() - 1, alone))
    }

    fn discard(&mut self, disk: &Path, is_leftover: impl Fn(&str) -> bool) -> io::Result<()> {
        let mut leftovers = Vec::new();
        for entry in fs::read_dir(disk)? {
            match entry?.file_name().into_string() {
                Ok(name) if name.starts_with(TRASH_PREFIX) => self.trash.push(disk.join(name)),
                Ok(name) if is_leftover(&name) => leftovers.push(name),
                _ => {}
            }
        }
        if leftovers.is_empty() {
            return Ok(());
        }
        let trash = make_trash(disk)?;
        for name in leftovers {
            let leftover = disk.join(&name);
            fs::rename(&leftover, trash.join(name))
                .map_err(|cause| layout::at(&leftover, "clear away", &cause))?;
        }
        self.trash.push(trash);
        Ok(())
    }
}

fn make_trash(disk: &Path) -> io::Result<PathBuf> {
    let mut number = 0_u64;
    loop {
        let trash = disk.join(format!("{TRASH_PREFIX}{number}"));
        match fs::create_dir(&trash) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
            created => return created.map(|()| trash),
        }
    }
}
