//! Folders that fail, fill up or hang, and containers that fill them.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use ironwool_model::*;
use ironwool_wire::TokenIdentifier;

use super::rig::*;
use super::stand_in::key;

const TWO_OF_EACH: [(&str, &str); 2] =
    [("local-dirs", "@/local2,@/local"), ("log-dirs", "@/logs2,@/logs")];
const OFTEN: (&str, &str) = ("disk-health-checker.interval-ms", "20");
const NEVER: (&str, &str) = ("disk-health-checker.interval-ms", "3600000");

/// Root may write whatever the modes say, so a file takes the folder's place.
pub(super) fn break_folder(folder: &Path) {
    // A check makes a missing folder again.
    while fs::write(folder, "").is_err() {
        if fs::rename(folder, folder.with_extension("away")).is_err() {
            let _ = fs::remove_dir(folder);
        }
    }
}

pub(super) fn mend_folder(folder: &Path) {
    let away = folder.with_extension("away");
    let swap = rustix::fs::RenameFlags::EXCHANGE;
    rustix::fs::renameat_with(rustix::fs::CWD, &away, rustix::fs::CWD, folder, swap).unwrap();
    fs::remove_file(away).unwrap();
}

/// A file system on top of a folder, until it is dropped.
struct Mount {
    folder: PathBuf,
    holder: Child,
}

impl Mount {
    /// One that answers no call: a FUSE mount whose server reads nothing.
    fn hung(folder: PathBuf) -> Option<Self> {
        let options = "fd=3,rootmode=40000,user_id=0,group_id=0";
        Self::new(folder, &format!("exec 3<>/dev/fuse && mount -i -c -t fuse -o {options} hung"))
    }

    fn of_mb(folder: PathBuf, size: u32) -> Option<Self> {
        Self::new(folder, &format!("mount -t tmpfs -o size={size}m,mode=755 small"))
    }

    /// `None`, with a note, where this user may mount nothing.
    fn new(folder: PathBuf, mount: &str) -> Option<Self> {
        let script =
            format!("{mount} \"$0\" && echo && read end; exec 3>&-; umount -i -c -l \"$0\"");
        let mut shell = Command::new("sh");
        shell.args(["-c", &script]).arg(&folder).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut mounted = Self { holder: shell.spawn().unwrap(), folder };
        let sign = mounted.holder.stdout.as_mut().unwrap().read(&mut [0]).unwrap();
        if sign == 0 {
            // The test runner would hide what `eprintln` says.
            let _ = writeln!(std::io::stderr(), "left out: a test of disks needs to mount one");
        }
        (sign > 0).then_some(mounted)
    }
}

impl Drop for Mount {
    fn drop(&mut self) {
        drop(self.holder.stdin.take());
        let _ = self.holder.wait();
    }
}

impl Rig {
    /// Waits for a heartbeat whose report has this part, or with "" for one whose report is empty.
    pub(super) async fn health_with(&self, part: &str) -> NodeHealth {
        let fits = |health: &NodeHealth| {
            health.report.contains(part) && part.is_empty() == health.report.is_empty()
        };
        let latest = || self.rm.notes.borrow().heartbeats.last().unwrap().health.clone();
        eventually(&format!("the report has {part:?}"), async || {
            self.rm.order(NodeOrders::default());
            fits(&latest())
        })
        .await;
        latest()
    }

    /// Runs a container that reads a cached file, and gives its local and log folders' names.
    async fn folders_of(&self, number: i64) -> Vec<String> {
        let (source, listing) = (self.path("source"), self.path(&format!("listing-{number}")));
        if !source.exists() {
            fs::write(&source, "content").unwrap();
        }
        let mut launch = script(&format!("cat file && echo $LOCAL_DIRS,$LOG_DIRS >{listing:?}"));
        launch.local_resources.insert("file".into(), resource(&source, Visibility::Private));
        let end = self.run(number, launch).await;
        assert_eq!(end.exit_status, ExitStatus::SUCCESS, "{}", end.diagnostics);
        let name = |folder: &str| {
            let top = Path::new(folder).strip_prefix(self.path("")).unwrap().iter().next();
            top.unwrap().to_str().unwrap().to_owned()
        };
        fs::read_to_string(listing).unwrap().trim().split(',').map(name).collect()
    }
}

