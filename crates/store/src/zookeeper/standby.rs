//! A ResourceManager's session while it does not lead.

use std::pin::Pin;
use std::time::Duration;

use ironwool_settings::{FailoverSettings, ZooKeeperSettings};
use prost::Message;

use super::follower::Follower;
use super::layout::{APACHE_ROOT, ELECTION_LOCK, Head, Log, Occupant, ROOT};
use super::leader::ZooKeeperStore;
use super::ledger::Retention;
use super::session::Session;
use super::writer::{Terms, Writer};
use super::{Result, ZooKeeperError};
use crate::{ArchiveRules, Opened};

/// A watch on the head would wake the standby for each of the leader's commits.
const FOLLOWING_INTERVAL: Duration = Duration::from_millis(200);

/// Follows the state, and can take it over.
pub struct Standby {
    settings: ZooKeeperSettings,
    session: Session,
    follower: Follower,
    /// The cluster's election lock if there is one, and the state's own.
    locks: Vec<String>,
    occupant: Occupant,
    rival: Option<Rival>,
}

/// Whoever holds one of the locks.
struct Rival {
    id: String,
    leaves: Pin<Box<dyn Future<Output = ()> + Send + Sync>>,
}

impl Standby {
    /// Opens a session, and makes an empty state if there is none.
    pub async fn connect(
        settings: &ZooKeeperSettings,
        failover: Option<&FailoverSettings>,
    ) -> Result<Self> {
        let session = Session::open(settings).await?;
        let root = format!("{}/{ROOT}", settings.parent_path);
        let log = Log(format!("{root}/log"));
        session.ensure(&log.0, &Head::default().to_bytes()).await?;
        let (mut locks, mut occupant) = (Vec::new(), Occupant::default());
        if let Some(failover) = failover {
            session.ensure(&failover.election_path, &[]).await?;
            locks.push(format!("{}/{ELECTION_LOCK}", failover.election_path));
            occupant = Occupant { cluster: failover.cluster_id.clone(), id: failover.id.clone() };
        }
        locks.push(format!("{root}/lock"));
        let follower = Follower::new(log, occupant.cluster.clone());
        Ok(Self { settings: settings.clone(), session, follower, locks, occupant, rival: None })
    }

    /// Reads what the leader has added, and gives that leader's id, which is empty if it has none.
    /// `None` means that nobody holds the locks.
    pub async fn follow(&mut self) -> Result<Option<String>> {
        self.follower.catch_up(&self.session).await?;
        for path in &self.locks {
            if self.rival.is_none()
                && let Some(lock) = self.session.watch_lock(path).await?
                && !lock.is_ours
            {
                let id = Occupant::decode(lock.data.as_slice()).unwrap_or_default().id;
                let leaves = Box::pin(async { drop(lock.watcher.changed().await) });
                self.rival = Some(Rival { id, leaves });
            }
        }
        Ok(self.rival.as_ref().map(|rival| rival.id.clone()))
    }

    /// Ends when it is time to [`Self::follow`] again: at once if the leader has gone.
    pub async fn rest(&mut self) {
        match &mut self.rival {
            Some(rival) => {
                if tokio::time::timeout(FOLLOWING_INTERVAL, &mut rival.leaves).await.is_ok() {
                    self.rival = None;
                }
            }
            None => tokio::time::sleep(FOLLOWING_INTERVAL).await,
        }
    }

    /// Whether it has won the election.
    pub async fn try_to_win(&self) -> Result<bool> {
        self.session.try_locks(&self.locks, &self.occupant.encode_to_vec()).await
    }

    /// Takes over the state, once it has won.
    pub async fn lead(self, rules: ArchiveRules) -> Result<Opened<ZooKeeperStore>> {
        let Self { settings, session, follower, locks, .. } = self;
        let mut watchers = Vec::new();
        for path in &locks {
            let lock = session.watch_lock(path).await?.filter(|lock| lock.is_ours);
            let lost = || ZooKeeperError::Passing(format!("the lock {path} is gone"));
            watchers.push(lock.ok_or_else(lost)?.watcher);
        }
        let terms = Terms {
            session: session.id(),
            session_timeout: session.timeout(),
            max_request_bytes: settings.max_znode_bytes,
            retention: Retention { rules, max_bytes: settings.max_state_bytes / 4 },
        };
        let place = format!("ZooKeeper's {}", follower.log.0);
        let Opened { store: writer, snapshot, mut warnings } =
            Writer::take_over(follower, &session, terms).await?;
        let foreign = format!("{}/{APACHE_ROOT}", settings.parent_path);
        // Apache's own ACL may hide it.
        if session.exists(&foreign).await.unwrap_or(true) {
            warnings
                .push(format!("{foreign} is Apache YARN's state. It is neither read nor changed"));
        }
        let store =
            ZooKeeperStore::start(place, session, writer, watchers, settings.max_state_bytes);
        Ok(Opened { store, snapshot, warnings })
    }
}
