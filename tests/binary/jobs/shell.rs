//! `shell` and `unmanaged`, with Apache's flags.

use std::path::Path;

use ironwool_client::model::{ApplicationState, ExecutionType, FinalStatus};
use rustix::process::Signal;

use super::sandbox::{Running, Sandbox, finish, sorted_lines};
use crate::waiting::wait_until;

#[test]
fn shell_reports_the_cluster_and_lets_the_nodes_shell_expand_the_command() {
    let sandbox = Sandbox::with_cluster("");
    let flags = "shell -jar unused.jar -num_containers 3 -shell_env COLOR=teal -appname demo \
        -application_tags a,b -flow_name f -master_memory 256 -container_resources memory-mb=1Gi";
    let mut command = sandbox.command(flags);
    command.args(["-shell_command", "echo $YARN_SHELL_ID {{COLOR}} | tr a-z A-Z; echo"]);
    let ended = finish(command.args(["-shell_args", "-e", "end"])).with_code(0);
    assert_eq!(sorted_lines(&ended.stdout), ["1 TEAL", "2 TEAL", "3 TEAL", "end", "end", "end"]);
    ended
        .saying("numNodeManagers=1")
        .saying("nodeRackName=/default-rack")
        .saying("queueName=default, queueCurrentCapacity=0.0, queueMaxCapacity=1.0")
        .saying("userAcl=SUBMIT_APPLICATIONS");
    let report = sandbox.last_application();
    assert_eq!((&*report.name, report.final_status), ("demo", FinalStatus::Succeeded));
    assert_eq!(Vec::from_iter(report.tags), ["a", "b", "timeline_flow_name_tag:f"]);
}

#[test]
fn a_script_sees_its_arguments_and_files_and_is_restarted_in_its_container() {
    let sandbox =
        Sandbox::with_cluster("-D yarn.nodemanager.container-retry-minimum-interval-ms=0");
    sandbox.write("job.sh", r#"echo "$2 $(cat note)"; mkdir once 2>/dev/null && exit 5; true"#);
    sandbox.write("data/note", "noted");
    let flags = "shell -shell_script job.sh -shell_args one two -localize_files data/note \
        -container_retry_policy 2 -container_retry_error_codes 4,5 -container_max_retries 1";
    assert_eq!(finish(&mut sandbox.command(flags)).with_code(0).stdout, "two noted\ntwo noted\n");
}

#[test]
fn shell_exits_with_2_only_when_the_application_fails() {
    let sandbox = Sandbox::with_cluster("");
    let shell = |flags: &str| finish(&mut sandbox.command(&format!("shell {flags}")));
    shell("-shell_command false -num_containers 2").with_code(2).saying("2 of 2 failed");
    shell("-shell_command sleep -shell_args 600 -timeout 1").with_code(2).saying("-timeout");
    shell("-num_containers 2").with_code(255).saying("-shell_command");
    shell("-shell_command true -shell_script x").with_code(255).saying("cannot be used with");
    shell("-shell_command true -nonsense").with_code(1).saying("'-nonsense'");
    shell("-shell_command true -placement_spec a").with_code(1).saying("NAME=VALUE");
    shell("-shell_command true -container_resource_profile x")
        .with_code(1)
        .saying("_profile \"x\"");
    shell("-shell_command true -container_memory 0").with_code(1).saying("-container_memory");
    assert!(shell("-help").with_code(0).stdout.contains(" -num_containers <N>"));
}

#[test]
fn containers_that_outlive_their_master_count_for_the_next() {
    let sandbox = Sandbox::with_cluster("");
    let go = sandbox.path("go");
    sandbox
        .write("job.sh", &format!("echo up; until [ -e {go:?} ]; do sleep 0.05; done; echo done"));
    let flags = "-num_containers 2 -keep_containers_across_application_attempts";
    let mut job =
        Running::start(&mut sandbox.command(&format!("shell -shell_script job.sh {flags}")));
    assert_eq!([job.line(), job.line()], ["up", "up"]);
    let attempt = sandbox.last_application().current_attempt.unwrap();
    sandbox.ask(async |cluster| cluster.fail_attempt(attempt).await);
    while !job.error_line().contains("the master was lost") {}
    sandbox.write("go", "");
    assert_eq!(job.finish().with_code(0).stdout, "done\ndone\n");
}

#[test]
fn an_unmanaged_master_gets_apaches_environment_and_a_private_token_file() {
    let sandbox = Sandbox::with_cluster("");
    let script = r#"echo "$CONTAINER_ID $NM_PORT $NM_HTTP_PORT $CLASSPATH $1"
        [ -n "$NM_HOST" ] && [ "$APP_SUBMIT_TIME_ENV" -gt 0 ] && [ -d "$LOCAL_DIRS" ] || exit 9
        stat -c %a "$HADOOP_TOKEN_FILE_LOCATION"; head -c 4 "$HADOOP_TOKEN_FILE_LOCATION""#;
    sandbox.write("master.sh", script);
    let mut command = sandbox.command("unmanaged -appname debugged -classpath b.jar -cmd");
    let ended = finish(command.arg("sh master.sh 'lib/* x'").env("CLASSPATH", "a.jar"));
    let report = sandbox.last_application();
    let container = report.id.attempt(1).container(0);
    assert_eq!(ended.stdout, format!("{container} 0 0 a.jar:b.jar lib/* x\n600\nHDTS"));

    ended.with_code(1).saying("without finishing");
    assert!(report.unmanaged && report.name == "debugged");
    assert_eq!(report.state, ApplicationState::Killed);
    assert_eq!(sandbox.temporary_files().len(), 1, "only the cluster's folder is left");
}

#[test]
fn a_signal_ends_an_unmanaged_master_and_its_application() {
    let sandbox = Sandbox::with_cluster("");
    let mut command = sandbox.command("unmanaged -cmd");
    let mut launcher =
        Running::start(command.arg("sh -c 'echo $HADOOP_TOKEN_FILE_LOCATION; exec sleep 600'"));
    let (token_file, master) = (launcher.line(), launcher.descendants());
    assert!(Path::new(&token_file).exists() && master.alive() == 1);
    launcher.signal(Signal::TERM);
    launcher.finish().with_code(143);
    assert!(!Path::new(&token_file).exists() && master.alive() == 0);
    assert_eq!(sandbox.last_application().state, ApplicationState::Killed);
}

#[test]
fn an_opportunistic_container_is_promoted_only_on_request() {
    let sandbox = Sandbox::with_cluster(
        "-D yarn.resourcemanager.opportunistic-container-allocation.enabled=true \
         -D yarn.nodemanager.opportunistic-containers-max-queue-length=10",
    );
    sandbox.write("job.sh", "echo $CONTAINER_ID; exec sleep 600");
    for (flag, expected) in [
        ("", ExecutionType::Opportunistic),
        ("-promote_opportunistic_after_start", ExecutionType::Guaranteed),
    ] {
        let words = format!("shell -shell_script job.sh -container_type OPPORTUNISTIC {flag}");
        let mut job = Running::start(&mut sandbox.command(&words));
        let id = job.line().parse().unwrap();
        let report = || sandbox.ask(async |cluster| cluster.container(id).await);
        wait_until("the container's type", || report().execution_type == expected);
    }
}
