//! The ResourceManager's rules for where containers go.

use ironwool_hadoop_conf::Error;
use ironwool_model::PlacementRules;

use crate::Site;
use crate::keys::placement as keys;

pub(crate) fn read(site: &Site) -> Result<PlacementRules, Error> {
    let labels = site.get(&keys::LABELS)?.then(|| site.get(&keys::LABEL_SOURCE)).transpose()?;
    let enforced = site.optional(&keys::ENFORCED_PARTITIONS)?;
    Ok(PlacementRules {
        labels,
        enforced_partitions: enforced.into_iter().flatten().collect(),
        constraints: site.get(&keys::CONSTRAINT_HANDLER)?,
        constraint_attempts: site.get(&keys::CONSTRAINT_ATTEMPTS)?,
        pack: site.get(&keys::PACK)?,
    })
}
