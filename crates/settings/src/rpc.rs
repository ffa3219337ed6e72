//! Limits and patience of RPC servers and clients.

use std::time::Duration;

use ironwool_hadoop_conf::Error;

use crate::Site;
use crate::keys::{Key, addresses, rpc as keys};
use crate::kinds::{Delay, OrMinusOne};

/// A ResourceManager that is frozen, or whose machine is off, closes no connection.
const PATIENCE_WITH_A_STANDBY: Duration = Duration::from_secs(10);

/// The limits of each RPC port.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RpcServerSettings {
    /// A larger call is refused.
    pub max_frame_bytes: usize,
    /// `None` leaves it to the server's own bound.
    pub max_connections: Option<usize>,
    /// How many of them may come from one address.
    pub max_connections_per_peer: usize,
    /// A connection that is idle for this long is closed.
    pub idle_timeout: Duration,
}

impl RpcServerSettings {
    pub(crate) fn read(site: &Site) -> Result<Self, Error> {
        Ok(Self {
            max_frame_bytes: site.get(&keys::MAX_FRAME)?,
            max_connections: Some(site.get(&keys::MAX_CONNECTIONS)?).filter(|limit| *limit > 0),
            max_connections_per_peer: site.get(&keys::MAX_CONNECTIONS_PER_PEER)?,
            idle_timeout: 2 * site.get(&keys::IDLE_TIME)?,
        })
    }
}

/// The timeouts of outgoing RPC connections.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RpcClientSettings {
    /// How long one try to connect may take.
    pub connect_timeout: Duration,
    /// How long one call may take. `None` sets no limit.
    pub call_timeout: Option<Duration>,
    /// A connection that is idle for this long is closed.
    pub idle_timeout: Duration,
    /// What [`Self::for_heartbeats`] puts in place of the first two.
    heartbeat_timeouts: (Option<Duration>, Option<Duration>),
}

impl RpcClientSettings {
    /// For the calls of nodes and masters, which must soon leave a silent ResourceManager for its
    /// standby.
    #[must_use]
    pub fn for_heartbeats(&self) -> Self {
        let (connect, call) = self.heartbeat_timeouts;
        Self {
            connect_timeout: connect.unwrap_or(self.connect_timeout),
            call_timeout: call.or(self.call_timeout),
            ..self.clone()
        }
    }

    pub(crate) fn read(site: &Site) -> Result<Self, Error> {
        let patience = site.get(&addresses::HIGH_AVAILABILITY)?.then_some(PATIENCE_WITH_A_STANDBY);
        let unless = |is_stated: bool| patience.filter(|_| !is_stated);
        Ok(Self {
            heartbeat_timeouts: (
                unless(site.stated(&keys::CONNECT_TIMEOUT)?.is_some()),
                unless(site.stated(&keys::CALL_TIMEOUT)?.is_some()),
            ),
            connect_timeout: site.get(&keys::CONNECT_TIMEOUT)?,
            call_timeout: site.get(&keys::CALL_TIMEOUT)?.filter(|timeout| !timeout.is_zero()),
            idle_timeout: site.get(&keys::IDLE_TIME)?,
        })
    }
}

/// How a peer that cannot be reached is tried again.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Retry {
    /// For how long. `None` is for ever.
    pub max_wait: Option<Duration>,
    /// The wait between tries.
    pub interval: Duration,
    /// The site set `max_wait`. If it did not, an interactive command may give up sooner.
    pub stated: bool,
}

impl Retry {
    pub(crate) fn of_resource_manager(site: &Site) -> Result<Self, Error> {
        Self::read(site, &keys::RM_MAX_WAIT, &keys::RM_RETRY_INTERVAL)
    }

    pub(crate) fn of_tracker(site: &Site) -> Result<Self, Error> {
        let own = Self::read(site, &keys::TRACKER_MAX_WAIT, &keys::TRACKER_RETRY_INTERVAL)?;
        Ok(Self { stated: own.stated || site.stated(&keys::RM_MAX_WAIT)?.is_some(), ..own })
    }

    pub(crate) fn of_node(site: &Site) -> Result<Self, Error> {
        Self::read(site, &keys::NODE_MAX_WAIT, &keys::NODE_RETRY_INTERVAL)
    }

    fn read(
        site: &Site,
        max_wait: &Key<OrMinusOne<Delay>>,
        interval: &Key<Delay>,
    ) -> Result<Self, Error> {
        Ok(Self {
            max_wait: site.get(max_wait)?,
            interval: site.get(interval)?,
            stated: site.stated(max_wait)?.is_some(),
        })
    }
}
