//! Lasting containers outlive their launcher, and a later one takes them over.

use std::fs;
use std::time::Duration;

use ironwool_launcher::{
    Cause, Event, Launch, Past, Status, Strays, end_strays, reset_exit_record,
};
use rustix::process::Signal;

use crate::rig::{
    DEADLINE, Job, LONG_GRACE, Rig, UNRULY_TREE, eventually, has_ended, parent_of, send,
};

const WAITER: &str = "say ready; until [[ -e go ]]; do sleep 0.01; done; exit 41";

fn lasting(script: &str) -> Job {
    let mut job = Job::new(script);
    job.launch.is_lasting = true;
    job
}

/// Starts the job under a launcher that is then killed. Gives the supervisor's pid.
fn orphan(job: &mut Job) -> u32 {
    let first = Rig::new();
    let supervisor = parent_of(first.start_until_ready(job));
    send(first.launcher, Signal::KILL);
    assert!(first.receive().is_err());
    supervisor
}

fn adopt(job: &Job, past: Past) -> Rig {
    let rig = Rig::new();
    rig.requests.start(Launch { past, ..job.launch.clone() }).unwrap();
    rig
}

fn deputy_of(rig: &Rig) -> Option<u32> {
    let mut pids = fs::read_dir("/proc").unwrap().flatten();
    pids.find_map(|entry| {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        let parent = crate::rig::status_field(pid, "PPid")?;
        (parent == rig.launcher.to_string() && !has_ended(pid)).then_some(pid)
    })
}

fn release(job: &Job) {
    fs::write(job.folder.path().join("go"), "").unwrap();
}

#[test]
fn the_true_exit_is_reported_whether_it_comes_before_the_adoption_or_after() {
    for ends_unheard in [true, false] {
        let mut job = lasting(WAITER);
        orphan(&mut job);
        if ends_unheard {
            release(&job);
            job.await_record();
        }
        let rig = adopt(&job, Past::Unknown);
        release(&job);
        let exit = rig.exit_of(&mut job);
        assert_eq!((exit.status, exit.cause), (Status::Code(41), Cause::Finished));
        assert_eq!(job.times_said("ready"), 1);
    }
}

#[test]
fn an_adopted_container_takes_signals_and_a_stop_also_after_a_second_adoption() {
    let script =
        "trap 'say quit' QUIT; trap 'exit 4' TERM; say ready; while :; do sleep 0.01; done";
    let mut job = lasting(script);
    orphan(&mut job);
    let second = adopt(&job, Past::Unknown);
    second.requests.signal(job.id(), libc::SIGQUIT).unwrap();
    job.await_word("quit");
    second.requests.shut_down();
    assert!(second.receive().unwrap().is_none());

    let third = adopt(&job, Past::Closed);
    third.requests.stop(job.id(), LONG_GRACE).unwrap();
    let exit = third.exit_of(&mut job);
    assert_eq!((exit.status, exit.cause), (Status::Code(4), Cause::Stopped));
}

#[test]
fn a_container_that_never_ran_starts_only_if_it_may_and_its_record_says_so() {
    let mut job = lasting("say ready; exit 3");
    let lost = adopt(&job, Past::Unknown).next();
    assert!(matches!(lost, Event::Exited { exit, .. } if exit.cause == Cause::Untraceable));

    reset_exit_record(&job.launch.exit_record).unwrap();
    adopt(&job, Past::Closed).exit_of(&mut job);
    // A launcher that was slow to get to it finds it closed too.
    adopt(&job, Past::None).exit_of(&mut job);
    assert_eq!(job.times_said("ready"), 0);

    reset_exit_record(&job.launch.exit_record).unwrap();
    let rig = adopt(&job, Past::Unknown);
    assert!(matches!(rig.next(), Event::Started { .. }));
    assert_eq!(rig.exit_of(&mut job).status, Status::Code(3));
}

