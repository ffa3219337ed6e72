//! The rules of reservations that hold for the whole cluster.

use ironwool_hadoop_conf::Error;
use ironwool_model::ReservationRules;

use crate::Site;
use crate::keys::reservations as keys;

pub(crate) fn read(site: &Site) -> Result<ReservationRules, Error> {
    Ok(ReservationRules {
        enabled: site.get(&keys::ENABLED)?,
        acls_enabled: site.get(&keys::ACLS_ENABLED)?,
        step: site.get(&keys::STEP)?,
        maximum_period: site.get(&keys::MAXIMUM_PERIOD)?,
        earliest_first: site.get(&keys::EARLIEST_FIRST)?,
    })
}
