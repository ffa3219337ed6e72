//! Containers that run as their users. The accounts exist only in the node's own mount namespace,
//! so these tests need root, and say so where they are left out.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use ironwool_model::*;
use ironwool_wire::TokenIdentifier;
use rustix::process::Signal;

use super::rig::*;
use super::stand_in::{StandIn, key};

const NODE: u32 = 54_000;
const ALICE: u32 = 54_001;
const BOB: u32 = 54_002;
const PASSWD: &str = "root:x:0:0::/:/bin/sh\nyarn:x:54000:54000::/:/bin/sh\n\
    alice:x:54001:54100::/:/bin/sh\nbob:x:54002:54100::/:/bin/sh\nmallory:x:54003:54100::/:/bin/sh\n\
    mail:x:8:8::/:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n";
/// Both users have one primary group, and Bob is even in the node's.
const GROUP: &str = "root:x:0:\nyarn:x:54000:bob\nusers:x:54100:\nguests:x:54101:bob\n";
const LINUX: (&str, &str) = (
    "container-executor.class",
    "org.apache.hadoop.yarn.server.nodemanager.LinuxContainerExecutor",
);
const AS_SUBMITTER: (&str, &str) = ("linux-container-executor.nonsecure-mode.limit-users", "false");
const UPLOADS: [(&str, &str); 2] =
    [("yarn.log-aggregation-enable", "true"), ("remote-app-log-dir", "file://@/shared/uploads")];

pub(super) fn has_root() -> bool {
    let trial = Command::new("unshare").args(["--mount", "true"]).output();
    let has_root =
        rustix::process::geteuid().is_root() && trial.is_ok_and(|it| it.status.success());
    if !has_root {
        // The test runner would hide what `eprintln` says.
        let _ = writeln!(std::io::stderr(), "left out: a test of users needs root and `unshare`");
    }
    has_root
}

