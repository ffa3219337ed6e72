//! What a token allows, and for how long.

use ironwool_model::*;

use crate::bench::*;

#[test]
fn nothing_starts_before_the_registration_or_between_two() {
    let mut bench = Bench::unregistered(|_| {});
    assert_eq!(kind(bench.node.node_key(&bench.caller(1))), RefusalKind::NodeNotReady);
    assert_eq!(kind(bench.try_start(bench.grant(1, 1), command("job"))), RefusalKind::NodeNotReady);
    bench.welcome(RM);
    bench
        .start(1, command("job"))
        .order(NodeOrders { action: NodeAction::Resync, ..Default::default() });
    assert_eq!(kind(bench.try_start(bench.grant(2, 1), command("job"))), RefusalKind::NodeNotReady);
    bench.welcome(RM + 1);
    let stale = bench.try_start(bench.grant(2, 1), command("job"));
    assert_eq!(kind(stale), RefusalKind::InvalidContainer);
    assert_eq!(bench.effects(), ["run 1"]);
}

#[test]
fn a_token_for_another_time_place_or_user_folder_starts_nothing() {
    let mut bench = Bench::new();
    let good = bench.grant(1, 1);
    let expired = ContainerTokenIdentifier { expires: Timestamp(999_999), ..good.clone() };
    assert_eq!(kind(bench.try_start(expired, command("job"))), RefusalKind::General);
    let elsewhere = ContainerTokenIdentifier { node: NodeId::new("node", 2), ..good.clone() };
    assert_eq!(kind(bench.try_start(elsewhere, command("job"))), RefusalKind::InvalidToken);
    for user in ["", ".", "..", "a/b", "a\nb"] {
        let grant = ContainerTokenIdentifier { user: user.to_owned(), ..good.clone() };
        assert_eq!(kind(bench.try_start(grant, command("job"))), RefusalKind::General);
    }
    assert!(bench.node.applications().is_empty());
    assert_eq!(bench.start(1, command("job")).effects(), ["run 1"]);
}

#[test]
fn a_master_cannot_touch_another_applications_container() {
    let mut bench = Bench::new();
    let stranger = bench.caller(101);
    assert!(bench.node.start(&stranger, bench.grant(1, 1), command("job")).is_err());
    bench.start(1, command("job")).forget_effects();
    assert!(bench.node.stop(stranger.attempt, id(1)).is_err());
    assert!(bench.node.status(stranger.attempt, id(1)).is_err());
    assert!(bench.node.localization_statuses(stranger.attempt, id(1)).is_err());
    assert!(bench.node.restart(stranger.attempt, id(1)).is_err());
    let larger = ContainerTokenIdentifier { version: 1, ..bench.grant(1, 200) };
    assert!(bench.node.update(&stranger, larger).is_err());
    assert_eq!(bench.effects(), NOTHING);
    assert!(bench.node.status(application(0).attempt(2), id(1)).is_ok(), "a later attempt may");
}

#[test]
fn a_token_is_never_good_twice_though_its_container_and_application_are_forgotten() {
    let mut bench = Bench::with(|config| config.log_retention = std::time::Duration::ZERO);
    let grant = bench.grant(1, 1);
    bench.try_start(grant.clone(), command("job")).unwrap();
    assert!(bench.try_start(grant.clone(), command("job")).is_err());
    bench.exit(1, 0).finish_application(0).wait(0);
    assert_eq!(bench.node.application(application(0)), None);
    for _ in 0..30 {
        assert!(bench.wait(50).try_start(grant.clone(), command("job")).is_err());
    }
}

#[test]
fn a_stop_succeeds_for_a_lately_ended_container_but_not_for_one_that_never_ran() {
    let mut bench = Bench::new();
    bench.start(1, command("job")).wait(5000).exit(1, 0);
    bench.order(NodeOrders { forget: vec![id(1)], ..Default::default() }).wait(100).stop(1);
    assert!(bench.node.status(id(1).attempt, id(1)).is_err());
    assert!(bench.node.stop(id(2).attempt, id(2)).is_err());
    assert!(bench.wait(600).node.stop(id(1).attempt, id(1)).is_err());
}

#[test]
fn keys_outlive_one_roll_and_an_attempts_own_outlives_all() {
    let mut bench = Bench::new();
    let roll = |id| NodeOrders { container_key: key(id), node_key: key(id), ..Default::default() };
    let ids = |keys: Vec<MasterKey>| keys.iter().map(|key| key.id).collect::<Vec<_>>();
    bench.start(1, command("job")).order(roll(2)).order(roll(2));
    assert_eq!(ids(bench.node.container_keys()), [2, 1]);
    assert!(bench.node.node_key(&bench.caller(101)).is_ok());

    bench.order(roll(3)).start(2, command("job"));
    assert_eq!(ids(bench.node.container_keys()), [3, 2]);
    assert_eq!(bench.node.heartbeat(0).node_key, key(3));
    assert_eq!(kind(bench.node.node_key(&bench.caller(101))), RefusalKind::InvalidToken);
    bench.exit(1, 0).exit(2, 0).finish_application(0);
    assert_eq!(kind(bench.node.node_key(&bench.caller(1))), RefusalKind::InvalidToken);
}

#[test]
fn data_for_an_absent_service_is_refused_and_the_setting_is_named() {
    let mut bench = Bench::with(|config| config.aux_services = vec!["shuffle".to_owned()]);
    let launch = |name: &str| {
        let service_data = [(name.to_owned(), Secret::default())].into();
        LaunchContext { service_data, ..command("job") }
    };
    let refusal = bench.try_start(bench.grant(1, 1), launch("other")).unwrap_err();
    assert_eq!(refusal.kind, RefusalKind::InvalidAuxService);
    let named = ["other", "yarn.nodemanager.aux-services"];
    assert!(named.iter().all(|name| refusal.message.contains(name)), "{refusal}");
    bench.try_start(bench.grant(1, 1), launch("shuffle")).unwrap();
}
