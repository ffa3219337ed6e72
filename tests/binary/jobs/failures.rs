//! What a job says when it fails, or cannot run.

use std::net::TcpListener;

use ironwool_client::model::FinalStatus;
use rustix::process::Signal;

use super::sandbox::{Running, Sandbox, finish, sorted_lines};

#[test]
fn a_failed_job_names_the_indexes_and_their_causes() {
    let sandbox = Sandbox::with_cluster("");
    let script = "case $IRONWOOL_INDEX in 1|3) echo no luck >&2; exit 7;; 2) kill -9 $$;; esac";
    finish(&mut sandbox.script("-n 5", script))
        .with_code(1)
        .saying("ironwool: 3 of 5 failed\n")
        .saying("ironwool: indexes 1, 3: exit code 7, such as: no luck\n")
        .saying("ironwool: index 2: exit code 137 (SIGKILL)");
    let report = sandbox.last_application();
    assert_eq!(report.final_status, FinalStatus::Failed);
    assert!(report.diagnostics.contains("3 of 5 failed"), "{}", report.diagnostics);

    sandbox.write("job.sh", "");
    finish(&mut sandbox.command("run -- ./job.sh"))
        .with_code(1)
        .saying("index 0: exit code 127 (`./job.sh`, or a program that it calls, was not found")
        .saying("add --file");
}

#[test]
fn only_a_failed_index_is_retried_and_only_so_often() {
    let sandbox = Sandbox::new();
    let script = r#"echo $IRONWOOL_INDEX; [ $IRONWOOL_INDEX = 0 ] && exit
        [ $IRONWOOL_INDEX = 1 ] && ! mkdir "$HERE/once" 2>/dev/null"#;
    let ended = finish(&mut sandbox.script("-n 3 --retries 2", script)).with_code(1);
    assert_eq!(sorted_lines(&ended.stdout), ["0", "1", "1", "2", "2", "2"]);
    ended.saying("index 1 runs again: exit code 1").saying("1 of 3 failed\nironwool: index 2: ");
}

#[test]
fn a_container_that_cannot_start_is_asked_for_again_within_a_bound() {
    let sandbox = Sandbox::new();
    sandbox.write("broken.zip", "not a zip");
    let ended = finish(&mut sandbox.command("run --archive broken.zip -- true")).with_code(1);
    assert_eq!(ended.stderr.matches("index 0 runs again: did not start: ").count(), 5);
    ended.saying("index 0: gave up after 6 containers: did not start: ").saying("broken.zip");
}

#[test]
fn an_index_that_is_lost_with_its_node_runs_again_without_a_retry() {
    let sandbox = Sandbox::with_cluster("-D yarn.nodemanager.resource.memory-mb=640");
    let mut job = Running::start(&mut sandbox.script("-n 2", "echo $IRONWOOL_INDEX; await go"));
    assert_eq!(job.line(), "0");
    let second_node = Running::start(&mut sandbox.command("nodemanager"));
    assert_eq!(job.line(), "1");
    second_node.signal(Signal::TERM);
    while !job.error_line().contains("index 1 runs again: lost") {}
    sandbox.write("go", "");
    assert_eq!(job.finish().with_code(0).stdout, "1\n");
}

#[test]
fn a_request_that_can_never_fit_is_refused_with_a_size_that_does() {
    let sandbox = Sandbox::with_cluster(
        "-D yarn.nodemanager.resource.memory-mb=4096 -D yarn.nodemanager.resource.cpu-vcores=4 \
         -D yarn.scheduler.minimum-allocation-mb=1024",
    );
    for size in ["--memory 1t", "--memory 4g", "--memory 3073", "--vcores 5"] {
        finish(&mut sandbox.command(&format!("run {size} -- true")))
            .with_code(1)
            .saying("can never fit")
            .saying("the largest that would is 3072 MiB and 4 vcores");
    }
    finish(&mut sandbox.command("run --memory 3072 --vcores 4 -- true")).with_code(0);
}

#[test]
fn an_unknown_queue_is_refused_with_those_that_exist() {
    let sandbox = Sandbox::new();
    finish(&mut sandbox.command("run --queue etl -- true"))
        .with_code(1)
        .saying("no queue \"etl\" takes applications; these do: root.default");
    assert!(sandbox.temporary_files().is_empty());
}

#[test]
fn a_configured_resource_manager_that_does_not_answer_is_one_line_and_no_private_cluster() {
    let sandbox = Sandbox::new();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || listener.incoming().for_each(drop));
    let property = format!("<name>yarn.resourcemanager.address</name><value>{address}</value>");
    let site = format!("<configuration><property>{property}</property></configuration>");
    sandbox.write("conf/yarn-site.xml", &site);
    let ended = finish(&mut sandbox.command("--conf conf run -- true")).with_code(1);
    let errors =
        Vec::from_iter(ended.stderr.lines().filter(|line| !line.ends_with("trying again")));
    assert!(matches!(errors[..], [line] if line.contains(&address.to_string())), "{errors:?}");
}

#[test]
fn a_job_that_somebody_kills_fails_with_their_reason() {
    let sandbox = Sandbox::with_cluster("");
    let mut job = Running::start(&mut sandbox.script("", "echo up; await never"));
    assert_eq!(job.line(), "up");
    let id = sandbox.last_application().id;
    sandbox.ask(async |cluster| cluster.kill(id, Some("maintenance")).await);
    job.finish().with_code(1).saying(&format!("{id} was killed: ")).saying("maintenance");
}

#[test]
fn a_dead_master_fails_the_job_and_does_not_run_it_twice() {
    let sandbox = Sandbox::with_cluster("");
    let mut job = Running::start(&mut sandbox.script("", "echo up; await never"));
    assert_eq!(job.line(), "up");
    let attempt = sandbox.last_application().current_attempt.unwrap();
    sandbox.ask(async |cluster| cluster.fail_attempt(attempt).await);
    assert_eq!(job.finish().with_code(1).saying("_0001 failed: ").stdout, "");
}

#[test]
fn a_launch_that_the_node_refuses_is_explained_in_the_nodes_words() {
    let sandbox = Sandbox::with_cluster("");
    finish(&mut sandbox.command("shell -shell_command true -shell_env a.b=c"))
        .with_code(2)
        .saying("index 0: did not start: ")
        .saying("\"a.b\" cannot name an environment variable");
    finish(&mut sandbox.command("run --env YARN_CONTAINER_RUNTIME_TYPE=docker -- true"))
        .with_code(1)
        .saying("index 0: did not start: ")
        .saying("asks for the \"docker\" runtime");
}

#[test]
fn a_file_that_no_container_could_get_is_refused_in_one_line() {
    let sandbox = Sandbox::new();
    sandbox.write("data.tar.xz", "");
    for (words, cause) in [
        ("run --archive data.tar.xz -- true", "only .zip, .jar, .tar, .tgz and .tar.gz"),
        ("run --file /dev/stdin -- true", "neither a file nor a folder"),
    ] {
        let ended = finish(&mut sandbox.command(words)).with_code(1).saying(cause);
        assert_eq!(ended.stderr.lines().count(), 1, "{}", ended.stderr);
    }
}
