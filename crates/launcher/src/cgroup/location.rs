//! Finds where each controller is mounted, and this process's cgroup there.

use std::fs;
use std::path::{Path, PathBuf};

use rustix::fs::Access;

use super::{CgroupPlan, Controller, DAEMONS, Version, cannot};
use crate::procfs;

/// Where a branch is to be made.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Location {
    pub(super) base: PathBuf,
    pub(super) version: Version,
    /// This process's cgroup in the same mount.
    own: PathBuf,
}

#[derive(Debug)]
struct Mount {
    point: PathBuf,
    /// The cgroup that shows there, which in a Docker container is not the top one.
    root: PathBuf,
    version: Version,
    controllers: Vec<String>,
}

pub(super) fn find(plan: &CgroupPlan) -> Vec<(Controller, Result<Location, String>)> {
    let read = |path: &str| procfs::read(path).unwrap_or_default();
    let mounts = match &plan.mount {
        Some(folder) => mounts_in(folder),
        None => read("/proc/self/mountinfo").lines().filter_map(parse_mount).collect(),
    };
    let memberships = read("/proc/self/cgroup");
    let location = |controller| {
        location_of(controller, &mounts, &memberships, plan.base.as_deref()).ok_or_else(|| {
            let searched = plan.mount.as_deref().unwrap_or("/proc/self/mountinfo".as_ref());
            format!("{} shows no mount of it", searched.display())
        })
    };
    plan.controllers.iter().map(|&controller| (controller, location(controller))).collect()
}

/// A controller that is mounted as version 1 is absent from version 2.
fn location_of(
    controller: Controller,
    mounts: &[Mount],
    memberships: &str,
    base: Option<&Path>,
) -> Option<Location> {
    let first = mounts.iter().filter(|it| it.controllers.iter().any(|it| it == controller.name()));
    let second = mounts.iter().filter(|mount| mount.version == Version::Two);
    first.chain(second).find_map(|mount| {
        let wanted = if mount.version == Version::One { controller.name() } else { "" };
        let own = memberships.lines().find_map(|line| {
            let (names, path) = line.split_once(':')?.1.split_once(':')?;
            names.split(',').any(|name| name == wanted).then_some(Path::new(path))
        });
        let own = own.unwrap_or(&mount.root).strip_prefix(&mount.root).ok()?;
        // A process outside its cgroup namespace sees its place as one above the top.
        let own = Some(own).filter(|own| !own.starts_with(".."))?;
        let base = match base {
            Some(named) => named.strip_prefix("/").unwrap_or(named),
            None if own.ends_with(DAEMONS) => own.parent()?,
            None => own,
        };
        let beneath = |path: &Path| PathBuf::from_iter(mount.point.iter().chain(path));
        Some(Location { base: beneath(base), version: mount.version, own: beneath(own) })
    })
}

