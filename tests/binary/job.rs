//! `job`: its words, its errors and its exit codes. No Java runs here: a job's master is a script in
//! place of `java`. `compat/scenarios/job.py` runs real jobs.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Output};

use ironwool_local_cluster::LocalCluster;
use ironwool_settings::write_site;
use serde_json::Value;
use tempfile::TempDir;
use tokio::runtime::Runtime;

const BINARY: &str = env!("CARGO_BIN_EXE_ironwool");

/// A cluster with no history server, and a folder that holds `in`, `job.xml` and `bin/java`.
struct Rig {
    cluster: Option<LocalCluster>,
    folder: TempDir,
    runtime: Runtime,
}

impl Rig {
    fn with_master(script: &str) -> Self {
        let (runtime, folder) = (Runtime::new().unwrap(), TempDir::new().unwrap());
        let path = |name| folder.path().join(name);
        fs::create_dir(path("bin")).unwrap();
        fs::write(path("bin/java"), format!("#!/bin/sh\n{script}\n")).unwrap();
        fs::set_permissions(path("bin/java"), Permissions::from_mode(0o755)).unwrap();
        fs::write(path("in"), "word\n").unwrap();
        let keys = [
            ("yarn.app.mapreduce.am.staging-dir", path("staging").display().to_string()),
            ("yarn.app.mapreduce.am.env.JAVA_HOME", folder.path().display().to_string()),
            ("yarn.app.mapreduce.am.resource.mb", "128".to_owned()),
            ("mapreduce.am.max-attempts", "1".to_owned()),
            ("mapreduce.client.progressmonitor.pollinterval", "20".to_owned()),
            ("mapreduce.jobhistory.address", String::new()),
        ];
        write_site(&path("site.xml"), keys).unwrap();
        write_site(&path("job.xml"), [("mapred.input.dir", "in"), ("mapred.output.dir", "out")])
            .unwrap();
        let cluster = runtime.block_on(LocalCluster::builder(BINARY).start()).unwrap();
        Self { cluster: Some(cluster), folder, runtime }
    }

    /// Gives stdout and stderr, if the command ends with this code.
    #[track_caller]
    fn job(&self, words: &str, code: i32) -> (String, String) {
        let mut command = Command::new(BINARY);
        command.arg("job").args(words.split(' ')).args(["-conf", "site.xml"]).env_clear();
        command.env("HADOOP_CONF_DIR", self.cluster.as_ref().unwrap().conf_dir());
        let Output { status, stdout, stderr } = command.current_dir(&self.folder).output().unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(status.code(), Some(code), "{words}: {stdout}{stderr}");
        (stdout, stderr)
    }

    fn json(&self, words: &str) -> Value {
        serde_json::from_str(&self.job(&format!("{words} --json"), 0).0).unwrap()
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        let _ = self.runtime.block_on(self.cluster.take().unwrap().shutdown());
    }
}

#[test]
fn a_job_is_listed_shown_and_killed_while_its_master_starts() {
    let rig = Rig::with_master("exec /bin/sleep 600");
    let created = rig.job("-submit job.xml -background -Dmapreduce.job.name=a\tb", 0).0;
    let id = created.strip_prefix("Created job ").unwrap().trim_end();
    let listing = rig.job("-list", 0).0;
    let ["Total jobs:1", headings, row] = Vec::from_iter(listing.lines())[..] else {
        panic!("{listing}")
    };
    let [headings, row] =
        [headings, row].map(|line| Vec::from_iter(line.split('\t').map(str::trim)));
    assert_eq!((headings.len(), &row[..3], row.len()), (13, &[id, "a\\tb", "PREP"][..], 13));
    assert!(rig.job(&format!("-status {id}"), 0).0.contains("\nJob state: PREP\n"));
    assert!(rig.job(&format!("-counter {id} a b"), 255).1.contains("its application is ACCEPTED"));
    let attempt = id.replace("job", "attempt") + "_m_000000_0";
    assert_eq!(
        rig.job(&format!("-fail-task {attempt}"), 255).0,
        format!("Could not fail task {attempt}\n")
    );
    assert_eq!(rig.job(&format!("-set-priority {id} DEFAULT"), 0).0, "Changed job priority.\n");
    rig.job(&format!("-config {id} copy.xml"), 0);
    assert!(fs::read_to_string(rig.folder.path().join("copy.xml")).unwrap().contains("a&#9;b"));

    assert_eq!(rig.job(&format!("-kill {id}"), 0).0, format!("Killed job {id}\n"));
    assert_eq!(
        rig.job(&format!("-kill {id}"), 255).0,
        format!("The job {id} has already been killed.\n")
    );
    assert_eq!(rig.json("-list"), Value::Array(Vec::new()));
    assert_eq!(rig.json("-list all")[0]["id"], id);
    assert_eq!(rig.json(&format!("-status {id}"))["state"], "KILLED");
    assert!(rig.job("-list-active-trackers", 0).0.starts_with("tracker_"));
}

#[test]
fn a_master_that_fails_ends_its_client_with_its_words_and_the_remedy() {
    let rig = Rig::with_master(
        r#"test -s job.xml -a -s jobSubmitDir/job.split -a -s data || exit
        for last; do :; done; echo "Error: Could not find or load main class $last" >&2; exit 1"#,
    );
    let (_, told) = rig.job("streaming -files in#data -input in -output out -mapper cat", 1);
    for part in ["no hadoop-streaming jar", "failed with state FAILED", ".app.MRAppMaster"] {
        assert!(told.contains(part), "{part}: {told}");
    }
    assert!(told.lines().last().unwrap().contains("HADOOP_MAPRED_HOME"), "{told}");
}

#[test]
fn each_mistake_is_named_and_has_apaches_exit_code() {
    let rig = Rig::with_master("");
    for (words, code, part) in [
        ("-status job_1_1", 255, "cannot find job_1_0001"),
        ("-status 7", 255, "job_1700000000000_0001"),
        ("-events job_1_1 x 1", 255, "\"x\""),
        ("-list some", 255, "'some'"),
        ("-list -files in", 255, "-files is only for"),
        ("-lsit", 255, "lsit"),
        ("-history x", 255, "-history is not supported"),
        ("-submit absent.xml", 1, "absent.xml"),
        ("-submit job.xml -D mapreduce.job.inputformat.class=a.B", 1, "Java client"),
        ("-submit job.xml -D mapreduce.job.queuename=nowhere", 1, "nowhere"),
        ("streaming -input in", 1, "output"),
        ("streaming -input in -output out -mapdebug x", 1, "-mapdebug is not supported"),
        ("streaming -input in -output out -numReduceTasks x", 1, "'x'"),
        ("streaming -input in -output out -jobconf mapreduce.job.priority=x", 1, "VERY_HIGH"),
        ("streaming -input in -output bin", 4, "bin already exists"),
        ("streaming -input in absent -output out", 5, "Input path does not exist"),
    ] {
        let (_, told) = rig.job(words, code);
        assert!(told.lines().last().unwrap().contains(part), "{words}: {told}");
    }
    assert_eq!(rig.job("-kill job_1_1", 255).0, "Could not find job job_1_0001\n");
    let mut users = fs::read_dir(rig.folder.path().join("staging")).unwrap();
    let staged = fs::read_dir(users.next().unwrap().unwrap().path().join(".staging")).unwrap();
    assert_eq!(staged.count(), 0);
}
