//! Starts, ends, kills and retries.

use ironwool_model::*;
use ironwool_nm_core::{PreparationError, ProcessEnd, ProcessEndCause};

use crate::bench::*;

fn retrying(change: impl FnOnce(&mut RetryContext)) -> LaunchContext {
    let policy = RetryPolicy::OnAllErrors;
    let mut retry = RetryContext { policy, max_retries: 1, ..RetryContext::default() };
    change(&mut retry);
    LaunchContext { retry: Some(retry), ..command("job") }
}

#[test]
fn a_container_runs_at_once_and_ends_with_its_commands_code() {
    let mut bench = Bench::new();
    assert_eq!(bench.start(1, command("job")).effects(), ["run 1"]);
    assert_eq!(bench.status(1).exit_status, ExitStatus::INVALID);
    assert_eq!(bench.exit(1, 7).effects(), ["1 ended 7"]);
    assert_eq!(bench.status(1).state, ContainerState::Complete);
}

#[test]
fn long_details_give_way_to_the_exit_code() {
    let mut bench = Bench::new();
    let details = "é".repeat(5000) + "last words";
    let end = ProcessEnd { details, ..ProcessEnd::new(3, ProcessEndCause::Finished) };
    bench.start(1, command("job")).node.handle_exit(id(1), &end);
    let diagnostics = bench.status(1).diagnostics;
    assert!(diagnostics.contains("exit code 3") && diagnostics.ends_with("last words"));
    assert!(diagnostics.len() <= 1000);
}

#[test]
fn a_stopped_container_ends_only_with_its_processes_and_the_first_kill_decides() {
    let mut bench = Bench::new();
    bench.start(1, command("job")).forget_effects().stop(1).stop(1);
    assert_eq!(
        bench.order(NodeOrders { kill: vec![id(1)], ..Default::default() }).effects(),
        ["stop 1"]
    );
    assert_eq!(bench.die(1).stop(1).effects(), ["1 ended -105"]);
}

#[test]
fn an_exit_code_answers_the_masters_stop_but_not_the_nodes_own() {
    let mut bench = Bench::new();
    bench.start(1, command("job")).start(2, command("job")).stop(1).node.shut_down();
    bench.forget_effects().end(1, 0, ProcessEndCause::Stopped).end(2, 0, ProcessEndCause::Stopped);
    assert_eq!(bench.effects(), ["1 ended 0", "2 ended -100"]);
}

#[test]
fn a_command_that_ended_before_the_kill_reached_it_keeps_its_code() {
    let mut bench = Bench::new();
    bench.start(1, command("job")).node.shut_down();
    assert_eq!(bench.forget_effects().exit(1, 0).effects(), ["1 ended 0"]);
}

#[test]
fn a_kill_during_the_preparation_keeps_the_command_from_running() {
    let mut bench = Bench::new();
    bench.prepares = false;
    assert_eq!(bench.start(1, command("job")).stop(1).effects(), ["prepare 1"]);
    assert_eq!(bench.removals(), NOTHING);
    bench.node.handle_prepared(id(1), Ok(()));
    assert_eq!(bench.effects(), ["1 ended -105"]);
    assert_eq!(bench.removals(), ["work 1"]);
}

#[test]
fn a_failed_preparation_says_why() {
    let mut bench = Bench::new();
    bench.prepares = false;
    let failure = PreparationError::Failed("disk full".to_owned());
    bench.start(1, command("job")).forget_effects().node.handle_prepared(id(1), Err(failure));
    assert_eq!(bench.effects(), ["1 ended -1"]);
    assert!(bench.status(1).diagnostics.contains("disk full"));
}

#[test]
fn a_lost_supervisor_is_the_clusters_fault_and_is_not_retried() {
    let mut bench = Bench::new();
    bench.start(1, retrying(|_| {})).forget_effects();
    assert_eq!(bench.end(1, 137, ProcessEndCause::Lost).effects(), ["1 ended -100"]);
}

