//! The node's figures, under the names of Apache's beans.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use ironwool_model::{ContainerId, ExitStatus, Resource};
use ironwool_monitoring::{Daemon, Histogram, Monitor, Readings};
use ironwool_nm_core::Effect;
use tokio::sync::watch;

use crate::driver::Core;
use crate::health::{Disks, Role};
use crate::services::Services;

/// What the driver counts and times as it carries out the core's effects.
pub(crate) struct Meter {
    pub(crate) monitor: Monitor,
    pub(crate) downloads: Histogram,
    launches: Histogram,
    preparing: HashMap<ContainerId, Instant>,
    ends: Ends,
}

#[derive(Clone, Copy, Default)]
struct Ends {
    completed: i64,
    failed: i64,
    killed: i64,
}

impl Meter {
    pub(crate) fn new() -> Self {
        let monitor = Monitor::new("NodeManager");
        Self {
            downloads: monitor.histogram("download_seconds", "Fetching and unpacking one file."),
            launches: monitor.histogram(
                "container_start_seconds",
                "From a container's having its files and its room to the order to run it.",
            ),
            monitor,
            preparing: HashMap::new(),
            ends: Ends::default(),
        }
    }

    pub(crate) fn note(&mut self, effect: &Effect) {
        match effect {
            Effect::Prepare(plan) => drop(self.preparing.insert(plan.container, Instant::now())),
            Effect::Run { container, .. } => {
                let since = self.preparing.remove(container);
                since.inspect(|since| self.launches.observe(since.elapsed().as_secs_f64()));
            }
            Effect::Ended(container, status) => {
                self.preparing.remove(container);
                match *status {
                    ExitStatus::SUCCESS => self.ends.completed += 1,
                    // The statuses with which a daemon ends a container.
                    ExitStatus(-199..=-100) => self.ends.killed += 1,
                    _ => self.ends.failed += 1,
                }
            }
            _ => {}
        }
    }
}

pub(crate) struct Watched {
    pub(crate) core: Core,
    pub(crate) services: Arc<Services>,
    pub(crate) disks: Arc<Disks>,
    pub(crate) joined: watch::Receiver<bool>,
}

struct Figures {
    capacity: Resource,
    used: Resource,
    is_healthy: bool,
    applications: usize,
    running: usize,
    starting: usize,
    ends: Ends,
    launches: (u64, f64),
}

impl Daemon for Watched {
    async fn read(&self, readings: &mut Readings) {
        if let Some(traffic) = self.services.shuffle_traffic() {
            let [served, failed, bytes, connections] =
                [traffic.served, traffic.failed, traffic.bytes, traffic.connections]
                    .map(u64::cast_signed);
            readings
                .bean("ShuffleMetrics")
                .states(
                    ("shuffle_requests_total", "Reducers' requests, by outcome."),
                    [
                        ("ShuffleOutputsOK", "served", served),
                        ("ShuffleOutputsFailed", "failed", failed),
                    ],
                )
                .count("ShuffleOutputBytes", ("shuffle_bytes_total", "Sent to reducers."), bytes)
                .count("ShuffleConnections", ("shuffle_connections", "Open ones."), connections);
        }
        let figures = self.core.ask_metered(|node, meter| {
            let (running, starting) = node.container_counts();
            Figures {
                capacity: node.capacity().clone(),
                used: node.used(),
                is_healthy: node.health().healthy,
                applications: node.applications().len(),
                running,
                starting,
                ends: meter.ends,
                launches: meter.monitor.rate("launches", &meter.launches),
            }
        });
        if let Ok(figures) = figures.await {
            read_node(readings, &figures, &self.disks);
        }
    }

    async fn hindrance(&self) -> Option<&'static str> {
        match self.core.ask(|node| node.health().healthy).await {
            Err(_) => Some("it is stopping"),
            Ok(false) => Some("it is unhealthy"),
            Ok(true) => (!*self.joined.borrow()).then_some("it has not registered yet"),
        }
    }
}

fn read_node(readings: &mut Readings, figures: &Figures, disks: &Disks) {
    let Figures { capacity, used, ends, launches: (launched, average_ms), .. } = figures;
    let free = Resource::new(
        capacity.memory_mb.saturating_sub(used.memory_mb).max(0),
        capacity.vcores.saturating_sub(used.vcores).max(0),
    );
    let [applications, running, starting] =
        [figures.applications, figures.running, figures.starting].map(|count| count as i64);
    let out = |role| disks.faults(role).len() as i64;
    let amounts = ("node_memory_bytes", "node_vcores");
    readings
        .bean("NodeManagerMetrics")
        .sample(
            "node_healthy",
            "1 if the node is fit to run containers.",
            figures.is_healthy.into(),
        )
        .count("ApplicationsRunning", ("node_applications", "Those with files here."), applications)
        .count("ContainersLaunched", ("node_starts_total", "Containers run."), *launched as i64)
        .states(
            ("node_containers", "Containers that have not ended, by state."),
            [
                ("ContainersRunning", "running", running),
                ("ContainersIniting", "starting", starting),
            ],
        )
        .states(
            ("node_ends_total", "Containers that have ended, by outcome."),
            [
                ("ContainersCompleted", "completed", ends.completed),
                ("ContainersFailed", "failed", ends.failed),
                ("ContainersKilled", "killed", ends.killed),
            ],
        )
        .states(
            ("node_folders_out", "Folders that are full, have failed or hang, by kind."),
            [("BadLocalDirs", "local", out(Role::Local)), ("BadLogDirs", "logs", out(Role::Logs))],
        )
        .resource("Allocated", amounts, "allocated", used)
        .resource("Available", amounts, "available", &free)
        .attribute("AllocatedContainers", running + starting)
        .attribute("AllocatedGB", (used.memory_mb + 1023) / 1024)
        .attribute("AvailableGB", free.memory_mb / 1024)
        .attribute("ContainerLaunchDurationNumOps", *launched)
        .attribute("ContainerLaunchDurationAvgTime", *average_ms);
}
