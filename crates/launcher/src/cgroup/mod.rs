//! Control groups, of either version.
//!
//! ```text
//! BASE                     the NodeManager's own cgroup, or the one that the site names
//! ├── ironwool-daemons     version 2 only: the NodeManager, the launcher and the supervisors
//! └── ironwool-node-NAME   a branch: one in version 2, and one for each mount in version 1
//!     └── CONTAINER        made and removed by its supervisor
//! ```
//!
//! The NodeManager makes the branches before it starts the launcher, which inherits their paths. So
//! no request can name a cgroup. Whoever uses a folder holds a shared lock on it, and what is empty
//! and unlocked is removed by the next node to start beside it. In its own branch, that node
//! first kills what an unlocked folder holds.

mod alarm;
mod device_filter;
mod files;
mod group;
mod location;
mod prospect;
mod removal;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fmt, io};

use serde::{Deserialize, Serialize};

pub(crate) use group::{Entrance, Group};
use location::Location;

use crate::{Device, Failure, Step};

const BRANCH_PREFIX: &str = "ironwool-node-";
const DAEMONS: &str = "ironwool-daemons";
const VARIABLE: &str = "IRONWOOL_CGROUPS";

/// The branches of the NodeManager that started this launcher.
static INHERITED: LazyLock<Vec<Branch>> = LazyLock::new(|| {
    env::var(VARIABLE).ok().and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
});

/// Something that a cgroup can limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[allow(missing_docs, reason = "they are the kernel's names")]
pub enum Controller {
    Memory,
    Cpu,
    Pids,
    Devices,
}

impl Controller {
    fn name(self) -> &'static str {
        match self {
            Self::Memory => "memory",
            Self::Cpu => "cpu",
            Self::Pids => "pids",
            Self::Devices => "devices",
        }
    }
}

impl fmt::Display for Controller {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Version {
    One,
    Two,
}

/// The cgroups that a node would like to have.
#[derive(Clone, Debug, Default)]
pub struct CgroupPlan {
    /// Tells the node from others on its machine, also after a restart. It must fit a file name.
    pub name: String,
    /// What it wants to limit.
    pub controllers: Vec<Controller>,
    /// The version 2 mount, or the folder of the version 1 mounts. Otherwise the kernel is asked.
    pub mount: Option<PathBuf>,
    /// The base, from the top of each mount. Otherwise it is this process's own cgroup.
    pub base: Option<PathBuf>,
    /// The vcores that it offers.
    pub vcores: u32,
    /// The most CPU for all its containers together, in thousandths of a core.
    pub millicores: Option<u64>,
}

/// A node's place for its containers' cgroups. It is kept from removal while this value lives.
#[derive(Debug, Default)]
pub struct Cgroups {
    branches: Vec<Branch>,
    locks: Vec<File>,
    obstacles: BTreeMap<Controller, String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Branch {
    path: PathBuf,
    version: Version,
    controllers: Vec<Controller>,
}

impl Branch {
    fn has(&self, controller: Controller) -> bool {
        self.controllers.contains(&controller)
    }
}

impl Cgroups {
    /// Gets as many of the controllers as can be had. In version 2 this process may move into a
    /// cgroup beneath its own, so call it before starting any other.
    pub fn establish(plan: &CgroupPlan) -> Self {
        let mut cgroups = Self::default();
        let mut wanted = BTreeMap::<Location, Vec<Controller>>::new();
        for (controller, location) in location::find(plan) {
            match location {
                Ok(location) => wanted.entry(location).or_default().push(controller),
                Err(why) => drop(cgroups.obstacles.insert(controller, why)),
            }
        }
        for (location, controllers) in wanted {
            if let Err(why) = cgroups.add_branch(plan, &location, controllers.clone()) {
                for controller in controllers {
                    cgroups.obstacles.entry(controller).or_insert_with(|| why.clone());
                }
            }
        }
        cgroups
    }

    /// The folder of the containers' cgroups for a controller, if the node has it.
    pub fn folder(&self, controller: Controller) -> Option<&Path> {
        self.branches.iter().find(|branch| branch.has(controller)).map(|branch| &*branch.path)
    }

