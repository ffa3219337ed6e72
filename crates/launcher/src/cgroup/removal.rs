//! Empties a cgroup and removes it, whatever still runs there.

use std::fs;
use std::io::ErrorKind;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::thread;
use std::time::Duration;

use rustix::io::Errno;
use rustix::process::{self, Pid, PidfdFlags, Signal};

use super::files::{self, processes_in};

/// Together, how long a cgroup gets to empty. What stays longer is left to a later sweep.
const REMOVAL_TRIES: usize = 500;
const REMOVAL_PAUSE: Duration = Duration::from_millis(10);

/// The processes whose descriptors are open at once.
const KILLS_PER_ROUND: usize = 512;

/// Kills what is in the cgroups of a branch whose supervisors have died, and removes those. A node
/// without its stored state would not know to ask for that.
pub(super) fn clear_unsupervised(branch: &Path) {
    for folder in files::subfolders(branch) {
        if let Some(_lock) = files::lock_if_unused(&folder) {
            remove(&folder);
        }
    }
}

pub(super) fn remove(folder: &Path) {
    for _ in 0..REMOVAL_TRIES {
        match fs::remove_dir(folder) {
            Err(error) if error.kind() == ErrorKind::ResourceBusy => kill_all_in(folder),
            _ => return,
        }
        thread::sleep(REMOVAL_PAUSE);
    }
}

fn kill_all_in(folder: &Path) {
    // Only version 2 has this, since Linux 5.14. No fork outruns it.
    if files::write(folder, "cgroup.kill", 1).is_err() {
        kill_listed(folder, |pid| process::pidfd_open(pid, PidfdFlags::empty()));
    }
    // A container that runs as root, such as a cluster under test, may have made cgroups of its own.
    for inner in files::subfolders(folder) {
        kill_all_in(&inner);
        let _ = fs::remove_dir(inner);
    }
}

/// A process is pinned first, and killed only if its pid is still listed then. Linux before 5.3
/// cannot pin one, and there the listing must do.
fn kill_listed(folder: &Path, pin: impl Fn(Pid) -> Result<OwnedFd, Errno>) {
    let pins = processes_in(folder).into_iter().map(|pid| (pid, pin(pid)));
    let pins = Vec::from_iter(pins.take(KILLS_PER_ROUND));
    let listed = processes_in(folder);
    for (pid, pinned) in pins.into_iter().filter(|(pid, _)| listed.contains(pid)) {
        let _ = match pinned {
            Ok(pinned) => process::pidfd_send_signal(pinned, Signal::KILL),
            Err(Errno::NOSYS) => process::kill_process(pid, Signal::KILL),
            Err(error) => Err(error),
        };
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;
    use std::process::Command;

    use super::*;

    #[test]
    fn a_kernel_that_pins_no_process_still_has_a_cgroup_emptied() {
        let folder = tempfile::tempdir().unwrap();
        let mut resident = Command::new("sleep").arg("30").spawn().unwrap();
        fs::write(folder.path().join("cgroup.procs"), resident.id().to_string()).unwrap();
        kill_listed(folder.path(), |_| Err(Errno::NOSYS));
        assert_eq!(resident.wait().unwrap().signal(), Some(libc::SIGKILL));
    }
}
