//! Starting and stopping the whole ResourceManager.

use std::io;
use std::pin::Pin;
use std::sync::Arc;

use ironwool_access::{Account, LoginError};
use ironwool_hadoop_rpc::Server;
use ironwool_rm_core::Snapshot;
use ironwool_settings::{
    Address, Listener, RecoverySettings, RmSettings, StatePlace, ZooKeeperSettings,
};
use ironwool_store::{ArchiveRules, DiskStore, MemoryStore, Opened, Store, StoreError};
use ironwool_web::{Security, SetupError};
use tokio::sync::watch;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::ports::{Port, ServicePorts};
use crate::rpc;
use crate::seat::Seat;
use crate::succession::Succession;
use crate::term::{Term, reason_in};

const OPEN_ZOOKEEPER: &str = "the state in ZooKeeper, with the keys of all tokens, is open to \
    whoever reaches it: set hadoop.zk.auth to digest:NAME:PASSWORD, and leave hadoop.zk.acl unset";

/// Why a ResourceManager could not start, or could not go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("cannot listen on {address} ({key}): {cause}")]
    Listen { address: Address, key: &'static str, cause: io::Error },
    #[error(transparent)]
    Web(#[from] SetupError),
    #[error(transparent)]
    Login(#[from] LoginError),
    #[error("cannot open the state in {0}")]
    Store(StoreError),
    #[error("the ResourceManager has stopped: {0}")]
    Halted(String),
}

/// Where a running ResourceManager is reached.
#[derive(Clone, Debug)]
pub struct Addresses {
    pub client: Address,
    pub scheduler: Address,
    pub tracker: Address,
    pub admin: Address,
    pub web: Address,
}

/// A running ResourceManager. It stops when it is dropped.
pub struct ResourceManager {
    addresses: Addresses,
    admin_server: Server,
    web_server: ironwool_web::Server,
    halt: watch::Receiver<Option<String>>,
    stop: CancellationToken,
    _stop_on_drop: DropGuard,
}

/// What a ResourceManager starts with.
enum Footing {
    /// It is active at once, and until it stops.
    OwnStore(Arc<dyn Store>, Box<Snapshot>, Box<ServicePorts>),
    /// It must win an election first.
    ZooKeeper(ZooKeeperSettings, ArchiveRules),
}

/// Ends when the ResourceManager is stopped, or with the reason why it cannot go on.
type Career = Pin<Box<dyn Future<Output = Result<(), String>> + Send>>;

impl std::fmt::Debug for ResourceManager {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ResourceManager")
            .field("addresses", &self.addresses)
            .finish_non_exhaustive()
    }
}

impl ResourceManager {
    /// Binds every port, and serves from then on. A port of 0 picks a free one.
    ///
    /// With its state in ZooKeeper it starts as a standby, which has only its admin and web ports.
    pub async fn start(mut settings: RmSettings) -> Result<Self, Error> {
        settings
            .findings
            .iter()
            .for_each(|finding| tracing::warn!(target: "settings", "{finding}"));
        let account = Account::of_resource_manager(&mut settings).await?;
        let settings = Arc::new(settings);
        let web_security = Security::prepare(&settings.http).await?;
        let footing = Footing::find(&settings).await?;
        let admin = Port::bind(&settings.admin, "yarn.resourcemanager.admin.address").await?;
        let web = Port::bind(&settings.web, settings.http.address_key).await?;
        let [client, scheduler, tracker] = footing.service_addresses(&settings);
        let addresses = Addresses {
            client,
            scheduler,
            tracker,
            admin: admin.advertised.clone(),
            web: web.advertised.clone(),
        };
        let stop = CancellationToken::new();
        let stop_on_drop = stop.clone().drop_guard();
        let seat = Arc::new(Seat::new(account, settings));
        let career = footing.career(seat.clone(), addresses.web.clone(), stop.clone())?;
        let admin_server = admin.serve_rpc("admin", rpc::admin_server(&seat), &seat)?;
        let web_server = web.serve(|socket| seat.pages.serve(socket, web_security))?;
        let (halted, halt) = watch::channel(None);
        tokio::spawn(async move {
            let ended = tokio::spawn(career).await.unwrap_or_else(|bug| Err(bug.to_string()));
            halted.send_replace(Some(ended.err().unwrap_or_else(|| "it was shut down".to_owned())));
        });
        Ok(Self { addresses, admin_server, web_server, halt, stop, _stop_on_drop: stop_on_drop })
    }

    pub fn addresses(&self) -> &Addresses {
        &self.addresses
    }

    /// Ends when the ResourceManager can no longer serve, and says why.
    pub async fn stopped(&self) -> Error {
        Error::Halted(reason_in(self.halt.clone()).await)
    }

    /// Closes every port and connection, and leaves the lead to a standby. Containers are their
    /// nodes' to end.
    pub async fn shutdown(&self) {
        self.stop.cancel();
        tokio::join!(self.web_server.shutdown(), self.admin_server.shutdown(), self.stopped());
    }
}

impl Footing {
    /// Reads its own store before any port opens, so nobody is answered by a half-woken daemon.
    async fn find(settings: &RmSettings) -> Result<Self, Error> {
        let (store, stored): (Arc<dyn Store>, _) = match &settings.recovery {
            None => (Arc::new(MemoryStore), Snapshot::default()),
            Some(recovery) => match (&recovery.place, archive_rules(recovery)) {
                (StatePlace::ZooKeeper(zookeeper), rules) => {
                    tracing::info!(target: "store", "the state is kept in ZooKeeper at {}", zookeeper.servers);
                    if zookeeper.is_open() {
                        tracing::warn!(target: "security", "{OPEN_ZOOKEEPER}");
                    }
                    return Ok(Self::ZooKeeper(zookeeper.clone(), rules));
                }
                (StatePlace::Folder(folder), rules) => {
                    let Opened { store, snapshot, warnings } =
                        DiskStore::open(folder, rules).map_err(Error::Store)?;
                    tracing::info!(target: "store", "the state is kept in {}", folder.display());
                    log_warnings(&warnings);
                    (Arc::new(store), snapshot)
                }
            },
        };
        Ok(Self::OwnStore(store, stored.into(), ServicePorts::bind(settings).await?.into()))
    }

    fn service_addresses(&self, settings: &RmSettings) -> [Address; 3] {
        match self {
            Self::OwnStore(.., ports) => ports.0.each_ref().map(|port| port.advertised.clone()),
            Self::ZooKeeper(..) => [&settings.client, &settings.scheduler, &settings.tracker]
                .map(|listener: &Listener| listener.advertised(listener.bind.port)),
        }
    }

    fn career(
        self,
        seat: Arc<Seat>,
        web: Address,
        stop: CancellationToken,
    ) -> Result<Career, Error> {
        match self {
            Self::ZooKeeper(zookeeper, archive) => {
                Ok(Box::pin(Succession { seat, zookeeper, archive, web, stop }.run()))
            }
            Self::OwnStore(store, stored, ports) => {
                let term =
                    Term::start(seat.settings.clone(), &seat, (store, *stored), *ports, &web)?;
                seat.take(&term.desk);
                Ok(Box::pin(async move {
                    let halt = stop.run_until_cancelled(term.halted()).await;
                    term.end().await;
                    halt.map_or(Ok(()), Err)
                }))
            }
        }
    }
}

fn archive_rules(recovery: &RecoverySettings) -> ArchiveRules {
    ArchiveRules { retention: recovery.archive_retention, max_applications: recovery.archive_size }
}

pub(crate) fn log_warnings(of_store: &[String]) {
    for warning in of_store {
        tracing::warn!(target: "store", "{}", ironwool_model::Escaped(warning));
    }
}
