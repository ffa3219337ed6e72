//! Memory, CPU and processes. Cgroups are real where the machine offers them, beneath the test's
//! own. `compat/with-cgroup2` runs these tests on a kernel that has only version 2.

use std::fs;
use std::process::Command;

use ironwool_model::*;
use ironwool_wire::TokenIdentifier;
use regex_lite::Regex;
use rustix::process::Signal;

use super::cgroups::{MOUNT, OFF, is_version_2, left_out, limit_memory, read, writable};
use super::rig::*;
use super::stand_in::{StandIn, key};

const OFTEN: (&str, &str) = ("resource-monitor.interval-ms", "20");
const STRICT: (&str, &str) = ("linux-container-executor.cgroups.strict-resource-usage", "true");
const IDLE: &str = "echo $$; exec sleep 600";

/// Holds so many MiB in `tail`, and prints a line once it does.
fn hog(mebibytes: u32) -> String {
    format!("exec 3>&1; (head -c {mebibytes}M /dev/zero; echo full >&3; sleep 600) | tail")
}

/// With real cgroups, if there are any, and without.
fn modes() -> impl Iterator<Item = (&'static str, &'static str)> {
    writable("memory").map(|_| ("resource.memory.enabled", "true")).into_iter().chain([OFF])
}

fn assert_parsed_by_spark(end: &ContainerStatus, limit: &str, kind: &str) {
    let pattern = Regex::new(&format!("[0-9.]+ [KMG]B of {limit} {kind} memory used")).unwrap();
    assert!(pattern.is_match(&end.diagnostics), "{}", end.diagnostics);
}

impl Rig {
    pub(super) async fn start_sized(&self, number: i64, resource: Resource, text: &str) {
        let grant = ContainerTokenIdentifier { resource, ..self.grant(number) };
        self.try_start(grant.sign(&key(1), ""), script(text)).await.unwrap();
    }

    async fn resize(&self, number: i64, version: i32, resource: Resource) {
        let grant = ContainerTokenIdentifier { version, resource, ..self.grant(number) };
        assert!(self.master.update(vec![grant.sign(&key(1), "")]).await.unwrap().failed.is_empty());
    }

    async fn container_json(&self, number: i64) -> serde_json::Value {
        let port = self.rm.notes.borrow().registrations.last().unwrap().http_port;
        let url = format!("http://127.0.0.1:{port}/ws/v1/node/containers/{}", id(number));
        let http = reqwest::Client::builder().no_proxy().build().unwrap();
        let json: serde_json::Value = http.get(url).send().await.unwrap().json().await.unwrap();
        json["container"].clone()
    }

    /// Waits for a measurement of at least so many MiB.
    async fn await_use(&self, number: i64, mebibytes: u64) {
        let used = async || self.container_json(number).await["memoryUsedMB"].as_u64();
        eventually("the memory is measured", async || used().await >= Some(mebibytes)).await;
    }
}

#[tokio::test]
async fn a_container_over_its_memory_dies_whole_and_alone() {
    for mode in modes() {
        let rig = Rig::new(&[mode, OFTEN]).await;
        rig.start(1, script(IDLE)).await;
        // Neither orphan is over the limit by itself, and the command would never notice their end.
        let orphan = |mebibytes| format!("(setsid bash -c '{}' &)", hog(mebibytes));
        let (first, second, go) = (orphan(80), orphan(80), rig.path("go"));
        let text = format!(
            "echo $$; {first}; until [ -e {go:?} ]; do sleep 0.02; done; {second}; sleep 600"
        );
        rig.start(2, script(&text)).await;
        rig.await_use(2, 80).await;
        fs::write(go, "").unwrap();

        let end = rig.end(2).await;
        assert_eq!(end.exit_status, ExitStatus::EXCEEDED_PHYSICAL_MEMORY, "{}", end.diagnostics);
        assert_parsed_by_spark(&end, "128 MB", "physical");
        assert!(end.diagnostics.contains("as measured: tail (pid "), "{}", end.diagnostics);
        assert!(!is_alive(rig.lines(2, 1).await[0].parse().unwrap()));
        assert!(is_alive(rig.lines(1, 1).await[0].parse().unwrap()));
    }
}

