//! How ResourceManagers choose the active one.

use crate::kinds::Flag;

keys! {
    /// The ResourceManagers elect the active one. Otherwise each is a standby until
    /// `rmadmin -transitionToActive` names it.
    const AUTOMATIC: Flag = Flag, "yarn.resourcemanager.ha.automatic-failover.enabled" => "true";
}
