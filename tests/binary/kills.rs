//! Real daemons are killed at random while jobs are submitted and run.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use ironwool_client::model::*;
use ironwool_client::{ClusterClient, Config};
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;
use tokio::time::sleep;

use crate::daemons::{Process, own_host};
use crate::waiting::eventually;

const KILLS: usize = 100;
const JOBS_AT_ONCE: usize = 3;
const CONTAINERS: usize = 6;
/// The ResourceManager, and then the nodes.
const DAEMONS: [&str; 3] = ["rm", "nm1", "nm2"];

struct Cluster {
    daemons: Vec<Process>,
    /// The clients that wait for their jobs, by the jobs' numbers.
    jobs: BTreeMap<usize, Process>,
    submitted: usize,
    random: u64,
    folder: TempDir,
}

impl Cluster {
    fn start(seed: u64) -> Self {
        let folder = TempDir::new().unwrap();
        let host = own_host();
        for name in DAEMONS {
            let home = folder.path().join(name);
            let text = |name: &str| home.join(name).display().to_string();
            let settings = [
                ("hadoop.tmp.dir", &*text("tmp")),
                ("yarn.resourcemanager.hostname", &host),
                ("yarn.resourcemanager.connect.retry-interval.ms", "20"),
                // Unless the site says so, a new job does not wait long for its first answer.
                ("yarn.resourcemanager.connect.max-wait.ms", "900000"),
                ("yarn.client.nodemanager-connect.retry-interval-ms", "20"),
                ("yarn.resourcemanager.nodemanagers.heartbeat-interval-ms", "200"),
                ("yarn.scheduler.minimum-allocation-mb", "128"),
                ("yarn.scheduler.capacity.maximum-am-resource-percent", "1"),
                ("yarn.nodemanager.address", &format!("{host}:0")),
                ("yarn.nodemanager.webapp.address", &format!("{host}:0")),
                ("yarn.nodemanager.local-dirs", &text("local")),
                ("yarn.nodemanager.log-dirs", &text("logs")),
                ("yarn.nodemanager.resource.memory-mb", "640"),
            ];
            fs::create_dir(&home).unwrap();
            ironwool_settings::write_site(&home.join("yarn-site.xml"), settings).unwrap();
        }
        let (daemons, jobs) = Default::default();
        let mut cluster = Self { daemons, jobs, submitted: 0, random: seed, folder };
        cluster.daemons = (0..DAEMONS.len()).map(|daemon| cluster.spawn_daemon(daemon)).collect();
        cluster
    }

    fn roll(&mut self, sides: u64) -> u64 {
        self.random = self.random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.random >> 33) % sides
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    fn spawn(&self, site: &str, log: &str, words: &[&str]) -> Process {
        let log = File::options().create(true).append(true).open(self.path(log)).unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_ironwool"));
        command.args(words).env("YARN_CONF_DIR", self.path(site)).current_dir(self.path(""));
        Process(command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap())
    }

    fn spawn_daemon(&self, daemon: usize) -> Process {
        let (name, role) =
            (DAEMONS[daemon], if daemon == 0 { "resourcemanager" } else { "nodemanager" });
        self.spawn(name, &format!("{name}.log"), &[role])
    }

    /// Replaces the jobs that have ended, each of which must have succeeded.
    fn tend_jobs(&mut self, wanted: usize) {
        for (number, mut client) in
            Vec::from_iter(self.jobs.extract_if(.., |_, it| !it.is_running()))
        {
            let said = self.read(&format!("job{number}.log"));
            assert!(client.0.wait().unwrap().success(), "job {number} has failed: {said}");
        }
        while self.jobs.len() < wanted {
            let (number, events) = (self.submitted, self.path("events"));
            let note =
                |what| format!("echo {what} {number} $IRONWOOL_INDEX $CONTAINER_ID >>{events:?}");
            let script =
                format!("{}; sleep 0.$((IRONWOOL_INDEX % 4)); {}", note("begin"), note("end"));
            let count = CONTAINERS.to_string();
            let words = ["run", "-n", &count, "--memory", "128", "--", "sh", "-c", &script];
            self.jobs.insert(number, self.spawn("rm", &format!("job{number}.log"), &words));
            self.submitted += 1;
        }
    }

