//! A real ResourceManager is killed and started again on its state.

use std::fs::{self, File};
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};

use ironwool_client::model::*;
use ironwool_client::{ClusterClient, Config};
use rustix::process::{Pid, Rlimit, prlimit};
use tempfile::TempDir;

use crate::daemons::{Process, own_host};
use crate::reservations::an_hour;
use crate::waiting::eventually;

struct Site(TempDir);

impl Site {
    fn new(more: &[(&str, &str)]) -> Self {
        let host = own_host();
        let folder = TempDir::new().unwrap();
        let settings = [
            ("hadoop.tmp.dir", folder.path().to_str().unwrap()),
            ("yarn.resourcemanager.hostname", &host),
            ("yarn.resourcemanager.connect.retry-interval.ms", "20"),
            ("yarn.resourcemanager.connect.max-wait.ms", "120000"),
            ("yarn.nodemanager.webapp.address", "127.0.0.1:0"),
            ("yarn.nodemanager.resource.memory-mb", "3072"),
        ];
        let settings = settings.into_iter().chain(more.iter().copied());
        ironwool_settings::write_site(&folder.path().join("yarn-site.xml"), settings).unwrap();
        Self(folder)
    }

    /// A write past a limit on file size then fails, as on a full disk, and is not fatal.
    fn command(&self, words: &[&str]) -> Command {
        let mut command = Command::new("/bin/bash");
        command.args(["-c", "trap '' XFSZ; exec \"$@\"", "bash", env!("CARGO_BIN_EXE_ironwool")]);
        command.args(words).env("YARN_CONF_DIR", self.0.path()).current_dir(self.0.path());
        command
    }

    fn daemon(&self, name: &str) -> Process {
        Process(self.command(&[name]).stderr(Stdio::null()).spawn().unwrap())
    }

    fn client(&self) -> ClusterClient {
        ClusterClient::new(&Config::from_folder(self.0.path()).unwrap())
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap_or_default()
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        crate::strays::end_containers_on(&self.0.path().join("nm-local-dir"));
    }
}

async fn submission(client: &ClusterClient) -> Submission {
    let id = Some(client.new_application().await.unwrap().id);
    Submission { id, master_resource: Some(Resource::new(1024, 1)), ..Submission::default() }
}

#[tokio::test]
async fn a_job_outlives_the_resource_manager_and_runs_each_container_once() {
    let site = Site::new(&[]);
    let (rm, _nm) = (site.daemon("resourcemanager"), site.daemon("nodemanager"));
    let folder = site.0.path().display();
    let script = format!(
        "echo $IRONWOOL_INDEX >>{folder}/starts; until [ -e {folder}/go ]; do sleep 0.02; done; \
         echo done $IRONWOOL_INDEX"
    );
    let mut run = site.command(&["run", "-n", "4", "--", "sh", "-c", &script]);
    let mut run =
        Process(run.stdout(File::create(site.0.path().join("out")).unwrap()).spawn().unwrap());
    eventually("the node is full", async || site.read("starts").lines().count() == 2).await;

    drop(rm);
    File::create(site.0.path().join("go")).unwrap();
    eventually("both end unheard", async || site.read("out").lines().count() == 2).await;
    let _rm = site.daemon("resourcemanager");
    eventually("the job ends", async || run.0.try_wait().unwrap().is_some()).await;
    assert!(run.0.wait().unwrap().success());
    for (file, lines) in [("starts", "0,1,2,3"), ("out", "done 0,done 1,done 2,done 3")] {
        let text = site.read(file);
        let mut found = Vec::from_iter(text.lines());
        found.sort_unstable();
        assert_eq!(found.join(","), lines);
    }
}

#[tokio::test]
async fn an_archived_application_keeps_its_outcome_and_is_not_run_again() {
    let site = Site::new(&[("yarn.resourcemanager.max-completed-applications", "0")]);
    let rm = site.daemon("resourcemanager");
    let client = site.client();
    let submission = submission(&client).await;
    let id = client.submit(&submission).await.unwrap().id;
    client.kill(id, Some("no longer needed")).await.unwrap();
    let before = client.application(id).await.unwrap();
    assert!(before.diagnostics.ends_with("no longer needed"));

    drop(rm);
    let _rm = site.daemon("resourcemanager");
    assert!(client.submit(&submission).await.is_err(), "it is still killed");
    assert_eq!(client.application(id).await.unwrap(), before);
    assert_eq!(client.attempts(id).await.unwrap()[0].state, AttemptState::Killed);
    assert_eq!(client.applications(&ApplicationFilter::default()).await.unwrap(), []);
}

