//! Where daemons listen, and under which names others reach them.

use std::fmt;
use std::net::{IpAddr, Ipv6Addr};

use ironwool_hadoop_conf::{Error, Value};

use crate::keys::{Key, addresses as keys};
use crate::kinds::Kind;
use crate::{Site, machine};

/// A host, by name or number, and a port. It prints as `host:port`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address {
    /// An IPv6 address has no brackets here.
    pub host: String,
    /// For a listener, 0 means any free port.
    pub port: u16,
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.host.contains(':') {
            true => write!(out, "[{}]:{}", self.host, self.port),
            false => write!(out, "{}:{}", self.host, self.port),
        }
    }
}

/// One port of a daemon.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listener {
    /// What to bind.
    pub bind: Address,
    /// The name that others are told. It is never a wildcard.
    pub advertised_host: String,
}

impl Listener {
    /// The address that others are told, given the port that was really bound.
    pub fn advertised(&self, port: u16) -> Address {
        Address { host: self.advertised_host.clone(), port }
    }

    pub(crate) fn read(
        site: &Site,
        address: &Key<Endpoint>,
        bind_host: &Key<Host>,
    ) -> Result<Self, Error> {
        Self::at(site, site.get(address)?, bind_host)
    }

    pub(crate) fn at(
        site: &Site,
        Address { host, port }: Address,
        bind_host: &Key<Host>,
    ) -> Result<Self, Error> {
        let bind_host = match site.optional(bind_host)?.unwrap_or_else(|| host.clone()) {
            // The name may resolve to ::1 first, where Hadoop's Java clients never look.
            name if name.eq_ignore_ascii_case("localhost") => "127.0.0.1".to_owned(),
            name => name,
        };
        let advertised_host = if is_wildcard(&host) { machine::host_name() } else { host };
        Ok(Self { bind: Address { host: bind_host, port }, advertised_host })
    }
}

/// The ids of the ResourceManagers under high availability, or else a single `None`.
pub(crate) fn resource_manager_ids(site: &Site) -> Result<Vec<Option<String>>, Error> {
    if !site.get(&keys::HIGH_AVAILABILITY)? {
        return Ok(vec![None]);
    }
    let mut ids = site.optional(&keys::RM_IDS)?.unwrap_or_default();
    if ids.is_empty() {
        let message = format!("high availability is on, but {} lists nobody", keys::RM_IDS.name);
        return Err(site.error(&keys::HIGH_AVAILABILITY, message));
    }
    let first = site.optional(&keys::FIRST_RM_ID)?;
    ids.sort_by_key(|id| Some(id) != first.as_ref());
    Ok(ids.into_iter().map(Some).collect())
}

/// One service's address on one of [`resource_manager_ids`].
pub(crate) fn service_address(
    site: &Site,
    id: Option<&str>,
    single: &Key<Endpoint>,
    by_id: &Key<Endpoint>,
) -> Result<Address, Error> {
    let Some(id) = id else {
        return site.get(single);
    };
    if let Some(address) = site.optional(&by_id.of(id))?.or(site.stated(single)?) {
        return Ok(address);
    }
    // A client's site often gives only the address that it calls.
    let (hostname, client) = (keys::HA_HOSTNAME.of(id), keys::HA_CLIENT.of(id));
    match site.optional(&client)? {
        Some(Address { host, .. }) => Ok(Address { host, port: by_id.kind.0 }),
        None => {
            let message = format!("{id} has no address: set {} or {}", hostname.name, client.name);
            Err(site.error(&keys::RM_IDS, message))
        }
    }
}

/// The hosts at which the site says that clients, masters and nodes find the ResourceManager.
/// One that cannot be read is empty here; whoever needs it gets the error.
pub(crate) fn stated_rm_hosts(site: &Site) -> Vec<String> {
    let host_of = |key| site.stated(key).map(|address| address.map(|Address { host, .. }| host));
    let (client, scheduler, tracker) = (keys::RM_CLIENT, keys::RM_SCHEDULER, keys::RM_TRACKER);
    let mut hosts = vec![
        site.stated(&keys::RM_HOSTNAME),
        host_of(&client),
        host_of(&scheduler),
        host_of(&tracker),
    ];
    if site.stated(&keys::HIGH_AVAILABILITY) == Ok(Some(true)) {
        for id in site.stated(&keys::RM_IDS).unwrap_or_default().unwrap_or_default() {
            hosts.push(site.stated(&keys::HA_HOSTNAME.of(&id)));
            for key in [keys::HA_CLIENT, keys::HA_SCHEDULER, keys::HA_TRACKER] {
                hosts.push(site.stated(&key.of(&id)).map(|address| Some(address?.host)));
            }
        }
    }
    hosts.into_iter().filter_map(|host| host.unwrap_or_else(|_| Some(String::new()))).collect()
}

/// Judged by spelling alone, so that reading a site never waits for a name server.
pub(crate) fn is_loopback(host: &str) -> bool {
    let host = host.to_ascii_lowercase();
    host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
        || ["localhost", "localhost.localdomain", "ip6-localhost"].contains(&host.as_str())
        || host.ends_with(".localhost")
}

/// Whether it stands for all of a machine's addresses, and so is of use only for binding.
pub(crate) fn is_wildcard(host: &str) -> bool {
    host.parse().is_ok_and(|address: IpAddr| address.is_unspecified())
}

#[derive(Clone, Copy)]
pub(crate) struct Host;

impl Kind for Host {
    type Output = String;

    fn parse(&self, value: &Value) -> Result<String, Error> {
        host(value.trimmed()).ok_or_else(|| value.is_not("a host name or an IP address"))
    }

    fn describe(&self) -> String {
        "a host".into()
    }
}

/// `host:port`, or a host alone, which then has the given port.
#[derive(Clone, Copy)]
pub(crate) struct Endpoint(pub(crate) u16);

impl Kind for Endpoint {
    type Output = Address;

    fn parse(&self, value: &Value) -> Result<Address, Error> {
        let text = value.trimmed();
        // Hadoop takes a URL too, and reads only its host and port.
        let text = text.split_once("://").map_or(text, |(_, rest)| rest.trim_end_matches('/'));
        let with_port = text
            .rsplit_once(':')
            .and_then(|(name, port)| Some(Address { host: host(name)?, port: port.parse().ok()? }));
        let address = with_port.or_else(|| Some(Address { host: host(text)?, port: self.0 }));
        address.ok_or_else(|| value.is_not("an address: write host:port"))
    }

    fn describe(&self) -> String {
        "host:port".into()
    }

    fn spell(&self, value: &Value) -> String {
        self.parse(value).map_or_else(|_| value.trimmed().into(), |address| address.to_string())
    }
}

fn host(text: &str) -> Option<String> {
    let bare = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
    if bare.parse::<Ipv6Addr>().is_ok() {
        return Some(bare.to_owned());
    }
    let allowed = |character: char| character.is_ascii_alphanumeric() || "-._".contains(character);
    (!text.is_empty() && text.chars().all(allowed)).then(|| text.to_owned())
}
