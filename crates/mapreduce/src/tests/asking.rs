//! Who is asked about a job as it moves from its master to the history server.

use std::fs;
use std::time::Duration;

use ironwool_client::Config;
use ironwool_client::model::{ApplicationState, FinalStatus};
use ironwool_hadoop_rpc::{Credentials, Token};
use ironwool_wire::{DELEGATION_TOKEN_KIND, MASTER_TOKEN_KIND};
use tokio::io::{AsyncReadExt, AsyncWriteExt, copy};
use tokio::net::{TcpListener, TcpStream};

use super::assert_refused;
use super::mocks::{Cluster, Running};
use crate::client::HISTORY_ADDRESS;
use crate::conf::QUEUE;
use crate::credentials::{HISTORY_TOKEN_KIND, TOKEN_FILE};
use crate::pb::Ending::{Failed, Killed, Succeeded, Tipfailed};
use crate::{AttemptId, Job, JobClient, JobId, JobState, News, Source, TaskKind, pb};

const HARD_KILL: &str = "yarn.app.mapreduce.am.hard-kill-timeout-ms";

fn attempt(job: JobId, task: i32) -> AttemptId {
    AttemptId { job, kind: TaskKind::Map, task, number: 0 }
}

async fn records(job: &mut Job<'_>) -> Option<i64> {
    job.counters().await.unwrap()?.value("group", "records")
}

async fn state_at_rm(client: &JobClient, id: JobId) -> ApplicationState {
    client.cluster.application(id.0).await.unwrap().state
}

async fn finish(client: &JobClient, running: &Running, status: FinalStatus) {
    running.application.finish(status, "the end").await.unwrap();
    client.cluster.wait_for_end(running.id.0).await.unwrap();
}

#[tokio::test]
async fn the_master_answers_for_as_long_as_it_lives_and_then_the_history_server() {
    let cluster = Cluster::start().await;
    let (client, running) = (cluster.client(&[]), cluster.run_job().await);
    running.master.script().records = 1;
    cluster.history.script().records = 2;
    cluster.history.script().reports = vec![(pb::JobState::Succeeded, 1.0)];
    let mut job = client.find(running.id).await.unwrap();
    assert_eq!((job.report().state, records(&mut job).await), (JobState::Running, Some(1)));

    finish(&client, &running, FinalStatus::Succeeded).await;
    job.refresh().await.unwrap();
    assert_eq!(records(&mut job).await, Some(1));
    running.server.shutdown().await;
    assert_eq!((records(&mut job).await, job.source()), (Some(2), Source::History));
    assert_refused(job.kill_attempt(attempt(running.id, 0)).await, &["ended as SUCCEEDED"]);
}

#[tokio::test]
async fn without_a_history_the_resourcemanager_still_tells_how_a_job_ended() {
    let cluster = Cluster::start().await;
    let (client, running) = (cluster.client(&[]), cluster.run_job().await);
    finish(&client, &running, FinalStatus::Failed).await;
    let mut job = client.find(running.id).await.unwrap();
    assert_eq!((job.report().state, &*job.report().diagnostics), (JobState::Failed, "the end"));
    assert!(matches!(job.source(), Source::ResourceManager(why) if why.contains(HISTORY_ADDRESS)));
    assert_eq!(records(&mut job).await, None);
}

#[tokio::test]
async fn a_job_that_the_resourcemanager_has_forgotten_is_looked_for_in_the_history() {
    let cluster = Cluster::start().await;
    let (client, id) = (cluster.client(&[]), "job_1_1".parse().unwrap());
    assert_refused(client.find(id).await, &["cannot find job_1_0001", HISTORY_ADDRESS]);
    cluster.history.script().reports = vec![(pb::JobState::Error, 1.0)];
    assert_eq!(client.find(id).await.unwrap().report().state, JobState::Failed);
}

