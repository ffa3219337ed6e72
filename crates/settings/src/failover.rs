//! Which of several ResourceManagers this one is, and how they choose the active one.

use std::collections::BTreeMap;
use std::net::{ToSocketAddrs, UdpSocket};

use ironwool_hadoop_conf::Error;

use crate::address::{resource_manager_ids, service_address};
use crate::keys::{addresses, failover as keys};
use crate::zookeeper::{is_znode_name, znode_path};
use crate::{Address, Site};

/// The settings of one ResourceManager among several.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FailoverSettings {
    /// Its own id.
    pub id: String,
    /// The name that all of them share.
    pub cluster_id: String,
    /// Whether it seeks to be active without being told to.
    pub automatic: bool,
    /// The znode under which the cluster's election lock lies.
    pub election_path: String,
    /// The web address of each of the others, by its id.
    pub peers: BTreeMap<String, Address>,
}

impl FailoverSettings {
    /// `None` without high availability.
    pub(crate) fn read(site: &Site) -> Result<Option<Self>, Error> {
        let ids = Vec::from_iter(resource_manager_ids(site)?.into_iter().flatten());
        if ids.is_empty() {
            return Ok(None);
        }
        let automatic = site.get(&keys::AUTOMATIC)?;
        for (key, honoured) in [(keys::EMBEDDED_ELECTOR, true), (keys::CURATOR_ELECTOR, false)] {
            if automatic && site.get(&key)? != honoured {
                let why = "not honoured, and not safe to ignore: \
                           only the lock of Apache's default elector is taken";
                return Err(site.error(&key, why));
            }
        }
        let cluster_id = site.optional(&keys::CLUSTER_ID)?.filter(|name| is_znode_name(name));
        let cluster_id = cluster_id.ok_or_else(|| {
            site.error(&keys::CLUSTER_ID, "high availability needs a name here, without a slash")
        })?;
        let id = own_id(site, &ids)?;
        let (single, by_id) = crate::http::resource_manager_keys(site)?;
        let peer = |other: String| {
            let web = service_address(site, Some(&other), &single, &by_id)?;
            Ok((other, web))
        };
        Ok(Some(Self {
            peers: ids
                .into_iter()
                .filter(|other| *other != id)
                .map(peer)
                .collect::<Result<_, Error>>()?,
            election_path: format!("{}/{cluster_id}", znode_path(site, &keys::ELECTION_PATH)?),
            id,
            cluster_id,
            automatic,
        }))
    }
}

/// Sites often share one file among all ResourceManagers, so that each must find itself in it.
fn own_id(site: &Site, ids: &[String]) -> Result<String, Error> {
    let key = addresses::FIRST_RM_ID;
    if let Some(id) = site.optional(&key)? {
        let unlisted = || site.error(&key, format!("{id} is not in {}", addresses::RM_IDS.name));
        return ids.contains(&id).then(|| id.clone()).ok_or_else(unlisted);
    }
    let mut here = Vec::new();
    for id in ids {
        let address =
            service_address(site, Some(id), &addresses::RM_CLIENT, &addresses::HA_CLIENT)?;
        here.extend(is_this_machine(&address.host).then_some(id));
    }
    match here[..] {
        [only] => Ok(only.clone()),
        _ => {
            let count = here.len();
            Err(site.error(
                &key,
                format!("must be set: {count} ResourceManagers have an address on this machine"),
            ))
        }
    }
}

/// Only an address of its own can be bound. Nothing is sent.
fn is_this_machine(host: &str) -> bool {
    (host, 0).to_socket_addrs().is_ok_and(|mut all| all.any(|one| UdpSocket::bind(one).is_ok()))
}
