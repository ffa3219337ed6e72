use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use ironwool_client::model::ApplicationState::{
    self, Accepted, Failed, Finished, Killed, New, NewSaving, Running, Submitted,
};
use ironwool_client::model::{ApplicationId, Submission};
use ironwool_client::{ClusterClient, Config, Error, Site};
use ironwool_hadoop_rpc::Server;
use ironwool_wire::ApplicationService;

use crate::mock_rm::MockRm;
use crate::mock_scheduler::{MockScheduler, master_token};
use crate::{in_time, site_of, until};

const ID: ApplicationId = ApplicationId { cluster_timestamp: 1_700_000_000_000, number: 7 };

fn submission() -> Submission {
    Submission { id: Some(ID), ..Submission::default() }
}

fn client_of(site: &Site) -> ClusterClient {
    ClusterClient::new(&Config::from_site(site).unwrap().user("alice"))
}

async fn like_apache<const N: usize>(
    states: [Option<ApplicationState>; N],
) -> (Arc<MockRm>, Server, ClusterClient) {
    let rm = MockRm::new(states);
    let server = rm.serve(false).await;
    let client = client_of(&site_of(&[&server]));
    (rm, server, client)
}

/// A loopback port that stays ours, and refuses connections.
fn closed_port() -> (tokio::net::TcpSocket, String) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = socket.local_addr().unwrap().to_string();
    (socket, address)
}

#[tokio::test]
async fn a_submission_without_an_id_is_refused_before_anything_is_sent() {
    let (rm, _server, client) = like_apache([None]).await;
    let error = client.submit(&Submission::default()).await.unwrap_err();
    assert!(matches!(&error, Error::Invalid(why) if why.contains("no id")), "{error}");
    assert!(rm.script().calls.is_empty());
}

#[tokio::test]
async fn a_submit_waits_until_the_application_is_in_its_queue() {
    let (rm, _server, client) = like_apache([New, NewSaving, Submitted, Accepted].map(Some)).await;
    assert_eq!(client.submit(&submission()).await.unwrap().state, Accepted);
    assert_eq!(rm.script().calls, ["submit", "report", "report", "report", "report"]);
    assert_eq!(rm.script().user, "alice");
}

#[tokio::test]
async fn an_application_that_a_restart_lost_is_submitted_again() {
    let (rm, _server, client) = like_apache([Some(NewSaving), None, Some(Accepted)]).await;
    assert_eq!(client.submit(&submission()).await.unwrap().state, Accepted);
    assert_eq!(rm.script().calls, ["submit", "report", "report", "submit", "report"]);
}

#[tokio::test]
async fn resubmissions_are_bounded() {
    let (rm, _server, client) = like_apache([None]).await;
    assert!(in_time(client.submit(&submission())).await.unwrap_err().is_not_found());
    assert_eq!(rm.script().calls.iter().filter(|call| **call == "submit").count(), 11);
}

#[tokio::test]
async fn an_application_that_has_ended_on_arrival_fails_with_its_diagnostics() {
    for state in [Failed, Killed] {
        let (_rm, server, client) = like_apache([Some(Submitted), Some(state)]).await;
        let error = client.submit(&submission()).await.unwrap_err().to_string();
        assert_eq!(error, format!("{ID} is {state} at {}: no such queue", server.local_address()));
    }
}

#[tokio::test]
async fn the_sites_poll_timeout_ends_a_submit_and_a_kill() {
    let (rm, server, _) = like_apache([Some(NewSaving)]).await;
    rm.script().unfinished_kills = u32::MAX;
    let key = "yarn.client.application-client-protocol.poll-timeout-ms";
    let client = client_of(&site_of(&[&server]).with(key, 30));
    assert!(matches!(in_time(client.submit(&submission())).await, Err(Error::TimedOut { .. })));
    assert!(matches!(in_time(client.kill(ID, None)).await, Err(Error::TimedOut { .. })));
}

#[tokio::test]
async fn a_poll_timeout_of_zero_still_asks_once() {
    let (_rm, server, _) = like_apache([Accepted, Killed].map(Some)).await;
    let key = "yarn.client.application-client-protocol.poll-timeout-ms";
    let client = client_of(&site_of(&[&server]).with(key, 0));
    client.submit(&submission()).await.unwrap();
    client.kill(ID, None).await.unwrap();
}

#[tokio::test]
async fn a_delegation_token_opens_a_port_that_takes_no_bare_names() {
    let (rm, verifier) = (MockRm::new([Some(Running)]), Arc::new(MockScheduler::default()));
    let server = Server::builder().allow_tokens(verifier).protocol(rm.into_protocol());
    let server = server.bind("127.0.0.1:0").await.unwrap();
    let config = Config::from_site(&site_of(&[&server])).unwrap();
    assert!(in_time(ClusterClient::new(&config).application(ID)).await.is_err());
    let client = ClusterClient::new(&config.delegation_token(master_token(0)));
    assert_eq!(client.application(ID).await.unwrap().state, Running);
}