#[test]
fn a_launch_context_that_cannot_run_ends_its_container_and_is_named() {
    let variable = |name: &str, value: &str| LaunchContext {
        environment: [(name.to_owned(), value.to_owned())].into(),
        ..command("job")
    };
    let link = |name| needing(Visibility::Public, &[name]);
    for (launch, status, named) in [
        (variable("YARN_CONTAINER_RUNTIME_TYPE", "docker"), -1, "\"docker\""),
        (variable("YARN_CONTAINER_RUNTIME_TYPE", "RunC"), -1, "\"RunC\""),
        (variable("A=1; touch x\n", ""), 1, r"A=1; touch x\n"),
        (variable("1A", ""), 1, "1A"),
        (variable("", ""), 1, "\"\""),
        (command(&"<LOG_DIR>".repeat(1 << 20)), -1, "8 MiB"),
        (variable("A", &"<LOG_DIR>".repeat(1 << 20)), -1, "8 MiB"),
        (link("a/../../b"), -1, "a/../../b"),
        (link("/etc/passwd"), -1, "/etc/passwd"),
        (link("./"), -1, "empty"),
        (link("./container_tokens"), -1, "container_tokens"),
    ] {
        let mut bench = Bench::new();
        assert_eq!(bench.start(1, launch).effects(), [format!("1 ended {status}")]);
        assert!(bench.status(1).diagnostics.contains(named), "{named}");
    }
    let on_the_host = variable("YARN_CONTAINER_RUNTIME_TYPE", "default");
    assert_eq!(Bench::new().start(1, on_the_host).effects(), ["run 1"]);
}

#[test]
fn signals_reach_only_a_running_command_of_the_caller() {
    let mut bench = Bench::new();
    bench.start(1, command("job")).start(2, needing(Visibility::Public, &["a"])).forget_effects();
    for number in [1, 2, 3] {
        bench.node.signal(id(1).attempt, id(number), Signal::ThreadDump).unwrap();
    }
    assert!(bench.node.signal(id(101).attempt, id(1), Signal::ForcefulShutdown).is_err());
    bench.order(NodeOrders {
        signals: vec![(id(1), Signal::GracefulShutdown)],
        ..Default::default()
    });
    assert_eq!(bench.effects(), ["OUTPUT_THREAD_DUMP 1", "GRACEFUL_SHUTDOWN 1"]);
}

#[test]
fn a_failed_command_runs_again_after_the_minimum_pause_until_its_retries_are_used() {
    let mut bench = Bench::new();
    bench.start(1, retrying(|_| {})).forget_effects();
    assert_eq!(bench.exit(1, 3).effects(), NOTHING);
    assert_eq!(bench.status(1).state, ContainerState::Running);
    assert_eq!(bench.wait(1).effects(), ["run 1"]);
    assert_eq!(bench.removals(), NOTHING);
    assert_eq!(bench.exit(1, 4).effects(), ["1 ended 4"]);
}

#[test]
fn only_listed_codes_are_retried_and_never_those_of_a_kill() {
    let listed = |retry: &mut RetryContext| {
        (retry.policy, retry.error_codes) = (RetryPolicy::OnListedCodes, [5, 137].into());
    };
    for (code, effect) in [(5, "run 1"), (6, "1 ended 6"), (137, "1 ended 137"), (0, "1 ended 0")] {
        let mut bench = Bench::new();
        bench.start(1, retrying(listed)).forget_effects();
        assert_eq!(bench.exit(1, code).wait(1).effects(), [effect]);
    }
}

#[test]
fn failures_outside_the_validity_interval_are_forgotten() {
    let mut bench = Bench::new();
    bench.start(1, retrying(|retry| retry.failures_validity_ms = 10_000)).forget_effects();
    assert_eq!(bench.exit(1, 1).wait(11).exit(1, 1).wait(9).effects(), ["run 1", "run 1"]);
    assert_eq!(bench.exit(1, 1).effects(), ["1 ended 1"]);
}

#[test]
fn a_stop_between_two_runs_ends_the_container_and_its_timer() {
    let mut bench = Bench::new();
    bench.start(1, retrying(|retry| retry.max_retries = -1)).exit(1, 1).forget_effects();
    assert_eq!(bench.stop(1).effects(), ["1 ended -105"]);
    assert_eq!(bench.node.next_deadline(), None);
}
