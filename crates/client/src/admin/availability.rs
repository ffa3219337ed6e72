//! Calls to one of several ResourceManagers, named by its id in `yarn.resourcemanager.ha.rm-ids`.

use ironwool_model::{ServiceStatus, TransitionSource};
use ironwool_wire::AvailabilityClient;

use super::AdminClient;
use crate::{Error, Result, connect};

impl AdminClient {
    /// Whether this ResourceManager is active or a standby.
    pub async fn service_status(&self, id: &str) -> Result<ServiceStatus> {
        self.only(id)?.status(()).await.map_err(Error::of_call)
    }

    /// Fails if this ResourceManager cannot play its part.
    pub async fn check_health(&self, id: &str) -> Result<()> {
        self.only(id)?.check_health(()).await.map_err(Error::of_call)
    }

    /// Makes this ResourceManager the active one. Where failover is automatic, that takes `force`.
    pub async fn transition_to_active(&self, id: &str, force: bool) -> Result<()> {
        self.only(id)?.become_active(source(force)).await.map_err(Error::of_call)
    }

    /// Makes this ResourceManager a standby. Where failover is automatic, that takes `force`.
    pub async fn transition_to_standby(&self, id: &str, force: bool) -> Result<()> {
        self.only(id)?.become_standby(source(force)).await.map_err(Error::of_call)
    }

    fn only(&self, id: &str) -> Result<AvailabilityClient> {
        let settings = &self.config.settings;
        let named = settings.resource_managers.iter().find(|rm| rm.id.as_deref() == Some(id));
        let named = named.ok_or_else(|| {
            let known = settings.rm_ids.join(", ");
            Error::Invalid(format!("{id} is not among the site's ResourceManagers [{known}]"))
        })?;
        Ok(AvailabilityClient::new(connect::only_once(&self.config, &named.admin)))
    }
}

fn source(force: bool) -> TransitionSource {
    if force { TransitionSource::UserForced } else { TransitionSource::User }
}
