//! What the tests know of this machine's cgroups. They find it out by themselves, so that a node
//! which fails to use them cannot make a test pass.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use rustix::fs::Access;

use super::rig::{Rig, id};

pub(super) const OFF: (&str, &str) = ("ironwool.nodemanager.cgroups", "off");
pub(super) const MOUNT: &str = "linux-container-executor.cgroups.mount-path";

/// The cgroup of `process` for a controller, or with `""` the one of version 2.
pub(super) fn cgroup_of(process: &str, controller: &str) -> Option<PathBuf> {
    let memberships = fs::read_to_string(format!("/proc/{process}/cgroup")).ok()?;
    let listed_for = |wanted: &str| {
        memberships.lines().find_map(|line| {
            let (controllers, path) = line.split_once(':')?.1.split_once(":/")?;
            let mount = if controllers.is_empty() {
                version_2_mount()?
            } else {
                format!("/sys/fs/cgroup/{controllers}")
            };
            controllers.split(',').any(|name| name == wanted).then(|| Path::new(&mount).join(path))
        })
    };
    // In version 2, only the top cgroup can hold the test and pass controllers down as well.
    let passes_down = |own: &PathBuf| {
        let offer = read(own, "cgroup.controllers");
        !own.join("cgroup.type").exists() && offer.split(' ').any(|name| name == controller)
    };
    let is_offered = || cgroup_of("self", "").as_ref().is_some_and(passes_down);
    listed_for(controller).or_else(|| listed_for("").filter(|_| is_offered()))
}

pub(super) fn is_version_2(cgroup: &Path) -> bool {
    cgroup.join("cgroup.controllers").exists()
}

/// Swap counts too, where the kernel keeps account of it.
pub(super) fn limit_memory(cgroup: &Path, size: &str) {
    let (memory, swap) = match is_version_2(cgroup) {
        true => ("memory.max", ("memory.swap.max", "0")),
        false => ("memory.limit_in_bytes", ("memory.memsw.limit_in_bytes", size)),
    };
    fs::write(cgroup.join(memory), size).unwrap();
    let _ = fs::write(cgroup.join(swap.0), swap.1);
}

pub(super) fn version_2_mount() -> Option<String> {
    let mounts = ["/sys/fs/cgroup", "/sys/fs/cgroup/unified"].map(str::to_owned);
    mounts
        .into_iter()
        .find(|mount| fs::exists(format!("{mount}/cgroup.controllers")).unwrap_or(false))
}

/// The test's own cgroup, if it may make others in it. Otherwise it says what goes untested.
pub(super) fn writable(controller: &str) -> Option<PathBuf> {
    let own = cgroup_of("self", controller)
        .filter(|own| rustix::fs::access(own, Access::WRITE_OK).is_ok());
    if own.is_none() {
        left_out(&format!("this user has no writable cgroup for {controller:?}"));
    }
    own
}

/// Past the capture of output, which would hide it for a test that passes.
pub(super) fn left_out(why: &str) {
    let test = std::thread::current().name().unwrap_or_default().to_owned();
    let _ = writeln!(std::io::stderr(), "NOT TESTED on real cgroups: {test}: {why}");
}

impl Rig {
    /// The real cgroup of a container that has printed its pid as its first line.
    pub(super) async fn cgroup(&self, number: i64, controller: &str) -> PathBuf {
        let path = cgroup_of(&self.lines(number, 1).await[0], controller).unwrap();
        assert!(path.ends_with(id(number).to_string()), "{path:?}");
        assert!(path.starts_with(cgroup_of("self", controller).unwrap()), "{path:?}");
        path
    }
}

pub(super) fn read(cgroup: &Path, name: &str) -> String {
    fs::read_to_string(cgroup.join(name)).unwrap().trim().to_owned()
}
