//! `--daemon start`, `stop` and `status`, and what the daemons tell a service manager.

use std::fs::{self, File};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixDatagram;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use rustix::fs::{FlockOperation, fcntl_lock};
use rustix::process::{Pid, Signal, getpriority_process, getsid, kill_process};

use crate::daemons::{Process, own_host};
use crate::jobs::sandbox::{Ended, Running, Sandbox, finish};
use crate::waiting::{PATIENCE, wait_until};

const RM: &str = "resourcemanager";
const NM: &str = "nodemanager";

/// Site files whose scripts name the folders for pid files and logs.
struct Site {
    sandbox: Sandbox,
    host: String,
}

impl Site {
    fn new() -> Self {
        let site = Self { sandbox: Sandbox::new(), host: own_host() };
        let here = site.path("").display().to_string();
        let script = format!("export HADOOP_PID_DIR={here}pids HADOOP_LOG_DIR={here}overruled");
        site.sandbox.write("conf/hadoop-env.sh", &script);
        let script = format!("YARN_LOG_DIR={here}logs HADOOP_IDENT_STRING=blue TZ=Etc/Scripted");
        site.sandbox.write("conf/yarn-env.sh", &script);
        let settings = [
            ("hadoop.tmp.dir", here.as_str()),
            ("yarn.resourcemanager.hostname", site.host.as_str()),
            ("yarn.nodemanager.hostname", site.host.as_str()),
            ("yarn.nodemanager.recovery.enabled", "false"),
            ("ironwool.nodemanager.cgroups", "off"),
        ];
        ironwool_settings::write_site(&site.path("conf/yarn-site.xml"), settings).unwrap();
        site
    }

    fn path(&self, name: &str) -> PathBuf {
        self.sandbox.path(name)
    }

    fn command(&self, words: &str) -> Command {
        self.sandbox.command(&format!("--config conf {words}"))
    }

    fn daemon(&self, action: &str, name: &str) -> Ended {
        finish(&mut self.command(&format!("--daemon {action} {name}")))
    }

    fn pid_file(&self, name: &str) -> PathBuf {
        self.path(&format!("pids/hadoop-blue-{name}.pid"))
    }

    fn pid(&self, name: &str) -> Pid {
        let text = fs::read_to_string(self.pid_file(name)).unwrap();
        Pid::from_raw(text.trim().parse().unwrap()).unwrap()
    }

    fn plant_pid(&self, text: &str) {
        self.sandbox.write("pids/hadoop-blue-resourcemanager.pid", text);
    }

    fn log(&self, name: &str, extension: &str) -> String {
        let system = rustix::system::uname();
        let host = system.nodename().to_str().unwrap();
        fs::read_to_string(self.path(&format!("logs/hadoop-blue-{name}-{host}.{extension}")))
            .unwrap()
    }

    fn listens(&self, port: u16) -> bool {
        TcpStream::connect((self.host.as_str(), port)).is_ok()
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        for name in [NM, RM] {
            let _ = self.command(&format!("--daemon stop {name}")).output();
        }
    }
}

/// A process that ends of any signal, with this word in its command line.
fn stranger(word: &str) -> Process {
    let mut shell = Command::new("sh");
    let process =
        Process(shell.args(["-c", "read _", word]).stdin(Stdio::piped()).spawn().unwrap());
    let words = format!("/proc/{}/cmdline", process.0.id());
    wait_until("its words", || fs::read_to_string(&words).unwrap().contains(word));
    process
}

#[test]
fn both_daemons_start_serve_and_stop_with_the_variables_of_the_sites_scripts() {
    let site = Site::new();
    assert_eq!(site.daemon("status", RM).with_code(3).stdout, "resourcemanager is stopped.\n");
    for (name, port) in [(RM, 8032), (NM, 8042)] {
        let mut start = site.command(&format!("--daemon start {name}"));
        finish(start.env("HADOOP_NICENESS", "19")).with_code(0);
        assert!(site.listens(port), "the start has returned before {name} serves");
        let pid = site.pid(name);
        assert_eq!((getsid(Some(pid)), getpriority_process(Some(pid))), (Ok(pid), Ok(19)));
        let running = format!("{name} is running as process {pid}.");
        assert_eq!(site.daemon("status", name).with_code(0).stdout.trim(), running);
        site.daemon("start", name).with_code(1).saying(&running);
    }
    let job = finish(&mut site.command("run -- printenv TZ")).with_code(0);
    assert_eq!(job.stdout, "Etc/Scripted\n");
    assert!(site.log(RM, "log").contains("Submit Application Request"));

    for (name, port) in [(NM, 8042), (RM, 8032)] {
        let mut stop = site.command(&format!("--daemon stop {name}"));
        assert_eq!(finish(stop.env("HADOOP_STOP_TIMEOUT", "120")).with_code(0).stderr, "");
        assert!(!site.listens(port) && !site.pid_file(name).exists());
        site.daemon("stop", name).with_code(0);
    }
    assert!(site.log(NM, "log").contains("shutting down"));
}

