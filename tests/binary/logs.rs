//! Log aggregation to a local folder, and `logs` on what it leaves.

use std::fs;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use ironwool_client::model::{
    ApplicationId, LaunchContext, LogAggregationContext, LogAggregationStatus, Resource, Submission,
};
use rustix::process::Signal;
use serde_json::Value;
use tempfile::TempDir;

use crate::jobs::sandbox::{Running, Sandbox, finish, sorted_lines};
use crate::waiting::wait_until;

const ENABLE: &str = "yarn.log-aggregation-enable";
const ROOT: &str = "yarn.nodemanager.remote-app-log-dir";
const ROLLING: &str = "-D yarn.nodemanager.log-aggregation.roll-monitoring-interval-seconds=1 \
    -D yarn.nodemanager.log-aggregation.debug-enabled=true";

/// `ironwool dev` with aggregation. The archive outlives it.
struct Site {
    sandbox: Sandbox,
    folder: TempDir,
    /// The nodes' log folders.
    disks: Vec<PathBuf>,
}

impl Site {
    fn start(flags: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let archive = folder.path().join("archive");
        let sandbox = Sandbox::with_cluster(&format!(
            "-D {ENABLE}=true -D {ROOT}={} {flags}",
            archive.display()
        ));
        let homes = fs::read_dir(sandbox.conf_dir().parent().unwrap()).unwrap();
        let homes = homes.map(|home| home.unwrap().path().join("logs"));
        Self { disks: homes.filter(|disk| disk.exists()).collect(), sandbox, folder }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// A master that runs `script` in its log folder, where `await NAME` waits for [`Self::allow`].
    fn submit(&self, script: &str, wishes: LogAggregationContext) -> ApplicationId {
        let here = self.folder.path().display();
        let helper = format!("await() {{ until [ -e {here}/$1 ]; do sleep 0.05; done; }}");
        let name = format!("script-{}", fs::read_dir(self.path("")).unwrap().count());
        fs::write(self.path(&name), format!("cd \"$1\"; exec >stdout; {helper}; {script}"))
            .unwrap();
        let commands = vec![format!("bash {here}/{name} '<LOG_DIR>'")];
        let submission = Submission {
            master: LaunchContext { commands, ..LaunchContext::default() },
            master_resource: Some(Resource::new(128, 1)),
            max_attempts: 1,
            log_aggregation: Some(wishes),
            ..Submission::default()
        };
        self.sandbox
            .ask(async |cluster| {
                let id = Some(cluster.new_application().await?.id);
                cluster.submit(&Submission { id, ..submission }).await
            })
            .id
    }

    fn allow(&self, name: &str) {
        fs::write(self.path(name), "").unwrap();
    }

    fn await_upload(&self, id: ApplicationId, status: LogAggregationStatus) {
        let report = || self.sandbox.ask(async |cluster| cluster.application(id).await);
        wait_until(status.name(), || report().log_aggregation_status == Some(status));
    }

    fn await_empty_node(&self) {
        let is_empty = |disk| fs::read_dir(disk).is_ok_and(|mut entries| entries.next().is_none());
        wait_until("the local logs to go", || self.disks.iter().all(is_empty));
    }

    fn logs(&self, words: &str) -> String {
        finish(&mut self.sandbox.command(&format!("logs {words}"))).with_code(0).stdout
    }

    /// `file=text` for each part of a log that is not empty.
    fn parts(&self, words: &str) -> Vec<String> {
        let records = self.logs(&format!("{words} --json"));
        let records = records.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let part = |record: Value| {
            format!("{}={}", record["file"].as_str().unwrap(), record["text"].as_str().unwrap())
        };
        records.filter(|record| record["text"] != "").map(part).collect()
    }

    fn archived(&self) -> Vec<PathBuf> {
        let is_whole = |path: &PathBuf| path.extension().is_none_or(|extension| extension != "tmp");
        files_below(&self.path("archive")).into_iter().filter(is_whole).collect()
    }

    /// The file on a node whose path ends like this.
    fn local(&self, ending: &str) -> Option<PathBuf> {
        let mut files = self.disks.iter().flat_map(|disk| files_below(disk));
        files.find(|path| path.to_str().unwrap().ends_with(ending))
    }

    /// The flags with which `logs` finds the archive once the cluster is gone.
    fn without_cluster(&self) -> String {
        format!("-jt 127.0.0.1:1 -D {ENABLE}=true -D {ROOT}={}", self.path("archive").display())
    }
}

fn files_below(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    entries.flat_map(|path| if path.is_dir() { files_below(&path) } else { vec![path] }).collect()
}

fn rolled(pattern: &str) -> LogAggregationContext {
    LogAggregationContext { rolled_include_pattern: Some(pattern.into()), ..Default::default() }
}

#[test]
fn logs_move_to_the_archive_where_they_are_read_with_all_filters_and_without_a_cluster() {
    let mut site = Site::start("--nodes 2 -D yarn.nodemanager.log-aggregation.compression-type=gz");
    let ran = finish(&mut site.sandbox.script("-n 4", "echo out $CONTAINER_ID; echo err >&2"));
    assert_eq!(ran.with_code(0).stdout.matches("out container_").count(), 4);
    let id = site.sandbox.last_application().id;
    site.await_upload(id, LogAggregationStatus::Succeeded);
    site.await_empty_node();
    let file = site.archived().remove(0);
    assert!(file.parent().unwrap().ends_with(format!("bucket-logs-tfile/0001/{id}")), "{file:?}");
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o640);