#[tokio::test]
async fn the_kernel_stops_a_sudden_hog_even_if_its_command_then_succeeds() {
    let Some(_) = writable("memory") else { return };
    let rig =
        Rig::new(&[("resource.memory.enabled", "true"), ("container-monitor.enabled", "false")])
            .await;
    let end = rig.run(1, script("head -c 400M /dev/zero | tail >/dev/null; exit 0")).await;
    assert_eq!(end.exit_status, ExitStatus::EXCEEDED_PHYSICAL_MEMORY);
    assert_parsed_by_spark(&end, "128 MB", "physical");
}

#[tokio::test]
async fn a_container_is_not_spared_for_memory_as_its_daemon_is() {
    let Some(_) = writable("memory") else { return };
    let rig = Rig::new(&[]).await;
    let score = format!("/proc/{}/oom_score_adj", rig.daemon.children("launcher")[0]);
    if let Err(why) = fs::write(score, "-1000") {
        return left_out(&format!("this user cannot have a process spared: {why}"));
    }
    rig.start(1, script("cat /proc/{$PPID,self}/oom_score_adj; head -c 400M /dev/zero | tail"))
        .await;
    assert_eq!(rig.lines(1, 2).await, ["-1000", "0"]);
    assert_eq!(rig.end(1).await.exit_status, ExitStatus::EXCEEDED_PHYSICAL_MEMORY);
}

#[tokio::test]
async fn a_lack_of_memory_above_the_container_is_not_blamed_on_it() {
    let Some(_) = writable("memory") else { return };
    let rig = Rig::new(&[]).await;
    rig.start(1, script(IDLE)).await;
    let branch = rig.cgroup(1, "memory").await.parent().unwrap().to_owned();
    limit_memory(&branch, "64M");
    let end = rig.run(2, script("head -c 100M /dev/zero | tail >/dev/null")).await;
    assert_eq!(end.exit_status, ExitStatus(137), "{}", end.diagnostics);
    assert!(end.diagnostics.contains("or a cgroup above"), "{}", end.diagnostics);
}

#[tokio::test]
async fn a_leftover_that_reaches_the_limit_is_not_blamed_on_the_machine() {
    let Some(_) = writable("memory") else { return };
    let rig = Rig::new(&[("sleep-delay-before-sigkill.ms", "600000")]).await;
    let text = "trap '' TERM
        (while kill -0 $$; do sleep 0.02; done; head -c 400M /dev/zero | tail >/dev/null) & exit 3";
    let end = rig.run(1, script(text)).await;
    assert_eq!(end.exit_status, ExitStatus(3));
    assert!(!end.diagnostics.contains("or a cgroup above"), "{}", end.diagnostics);
}

#[tokio::test]
async fn a_process_is_measured_after_its_first_thread_has_exited() {
    let rig = Rig::new(&[OFF, OFTEN]).await;
    let program = r#"
import ctypes, threading, time
def hoard():
    while "zombie" not in open("/proc/self/status").read():
        time.sleep(0.01)
    held = b"x" * (200 << 20)
    time.sleep(600)
threading.Thread(target=hoard).start()
ctypes.CDLL(None).pthread_exit(None)
"#;
    let end = rig.run(1, script(&format!("exec python3 -c '{program}'"))).await;
    assert_eq!(end.exit_status, ExitStatus::EXCEEDED_PHYSICAL_MEMORY, "{}", end.diagnostics);
}

#[tokio::test]
async fn a_size_below_what_is_in_use_holds_even_where_measuring_is_off() {
    let Some(_) = writable("memory") else { return };
    let settings = [("resource.memory.enabled", "true"), ("container-monitor.enabled", "false")];
    let rig = Rig::new(&settings).await;
    rig.start(1, script(&hog(60))).await;
    rig.lines(1, 1).await;
    rig.resize(1, 1, Resource::new(20, 1)).await;
    assert_eq!(rig.end(1).await.exit_status, ExitStatus::EXCEEDED_PHYSICAL_MEMORY);
}

#[tokio::test]
async fn a_limit_on_the_cpu_of_all_that_cannot_hold_is_named() {
    let percentage = ("resource.percentage-physical-cpu-limit", "50");
    let warning = format!("nothing holds containers to yarn.nodemanager.{}", percentage.0);
    assert!(Rig::new(&[OFF, percentage]).await.daemon.log().contains(&warning));
    assert!(!Rig::new(&[OFF]).await.daemon.log().contains(&warning));
}