fn write(path: &Path, text: &str, mode: u32) {
    fs::write(path, text).unwrap();
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

pub(super) fn make_folder(path: &Path, mode: u32) {
    fs::create_dir_all(path).unwrap();
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

fn site(tracker: &str, settings: &[(&str, &str)]) -> Site {
    let site = Site::new(tracker, settings);
    make_folder(site.folder(), 0o755);
    make_folder(&site.folder().join("shared"), 0o777);
    write(&site.folder().join("container-executor.cfg"), "banned.users=mallory", 0o644);
    if settings.contains(&LINUX) {
        write(&site.folder().join("passwd"), PASSWD, 0o644);
        write(&site.folder().join("group"), GROUP, 0o644);
    }
    site
}

async fn rig(settings: &[(&str, &str)]) -> Rig {
    let (rm, server) = StandIn::serve(true).await;
    Rig::on(site(&server.local_address().to_string(), settings), rm, server).await
}

/// One user's application.
#[derive(Clone, Copy)]
struct Job<'a> {
    rig: &'a Rig,
    user: &'a str,
    id: ApplicationId,
}

impl<'a> Job<'a> {
    fn new(rig: &'a Rig, user: &'a str, number: i32) -> Self {
        Self { rig, user, id: ApplicationId { number, ..APPLICATION } }
    }

    fn container(self, number: i64) -> ContainerId {
        self.id.attempt(1).container(number)
    }

    fn home(self) -> PathBuf {
        self.rig.path(&format!("local/usercache/{}", self.user))
    }

    fn work(self, number: i64) -> PathBuf {
        self.home().join(format!("appcache/{}/{}", self.id, self.container(number)))
    }

    fn logs(self, number: i64) -> PathBuf {
        self.rig.path(&format!("logs/{}/{}", self.id, self.container(number)))
    }

    async fn start(self, number: i64, launch: LaunchContext) {
        let (container, user) = (self.container(number), self.user.to_owned());
        let grant = ContainerTokenIdentifier { container, user, ..self.rig.grant(number) };
        let request = StartRequest { token: grant.sign(&key(1), ""), launch };
        let reply = master(&self.rig.node, self.id, &key(1)).start(vec![request]).await;
        assert_eq!(reply.unwrap().outcomes.failed, []);
    }

    async fn run(self, number: i64, launch: LaunchContext) -> ContainerStatus {
        self.start(number, launch).await;
        let id = self.container(number);
        self.rig.rm.noted("the container's end", |notes| notes.ends.get(&id).cloned()).await
    }

    /// What a container that succeeds has printed.
    async fn output(self, number: i64, launch: LaunchContext) -> String {
        let status = self.run(number, launch).await;
        assert_eq!(status.exit_status, ExitStatus(0), "{}", status.diagnostics);
        fs::read_to_string(self.logs(number).join("prelaunch.out")).unwrap()
    }

    /// A log file as the node's web server gives it.
    async fn served(self, number: i64, file: &str) -> String {
        let port = self.rig.rm.notes.borrow().registrations[0].http_port;
        let id = self.container(number);
        let url = format!("http://127.0.0.1:{port}/ws/v1/node/containers/{id}/logs/{file}");
        let client =
            reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
        client.build().unwrap().get(url).send().await.unwrap().text().await.unwrap()
    }

    /// Gives the node's last word on the upload of its logs.
    async fn finish(self) -> LogAggregationReport {
        let rm = &self.rig.rm;
        rm.order(NodeOrders { finished_applications: vec![self.id], ..Default::default() });
        rm.noted("the upload", |notes| {
            let mut reports = notes.heartbeats.iter().flat_map(|beat| &beat.log_reports);
            reports.find(|report| report.application == self.id).cloned()
        })
        .await
    }

    fn upload(self) -> PathBuf {
        let (Self { user, id, .. }, node) = (self, self.rig.node.to_string().replace(':', "_"));
        let bucket = format!("bucket-logs-tfile/{:04}", id.number);
        self.rig.path(&format!("shared/uploads/{user}/{bucket}/{id}/{node}"))
    }
}

fn needing(path: &Path, visibility: Visibility, command: &str) -> LaunchContext {
    let local_resources = [("file".to_owned(), resource(path, visibility))].into();
    LaunchContext { local_resources, ..script(command) }
}

#[tokio::test]
async fn neither_of_two_users_can_read_the_others_work() {
    if !has_root() {
        return;
    }
    let rig = rig(&[&[LINUX, AS_SUBMITTER], &UPLOADS[..]].concat()).await;
    let status = fs::read_to_string(format!("/proc/{}/status", rig.daemon.pid())).unwrap();
    assert!(status.contains(&format!("Uid:\t{NODE}\t{NODE}\t{NODE}\t")), "{status}");
    assert!(status.contains("CapPrm:\t0000000000000000"), "{status}");

    let jobs = [Job::new(&rig, "alice", 1), Job::new(&rig, "bob", 2)];
    let mut secrets = Vec::new();
    for (job, uid) in jobs.into_iter().zip([ALICE, BOB]) {
        let source = rig.path(&format!("{}.txt", job.user));
        write(&source, "secret", 0o600);
        chown(&source, Some(uid), None).unwrap();
        // Not even a careless job opens its folders to others.
        let command = "umask 0; echo secret | tee own > $LOG_DIRS/own; chmod -R a+rx . $LOG_DIRS; \
                       echo $$ > new; mv new pid; exec sleep 600";
        job.start(1, needing(&source, Visibility::Private, command)).await;
        eventually("it runs", async || job.work(1).join("pid").exists()).await;
        let pid = fs::read_to_string(job.work(1).join("pid")).unwrap();
        let mut paths = Vec::from(["own", "container_tokens"].map(|it| job.work(1).join(it)));
        paths.push(fs::read_link(job.work(1).join("file")).unwrap());
        paths.push(job.logs(1).join("own"));
        paths.push(format!("/proc/{}/environ", pid.trim()).into());
        secrets.push(paths);
        assert!(job.served(1, "own").await.contains("secret"));
    }

    let readable = async |job: Job<'_>, number, paths: &[PathBuf]| {
        let try_one = |path: &PathBuf| format!("cat {path:?} > /dev/null && echo {path:?}; ");
        let command = String::from_iter(paths.iter().map(try_one)) + "true";
        job.output(number, script(&command)).await.lines().count()
    };
    let record = rig.path(&format!("local/nmPrivate/{}.exit", id(1)));
    let nodes_own = [record, rig.path("state/ironwool-nm-state")];
    assert!(nodes_own.iter().all(|path| path.exists()));
    for (own, other) in [(0, 1), (1, 0)] {
        assert_eq!(readable(jobs[own], 2, &secrets[own]).await, secrets[own].len());
        assert_eq!(readable(jobs[own], 3, &secrets[other]).await, 0);
        assert_eq!(readable(jobs[own], 4, &nodes_own).await, 0);
    }

    let [alice, bob] = jobs;
    let identity = bob.output(5, script("id -u; id -G; umask; printenv NODE_SECRET; true")).await;
    assert_eq!(identity, format!("{BOB}\n54100 54101\n0027\n"));
    let theft = bob.run(6, needing(&rig.path("alice.txt"), Visibility::Private, "true")).await;
    assert!(theft.diagnostics.contains("Permission denied"), "{}", theft.diagnostics);
    // The node itself fetches public files, and it can read hers.
    let (link, folder) = (rig.path("shared/link"), rig.path("shared/folder"));
    make_folder(&folder, 0o755);
    for link in [&link, &folder.join("link")] {
        symlink(alice.work(1).join("own"), link).unwrap();
    }
    for (number, source) in [(8, link), (9, folder)] {
        let theft = bob.run(number, needing(&source, Visibility::Public, "true")).await;
        assert!(theft.diagnostics.contains("shuts other users out"), "{}", theft.diagnostics);
    }
    // As on a host that lets anybody make a hard link to anything.
    fs::hard_link(alice.logs(1).join("own"), bob.logs(1).join("hers")).unwrap();
    assert!(!bob.served(1, "hers").await.contains("secret"));

    assert_eq!(alice.finish().await.status, LogAggregationStatus::Succeeded);
    assert_eq!(alice.upload().metadata().unwrap().uid(), ALICE);
    assert_eq!(readable(bob, 7, &[alice.upload()]).await, 0);
    let folders = [alice.work(1), alice.logs(1)].map(|it| it.parent().unwrap().to_owned());
    eventually("her folders are deleted", async || folders.iter().all(|it| !it.exists())).await;
}