#[test]
fn of_launchers_that_race_for_a_container_one_runs_it_and_all_report_it() {
    let mut job = lasting("say ready; exit 3");
    let rigs = [(); 3].map(|()| Rig::new());
    rigs.iter().for_each(|rig| rig.requests.start(job.launch.clone()).unwrap());
    for rig in &rigs {
        let last = std::iter::repeat_with(|| rig.next()).find_map(|event| match event {
            Event::Started { .. } | Event::Measured { .. } => None,
            Event::Exited { exit, .. } => Some(exit.status),
            Event::FailedToStart { failure, .. } => panic!("{failure}"),
        });
        assert_eq!(last, Some(Status::Code(3)));
    }
    assert_eq!(job.times_said("ready"), 1);
}

#[test]
fn what_a_supervisor_leaves_when_it_has_no_launcher_is_killed_by_the_next() {
    for is_adopted_first in [true, false] {
        let mut job = lasting(&format!("(env -i setsid sleep 600 &); {UNRULY_TREE} sleep 600"));
        let supervisor = orphan(&mut job);
        let early = is_adopted_first.then(|| adopt(&job, Past::Unknown));
        send(supervisor, Signal::KILL);
        let rig = early.unwrap_or_else(|| adopt(&job, Past::Unknown));
        let exit = rig.next();
        assert!(matches!(exit, Event::Exited { exit, .. } if exit.cause == Cause::SupervisorDied));
        assert!(!job.has_processes());
    }
}

#[test]
fn a_killed_deputy_is_replaced_and_its_container_runs_on() {
    let mut job = lasting(WAITER);
    orphan(&mut job);
    let rig = adopt(&job, Past::Unknown);
    eventually("there is a deputy", || deputy_of(&rig).is_some());
    let first = deputy_of(&rig).unwrap();
    send(first, Signal::KILL);
    eventually("there is another", || deputy_of(&rig).is_some_and(|next| next != first));
    release(&job);
    assert_eq!(rig.exit_of(&mut job).status, Status::Code(41));
}

#[test]
fn a_supervisor_whose_socket_is_gone_cannot_keep_its_container_from_a_stop() {
    let mut job = lasting(WAITER);
    orphan(&mut job);
    fs::remove_file(job.launch.exit_record.with_added_extension("v2")).unwrap();
    let rig = adopt(&job, Past::Unknown);
    rig.requests.stop(job.id(), Duration::ZERO).unwrap();
    assert_eq!(rig.exit_of(&mut job).status, Status::Signal(9));
}

#[test]
fn a_supervisor_of_version_1_takes_its_orders_and_is_sent_no_limits() {
    let mut job = lasting("trap 'exit 42' USR1; say ready; while :; do sleep 0.01; done");
    job.launch.limits.interval = Some(Duration::from_millis(1));
    let first = Rig::new();
    first.requests.start(job.launch.clone()).unwrap();
    job.await_word("ready");
    send(first.launcher, Signal::KILL);
    let socket = |version| job.launch.exit_record.with_added_extension(version);
    fs::rename(socket("v2"), socket("v1")).unwrap();

    // This supervisor only has the name of an old one, and would kill its container for this.
    job.launch.limits.allowance.virtual_bytes = Some(1);
    let rig = adopt(&job, Past::Unknown);
    (0..20).for_each(|_| assert!(matches!(rig.next(), Event::Measured { .. })));
    rig.requests.signal(job.id(), libc::SIGUSR1).unwrap();
    let last =
        std::iter::repeat_with(|| rig.next()).find(|it| !matches!(it, Event::Measured { .. }));
    assert!(matches!(last, Some(Event::Exited { exit, .. }) if exit.status == Status::Code(42)));
}

#[test]
fn strays_are_killed_with_or_without_their_supervisors_and_nothing_else_is() {
    let script = format!("{UNRULY_TREE} sleep 600");
    let [mut supervised, mut unsupervised, mut spared] = [(); 3].map(|()| lasting(&script));
    let supervisors = [&mut supervised, &mut unsupervised, &mut spared].map(orphan);
    send(supervisors[1], Signal::KILL);
    let record = |job: &Job| job.launch.exit_record.clone();

    let killed = vec![record(&supervised), record(&unsupervised)];
    assert_eq!(end_strays(killed.clone(), DEADLINE), Strays { killed, surviving: Vec::new() });
    assert!(!supervised.has_processes() && !unsupervised.has_processes());
    assert!(spared.has_processes());
    assert_eq!(end_strays(vec![record(&spared)], DEADLINE).killed.len(), 1);
}
