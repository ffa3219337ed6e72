//! A ResourceManager and two nodes, each a process on a loopback address of its own.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::daemons::{Process, own_host};
use crate::waiting::wait_until;

pub(super) struct Cluster {
    /// Those of the nodes, and then the ResourceManager's.
    pub(super) hosts: [String; 3],
    pub(super) nodes: [Option<Process>; 2],
    manager: Option<Process>,
    settings: BTreeMap<String, String>,
    folder: TempDir,
}

impl Cluster {
    /// Without nodes, and with both lists empty. `@` in a value stands for the cluster's folder.
    pub(super) fn start(settings: &[(&str, &str)]) -> Self {
        let (hosts, folder) = ([(); 3].map(|()| own_host()), TempDir::new().unwrap());
        let manager = hosts[2].clone();
        let mut cluster =
            Self { hosts, nodes: [None, None], manager: None, settings: BTreeMap::new(), folder };
        cluster.write("rm/include", "");
        cluster.write("rm/exclude", "");
        cluster.configure(&[
            ("hadoop.tmp.dir", "@/tmp"),
            ("yarn.resourcemanager.hostname", &manager),
            ("yarn.resourcemanager.nodes.include-path", "include"),
            ("yarn.resourcemanager.nodes.exclude-path", "@/rm/exclude"),
            ("yarn.resourcemanager.connect.retry-interval.ms", "20"),
            ("yarn.scheduler.minimum-allocation-mb", "128"),
            ("yarn.scheduler.capacity.maximum-am-resource-percent", "1"),
        ]);
        cluster.configure(settings);
        cluster.restart_manager();
        cluster
    }

    pub(super) fn configure(&mut self, settings: &[(&str, &str)]) {
        let folder = self.folder.path().to_str().unwrap();
        let pairs =
            settings.iter().map(|(key, value)| ((*key).to_owned(), value.replace('@', folder)));
        self.settings.extend(pairs);
        ironwool_settings::write_site(&self.path("rm/yarn-site.xml"), &self.settings).unwrap();
    }

    /// Kills the ResourceManager if it runs, and waits until the next one answers.
    pub(super) fn restart_manager(&mut self) {
        self.manager = None;
        self.manager = Some(self.spawn("rm", "rm.log", &["resourcemanager"]));
        wait_until("the ResourceManager", || self.run("node -list").0 == 0);
    }

    pub(super) fn spawn_node(&mut self, node: usize, memory_mb: u32) {
        let (name, host) = (format!("nm{node}"), &self.hosts[node]);
        let text = |folder: &str| self.path(&name).join(folder).display().to_string();
        let own = [
            ("address", self.id(node)),
            ("webapp.address", format!("{host}:0")),
            ("local-dirs", text("local")),
            ("log-dirs", text("logs")),
            ("recovery.dir", text("state")),
            ("resource.memory-mb", memory_mb.to_string()),
        ];
        let mut settings = self.settings.clone();
        settings.extend(own.map(|(key, value)| (format!("yarn.nodemanager.{key}"), value)));
        fs::create_dir_all(self.path(&name)).unwrap();
        ironwool_settings::write_site(&self.path(&name).join("yarn-site.xml"), settings).unwrap();
        self.nodes[node] = Some(self.spawn(&name, &format!("{name}.log"), &["nodemanager"]));
    }

    pub(super) fn start_node(&mut self, node: usize, memory_mb: u32) {
        self.spawn_node(node, memory_mb);
        self.await_state(node, "RUNNING");
    }

    pub(super) fn node(&mut self, node: usize) -> &mut Process {
        self.nodes[node].as_mut().unwrap()
    }

    pub(super) fn id(&self, node: usize) -> String {
        format!("{}:8041", self.hosts[node])
    }

    /// The master and one task fill node 0, and the other task node 1. See [`Self::release`].
    pub(super) fn start_job_on_both(&mut self) -> Process {
        self.start_node(0, 256);
        let folder = self.folder.path().display();
        let script = format!(
            "echo $CONTAINER_ID >>{folder}/on-$NM_HOST; until [ -e {folder}/go-$NM_HOST ]; do sleep 0.05; done"
        );
        let words = ["run", "-n", "2", "--memory", "128", "--", "sh", "-c", &script];
        let job = self.spawn("rm", "job.log", &words);
        wait_until("the first task", || !self.tasks_on(0).is_empty());
        self.start_node(1, 128);
        wait_until("the second task", || !self.tasks_on(1).is_empty());
        job
    }

    /// The containers that have begun the job's script on a node.
    pub(super) fn tasks_on(&self, node: usize) -> Vec<String> {
        self.read(&format!("on-{}", self.hosts[node])).lines().map(str::to_owned).collect()
    }

    /// Lets the job's tasks on a node end.
    pub(super) fn release(&self, node: usize) {
        self.write(&format!("go-{}", self.hosts[node]), "");
    }

    /// A line of the node's report, or nothing if it has none.
    pub(super) fn field(&self, node: usize, name: &str) -> String {
        let (_, report) = self.run(&format!("node -status {}", self.id(node)));
        let value = report.lines().find_map(|line| line.strip_prefix(&format!("\t{name} : ")));
        value.unwrap_or_default().to_owned()
    }

    pub(super) fn await_state(&self, node: usize, state: &str) {
        wait_until(state, || self.field(node, "Node-State") == state);
    }

    pub(super) fn await_report(&self, node: usize, part: &str) {
        wait_until(part, || self.field(node, "Health-Report").contains(part));
    }

    /// A command's exit code, and all that it has printed.
    pub(super) fn run(&self, words: &str) -> (i32, String) {
        let output = self.command("rm").args(words.split_whitespace()).output().unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        (output.status.code().unwrap(), printed)
    }

    #[track_caller]
    pub(super) fn rmadmin(&self, words: &str) -> String {
        let (code, printed) = self.run(&format!("rmadmin {words}"));
        assert_eq!(code, 0, "{printed}");
        printed
    }

    #[track_caller]
    pub(super) fn refuses(&self, words: &str, cause: &str) {
        let (code, printed) = self.run(&format!("rmadmin {words}"));
        assert!(code == 255 && printed.contains(cause), "{code}: {printed}");
    }

    pub(super) fn json(&self, words: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{words} --json")).1).unwrap()
    }

    pub(super) fn spawn(&self, site: &str, log: &str, words: &[&str]) -> Process {
        let log = File::options().create(true).append(true).open(self.path(log)).unwrap();
        let mut command = self.command(site);
        Process(command.args(words).stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap())
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(super) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub(super) fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    fn command(&self, site: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ironwool"));
        command.env("YARN_CONF_DIR", self.path(site)).current_dir(self.folder.path());
        command
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        (self.nodes, self.manager) = ([None, None], None);
        for node in ["nm0", "nm1"] {
            crate::strays::end_containers_on(&self.path(node).join("local"));
        }
        let _ = Command::new("chmod").args(["-Rf", "u+w"]).arg(self.folder.path()).status();
        if std::thread::panicking() {
            for log in ["rm.log", "nm0.log", "nm1.log", "job.log"] {
                eprintln!("{log}:\n{}", self.read(log));
            }
        }
    }
}
