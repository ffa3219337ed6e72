//! Keeps the JVM of the Java services running, from a thread of its own.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::thread;
use std::time::Duration;

use bytes::Bytes;
use ironwool_nm_core::Notice;
use ironwool_settings::{JavaService, JvmSettings};
use tokio::sync::{Notify, oneshot};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::Metadata;
use super::host::{Fault, Host};
use super::ledger::{Entry, Ledger};
use crate::Error;
use crate::layout::{self, PRIVATE_MODE};
use crate::recovery::Ports;

const PING_INTERVAL: Duration = Duration::from_secs(1);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
/// The longest pause before a restart. A run that lasts as long makes the next pause short again.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// How long services have to stop, and then how long the killed process has to go.
const STOP_PATIENCE: Duration = Duration::from_secs(10);

/// The node's side. Dropping it stops the JVM.
#[derive(Debug)]
pub(super) struct Jvm {
    shared: Arc<Shared>,
    stop: DropGuard,
    gone: CancellationToken,
}

#[derive(Debug)]
struct Shared {
    settings: JvmSettings,
    ledger: Mutex<Ledger>,
    news: Notify,
    metadata: Mutex<Metadata>,
    /// The ports that each service chose, by their keys, which it gets at every restart.
    ports: Mutex<BTreeMap<String, BTreeMap<String, u16>>>,
}

impl Jvm {
    /// Blocks until the services run. A first start that fails is an error, and is not repeated.
    pub(super) fn start(
        settings: JvmSettings,
        folder: PathBuf,
        ports: &mut Ports,
    ) -> Result<Self, Error> {
        let is_left_open =
            |key: &str| settings.properties.get(key).is_some_and(|port| port.trim() == "0");
        let needed = |JavaService { name, .. }: &JavaService| {
            let prefix = format!("{name}/");
            let needed = ports.needed(&prefix).filter(|(key, _)| is_left_open(key));
            (name.clone(), needed.map(|(key, port)| (key.to_owned(), port)).collect())
        };
        let needed = Mutex::new(settings.services.iter().map(needed).collect());
        let (ledger, news, metadata) = Default::default();
        let shared = Arc::new(Shared { settings, ledger, news, metadata, ports: needed });
        let (stop, gone) = (CancellationToken::new(), CancellationToken::new());
        let supervisor = Supervisor { shared: shared.clone(), folder, stop: stop.clone() };
        let ((started, first_start), going) = (mpsc::channel(), gone.clone().drop_guard());
        let supervise = move || {
            let _going = going;
            match tokio::runtime::Builder::new_current_thread().enable_all().build() {
                Ok(runtime) => runtime.block_on(supervisor.run(started)),
                Err(cause) => drop(started.send(Err(cause.into()))),
            }
        };
        thread::Builder::new()
            .name("service-jvm".into())
            .spawn(supervise)
            .map_err(Error::thread)?;
        first_start.recv().map_err(|_| Error::Crashed)?.map_err(|fault| Error::Setting {
            key: "yarn.nodemanager.aux-services",
            why: format!("the JVM of the Java services did not start: {fault}"),
        })?;
        for (name, chosen) in &*lock(&shared.ports) {
            chosen.iter().for_each(|(key, port)| ports.note(format!("{name}/{key}"), *port));
        }
        Ok(Self { shared, stop: stop.drop_guard(), gone })
    }

    pub(super) fn runs(&self, name: &str) -> bool {
        self.shared.settings.services.iter().any(|service| service.name == name)
    }

    pub(super) fn metadata(&self) -> Metadata {
        lock(&self.shared.metadata).clone()
    }

    pub(super) fn tell(&self, notice: Notice) {
        if matches!(&notice, Notice::ServiceData { service, .. } if !self.runs(service)) {
            return;
        }
        lock(&self.shared.ledger).note(notice);
        self.shared.news.notify_one();
    }

    /// Whether the services have heard all that was told so far. The wait is bounded.
    pub(super) async fn catch_up(&self) -> bool {
        let (waiter, heard) = oneshot::channel();
        lock(&self.shared.ledger).push(Entry::Waiter(waiter));
        self.shared.news.notify_one();
        matches!(timeout(self.shared.settings.launch_wait, heard).await, Ok(Ok(())))
    }

    pub(super) async fn shut_down(&self) {
        self.stop.token().cancel();
        self.gone.cancelled().await;
    }
}

struct Supervisor {
    shared: Arc<Shared>,
    folder: PathBuf,
    stop: CancellationToken,
}

impl Supervisor {
    async fn run(mut self, started: mpsc::Sender<Result<(), Fault>>) {
        let (stop, mut pause) = (self.stop.clone(), Duration::ZERO);
        let mut launched = match self.launch().await {
            Ok(host) => Ok(host),
            Err(fault) => return drop(started.send(Err(fault))),
        };
        let _ = started.send(Ok(()));
        loop {
            let began = Instant::now();
            let outcome = match launched {
                Ok(host) => self.use_until_stopped(host).await,
                Err(fault) => Err(fault),
            };
            let Err(fault) = outcome else { return };
            pause = next_pause(pause, began.elapsed());
            tracing::warn!("the JVM of the Java services starts again in {pause:?}: {fault}");
            let again = async {
                sleep(pause).await;
                self.launch().await
            };
            let Some(outcome) = stop.run_until_cancelled(again).await else { return };
            launched = outcome;
        }
    }

