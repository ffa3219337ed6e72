//! The ResourceManager's figures, under the names of Apache's beans.

use ironwool_model::NodeState::{Decommissioning, New, Running, Unhealthy};
use ironwool_model::{ClusterMetrics, QueueInfo, QueueQuery, Resource};
use ironwool_monitoring::{Daemon, Histogram, Monitor, Readings, name_part};
use ironwool_rm_core::{Cluster, NodeView};
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::seat::View;

/// The durations that outlast a term.
#[derive(Clone)]
pub(crate) struct Timings {
    pub(crate) monitor: Monitor,
    pub(crate) scheduling: Histogram,
    pub(crate) commits: Histogram,
}

impl Timings {
    pub(crate) fn new() -> Self {
        let monitor = Monitor::new("ResourceManager");
        Self {
            scheduling: monitor.histogram(
                "scheduling_seconds",
                "One call on the core, with all the grants that it makes possible.",
            ),
            commits: monitor.histogram("store_commit_seconds", "One synced write of records."),
            monitor,
        }
    }
}

pub(crate) struct Watched {
    pub(crate) view: watch::Receiver<View>,
    pub(crate) timings: Timings,
}

struct Figures {
    counts: ClusterMetrics,
    capacity: Resource,
    root: Option<QueueInfo>,
}

impl Figures {
    fn of(cluster: &mut Cluster) -> Self {
        let whole_tree = QueueQuery {
            queue: "root".into(),
            children: true,
            recursive: true,
            applications: false,
        };
        Self {
            counts: cluster.cluster_metrics(),
            capacity: cluster.capacity(),
            root: cluster.queue_info(&whole_tree),
        }
    }
}

impl Daemon for Watched {
    async fn read(&self, readings: &mut Readings) {
        let desk = self.view.borrow().desk.clone();
        let (state, is_active) = if desk.is_some() { ("ACTIVE", 1.0) } else { ("STANDBY", 0.0) };
        let info = readings.bean("RMInfo").attribute("State", state);
        info.sample("active", "1 for the active ResourceManager, 0 for a standby.", is_active);
        self.read_rates(readings);
        let Some(desk) = desk else { return };
        // Scrapers share one lane, whoever they are.
        let core = desk.core.for_caller("/metrics");
        let Ok(figures) = core.ask(Figures::of).await else { return };
        read_cluster(readings, &figures);
        figures.root.iter().for_each(|root| read_queue(readings, root));
        if readings.wants("RMNMInfo")
            && let Ok(nodes) = core.ask(|cluster| cluster.nodes(&[])).await
        {
            let live = nodes.iter().filter(|node| {
                matches!(node.report.state, New | Running | Unhealthy | Decommissioning)
            });
            // Ambari expects JSON inside a string.
            let live = Value::from_iter(live.map(live_node)).to_string();
            readings.bean("RMNMInfo").attribute("LiveNodeManagers", live);
        }
    }

    async fn hindrance(&self) -> Option<&'static str> {
        let desk = self.view.borrow().desk.clone();
        let Some(desk) = desk else { return Some("it is a standby") };
        desk.core.for_caller("/ready").ask(|_| ()).await.err().map(|_| "it is stopping")
    }
}

impl Watched {
    fn read_rates(&self, readings: &mut Readings) {
        let Timings { monitor, scheduling, .. } = &self.timings;
        let bean = readings.bean("CapacitySchedulerMetrics");
        for (name, (count, average_ms)) in [
            ("Allocate", monitor.rate("scheduling", scheduling)),
            ("NodeUpdate", monitor.rpc_rate("tracker", "nodeHeartbeat")),
        ] {
            bean.attribute(&format!("{name}NumOps"), count);
            bean.attribute(&format!("{name}AvgTime"), average_ms);
        }
    }
}

fn read_cluster(readings: &mut Readings, Figures { counts, capacity, .. }: &Figures) {
    readings
        .bean("ClusterMetrics")
        .states(
            ("nodes", "Nodes, by state."),
            [
                ("NumActiveNMs", "running", counts.active.into()),
                ("NumUnhealthyNMs", "unhealthy", counts.unhealthy.into()),
                ("NumDecommissioningNMs", "decommissioning", counts.decommissioning.into()),
                ("NumDecommissionedNMs", "decommissioned", counts.decommissioned.into()),
                ("NumLostNMs", "lost", counts.lost.into()),
                ("NumRebootedNMs", "rebooted", counts.rebooted.into()),
                ("NumShutdownNMs", "shutdown", counts.shutdown.into()),
            ],
        )
        .mebibytes("CapabilityMB", ("capacity_bytes", "What the nodes offer."), capacity.memory_mb)
        .count(
            "CapabilityVirtualCores",
            ("capacity_vcores", "The same in cores."),
            capacity.vcores,
        );
}

fn read_queue(readings: &mut Readings, queue: &QueueInfo) {
    let steps = queue.path.split('.').enumerate();
    let steps =
        String::from_iter(steps.map(|(depth, name)| format!(",q{depth}={}", name_part(name))));
    let it = &queue.statistics;
    let bean = readings.bean(&format!("QueueMetrics{steps}"));
    bean.label("queue", &queue.path)
        .attribute("tag.Queue", queue.path.as_str())
        .count("AppsSubmitted", ("queue_submissions_total", "Applications taken in."), it.submitted)
        .states(
            ("queue_applications", "Applications that have not ended, by state."),
            [("AppsPending", "pending", it.pending), ("AppsRunning", "running", it.running)],
        )
        .states(
            ("queue_ends_total", "Applications that have ended, by state."),
            [
                ("AppsCompleted", "finished", it.completed),
                ("AppsFailed", "failed", it.failed),
                ("AppsKilled", "killed", it.killed),
            ],
        )
        .count("ActiveUsers", ("queue_active_users", "Users who ask for room."), it.active_users)
        .states(
            ("queue_containers", "Containers, by state."),
            [
                ("AllocatedContainers", "allocated", it.allocated_containers),
                ("PendingContainers", "pending", it.wanted_containers),
                ("ReservedContainers", "reserved", it.reserved_containers),
            ],
        )
        .attribute("UsedCapacity", queue.current_capacity);
    let own = queue.capacities.get("");
    let amounts = [
        ("Allocated", "allocated", Some(&it.allocated)),
        ("Available", "available", Some(&it.available)),
        ("Pending", "pending", Some(&it.wanted)),
        ("Reserved", "reserved", Some(&it.reserved)),
        ("Guaranteed", "guaranteed", own.map(|own| &own.guaranteed)),
        ("MaxCapacity", "maximum", own.map(|own| &own.maximum)),
    ];
    for (attribute, state, amount) in amounts {
        if let Some(amount) = amount {
            bean.resource(attribute, ("queue_memory_bytes", "queue_vcores"), state, amount);
        }
    }
    queue.children.iter().for_each(|child| read_queue(readings, child));
}

fn live_node(NodeView { report, version, .. }: &NodeView) -> Value {
    json!({
        "HostName": report.id.host,
        "Rack": report.rack,
        "State": report.state.to_string(),
        "NodeId": report.id.to_string(),
        "NodeHTTPAddress": report.http_address,
        "LastHealthUpdate": report.health_reported.0,
        "HealthReport": report.health_report,
        "NodeManagerVersion": version,
        "NumContainers": report.containers,
        "UsedMemoryMB": report.used.memory_mb,
        "AvailableMemoryMB": report.capacity.memory_mb.saturating_sub(report.used.memory_mb),
    })
}
