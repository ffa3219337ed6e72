//! What both daemons need to tell who may do what.

use std::collections::BTreeMap;
use std::time::Duration;

use ironwool_hadoop_conf::{Error, Value};
use ironwool_model::Acl;

use crate::files::is_absent;
use crate::findings::Daemon;
use crate::keys::{Key, access as keys};
use crate::kinds::{Kind, List};
use crate::{HostList, Site};

/// Who may do what.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AccessSettings {
    /// Whether the ACLs of applications and queues are checked.
    pub acls_enabled: bool,
    /// The administrators, besides the daemon's own user.
    pub admin_acl: Acl,
    /// The daemon's own user where that is not its Unix user. A Kerberos login fills it in.
    pub own_user: Option<String>,
    /// The groups of those users who are not looked up in the system.
    pub static_groups: BTreeMap<String, Vec<String>>,
    /// Whether only the daemon's own Unix user is served, as the kernel tells it.
    pub own_user_only: bool,
    /// The user of a web request that names none.
    pub static_web_user: String,
    /// Whether listings leave out the applications that their caller may not view.
    pub lists_only_viewable: bool,
    /// How long a user's groups are remembered.
    pub groups_fresh_for: Duration,
    /// Those who may act for others, by name.
    pub proxy_users: BTreeMap<String, ProxyRights>,
    /// Who may use each RPC service. It is empty unless the site has them checked.
    pub services: BTreeMap<Service, ServiceRights>,
}

/// For whom a user may act.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProxyRights {
    /// For whom.
    pub users: Acl,
    /// From where.
    pub hosts: HostList,
}

/// A group of RPC protocols that share their lists in `hadoop-policy.xml`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Service {
    /// What clients call.
    Client,
    /// What masters call in the ResourceManager.
    Master,
    /// What nodes call.
    Tracker,
    /// What `rmadmin` calls.
    Admin,
    /// The calls about failover.
    Availability,
    /// What masters call in a node.
    Containers,
}

impl Service {
    const ALL: [Self; 6] = [
        Self::Client,
        Self::Master,
        Self::Tracker,
        Self::Admin,
        Self::Availability,
        Self::Containers,
    ];

    /// Its name in the keys.
    pub fn name(self) -> &'static str {
        match self {
            Self::Client => "applicationclient",
            Self::Master => "applicationmaster",
            Self::Tracker => "resourcetracker",
            Self::Admin => "resourcemanager-administration",
            Self::Availability => "ha.service",
            Self::Containers => "containermanagement",
        }
    }
}

/// Who may use a service. A blocking list wins over an admitting one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ServiceRights {
    /// Who may.
    pub users: Acl,
    /// Who may not.
    pub blocked_users: Acl,
    /// From where.
    pub hosts: HostList,
    /// From where not.
    pub blocked_hosts: HostList,
}

impl AccessSettings {
    pub(crate) fn read(site: &Site, daemon: Daemon) -> Result<Self, Error> {
        Ok(Self {
            acls_enabled: site.get(&keys::ACLS_ENABLED)?,
            admin_acl: site.get(&keys::ADMIN_ACL)?,
            own_user: None,
            static_groups: static_groups(&site.get(&keys::STATIC_GROUPS)?)?,
            own_user_only: site.get(&keys::OWN_USER_ONLY)?,
            static_web_user: site.get(&keys::STATIC_WEB_USER)?,
            lists_only_viewable: site.get(&keys::LISTS_ONLY_VIEWABLE)?,
            groups_fresh_for: site.get(&keys::GROUPS_FRESH_FOR)?,
            proxy_users: proxy_users(site, daemon)?,
            services: services(site)?,
        })
    }
}

fn proxy_users(site: &Site, daemon: Daemon) -> Result<BTreeMap<String, ProxyRights>, Error> {
    let lists =
        [keys::PROXY_USERS, keys::PROXY_GROUPS, keys::RM_PROXY_USERS, keys::RM_PROXY_GROUPS];
    let rights = |name: &str| {
        let list = |common: Key<List>, own: Key<List>| {
            overridden(site, daemon, common.of(name), own.of(name))
        };
        let users = list(keys::PROXY_USERS, keys::RM_PROXY_USERS)?;
        let groups = list(keys::PROXY_GROUPS, keys::RM_PROXY_GROUPS)?;
        let users = Acl::parse(&format!("{} {}", users.join(","), groups.join(",")));
        let hosts =
            overridden(site, daemon, keys::PROXY_HOSTS.of(name), keys::RM_PROXY_HOSTS.of(name))?;
        Ok((name.to_owned(), ProxyRights { users, hosts }))
    };
    lists.iter().flat_map(|list| site.instances(list)).map(rights).collect()
}

/// A ResourceManager's own key wins even if it is blank, which is how a site takes a right away.
fn overridden<K: Kind<Output: Default>>(
    site: &Site,
    daemon: Daemon,
    common: Key<K>,
    own: Key<K>,
) -> Result<K::Output, Error> {
    let is_own = daemon == Daemon::ResourceManager && site.stated_value(&own.name, true)?.is_some();
    Ok(site.optional(if is_own { &own } else { &common })?.unwrap_or_default())
}

fn services(site: &Site) -> Result<BTreeMap<Service, ServiceRights>, Error> {
    if !site.get(&keys::CHECKS_SERVICES)? {
        return Ok(BTreeMap::new());
    }
    let mut site = site.clone();
    let file = site.folder().map(|folder| folder.join("hadoop-policy.xml"));
    // A file that cannot be looked at must not pass for a missing one, which admits everybody.
    if let Some(file) = file.filter(|it| !is_absent(it)) {
        site.add_file(&file)?;
    }
    let rights = |service: Service| {
        let name = service.name();
        let rights = ServiceRights {
            users: site.get(&keys::SERVICE_USERS.of(name))?,
            blocked_users: site.get(&keys::SERVICE_BLOCKED_USERS.of(name))?,
            hosts: site.get(&keys::SERVICE_HOSTS.of(name))?,
            blocked_hosts: site.get(&keys::SERVICE_BLOCKED_HOSTS.of(name))?,
        };
        Ok((service, rights))
    };
    Service::ALL.into_iter().map(rights).collect()
}

fn static_groups(value: &Value) -> Result<BTreeMap<String, Vec<String>>, Error> {
    let entries = value.text().split(';').map(str::trim).filter(|entry| !entry.is_empty());
    entries
        .map(|entry| {
            let (user, groups) = entry.split_once('=').unwrap_or((entry, ""));
            if user.is_empty() || groups.contains('=') {
                return Err(value.with_text(entry).is_not("of the form user=group,group"));
            }
            Ok((user.trim().to_owned(), value.with_text(groups).list().map(Into::into).collect()))
        })
        .collect()
}