/// The victim is open to all, so whoever followed a link would succeed.
async fn plant_links(settings: &[(&str, &str)]) {
    let rig = rig(&[settings, &UPLOADS[..]].concat()).await;
    let (bob, victim, source) = (Job::new(&rig, "bob", 1), rig.path("victim"), rig.path("source"));
    write(&source, "text", 0o644);
    let work = victim.join(bob.container(3).to_string());
    [&victim, &work].into_iter().for_each(|folder| make_folder(folder, 0o777));
    for name in ["stderr", "prelaunch.err"] {
        write(&victim.join(name), "secret", 0o666);
    }
    let contents =
        || Command::new("ls").args(["-lR", "--full-time"]).arg(&victim).output().unwrap();
    let before = contents();

    // Where the node reads, serves and uploads logs, and where it will create.
    let (cache, next_logs) = (bob.home().join("filecache"), bob.logs(3));
    let command = format!(
        "ln -s {victim:?}/stderr $LOG_DIRS/stderr; ln -s {victim:?} {cache:?}; \
         ln -s {victim:?} {next_logs:?}; echo innocent; exit 1"
    );
    assert!(!bob.run(1, script(&command)).await.diagnostics.contains("secret"));
    let command = format!("rm -r $LOG_DIRS; ln -s {victim:?} $LOG_DIRS; exit 1");
    assert!(!bob.run(2, script(&command)).await.diagnostics.contains("secret"));
    assert!(bob.served(1, "prelaunch.out").await.contains("innocent"));
    for number in [1, 2] {
        assert!(!bob.served(number, "stderr").await.contains("secret"));
    }

    // Above the work folder, which the node is about to delete.
    let command = format!("cat file; mv $LOCAL_DIRS $LOCAL_DIRS.old; ln -s {victim:?} $LOCAL_DIRS");
    assert_eq!(bob.output(3, needing(&source, Visibility::Private, &command)).await, "text");
    let record = rig.path(&format!("local/nmPrivate/{}.exit", bob.container(3)));
    eventually("the container is cleared away", async || !record.exists()).await;
    assert_eq!(bob.output(4, needing(&source, Visibility::Application, "cat file")).await, "text");

    assert_eq!(bob.finish().await.status, LogAggregationStatus::Succeeded);
    let upload = String::from_utf8_lossy(&fs::read(bob.upload()).unwrap()).into_owned();
    assert!(upload.contains("innocent") && !upload.contains("secret"));
    eventually("the logs are deleted", async || !bob.logs(1).parent().unwrap().exists()).await;

    // Where another user's logs will go.
    let (later, alice) = (Job::new(&rig, "bob", 2), Job::new(&rig, "alice", 3));
    let command = format!("ln -s {victim:?} {:?}", rig.path("shared/uploads/alice"));
    later.output(1, script(&command)).await;
    alice.output(1, script("echo hers")).await;
    let report = alice.finish().await;
    assert!(report.diagnostics.contains("is not a folder of this account's"), "{report:?}");
    assert_eq!(contents(), before);
}

