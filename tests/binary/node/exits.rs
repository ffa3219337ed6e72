//! What the diagnostics say of each kind of end, and that nothing is left after any.

use std::fs;

use ironwool_model::*;
use ironwool_wire::SignalRequest;
use regex_lite::Regex;

use super::rig::*;

const IDLE: &str = "echo so far >&2; echo $$; exec sleep 600";

#[track_caller]
fn assert_says(end: &ContainerStatus, said: &[&str], unsaid: &[&str]) {
    let text = &end.diagnostics;
    assert!(said.iter().all(|part| text.contains(part)), "{said:?} in {text}");
    assert!(!unsaid.iter().any(|part| text.contains(part)), "{unsaid:?} in {text}");
}

#[tokio::test]
async fn a_kill_is_put_down_to_whoever_caused_it() {
    let rig = Rig::new(&[]).await;
    let mut pids = Vec::new();
    for number in 1..=3 {
        rig.start(number, script(IDLE)).await;
        pids.push(rig.lines(number, 1).await[0].parse().unwrap());
    }
    send(pids[0], rustix::process::Signal::KILL);
    let signal = SignalRequest { container: id(2), signal: Signal::ForcefulShutdown };
    rig.master.signal(signal).await.unwrap();
    rig.master.stop(vec![id(3)]).await.unwrap();

    let [outside, signalled, stopped] = [rig.end(1).await, rig.end(2).await, rig.end(3).await];
    assert_says(&outside, &["(SIGKILL)", "from outside"], &["request", "master", "out of memory"]);
    assert_says(&signalled, &["(SIGKILL)", "from its master", "on request"], &["outside"]);
    assert_says(&stopped, &["stopped by its master", "(SIGTERM)"], &["outside"]);
    for end in [outside, signalled, stopped] {
        assert_says(&end, &["Peak memory: ", " of 128 MB. CPU time: ", "so far"], &[]);
    }
}

#[tokio::test]
async fn a_failure_has_the_peak_and_the_cpu_time_of_processes_that_are_gone() {
    let rig = Rig::new(&[]).await;
    let text =
        "head -c 50M /dev/zero | tail >/dev/null; (ulimit -t 1; while :; do :; done); exit 3";
    let end = rig.run(1, script(text)).await;
    let figures =
        Regex::new(r"Peak memory: 5\d[.0-9]* MB of 128 MB. CPU time: [0-9]\.\d\d s").unwrap();
    assert!(figures.is_match(&end.diagnostics), "{}", end.diagnostics);
    assert_says(&end, &["exit code 3"], &["CPU time: 0.0", "Signal"]);
}

#[tokio::test]
async fn a_missing_program_is_named_wherever_the_shells_complaint_goes() {
    let rig = Rig::new(&[]).await;
    let heard = rig.run(1, script("true; /no/java -version 2><LOG_DIR>/stderr")).await;
    assert_says(&heard, &["The program `/no/java` was not found."], &[]);
    let unheard = rig.run(2, script("KEY=secret nothing 2>/dev/null")).await;
    assert_says(&unheard, &["`nothing`, or a program"], &["secret"]);
}

#[tokio::test]
async fn a_stop_at_any_moment_of_a_start_leaves_no_process() {
    let rig = Rig::new(&[("sleep-delay-before-sigkill.ms", "20")]).await;
    let (file, name) = (rig.path("file"), rig.path("sleep"));
    std::os::unix::fs::symlink("/bin/sleep", &name).unwrap();
    let mut launch = script(&format!("trap '' TERM; (setsid {name:?} 600 &); {name:?} 600"));
    let is_left = || {
        let lines = fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .filter_map(|it| fs::read(it.path().join("cmdline")).ok());
        lines
            .into_iter()
            .any(|line| String::from_utf8_lossy(&line).contains(name.to_str().unwrap()))
    };
    for number in 1..=24 {
        // Every fourth has to fetch its file.
        if number % 4 == 0 {
            let fresh = file.with_extension(number.to_string());
            fs::write(&fresh, "").unwrap();
            launch
                .local_resources
                .insert("file".to_owned(), resource(&fresh, Visibility::Application));
        }
        rig.start(number, launch.clone()).await;
        tokio::time::sleep(std::time::Duration::from_millis(number.unsigned_abs() - 1)).await;
        rig.master.stop(vec![id(number)]).await.unwrap();
        assert_eq!(rig.end(number).await.exit_status, ExitStatus::KILLED_BY_MASTER);
        assert!(!is_left(), "of container {number}");
    }
}
