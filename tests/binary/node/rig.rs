//! A NodeManager process in a folder of its own, and a master's calls to it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use ironwool_hadoop_rpc::{CallError, Client, Server};
use ironwool_model::*;
use ironwool_wire::{ContainerClient, TokenIdentifier, refusal_of, to_rpc_token};
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use super::stand_in::{Notes, RM_IDENTIFIER, StandIn, key};
pub(super) use crate::waiting::{PATIENCE, eventually};

pub(super) const APPLICATION: ApplicationId =
    ApplicationId { cluster_timestamp: RM_IDENTIFIER, number: 1 };

/// A script in a site's folder that, if it is there, is given the daemon's command to run.
pub(super) const STARTER: &str = "starter.sh";

/// Gives a command the accounts of a site's folder, in a mount namespace of its own.
const OWN_ACCOUNTS: &str =
    r#"mount --bind "$0/passwd" /etc/passwd && mount --bind "$0/group" /etc/group && exec "$@""#;

pub(super) fn id(number: i64) -> ContainerId {
    APPLICATION.attempt(1).container(number)
}

/// Runs `script` as it is written: it is escaped for the first of the two shells.
pub(super) fn script(script: &str) -> LaunchContext {
    let escape = |text: String, special| text.replace(special, &format!("\\{special}"));
    let command = ['\\', '$', '"', '`'].into_iter().fold(script.to_owned(), escape);
    LaunchContext { commands: vec![command], ..LaunchContext::default() }
}

pub(super) fn resource(path: &Path, visibility: Visibility) -> LocalResource {
    let modified = path.metadata().and_then(|status| status.modified()).map(Timestamp::from);
    let url = Url::file(path.to_str().unwrap());
    LocalResource { url, modified: modified.unwrap_or_default(), visibility, ..Default::default() }
}

pub(super) fn is_alive(pid: i32) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

pub(super) fn send(pid: i32, signal: Signal) {
    kill_process(Pid::from_raw(pid).unwrap(), signal).unwrap();
}

pub(super) fn kind_of(error: &CallError) -> RefusalKind {
    refusal_of(error.remote().unwrap_or_else(|| panic!("{error}"))).kind
}

/// The daemon's process, which is killed with the test.
pub(super) struct Daemon {
    process: Child,
    log: PathBuf,
}

impl Daemon {
    pub(super) fn start(folder: &Path, log: &str) -> Self {
        let log = folder.join(log);
        // A write past a limit on file size then fails, as on a full disk, and is not fatal.
        let mut command = Command::new("env");
        command.arg("--ignore-signal=XFSZ");
        if folder.join("passwd").exists() {
            command.args(["unshare", "--mount", "sh", "-c", OWN_ACCOUNTS]).arg(folder);
        }
        if folder.join(STARTER).exists() {
            command.arg("sh").arg(folder.join(STARTER));
        }
        command.arg(env!("CARGO_BIN_EXE_ironwool"));
        command.arg("nodemanager").env("YARN_CONF_DIR", folder).env("NODE_SECRET", "secret");
        Self { process: command.stderr(File::create(&log).unwrap()).spawn().unwrap(), log }
    }

    pub(super) fn pid(&self) -> i32 {
        self.process.id().cast_signed()
    }

    /// Its live children whose last argument is `subcommand`.
    pub(super) fn children(&self, subcommand: &str) -> Vec<i32> {
        let is_child = |pid: &i32| {
            let read = |name| fs::read_to_string(format!("/proc/{pid}/{name}")).unwrap_or_default();
            read("status").contains(&format!("\nPPid:\t{}\n", self.pid()))
                && read("cmdline").ends_with(&format!("\0{subcommand}\0"))
        };
        let entries = fs::read_dir("/proc").unwrap().flatten();
        entries
            .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
            .filter(is_child)
            .collect()
    }

    pub(super) fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    /// Waits for its exit, and gives the code and all that it logged.
    pub(super) async fn exit(&mut self) -> (Option<i32>, String) {
        eventually("the NodeManager exits", async || self.process.try_wait().unwrap().is_some())
            .await;
        (self.process.wait().unwrap().code(), self.log())
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
        if std::thread::panicking() {
            eprintln!("{}", fs::read_to_string(&self.log).unwrap_or_default());
        }
    }
}

/// Removes its folder whatever modes the node gave the files in it.
pub(super) struct Site(TempDir);

impl Site {
    /// Keys without a prefix get `yarn.nodemanager.`, and `@` in a value stands for the folder.
    pub(super) fn new(tracker: &str, settings: &[(&str, &str)]) -> Self {
        let site = Self(tempfile::tempdir().unwrap());
        let defaults = [
            ("yarn.resourcemanager.resource-tracker.address", tracker),
            ("address", "127.0.0.1:0"),
            ("webapp.address", "127.0.0.1:0"),
            ("local-dirs", "@/local"),
            ("log-dirs", "@/logs"),
            ("recovery.dir", "@/state"),
            ("container-retry-minimum-interval-ms", "0"),
        ];
        let pairs = defaults.iter().chain(settings).map(|(key, value)| {
            let is_whole =
                ["yarn.", "ironwool.", "mapreduce."].iter().any(|at| key.starts_with(at));
            let prefix = if is_whole { "" } else { "yarn.nodemanager." };
            (format!("{prefix}{key}"), value.replace('@', site.folder().to_str().unwrap()))
        });
        let pairs: std::collections::BTreeMap<_, _> = pairs.collect();
        ironwool_settings::write_site(&site.folder().join("yarn-site.xml"), pairs).unwrap();
        site
    }

