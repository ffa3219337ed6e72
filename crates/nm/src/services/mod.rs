//! The node's auxiliary services: Ironwool's own shuffle service, and those that run in a JVM.

mod host;
mod jvm;
mod ledger;
mod shuffle;

use std::collections::BTreeMap;

use bytes::Bytes;
use ironwool_nm_core::{LaunchPlan, Notice};
use ironwool_settings::{JvmSettings, NmSettings};
use tokio_util::sync::CancellationToken;

use self::jvm::Jvm;
use self::shuffle::NativeShuffle;
use crate::Error;
use crate::health::{Disks, Role};
use crate::layout::Layout;
use crate::recovery::Ports;

/// What each service tells its users, by its name.
pub(crate) type Metadata = BTreeMap<String, Bytes>;

#[derive(Debug, Default)]
pub(crate) struct Services {
    shuffle: Option<NativeShuffle>,
    jvm: Option<Jvm>,
    closing: CancellationToken,
}

impl Services {
    /// Blocks until all have started. `notices` tell of what the node's last run has left.
    pub(crate) fn start(
        settings: &NmSettings,
        layout: &Layout,
        ports: &mut Ports,
        notices: Vec<Notice>,
    ) -> Result<Self, Error> {
        let start = |shuffle| NativeShuffle::start(settings, shuffle, ports);
        let shuffle = settings.services.shuffle.as_ref().map(start).transpose()?;
        shuffle.iter().for_each(|it| it.service.set_disks(layout.disks.reachable(Role::Local)));
        // Reducers may be waiting, so this does not wait for the JVM.
        shuffle.iter().for_each(|shuffle| notices.iter().for_each(|notice| shuffle.tell(notice)));
        let start = |jvm| Jvm::start(with_folders(jvm, layout), layout.services_folder(), ports);
        let jvm = settings.services.jvm.clone().map(start).transpose()?;
        if let Some(jvm) = &jvm {
            notices.into_iter().for_each(|notice| jvm.tell(notice));
        }
        Ok(Self { shuffle, jvm, closing: CancellationToken::new() })
    }

    pub(crate) fn metadata(&self) -> Metadata {
        let native = self.shuffle.iter().flat_map(NativeShuffle::metadata);
        native.chain(self.jvm.iter().flat_map(Jvm::metadata)).collect()
    }

    pub(crate) fn shuffle_traffic(&self) -> Option<ironwool_shuffle::Traffic> {
        self.shuffle.as_ref().map(|shuffle| shuffle.service.traffic())
    }

    /// Keeps the shuffle service off the disks that have failed, for as long as it is awaited.
    pub(crate) async fn follow(&self, disks: &Disks) {
        let Some(NativeShuffle { service, .. }) = &self.shuffle else { return };
        let (mut findings, mut hangs) = (disks.subscribe(), disks.hangs());
        loop {
            service.set_disks(disks.reachable(Role::Local));
            if std::mem::replace(&mut hangs, disks.hangs()) != hangs
                && let Err(error) = service.renew_threads()
            {
                tracing::error!("the shuffle service may wait for the disk that hangs: {error}");
            }
            if findings.changed().await.is_err() {
                return;
            }
        }
    }

    /// Never waits.
    pub(crate) fn tell(&self, notice: Notice) {
        if let Some(shuffle) = &self.shuffle {
            shuffle.tell(&notice);
        }
        if let Some(jvm) = &self.jvm {
            jvm.tell(notice);
        }
    }

    /// Waits, for a bounded time, until the services for which a container has data have heard of it.
    pub(crate) async fn ready_for(&self, plan: &LaunchPlan) {
        if let Some(jvm) = &self.jvm
            && plan.launch.service_data.keys().any(|name| jvm.runs(name))
            && self.closing.run_until_cancelled(jvm.catch_up()).await == Some(false)
        {
            tracing::warn!("{} starts although the Java services do not answer", plan.container);
        }
    }

    /// Ends all such waits. The services go on until the containers are gone.
    pub(crate) fn begin_shutdown(&self) {
        self.closing.cancel();
    }

    pub(crate) async fn shut_down(&self) {
        if let Some(jvm) = &self.jvm {
            jvm.shut_down().await;
        }
    }
}

/// Services must find the folders where the node has them, whatever Hadoop's defaults say.
fn with_folders(mut settings: JvmSettings, layout: &Layout) -> JvmSettings {
    let list =
        |role| Vec::from_iter(layout.disks.all(role).map(|disk| disk.to_string_lossy())).join(",");
    settings.properties.extend([
        ("yarn.nodemanager.local-dirs".to_owned(), list(Role::Local)),
        ("yarn.nodemanager.log-dirs".to_owned(), list(Role::Logs)),
    ]);
    settings
}