    /// Kills a daemon or a node's launcher, and starts the daemon again after a moment.
    async fn strike(&mut self) {
        let (daemon, aims_at_launcher) = (self.roll(3) as usize, self.roll(2) == 0);
        let name = DAEMONS[daemon];
        assert!(self.daemons[daemon].is_running(), "{name} has ended by itself");
        let mut victim = self.daemons[daemon].0.id();
        if daemon > 0 && aims_at_launcher {
            let launcher = || launcher_of(victim);
            eventually("the node has a launcher", async || launcher().is_some()).await;
            victim = launcher().unwrap();
        }
        send(victim, Signal::KILL);
        eventually("the daemon exits", async || !self.daemons[daemon].is_running()).await;
        sleep(Duration::from_millis(self.roll(150))).await;
        self.daemons[daemon] = self.spawn_daemon(daemon);
    }

    /// The live processes that have the cluster's folder in their environment.
    fn processes(&self) -> Vec<u32> {
        let folder = self.folder.path().to_str().unwrap();
        pids().filter(|pid| read_of(*pid, "environ").contains(folder)).collect()
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.jobs.clear();
        self.daemons.clear();
        for name in DAEMONS {
            crate::strays::end_containers_on(&self.path(name).join("local"));
        }
        let _ = Command::new("chmod").args(["-Rf", "u+w"]).arg(self.path("")).status();
        if std::thread::panicking() {
            self.folder.disable_cleanup(true);
            eprintln!("the logs are kept in {:?}", self.path(""));
        }
    }
}

fn pids() -> impl Iterator<Item = u32> {
    let entries = fs::read_dir("/proc").unwrap().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

fn read_of(pid: u32, name: &str) -> String {
    let bytes = fs::read(Path::new("/proc").join(pid.to_string()).join(name));
    String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned()
}

fn launcher_of(node: u32) -> Option<u32> {
    pids().find(|pid| {
        read_of(*pid, "status").contains(&format!("\nPPid:\t{node}\n"))
            && read_of(*pid, "cmdline").ends_with("\0launcher\0")
    })
}

fn send(pid: u32, signal: Signal) {
    kill_process(Pid::from_raw(pid.cast_signed()).unwrap(), signal).unwrap();
}

/// The seed fixes the victims and the pauses. `KILLS_SEED` names another.
#[tokio::test]
async fn a_hundred_kills_lose_no_job_repeat_no_container_and_leave_no_process() {
    let seed = std::env::var("KILLS_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut cluster = Cluster::start(seed);
    for kill in 0..KILLS {
        // However slow the machine is, the kills must fall among running work.
        if kill % 4 == 0 {
            let so_far = cluster.read("events").len();
            eventually("the jobs get on", async || {
                cluster.tend_jobs(JOBS_AT_ONCE);
                cluster.read("events").len() > so_far
            })
            .await;
        }
        cluster.tend_jobs(JOBS_AT_ONCE);
        sleep(Duration::from_millis(cluster.roll(200))).await;
        cluster.strike().await;
    }
    eventually("the last jobs end", async || {
        cluster.tend_jobs(0);
        cluster.jobs.is_empty()
    })
    .await;

    let config = Config::from_folder(cluster.path("rm")).unwrap();
    let reports = ClusterClient::new(&config).applications(&Default::default()).await.unwrap();
    assert_eq!(reports.len(), cluster.submitted);
    for report in reports {
        assert_eq!(report.final_status, FinalStatus::Succeeded, "{report:?}");
    }

    let events = cluster.read("events");
    let of_kind = |kind| {
        let mut events = Vec::from_iter(events.lines().filter_map(|line| line.strip_prefix(kind)));
        events.sort_unstable();
        events
    };
    let begun = of_kind("begin ");
    assert_eq!(begun, of_kind("end "), "a container was killed");
    let (tasks, containers): (BTreeSet<_>, BTreeSet<_>) =
        begun.iter().map(|line| line.rsplit_once(' ').unwrap()).unzip();
    assert_eq!(containers.len(), begun.len(), "a container ran twice");
    assert_eq!([tasks.len(), begun.len()], [cluster.submitted * CONTAINERS; 2], "{begun:#?}");
    println!("seed {seed}: {} jobs, {} containers", cluster.submitted, begun.len());

    // The daemons and a launcher for each node.
    eventually("only the daemons are left", async || cluster.processes().len() == 5).await;
    for daemon in cluster.daemons.iter_mut().rev() {
        send(daemon.0.id(), Signal::TERM);
        eventually("a daemon exits", async || !daemon.is_running()).await;
    }
    eventually("no process is left", async || cluster.processes().is_empty()).await;
}