    pub(super) fn folder(&self) -> &Path {
        self.0.path()
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        for disk in self.folder().read_dir().into_iter().flatten().flatten() {
            crate::strays::end_containers_on(&disk.path());
        }
        let _ = Command::new("chmod").args(["-Rf", "u+w"]).arg(self.folder()).status();
    }
}

pub(super) struct Rig {
    pub(super) daemon: Daemon,
    pub(super) rm: Arc<StandIn>,
    pub(super) node: NodeId,
    /// The master of `APPLICATION`.
    pub(super) master: ContainerClient,
    site: Site,
    _server: Server,
}

impl Rig {
    pub(super) async fn new(settings: &[(&str, &str)]) -> Self {
        let (rm, server) = StandIn::serve(true).await;
        let site = Site::new(&server.local_address().to_string(), settings);
        Self::on(site, rm, server).await
    }

    pub(super) async fn on(site: Site, rm: Arc<StandIn>, server: Server) -> Self {
        let daemon = Daemon::start(site.folder(), "nm.log");
        let node =
            rm.noted("a heartbeat", |notes| Some(notes.heartbeats.first()?.node.clone())).await;
        let master = master(&node, APPLICATION, &key(1));
        Self { daemon, rm, node, master, site, _server: server }
    }

    pub(super) async fn crash(&mut self) {
        send(self.daemon.pid(), Signal::KILL);
        self.daemon.exit().await;
    }

    /// Starts the next daemon, and waits until it has registered and takes containers.
    pub(super) async fn restart(&mut self) {
        let earlier = self.rm.notes.borrow().registrations.len();
        self.daemon = Daemon::start(self.site.folder(), &format!("nm-{earlier}.log"));
        let find = |notes: &Notes| {
            let node = notes.registrations.get(earlier)?.id.clone();
            (notes.last_reply.response_id > 0).then_some(node)
        };
        self.node = self.rm.noted("the next daemon's heartbeat", find).await;
        self.master = master(&self.node, APPLICATION, &key(1));
    }

    /// Replaces text in the site file. `@` stands for the site's folder.
    pub(super) fn reconfigure(&self, old: &str, new: &str) {
        let [old, new] =
            [old, new].map(|text| text.replace('@', self.site.folder().to_str().unwrap()));
        let text = fs::read_to_string(self.path("yarn-site.xml")).unwrap();
        assert_eq!(text.matches(&old).count(), 1, "{old} in {text}");
        fs::write(self.path("yarn-site.xml"), text.replace(&old, &new)).unwrap();
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.site.folder().join(name)
    }

    pub(super) fn application_folder(&self) -> PathBuf {
        self.path(&format!("local/usercache/alice/appcache/{APPLICATION}"))
    }

    pub(super) fn grant(&self, number: i64) -> ContainerTokenIdentifier {
        ContainerTokenIdentifier {
            container: id(number),
            node: self.node.clone(),
            user: "alice".to_owned(),
            resource: Resource::new(128, 1),
            expires: Timestamp::from(SystemTime::now()) + Duration::from_secs(3600),
            key_id: 1,
            rm_identifier: RM_IDENTIFIER,
            ..Default::default()
        }
    }

    /// The refusal of the container, or of the whole call.
    pub(super) async fn try_start(
        &self,
        token: Token,
        launch: LaunchContext,
    ) -> Result<(), RefusalKind> {
        let reply = self.master.start(vec![StartRequest { token, launch }]).await;
        let mut failed = reply.map_err(|error| kind_of(&error))?.outcomes.failed;
        failed.pop().map_or(Ok(()), |(_, refusal)| Err(refusal.kind))
    }

    pub(super) async fn start(&self, number: i64, launch: LaunchContext) {
        self.try_start(self.grant(number).sign(&key(1), ""), launch).await.unwrap();
    }

    /// The container's end, as the ResourceManager hears of it.
    pub(super) async fn end(&self, number: i64) -> ContainerStatus {
        self.rm.noted("the container's end", |notes| notes.ends.get(&id(number)).cloned()).await
    }

    pub(super) async fn run(&self, number: i64, launch: LaunchContext) -> ContainerStatus {
        self.start(number, launch).await;
        self.end(number).await
    }

    /// Waits until the container has printed `count` lines, and gives them.
    pub(super) async fn lines(&self, number: i64, count: usize) -> Vec<String> {
        let path = self.path(&format!("logs/{APPLICATION}/{}/prelaunch.out", id(number)));
        let read = || fs::read_to_string(&path).unwrap_or_default();
        eventually("the container prints", async || read().matches('\n').count() >= count).await;
        read().lines().map(str::to_owned).collect()
    }

    /// Starts a container of three processes, and gives their ids. All ignore SIGTERM, and two have
    /// left their parent's session, one of them as an orphan.
    pub(super) async fn start_tree(&self, number: i64) -> Vec<i32> {
        let child = "setsid sh -c 'echo $$; exec sleep 600'";
        self.start(number, script(&format!("trap '' TERM; ({child} &); {child} & echo $$; wait")))
            .await;
        self.lines(number, 3).await.iter().map(|line| line.parse().unwrap()).collect()
    }
}

pub(super) fn master(
    node: &NodeId,
    application: ApplicationId,
    key: &MasterKey,
) -> ContainerClient {
    let (attempt, user) = (application.attempt(1), "alice".to_owned());
    let identifier = NodeTokenIdentifier { attempt, node: node.clone(), user, key_id: key.id };
    let token = to_rpc_token(&identifier.sign(key, node.to_string()));
    ContainerClient::new(
        Client::builder([node.to_string()], attempt.to_string()).token(token).build(),
    )
}