#[tokio::test]
async fn pages_that_forked_workers_share_count_once() {
    let rig = Rig::new(&[OFF, OFTEN]).await;
    let text = "printf -v big %20000000s; for _ in {1..20}; do (sleep 1; :) & done; wait";
    rig.start_sized(1, Resource::new(200, 1), text).await;
    let end = rig.end(1).await;
    assert_eq!((end.exit_status, &*end.diagnostics), (ExitStatus::SUCCESS, ""));
}

#[tokio::test]
async fn each_check_follows_its_switch() {
    let unchecked = Rig::new(&[("pmem-check-enabled", "false"), OFTEN]).await;
    unchecked.start_sized(1, Resource::new(16, 1), &hog(80)).await;
    unchecked.await_use(1, 80).await;
    unchecked.master.stop(vec![id(1)]).await.unwrap();
    let end = unchecked.end(1).await;
    assert_eq!(end.exit_status, ExitStatus::KILLED_BY_MASTER);
    assert!(end.diagnostics.contains("with no limit"), "{}", end.diagnostics);

    let switches =
        [("pmem-check-enabled", "false"), ("vmem-check-enabled", "true"), ("vmem-pmem-ratio", "4")];
    let checked = Rig::new(&switches).await;
    checked.start_sized(1, Resource::new(16, 1), &hog(80)).await;
    let end = checked.end(1).await;
    assert_eq!(end.exit_status, ExitStatus::EXCEEDED_VIRTUAL_MEMORY);
    assert_parsed_by_spark(&end, "64 MB", "virtual");
}

#[tokio::test]
async fn limits_and_measurements_follow_a_resize_and_outlast_the_daemon() {
    for mode in modes() {
        let mut rig = Rig::new(&[mode, OFTEN]).await;
        let go = rig.path("go");
        let text = format!("echo $$; until [ -e {go:?} ]; do sleep 0.02; done; {}", hog(60));
        rig.start_sized(1, Resource::new(32, 1), &text).await;
        rig.lines(1, 1).await;
        rig.resize(1, 1, Resource::new(128, 1)).await;
        rig.crash().await;
        rig.restart().await;
        // A deputy passes measurements on only after it has given the size.
        rig.await_use(1, 1).await;
        fs::write(go, "").unwrap();
        rig.await_use(1, 60).await;

        rig.resize(1, 2, Resource::new(40, 1)).await;
        let end = rig.end(1).await;
        assert_eq!(end.exit_status, ExitStatus::EXCEEDED_PHYSICAL_MEMORY);
        assert_parsed_by_spark(&end, "40 MB", "physical");
    }
}

#[tokio::test]
async fn heartbeats_tell_what_the_containers_and_the_machine_use() {
    let (rm, server) = StandIn::serve(false).await;
    let site = Site::new(&server.local_address().to_string(), &[OFTEN]);
    let rig = Rig::on(site, rm, server).await;
    rig.start(1, script(&format!("while :; do :; done & {}", hog(40)))).await;
    let shows_all = |beat: &&Heartbeat| {
        let figures = beat.containers_utilization.zip(beat.node_utilization);
        figures.is_some_and(|(containers, node)| {
            (40..60).contains(&containers.physical_memory_mb)
                && containers.virtual_memory_mb > containers.physical_memory_mb
                && containers.cores > 0.0
                && node.physical_memory_mb > containers.physical_memory_mb
                && node.cores > 0.0
        })
    };
    let beat =
        rig.rm.noted("the use", |notes| notes.heartbeats.last().filter(shows_all).cloned()).await;
    let used = beat.containers_utilization.unwrap().physical_memory_mb.to_string();
    assert_eq!(beat.containers[0].attributes.get("MEMORY_USED_MB").unwrap(), used);
    assert!(rig.rm.notes.borrow().registrations[0].physical.is_some());
}

