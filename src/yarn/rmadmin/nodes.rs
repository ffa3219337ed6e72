//! The flags that take nodes out of the cluster, and change their sizes.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use ironwool_client::model::{Decommission, NodeId, NodeRefresh, NodeSize, NodeState, RefusalKind};
use ironwool_client::{AdminClient, Error};
use serde_json::json;

use crate::jobs::sizes::set_amounts;
use crate::yarn::format::joined;
use crate::yarn::outcome::complain;
use crate::yarn::session::Session;

const LOOK_INTERVAL: Duration = Duration::from_millis(250);
const TIME_BETWEEN_NOTICES: Duration = Duration::from_secs(30);
/// The ResourceManager keeps to the timeout itself, so force is a last resort.
const GRACE: Duration = Duration::from_secs(5);
/// How long a ResourceManager may be away, for a restart, while its nodes are watched.
const OUTAGE_PATIENCE: Duration = Duration::from_secs(900);

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Flags {
    /// Read the include and exclude files again, and dismiss the nodes that they do not admit
    /// (also -refreshNodes)
    #[arg(long, alias = "refreshNodes", group = "action")]
    refresh_nodes: bool,

    /// Let those nodes finish their work first, for at most SECONDS (also -g)
    #[arg(long, alias = "g", value_name = "SECONDS", num_args = 0..=1)]
    #[arg(default_missing_value = "-1", allow_negative_numbers = true)]
    #[arg(value_parser = clap::value_parser!(i32).range(-1..))]
    #[arg(requires_all = ["refresh_nodes", "tracking"])]
    graceful: Option<i32>,

    /// Wait until they have left, and print what they wait for
    #[arg(long, group = "tracking", requires = "refresh_nodes")]
    client: bool,

    /// Return at once, and leave them to the ResourceManager
    #[arg(long, group = "tracking", requires = "refresh_nodes")]
    server: bool,

    /// Read no file, and dismiss at once the nodes that are still finishing their work
    #[arg(long, requires = "refresh_nodes", conflicts_with_all = ["graceful", "tracking"])]
    forceful: bool,

    /// Resize a node: NODE MB VCORES [MS], or NODE TYPE=AMOUNT,... [MS]. Containers that no longer
    /// fit are preempted after MS milliseconds (also -updateNodeResource)
    #[allow(rustdoc::broken_intra_doc_links, reason = "the brackets are for the help")]
    #[arg(long, alias = "updateNodeResource", value_names = ["NODE", "SIZE"], num_args = 2..=4)]
    #[arg(allow_negative_numbers = true, group = "action")]
    update_node_resource: Option<Vec<String>>,

    /// Read dynamic-resources.xml again (also -refreshNodesResources)
    #[arg(long, alias = "refreshNodesResources", group = "action")]
    refresh_nodes_resources: bool,
}

impl Flags {
    pub(super) async fn run(
        &self,
        admin: &AdminClient,
        session: &mut Session,
    ) -> anyhow::Result<()> {
        if self.refresh_nodes_resources {
            admin.refresh_node_sizes().await?;
        } else if let Some([node, words @ ..]) = self.update_node_resource.as_deref() {
            let node = node.parse()?;
            let size = size(&node, words, session).await?;
            admin.resize_nodes([(node, size)].into()).await?;
        } else if self.refresh_nodes {
            let decommission = match self.graceful {
                Some(_) => Decommission::Graceful,
                None if self.forceful => Decommission::Forceful,
                None => Decommission::Normal,
            };
            admin
                .refresh_nodes(NodeRefresh { decommission, timeout_seconds: self.graceful })
                .await?;
            if let Some(timeout) = self.graceful.filter(|_| self.client) {
                track(admin, session, timeout).await?;
            }
        }
        Ok(())
    }
}