    async fn launch(&mut self) -> Result<Host, Fault> {
        let settings = &self.shared.settings;
        for service in &settings.services {
            layout::make_folder(&self.folder.join(&service.name), &[PRIVATE_MODE; 3])?;
        }
        let (mut host, patience) = (Host::spawn(settings, &self.folder)?, settings.start_timeout);
        if let Err(fault) = within(patience, self.start_services(&mut host)).await {
            host.kill(STOP_PATIENCE).await;
            return Err(fault);
        }
        lock(&self.shared.ledger).replay();
        Ok(host)
    }

    async fn start_services(&mut self, host: &mut Host) -> Result<(), Fault> {
        let shared = self.shared.clone();
        for (key, value) in &shared.settings.properties {
            host.ask("set", &[key, value]).await?;
        }
        for service in &shared.settings.services {
            let name = &service.name;
            let metadata = self.start_service(host, service).await;
            let metadata = metadata.map_err(|fault| Fault::Reported(format!("{name}: {fault}")))?;
            if let Some(new) = metadata
                && lock(&shared.metadata)
                    .insert(name.clone(), new.clone())
                    .is_some_and(|old| old != new)
            {
                tracing::warn!("{name} has new metadata, which running applications do not know");
            }
            tracing::info!("the auxiliary service {name} has started");
        }
        Ok(())
    }

    async fn start_service(
        &mut self,
        host: &mut Host,
        service: &JavaService,
    ) -> Result<Option<Bytes>, Fault> {
        let JavaService { name, class, classpath, system_classes } = service.clone();
        let recovery = self.folder.join(&name).display().to_string();
        let ports = lock(&self.shared.ports).get(&name).cloned().unwrap_or_default();
        let mut words =
            vec![name, class, classpath.unwrap_or_default(), system_classes.join(","), recovery];
        words.extend(ports.into_iter().flat_map(|(key, port)| [key, port.to_string()]));
        let answer = host.ask("start", &words).await?;
        let [presence, metadata, chosen @ ..] = answer.as_slice() else {
            return Err(Fault::Garbled);
        };
        // A key that is still 0 is another service's.
        let chosen = chosen.as_chunks().0.iter().filter_map(|[key, port]| {
            let port = str::from_utf8(port).ok()?.parse().ok().filter(|port| *port != 0)?;
            Some((String::from_utf8(key.clone()).ok()?, port))
        });
        lock(&self.shared.ports).entry(service.name.clone()).or_default().extend(chosen);
        Ok((presence == b"present").then(|| Bytes::copy_from_slice(metadata)))
    }

    async fn use_until_stopped(&self, mut host: Host) -> Result<(), Fault> {
        let overdue = async {
            self.stop.cancelled().await;
            sleep(STOP_PATIENCE).await;
        };
        let outcome = tokio::select! {
            outcome = self.relay(&mut host) => outcome,
            () = overdue => Ok(()),
        };
        host.kill(STOP_PATIENCE).await;
        outcome
    }

    /// Tells the host the news, and pings it, until the node stops and there is no news left.
    async fn relay(&self, host: &mut Host) -> Result<(), Fault> {
        let Shared { settings, ledger, news, .. } = &*self.shared;
        let mut next_ping = Instant::now();
        loop {
            if next_ping <= Instant::now() {
                within(settings.answer_timeout, host.ask("ping", &[""; 0])).await?;
                next_ping = Instant::now() + PING_INTERVAL;
            }
            let next = lock(ledger).next();
            if let Some(entry) = next {
                self.deliver(host, entry).await?;
                continue;
            }
            tokio::select! {
                biased;
                fault = host.ended() => return Err(fault),
                () = news.notified() => {}
                () = self.stop.cancelled() => break,
                () = tokio::time::sleep_until(next_ping) => {}
            }
        }
        host.stop().await;
        Ok(())
    }

    async fn deliver(&self, host: &mut Host, entry: Entry) -> Result<(), Fault> {
        let (verb, words) = entry.request();
        let answer = within(self.shared.settings.answer_timeout, host.ask(verb, &words)).await;
        match (&answer, entry) {
            (Ok(_), Entry::Waiter(waiter)) => drop(waiter.send(())),
            (Ok(_), _) => {}
            (Err(_), entry) => lock(&self.shared.ledger).take_back(entry),
        }
        answer.map(drop)
    }
}

fn next_pause(last: Duration, run: Duration) -> Duration {
    if run >= LONGEST_PAUSE { FIRST_PAUSE } else { (2 * last).clamp(FIRST_PAUSE, LONGEST_PAUSE) }
}

async fn within<T>(
    patience: Duration,
    work: impl Future<Output = Result<T, Fault>>,
) -> Result<T, Fault> {
    timeout(patience, work).await.unwrap_or(Err(Fault::Silent(patience)))
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests;