#[test]
fn a_start_that_fails_says_why_and_keeps_five_earlier_outputs() {
    let site = Site::new();
    let _taken = TcpListener::bind((site.host.as_str(), 8033)).unwrap();
    for _ in 0..7 {
        site.daemon("start", RM).with_code(1).saying("8033");
    }
    site.daemon("status", RM).with_code(3);
    assert!(site.log(RM, "out.5").contains("8033") && site.log(RM, "log").contains("8033"));
    assert_eq!(site.path("logs").read_dir().unwrap().count(), 7);
}

#[test]
fn a_daemon_that_has_died_is_reported_and_one_that_hangs_is_killed() {
    let site = Site::new();
    site.daemon("start", RM).with_code(0);
    kill_process(site.pid(RM), Signal::KILL).unwrap();
    wait_until("its death", || site.daemon("status", RM).code == Some(1));

    site.daemon("start", RM).with_code(0);
    kill_process(site.pid(RM), Signal::STOP).unwrap();
    let stop = |seconds| {
        finish(site.command("--daemon stop resourcemanager").env("YARN_STOP_TIMEOUT", seconds))
    };
    stop("soon").with_code(1).saying("YARN_STOP_TIMEOUT=soon");
    stop("0").with_code(0).saying("is killed");
    site.daemon("status", RM).with_code(3);
}

#[test]
fn of_starts_at_the_same_time_one_succeeds() {
    let site = Site::new();
    let start = |()| Running::start(&mut site.command("--daemon start resourcemanager"));
    let mut codes = [(); 4].map(start).map(|start| start.finish().code.unwrap());
    codes.sort_unstable();
    assert_eq!(codes, [0, 1, 1, 1]);
    site.daemon("status", RM).with_code(0);
}

#[test]
fn a_process_that_has_got_the_number_of_a_dead_daemon_is_left_alone() {
    let site = Site::new();
    let mut stranger = stranger(RM);
    // The daemon of another site is a stranger too.
    let other = Site::new();
    other.daemon("start", RM).with_code(0);
    for text in [&stranger.0.id().to_string(), &other.pid(RM).to_string(), "", "none"] {
        site.plant_pid(text);
        site.daemon("status", RM).with_code(1);
        site.daemon("stop", RM).with_code(0);
        assert!(!site.pid_file(RM).exists());
    }
    site.plant_pid(&stranger.0.id().to_string());
    site.daemon("start", RM).with_code(0);
    site.daemon("stop", RM).with_code(0);

    site.plant_pid(&stranger.0.id().to_string());
    let held = File::options().write(true).open(site.pid_file(RM)).unwrap();
    fcntl_lock(&held, FlockOperation::LockExclusive).unwrap();
    site.daemon("stop", RM).with_code(1).saying("locked by a process that it does not name");
    assert!(stranger.is_running() && other.listens(8032));
}

#[test]
fn apaches_daemon_keeps_its_pid_file() {
    let site = Site::new();
    let mut apaches = stranger("-Dproc_resourcemanager");
    site.plant_pid(&format!("{}\n", apaches.0.id()));
    site.daemon("status", RM).with_code(0);
    site.daemon("start", RM).with_code(1).saying("is running");
    site.daemon("stop", RM).with_code(1).saying("Apache's script");
    assert!(apaches.is_running() && site.pid(RM) == Pid::from_child(&apaches.0));
}

#[test]
fn a_link_in_the_place_of_the_pid_file_is_not_followed() {
    let site = Site::new();
    site.sandbox.write("pids/precious", "kept");
    for link in [symlink::<PathBuf, PathBuf>, fs::hard_link::<PathBuf, PathBuf>] {
        link(site.path("pids/precious"), site.pid_file(RM)).unwrap();
        site.daemon("start", RM).with_code(1).saying("hadoop-blue-resourcemanager.pid");
        fs::remove_file(site.pid_file(RM)).unwrap();
    }
    assert_eq!(fs::read_to_string(site.path("pids/precious")).unwrap(), "kept");
}

#[test]
fn the_wrong_user_command_or_action_is_refused() {
    let site = Site::new();
    let mut start = site.command("--daemon start nodemanager");
    finish(start.env("YARN_NODEMANAGER_USER", "another")).with_code(1).saying("only another");
    site.daemon("start", "version").with_code(1).saying("--daemon is for");
    site.daemon("restart", RM).with_code(2).saying("start, stop, status");
}

#[test]
fn in_the_foreground_a_daemon_reads_the_scripts_and_reports_when_it_serves() {
    let site = Site::new();
    let manager = UnixDatagram::bind(site.path("notify")).unwrap();
    manager.set_read_timeout(Some(PATIENCE)).unwrap();
    // The node is first, and so is ready without a ResourceManager.
    let _daemons = [(NM, 8042), (RM, 8032)].map(|(name, port)| {
        let mut command = site.command(name);
        let daemon = Running::start(command.env("NOTIFY_SOCKET", site.path("notify")));
        let mut message = [0; 64];
        let length = manager.recv(&mut message).unwrap();
        assert!(message[..length] == *b"READY=1" && site.listens(port));
        daemon
    });
    assert!(site.path("logs/userlogs").is_dir());
}
