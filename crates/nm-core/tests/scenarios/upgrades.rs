//! Re-initialization, restart, rollback and commit.

use ironwool_model::*;

use crate::bench::*;

const MASTER: AttemptId =
    AttemptId { application: ApplicationId { cluster_timestamp: RM, number: 0 }, number: 1 };

/// A container that ran `old`, and now runs `new`.
fn upgraded(commit: bool) -> Bench {
    let mut bench = Bench::new();
    bench
        .start(1, command("old"))
        .node
        .reinitialize(MASTER, id(1), command("new"), commit)
        .unwrap();
    assert_eq!(bench.effects(), ["run 1", "stop 1"]);
    assert_eq!(bench.die(1).effects(), ["run 1"]);
    assert_eq!(running(&bench), "new");
    bench
}

fn running(bench: &Bench) -> &str {
    &bench.last_plan.as_ref().unwrap().launch.commands[0]
}

#[test]
fn the_old_command_runs_until_the_new_files_are_there_and_keeps_its_own() {
    let mut bench = Bench::new();
    bench.start(1, needing(Visibility::Public, &["a"])).deliver(1, 1).forget_effects();
    bench.node.reinitialize(MASTER, id(1), needing(Visibility::Public, &["b"]), true).unwrap();
    assert_eq!(bench.effects(), ["download /b as 2"]);
    assert!(bench.node.restart(MASTER, id(1)).is_err(), "one change at a time");
    assert_eq!(bench.deliver(2, 1).die(1).effects(), ["stop 1", "run 1"]);
    let names: Vec<_> = bench.last_plan.unwrap().links.into_iter().map(|link| link.name).collect();
    assert_eq!(names, ["a", "b"]);
}

#[test]
fn a_missing_file_calls_the_upgrade_off() {
    let mut bench = Bench::new();
    let next = needing(Visibility::Public, &["a", "b"]);
    bench.start(1, command("old")).node.reinitialize(MASTER, id(1), next, false).unwrap();
    assert_eq!(bench.forget_effects().fail(1).effects(), ["cancel 2"]);
    assert!(bench.node.roll_back(MASTER, id(1)).is_err());
    bench.node.restart(MASTER, id(1)).unwrap();
    assert_eq!(running(bench.die(1)), "old");
}

#[test]
fn an_uncommitted_upgrade_survives_a_restart_and_rolls_back_once() {
    let mut bench = upgraded(false);
    bench.node.restart(MASTER, id(1)).unwrap();
    assert_eq!(running(bench.die(1)), "new");
    bench.node.roll_back(MASTER, id(1)).unwrap();
    assert_eq!(running(bench.die(1)), "old");
    assert!(bench.node.roll_back(MASTER, id(1)).is_err());
}

#[test]
fn a_failure_rolls_back_unless_the_upgrade_is_committed() {
    let mut bench = upgraded(false);
    assert_eq!(bench.exit(1, 9).effects(), ["run 1"]);
    assert_eq!(running(&bench), "old");

    assert_eq!(upgraded(true).exit(1, 9).effects(), ["1 ended 9"]);

    let mut bench = upgraded(false);
    bench.node.commit(MASTER, id(1)).unwrap();
    assert!(bench.node.commit(MASTER, id(1)).is_err());
    assert_eq!(bench.exit(1, 9).effects(), ["1 ended 9"]);
}

#[test]
fn a_kill_during_a_restart_wins() {
    let mut bench = upgraded(true);
    bench.node.restart(MASTER, id(1)).unwrap();
    assert_eq!(bench.stop(1).die(1).effects(), ["stop 1", "1 ended -105"]);
}

#[test]
fn an_upgrade_cannot_bring_in_a_container_runtime() {
    let mut bench = upgraded(true);
    let environment = [("YARN_CONTAINER_RUNTIME_TYPE".to_owned(), "docker".to_owned())].into();
    let docker = LaunchContext { environment, ..command("job") };
    assert!(
        bench
            .node
            .reinitialize(MASTER, id(1), docker, true)
            .unwrap_err()
            .message
            .contains("docker")
    );
    assert_eq!(bench.effects(), NOTHING);
}
