//! What a container starts with, and what is told of one that cannot start or ends by itself.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;
use std::time::Duration;

use ironwool_launcher::{Cause, Error, Failure, Launch, Status, Step};

use crate::rig::{FIXTURE, Job, Rig, eventually, parent_of, pid, status_field};

#[test]
fn the_exit_code_or_signal_is_reported() {
    let rig = Rig::new();
    for (script, status, shell_code) in [
        ("true", Status::Code(0), 0),
        ("exit 255", Status::Code(255), 255),
        ("kill -KILL $$", Status::Signal(9), 137),
        ("kill -TERM 0", Status::Signal(15), 143),
    ] {
        let exit = rig.run(&mut Job::new(script));
        assert_eq!((exit.status, exit.cause), (status, Cause::Finished), "{script}");
        assert_eq!(exit.status.shell_code(), shell_code);
    }
}

#[test]
fn an_id_can_run_again_and_its_output_is_appended() {
    let (rig, mut job) = (Rig::new(), Job::new("echo out; echo err >&2"));
    rig.run(&mut job);
    ironwool_launcher::reset_exit_record(&job.launch.exit_record).unwrap();
    rig.run(&mut job);
    assert_eq!((&*job.read("stdout"), &*job.read("stderr")), ("out\nout\n", "err\nerr\n"));
}

#[test]
fn a_container_inherits_nothing_from_the_daemon() {
    let rig =
        Rig::after("export SECRET=1; trap '' INT HUP USR1 CHLD; exec 3</dev/zero 77</dev/zero");
    let mut job = Job::new("cat /proc/$$/environ; say ready; exec sleep 600");
    job.launch.environment.push(("GIVEN".into(), "a=b\n".into()));
    let main = rig.start_until_ready(&mut job);
    eventually("bash has made way", || {
        // The loader has its files open until the program sleeps.
        status_field(main, "Name").unwrap() == "sleep"
            && status_field(main, "State").unwrap().starts_with('S')
    });

    let path = std::env::var("PATH").unwrap();
    assert_eq!(job.read("stdout"), format!("PATH={path}\0GIVEN=a=b\n\0"));
    for field in ["SigIgn", "SigBlk"] {
        assert_eq!(status_field(main, field).unwrap(), "0000000000000000", "{field}");
    }
    let listing = fs::read_dir(format!("/proc/{main}/fd")).unwrap();
    let mut open: Vec<_> = listing.map(|entry| entry.unwrap().file_name()).collect();
    open.sort();
    assert_eq!(open, ["0", "1", "2", "9"]);
    assert_eq!(fs::read_link(format!("/proc/{main}/fd/0")).unwrap(), *"/dev/null");
    let work_folder = job.launch.work_folder.canonicalize().unwrap();
    assert_eq!(fs::read_link(format!("/proc/{main}/cwd")).unwrap(), work_folder);
    for leader in [main, parent_of(main), rig.launcher].map(pid) {
        assert_eq!(rustix::process::getsid(Some(leader)), Ok(leader));
    }
}

#[test]
fn cpu_time_and_memory_include_orphans() {
    let orphan = "printf -v text %20000000s x; times; echo done >&9; sleep 600";
    let mut job = Job::new(&format!("(bash -c '{orphan}' &); sleep 600"));
    let rig = Rig::new();
    rig.start(&job);
    job.await_word("done");
    rig.requests.stop(job.id(), Duration::ZERO).unwrap();
    let exit = rig.exit_of(&mut job);

    let times = job.read("stdout");
    let seconds =
        |time: &str| time.trim_start_matches("0m").trim_end_matches('s').parse::<f64>().unwrap();
    let own_seconds: f64 = times.split_whitespace().take(2).map(seconds).sum();
    assert!(
        own_seconds > 0.0 && exit.cpu_time.as_secs_f64() >= own_seconds - 0.002,
        "{exit:?} {times}"
    );
    assert!(exit.peak_memory_bytes >= 20_000_000, "{exit:?}");
}

#[test]
fn a_failed_start_names_the_step_the_path_and_the_error() {
    let (rig, mut job) = (Rig::new(), Job::new("true"));
    let [missing, link, unread] =
        ["no/such", "link", "unread"].map(|name| job.folder.path().join(name));
    symlink("elsewhere", &link).unwrap();
    rustix::fs::mkfifoat(rustix::fs::CWD, &unread, rustix::fs::Mode::RWXU).unwrap();
    let good = || job.launch.clone();
    for (launch, step, path, os_error) in [
        (
            Launch { work_folder: missing.clone(), ..good() },
            Step::EnterWorkFolder,
            &missing,
            libc::ENOENT,
        ),
        (Launch { script: missing.clone(), ..good() }, Step::ReadScript, &missing, libc::ENOENT),
        (Launch { stdout: link.clone(), ..good() }, Step::OpenOutput, &link, libc::ELOOP),
        (Launch { stderr: unread.clone(), ..good() }, Step::OpenOutput, &unread, libc::ENXIO),
        (
            Launch { environment: vec![("A".into(), "\0".into())], ..good() },
            Step::RunShell,
            &"/bin/bash".into(),
            libc::EINVAL,
        ),
    ] {
        assert_eq!(rig.failure_of(launch), Failure { step, path: path.clone(), os_error });
    }
    assert_eq!(
        rig.failure_of(Launch { script: "/no\nsuch".into(), ..good() }).to_string(),
        r#"cannot read the script "/no\nsuch": No such file or directory (os error 2)"#
    );
    assert_eq!(rig.run(&mut job).status, Status::Code(0));
}

#[test]
fn a_container_whose_record_cannot_be_written_is_not_started() {
    let (rig, mut job) = (Rig::new(), Job::new("exit 3"));
    job.launch.exit_record = job.folder.path().join("no/such");
    assert_eq!(rig.failure_of(job.launch).step, Step::WriteExitRecord);
}

#[test]
fn bad_requests_are_refused_and_disturb_nothing() {
    let (rig, mut job) = (Rig::new(), Job::new("exec sleep 600"));
    let oversized =
        Launch { environment: vec![("A".into(), "x".repeat(70_000))], ..job.launch.clone() };
    assert!(matches!(rig.requests.start(oversized), Err(Error::TooLarge(_))));
    rig.start(&job);
    assert!(matches!(rig.requests.start(job.launch.clone()), Err(Error::DuplicateId(_))));
    assert!(matches!(rig.requests.signal(job.id(), 4096), Err(Error::Invalid(_))));
    rig.requests.stop("unknown", Duration::ZERO).unwrap();
    rig.requests.stop(job.id(), Duration::MAX).unwrap();
    assert_eq!(rig.exit_of(&mut job).status, Status::Signal(15));
}

#[test]
fn a_missing_program_is_named() {
    let error = ironwool_launcher::spawn(Command::new("/no/such")).err().unwrap();
    assert!(error.to_string().starts_with("cannot start the launcher \"/no/such\""), "{error}");
}

#[test]
fn the_launcher_refuses_to_run_by_hand() {
    let output = Command::new(FIXTURE).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("only a NodeManager"));
}