    let second = id.attempt(1).container(2);
    let framed = site.logs(&format!("-containerId {second} -log_files stdout"));
    assert!(framed.contains("\nLogAggregationType: AGGREGATED\n"), "{framed}");
    assert!(
        framed.ends_with(&format!("out {second}\n\nEnd of LogType:stdout\n{:*<71}\n\n", "")),
        "{framed}"
    );
    assert_eq!(
        site.parts(&format!("-containerId {second} -log_files_pattern ^std -size -3")),
        ["stderr=rr\n", "stdout=02\n"]
    );
    let nodes = site.logs(&format!("{id} -list_nodes"));
    assert_eq!(nodes.split_whitespace().count(), site.archived().len());

    let (all, masters) = (site.logs(&id.to_string()), site.logs(&format!("{id} -am 1")));
    assert!(
        all.matches("out container_").count() == 4
            && !masters.contains(&format!("Container: {second}"))
    );
    drop(site.sandbox.take_cluster());
    let alone = site.without_cluster();
    assert_eq!(site.logs(&format!("{id} {alone}")), all);
    assert_eq!(site.logs(&format!("{id} -am -1 {alone}")), masters);

    site.archived()
        .iter()
        .for_each(|file| fs::write(file, "not an archive, though long enough for one").unwrap());
    finish(&mut site.sandbox.command(&format!("logs {id} {alone}")))
        .with_code(255)
        .saying("not a sound TFile");
}

#[test]
fn patterns_choose_the_files_and_nothing_but_a_regular_file_is_uploaded() {
    let site = Site::start("");
    fs::write(site.path("secret"), "secret").unwrap();
    let script = format!(
        "echo a >a.log; echo b >b.log; echo c >c.txt; ln -s {} link.log; mkfifo pipe.log; mkdir folder.log",
        site.path("secret").display()
    );
    let with = |include: &str| LogAggregationContext {
        include_pattern: Some(include.into()),
        exclude_pattern: Some("^b".into()),
        ..Default::default()
    };
    let id = site.submit(&script, with(r"\.log$"));
    site.await_upload(id, LogAggregationStatus::Succeeded);
    assert_eq!(site.parts(&id.to_string()), ["a.log=a\n"]);
    site.await_empty_node();

    let refused = site.submit("echo kept", with("(?!look-ahead)"));
    site.await_upload(refused, LogAggregationStatus::Failed);
    let told = finish(&mut site.sandbox.command(&format!("logs {refused}"))).with_code(0);
    assert!(told.saying("has not uploaded").stdout.contains("kept\n"));
}

