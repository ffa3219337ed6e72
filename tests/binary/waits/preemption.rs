use super::cluster;
use crate::jobs::sandbox::Running;

#[test]
fn a_starved_queue_gets_its_share_and_the_job_that_lent_it_runs_on() {
    let queue = |key: &str| format!("yarn.scheduler.capacity.root.{key}");
    let rule = |key: &str| format!("yarn.resourcemanager.monitor.capacity.preemption.{key}");
    let sandbox = cluster(&[
        queue("queues=default,late"),
        queue("default.capacity=50"),
        queue("default.user-limit-factor=2"),
        queue("late.capacity=50"),
        "yarn.resourcemanager.scheduler.monitor.enable=true".to_owned(),
        rule("monitoring_interval=50"),
        rule("max_wait_before_kill=100"),
    ]);
    let script = "echo up; await go";
    let mut early = Running::start(&mut sandbox.script("--name early -n 7 --memory 128", script));
    (0..7).for_each(|_| assert_eq!(early.line(), "up"));
    let mut late = Running::start(&mut sandbox.script("--queue late -n 3 --memory 128", script));
    (0..3).for_each(|_| assert_eq!(late.line(), "up"));

    let report = sandbox.rest(&format!("apps/{}", sandbox.id_of("early")))["app"].clone();
    let counts = ["numNonAMContainerPreempted", "numAMContainerPreempted", "preemptedResourceMB"];
    assert_eq!(counts.map(|name| report[name].as_i64()), [4, 0, 512].map(Some), "{report}");
    sandbox.write("go", "");
    late.finish().with_code(0);
    early.finish().with_code(0).saying("runs again: preempted").saying("queue root.late");
}