/// A type that the words do not name keeps its amount, so that no node loses its GPUs by oversight.
async fn size(node: &NodeId, words: &[String], session: &Session) -> anyhow::Result<NodeSize> {
    let (amounts, timeout) = match words {
        [list, timeout @ ..] if list.contains('=') => (list.clone(), timeout),
        [mb, vcores, timeout @ ..] => (format!("memory-mb={mb},vcores={vcores}"), timeout),
        _ => bail!("a size is MB and VCORES, or a list such as memory-mb=4Gi,vcores=2"),
    };
    let overcommit_timeout_ms = match timeout {
        [] => -1,
        [ms] => ms.parse().with_context(|| format!("{ms:?} is not a number of milliseconds"))?,
        _ => bail!("only a timeout may follow the size"),
    };
    let reports = session.cluster.nodes(&[]).await?;
    let report = reports.into_iter().find(|report| report.id == *node);
    let mut capacity = report.map(|report| report.capacity).unwrap_or_default();
    set_amounts(&mut capacity, &amounts, &session.cluster.resource_types().await?)?;
    Ok(NodeSize { capacity, overcommit_timeout_ms })
}

/// Scripts look for Apache's three sentences.
async fn track(admin: &AdminClient, session: &mut Session, timeout: i32) -> anyhow::Result<()> {
    let began = Instant::now();
    let limit = u64::try_from(timeout).ok().map(|seconds| Duration::from_secs(seconds) + GRACE);
    let (mut told, mut told_at) = (BTreeSet::new(), began);
    let is_complete = loop {
        let nodes = decommissioning_nodes(admin).await?;
        if nodes.is_empty() || limit.is_some_and(|limit| began.elapsed() >= limit) {
            break nodes.is_empty();
        }
        if nodes != told || told_at.elapsed() >= TIME_BETWEEN_NOTICES {
            print_waits(&nodes, session).await?;
            (told, told_at) = (nodes, Instant::now());
        }
        tokio::time::sleep(LOOK_INTERVAL).await;
    };
    let (out, seconds) = (&mut session.out, began.elapsed().as_secs());
    if is_complete {
        out.line(format_args!("Graceful decommissioning completed in {seconds} seconds."));
    } else {
        out.line(format_args!(
            "Graceful decommissioning not completed in {timeout} seconds, issuing forceful \
             decommissioning command."
        ));
        let decommission = Decommission::Forceful;
        admin.refresh_nodes(NodeRefresh { decommission, timeout_seconds: None }).await?;
    }
    out.json(|| json!({ "forced": !is_complete, "seconds": seconds }));
    Ok(())
}

async fn decommissioning_nodes(admin: &AdminClient) -> anyhow::Result<BTreeSet<NodeId>> {
    let (began, mut has_complained) = (Instant::now(), false);
    loop {
        match admin.decommissioning_nodes().await {
            Err(error) if is_outage(&error) && began.elapsed() < OUTAGE_PATIENCE => {
                if !std::mem::replace(&mut has_complained, true) {
                    complain(format_args!("{error}; trying again"));
                }
                tokio::time::sleep(LOOK_INTERVAL).await;
            }
            answer => return Ok(answer?),
        }
    }
}

fn is_outage(error: &Error) -> bool {
    let passes = |kind: &RefusalKind| matches!(kind, RefusalKind::Standby | RefusalKind::Retriable);
    error.refusal().is_none_or(passes)
}

async fn print_waits(nodes: &BTreeSet<NodeId>, session: &mut Session) -> anyhow::Result<()> {
    session.out.line(format_args!("Nodes '{}' are still decommissioning.", joined(nodes, ",")));
    // The reasons are an extra, whose lack must not end the watch.
    let reports = session.cluster.nodes(&[NodeState::Decommissioning]).await.unwrap_or_default();
    let reasons = BTreeMap::from_iter(reports.into_iter().map(|it| (it.id, it.health_report)));
    for (node, reason) in reasons.iter().filter(|(_, reason)| !reason.is_empty()) {
        session.out.indented(1, &format!("{node}: {reason}"));
    }
    session.out.flush()
}