#[tokio::test]
async fn a_failed_folder_is_taken_out_with_its_cached_files_and_later_taken_back() {
    let rig = Rig::new(&[TWO_OF_EACH[0], TWO_OF_EACH[1], OFTEN]).await;
    assert_eq!(rig.folders_of(1).await, ["local2", "local", "logs2", "logs"]);
    let copy = rig.path("local/usercache/alice/filecache/1");
    assert!(copy.exists());
    ["local", "logs2"].iter().for_each(|name| break_folder(&rig.path(name)));
    rig.health_with("1/2 log-dirs are out").await;
    let health = rig.health_with("1/2 local-dirs are out").await;
    assert!(health.healthy && health.report.contains("local: it cannot be written"), "{health:?}");
    let port = rig.rm.notes.borrow().registrations[0].http_port;
    let web = reqwest::Client::builder().no_proxy().build().unwrap();
    let metrics = web.get(format!("http://127.0.0.1:{port}/metrics")).send().await.unwrap();
    assert!(metrics.text().await.unwrap().contains("node_folders_out{state=\"local\"} 1"));
    for number in [2, 3] {
        assert_eq!(rig.folders_of(number).await, ["local2", "logs"]);
    }

    ["local", "logs2"].iter().for_each(|name| mend_folder(&rig.path(name)));
    rig.health_with("").await;
    assert_eq!(rig.folders_of(4).await.len(), 4);
    eventually("the lost copy is deleted", async || !copy.exists()).await;
    let (code, log) = Daemon::start(&rig.path(""), "second.log").exit().await;
    assert!(code == Some(1) && log.contains("another NodeManager"), "{log}");
}

#[tokio::test]
async fn a_start_and_a_download_find_a_failure_before_the_next_check_and_go_elsewhere() {
    let rig = Rig::new(&[TWO_OF_EACH[0], TWO_OF_EACH[1], NEVER]).await;
    break_folder(&rig.path("local"));
    assert_eq!(rig.folders_of(1).await, ["local2", "logs2", "logs"]);
    break_folder(&rig.path("logs"));
    assert_eq!(rig.folders_of(2).await, ["local2", "logs2"]);

    break_folder(&rig.path("logs2"));
    let end = rig.run(3, script("true")).await;
    assert_eq!(end.exit_status, ExitStatus::DISKS_FAILED);
    assert!(end.diagnostics.contains("logs2: it cannot be written"), "{}", end.diagnostics);
    assert!(!rig.health_with("2/2 log-dirs are out").await.healthy);
}

#[tokio::test]
async fn too_few_sound_folders_make_the_node_unhealthy_and_a_running_container_is_left_alone() {
    let most = ("disk-health-checker.min-healthy-disks", "0.6");
    let rig = Rig::new(&[("local-dirs", "@/local,@/local2"), OFTEN, most]).await;
    let go = rig.path("go");
    rig.start(1, script(&format!("echo; until [ -e {go:?} ]; do sleep 0.02; done; exit 3"))).await;
    rig.lines(1, 1).await;
    break_folder(&rig.path("local"));
    assert!(!rig.health_with("1/2 local-dirs are out").await.healthy);
    fs::write(go, "").unwrap();
    let end = rig.end(1).await;
    assert_eq!(end.exit_status, ExitStatus(3));
    assert!(end.diagnostics.contains("A folder of its node is out"), "{}", end.diagnostics);
    mend_folder(&rig.path("local"));
    assert!(rig.health_with("").await.healthy);
}

