//! What an operator does to nodes, and the look-ups that the lists of nodes need.

use std::net::IpAddr;
use std::ops::ControlFlow::{Break, Continue};
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use ironwool_model::{
    Decommission, DrainLimit, Escaped, NodeAction, NodeRefresh, NodeRegistration, NodeWelcome,
    Refusal,
};
use ironwool_rm_core::{Departure, HostAddresses};
use ironwool_settings::RmSettings;
use tokio::sync::Mutex;
use tokio::time::timeout;

use crate::desk::Desk;

const LOOKUP_PATIENCE: Duration = Duration::from_secs(10);
const LOOKUPS_AT_ONCE: usize = 32;
/// Hosts that register during a round of look-ups need another.
const MAX_LOOKUP_ROUNDS: usize = 4;
const ENTRIES_NAMED: usize = 20;

/// Held from reading a file to applying it, so that an older version never follows a newer one.
static TURN: Mutex<()> = Mutex::const_new(());

/// Looks up the node's addresses only where a list has any.
pub(crate) async fn register(
    desk: &Desk,
    node: NodeRegistration,
    rack: String,
) -> Result<NodeWelcome, Refusal> {
    let id = node.id.clone();
    let tried = desk.core.ask(|cluster| match cluster.lists_have_addresses() {
        true => Continue((node, rack)),
        false => Break(cluster.register_node(node, rack)),
    });
    let welcome = match tried.await? {
        Break(welcome) => welcome,
        Continue((node, rack)) => {
            let addresses = addresses_of(&node.id.host).await;
            desk.core.ask(|cluster| cluster.register_node_at(node, rack, addresses)).await?
        }
    };
    if welcome.action == NodeAction::Shutdown {
        let (id, why) = (id.to_string(), Escaped(&welcome.diagnostics));
        tracing::warn!(target: "nodes", "{} is turned away: {why}", Escaped(&id));
    }
    Ok(welcome)
}

pub(crate) async fn refresh_nodes(desk: Desk, refresh: NodeRefresh) -> Result<(), Refusal> {
    let _turn = TURN.lock().await;
    let departure = match refresh.decommission {
        Decommission::Normal => Departure::AtOnce,
        Decommission::Graceful => {
            Departure::Graceful(refresh.timeout_seconds.map(DrainLimit::from_seconds))
        }
        Decommission::Forceful => {
            return desk.core.ask(|cluster| cluster.force_decommission()).await;
        }
    };
    let (rules, findings) = desk
        .read_again("The lists of nodes stay as they were", RmSettings::fresh_membership)
        .await?;
    findings.iter().for_each(|finding| tracing::warn!(target: "settings", "{finding}"));
    let mut addresses = HostAddresses::new();
    for _ in 0..if rules.lists.has_addresses() { MAX_LOOKUP_ROUNDS } else { 0 } {
        let mut hosts = desk.core.ask(|cluster| cluster.member_hosts()).await?;
        hosts.retain(|host| !addresses.contains_key(host));
        let found = stream::iter(hosts).map(with_addresses).buffer_unordered(LOOKUPS_AT_ONCE);
        addresses.extend(found.collect::<Vec<_>>().await);
    }
    let applied = desk.core.ask(move |cluster| cluster.refresh_nodes(rules, &addresses, departure));
    let unmatched = applied.await?;
    tracing::info!(target: "settings", "the lists of nodes were refreshed");
    if !unmatched.is_empty() {
        let named = unmatched.iter().take(ENTRIES_NAMED).map(|entry| entry.host());
        let (count, named) = (unmatched.len(), Vec::from_iter(named).join(", "));
        let named = Escaped(&named);
        tracing::warn!(target: "settings", "excluded hosts that match no known node ({count}): {named}");
    }
    Ok(())
}

pub(crate) async fn refresh_node_sizes(desk: Desk) -> Result<(), Refusal> {
    let _turn = TURN.lock().await;
    let sizes = desk.read_again("The nodes keep their sizes", RmSettings::fresh_node_sizes).await?;
    desk.core.ask(|cluster| cluster.refresh_node_sizes(sizes)).await
}

pub(crate) async fn refresh_max_priority(desk: Desk) -> Result<(), Refusal> {
    let _turn = TURN.lock().await;
    let unchanged = "The highest priority stays as it was";
    let priority = desk.read_again(unchanged, RmSettings::fresh_max_priority).await?;
    desk.core.ask(move |cluster| cluster.set_max_priority(priority)).await
}

async fn with_addresses(host: Arc<str>) -> (Arc<str>, Vec<IpAddr>) {
    let addresses = addresses_of(&host).await;
    (host, addresses)
}

/// None, if the name cannot be resolved. Only its name then counts.
async fn addresses_of(host: &str) -> Vec<IpAddr> {
    match timeout(LOOKUP_PATIENCE, tokio::net::lookup_host((host, 0))).await {
        Ok(Ok(found)) => found.map(|address| address.ip()).collect(),
        _ => {
            tracing::warn!(target: "nodes", "cannot find the address of {}", Escaped(host));
            Vec::new()
        }
    }
}