    /// Why each controller that was wanted cannot be had. Each reason names a path.
    pub fn obstacles(&self) -> &BTreeMap<Controller, String> {
        &self.obstacles
    }

    /// Has the launcher that `command` starts put its containers here.
    pub fn hand_to(&self, command: &mut Command) {
        command.env(VARIABLE, serde_json::to_string(&self.branches).unwrap_or_default());
    }

    fn add_branch(
        &mut self,
        plan: &CgroupPlan,
        location: &Location,
        mut controllers: Vec<Controller>,
    ) -> Result<(), String> {
        let (base, version) = (&location.base, location.version);
        let path = base.join(format!("{BRANCH_PREFIX}{}", plan.name));
        fs::create_dir_all(base).map_err(|error| cannot("make", base, &error))?;
        let lock = files::make_and_lock(&path).map_err(|error| cannot("make", &path, &error))?;
        self.locks.push(lock);
        // Listed at once, so that it is removed in the end even if it turns out to be of no use.
        self.branches.push(Branch { path: path.clone(), version, controllers: Vec::new() });
        removal::clear_unsupervised(&path);
        let is_branch = |path: &PathBuf| {
            path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(BRANCH_PREFIX))
        };
        files::subfolders(base).filter(is_branch).for_each(|other| files::sweep(&other));

        if version == Version::Two {
            location.check_passage()?;
            let obstacle = |&it: &Controller| Some((it, pass_down(location, &path, it).err()?));
            self.obstacles.extend(controllers.iter().filter_map(obstacle));
        }
        if controllers.contains(&Controller::Devices)
            && let Err(failure) = try_hiding(&path, version)
        {
            self.obstacles.insert(Controller::Devices, failure.to_string());
        }
        controllers.retain(|controller| !self.obstacles.contains_key(controller));
        if controllers.contains(&Controller::Cpu) {
            // Version 1 weighs the branch against each thread beside it, and not against a cgroup.
            let weight = if version == Version::One { plan.vcores } else { 1 };
            files::set_cpu(&path, version, weight, plan.millicores).map_err(|it| it.to_string())?;
        }
        if let Some(branch) = self.branches.last_mut() {
            branch.controllers = controllers;
        }
        Ok(())
    }
}

impl Drop for Cgroups {
    fn drop(&mut self) {
        self.locks.clear();
        self.branches.iter().for_each(|branch| files::sweep(&branch.path));
    }
}

/// Reads the inherited branches, so that supervisors share them and need not.
pub(crate) fn inherit() {
    LazyLock::force(&INHERITED);
}

/// Removes the inherited branches, unless containers or a later node use them.
pub(crate) fn leave() {
    INHERITED.iter().for_each(|branch| files::sweep(&branch.path));
}

/// Makes a version 2 controller available to the cgroups in `branch`.
fn pass_down(location: &Location, branch: &Path, controller: Controller) -> Result<(), String> {
    // That is no controller there, but a program on each container's cgroup.
    if controller == Controller::Devices {
        return Ok(());
    }
    files::check_listed(&location.base.join("cgroup.controllers"), controller)?;
    location.vacate()?;
    for folder in [&location.base, branch] {
        let path = folder.join("cgroup.subtree_control");
        if files::check_listed(&path, controller).is_err() {
            let enabled = fs::write(&path, format!("+{controller}"));
            enabled.map_err(|error| cannot("write", &path, &error))?;
        }
    }
    Ok(())
}

/// Hiding devices takes a privilege that owning the folder does not give.
fn try_hiding(branch: &Path, version: Version) -> Result<(), Failure> {
    let trial = branch.join("trial");
    fs::create_dir_all(&trial).map_err(|error| Failure::new(Step::Confine, &trial, error))?;
    let outcome = files::hide(&trial, version, &[Device { major: 0, minor: 0 }]);
    let _ = fs::remove_dir(&trial);
    outcome
}

fn cannot(verb: &str, path: &Path, error: &io::Error) -> String {
    format!("cannot {verb} {}: {error}", path.display())
}
