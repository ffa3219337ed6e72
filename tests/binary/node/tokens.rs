//! Only genuine tokens open the node.

use ironwool_hadoop_rpc::{Client, class};
use ironwool_model::*;
use ironwool_wire::{ContainerClient, TokenIdentifier};

use super::rig::*;
use super::stand_in::key;

fn forged_key() -> MasterKey {
    MasterKey { id: 1, ..key(9) }
}

#[tokio::test]
async fn a_container_token_must_be_genuine_fresh_and_unused() {
    let rig = Rig::new(&[]).await;
    let good = rig.grant(1);
    let changed = |change: fn(&mut ContainerTokenIdentifier)| {
        let mut grant = good.clone();
        change(&mut grant);
        grant.sign(&key(1), "")
    };
    let genuine = changed(|_| {});
    let larger = changed(|grant| grant.resource.memory_mb = 999).identifier;
    for (token, expected) in [
        (good.clone().sign(&forged_key(), ""), RefusalKind::InvalidToken),
        (Token { identifier: larger, ..genuine.clone() }, RefusalKind::InvalidToken),
        (changed(|grant| grant.key_id = 2), RefusalKind::InvalidToken),
        (changed(|grant| grant.node.port ^= 1), RefusalKind::InvalidToken),
        (changed(|grant| grant.expires = Timestamp(1)), RefusalKind::General),
        (changed(|grant| grant.container.attempt.application.number = 2), RefusalKind::General),
        (changed(|grant| grant.user = "../..".to_owned()), RefusalKind::General),
        (changed(|grant| grant.rm_identifier = 1), RefusalKind::InvalidContainer),
        (Token::default(), RefusalKind::General),
    ] {
        assert_eq!(rig.try_start(token, script("true")).await, Err(expected));
    }
    assert!(!rig.path("local/usercache").exists());

    rig.try_start(genuine.clone(), script("true")).await.unwrap();
    assert_eq!(rig.end(1).await.exit_status, ExitStatus::SUCCESS);
    assert_eq!(rig.try_start(genuine, script("true")).await, Err(RefusalKind::General));
}

#[tokio::test]
async fn a_call_needs_a_genuine_nm_token() {
    let rig = Rig::new(&[]).await;
    let anonymous = ContainerClient::new(Client::builder([rig.node.to_string()], "alice").build());
    assert!(anonymous.statuses(Vec::new()).await.unwrap_err().is(class::ACCESS_CONTROL));
    for key in [forged_key(), key(2)] {
        let refused = master(&rig.node, APPLICATION, &key).statuses(Vec::new()).await;
        assert!(refused.unwrap_err().remote().is_some());
    }
    assert!(rig.master.statuses(Vec::new()).await.is_ok());
}

#[tokio::test]
async fn after_two_rolls_only_an_attempt_that_has_started_a_container_keeps_its_key() {
    let rig = Rig::new(&[]).await;
    rig.run(1, script("true")).await;
    for id in [2, 3] {
        let (container_key, node_key) = (Some(key(id)), Some(key(id)));
        rig.rm.order(NodeOrders { container_key, node_key, ..Default::default() });
    }
    rig.rm.order(NodeOrders::default());
    rig.rm
        .noted("the new key", |notes| {
            (notes.heartbeats.last()?.node_key == Some(key(3))).then_some(())
        })
        .await;

    let other = ApplicationId { number: 2, ..APPLICATION };
    assert!(master(&rig.node, other, &key(1)).statuses(Vec::new()).await.is_err());
    assert!(master(&rig.node, APPLICATION, &key(1)).statuses(Vec::new()).await.is_ok());
    let signed =
        |key_id| ContainerTokenIdentifier { key_id, ..rig.grant(2) }.sign(&key(key_id), "");
    assert_eq!(rig.try_start(signed(1), script("true")).await, Err(RefusalKind::InvalidToken));
    assert_eq!(rig.try_start(signed(2), script("true")).await, Ok(()));
}
