//! What a client or a master needs to find the cluster and to wait for it.

use std::time::Duration;

use ironwool_hadoop_conf::{Error, Variables};

use crate::address::{resource_manager_ids, service_address, stated_rm_hosts};
use crate::keys::{addresses, client as keys, failover};
use crate::{Address, Retry, RpcClientSettings, SecuritySettings, Site, WebClientSettings};

/// The settings of the SDK and the commands. The default is that of an empty site.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClientSettings {
    /// Whether the site names a ResourceManager. If not, the addresses are the defaults.
    pub configured: bool,
    /// One or more, in the order in which to try them.
    pub resource_managers: Vec<RmAddresses>,
    /// Their ids, in the site's order. There are none without high availability.
    pub rm_ids: Vec<String>,
    /// Whether several ResourceManagers choose the active one themselves.
    pub automatic_failover: bool,
    /// How a ResourceManager is tried.
    pub connect: Retry,
    /// How several are tried in turn.
    pub failover: Failover,
    /// The time between polls for a state.
    pub poll_interval: Duration,
    /// The time between polls while a submission is being stored.
    pub submit_poll_interval: Duration,
    /// How long a submit or a kill may take to show. `None` sets no limit.
    pub poll_timeout: Option<Duration>,
    /// How a node is tried.
    pub node_connect: Retry,
    /// Who knows the applications that the ResourceManager has forgotten.
    pub history_server: Option<Address>,
    /// The class path of Java applications.
    pub application_classpath: Vec<String>,
    /// The URL of the file system of a path that names none.
    pub default_file_system: String,
    /// Where jobs' tokens come from.
    pub tokens: crate::CollectorSettings,
    /// How web servers are called.
    pub web: WebClientSettings,
    /// The timeouts of connections.
    pub rpc: RpcClientSettings,
    /// How the client and its servers prove who they are.
    pub security: SecuritySettings,
}

/// Where one ResourceManager is reached.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RmAddresses {
    /// Its id under high availability.
    pub id: Option<String>,
    /// By clients.
    pub client: Address,
    /// By masters.
    pub scheduler: Address,
    /// By nodes.
    pub tracker: Address,
    /// By administrators.
    pub admin: Address,
    /// Over HTTP.
    pub web: Address,
}

/// How a client moves among several ResourceManagers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failover {
    /// How often one call moves on. `None` leaves it to [`Retry::max_wait`].
    pub max_attempts: Option<u32>,
    /// The first wait between tries.
    pub sleep_base: Duration,
    /// The longest wait between tries.
    pub sleep_max: Duration,
}

impl ClientSettings {
    /// Reads what a client needs, and no key that only a daemon does.
    pub fn from_site(site: &Site) -> Result<Self, Error> {
        let ids = resource_manager_ids(site)?;
        let resource_managers = ids.into_iter().map(|id| RmAddresses::read(site, id));
        let has_several = site.get(&addresses::HIGH_AVAILABILITY)?;
        Ok(Self {
            rm_ids: if has_several { site.get(&addresses::RM_IDS)? } else { Vec::new() },
            automatic_failover: has_several && site.get(&failover::AUTOMATIC)?,
            configured: !stated_rm_hosts(site).is_empty(),
            resource_managers: resource_managers.collect::<Result<_, _>>()?,
            connect: Retry::of_resource_manager(site)?,
            failover: Failover {
                max_attempts: site.get(&keys::FAILOVER_ATTEMPTS)?,
                sleep_base: site.get(&keys::FAILOVER_SLEEP_BASE)?,
                sleep_max: site.get(&keys::FAILOVER_SLEEP_MAX)?,
            },
            poll_interval: site.get(&keys::POLL_INTERVAL)?,
            submit_poll_interval: site.get(&keys::SUBMIT_POLL_INTERVAL)?,
            poll_timeout: site.get(&keys::POLL_TIMEOUT)?,
            node_connect: Retry::of_node(site)?,
            history_server: history_server(site)?,
            application_classpath: site.get(&keys::CLASSPATH)?,
            default_file_system: site.get(&keys::FILE_SYSTEM)?,
            tokens: crate::CollectorSettings::from_site(site)?,
            web: WebClientSettings::read(site)?,
            rpc: RpcClientSettings::read(site)?,
            security: SecuritySettings::from_site(site)?,
        })
    }
}

impl Default for ClientSettings {
    fn default() -> Self {
        Self::from_site(&Site::with_variables(Variables::default()))
            .expect("the table's defaults are valid")
    }
}

impl RmAddresses {
    fn read(site: &Site, id: Option<String>) -> Result<Self, Error> {
        let address = |single, by_id| service_address(site, id.as_deref(), &single, &by_id);
        let client = address(addresses::RM_CLIENT, addresses::HA_CLIENT)?;
        let scheduler = address(addresses::RM_SCHEDULER, addresses::HA_SCHEDULER)?;
        let tracker = address(addresses::RM_TRACKER, addresses::HA_TRACKER)?;
        let admin = address(addresses::RM_ADMIN, addresses::HA_ADMIN)?;
        let (single, by_id) = crate::http::resource_manager_keys(site)?;
        let web = address(single, by_id)?;
        Ok(Self { id, client, scheduler, tracker, admin, web })
    }
}

fn history_server(site: &Site) -> Result<Option<Address>, Error> {
    let has_timeline_v1 = site.get(&keys::TIMELINE)? && site.get(&keys::TIMELINE_VERSION)? < 2.0;
    if !has_timeline_v1 && !site.get(&keys::HISTORY)? {
        return Ok(None);
    }
    site.get(&keys::TIMELINE_ADDRESS).map(Some)
}
