//! Starts the daemon's parts, and takes them down in order.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use ironwool_hadoop_rpc::{Limits, Server};
use ironwool_model::NodeId;
use ironwool_nm_core::Config;
use ironwool_settings::{Address, Listener, NmSettings};
use ironwool_wire::ContainerService;
use tokio::net::TcpListener;
use tokio::sync::{Notify, watch};
use tokio::time::timeout;
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::AbortOnDropHandle;

use crate::Error;
use crate::aggregation::{self, Leftover, Uploader};
use crate::disks::{self, Claim};
use crate::driver::{Core, Driver, Workers};
use crate::handle::NodeHandle;
use crate::janitor::Janitor;
use crate::launch::{NodeEnvironment, Preparer};
use crate::localizer::Localizer;
use crate::processes::{LauncherEnd, Processes};
use crate::service::Service;
use crate::services::Services;
use crate::tracker::Tracker;

const RPC_KEY: &str = "yarn.nodemanager.address";
const WEB_KEY: &str = "yarn.nodemanager.webapp.address";

/// How long a shutdown waits for each of: killed processes, the ResourceManager, and the launcher.
const SHUTDOWN_PATIENCE: Duration = Duration::from_secs(10);
/// How long it waits for uploads of logs. The next start takes up the rest.
const UPLOAD_PATIENCE: Duration = Duration::from_secs(30);
/// How long it waits for deletions. The next start clears away the rest.
const DELETION_PATIENCE: Duration = Duration::from_secs(60);

/// A running NodeManager. Dropping it begins a shutdown.
#[derive(Debug)]
pub struct NodeManager {
    id: NodeId,
    web_address: Address,
    joined: watch::Receiver<bool>,
    outcome: watch::Receiver<Option<Result<(), Error>>>,
    stop: DropGuard,
}

impl NodeManager {
    /// Takes over the folders, starts the launcher and listens. Registration goes on behind it.
    ///
    /// `program` is the binary that has the subcommands `launcher`, `localizer` and `uploader`.
    pub async fn start(settings: NmSettings, program: impl AsRef<Path>) -> Result<Self, Error> {
        let (rpc, rpc_port) = bind(RPC_KEY, &settings.rpc_listener).await?;
        let (web, web_port) = bind(WEB_KEY, &settings.web_listener).await?;
        let id = NodeId::new(settings.rpc_listener.advertised(rpc_port).host, rpc_port);
        let web_address = settings.web_listener.advertised(web_port);

        let settings = Arc::new(settings);
        let (core, inbox) = Core::new();
        let (workers, launcher, claim) = {
            let environment = NodeEnvironment::new(&settings, id.clone(), web_port);
            let (program, settings, core) =
                (program.as_ref().to_owned(), settings.clone(), core.clone());
            let id = id.clone();
            let hire = move || hire_workers(&program, &settings, environment, &id, &core);
            tokio::task::spawn_blocking(hire).await.map_err(|_| Error::Crashed)??
        };
        let (janitor, news) = (workers.janitor.clone(), workers.news.clone());
        let services = workers.preparer.environment.services.clone();
        let uploader = workers.uploader.clone();
        let driver = Driver::new(config(&settings, id.clone(), web_port), core.clone(), workers);
        let driver = AbortOnDropHandle::new(tokio::spawn(driver.run(inbox)));

        let (has_joined, joined) = watch::channel(false);
        let started = SystemTime::now().into();
        let handle = NodeHandle {
            id: id.clone(),
            started,
            settings: settings.clone(),
            core: core.clone(),
            uploader,
        };
        let parts = Parts {
            rpc: serve_rpc(rpc, &settings, Service::new(core.clone(), services.clone(), &id))?,
            web: crate::http::serve(web, handle)
                .map_err(cannot_listen(WEB_KEY, &settings.web_listener))?,
            tracker: Tracker::new(id.clone(), &settings, core.clone(), news, has_joined),
            sigkill_delay: settings.sigkill_delay,
            core,
            driver,
            launcher,
            services,
            janitor,
            _claim: claim,
        };
        let (stop, (ended, outcome)) = (CancellationToken::new(), watch::channel(None));
        let stop_requested = stop.clone();
        tokio::spawn(async move { ended.send(Some(parts.run(stop_requested).await)) });
        Ok(Self { id, web_address, joined, outcome, stop: stop.drop_guard() })
    }

    /// The node's id, which is also the address at which it takes container calls.
    pub fn id(&self) -> &NodeId {
        &self.id
    }

    /// The address of its web server.
    pub fn web_address(&self) -> &Address {
        &self.web_address
    }

    /// Waits until the ResourceManager has answered the first heartbeat, and so grants room here.
    pub async fn registered(&self) -> Result<(), Error> {
        let joined = self.joined.clone().wait_for(|joined| *joined).await.is_ok();
        if joined { Ok(()) } else { Err(self.stopped().await) }
    }

    /// Waits until an error has ended the daemon and it has cleaned up. A shutdown is no error, and
    /// leaves this waiting.
    pub async fn stopped(&self) -> Error {
        match self.outcome().await {
            Err(error) => error,
            Ok(()) => std::future::pending().await,
        }
    }

    /// Kills the containers, uploads their logs if the site says so, reports, unregisters, and
    /// deletes all but the logs that are not uploaded.
    pub async fn shutdown(&self) {
        self.stop.token().cancel();
        let _ = self.outcome().await;
    }

    async fn outcome(&self) -> Result<(), Error> {
        let mut outcome = self.outcome.clone();
        let ended = outcome.wait_for(Option::is_some).await.ok().and_then(|ended| ended.clone());
        ended.unwrap_or(Err(Error::Crashed))
    }
}

