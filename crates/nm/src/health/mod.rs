//! Whether the node is fit to run containers: its disks, and the site's scripts.

mod conditions;
mod probe;
mod script;
mod space;
mod watcher;

use std::sync::Arc;

use ironwool_model::Escaped;
use ironwool_settings::{HealthScript, HealthSettings};
use tokio::sync::{Notify, watch};
use tokio::task::JoinSet;

pub(crate) use self::conditions::{Condition, Disks, Role};
pub(crate) use self::watcher::{all_at_once, check_at_start};
use crate::claim::Claim;
use crate::driver::Core;
use crate::layout::Layout;
use crate::services::Services;

/// What each script has last found wrong. The outer `None` is a script that has yet to run.
type Complaints = Vec<Option<Option<String>>>;

/// All checks. They end when it is dropped.
pub(crate) struct Health {
    _tasks: JoinSet<()>,
    has_verdict: watch::Receiver<bool>,
}

impl Health {
    /// `news` asks for a heartbeat.
    pub(crate) fn start(
        settings: &HealthSettings,
        layout: &Arc<Layout>,
        services: Arc<Services>,
        claim: &Claim,
        core: &Core,
        news: Arc<Notify>,
    ) -> Self {
        let mut tasks = JoinSet::new();
        if let Some(checks) = settings.disks {
            for disk in 0..layout.disks.paths().len() {
                tasks.spawn(watcher::Watcher::new(disk, checks, layout, claim).run());
            }
            let disks = layout.disks.clone();
            tasks.spawn(async move { services.follow(&disks).await });
        }
        tasks.spawn(space::enforce(settings.space, layout.clone(), core.clone()));
        let complaints = watch::Sender::new(vec![None; settings.scripts.len()]);
        for (index, script) in settings.scripts.iter().enumerate() {
            tasks.spawn(repeat(script.clone(), index, complaints.clone()));
        }
        let (judged, has_verdict) = watch::channel(false);
        if settings.disks.is_none() && settings.scripts.is_empty() {
            judged.send_replace(true);
        } else {
            let (disks, core, settings) = (layout.disks.clone(), core.clone(), settings.clone());
            tasks.spawn(Judge { settings, disks, complaints, core, news, judged }.run());
        }
        Self { _tasks: tasks, has_verdict }
    }

    /// Waits until the core has the health that the node is to register with.
    pub(crate) async fn first_verdict(&mut self) {
        let _ = self.has_verdict.wait_for(|has| *has).await;
    }
}

async fn repeat(script: HealthScript, index: usize, complaints: watch::Sender<Complaints>) {
    let (interval, mut checker) = (script.interval, script::Checker::new(script));
    loop {
        let complaint = checker.check().await;
        complaints.send_modify(|all| all[index] = Some(complaint));
        tokio::time::sleep(interval).await;
    }
}

/// Makes one verdict of all findings, and gives it to the core.
struct Judge {
    settings: HealthSettings,
    disks: Arc<Disks>,
    complaints: watch::Sender<Complaints>,
    core: Core,
    news: Arc<Notify>,
    judged: watch::Sender<bool>,
}

impl Judge {
    async fn run(self) {
        let (mut findings, mut complaints) = (self.disks.subscribe(), self.complaints.subscribe());
        if self.settings.scripts_come_first {
            let _ = complaints.wait_for(|all| all.iter().all(Option::is_some)).await;
        }
        let mut was_healthy = true;
        loop {
            let (is_healthy, report) = self.verdict();
            match (was_healthy, is_healthy) {
                (true, false) => tracing::error!("the node is unhealthy: {}", Escaped(&report)),
                (false, true) => tracing::info!("the node is healthy again"),
                _ => {}
            }
            if self.core.ask(move |node| node.set_health(is_healthy, report)).await.is_err() {
                return;
            }
            if std::mem::replace(&mut was_healthy, is_healthy) != is_healthy {
                self.news.notify_one();
            }
            self.judged.send_replace(true);
            tokio::select! {
                _ = findings.changed() => {}
                _ = complaints.changed() => {}
            }
        }
    }

    fn verdict(&self) -> (bool, String) {
        let mut parts =
            Vec::from_iter(self.complaints.borrow().iter().flatten().flatten().cloned());
        let mut is_healthy = parts.is_empty();
        let least_share = self.settings.disks.map_or(0.0, |checks| checks.min_healthy_share);
        for (role, name) in [(Role::Local, "local-dirs"), (Role::Logs, "log-dirs")] {
            let (faults, all) = (self.disks.faults(role), self.disks.of(role).len());
            let sound = all - faults.len();
            is_healthy &= sound > 0 && sound as f64 / all as f64 >= least_share;
            if sound < all {
                parts.push(format!("{}/{all} {name} are out: {}", faults.len(), faults.join("; ")));
            }
        }
        (is_healthy, parts.join("; "))
    }
}
