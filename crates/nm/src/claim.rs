//! Takes over the configured folders at the start, and clears away what an earlier run left there.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ironwool_launcher::pinned;
use ironwool_model::ApplicationId;
use ironwool_settings::NmSettings;
use rustix::fs::Access;

use crate::Error;
use crate::health::{Role, check_at_start};
use crate::layout::{self, Layout};

const LOCAL_KEY: &str = "yarn.nodemanager.local-dirs";
const LOGS_KEY: &str = "yarn.nodemanager.log-dirs";
const IN_USE: &str = "another NodeManager is using it";

/// Leftovers are moved into a folder whose name starts like this, so that the start need not wait
/// for their deletion.
const TRASH_PREFIX: &str = "ironwool-trash-";

/// The node's folders, for as long as this value lives.
#[derive(Debug, Default)]
pub(crate) struct Claim {
    pub(crate) locks: Arc<Locks>,
    /// Folders that are left to delete.
    pub(crate) trash: Vec<PathBuf>,
    /// The log folders that no other node was using, each with the applications found there.
    found_logs: Vec<(PathBuf, Vec<ApplicationId>)>,
    /// Whether another node uses one of the log folders.
    pub(crate) shares_logs: bool,
}

/// Each folder that the node holds, under its configured path and its real one.
#[derive(Debug, Default)]
pub(crate) struct Locks(Mutex<Vec<(PathBuf, PathBuf, File)>>);

/// Leaves out the folders that have failed, as long as one of each kind has not.
pub(crate) fn claim(settings: &NmSettings) -> Result<(Layout, Claim), Error> {
    let layout = Layout::new(&settings.local_dirs, &settings.log_dirs, settings.log_dir_mode);
    let (disks, mut claim) = (&layout.disks, Claim::default());
    settings.health.disks.into_iter().for_each(|checks| check_at_start(disks, checks));
    let mut claim_all = |key, role, take: fn(&mut Claim, &Path) -> io::Result<()>| {
        let Some(&first) = disks.of(role).first() else {
            return Err(Error::Setting { key, why: "it names no folder".to_owned() });
        };
        let reachable = disks.reachable(role);
        if reachable.is_empty() {
            let why = disks.condition(first).fault().unwrap_or_default().to_owned();
            return Err(unusable(key, &disks.paths()[first], io::Error::other(why)));
        }
        (reachable.iter())
            .try_for_each(|path| take(&mut claim, path).map_err(|cause| unusable(key, path, cause)))
    };
    claim_all(LOCAL_KEY, Role::Local, Claim::take_local)?;
    claim_all(LOGS_KEY, Role::Logs, Claim::take_logs)?;
    Ok((layout, claim))
}

impl Locks {
    pub(crate) fn release(&self, disk: &Path) {
        // Closing a file may block, so it is not done under the lock.
        let released = Vec::from_iter(self.held().extract_if(.., |(path, ..)| path == disk));
        drop(released);
    }

    /// For a folder that comes back, perhaps on another disk.
    pub(crate) fn retake(&self, disk: &Path, is_local: bool) -> io::Result<()> {
        self.release(disk);
        if !self.take(disk, !is_local, || Ok(()))? && is_local {
            return Err(io::Error::other(IN_USE));
        }
        Ok(())
    }

    /// Creates and holds a folder. False if another node has it too. If none has, `while_alone` runs.
    fn take(
        &self,
        disk: &Path,
        may_share: bool,
        while_alone: impl FnOnce() -> io::Result<()>,
    ) -> io::Result<bool> {
        layout::make_folder(disk, &[])?;
        rustix::fs::access(disk, Access::READ_OK | Access::WRITE_OK | Access::EXEC_OK)?;
        let real = disk.canonicalize()?;
        if self.held().iter().any(|(_, locked, _)| *locked == real) {
            return while_alone().map(|()| true);
        }
        let folder = File::open(&real)?;
        // A file system without locks cannot tell us of a rival, which is no reason to refuse it.
        let alone = !matches!(folder.try_lock(), Err(TryLockError::WouldBlock));
        if alone {
            while_alone()?;
        }
        if may_share {
            // This fails only while another node holds the folder alone, which protects it too.
            let _ = folder.try_lock_shared();
        }
        self.held().push((disk.to_owned(), real, folder));
        Ok(alone)
    }

    fn held(&self) -> MutexGuard<'_, Vec<(PathBuf, PathBuf, File)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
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
        if !self.locks.take(disk, false, || Ok(()))? {
            return Err(io::Error::other(IN_USE));
        }
        self.survey(disk).map(drop)
    }

    /// Several nodes may share a folder of logs. Only one that finds it unused may clear it.
    fn take_logs(&mut self, disk: &Path) -> io::Result<()> {
        let (locks, mut found) = (self.locks.clone(), None);
        let alone = locks.take(disk, true, || self.survey(disk).map(|all| found = Some(all)))?;
        self.found_logs.extend(found.map(|found| (disk.to_owned(), found)));
        self.shares_logs |= !alone;
        Ok(())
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
        layout.remove_leftovers(&stuck)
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