struct Parts {
    core: Core,
    driver: AbortOnDropHandle<()>,
    tracker: Tracker,
    rpc: Server,
    web: ironwool_web::Server,
    launcher: LauncherEnd,
    services: Arc<Services>,
    janitor: Janitor,
    sigkill_delay: Duration,
    _claim: Claim,
}

impl Parts {
    async fn run(mut self, stop: CancellationToken) -> Result<(), Error> {
        let outcome = tokio::select! {
            () = stop.cancelled() => Ok(()),
            error = self.tracker.run() => Err(error),
            _ = &mut self.driver => Err(Error::Crashed),
            end = &mut self.launcher => Err(match end {
                Ok(Err(error)) => error.into(),
                Ok(Ok(())) | Err(_) => Error::LauncherEnded,
            }),
        };
        self.services.begin_shutdown();
        // Without a launcher no end would be heard of. The ResourceManager then reports the
        // containers as lost with their node.
        let has_launcher = !self.launcher.is_terminated();
        let patience = self.sigkill_delay.saturating_add(SHUTDOWN_PATIENCE);
        if has_launcher && timeout(patience, self.core.shut_down()).await.is_err() {
            tracing::warn!("some killed containers have not ended after {patience:?}");
        }
        let uploads = self.core.wait_until(|node| !node.has_logs_to_upload());
        if has_launcher && timeout(UPLOAD_PATIENCE, uploads).await.is_err() {
            tracing::warn!("some logs are not uploaded after {UPLOAD_PATIENCE:?}, and stay here");
        }
        match timeout(SHUTDOWN_PATIENCE, self.tracker.take_leave()).await {
            Ok(Ok(())) => {}
            Ok(Err(error)) => tracing::warn!("cannot unregister: {error}"),
            Err(_) => tracing::warn!("cannot unregister: the ResourceManager does not answer"),
        }
        tokio::join!(self.rpc.shutdown(), self.web.shutdown(), self.services.shut_down());
        // The driver holds the link that keeps the launcher alive.
        drop(self.driver);
        if has_launcher {
            let _ = timeout(SHUTDOWN_PATIENCE, self.launcher).await;
        }
        let _ = timeout(DELETION_PATIENCE, self.janitor.catch_up()).await;
        outcome
    }
}

async fn bind(key: &'static str, listener: &Listener) -> Result<(TcpListener, u16), Error> {
    let socket = TcpListener::bind(listener.bind.to_string()).await;
    let bound = socket.and_then(|socket| socket.local_addr().map(|local| (socket, local.port())));
    bound.map_err(cannot_listen(key, listener))
}

fn hire_workers(
    program: &Path,
    settings: &NmSettings,
    mut environment: NodeEnvironment,
    id: &NodeId,
    core: &Core,
) -> Result<(Workers, LauncherEnd, Claim), Error> {
    let (layout, mut claim) = disks::claim(settings)?;
    let layout = Arc::new(layout);
    let janitor = Janitor::start()?;
    if settings.delete_delay.is_some() {
        janitor.remove(std::mem::take(&mut claim.trash));
    }
    let localizer = Arc::new(Localizer::new(program, settings, layout.clone()));
    environment.services = Arc::new(Services::start(settings, &layout)?);
    let uploader = Uploader::new(program, settings, id, &layout)?;
    if let Some(uploader) = uploader.clone().filter(|_| !claim.shares_logs) {
        let leftovers = Leftover::find(&layout.log_disks);
        let janitor = settings.delete_delay.map(|_| janitor.clone());
        let catch_up = async move { uploader.catch_up(leftovers, janitor).await };
        tokio::spawn(core.clone().while_it_runs(catch_up));
    }
    let preparer = Arc::new(Preparer { layout, environment });
    let (processes, launcher) = Processes::start(program, settings, &preparer, core)?;
    let news = Arc::new(Notify::new());
    Ok((Workers { preparer, localizer, uploader, processes, janitor, news }, launcher, claim))
}

fn config(settings: &NmSettings, id: NodeId, http_port: u16) -> Config {
    Config {
        id,
        http_port,
        capacity: settings.capacity.clone(),
        opportunistic_queue_length: settings.opportunistic_queue_length,
        cache_target_bytes: settings.cache_target_bytes,
        downloads_per_application: settings.fetch_threads,
        diagnostics_limit_bytes: settings.diagnostics_limit_chars,
        retry_minimum_interval: settings.retry_minimum_interval,
        delete_delay: settings.delete_delay,
        log_retention: settings.log_retention,
        aggregation: settings.aggregation.as_ref().map(aggregation::config),
        aux_services: settings.services.names().cloned().collect(),
    }
}

fn serve_rpc(
    socket: TcpListener,
    settings: &NmSettings,
    service: Service,
) -> Result<Server, Error> {
    let defaults = Limits::default();
    let limits = Limits {
        max_frame_bytes: settings.rpc.max_frame_bytes,
        max_connections: settings.rpc.max_connections.unwrap_or(defaults.max_connections),
        idle_timeout: settings.rpc.idle_timeout,
        ..defaults
    };
    let service = Arc::new(service);
    let server = Server::builder().allow_tokens(service.clone()).limits(limits);
    let server = server.protocol(service.into_protocol()).serve(socket);
    server.map_err(cannot_listen(RPC_KEY, &settings.rpc_listener))
}

fn cannot_listen(
    key: &'static str,
    listener: &Listener,
) -> impl FnOnce(io::Error) -> Error + use<> {
    let address = listener.bind.to_string();
    move |cause| Error::Listen { key, address, cause: cause.into() }
}
