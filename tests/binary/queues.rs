//! Queue files as `check`, a start, `rmadmin -refreshQueues` and a reload judge them.

use std::fs::{self, File};
use std::process::Command;
use std::time::{Duration, Instant};

use ironwool_settings::write_site;
use tempfile::TempDir;

use crate::daemons::{Process, own_host};

const FAIR: &str = "org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler";

/// A folder of site files, and its ResourceManager once that is started.
struct Site {
    /// It ends before its folder goes.
    rm: Option<Process>,
    folder: TempDir,
}

impl Site {
    fn new(more: &[(&str, &str)]) -> Self {
        let host = own_host();
        let folder = TempDir::new().unwrap();
        let own = [
            ("hadoop.tmp.dir", folder.path().to_str().unwrap()),
            ("yarn.resourcemanager.hostname", &host),
        ];
        write_site(&folder.path().join("yarn-site.xml"), own.iter().chain(more).copied()).unwrap();
        Self { folder, rm: None }
    }

    /// Queues below the root, with their capacities. They are listed on line 3.
    fn write_capacities(&self, queues: &[(&str, &str)]) {
        let key = |rest: &str| format!("yarn.scheduler.capacity.root.{rest}");
        let names = Vec::from_iter(queues.iter().map(|(name, _)| *name)).join(",");
        let mut keys = vec![(key("queues"), names.as_str())];
        keys.extend(queues.iter().map(|(name, share)| (key(&format!("{name}.capacity")), *share)));
        let keys = keys.iter().map(|(key, value)| (key.as_str(), *value));
        write_site(&self.folder.path().join("capacity-scheduler.xml"), keys).unwrap();
    }

    fn write_allocations(&self, text: &str) {
        let text = format!("<allocations>\n{text}</allocations>");
        fs::write(self.folder.path().join("fair-scheduler.xml"), text).unwrap();
    }

    fn command(&self, words: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ironwool"));
        command.args(words.split(' ')).env("YARN_CONF_DIR", self.folder.path());
        command
    }

    /// Whether the command succeeds, and all that it prints.
    fn run(&self, words: &str) -> (bool, String) {
        let output = self.command(words).output().unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        (
            output.status.success(),
            printed.replace(&format!("{}/", self.folder.path().display()), ""),
        )
    }

    fn start(&mut self) {
        let log = File::create(self.folder.path().join("log")).unwrap();
        self.rm = Some(Process(self.command("resourcemanager").stderr(log).spawn().unwrap()));
        self.await_log("serving clients on");
    }

    fn await_log(&self, text: &str) {
        let deadline = Instant::now() + Duration::from_secs(120);
        let log = || fs::read_to_string(self.folder.path().join("log")).unwrap();
        while !log().contains(text) {
            assert!(Instant::now() < deadline, "no {text:?} in {}", log());
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}

#[track_caller]
fn assert_says((succeeded, printed): (bool, String), should_succeed: bool, text: &str) {
    assert!(succeeded == should_succeed && printed.contains(text), "{printed}");
}

#[test]
fn check_a_start_and_a_refresh_refuse_a_file_in_the_same_words() {
    let mut site = Site::new(&[]);
    site.write_capacities(&[("a", "100")]);
    site.start();
    site.write_capacities(&[("a", "60"), ("b", "30")]);
    let fault = "capacity-scheduler.xml:3: yarn.scheduler.capacity.root.queues: queue root: the \
                 capacities of its children (a 60, b 30) add up to 90, not 100";
    for words in ["check", "resourcemanager", "rmadmin -refreshQueues"] {
        assert_says(site.run(words), false, fault);
    }
    assert_says(site.run("check nodemanager"), true, "0 errors");
    assert_says(site.run("queue -status a"), true, "Capacity : 100.00%");

    site.write_capacities(&[("a", "60"), ("b", "40")]);
    assert_says(site.run("check --queues"), true, "root.b: capacity 40%, maximum 100%\n");
    assert_says(site.run("rmadmin -refreshQueues"), true, "");
    assert_says(site.run("queue -status b"), true, "Capacity : 40.00%");
}

#[test]
fn a_warning_fails_only_a_strict_check() {
    let site = Site::new(&[("yarn.scheduler.minimum-alocation-mb", "1")]);
    let printed = "warning: yarn-site.xml:5: yarn.scheduler.minimum-alocation-mb: ignored: Ironwool \
                   does not know this key. Did you mean yarn.scheduler.minimum-allocation-mb?\n\
                   0 errors, 1 warning\n";
    assert_eq!(site.run("check"), (true, printed.to_owned()));
    assert_eq!(site.run("check --strict"), (false, printed.to_owned()));
}

#[test]
fn a_changed_allocation_file_is_read_again_unless_it_is_faulty() {
    let mut site = Site::new(&[("yarn.resourcemanager.scheduler.class", FAIR)]);
    site.write_allocations("<queue name='a'><weight>2</weight></queue>");
    site.start();
    site.write_allocations("<queue name='a'><weight>heavy</weight></queue>");
    site.await_log("fair-scheduler.xml:2: queue root.a: <weight>");
    assert_says(site.run("queue -status a"), true, "Weight : 2.00");

    site.write_allocations("<queue name='a'><weight>30</weight></queue>");
    site.await_log("the queues were refreshed");
    assert_says(site.run("queue -status a"), true, "Weight : 30.00");
}
