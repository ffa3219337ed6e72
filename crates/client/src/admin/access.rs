//! Who may do what: the calls that have the ResourceManager read its rules again.

use super::AdminClient;
use crate::{Error, Result};

impl AdminClient {
    /// Has the ResourceManager read `yarn.admin.acl` again.
    pub async fn refresh_admin_acls(&self) -> Result<()> {
        self.rm.refresh_admin_acls(()).await.map_err(Error::of_call)
    }

    /// Has the ResourceManager read `hadoop-policy.xml` again.
    pub async fn refresh_service_acls(&self) -> Result<()> {
        self.rm.refresh_service_acls(()).await.map_err(Error::of_call)
    }

    /// Has the ResourceManager forget the groups that it has looked up.
    pub async fn refresh_groups(&self) -> Result<()> {
        self.rm.refresh_groups(()).await.map_err(Error::of_call)
    }

    /// Has the ResourceManager read again who may act for other users.
    pub async fn refresh_proxy_users(&self) -> Result<()> {
        self.rm.refresh_proxy_users(()).await.map_err(Error::of_call)
    }

    /// The groups that the ResourceManager finds for a user.
    pub async fn groups(&self, user: &str) -> Result<Vec<String>> {
        self.rm.groups(user.to_owned()).await.map_err(Error::of_call)
    }

    /// The user whom this client acts as.
    pub fn user(&self) -> &str {
        &self.config.user
    }
}