fn parse_mount(line: &str) -> Option<Mount> {
    let (mount, file_system) = line.split_once(" - ")?;
    let mut paths = mount
        .split(' ')
        .skip(3)
        .map(|path| PathBuf::from(path.replace(r"\040", " ").replace(r"\134", r"\")));
    let (root, point) = (paths.next()?, paths.next()?);
    let mut words = file_system.split(' ');
    let (version, options) = match (words.next()?, words.nth(1)?) {
        ("cgroup", options) => (Version::One, options),
        ("cgroup2", _) => (Version::Two, ""),
        _ => return None,
    };
    Some(Mount {
        point,
        root,
        version,
        controllers: options.split(',').map(str::to_owned).collect(),
    })
}

/// Version 1 mounts are named after their controllers, as in `cpu,cpuacct`.
fn mounts_in(folder: &Path) -> Vec<Mount> {
    let mount = |point: PathBuf, version, controllers| Mount {
        point,
        root: "/".into(),
        version,
        controllers,
    };
    if folder.join("cgroup.controllers").exists() {
        return vec![mount(folder.to_owned(), Version::Two, Vec::new())];
    }
    let named = super::files::subfolders(folder).filter(|point| point.join("tasks").exists());
    let version_1 = named.filter_map(|point| {
        let controllers = point.file_name()?.to_str()?.split(',').map(str::to_owned).collect();
        Some(mount(point, Version::One, controllers))
    });
    version_1.collect()
}

impl Location {
    /// In version 2, a process moves only by leave of the cgroup that holds both ends of its way.
    pub(super) fn check_passage(&self) -> Result<(), String> {
        let common = self.base.ancestors().find(|ancestor| self.own.starts_with(ancestor));
        let path = common.unwrap_or(&self.base).join("cgroup.procs");
        let allowed = rustix::fs::access(&path, Access::WRITE_OK);
        allowed.map_err(|error| cannot("write", &path, &error.into()))
    }

    /// In version 2, a cgroup other than the top one can have either processes or controlled
    /// children. So this process steps down, if it is the only one.
    pub(super) fn vacate(&self) -> Result<(), String> {
        if !self.base.join("cgroup.type").exists() {
            return Ok(());
        }
        let residents = fs::read_to_string(self.base.join("cgroup.procs")).unwrap_or_default();
        let own = std::process::id().to_string();
        if let Some(other) = residents.lines().find(|pid| *pid != own) {
            return Err(format!("{} also holds the process {other}", self.base.display()));
        } else if residents.is_empty() {
            return Ok(());
        }
        let leaf = self.base.join(DAEMONS);
        let moved =
            fs::create_dir_all(&leaf).and_then(|()| fs::write(leaf.join("cgroup.procs"), own));
        moved.map_err(|error| cannot("move into", &leaf, &error))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn base(controller: Controller, mounts: &str, memberships: &str) -> Option<(String, Version)> {
        let mounts = Vec::from_iter(mounts.lines().filter_map(parse_mount));
        let location = location_of(controller, &mounts, memberships, None)?;
        Some((location.base.display().to_string(), location.version))
    }

    #[test]
    fn each_controller_is_taken_from_the_version_that_has_it() {
        let mounts = "1 0 0:1 / /cg/unified rw shared:5 - cgroup2 cgroup2 rw,nsdelegate\n\
                      2 0 0:2 /docker/a /cg/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n\
                      3 0 0:3 / /cg/cpuset rw - cgroup cgroup rw,cpuset";
        let memberships = "3:cpuset:/other\n2:cpu,cpuacct:/docker/a/b\n0::/nm.service";
        let found = |controller| base(controller, mounts, memberships).unwrap();
        assert_eq!(found(Controller::Cpu), ("/cg/cpu,cpuacct/b".to_owned(), Version::One));
        assert_eq!(found(Controller::Memory), ("/cg/unified/nm.service".to_owned(), Version::Two));
    }

    #[test]
    fn the_base_is_above_the_daemons_leaf_and_never_above_the_mount() {
        let found = |own| base(Controller::Pids, "1 0 0:1 / /cg rw - cgroup2 none rw", own);
        assert_eq!(found("0::/nm/ironwool-daemons").unwrap().0, "/cg/nm");
        assert_eq!(found("0::/../elsewhere"), None);
    }

    #[test]
    fn a_process_steps_down_only_from_a_cgroup_that_it_has_to_itself() {
        let tree = tempfile::tempdir().unwrap();
        let base = tree.path().to_owned();
        let location = Location { own: base.clone(), base: base.clone(), version: Version::Two };
        let own = std::process::id().to_string();
        fs::write(base.join("cgroup.type"), "domain").unwrap();
        fs::write(base.join("cgroup.procs"), format!("{own}\n1\n")).unwrap();
        assert!(location.vacate().unwrap_err().ends_with("also holds the process 1"));
        fs::write(base.join("cgroup.procs"), format!("{own}\n")).unwrap();
        location.vacate().unwrap();
        assert_eq!(fs::read_to_string(base.join(DAEMONS).join("cgroup.procs")).unwrap(), own);
    }
}