#[tokio::test]
async fn vcores_give_weight_and_strict_cpu_throttles() {
    let Some(_) = writable("cpu") else { return };
    let settings = [
        STRICT,
        ("resource.cpu-vcores", "10000"),
        ("opportunistic-containers-max-queue-length", "1"),
    ];
    let rig = Rig::new(&settings).await;
    rig.start_sized(1, Resource::new(128, 3), "echo $$; while :; do :; done").await;
    let cgroup = rig.cgroup(1, "cpu").await;
    let (weight, of_three, least, quota) = match is_version_2(&cgroup) {
        true => ("cpu.weight", "300", "1", "cpu.max"),
        false => ("cpu.shares", "3072", "2", "cpu.cfs_quota_us"),
    };
    assert_eq!(read(&cgroup, weight), of_three);
    eventually("it is throttled", async || !read(&cgroup, "cpu.stat").contains("nr_throttled 0\n"))
        .await;
    rig.resize(1, 1, Resource::new(128, 5000)).await;
    let half = (50_000 * std::thread::available_parallelism().unwrap().get()).to_string();
    eventually("it has half", async || read(&cgroup, quota).split(' ').next() == Some(&half)).await;
    rig.master.stop(vec![id(1)]).await.unwrap();
    rig.end(1).await;
    assert!(!cgroup.exists());

    let resource = Resource::new(128, 1000);
    let borrower = ContainerTokenIdentifier {
        execution_type: ExecutionType::Opportunistic,
        resource,
        ..rig.grant(2)
    };
    rig.try_start(borrower.sign(&key(1), ""), script(IDLE)).await.unwrap();
    assert_eq!(read(&rig.cgroup(2, "cpu").await, weight), least);
}

#[tokio::test]
async fn a_container_cannot_have_more_processes_than_the_limit() {
    let Some(_) = writable("pids") else { return };
    let rig = Rig::new(&[("ironwool.nodemanager.container-max-processes", "5")]).await;
    rig.start(1, script("echo $$; for _ in {1..9}; do sleep 600 & done")).await;
    let cgroup = rig.cgroup(1, "pids").await;
    eventually("a fork is refused", async || read(&cgroup, "pids.events") != "max 0").await;
    assert_eq!(read(&cgroup, "pids.current"), "5");
    rig.master.stop(vec![id(1)]).await.unwrap();
    let said = rig.end(1).await.diagnostics;
    assert!(said.contains("reached its limit on processes"), "{said}");
}

#[tokio::test]
async fn the_cgroup_finds_what_has_hidden_from_a_dead_supervisor_and_nothing_is_left() {
    let Some(_) = writable("memory") else { return };
    for keeps_state in [true, false] {
        let mut rig = Rig::new(&[]).await;
        let hider = "setsid bash -c 'ulimit -x 5; echo $$; exec sleep 600'";
        rig.start(1, script(&format!("echo $$; echo $PPID; {hider} & wait"))).await;
        let cgroup = rig.cgroup(1, "memory").await;
        let pids =
            Vec::from_iter(rig.lines(1, 3).await.iter().map(|it| it.parse::<i32>().unwrap()));
        let launcher = rig.daemon.children("launcher")[0];
        rig.crash().await;
        send(launcher, Signal::KILL);
        eventually("the launcher ends", async || !is_alive(launcher)).await;
        send(pids[1], Signal::KILL);
        eventually("the supervisor ends", async || !is_alive(pids[1])).await;
        if !keeps_state {
            fs::remove_file(rig.path("state/ironwool-nm-state")).unwrap();
        }
        rig.restart().await;
        if keeps_state {
            assert_eq!(rig.end(1).await.exit_status, ExitStatus::ABORTED);
        }
        assert!(!is_alive(pids[2]) && !cgroup.exists());

        send(rig.daemon.pid(), Signal::TERM);
        rig.daemon.exit().await;
        assert!(!cgroup.parent().unwrap().exists());
    }
}

#[tokio::test]
async fn a_container_whose_record_is_gone_is_dead_when_it_is_reported_lost() {
    let Some(_) = writable("memory") else { return };
    let mut rig = Rig::new(&[]).await;
    let pids = rig.start_tree(1).await;
    rig.crash().await;
    fs::remove_file(rig.path(&format!("local/nmPrivate/{}.exit", id(1)))).unwrap();
    rig.restart().await;
    assert_eq!(rig.end(1).await.exit_status, ExitStatus::ABORTED);
    assert!(!pids.into_iter().any(is_alive));
}