#[test]
fn rolling_removes_closed_files_and_loses_nothing_of_open_ones() {
    let site = Site::start(ROLLING);
    let script = "echo one; echo first >closed; echo last >other; await second; \
        echo two; echo again >closed; await end; echo three";
    let id = site.submit(script, rolled("stdout|closed"));
    wait_until("a rolling upload", || {
        site.local("other").is_some() && site.local("closed").is_none()
    });
    assert!(site.local("stdout").is_some());
    let mut follower = Running::start(
        &mut site.sandbox.command(&format!("logs {id} -f -log_files stdout,closed")),
    );
    let master = id.attempt(1).container(1);
    assert_eq!(
        [follower.line(), follower.line()],
        [format!("{master}/closed: first"), format!("{master}/stdout: one")]
    );

    let rounds = site.archived().len();
    site.allow("second");
    wait_until("another rolling upload", || site.archived().len() > rounds);
    let whole = |words: &str| {
        site.parts(&format!("{id} -log_files {words}")).concat().replace(&format!("{words}="), "")
    };
    wait_until("the second lines", || whole("closed").len() > "first\n".len());
    assert_eq!([whole("stdout"), whole("closed")], ["one\ntwo\n", "first\nagain\n"]);

    site.allow("end");
    let rest = follower.finish().with_code(0).stdout.replace(&format!("{master}/"), "");
    assert_eq!(sorted_lines(&rest), ["closed: again", "stdout: three", "stdout: two"]);
    assert_eq!([whole("stdout"), whole("other")], ["one\ntwo\nthree\n", "last\n"]);
}

#[test]
fn a_node_keeps_only_its_latest_rolled_files() {
    let site = Site::start(&format!(
        "{ROLLING} -D yarn.nodemanager.log-aggregation.num-log-files-per-app=2"
    ));
    let script = "for n in 1 2 3; do echo $n >new; mv new rolled.$n; while [ -e rolled.$n ]; do sleep 0.05; done; done";
    let id = site.submit(script, rolled("rolled"));
    site.await_upload(id, LogAggregationStatus::Succeeded);
    assert_eq!(
        (site.archived().len(), site.parts(&id.to_string())),
        (2, vec!["rolled.3=3\n".to_owned()])
    );
}

#[test]
fn a_follower_waits_for_the_application_and_prints_each_line_once() {
    for aggregates in [true, false] {
        let site = Site::start(&format!("--nodes 2 -D yarn.log-aggregation-enable={aggregates}"));
        let unused = site.sandbox.ask(async |cluster| cluster.new_application().await).id;
        let id = ApplicationId { number: unused.number + 1, ..unused };
        let mut follower = Running::start(
            &mut site.sandbox.command(&format!("logs {id} --follow --log-files stdout")),
        );
        assert!(follower.error_line().ends_with("waiting for it"));
        let job = Running::start(
            &mut site.sandbox.script("-n 3", "echo 0; await go; seq 1 500; printf 501"),
        );
        let first = follower.line();
        site.sandbox.write("go", "");
        job.finish().with_code(0);
        let followed = format!("{first}\n{}", follower.finish().with_code(0).stdout);
        for container in (2..5).map(|number| id.attempt(1).container(number)) {
            let prefix = format!("{container}/stdout: ");
            let numbers =
                followed.lines().filter_map(|line| line.strip_prefix(&prefix)?.parse().ok());
            assert_eq!(Vec::<u32>::from_iter(numbers), Vec::from_iter(0..=501), "{aggregates}");
        }
    }
}

#[test]
fn logs_stay_on_the_node_while_they_are_read_and_a_follower_gets_those_that_are_not_uploaded() {
    let site = Site::start("");
    let wishes =
        LogAggregationContext { exclude_pattern: Some("stdout".into()), ..Default::default() };
    let id = site.submit("echo first; await end; echo last", wishes);
    wait_until("the log", || site.local("/stdout").is_some());
    // A request that stays open holds the logs, however slow the follower is.
    let filler = site.local("/stdout").unwrap().with_file_name("filler.stdout");
    fs::File::create(filler).unwrap().set_len(1 << 30).unwrap();
    let node = site.sandbox.ask(async |cluster| cluster.nodes(&[]).await).remove(0);
    let mut holder = TcpStream::connect(&node.http_address).unwrap();
    let master = id.attempt(1).container(1);
    write!(holder, "GET /ironwool/v1/containers/{master}/logs/filler.stdout HTTP/1.0\r\n\r\n")
        .unwrap();
    holder.read_exact(&mut [0]).unwrap();

    site.allow("end");
    site.await_upload(id, LogAggregationStatus::Succeeded);
    assert!(site.logs(&format!("{id} -f -log_files stdout")).ends_with("/stdout: last\n"));
    drop(holder);
    site.await_empty_node();
}

