//! How containers' output comes back.

use ironwool_client::model::{ApplicationState, FinalStatus};

use super::sandbox::{Running, Sandbox, finish, sorted_lines};
use crate::waiting::wait_until;

#[test]
fn each_stream_arrives_on_its_own_while_the_container_runs() {
    let sandbox = Sandbox::with_cluster("");
    let mut job =
        Running::start(&mut sandbox.script("", "echo out; echo err >&2; await go; echo last"));
    assert_eq!(job.line(), "out");
    while job.error_line() != "err" {}
    sandbox.write("go", "");
    assert_eq!(job.finish().with_code(0).stdout, "last\n");
}

#[test]
fn opening_dev_stdout_again_loses_no_line() {
    let sandbox = Sandbox::new();
    let script = "for n in $(seq 50); do echo $n >/dev/stdout; echo e$n >/dev/stderr; done";
    let ended = finish(&mut sandbox.script("", script)).with_code(0);
    let numbers = |prefix| Vec::from_iter((1..=50).map(|n| format!("{prefix}{n}")));
    assert_eq!(Vec::from_iter(ended.stdout.lines()), numbers(""));
    let from_the_job = ended.stderr.lines().filter(|line| !line.starts_with("ironwool: "));
    assert_eq!(Vec::from_iter(from_the_job), numbers("e"));
}

#[test]
fn a_process_left_behind_with_the_output_open_does_not_keep_the_job_waiting() {
    let sandbox = Sandbox::new();
    let ended = finish(&mut sandbox.script("", "setsid sleep 1000 & echo last")).with_code(0);
    assert_eq!(ended.stdout, "last\n");
}

#[test]
fn half_a_line_waits_for_its_other_half_and_holds_up_nobody() {
    let sandbox = Sandbox::new();
    let script = r#"if [ $IRONWOOL_INDEX = 0 ]; then
            head -c 3000000 /dev/zero | tr '\0' x; touch "$HERE/half"; await go; echo y
        else await half; echo between; fi"#;
    let mut job = Running::start(&mut sandbox.script("-n 2", script));
    assert!(job.line() == "between");
    sandbox.write("go", "");
    assert!(job.finish().with_code(0).stdout == "x".repeat(3_000_000) + "y\n");
}

#[test]
fn no_line_is_lost_torn_or_out_of_its_containers_order() {
    let sandbox = Sandbox::new();
    let script = r#"seq -f "$IRONWOOL_INDEX %g" 0 49999; printf "$IRONWOOL_INDEX 50000""#;
    let ended = finish(&mut sandbox.script("-n 8", script)).with_code(0);
    let mut next = [0; 8];
    for line in ended.stdout.lines() {
        let (index, number) = line.split_once(' ').unwrap();
        let next = &mut next[index.parse::<usize>().unwrap()];
        assert_eq!(number, next.to_string());
        *next += 1;
    }
    assert_eq!(next, [50_001; 8]);
}

#[test]
fn one_containers_bytes_arrive_untouched() {
    let sandbox = Sandbox::new();
    let mut bytes = Vec::from_iter((0..1_000_000_u32).map(|n| (n.wrapping_mul(n) >> 7) as u8));
    bytes.extend([0xff; 200_000]);
    std::fs::write(sandbox.path("blob"), &bytes).unwrap();
    assert!(
        finish(&mut sandbox.command("run --file blob -- cat blob")).with_code(0).bytes == bytes
    );
}

#[test]
fn more_containers_than_connections_are_all_heard_while_they_run() {
    let sandbox = Sandbox::with_cluster("-D yarn.nodemanager.resource.memory-mb=16384");
    let script = "echo $IRONWOOL_INDEX; exec sleep 600";
    let mut job = Running::start(&mut sandbox.script("-n 120 --memory 128", script));
    let mut heard = Vec::from_iter((0..120).map(|_| job.line().parse::<u32>().unwrap()));
    heard.sort_unstable();
    assert_eq!(heard, Vec::from_iter(0..120));
}

#[test]
fn a_slow_reader_gets_everything_from_a_node_that_keeps_no_logs() {
    let sandbox = Sandbox::with_cluster("-D yarn.nodemanager.log.retain-seconds=0");
    let mut job = Running::start(&mut sandbox.command("run -n 100 --memory 1g -- seq 20000"));
    assert_eq!(job.line(), "1");
    wait_until("the last container's end", || sandbox.last_application().progress == 1.0);
    assert_eq!(sandbox.last_application().state, ApplicationState::Running);
    assert_eq!(job.finish().with_code(0).stdout.lines().count(), 100 * 20_000 - 1);
    assert_eq!(sandbox.last_application().final_status, FinalStatus::Succeeded);
}

#[test]
fn a_closed_stdout_kills_the_application_quietly() {
    let sandbox = Sandbox::with_cluster("");
    let mut job = Running::start(&mut sandbox.script("", "while echo y; do sleep 0.01; done"));
    assert_eq!(job.line(), "y");
    job.close_stdout();
    let stderr = job.finish().with_code(141).stderr;
    assert!(sorted_lines(&stderr).iter().all(|line| line.contains(" waits: ")), "{stderr}");
    assert_eq!(sandbox.last_application().state, ApplicationState::Killed);
}
