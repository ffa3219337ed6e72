//! Starting and stopping the whole ResourceManager.

use std::io;
use std::sync::Arc;

use ironwool_hadoop_rpc::{Server, ServerBuilder};
use ironwool_rm_core::Snapshot;
use ironwool_settings::{Address, Listener, RmSettings};
use ironwool_store::{ArchiveRules, DiskStore, MemoryStore, Opened, Store, StoreError};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::config::core_config;
use crate::desk::Desk;
use crate::event_loop::EventLoop;
use crate::launch::MasterLauncher;
use crate::{http, rpc};

/// Why a ResourceManager could not start, or could not go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("cannot listen on {address} ({key}): {cause}")]
    Listen { address: Address, key: &'static str, cause: io::Error },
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
    rpc_servers: [Server; 4],
    web_server: ironwool_web::Server,
    halt: watch::Receiver<Option<String>>,
    stop: CancellationToken,
    _stop_on_drop: DropGuard,
}

/// A bound port, with what an error about it must say.
struct Port {
    socket: TcpListener,
    advertised: Address,
    key: &'static str,
}

impl Port {
    async fn bind(listener: &Listener, key: &'static str) -> Result<Self, Error> {
        let failed = |cause| Error::Listen { address: listener.bind.clone(), key, cause };
        let socket = TcpListener::bind(listener.bind.to_string()).await.map_err(failed)?;
        let advertised = listener.advertised(socket.local_addr().map_err(failed)?.port());
        Ok(Self { socket, advertised, key })
    }

    fn serve<T>(self, serve: impl FnOnce(TcpListener) -> io::Result<T>) -> Result<T, Error> {
        let Self { socket, advertised: address, key } = self;
        serve(socket).map_err(|cause| Error::Listen { address, key, cause })
    }
}

impl std::fmt::Debug for ResourceManager {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ResourceManager")
            .field("addresses", &self.addresses)
            .finish_non_exhaustive()
    }
}

impl ResourceManager {
    /// Binds every port, and serves from then on. A port of 0 picks a free one.
    pub async fn start(settings: RmSettings) -> Result<Self, Error> {
        settings
            .findings
            .iter()
            .for_each(|finding| tracing::warn!(target: "settings", "{finding}"));
        let (store, stored) = open_store(&settings).map_err(Error::Store)?;
        let client = Port::bind(&settings.client, "yarn.resourcemanager.address").await?;
        let scheduler =
            Port::bind(&settings.scheduler, "yarn.resourcemanager.scheduler.address").await?;
        let tracker =
            Port::bind(&settings.tracker, "yarn.resourcemanager.resource-tracker.address").await?;
        let admin = Port::bind(&settings.admin, "yarn.resourcemanager.admin.address").await?;
        let web = Port::bind(&settings.web, "yarn.resourcemanager.webapp.address").await?;
        let addresses = Addresses {
            client: client.advertised.clone(),
            scheduler: scheduler.advertised.clone(),
            tracker: tracker.advertised.clone(),
            admin: admin.advertised.clone(),
            web: web.advertised.clone(),
        };
        let stop = CancellationToken::new();
        let stop_on_drop = stop.clone().drop_guard();
        let (desk, halt) =
            start_core(Arc::new(settings), (store, stored), &addresses.web, stop.clone());
        let serve = |port: Port, server: ServerBuilder| port.serve(|socket| server.serve(socket));
        let rpc_servers = [
            serve(client, rpc::client_server(&desk))?,
            serve(scheduler, rpc::scheduler_server(&desk))?,
            serve(tracker, rpc::tracker_server(&desk))?,
            serve(admin, rpc::admin_server(&desk))?,
        ];
        let web_server = web.serve(|socket| http::serve(socket, desk))?;
        let Addresses { client, web, .. } = &addresses;
        tracing::info!(target: "resourcemanager", "serving clients on {client}, and http://{web}");
        Ok(Self { addresses, rpc_servers, web_server, halt, stop, _stop_on_drop: stop_on_drop })
    }

    pub fn addresses(&self) -> &Addresses {
        &self.addresses
    }

    /// Ends when the ResourceManager can no longer serve, and says why.
    pub async fn stopped(&self) -> Error {
        let mut halt = self.halt.clone();
        let why = halt.wait_for(Option::is_some).await.ok().and_then(|why| why.clone());
        Error::Halted(why.unwrap_or_else(|| "its runtime is gone".to_owned()))
    }

    /// Closes every port and connection. Containers are their nodes' to end.
    pub async fn shutdown(&self) {
        self.web_server.shutdown().await;
        for server in &self.rpc_servers {
            server.shutdown().await;
        }
        self.stop.cancel();
        self.stopped().await;
    }
}

/// Reads the whole state before any port opens, so nobody is answered by a half-woken daemon.
fn open_store(settings: &RmSettings) -> Result<(Arc<dyn Store>, Snapshot), StoreError> {
    let Some(recovery) = &settings.recovery else {
        return Ok((Arc::new(MemoryStore), Snapshot::default()));
    };
    let rules = ArchiveRules {
        retention: recovery.archive_retention,
        max_applications: recovery.archive_size,
    };
    let Opened { store, snapshot, warnings } = DiskStore::open(&recovery.folder, rules)?;
    tracing::info!(target: "store", "the state is kept in {}", recovery.folder.display());
    warnings.iter().for_each(
        |warning| tracing::warn!(target: "store", "{}", ironwool_model::Escaped(warning)),
    );
    Ok((Arc::new(store), snapshot))
}

/// Frees the store however the event loop ends, be it with the whole runtime.
struct CloseOnDrop(Arc<dyn Store>);

impl Drop for CloseOnDrop {
    fn drop(&mut self) {
        self.0.close();
    }
}

/// Runs the event loop until `stop`. The receiver hears why it has ended.
fn start_core(
    settings: Arc<RmSettings>,
    (store, stored): (Arc<dyn Store>, Snapshot),
    web: &Address,
    stop: CancellationToken,
) -> (Desk, watch::Receiver<Option<String>>) {
    let (event_loop, core) = EventLoop::new(core_config(&settings, web), store.clone(), stored);
    let launcher = MasterLauncher::new(core.clone(), settings.clone());
    let launch = move |master| drop(tokio::spawn(launcher.clone().launch(master)));
    let running = tokio::spawn(stop.run_until_cancelled_owned(event_loop.run(launch)));
    let (halted, halt) = watch::channel(None);
    let closing = CloseOnDrop(store.clone());
    tokio::spawn(async move {
        let ended = running.await;
        drop(closing);
        halted.send_replace(Some(match ended {
            Ok(Some(Err(halt))) => halt.to_string(),
            Ok(_) => "it was shut down".to_owned(),
            Err(bug) => bug.to_string(),
        }));
    });
    (Desk::new(core, store, settings), halt)
}
