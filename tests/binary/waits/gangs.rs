use ironwool_client::model::Cause;

use super::cluster;
use crate::jobs::sandbox::{Running, finish};

/// Each container waits until all of its job have started.
fn rendezvous(name: &str) -> String {
    format!(
        "touch \"$HERE/{name}$IRONWOOL_INDEX\"; \
         for i in $(seq 0 $((IRONWOOL_COUNT - 1))); do await {name}$i; done; echo met"
    )
}

#[test]
fn two_gangs_that_each_need_the_whole_cluster_run_one_after_the_other() {
    let sandbox = cluster(&[""; 0]);
    let mut hog = Running::start(&mut sandbox.script("--memory 128", "echo up; await go"));
    assert_eq!(hog.line(), "up");
    let start = |name: &str| {
        let flags = format!("--gang --name {name} -n 7 --memory 128");
        let job = Running::start(&mut sandbox.script(&flags, &rendezvous(name)));
        (job, sandbox.await_cause(sandbox.id_of(name), Cause::GangIncomplete))
    };
    let ((one, why), (other, _)) = (start("one"), start("other"));
    assert!(!sandbox.path("one0").exists(), "{why:?}");

    sandbox.write("go", "");
    for job in [one, other] {
        assert_eq!(job.finish().with_code(0).stdout, "met\n".repeat(7));
    }
}

#[test]
fn a_gang_that_can_never_fit_is_refused() {
    let sandbox = cluster(&[""; 0]);
    let run = |count| {
        finish(&mut sandbox.command(&format!("run --gang -n {count} --memory 128 -- echo x")))
    };
    assert_eq!(run(8).with_code(1).saying("gang of 8 containers can never fit").stdout, "");
    run(10_001).with_code(1).saying("a gang has at most 10000 containers");
}
