//! What one frame shows, as fetched from the ResourceManager.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

use ironwool_client::ClusterClient;
use ironwool_client::model::{
    ApplicationFilter, ApplicationReport, ApplicationState, ClusterMetrics, QueueQuery,
    QueueStatistics, Timestamp,
};
use ironwool_settings::RmAddresses;
use ironwool_web_client::WebClient;
use serde_json::Value;

use crate::yarn::format::joined;
use crate::yarn::queue::no_such_queue;

const WEB_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_INFO_BYTES: usize = 64 << 10;

/// The part of a cluster that is shown. An empty set leaves nothing out.
pub(super) struct Scope {
    pub(super) queues: BTreeSet<String>,
    pub(super) users: BTreeSet<String>,
    pub(super) types: BTreeSet<String>,
    pub(super) resource_managers: Vec<RmAddresses>,
    pub(super) web: WebClient,
}

pub(super) struct Snapshot {
    pub(super) taken: Timestamp,
    /// When the ResourceManager started, if its web port says.
    pub(super) started: Option<Timestamp>,
    pub(super) nodes: ClusterMetrics,
    pub(super) queue_names: String,
    pub(super) queues: QueueStatistics,
    pub(super) applications: Vec<ApplicationReport>,
}

impl Scope {
    pub(super) async fn fetch(&self, cluster: &ClusterClient) -> anyhow::Result<Snapshot> {
        let filter = ApplicationFilter {
            states: [ApplicationState::Accepted, ApplicationState::Running].into(),
            queues: self.queues.clone(),
            users: self.users.clone(),
            types: self.types.clone(),
            ..ApplicationFilter::default()
        };
        Ok(Snapshot {
            applications: cluster.applications(&filter).await?,
            nodes: cluster.metrics().await?,
            queues: self.statistics(cluster).await?,
            queue_names: if self.queues.is_empty() {
                "root".into()
            } else {
                joined(&self.queues, ",")
            },
            started: self.start_time(cluster).await,
            taken: SystemTime::now().into(),
        })
    }

    /// The sum over the named queues, or else over the root's children.
    async fn statistics(&self, cluster: &ClusterClient) -> anyhow::Result<QueueStatistics> {
        let fetch = async |name: &str, children| {
            let query = QueueQuery { queue: name.to_owned(), children, ..QueueQuery::default() };
            cluster.queue(&query).await?.ok_or_else(|| no_such_queue(cluster, name))
        };
        let mut queues = Vec::new();
        if self.queues.is_empty() {
            queues = fetch("root", true).await?.children;
        }
        for name in &self.queues {
            queues.push(fetch(name, false).await?);
        }
        Ok(queues.iter().fold(QueueStatistics::default(), |sum, queue| add(sum, &queue.statistics)))
    }

    /// No RPC tells it.
    async fn start_time(&self, cluster: &ClusterClient) -> Option<Timestamp> {
        let active = |rm: &&RmAddresses| rm.client.to_string() == cluster.address();
        let web = &self.resource_managers.iter().find(active)?.web;
        let url = format!("{}://{web}/ws/v1/cluster/info", self.web.scheme());
        let request =
            self.web.request(reqwest::Method::GET, url.parse().ok()?).timeout(WEB_TIMEOUT);
        let mut response =
            self.web.send(request.header("Accept", "application/json")).await.ok()?;
        let mut body = Vec::new();
        while body.len() < MAX_INFO_BYTES
            && let Some(chunk) = response.chunk().await.ok()?
        {
            body.extend_from_slice(&chunk);
        }
        let info: Value = serde_json::from_slice(&body).ok()?;
        info["clusterInfo"]["startedOn"].as_i64().map(Timestamp)
    }
}

fn add(mut sum: QueueStatistics, more: &QueueStatistics) -> QueueStatistics {
    for (total, amount) in [
        (&mut sum.submitted, more.submitted),
        (&mut sum.pending, more.pending),
        (&mut sum.running, more.running),
        (&mut sum.completed, more.completed),
        (&mut sum.killed, more.killed),
        (&mut sum.failed, more.failed),
        (&mut sum.active_users, more.active_users),
        (&mut sum.allocated_containers, more.allocated_containers),
        (&mut sum.wanted_containers, more.wanted_containers),
        (&mut sum.reserved_containers, more.reserved_containers),
    ] {
        *total = total.saturating_add(amount);
    }
    sum.available += &more.available;
    sum.allocated += &more.allocated;
    sum.wanted += &more.wanted;
    sum.reserved += &more.reserved;
    sum
}
