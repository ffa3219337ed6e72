//! No process outlives its container.

use std::time::Duration;

use ironwool_launcher::{Cause, Event, Status};
use rustix::process::Signal;

use crate::rig::{Job, LONG_GRACE, Rig, UNRULY_TREE, eventually, parent_of, send, status_field};

#[test]
fn what_the_main_process_leaves_behind_is_killed() {
    let exit = Rig::new().run(&mut Job::new(&format!("{UNRULY_TREE} exit 7")));
    assert_eq!((exit.status, exit.cause), (Status::Code(7), Cause::Finished));
}

#[test]
fn leftovers_get_sigterm_first() {
    let mut job = Job::new(
        "(trap 'say term; exit' TERM; touch armed; while :; do sleep 0.01; done) &
         until [[ -e armed ]]; do sleep 0.01; done",
    );
    job.launch.leftover_grace = LONG_GRACE;
    assert_eq!(Rig::new().run(&mut job).cause, Cause::Finished);
    assert_eq!(job.times_said("term"), 1);
}

#[test]
fn a_tree_that_ignores_sigterm_is_killed_after_the_grace() {
    let (rig, mut job) = (Rig::new(), Job::new(&format!("{UNRULY_TREE} sleep 600")));
    rig.start_until_ready(&mut job);
    rig.requests.stop(job.id(), Duration::from_millis(20)).unwrap();
    let exit = rig.exit_of(&mut job);
    assert_eq!((exit.status, exit.cause), (Status::Signal(9), Cause::Stopped));
}

#[test]
fn sigterm_reaches_the_whole_tree_which_keeps_its_grace_after_the_main_process_ends() {
    let mut job = Job::new(
        r#"export MAIN=$$ worker='
             tidy() { while kill -0 $MAIN; do sleep 0.01; done; echo tidied >&9; exit; }
             trap tidy TERM; echo armed >&9; while :; do sleep 0.01; done'
           bash -c "$worker" &
           setsid bash -c "$worker" &
           (setsid bash -c "$worker" &)
           wait"#,
    );
    let rig = Rig::new();
    rig.start(&job);
    eventually("all workers are armed", || job.times_said("armed") == 3);
    rig.requests.stop(job.id(), LONG_GRACE).unwrap();
    let exit = rig.exit_of(&mut job);
    assert_eq!((exit.status, exit.cause), (Status::Signal(15), Cause::Stopped));
    assert_eq!(job.times_said("tidied"), 3);
}

#[test]
fn a_stopped_process_is_woken_to_handle_sigterm() {
    let (rig, mut job) = (Rig::new(), Job::new("trap 'exit 5' TERM; kill -STOP $$; sleep 600"));
    let main = rig.start(&job);
    eventually("it is stopped", || status_field(main, "State").unwrap().starts_with('T'));
    rig.requests.stop(job.id(), LONG_GRACE).unwrap();
    assert_eq!(rig.exit_of(&mut job).status, Status::Code(5));
}

#[test]
fn a_second_stop_brings_the_kill_forward() {
    let (rig, mut job) = (Rig::new(), Job::new("trap '' TERM; say ready; sleep 600"));
    rig.start_until_ready(&mut job);
    for grace in [LONG_GRACE, Duration::from_millis(20), LONG_GRACE] {
        rig.requests.stop(job.id(), grace).unwrap();
    }
    assert_eq!(rig.exit_of(&mut job).status, Status::Signal(9));
}

#[test]
fn a_stop_right_behind_the_start_works() {
    let (rig, mut job) = (Rig::new(), Job::new("sleep 600 & sleep 600"));
    for _ in 0..50 {
        ironwool_launcher::reset_exit_record(&job.launch.exit_record).unwrap();
        rig.requests.start(job.launch.clone()).unwrap();
        rig.requests.stop(job.id(), Duration::from_millis(5)).unwrap();
        assert!(matches!(rig.next(), Event::Started { .. }));
        assert_eq!(rig.exit_of(&mut job).cause, Cause::Stopped);
    }
}

#[test]
fn processes_that_keep_changing_their_pids_are_caught() {
    // Each line of descent has one living member, which starts the next and exits. The third moves
    // to a new session every time. If they did get away, they would end with the job's folder.
    let mut job = Job::new(
        r#"trap '' TERM
           echo '(($1 == 20)) && echo hopping >&9; (($1 < 200000)) && $2 bash hop $(($1 + 1)) $2 &' >hop
           bash hop 0; setsid bash hop 0; bash hop 0 setsid; sleep 600"#,
    );
    let rig = Rig::new();
    rig.start(&job);
    eventually("all are hopping", || job.times_said("hopping") == 3);
    rig.requests.stop(job.id(), Duration::ZERO).unwrap();
    assert_eq!(rig.exit_of(&mut job).status, Status::Signal(9));
}

#[test]
fn a_signal_reaches_the_main_process_group_and_is_no_stop() {
    let child = "trap 'exit 9' USR1; echo ready >&9; while :; do sleep 0.01; done";
    let (rig, mut job) =
        (Rig::new(), Job::new(&format!("trap : USR1; bash -c \"{child}\"; exit $?")));
    rig.start_until_ready(&mut job);
    rig.requests.signal(job.id(), libc::SIGUSR1).unwrap();
    let exit = rig.exit_of(&mut job);
    assert_eq!((exit.status, exit.cause), (Status::Code(9), Cause::Finished));
}

#[test]
fn signals_short_of_sigkill_do_not_unseat_a_supervisor_or_the_launcher() {
    let (rig, mut job) = (Rig::new(), Job::new("sleep 600"));
    let supervisor = parent_of(rig.start(&job));
    for signal in [Signal::TERM, Signal::INT, Signal::HUP, Signal::QUIT] {
        send(supervisor, signal);
        send(rig.launcher, signal);
    }
    send(supervisor, Signal::STOP);
    rig.requests.stop(job.id(), Duration::ZERO).unwrap();
    assert_eq!(rig.exit_of(&mut job).cause, Cause::Stopped);
}
