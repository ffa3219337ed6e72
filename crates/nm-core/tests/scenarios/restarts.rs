//! The node's process ends without warning, and a new one goes on from the records.

use std::time::Duration;

use ironwool_model::*;
use ironwool_nm_core::*;

use crate::bench::*;

fn ended(bench: &mut Bench) -> Vec<(i64, i32)> {
    let statuses = bench.node.heartbeat(0).containers.into_iter();
    let ended = statuses.filter(|status| status.state == ContainerState::Complete);
    ended.map(|status| (status.id.number, status.exit_status.0)).collect()
}

fn aggregating() -> Bench {
    Bench::with(|config| {
        config.aggregation = Some(AggregationConfig { local_cleanup: true, ..Default::default() });
    })
}

#[test]
fn a_running_container_is_adopted_with_its_room_and_cannot_be_started_again() {
    let mut bench = Bench::new();
    bench.start(1, command("job")).start(2, command("job")).exit(2, 0);
    bench.order(NodeOrders { forget: vec![id(2)], ..Default::default() });
    assert_eq!(bench.restart().effects(), ["adopt or run 1"]);
    assert_eq!(bench.node.used(), Resource::new(100, 1));
    assert_eq!(Vec::from_iter(bench.node.registration().containers.iter().map(|c| c.id)), [id(1)]);
    bench.rejoin();
    for number in [1, 2] {
        let again = bench.try_start(bench.grant(number, 100), command("job"));
        assert!(again.unwrap_err().to_string().contains("already been started"));
    }
    assert_eq!(bench.exit(1, 41).effects(), ["1 ended 41"]);
}

#[test]
fn an_end_is_reported_again_until_its_master_has_heard_of_it() {
    let mut bench = Bench::new();
    bench.start(1, command("job")).exit(1, 3).order(NodeOrders::default());
    assert_eq!(ended(bench.restart()), [(1, 3)]);
    bench.rejoin().order(NodeOrders { forget: vec![id(1)], ..Default::default() });
    assert_eq!(ended(bench.restart()), []);
}

#[test]
fn a_kill_under_way_is_repeated_and_keeps_its_status() {
    let mut bench = Bench::new();
    bench.start(1, command("job")).stop(1).prepares = false;
    bench.start(2, command("job")).stop(2);
    assert_eq!(bench.restart().effects(), ["adopt 1", "stop 1", "2 ended -105"]);
    assert_eq!(bench.die(1).effects(), ["1 ended -105"]);
}

#[test]
fn a_container_that_waited_starts_only_if_the_resource_manager_still_wants_it() {
    let mut bench = Bench::new();
    let launch = || needing(Visibility::Public, &["a"]);
    bench.start(1, launch()).start(2, launch());
    assert_eq!(bench.restart().effects(), ["download /a as 1"]);
    assert_eq!(bench.deliver(1, 1).wait(3600).effects(), NOTHING);
    bench.welcome(RM);
    bench.order(NodeOrders { kill: vec![id(1)], ..Default::default() });
    assert_eq!(bench.effects(), ["1 ended -106", "run 2"]);
}

#[test]
fn cached_files_are_used_again_and_evicted_only_once_their_holders_have_ended() {
    let mut bench = Bench::with(|config| config.cache_target_bytes = 3 << 20);
    bench.start(1, needing(Visibility::Public, &["held"])).deliver(1, 2);
    bench.start(2, needing(Visibility::Private, &["idle"])).deliver(2, 1).exit(2, 0);
    bench.restart().rejoin().forget_effects();
    assert_eq!(bench.start(3, needing(Visibility::Private, &["idle"])).effects(), ["run 3"]);
    bench.start(4, needing(Visibility::Public, &["new"]));
    assert_eq!(bench.effects(), ["download /new as 3"]);
    assert_eq!(bench.deliver(3, 1).removals(), NOTHING);
    assert_eq!(bench.exit(1, 0).removals(), ["work 1", "file 1"]);
}

#[test]
fn masters_tokens_are_good_before_the_node_has_registered_again() {
    let mut bench = Bench::new();
    bench.start(1, command("job"));
    for id in [2, 3] {
        bench.order(NodeOrders { container_key: key(id), node_key: key(id), ..Default::default() });
    }
    bench.restart();
    assert_eq!(bench.node.container_keys(), [key(3).unwrap(), key(2).unwrap()]);
    assert_eq!(bench.node.node_key(&bench.caller(1)).ok(), key(1));
    assert!(bench.node.is_superseded(RM - 1) && !bench.node.is_superseded(RM));
}

#[test]
fn services_hear_again_of_applications_that_have_no_container_left() {
    let mut bench = Bench::with(|config| config.aux_services = vec!["shuffle".to_owned()]);
    let service_data = [("shuffle".to_owned(), Secret(vec![7].into()))].into();
    bench.start(1, LaunchContext { service_data, ..command("map") }).exit(1, 0);
    bench.start(2, command("reduce"));
    assert_eq!(bench.restart().effects(), ["data for shuffle", "announce 2", "adopt or run 2"]);
    bench.rejoin().finish_application(0).die(2);
    assert_eq!(bench.restart().effects(), NOTHING);
}

#[test]
fn retries_keep_their_count_and_their_pause() {
    let mut bench = Bench::new();
    let (policy, max_retries, interval_ms) = (RetryPolicy::OnAllErrors, 1, 10_000);
    let retry = Some(RetryContext { policy, max_retries, interval_ms, ..Default::default() });
    bench.start(1, LaunchContext { retry, ..command("job") }).exit(1, 3).wait(4);
    assert_eq!(bench.restart().rejoin().wait(5).effects(), NOTHING);
    assert_eq!(bench.wait(1).effects(), ["run 1"]);
    assert_eq!(bench.restart().exit(1, 3).effects(), ["adopt or run 1", "1 ended 3"]);
}