#[tokio::test]
async fn version_2_gets_its_files_and_is_believed_about_memory_on_a_stand_in_tree() {
    let (rm, server) = StandIn::serve(true).await;
    let hierarchy = ("linux-container-executor.cgroups.hierarchy", "/yarn");
    let settings = [(MOUNT, "@/tree"), hierarchy, STRICT, ("resource.cpu-vcores", "4")];
    let site = Site::new(&server.local_address().to_string(), &settings);
    let base = site.folder().join("tree/yarn");
    fs::create_dir_all(&base).unwrap();
    for file in ["cgroup.procs", "cgroup.controllers", "yarn/cgroup.controllers"] {
        fs::write(site.folder().join("tree").join(file), "cpu memory pids").unwrap();
    }
    let rig = Rig::on(site, rm, server).await;
    for (number, events, status) in
        [(1, "oom 1\noom_kill 1\n", -104), (2, "oom 0\noom_kill 1\n", 137)]
    {
        rig.start_sized(number, Resource::new(128, 2), IDLE).await;
        let pid = rig.lines(number, 1).await[0].parse().unwrap();
        let branch = base.read_dir().unwrap().flatten().find(|it| it.path().is_dir()).unwrap();
        let cgroup = branch.path().join(id(number).to_string());
        let half =
            format!("{} 100000", 50_000 * std::thread::available_parallelism().unwrap().get());
        for (name, value) in [
            ("cgroup.procs", "0"),
            ("memory.max", "134217728"),
            ("memory.swap.max", "0"),
            ("memory.oom.group", "1"),
            ("cpu.weight", "200"),
            ("cpu.max", &half),
            ("pids.max", "16384"),
        ] {
            assert_eq!(read(&cgroup, name), value, "{name}");
        }
        // The test plays the kernel.
        fs::write(cgroup.join("memory.events"), events).unwrap();
        let _ = rustix::process::kill_process(
            rustix::process::Pid::from_raw(pid).unwrap(),
            Signal::KILL,
        );
        assert_eq!(rig.end(number).await.exit_status, ExitStatus(status));
    }
}

#[tokio::test]
async fn without_cgroups_a_node_says_so_and_refuses_to_start_if_the_site_demands_them() {
    let lax = Rig::new(&[(MOUNT, "@/none")]).await;
    assert!(lax.daemon.log().contains("So each container's memory is measured every 3s"));

    let user = Command::new("id").arg("-un").output().unwrap().stdout;
    let user = format!("the user {} cannot", str::from_utf8(&user).unwrap().trim());
    for demand in
        [("resource.memory.enabled", "true"), STRICT, ("ironwool.nodemanager.cgroups", "required")]
    {
        let site = Site::new("127.0.0.1:1", &[(MOUNT, "@/none"), demand]);
        let (code, log) = Daemon::start(site.folder(), "nm.log").exit().await;
        let (refusal, path) = (log.lines().last().unwrap(), site.folder().join("none"));
        assert_eq!(code, Some(1));
        for part in [demand.0, &user, path.to_str().unwrap(), "Delegate=yes"] {
            assert!(refusal.contains(part), "{part} in {refusal}");
        }
    }
}

#[tokio::test]
async fn a_node_offers_no_more_memory_than_its_own_cgroup_has() {
    let Some(own) = writable("memory") else { return };
    let (rm, server) = StandIn::serve(true).await;
    let site = Site::new(&server.local_address().to_string(), &[OFF]);
    let cgroup = own.join(format!("test-of-detection-{}", std::process::id()));
    if is_version_2(&own) {
        fs::write(own.join("cgroup.subtree_control"), "+memory").unwrap();
    }
    fs::create_dir(&cgroup).unwrap();
    limit_memory(&cgroup, "1000M");
    let mut command = tokio::process::Command::new("sh");
    command.args(["-c", r#"echo $$ >"$1"/cgroup.procs && exec "$0" nodemanager 2>/dev/null"#]);
    command.arg(env!("CARGO_BIN_EXE_ironwool")).arg(&cgroup).env("YARN_CONF_DIR", site.folder());
    let daemon = command.kill_on_drop(true).spawn().unwrap();
    let capacity =
        rm.noted("a node", |notes| Some(notes.registrations.first()?.capacity.clone())).await;
    drop(daemon);
    eventually("the cgroup is empty", async || fs::remove_dir(&cgroup).is_ok()).await;
    assert_eq!(capacity.memory_mb, 800);
}
