//! A node between two ResourceManagers, of which one does not know that it has been replaced.

use std::sync::Arc;

use ironwool_hadoop_rpc::Server;
use ironwool_model::*;
use ironwool_wire::TokenIdentifier;

use super::rig::*;
use super::stand_in::{RM_IDENTIFIER, StandIn, key};

/// A node that is registered with the first, and the second, whose identifier is lower.
async fn pair(is_ironwool: bool) -> (Rig, Arc<StandIn>, Server) {
    let ((first, server), (old, old_server)) =
        (StandIn::serve(true).await, StandIn::serve(is_ironwool).await);
    old.notes.send_modify(|notes| notes.rm_identifier = Some(RM_IDENTIFIER - 1));
    let addresses = [&server, &old_server].map(|server| server.local_address().to_string());
    let settings = [
        ("yarn.resourcemanager.ha.enabled", "true"),
        ("yarn.resourcemanager.ha.rm-ids", "one,two"),
        ("yarn.resourcemanager.hostname.one", "127.0.0.1"),
        ("yarn.resourcemanager.hostname.two", "127.0.0.1"),
        ("yarn.resourcemanager.resource-tracker.address.one", &addresses[0]),
        ("yarn.resourcemanager.resource-tracker.address.two", &addresses[1]),
    ];
    (Rig::on(Site::new(&addresses[0], &settings), first, server).await, old, old_server)
}

/// The first turns the node away for a while, and the second wants its container killed.
fn lead_astray(rig: &Rig, old: &StandIn) {
    let kill = NodeOrders { kill: vec![id(1)], ..Default::default() };
    old.notes.send_modify(|notes| notes.standing_orders = Some(kill));
    rig.rm.notes.send_modify(|notes| notes.is_standby = true);
    rig.rm.order(NodeOrders::default());
}

#[tokio::test]
async fn orders_of_an_older_epoch_are_ignored_also_after_a_restart() {
    let (mut rig, old, _server) = pair(true).await;
    let tree = rig.start_tree(1).await;
    lead_astray(&rig, &old);
    let tries = async |count| {
        old.noted("registrations", |notes| notes.registrations.get(count).map(drop)).await;
    };
    tries(1).await;
    rig.crash().await;
    let so_far = old.notes.borrow().registrations.len();
    rig.daemon = Daemon::start(&rig.path(""), "next.log");
    tries(so_far + 2).await;
    assert_eq!(old.notes.borrow().heartbeats.len(), 1, "only the one that was under way");

    rig.rm.notes.send_modify(|notes| notes.is_standby = false);
    rig.rm.noted("the node's return", |notes| notes.registrations.get(1).map(drop)).await;
    assert!(tree.into_iter().all(is_alive));
    assert!(rig.daemon.log().contains("its epoch is over"));
}

#[tokio::test]
async fn nothing_starts_that_the_next_registration_would_miss() {
    let (rig, old, _server) = pair(true).await;
    rig.start_tree(1).await;
    lead_astray(&rig, &old);
    old.noted("a registration", |notes| notes.registrations.first().map(drop)).await;
    let start = rig.try_start(rig.grant(2).sign(&key(1), ""), script("true")).await;
    assert_eq!(start, Err(RefusalKind::NodeNotReady));
}

#[tokio::test]
async fn apaches_identifiers_are_no_epochs() {
    let (rig, apache, _server) = pair(false).await;
    rig.start_tree(1).await;
    lead_astray(&rig, &apache);
    let end = apache.noted("the end", |notes| notes.ends.get(&id(1)).cloned()).await;
    assert_eq!(end.exit_status, ExitStatus::KILLED_BY_RESOURCE_MANAGER);
    assert!(!rig.daemon.log().contains("its epoch is over"));
}