#[tokio::test]
async fn a_kill_is_repeated_until_it_is_complete_and_the_report_agrees() {
    let (rm, _server, client) = like_apache([Running, Killed].map(Some)).await;
    rm.script().unfinished_kills = 2;
    client.kill(ID, Some("enough")).await.unwrap();
    assert_eq!(rm.script().calls, ["kill", "kill", "kill", "report", "kill", "report"]);
}

#[tokio::test]
async fn a_wait_is_a_watch_where_the_resource_manager_has_one() {
    let rm = MockRm::new([Accepted, Running, Finished].map(Some));
    let server = rm.serve(true).await;
    let an_hour = site_of(&[&server])
        .with("yarn.client.application-client-protocol.poll-interval-ms", 3_600_000);
    assert_eq!(in_time(client_of(&an_hour).wait_for_end(ID)).await.unwrap().state, Finished);
    assert_eq!(rm.script().calls, ["report", "watch", "watch"]);
}

#[tokio::test]
async fn a_wait_ends_with_the_application_even_if_its_state_never_came() {
    let (_rm, _server, client) = like_apache([Accepted, Killed].map(Some)).await;
    let report = in_time(client.wait_until(ID, |report| report.state == Running)).await;
    assert_eq!(report.unwrap().state, Killed);
}

#[tokio::test]
async fn a_wait_finds_the_active_resource_manager_and_follows_a_failover() {
    let (standby, active) = (MockRm::new([Some(Finished)]), MockRm::new([Some(Running)]));
    standby.script().is_standby = true;
    let (first, second) = (standby.serve(true).await, active.serve(false).await);
    let client = client_of(&site_of(&[&first, &second]));
    let waiting = tokio::spawn(async move { client.wait_for_end(ID).await });

    until("the active one to be asked", || active.script().calls.len() > 1).await;
    second.shutdown().await;
    until("the standby to be asked again", || standby.script().calls.len() > 2).await;
    standby.script().is_standby = false;
    assert_eq!(in_time(waiting).await.unwrap().unwrap().state, Finished);
}

#[tokio::test]
async fn the_sites_number_of_failovers_bounds_the_retries() {
    let rm = MockRm::new([None]);
    rm.script().is_standby = true;
    let (first, second) = (rm.serve(false).await, rm.serve(false).await);
    let site = site_of(&[&first, &second]).with("yarn.client.failover-max-attempts", 6);
    let error = in_time(client_of(&site).application(ID)).await.unwrap_err().to_string();
    assert!(error.starts_with("127.0.0.1:") && error.ends_with("refused: not active"), "{error}");
    let tries = rm.script().calls.len();
    assert!((2..=8).contains(&tries), "{tries} tries");
}

#[tokio::test]
async fn a_short_patience_is_told_of_retries_and_ends_with_the_address_and_the_cause() {
    let (_port, address) = closed_port();
    let retries = Arc::new(AtomicU32::new(0));
    let counter = retries.clone();
    let config = Config::for_address(&address).unwrap().patience(Duration::from_secs(2));
    let client = ClusterClient::new(&config.on_retry(move |error, _| {
        assert!(matches!(error, Error::Unreachable { .. }));
        counter.fetch_add(1, Ordering::Relaxed);
    }));
    let error = in_time(client.metrics()).await.unwrap_err().to_string();
    assert!(error.starts_with(&format!("no answer from {address}: ")), "{error}");
    assert!(error.contains("refused"), "{error}");
    assert!((1..=5).contains(&retries.load(Ordering::Relaxed)));
}

#[tokio::test]
async fn the_history_server_answers_for_what_the_resource_manager_has_forgotten() {
    let (rm, server, without_history) = like_apache([None]).await;
    let (history, history_server, _) = like_apache([Some(Finished)]).await;
    history.script().containers = vec![1, 2, 3];
    let site = site_of(&[&server]).with("yarn.timeline-service.enabled", true);
    let with_history_at =
        |address: String| client_of(&site.clone().with("yarn.timeline-service.address", address));
    let client = with_history_at(history_server.local_address().to_string());
    let containers = async |client: &ClusterClient| {
        Vec::from_iter(client.containers(ID.attempt(1)).await.unwrap().iter().map(|c| c.id.number))
    };

    assert!(without_history.application(ID).await.unwrap_err().is_not_found());
    assert_eq!(client.application(ID).await.unwrap().state, Finished);
    assert_eq!(client.wait_for_end(ID).await.unwrap().state, Finished);
    assert_eq!(containers(&client).await, [1, 2, 3]);

    rm.script().states = [Some(Running)].into();
    rm.script().containers = vec![3, 4];
    assert_eq!(client.application(ID).await.unwrap().state, Running);
    assert_eq!(containers(&client).await, [3, 4, 1, 2]);
    let (_port, closed) = closed_port();
    assert_eq!(containers(&with_history_at(closed)).await, [3, 4]);
}