#[tokio::test]
async fn following_tells_each_change_and_each_failure_once() {
    use pb::JobState::{Inited, Running};
    let cluster = Cluster::start().await;
    let (client, running) = (cluster.client(&[]), cluster.run_job().await);
    {
        let mut script = running.master.script();
        script.reports = vec![(Inited, 0.0), (Running, f32::NAN), (Running, 0.001), (Running, 0.5)];
        script.reports.push((pb::JobState::Failed, 0.5));
        let endings = [Failed, Killed].into_iter().chain([Succeeded; 1500]).chain([Tipfailed]);
        script.ends = (0..).map(|task| attempt(running.id, task)).zip(endings).collect();
        script.diagnostics = "InvalidAuxServiceException: no mapreduce_shuffle".to_owned();
    }
    let (mut job, mut told) = (client.find(running.id).await.unwrap(), Vec::new());
    let following = job.follow(|news| {
        told.push(match news {
            News::Ended { end, diagnostics } => {
                format!("{} {} {}", end.attempt.task, end.ending, diagnostics.len())
            }
            News::Progress { map, .. } => format!("{map}%"),
            other => format!("{other:?}"),
        });
    });
    assert!(following.await.unwrap().unwrap().contains("yarn.nodemanager.aux-services"));
    assert_eq!(told, ["Started { uber: false }", "0%", "0 FAILED 1", "1502 TIPFAILED 1", "50%"]);
}

#[tokio::test]
async fn following_outlives_a_master_that_vanishes() {
    let cluster = Cluster::start().await;
    let (client, running) = (cluster.client(&[]), cluster.run_job().await);
    let mut job = client.find(running.id).await.unwrap();
    running.server.shutdown().await;
    job.refresh().await.unwrap();
    assert_eq!(job.report().state, JobState::Running);
    assert_refused(job.kill_attempt(attempt(running.id, 0)).await, &["its master gave no report"]);
    cluster.history.script().reports = vec![(pb::JobState::Succeeded, 1.0)];
    let (outcome, ()) =
        tokio::join!(job.follow(drop), finish(&client, &running, FinalStatus::Succeeded));
    assert_eq!((outcome.unwrap(), job.report().state), (None, JobState::Succeeded));
}

#[tokio::test]
async fn an_end_that_the_master_told_stands_although_the_resourcemanager_has_not_heard_of_it() {
    let cluster = Cluster::start().await;
    let (client, running) = (cluster.client(&[]), cluster.run_job().await);
    running.master.script().reports = vec![(pb::JobState::Succeeded, 1.0)];
    let mut job = client.find(running.id).await.unwrap();
    running.server.shutdown().await;
    assert_eq!((records(&mut job).await, job.report().state), (None, JobState::Succeeded));
}

#[tokio::test]
async fn orders_go_to_the_master() {
    let cluster = Cluster::start().await;
    let (client, running) = (cluster.client(&[(HARD_KILL, "600000")]), cluster.run_job().await);
    let (mut job, attempt) = (client.find(running.id).await.unwrap(), attempt(running.id, 3));
    job.kill_attempt(attempt).await.unwrap();
    job.fail_attempt(attempt).await.unwrap();
    job.kill().await.unwrap();
    let expected =
        [format!("kill {attempt}"), format!("fail {attempt}"), "kill for alice".to_owned()];
    assert_eq!(running.master.script().orders, expected);
    assert_eq!(job.report().state, JobState::Killed);
    assert_eq!(state_at_rm(&client, running.id).await, ApplicationState::Running);
}

#[tokio::test]
async fn the_resourcemanager_kills_a_job_whose_master_does_not_listen_or_is_gone() {
    let cluster = Cluster::start().await;
    let client = cluster.client(&[(HARD_KILL, "50")]);
    let (deaf, gone) = (cluster.run_job().await, cluster.run_job().await);
    deaf.master.script().ignores_kills = true;
    gone.server.shutdown().await;
    for id in [deaf.id, gone.id] {
        client.find(id).await.unwrap().kill().await.unwrap();
        assert_eq!(state_at_rm(&client, id).await, ApplicationState::Killed);
    }
    assert_eq!(
        (client.list(false).await.unwrap().len(), client.list(true).await.unwrap().len()),
        (0, 2)
    );
}

