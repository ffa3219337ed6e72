//! Starts the daemon's parts, and takes them down in order.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use ironwool_access::{Account, Gate};
use ironwool_hadoop_rpc::{Served, Server};
use ironwool_model::NodeId;
use ironwool_settings::{Address, Listener, NmSettings};
use ironwool_wire::ContainerService;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::spawn_blocking;
use tokio::time::timeout;
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::AbortOnDropHandle;

use crate::Error;
use crate::claim::Claim;
use crate::driver::{Core, Workers};
use crate::handle::NodeHandle;
use crate::health::Health;
use crate::janitor::Janitor;
use crate::layout::Layout;
use crate::monitoring::Watched;
use crate::processes::LauncherEnd;
use crate::recovery::supervisors;
use crate::rpc::Service;
use crate::services::Services;
use crate::startup::{self, RPC_KEY, Ready};
use crate::tracker::Tracker;

/// How long a shutdown waits for each of: killed processes, the ResourceManager, and the launcher.
const SHUTDOWN_PATIENCE: Duration = Duration::from_secs(10);
/// How long one that leaves the containers waits for HTTP replies. Followed logs would never end.
const REPLY_PATIENCE: Duration = Duration::from_millis(100);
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
    /// Takes over the folders and the last run's containers, starts the launcher and listens. Registration goes on behind it.
    ///
    /// `program` is the binary that has the [hidden subcommands](crate). With
    /// `LinuxContainerExecutor`, this whole process gives up root here.
    pub async fn start(mut settings: NmSettings, program: impl AsRef<Path>) -> Result<Self, Error> {
        let account = Account::of_node(&mut settings).await?;
        let settings = Arc::new(settings);
        let web_security = ironwool_web::Security::prepare(&settings.http).await?;
        let (core, inbox) = Core::new();
        let Ready { id, web_address, rpc, web, driver, effects, launcher, claim } = {
            let (program, settings, core) =
                (program.as_ref().to_owned(), settings.clone(), core.clone());
            let get_ready = move || startup::get_ready(&program, &settings, &core);
            spawn_blocking(get_ready).await.map_err(|_| Error::Crashed)??
        };
        account.check_keytab()?;
        let Workers { preparer, uploader, janitor, news, .. } = driver.workers();
        let (uploader, janitor, news) = (uploader.clone(), janitor.clone(), news.clone());
        let (layout, services) = (preparer.layout.clone(), preparer.environment.services.clone());
        let monitor = driver.meter.monitor.clone();
        let driver = AbortOnDropHandle::new(tokio::spawn(driver.run(effects, inbox)));

        let (has_joined, joined) = watch::channel(false);
        let started = SystemTime::now().into();
        let handle = NodeHandle {
            id: id.clone(),
            started,
            settings: settings.clone(),
            core: core.clone(),
            disks: layout.disks.clone(),
            uploader,
        };
        let observer = monitor.rpc_observer("containers", id.port);
        let watched = Watched {
            core: core.clone(),
            services: services.clone(),
            disks: layout.disks.clone(),
            joined: joined.clone(),
        };
        let monitoring = ironwool_monitoring::routes(watched, monitor, &settings.monitoring);
        let parts = Parts {
            rpc: serve_rpc(
                rpc,
                &settings,
                &account,
                Service::new(core.clone(), services.clone(), janitor.clone(), &id),
                observer,
            )?,
            web: TcpListener::from_std(web)
                .and_then(|web| crate::http::serve(web, web_security, handle, monitoring))
                .map_err(cannot_listen(settings.http.address_key, &settings.web_listener))?,
            health: Health::start(
                &settings.health,
                &layout,
                services.clone(),
                &claim,
                &core,
                news.clone(),
            ),
            tracker: Tracker::new(id.clone(), &settings, account, core.clone(), news, has_joined),
            settings,
            layout,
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
    /// deletes all but the logs that are not uploaded. A supervised node does none of that: its
    /// containers run on, and the process should exit so that the next can adopt them.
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
    health: Health,
    rpc: Server,
    web: ironwool_web::Server,
    launcher: LauncherEnd,
    services: Arc<Services>,
    janitor: Janitor,
    settings: Arc<NmSettings>,
    layout: Arc<Layout>,
    _claim: Claim,
}

impl Parts {
    async fn run(mut self, stop: CancellationToken) -> Result<(), Error> {
        let tracking = async {
            self.health.first_verdict().await;
            self.tracker.run().await
        };
        let outcome = tokio::select! {
            () = stop.cancelled() => Ok(()),
            error = tracking => Err(error),
            () = self.layout.users.lost() => Err(Error::UsherEnded),
            _ = &mut self.driver => Err(Error::Crashed),
            end = &mut self.launcher => Err(match end {
                Ok(Err(error)) => error.into(),
                Ok(Ok(())) | Err(_) => Error::LauncherEnded,
            }),
        };
        self.services.begin_shutdown();
        if self.leaves_containers(&outcome) {
            // Callers must find the node gone, which they outwait, and not hear that it has stopped.
            let web = timeout(REPLY_PATIENCE, self.web.shutdown());
            let _ = tokio::join!(self.rpc.shutdown(), web, self.services.shut_down());
            tracing::info!("the containers run on, for the next start to adopt");
        } else {
            self.end_containers().await;
        }
        outcome
    }

    /// A failure of the daemon itself counts as a crash, which must cost no container.
    fn leaves_containers(&self, outcome: &Result<(), Error>) -> bool {
        self.settings.recovery.as_ref().is_some_and(|recovery| match outcome {
            Err(Error::Launcher(_) | Error::LauncherEnded | Error::UsherEnded | Error::Crashed) => {
                true
            }
            Err(Error::Dismissed(_) | Error::TurnedAway(_)) => false,
            Ok(()) | Err(_) => recovery.is_supervised,
        })
    }

    async fn end_containers(mut self) {
        // Without a launcher no end would be heard of. The ResourceManager then reports the
        // containers as lost with their node.
        let has_launcher = !self.launcher.is_terminated();
        if !has_launcher {
            let layout = self.layout.clone();
            let _ = spawn_blocking(move || supervisors::end_all(&layout)).await;
        }
        let patience = self.settings.sigkill_delay.saturating_add(SHUTDOWN_PATIENCE);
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
    }
}

fn serve_rpc(
    socket: std::net::TcpListener,
    settings: &NmSettings,
    account: &Account,
    service: Service,
    observer: impl Fn(Served) + Send + Sync + 'static,
) -> Result<Server, Error> {
    let service = Arc::new(service);
    let server =
        Gate::new(&settings.access).rpc_server(&settings.rpc).allow_tokens(service.clone());
    let server = account.protect(server).protocol(service.into_protocol()).observe(observer);
    let server = TcpListener::from_std(socket).and_then(|socket| server.serve(socket));
    server.map_err(cannot_listen(RPC_KEY, &settings.rpc_listener))
}

fn cannot_listen(
    key: &'static str,
    listener: &Listener,
) -> impl FnOnce(io::Error) -> Error + use<> {
    let address = listener.bind.to_string();
    move |cause| Error::Listen { key, address, cause: cause.into() }
}
