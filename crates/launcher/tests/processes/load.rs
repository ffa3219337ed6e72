//! Many containers, full sockets and scarce descriptors.

use std::fs;
use std::time::Duration;

use ironwool_launcher::{Cause, Event, Launch, Status, Step, read_exit_record};

use crate::rig::{Job, Rig, eventually};

fn numbered(job: &Job, number: usize) -> Launch {
    let exit_record = job.folder.path().join(format!("exit-{number}"));
    Launch { id: number.to_string(), exit_record, ..job.launch.clone() }
}

fn descriptors_of(process: u32) -> usize {
    fs::read_dir(format!("/proc/{process}/fd")).unwrap().count()
}

#[test]
fn requests_go_through_while_nobody_reads_the_events() {
    // Requests and events of 50 kB each, so that four of them fill a direction.
    let (rig, job) = (Rig::new(), Job::new("true"));
    for number in 0..60 {
        let launch = Launch { id: format!("{number:050000}"), ..numbered(&job, number) };
        rig.requests.start(launch).unwrap();
    }
    let record = |number| numbered(&job, number).exit_record;
    let has_ended = |number| read_exit_record(&record(number)).is_ok_and(|exit| exit.is_some());
    eventually("all have ended", || (0..60).all(has_ended));
    rig.requests.shut_down();

    let events: Vec<_> = std::iter::from_fn(|| rig.receive().unwrap()).collect();
    let succeeded = |event: &&Event| matches!(event, Event::Exited { exit, .. } if exit.status == Status::Code(0));
    assert_eq!((events.len(), events.iter().filter(succeeded).count()), (120, 60));
}

#[test]
fn a_container_costs_one_descriptor_and_keeps_the_original_limit() {
    let rig = Rig::after("ulimit -Sn 24");
    let mut first = Job::new("ulimit -Sn");
    rig.run(&mut first);
    assert_eq!(first.read("stdout"), "24\n");
    let idle = descriptors_of(rig.launcher);

    let job = Job::new("exec sleep 600");
    for number in 0..40 {
        rig.requests.start(numbered(&job, number)).unwrap();
        assert!(matches!(rig.next(), Event::Started { .. }));
    }
    assert_eq!(descriptors_of(rig.launcher), idle + 40);
    for number in 0..40 {
        rig.requests.stop(&number.to_string(), Duration::ZERO).unwrap();
        assert!(matches!(rig.next(), Event::Exited { exit, .. } if exit.cause == Cause::Stopped));
    }
    assert_eq!(descriptors_of(rig.launcher), idle);
}

#[test]
fn a_start_beyond_the_hard_limit_on_descriptors_fails_alone() {
    let (rig, job) = (Rig::after("ulimit -n 24"), Job::new("exec sleep 600"));
    let refusal = (0..24).find_map(|number| {
        rig.requests.start(numbered(&job, number)).unwrap();
        match rig.next() {
            Event::FailedToStart { failure, .. } => Some((failure.step, failure.os_error)),
            _ => None,
        }
    });
    assert_eq!(refusal, Some((Step::Supervise, libc::EMFILE)));
    rig.requests.stop("0", Duration::ZERO).unwrap();
    assert!(matches!(rig.next(), Event::Exited { exit, .. } if exit.cause == Cause::Stopped));
    rig.start(&job);
}

#[test]
fn a_stop_is_not_lost_behind_a_flood_of_signals() {
    let (rig, mut job) = (Rig::new(), Job::new("trap '' TERM; say ready; exec sleep 600"));
    rig.start_until_ready(&mut job);
    for _ in 0..5000 {
        rig.requests.signal(job.id(), libc::SIGTERM).unwrap();
    }
    rig.requests.stop(job.id(), Duration::ZERO).unwrap();
    assert_eq!(rig.exit_of(&mut job).status, Status::Signal(9));
}