#[tokio::test]
async fn a_planted_link_reaches_nothing() {
    if has_root() {
        plant_links(&[LINUX, AS_SUBMITTER]).await;
    }
}

#[tokio::test]
async fn a_planted_link_reaches_nothing_where_all_run_as_one_user() {
    plant_links(&[]).await;
}

#[tokio::test]
async fn root_and_banned_low_and_unknown_users_get_no_container() {
    if !has_root() {
        return;
    }
    let rig = rig(&[LINUX, AS_SUBMITTER]).await;
    let refusals = [
        ("root", "it is root"),
        ("yarn", "own account"),
        ("mallory", "banned.users"),
        ("mail", "min.user.id"),
        ("ghost", "no account"),
    ];
    let trace = rig.path("shared/ran");
    for (number, (user, why)) in (1..).zip(refusals) {
        let job = Job::new(&rig, user, number);
        let status = job.run(1, script(&format!("touch {trace:?}"))).await;
        assert_eq!(status.exit_status, ExitStatus(-1));
        assert!(status.diagnostics.contains(why), "{}", status.diagnostics);
        assert!(!trace.exists() && !job.home().exists());
    }
}

#[tokio::test]
async fn without_kerberos_all_run_as_the_local_user() {
    if !has_root() {
        return;
    }
    let rig = rig(&[LINUX]).await;
    let source = rig.path("source");
    write(&source, "text\n", 0o644);
    let launch = needing(&source, Visibility::Public, "cat file; id -un; echo $USER");
    assert_eq!(Job::new(&rig, "root", 1).output(1, launch).await, "text\nnobody\nroot\n");
    let status = Job::new(&rig, "a b", 2).run(1, script("true")).await;
    assert!(status.diagnostics.contains("user-pattern"), "{}", status.diagnostics);
}

#[tokio::test]
async fn a_restart_adopts_users_containers_or_kills_and_deletes_them() {
    if !has_root() {
        return;
    }
    let mut rig = rig(&[LINUX, AS_SUBMITTER]).await;
    let (adopted, stray) = (rig.start_tree(1).await, rig.start_tree(2).await);
    // Without the usher no container could start, so the node makes way for its next run.
    send(rig.daemon.children("usher")[0], Signal::KILL);
    assert!(rig.daemon.exit().await.1.contains("the usher"));
    rig.restart().await;
    assert!(adopted.iter().chain(&stray).all(|pid| is_alive(*pid)));
    rig.rm.order(NodeOrders { kill: vec![id(1)], ..Default::default() });
    assert_eq!(rig.end(1).await.exit_status, ExitStatus::KILLED_BY_RESOURCE_MANAGER);
    assert!(!adopted.into_iter().any(is_alive));

    rig.run(3, script("mkdir -p ../locked/in; chmod 0 ../locked $LOG_DIRS")).await;
    rig.crash().await;
    fs::remove_file(rig.path("state/ironwool-nm-state")).unwrap();
    rig.restart().await;
    assert!(!stray.into_iter().any(is_alive));
    let has_leftovers = |disk| {
        let mut entries = rig.path(disk).read_dir().unwrap().flatten();
        entries.any(|entry| entry.file_type().unwrap().is_dir())
    };
    eventually("all is deleted", async || !has_leftovers("local") && !has_leftovers("logs")).await;
}

#[tokio::test]
async fn a_node_that_cannot_keep_users_apart_does_not_start() {
    if !has_root() {
        return;
    }
    let refusal = async |setting: (&str, &str), spoil: fn(&Path), expected: &str| {
        let site = site("127.0.0.1:1", &[LINUX, setting]);
        spoil(site.folder());
        let (code, log) = Daemon::start(site.folder(), "nm.log").exit().await;
        assert!(code == Some(1) && log.contains(expected), "{log}");
    };
    let local_user = "linux-container-executor.nonsecure-mode.local-user";
    refusal((local_user, "mail"), |_| {}, "min.user.id").await;
    refusal(("ironwool.nodemanager.user", "root"), |_| {}, "is root").await;
    refusal(("ironwool.nodemanager.user", "ghost"), |_| {}, "no account").await;
    refusal(("linux-container-executor.group", "ghosts"), |_| {}, "no group").await;
    let loosen = |site: &Path| write(&site.join("container-executor.cfg"), "", 0o666);
    refusal(AS_SUBMITTER, loosen, "writable by nobody else").await;
    let remove = |site: &Path| fs::remove_file(site.join("container-executor.cfg")).unwrap();
    refusal(AS_SUBMITTER, remove, "cannot read").await;
    refusal(AS_SUBMITTER, |site| make_folder(&site.join("logs"), 0o755), "belong to yarn").await;

    let site = site("127.0.0.1:1", &[LINUX]);
    // The shell opens the binary, whose folder `nobody` may be unable to enter.
    let line = "exec setpriv --reuid 65534 /proc/self/fd/9 --conf \"$1\" nodemanager 9< \"$0\"";
    let mut command = Command::new("sh");
    command.args(["-c", line, env!("CARGO_BIN_EXE_ironwool")]).arg(site.folder());
    let log = String::from_utf8(command.output().unwrap().stderr).unwrap();
    assert!(log.contains("needs a NodeManager that is started as root"), "{log}");
}