#[tokio::test]
async fn while_writes_fail_submissions_are_refused_and_nothing_is_lost() {
    let site = Site::new(&[]);
    let rm = site.daemon("resourcemanager");
    let client = site.client();
    let earlier = client.submit(&submission(&client).await).await.unwrap().id;
    let limit_files = |current| {
        let (pid, limit) = (Some(Pid::from_child(&rm.0)), Rlimit { current, maximum: None });
        prlimit(pid, rustix::process::Resource::Fsize, limit).unwrap();
    };
    limit_files(Some(1));
    let killing = tokio::spawn({
        let client = client.clone();
        async move { client.kill(earlier, None).await }
    });
    eventually("a submission is refused", async || {
        let next = submission(&client).await;
        // One that comes before the first failure is known waits with the kill.
        let answer = tokio::time::timeout(Duration::from_millis(200), client.submit(&next)).await;
        answer.is_ok_and(|answer| answer.unwrap_err().to_string().contains("No new application"))
    })
    .await;
    assert!(!killing.is_finished(), "the kill was acknowledged although it is not stored");

    limit_files(None);
    killing.await.unwrap().unwrap();
    let later = client.submit(&submission(&client).await).await.unwrap().id;
    drop(rm);
    let _rm = site.daemon("resourcemanager");
    assert_eq!(client.application(earlier).await.unwrap().state, ApplicationState::Killed);
    assert_eq!(client.application(later).await.unwrap().state, ApplicationState::Accepted);
}

#[tokio::test]
async fn a_second_resource_manager_on_the_same_state_refuses_to_start() {
    let site = Site::new(&[]);
    let _rm = site.daemon("resourcemanager");
    site.client().metrics().await.unwrap();
    let second = site.command(&["resourcemanager"]).output().unwrap();
    let said = String::from_utf8(second.stderr).unwrap();
    assert!(
        !second.status.success() && said.contains("another ResourceManager is using it"),
        "{said}"
    );
}

#[tokio::test]
async fn labels_and_attributes_outlive_the_resource_manager() {
    let site = Site::new(&[("yarn.node-labels.enabled", "true")]);
    let rm = site.daemon("resourcemanager");
    let say = |words: &str| {
        let done = site.command(&Vec::from_iter(words.split(' '))).output().unwrap();
        assert!(done.status.success(), "{words}: {done:?}");
        String::from_utf8(done.stdout).unwrap()
    };
    say("rmadmin -addToClusterNodeLabels gpu(exclusive=false)");
    say("rmadmin -replaceLabelsOnNode worker=gpu");
    say("nodeattributes -add worker:os=bsd");

    drop(rm);
    let _rm = site.daemon("resourcemanager");
    assert_eq!(say("cluster -lnl"), "Node Labels: <gpu:exclusivity=false>\n");
    assert!(say("nodeattributes -nodestoattributes").contains("bsd"));
}

#[tokio::test]
async fn a_reservation_and_the_job_in_it_outlive_the_resource_manager() {
    let site = Site::new(&[
        ("yarn.resourcemanager.reservation-system.enable", "true"),
        ("yarn.scheduler.capacity.root.default.reservable", "true"),
        ("yarn.scheduler.capacity.root.default.reservation-move-on-expiry", "false"),
    ]);
    let (rm, _nm) = (site.daemon("resourcemanager"), site.daemon("nodemanager"));
    let (client, two_thirds) = (site.client(), an_hour(16, SystemTime::now()));
    let id = client.new_reservation().await.unwrap();
    let reserve = async || client.submit_reservation(id, "default", two_thirds.clone()).await;
    eventually("the plan has the node's room", async || reserve().await.is_ok()).await;
    let query = ReservationQuery { queue: "default".into(), room: true, ..Default::default() };
    let before = client.reservations(query.clone()).await.unwrap();
    assert_eq!(before[0].room[0].resource, Resource::new(2048, 16));
    let script = format!("echo up >{}/out; exec sleep 600", site.0.path().display());
    let mut run =
        site.command(&["run", "--reservation", &id.to_string(), "--", "sh", "-c", &script]);
    let mut run = Process(run.stderr(Stdio::null()).spawn().unwrap());
    eventually("the job runs", async || site.read("out") == "up\n").await;

    drop(rm);
    let _rm = site.daemon("resourcemanager");
    let job = client.applications(&ApplicationFilter::default()).await.unwrap().remove(0);
    assert!(!job.state.is_final(), "{job:?}");
    assert_eq!(client.reservations(query).await.unwrap(), before);
    client.delete_reservation(id).await.unwrap();
    let report = client.application(job.id).await.unwrap();
    assert!(report.diagnostics.contains(&format!("killed because {id} has ended")), "{report:?}");
    eventually("the job ends", async || run.0.try_wait().unwrap().is_some()).await;
}
