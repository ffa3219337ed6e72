//! Whether a node would get its cgroups, as far as can be told without making any.

use std::path::PathBuf;

use rustix::fs::Access;

use super::{CgroupPlan, Controller, Version, cannot, files, location};

impl CgroupPlan {
    /// The cgroup in which the node would make its branch for a controller, or why it could not.
    pub fn prospect(&self, controller: Controller) -> Result<PathBuf, String> {
        let alone = Self { controllers: vec![controller], ..self.clone() };
        let (_, location) = location::find(&alone).pop().ok_or("it is not known")?;
        let location = location?;
        let nearest =
            location.base.ancestors().find(|path| path.is_dir()).unwrap_or(&location.base);
        rustix::fs::access(nearest, Access::WRITE_OK)
            .map_err(|error| cannot("write to", nearest, &error.into()))?;
        if location.version == Version::Two && controller != Controller::Devices {
            // A base that is still to be made gets what its parent passes down.
            let is_made = nearest == location.base;
            let offer =
                nearest.join(if is_made { "cgroup.controllers" } else { "cgroup.subtree_control" });
            files::check_listed(&offer, controller)?;
        }
        Ok(location.base)
    }
}
