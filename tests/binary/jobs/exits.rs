//! How `run` and `why` tell of a container's end.

use super::sandbox::{Running, Sandbox, finish};
use crate::waiting::wait_until;

#[test]
fn a_job_that_runs_out_of_memory_says_so_and_why_has_the_whole_record() {
    let sandbox = Sandbox::with_cluster("");
    let script = "echo $CONTAINER_ID; (head -c 300M /dev/zero; sleep 600) | tail";
    let ended = finish(&mut sandbox.script("--memory 128", script)).with_code(1);
    let ended = ended.saying("index 0: out of memory").saying("of 128 MB physical memory used");
    let container = ended.stdout.trim();
    for id in [container, &sandbox.last_application().id.to_string()] {
        let said = finish(&mut sandbox.command(&format!("why {id}"))).with_code(0).stdout;
        for part in [container, "with status -104", "CPU time: ", "as measured: tail (pid"] {
            assert!(said.contains(part), "{part} in {said}");
        }
    }
}

#[test]
fn why_names_the_user_who_killed_a_containers_application() {
    let sandbox = Sandbox::with_cluster("");
    let mut job = Running::start(&mut sandbox.script("", "echo $CONTAINER_ID; sleep 600"));
    let why = format!("why {}", job.line().trim());
    let said = || finish(&mut sandbox.command(&why)).with_code(0).stdout;
    assert!(said().contains("has not ended"));
    let kill = format!("application -kill {}", sandbox.last_application().id);
    finish(&mut sandbox.command(&kill)).with_code(0);
    wait_until("the node's account", || said().contains("Peak memory: "));
    assert!(said().contains("was killed by user "), "{}", said());
}