#[tokio::test]
async fn a_node_starts_without_a_failed_folder_and_empties_it_when_it_comes_back() {
    let mut rig = Rig::new(&[TWO_OF_EACH[0], OFTEN]).await;
    rig.folders_of(1).await;
    rig.crash().await;
    break_folder(&rig.path("local"));
    rig.restart().await;
    let registered = rig.rm.notes.borrow().registrations[1].health.clone().unwrap();
    assert!(registered.healthy && registered.report.contains("1/2 local-dirs"), "{registered:?}");
    assert_eq!(rig.folders_of(2).await, ["local2", "logs"]);
    mend_folder(&rig.path("local"));
    rig.health_with("").await;
    assert_eq!(fs::read_dir(rig.path("local")).unwrap().count(), 0);

    rig.crash().await;
    break_folder(&rig.path("logs"));
    let (code, log) = Daemon::start(&rig.path(""), "last.log").exit().await;
    assert!(code == Some(1) && log.contains("yarn.nodemanager.log-dirs"), "{log}");
}

#[tokio::test]
async fn a_full_disk_is_judged_by_its_free_bytes_unless_the_site_sets_a_percentage() {
    let percentage = ("disk-health-checker.max-disk-utilization-per-disk-percentage", "90");
    for (site, fine_mb, full_mb, fault) in
        [(OFTEN, 37, 39, "it has 1 MiB free, and needs"), (percentage, 35, 37, "92.5% full")]
    {
        let rig =
            Rig::new(&[("local-dirs", "@/small"), ("log-dirs", "@/small"), OFTEN, site]).await;
        let Some(disk) = Mount::of_mb(rig.path("small"), 40) else { return };
        let fill = async |mb: usize| {
            let file = fs::File::options().create(true).append(true).open(disk.folder.join("data"));
            let file = file.unwrap();
            file.set_len((mb as u64) << 20).unwrap();
            let flags = rustix::fs::FallocateFlags::empty();
            rustix::fs::fallocate(&file, flags, 0, ((mb as u64) << 20).max(1)).unwrap();
        };
        fill(fine_mb).await;
        let filled = Timestamp::from(std::time::SystemTime::now());
        eventually("two more checks", async || {
            rig.health_with("").await.checked.0 > filled.0 + 100
        })
        .await;
        fill(full_mb).await;
        assert!(!rig.health_with(fault).await.healthy);
        fill(0).await;
        rig.health_with("").await;
    }
}

#[tokio::test]
async fn a_disk_that_hangs_holds_up_neither_containers_nor_a_restart() {
    let patience = ("ironwool.nodemanager.disk-health-checker.timeout-ms", "1500");
    let mut rig = Rig::new(&[TWO_OF_EACH[0], TWO_OF_EACH[1], OFTEN, patience]).await;
    rig.folders_of(1).await;
    let hung = ["local", "logs2"].map(|name| Mount::hung(rig.path(name)));
    if hung.iter().any(Option::is_none) {
        return;
    }
    // More than are prepared at once. Those that come too late to be caught simply run.
    for number in 10..30 {
        rig.start(number, script("true")).await;
    }
    for number in 10..30 {
        let status = rig.end(number).await.exit_status;
        assert!([ExitStatus::DISKS_FAILED, ExitStatus::SUCCESS].contains(&status), "{status}");
    }
    rig.health_with("logs2: it has not answered").await;
    rig.health_with("local: it has not answered").await;
    assert_eq!(rig.folders_of(2).await, ["local2", "logs"]);
    let folder = rig.path(&format!("local2/usercache/alice/appcache/{APPLICATION}/{}", id(2)));
    eventually("the sound disk is tidied", async || !folder.exists()).await;

    rig.crash().await;
    rig.restart().await;
    assert_eq!(rig.folders_of(3).await, ["local2", "logs"]);
    drop(hung);
    rig.health_with("").await;
    assert_eq!(rig.folders_of(4).await.len(), 4);
}

