//! The folders and files of a cgroup, as each version spells them.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use rustix::process::Pid;

use super::{Controller, Version, device_filter};
use crate::procfs::parse_pid;
use crate::{Device, Failure, Step};

/// The kernel's default, which is left as it is.
const CPU_PERIOD_US: u64 = 100_000;
const LEAST_CPU_QUOTA_US: u64 = 1000;
/// Whoever can open a folder can lock it, and so keep a node from its cgroups. Runtimes only need to
/// pass through, to read their limits.
const FOLDER_MODE: u32 = 0o711;
const LOCK_TRIES: usize = 200;
const LOCK_PAUSE: Duration = Duration::from_millis(5);

pub(super) fn write(folder: &Path, name: &str, value: impl ToString) -> Result<(), Failure> {
    let path = folder.join(name);
    fs::write(&path, value.to_string()).map_err(|error| Failure::new(Step::Confine, &path, error))
}

pub(super) fn subfolders(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(|it| it.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path())
}

pub(super) fn processes_in(folder: &Path) -> Vec<Pid> {
    let list = fs::read_to_string(folder.join("cgroup.procs")).unwrap_or_default();
    list.lines().filter_map(parse_pid).collect()
}

/// Whether a list of version 2, such as `cgroup.controllers`, names the controller.
pub(super) fn check_listed(list: &Path, controller: Controller) -> Result<(), String> {
    let names = fs::read_to_string(list).unwrap_or_default();
    if names.split_ascii_whitespace().any(|name| name == controller.name()) {
        return Ok(());
    }
    Err(format!("{} does not list it", list.display()))
}

/// Makes a folder, or takes the one that is there, so that no [`sweep`] removes it.
pub(super) fn make_and_lock(path: &Path) -> io::Result<File> {
    for _ in 0..LOCK_TRIES {
        match DirBuilder::new().mode(FOLDER_MODE).create(path) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
            _ => {}
        }
        // A sweep may come between any two of these steps.
        if let Ok(folder) = File::open(path)
            && folder.try_lock_shared().is_ok()
            && path.metadata().ok().map(|now| now.ino()) == Some(folder.metadata()?.ino())
        {
            return Ok(folder);
        }
        thread::sleep(LOCK_PAUSE);
    }
    Err(rustix::io::Errno::BUSY.into())
}

/// Removes a cgroup and those in it, as far as they have neither processes nor a lock.
pub(super) fn sweep(path: &Path) {
    if let Some(_lock) = lock_if_unused(path) {
        subfolders(path).for_each(|inner| sweep(&inner));
        let _ = fs::remove_dir(path);
    }
}

/// `None` while a node or a supervisor holds the folder.
pub(super) fn lock_if_unused(path: &Path) -> Option<File> {
    File::open(path).ok().filter(|folder| folder.try_lock().is_ok())
}

/// Swap counts against the limit, or a container that is over it would crawl on and wear the disk.
/// Those files are missing where the kernel keeps no account of swap.
pub(super) fn set_memory(
    folder: &Path,
    version: Version,
    bytes: Option<u64>,
) -> Result<(), Failure> {
    let or = |none: &str| bytes.map_or(none.to_owned(), |bytes| bytes.to_string());
    match version {
        Version::One => {
            write(folder, "memory.limit_in_bytes", or("-1"))?;
            if write(folder, "memory.memsw.limit_in_bytes", or("-1")).is_err() {
                let _ = write(folder, "memory.swappiness", 0);
            }
        }
        Version::Two => {
            write(folder, "memory.max", or("max"))?;
            let _ = write(folder, "memory.swap.max", bytes.map_or("max", |_| "0"));
        }
    }
    Ok(())
}

/// In version 1 the limit on memory may never be above the one on memory and swap. So that one rises
/// first, and is refused here when it is to fall.
pub(super) fn change_memory(
    folder: &Path,
    version: Version,
    bytes: Option<u64>,
) -> Result<(), Failure> {
    if version == Version::One {
        let limit = bytes.map_or("-1".to_owned(), |bytes| bytes.to_string());
        let _ = write(folder, "memory.memsw.limit_in_bytes", limit);
    }
    set_memory(folder, version, bytes)
}

/// One vcore weighs as much as a cgroup does by default.
pub(super) fn set_cpu(
    folder: &Path,
    version: Version,
    vcores: u32,
    millicores: Option<u64>,
) -> Result<(), Failure> {
    let quota_us =
        millicores.map(|it| it.saturating_mul(CPU_PERIOD_US / 1000).max(LEAST_CPU_QUOTA_US));
    let or = |none: &str| quota_us.map_or(none.to_owned(), |quota| quota.to_string());
    match version {
        Version::One => {
            write(folder, "cpu.shares", vcores.saturating_mul(1024).clamp(2, 262_144))?;
            match write(folder, "cpu.cfs_quota_us", or("-1")) {
                // It refuses more than a cgroup above has, which then binds in its place.
                Err(failure) if failure.os_error == libc::EINVAL => Ok(()),
                written => written.or_else(|failure| quota_us.map_or(Ok(()), |_| Err(failure))),
            }
        }
        Version::Two => {
            write(folder, "cpu.weight", vcores.saturating_mul(100).clamp(1, 10_000))?;
            // A kernel may be built without quotas, which matters only if one is wanted.
            write(folder, "cpu.max", format!("{} {CPU_PERIOD_US}", or("max")))
                .or_else(|failure| quota_us.map_or(Ok(()), |_| Err(failure)))
        }
    }
}

pub(super) fn hide(folder: &Path, version: Version, devices: &[Device]) -> Result<(), Failure> {
    match version {
        _ if devices.is_empty() => Ok(()),
        Version::One => devices.iter().try_for_each(|Device { major, minor }| {
            write(folder, "devices.deny", format!("c {major}:{minor} rwm"))
        }),
        Version::Two => device_filter::attach(folder, devices)
            .map_err(|error| Failure::new(Step::FilterDevices, folder, error)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_that_is_refused_does_not_lift_the_limit_on_swap() {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("memory.limit_in_bytes")).unwrap();
        assert!(change_memory(folder.path(), Version::One, Some(4096)).is_err());
        let with_swap = fs::read_to_string(folder.path().join("memory.memsw.limit_in_bytes"));
        assert_eq!(with_swap.unwrap(), "4096");
    }
}
