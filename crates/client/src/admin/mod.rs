//! The client of the ResourceManagers' admin port. Each file here holds one group of its calls.

mod access;
mod availability;
mod marks;
mod nodes;
mod queues;

use crate::{Config, connect};

/// Changes a cluster, as one of the users in `yarn.admin.acl`.
///
/// It connects at its first call. Where the site names several ResourceManagers, it finds the
/// active one, unless the call names another.
#[derive(Clone, Debug)]
pub struct AdminClient {
    rm: ironwool_wire::AdminClient,
    config: Config,
}

impl AdminClient {
    /// A client of the configuration's cluster.
    pub fn new(config: &Config) -> Self {
        let rm = ironwool_wire::AdminClient::new(connect::to_admin_port(config));
        Self { rm, config: config.clone() }
    }
}
