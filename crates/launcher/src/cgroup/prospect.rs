//! Whether a node would get its cgroups, as far as can be told without making any.

use std::fs;
use std::path::PathBuf;

use rustix::fs::Access;

use super::{CgroupPlan, Controller, Version, cannot, places};

impl CgroupPlan {
    /// The cgroup in which the node would make its branch for a controller, or why it could not.
    pub fn prospect(&self, controller: Controller) -> Result<PathBuf, String> {
        let alone = Self { controllers: vec![controller], ..self.clone() };
        let (_, place) = places::find(&alone).pop().ok_or("it is not known")?;
        let place = place?;
        let nearest = place.base.ancestors().find(|path| path.is_dir()).unwrap_or(&place.base);
        rustix::fs::access(nearest, Access::WRITE_OK)
            .map_err(|error| cannot("write to", nearest, &error.into()))?;
        if place.version == Version::Two && controller != Controller::Devices {
            // A base that is still to be made gets what its parent passes down.
            let is_made = nearest == place.base;
            let offer =
                nearest.join(if is_made { "cgroup.controllers" } else { "cgroup.subtree_control" });
            let names = fs::read_to_string(&offer).unwrap_or_default();
            if !names.split_ascii_whitespace().any(|name| name == controller.name()) {
                return Err(format!("{} does not list it", offer.display()));
            }
        }
        Ok(place.base)
    }
}
