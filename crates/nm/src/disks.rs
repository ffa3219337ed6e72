//! Takes over the configured folders at the start, and clears away what an earlier run left there.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use ironwool_launcher::pinned;
use ironwool_model::{ApplicationId, Escaped};
use ironwool_settings::NmSettings;
use rustix::fs::Access;

use crate::Error;
use crate::layout::{self, Layout};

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
    /// The log folders that no other node was using, each with the applications found there.
    found_logs: Vec<(PathBuf, Vec<ApplicationId>)>,
    /// Whether another node uses one of the log folders.
    pub(crate) shares_logs: bool,
}

pub(crate) fn claim(settings: &NmSettings) -> Result<(Layout, Claim), Error> {
    let mut claim = Claim::default();
    let mut claim_all = |key, disks: &[PathBuf], take: fn(&mut Claim, &Path) -> io::Result<()>| {
        let mut claimed = Vec::new();
        for path in disks {
            if !claimed.contains(path) {
                take(&mut claim, path).map_err(|cause| unusable(key, path, cause))?;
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
    Ok((Layout::new(local_disks, log_disks, settings.log_dir_mode), claim))
}

impl Claim {
    pub(crate) fn clear_local(
        &mut self,
        layout: &Layout,
        disk: &Path,
        leftovers: Vec<PathBuf>,
    ) -> Result<(), Error> {
        self.discard(layout, disk, leftovers).map_err(|cause| unusable(LOCAL_KEY, disk, cause))
    }

    pub(crate) fn clear_logs(
        &mut self,
        layout: &Layout,
        is_kept: impl Fn(ApplicationId) -> bool,
    ) -> Result<(), Error> {
        for (disk, found) in std::mem::take(&mut self.found_logs) {
            let leftovers = found.into_iter().filter(|id| !is_kept(*id));
            self.discard(layout, &disk, leftovers.map(|id| disk.join(id.to_string())).collect())
                .map_err(|cause| unusable(LOGS_KEY, &disk, cause))?;
        }
        Ok(())
    }

    fn take_local(&mut self, disk: &Path) -> io::Result<()> {
        if !self.lock(disk)?.1 {
            return Err(io::Error::other("another NodeManager is using it"));
        }
        self.survey(disk).map(drop)
    }

    /// Several nodes may share a folder of logs. Only one that finds it unused may clear it.
    fn take_logs(&mut self, disk: &Path) -> io::Result<()> {
        let held = self.locks.len();
        let (index, alone) = self.lock(disk)?;
        if alone {
            let found = self.survey(disk)?;
            self.found_logs.push((disk.to_owned(), found));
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

    /// Notes the trash that earlier runs have left, and gives the applications that have folders.
    fn survey(&mut self, disk: &Path) -> io::Result<Vec<ApplicationId>> {
        let mut applications = Vec::new();
        for entry in fs::read_dir(disk)? {
            match entry?.file_name().into_string() {
                Ok(name) if name.starts_with(TRASH_PREFIX) => self.trash.push(disk.join(name)),
                Ok(name) => applications
                    .extend(name.parse().ok().filter(|id: &ApplicationId| id.to_string() == name)),
                Err(_) => {}
            }
        }
        Ok(applications)
    }

    fn discard(&mut self, layout: &Layout, disk: &Path, leftovers: Vec<PathBuf>) -> io::Result<()> {
        if leftovers.is_empty() {
            return Ok(());
        }
        let (trash, mut stuck) = (make_trash(disk)?, Vec::new());
        for (number, leftover) in leftovers.into_iter().enumerate() {
            let name = leftover.file_name().unwrap_or_default();
            let new = trash.join(name).with_added_extension(number.to_string());
            let place = layout.place(&leftover)?;
            let moved = (place.open_parent())
                .and_then(|(folder, name)| fs::rename(pinned(&folder).join(name), new));
            // A folder that is read-only or another user's can only be renamed where it is.
            if moved.is_err() && place.names().count() == 1 {
                let own_trash = make_trash(disk)?;
                stuck.extend(fs::rename(&leftover, &own_trash).err().map(|_| leftover));
                self.trash.push(own_trash);
            } else if moved.is_err() {
                stuck.push(leftover);
            }
        }
        self.trash.push(trash);
        match layout.remove(&stuck) {
            // What one user has made undeletable must not keep the node from all others.
            Err(error) if layout.users.are_separate() => {
                tracing::warn!("{}", Escaped(&error.to_string()));
                Ok(())
            }
            removed => removed,
        }
    }
}

fn unusable(key: &'static str, path: &Path, cause: io::Error) -> Error {
    Error::Folder { key, path: path.to_owned(), cause: cause.into() }
}

fn make_trash(disk: &Path) -> io::Result<PathBuf> {
    let mut number = 0_u64;
    loop {
        let trash = disk.join(format!("{TRASH_PREFIX}{number}"));
        match fs::create_dir(&trash) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
            created => {
                // Users must pass through it to delete what is theirs.
                let mode = fs::Permissions::from_mode(layout::SHARED_MODE);
                return created.and_then(|()| fs::set_permissions(&trash, mode)).map(|()| trash);
            }
        }
    }
}
