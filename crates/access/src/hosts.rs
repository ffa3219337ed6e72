//! Whether an address is in a list that may give hosts by name.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use ironwool_settings::HostList;
use tokio::net::lookup_host;

const FRESH_FOR: Duration = Duration::from_secs(60);

type Known = HashMap<String, (Instant, Vec<IpAddr>)>;

/// Remembers the addresses of the names in the site's lists. A caller's own name is never asked
/// for, since whoever owns an address chooses that.
#[derive(Debug, Default)]
pub(crate) struct Hosts(Mutex<Known>);

impl Hosts {
    pub(crate) async fn includes(&self, list: &HostList, address: IpAddr) -> bool {
        if list.has_address(address) {
            return true;
        }
        for name in list.names() {
            if self.addresses(name).await.contains(&address.to_canonical()) {
                return true;
            }
        }
        false
    }

    /// A name keeps its last addresses while it cannot be looked up, so a blocked host stays so.
    async fn addresses(&self, name: &str) -> Vec<IpAddr> {
        let last = match self.known().get(name) {
            Some((at, addresses)) if at.elapsed() < FRESH_FOR => return addresses.clone(),
            stale => stale.map(|(_, addresses)| addresses.clone()).unwrap_or_default(),
        };
        let addresses = match lookup_host((name, 0)).await {
            Ok(found) => found.map(|found| found.ip().to_canonical()).collect(),
            Err(error) => {
                tracing::warn!(target: "access", "cannot look up {name:?} of a list of hosts: {error}");
                last
            }
        };
        self.known().insert(name.to_owned(), (Instant::now(), addresses.clone()));
        addresses
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