#[tokio::test]
async fn a_node_that_runs_containers_as_root_says_so() {
    let is_warned = rig(&[]).await.daemon.log().contains("runs as root");
    assert_eq!(is_warned, rustix::process::geteuid().is_root());
}

#[tokio::test]
async fn a_users_container_cannot_lift_its_limit_though_its_node_has_left_root() {
    if !has_root() || super::cgroups::writable("memory").is_none() {
        return;
    }
    let rig = rig(&[LINUX, AS_SUBMITTER, ("resource.memory.enabled", "true")]).await;
    let text = "cd /sys/fs/cgroup/memory/$(sed -n 's/^[0-9]*:memory://p' /proc/self/cgroup) ||
            cd /sys/fs/cgroup/$(sed -n 's/^0:://p' /proc/self/cgroup)
        [[ $PWD = */$CONTAINER_ID ]] || exit 1
        test -e memory.max && limit=memory.max || limit=memory.limit_in_bytes
        test -w $limit -o -w ../cgroup.procs -o -w ../tasks && exit 2
        test -r . -o -r .. && exit 3 # It could lock them against the node.
        read bytes <$limit || exit 4
        head -c 400M /dev/zero | tail >/dev/null";
    let end = Job::new(&rig, "alice", 1).run(1, script(text)).await;
    assert_eq!(end.exit_status, ExitStatus::EXCEEDED_PHYSICAL_MEMORY, "{}", end.diagnostics);
}

#[tokio::test]
async fn a_failed_folder_is_avoided_and_a_users_private_files_count_against_its_limit() {
    if !has_root() {
        return;
    }
    let rig = rig(&[
        LINUX,
        AS_SUBMITTER,
        ("local-dirs", "@/local,@/local2"),
        ("disk-health-checker.interval-ms", "20"),
        ("container-log-monitor.interval-ms", "20"),
        ("ironwool.nodemanager.container-scratch-limit-bytes", "1m"),
    ])
    .await;
    let alice = Job::new(&rig, "alice", 1);
    let folders =
        async |number| alice.output(number, script("echo $LOCAL_DIRS")).await.split(',').count();
    super::disks::break_folder(&rig.path("local2"));
    assert_eq!(folders(1).await, 1);
    super::disks::mend_folder(&rig.path("local2"));
    rig.health_with("").await;
    assert_eq!(folders(2).await, 2);
    let hoard = script("mkdir -m 700 own; head -c 2000000 /dev/urandom >own/data; exec sleep 600");
    assert_eq!(alice.run(3, hoard).await.exit_status, ExitStatus::EXCEEDED_LOG_LIMIT);
}

#[tokio::test]
async fn a_node_starts_without_an_unmounted_disk_and_takes_back_only_a_folder_of_its_own() {
    if !has_root() {
        return;
    }
    let folders = ("local-dirs", "@/local,@/local2");
    let mut rig = rig(&[LINUX, folders, ("disk-health-checker.interval-ms", "20")]).await;
    rig.crash().await;
    let disk = rig.path("local2");
    chown(&disk, Some(0), None).unwrap();
    // No caretaker may run as a banned user, so this cannot be deleted.
    let stuck = disk.join("usercache/mallory");
    make_folder(&stuck.join("filecache"), 0o700);
    chown(disk.join("usercache"), Some(NODE), None).unwrap();
    chown(&stuck, Some(54_003), None).unwrap();
    rig.restart().await;
    assert!(rig.health_with("local2: it cannot be written").await.healthy);

    make_folder(&disk, 0o777);
    rig.health_with("not be writable by everybody").await;
    make_folder(&disk, 0o755);
    chown(&disk, Some(NODE), None).unwrap();
    rig.health_with("").await;
    assert!(rig.daemon.log().contains("banned.users"));
}