#[tokio::test]
async fn the_shuffle_serves_on_although_its_only_thread_waits_for_a_disk_that_hangs() {
    let rig = Rig::new(&[
        TWO_OF_EACH[0],
        OFTEN,
        ("ironwool.nodemanager.disk-health-checker.timeout-ms", "1500"),
        ("aux-services", "mapreduce_shuffle"),
        ("mapreduce.shuffle.port", "0"),
        ("mapreduce.shuffle.max.threads", "1"),
    ])
    .await;
    let secret = ironwool_hadoop_rpc::Token { password: vec![7], ..Default::default() };
    let service_data = [("mapreduce_shuffle".to_owned(), Secret(secret.to_bytes().into()))].into();
    let launch = LaunchContext { service_data, ..script("true") };
    let request = StartRequest { token: rig.grant(1).sign(&key(1), ""), launch };
    let metadata = &rig.master.start(vec![request]).await.unwrap().services["mapreduce_shuffle"];
    let port = u16::from_be_bytes([metadata[2], metadata[3]]);
    rig.end(1).await;
    let ask = || {
        let path = "/mapOutput?job=job_17_0001&reduce=0&map=m";
        let hash = ironwool_hadoop_rpc::token_password(&[7], format!("{port}{path}").as_bytes());
        let hash = BASE64_STANDARD.encode(hash);
        let mut stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
        let headers = format!("UrlHash: {hash}\r\nname: mapreduce\r\nversion: 1.0.0");
        stream.write_all(format!("GET {path} HTTP/1.1\r\n{headers}\r\n\r\n").as_bytes()).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream
    };

    let Some(_hung) = Mount::hung(rig.path("local2")) else { return };
    let _stuck = ask();
    rig.health_with("it has not answered").await;
    eventually("the sound disk alone is searched", async || {
        let mut reply = String::new();
        let _ = ask().read_to_string(&mut reply);
        reply.contains("no local folder has it")
    })
    .await;
}

#[tokio::test]
async fn a_container_that_outgrows_a_limit_on_its_logs_or_its_scratch_space_ends_alone() {
    let rig = Rig::new(&[
        ("log-dirs", "@/logs,@/logs2"),
        ("container-log-monitor.enable", "true"),
        ("container-log-monitor.interval-ms", "20"),
        ("container-log-monitor.dir-size-limit-bytes", "1000000"),
        ("container-log-monitor.total-size-limit-bytes", "1500000"),
        ("ironwool.nodemanager.container-scratch-limit-bytes", "2m"),
    ])
    .await;
    let fill = |bytes: u32, file: &str| format!("head -c {bytes} /dev/urandom >{file}");
    let (go, large) = (rig.path("go"), rig.path("large"));
    fs::write(&large, vec![1; 3 << 20]).unwrap();
    let within = [fill(900_000, "${LOG_DIRS%,*}/log"), fill(1_900_000, "tmp/data")].join("; ");
    let mut modest = script(&format!("{within}; until [ -e {go:?} ]; do sleep 0.02; done"));
    modest.local_resources.insert("cached".into(), resource(&large, Visibility::Application));
    rig.start(1, modest).await;
    let in_both = [fill(900_000, "${LOG_DIRS%,*}/log"), fill(900_000, "${LOG_DIRS#*,}/log")];
    for (number, work, key) in [
        (2, fill(1_100_000, "${LOG_DIRS%,*}/log"), "dir-size-limit-bytes"),
        (3, in_both.join("; "), "total-size-limit-bytes"),
        (4, fill(2_200_000, "tmp/data"), "container-scratch-limit-bytes"),
    ] {
        let end = rig.run(number, script(&format!("{work}; exec sleep 600"))).await;
        assert_eq!(end.exit_status, ExitStatus::EXCEEDED_LOG_LIMIT);
        assert!(end.diagnostics.contains(key), "{}", end.diagnostics);
    }
    fs::write(go, "").unwrap();
    assert_eq!(rig.end(1).await.exit_status, ExitStatus::SUCCESS);
}
