//! Whoever dies, no container is left without an owner.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use ironwool_launcher::{Cause, Error, Status};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::rig::{
    FIXTURE, Job, LONG_GRACE, Rig, UNRULY_TREE, eventually, has_ended, parent_of, send,
};

fn unruly_job() -> Job {
    Job::new(&format!("echo $PPID >supervisor; {UNRULY_TREE} sleep 600"))
}

fn assert_abandoned(job: &mut Job) {
    assert_eq!(job.await_record().cause, Cause::Abandoned);
    assert!(!job.has_processes());
    let supervisor = job.read("supervisor").trim().parse().unwrap();
    eventually("the supervisor has ended", || has_ended(supervisor));
}

#[test]
fn a_killed_supervisor_takes_its_own_tree_along_and_no_other() {
    let (rig, mut victim) = (Rig::new(), unruly_job());
    let mut neighbour = Job::new("trap 'exit 4' TERM; say ready; while :; do sleep 0.01; done");
    rig.start_until_ready(&mut neighbour);
    send(parent_of(rig.start_until_ready(&mut victim)), Signal::KILL);
    let exit = rig.exit_of(&mut victim);
    assert_eq!((exit.status, exit.cause), (Status::Signal(9), Cause::SupervisorDied));

    rig.requests.stop(neighbour.id(), LONG_GRACE).unwrap();
    assert_eq!(rig.exit_of(&mut neighbour).status, Status::Code(4));
}

#[test]
fn a_killed_launcher_takes_every_tree_along() {
    let (rig, mut jobs) = (Rig::new(), [unruly_job(), unruly_job()]);
    for job in &mut jobs {
        rig.start_until_ready(job);
    }
    send(rig.launcher, Signal::KILL);
    assert!(matches!(rig.receive(), Err(Error::Died(_))));
    jobs.iter_mut().for_each(assert_abandoned);
    assert!(matches!(rig.requests.stop("any", LONG_GRACE), Err(Error::Unreachable(_))));
}

#[test]
fn the_main_process_dies_even_if_supervisor_and_launcher_are_killed_together() {
    let (rig, mut job) = (Rig::new(), Job::new("say ready; exec sleep 600"));
    let supervisor = parent_of(rig.start_until_ready(&mut job));
    send(rig.launcher, Signal::STOP);
    send(supervisor, Signal::KILL);
    send(rig.launcher, Signal::KILL);
    eventually("the main process is gone", || !job.has_processes());
}

#[test]
fn nothing_outlives_the_daemon_however_it_is_killed() {
    type Kill = fn(Pid, Signal) -> rustix::io::Result<()>;
    let ways: [(Kill, Signal); 3] = [
        (kill_process, Signal::KILL),
        (kill_process_group, Signal::KILL),
        (kill_process_group, Signal::TERM),
    ];
    for (kill, signal) in ways {
        let mut job = unruly_job();
        let mut command = Command::new(FIXTURE);
        command.arg(serde_json::to_string(&job.launch).unwrap()).stdout(Stdio::piped());
        let mut daemon = command.process_group(0).spawn().unwrap();
        let line = BufReader::new(daemon.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        job.await_word("ready");

        kill(Pid::from_child(&daemon), signal).unwrap();
        daemon.wait().unwrap();
        assert_abandoned(&mut job);
        eventually("the launcher has ended", || has_ended(line.parse().unwrap()));
    }
}

#[test]
fn a_shutdown_kills_and_reports_every_container() {
    let (rig, mut job) = (Rig::new(), unruly_job());
    let supervisor = parent_of(rig.start_until_ready(&mut job));
    rig.requests.shut_down();
    assert_eq!(rig.exit_of(&mut job).cause, Cause::Abandoned);
    assert!(rig.receive().unwrap().is_none());
    assert!(has_ended(supervisor) && has_ended(rig.launcher));
    assert!(matches!(rig.requests.start(job.launch), Err(Error::Unreachable(_))));
}

#[test]
fn dropping_the_receiver_returns_once_everything_is_gone() {
    let (requests, events) = ironwool_launcher::spawn(Command::new(FIXTURE)).unwrap();
    let mut job = unruly_job();
    requests.start(job.launch.clone()).unwrap();
    job.await_word("ready");
    drop(events);
    assert!(!job.has_processes());
}

#[test]
fn a_signal_that_reaches_the_launcher_while_it_loads_does_not_end_it() {
    let (rig, mut job) = (Rig::after("kill -TERM $$"), Job::new("exit 4"));
    assert_eq!(rig.run(&mut job).status, Status::Code(4));
}