#[tokio::test]
async fn a_masters_refusal_is_not_taken_for_its_absence() {
    let cluster = Cluster::start().await;
    let (client, running) = (cluster.client(&[]), cluster.run_job().await);
    running.master.script().refuses = true;
    assert_refused(client.find(running.id).await, &["not yours"]);
}

#[tokio::test]
async fn a_job_that_fails_on_arrival_gives_the_reason_and_leaves_nothing_staged() {
    let cluster = Cluster::start().await;
    let staged = || fs::read_dir(cluster.place.path("staging/alice/.staging")).unwrap().count();
    let client = cluster.client(&[]);
    assert_refused(client.submit(cluster.conf(&[(QUEUE, "nowhere")])).await, &["nowhere"]);
    assert_eq!(staged(), 0);
    let id = client.submit(cluster.conf(&[])).await.unwrap().id;
    assert_eq!((staged(), client.find(id).await.unwrap().report().state), (1, JobState::Preparing));
}

#[tokio::test]
async fn a_job_whose_submission_gets_no_answer_keeps_its_files() {
    let cluster = Cluster::start().await;
    // Passes calls on to the ResourceManager, and hangs up on a submission once it is sent.
    let relay = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (mut conf, key) = (cluster.conf(&[]), "yarn.resourcemanager.address");
    let rm = conf.text_or(key, "").unwrap();
    conf.set(key, relay.local_addr().unwrap());
    tokio::spawn(async move {
        let (mut from_client, mut to_client) = relay.accept().await.unwrap().0.into_split();
        let (mut from_rm, mut to_rm) = TcpStream::connect(rm).await.unwrap().into_split();
        let calls = async {
            let mut seen = Vec::new();
            while !seen.windows(17).any(|word| word == b"submitApplication") {
                let old = seen.len();
                from_client.read_buf(&mut seen).await.unwrap();
                to_rm.write_all(&seen[old..]).await.unwrap();
            }
        };
        tokio::select! { biased; () = calls => {}, _ = copy(&mut from_rm, &mut to_client) => {} }
    });
    let config = Config::from_site(conf.site()).unwrap().user("alice").patience(Duration::ZERO);
    let outcome = JobClient::new(&conf, config).unwrap().submit(conf.clone()).await;
    assert_refused(outcome, &["_0001 may have been submitted"]);
    assert_eq!(fs::read_dir(cluster.place.path("staging/alice/.staging")).unwrap().count(), 1);
}

#[tokio::test]
async fn only_a_job_that_may_submit_others_under_kerberos_gets_the_historys_token() {
    let cluster = Cluster::start().await;
    let tokens_after = async |authentication, kind: &str| {
        let mut held = Credentials::default();
        for kind in [kind, MASTER_TOKEN_KIND].map(str::to_owned) {
            let (identifier, password, service) = Default::default();
            held.add_token(kind.clone(), Token { identifier, password, kind, service });
        }
        let client = cluster.client(&[
            (TOKEN_FILE, &cluster.place.write("tokens", held.to_bytes()).text("tokens")),
            ("hadoop.security.authentication", authentication),
            ("yarn.resourcemanager.principal", "rm/_HOST@REALM"),
            ("ipc.client.fallback-to-simple-auth-allowed", "true"),
        ]);
        let mut credentials = client.credentials.clone();
        client.add_history_token(&mut credentials).await.unwrap();
        assert!(credentials.token_of_kind(MASTER_TOKEN_KIND).is_none());
        credentials.token_of_kind(HISTORY_TOKEN_KIND).cloned()
    };
    assert!(tokens_after("simple", DELEGATION_TOKEN_KIND).await.is_none());
    assert!(tokens_after("kerberos", "HDFS_DELEGATION_TOKEN").await.is_none());
    let token = tokens_after("kerberos", DELEGATION_TOKEN_KIND).await.unwrap();
    assert_eq!(token.service, cluster.history_server.local_address().to_string());
    // The renewer has the name under which a ResourceManager at that address logs in.
    assert!(token.identifier.starts_with(b"rm/localhost") && token.identifier.ends_with(b"@REALM"));
}
