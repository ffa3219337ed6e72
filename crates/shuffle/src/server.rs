//! The listener, and the limit on connections.

use std::io;
use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use ironwool_model::ApplicationId;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::Semaphore;

use crate::connection::Connection;
use crate::jobs::Jobs;
use crate::outputs::Outputs;
use crate::traffic::Meter;
use crate::{InvalidServiceData, Job, Traffic};

/// How many connections past the limit are being turned away at once. More wait to be accepted.
const MAX_REFUSALS: usize = 256;
/// Accepting fails at once, and again, while the process is out of descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// How the service behaves.
#[derive(Clone, Debug)]
pub struct Config {
    /// The node's local folders, each of which has a `usercache`.
    pub local_dirs: Vec<PathBuf>,
    /// Whether connections stay open even if the request does not ask for that.
    pub keep_alive: bool,
    /// How long such a connection may wait for its next request.
    pub keep_alive_timeout: Duration,
    /// How long a peer may take over a request, or take nothing of a reply.
    pub stall_timeout: Duration,
    /// Connections past this many get 429.
    pub max_connections: usize,
    /// How many connections the kernel holds until they are accepted.
    pub backlog: i32,
    /// How many threads read and send.
    pub threads: usize,
    /// The most memory that cached index files take.
    pub index_cache_bytes: usize,
    /// With it, only TLS is served.
    pub tls: Option<ironwool_tls::Acceptor>,
}

/// What all connections use.
#[derive(Debug)]
pub(crate) struct Shared {
    pub(crate) config: Config,
    pub(crate) port: u16,
    pub(crate) jobs: Jobs,
    pub(crate) outputs: Outputs,
    pub(crate) meter: Meter,
}

/// A running service. Dropping it closes the port and every connection.
#[derive(Debug)]
pub struct Shuffle {
    shared: Arc<Shared>,
    listener: TcpListener,
    runtime: Mutex<Option<Runtime>>,
}

impl Shuffle {
    /// Serves on a bound socket.
    pub fn serve(listener: TcpListener, config: Config) -> io::Result<Self> {
        listener.set_nonblocking(true)?;
        rustix::net::listen(&listener, config.backlog)?;
        let port = listener.local_addr()?.port();
        let outputs = Outputs::new(config.local_dirs.clone(), config.index_cache_bytes);
        let shared = Arc::new(Shared {
            config,
            port,
            jobs: Jobs::default(),
            outputs,
            meter: Meter::default(),
        });
        let shuffle = Self { shared, listener, runtime: Mutex::default() };
        shuffle.renew_threads()?;
        Ok(shuffle)
    }

    /// Looks for outputs in these of the local folders only.
    pub fn set_disks(&self, disks: Vec<PathBuf>) {
        self.shared.outputs.set_disks(disks);
    }

    /// Serves on with new threads, since the old ones may all wait for a disk that hangs. Their
    /// connections are closed, and reducers try again.
    pub fn renew_threads(&self) -> io::Result<()> {
        let (listener, threads) = (self.listener.try_clone()?, self.shared.config.threads.max(1));
        let mut builder = Builder::new_multi_thread();
        let runtime =
            builder.worker_threads(threads).thread_name("shuffle").enable_all().build()?;
        let handle = runtime.handle().clone();
        self.replace_runtime(Some(runtime));
        let _inside = handle.enter();
        handle.spawn(accept(tokio::net::TcpListener::from_std(listener)?, self.shared.clone()));
        Ok(())
    }

    fn replace_runtime(&self, new: Option<Runtime>) {
        let mut runtime = self.runtime.lock().unwrap_or_else(PoisonError::into_inner);
        // The owner may be a task, which must not wait for a thread that waits for a disk.
        if let Some(old) = std::mem::replace(&mut *runtime, new) {
            old.shutdown_background();
        }
    }

    /// The port that it listens on.
    pub fn port(&self) -> u16 {
        self.shared.port
    }

    /// What it has done so far.
    pub fn traffic(&self) -> Traffic {
        self.shared.meter.read()
    }

    /// What masters and tasks are told: the port, and then the zeros that Apache's has.
    pub fn metadata(&self) -> [u8; 32] {
        let mut metadata = [0; 32];
        metadata[2..4].copy_from_slice(&self.port().to_be_bytes());
        metadata
    }

    /// Serves a job's outputs to those who know the secret in `service_data`, which is a token.
    /// It replaces any earlier secret of the job.
    pub fn add_job(&self, job: Job, service_data: &[u8]) -> Result<(), InvalidServiceData> {
        self.shared.jobs.add(job, service_data)
    }

    /// Forgets a job's secret and its cached index files.
    pub fn remove_job(&self, application: ApplicationId) {
        if self.shared.jobs.remove(application) {
            self.shared.outputs.forget(application);
        }
    }
}

impl Drop for Shuffle {
    fn drop(&mut self) {
        self.replace_runtime(None);
    }
}

async fn accept(listener: tokio::net::TcpListener, shared: Arc<Shared>) {
    let places = shared.config.max_connections.min(Semaphore::MAX_PERMITS);
    let places = Arc::new(Semaphore::new(places));
    let refusals = Arc::new(Semaphore::new(MAX_REFUSALS));
    while let Ok(refusal) = refusals.clone().acquire_owned().await {
        let (socket, peer) = match listener.accept().await {
            Ok(accepted) => accepted,
            Err(error) => {
                tracing::warn!("the shuffle service cannot accept a connection: {error}");
                tokio::time::sleep(ACCEPT_PAUSE).await;
                continue;
            }
        };
        match places.clone().try_acquire_owned() {
            Ok(place) => tokio::spawn(Connection::serve(socket, peer, shared.clone(), place)),
            Err(_) => tokio::spawn(Connection::turn_away(socket, shared.clone(), refusal)),
        };
    }
}