#[test]
fn logs_stay_while_the_archive_fails_and_go_up_when_it_is_back() {
    let site = Site::start("");
    fs::write(site.path("archive"), "a file in the folder's place").unwrap();
    let id = site.submit("echo precious", LogAggregationContext::default());
    site.await_upload(id, LogAggregationStatus::RunningWithFailure);
    let mut follower = Running::start(&mut site.sandbox.command(&format!("logs {id} -f")));
    assert!(follower.line().ends_with("/stdout: precious"));
    while !follower.error_line().ends_with("still has logs to upload") {}

    fs::remove_file(site.path("archive")).unwrap();
    assert_eq!(follower.finish().with_code(0).stdout, "");
    site.await_empty_node();
    assert_eq!(site.parts(&id.to_string()), ["stdout=precious\n"]);
}

#[test]
fn a_shutdown_uploads_the_logs_and_after_a_crash_the_next_start_does() {
    for signal in [Signal::TERM, Signal::KILL] {
        let mut site = Site::start("");
        let id =
            site.submit("echo begun; touch ready; await never", LogAggregationContext::default());
        wait_until("the job's start", || site.local("/ready").and(site.local(".upload")).is_some());
        let mut cluster = site.sandbox.take_cluster();
        let processes = cluster.descendants();
        cluster.signal(signal);
        cluster.code();
        wait_until("the containers' end", || processes.alive() == 0);
        assert_eq!(site.archived().len(), usize::from(signal == Signal::TERM));

        if signal == Signal::KILL {
            let silent = TcpListener::bind("127.0.0.1:0").unwrap();
            let text = |path: &Path| path.display().to_string();
            let settings = [
                (ENABLE, "true".to_owned()),
                (ROOT, text(&site.path("archive"))),
                (
                    "yarn.resourcemanager.resource-tracker.address",
                    silent.local_addr().unwrap().to_string(),
                ),
                ("yarn.nodemanager.webapp.address", "127.0.0.1:0".to_owned()),
                ("yarn.nodemanager.local-dirs", text(&site.path("work"))),
                ("yarn.nodemanager.log-dirs", text(&site.disks[0])),
                ("yarn.nodemanager.recovery.dir", text(&site.path("state"))),
            ];
            ironwool_settings::write_site(&site.sandbox.path("yarn-site.xml"), settings).unwrap();
            let node = Running::start(&mut site.sandbox.command("--conf . nodemanager"));
            site.await_empty_node();
            node.signal(Signal::KILL);
        }
        assert_eq!(site.parts(&format!("{id} {}", site.without_cluster())), ["stdout=begun\n"]);
    }
}

#[test]
fn an_upload_that_hangs_is_given_up() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let site = Site::start(&format!(
        "-D yarn.nodemanager.remote-app-log-dir=hdfs://{}/logs \
         -D ironwool.nodemanager.log-aggregation.timeout-ms=300 -D ironwool.nodemanager.log-aggregation.retries=0",
        silent.local_addr().unwrap()
    ));
    let id = site.submit("echo precious", LogAggregationContext::default());
    site.await_upload(id, LogAggregationStatus::Failed);
    assert_eq!(fs::read_to_string(site.local("stdout").unwrap()).unwrap(), "precious\n");
}

#[test]
fn a_node_leads_callers_to_the_logs_that_have_left_it() {
    let site = Site::start("-D yarn.log.server.url=http://history.invalid/jobhistory/logs/");
    let id = site.submit("echo gone", LogAggregationContext::default());
    site.await_upload(id, LogAggregationStatus::Succeeded);
    site.await_empty_node();
    let container = id.attempt(1).container(1);
    let (node, page, route) = site.sandbox.ask(async |cluster| {
        let node = cluster.nodes(&[]).await?.remove(0);
        let http = reqwest::Client::builder()
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .build()
            .unwrap();
        let get = |path: String| http.get(format!("http://{}/{path}", node.http_address)).send();
        let page =
            get(format!("node/containerlogs/{container}/alice/std%0Aout/?start=0")).await.unwrap();
        let route = get(format!("ws/v1/node/containers/{container}/logs")).await.unwrap();
        let page = (page.status().as_u16(), page.headers()["location"].clone());
        Ok((node.id, page, (route.status().as_u16(), route.text().await.unwrap())))
    });
    let server = "http://history.invalid/jobhistory/logs";
    assert_eq!(
        page,
        (
            307,
            format!("{server}/{node}/{container}/{container}/alice/std%0Aout?start=0")
                .parse()
                .unwrap()
        )
    );
    assert!(
        route.0 == 404 && route.1.contains(site.path("archive").to_str().unwrap()),
        "{route:?}"
    );
}