#[test]
fn a_re_initialization_goes_on_and_can_still_be_rolled_back() {
    let mut bench = Bench::new();
    let commands = |bench: &Bench| bench.last_plan.as_ref().unwrap().launch.commands.clone();
    bench.start(1, command("old"));
    let next = needing(Visibility::Public, &["a"]);
    bench.node.reinitialize(id(1).attempt, id(1), next, false).unwrap();
    assert_eq!(bench.restart().effects(), ["adopt or run 1", "download /a as 1"]);
    assert_eq!(bench.deliver(1, 1).effects(), ["stop 1"]);
    assert_eq!(bench.restart().die(1).effects(), ["adopt 1", "stop 1", "run 1"]);
    assert_eq!(commands(&bench), ["job"]);
    bench.restart().node.roll_back(id(1).attempt, id(1)).unwrap();
    assert_eq!(commands(bench.die(1)), ["old"]);
}

#[test]
fn the_retention_of_logs_runs_on() {
    let mut bench = Bench::new();
    bench.start(1, command("job")).exit(1, 0).finish_application(0).wait(3000);
    assert_eq!(bench.restart().wait(599).removals(), NOTHING);
    assert!(bench.node.application(application(0)).is_some());
    assert_eq!(bench.wait(1).removals(), ["logs 0"]);
}

#[test]
fn an_upload_goes_on_with_its_policy_and_its_report_arrives() {
    let mut bench = aggregating();
    let class = "org.apache.hadoop.yarn.server.nodemanager.containermanager.logaggregation.\
                 FailedContainerLogAggregationPolicy";
    for number in [1, 2] {
        let wishes =
            LogAggregationContext { policy_class: Some(class.into()), ..Default::default() };
        let grant =
            ContainerTokenIdentifier { log_aggregation: Some(wishes), ..bench.grant(number, 1) };
        let launch = LaunchContext { tokens: Secret(vec![number as u8].into()), ..command("job") };
        bench.try_start(grant, launch).unwrap();
    }
    bench.exit(1, 0).exit(2, 1).finish_application(0);
    // Once while it is under way, and once after it has been given up.
    for _ in 0..2 {
        assert_eq!(bench.restart().effects(), ["logs: note", "logs: last [2 ended]"]);
        assert_eq!(bench.last_upload_tokens.0[..], [2]);
        bench.node.handle_uploaded(application(0), UploadOutcome::Failed("no room".to_owned()));
        assert!(!bench.node.has_logs_to_upload());
    }
    bench.wait(7200).restart();
    bench.node.handle_uploaded(application(0), UploadOutcome::Stored { bookmark: "".into() });
    assert_eq!(bench.restart().removals(), ["logs of [1, 2]"]);
    assert_eq!(bench.node.heartbeat(0).log_reports[0].status, LogAggregationStatus::Succeeded);
}

#[test]
fn an_application_that_a_shutdown_has_cut_short_may_come_back() {
    let mut bench = Bench::new();
    bench.start(1, command("job")).node.shut_down();
    bench.die(1).restart().rejoin();
    assert_eq!(bench.node.registration().applications, [application(0)]);
    assert_eq!(bench.start(2, command("job")).effects(), ["run 2"]);
}

#[test]
fn after_a_reboot_nothing_starts_no_file_is_trusted_and_a_recorded_exit_still_counts() {
    let mut bench = Bench::new();
    bench.start(1, needing(Visibility::Public, &["a"])).deliver(1, 1).start(2, command("job"));
    bench.start(3, needing(Visibility::Public, &["b"])).restart_with(Continuity::NewBoot, |_| {});
    assert!(!bench.node.has_file(FileId(1)));
    bench.end(1, 137, ProcessEndCause::Lost).exit(2, 0);
    assert!(bench.effects().iter().all(|effect| !effect.contains("run")));
    assert_eq!(ended(&mut bench), [(1, -100), (2, 0), (3, -100)]);
    assert!(bench.status(1).diagnostics.contains("machine has restarted"));
}

#[test]
fn after_damage_a_container_that_seems_to_wait_is_not_started() {
    let mut bench = Bench::new();
    bench.start(1, command("job")).prepares = false;
    bench.start(2, command("job")).restart_with(Continuity::Gaps, |_| {});
    assert_eq!(bench.rejoin().effects(), ["adopt or run 1", "2 ended -100"]);
}

#[test]
fn a_node_with_another_id_kills_the_containers_of_the_old_one() {
    let mut bench = Bench::new();
    bench.start(1, command("job"));
    bench.restart_with(Continuity::Whole, |config| config.id = NodeId::new("node", 9));
    assert_eq!(bench.die(1).effects(), ["adopt 1", "stop 1", "1 ended -100"]);
}

#[test]
fn the_state_does_not_grow_with_finished_containers() {
    let mut bench = Bench::with(|config| config.log_retention = Duration::ZERO);
    let mut counts = Vec::new();
    for number in 1..100 {
        bench.start(number, command("job")).exit(number, 0);
        bench.order(NodeOrders { forget: vec![id(number)], ..Default::default() });
        counts.push(bench.node.records().count());
    }
    assert_eq!(counts, [3; 99], "the keys, the application, and one range of used ids");
    assert_eq!(bench.finish_application(0).wait(700).node.records().count(), 1);
}

#[test]
fn a_node_that_does_not_recover_stores_nothing() {
    let mut bench = Bench::with(|config| config.recovers = false);
    assert_eq!(bench.start(1, command("job")).restart().effects(), NOTHING);
}
