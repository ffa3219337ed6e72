use std::sync::Arc;
use std::time::Duration;

use ironwool_client::{ContainerRequest, Event, Events, MasterClient};
use ironwool_hadoop_rpc::Server;
use ironwool_model::*;

use crate::mock_scheduler::{ATTEMPT, MockScheduler, container, master_token, register};
use crate::{in_time, until};

const QUICK_BEAT: Option<Duration> = Some(Duration::from_millis(10));

fn small() -> ContainerRequest {
    ContainerRequest::new(Resource::new(128, 1))
}

async fn start(interval: Option<Duration>) -> (Arc<MockScheduler>, Server, MasterClient, Events) {
    let rm = Arc::new(MockScheduler::default());
    let server = rm.serve(true).await;
    let (master, events) = register(&[&server], interval).await;
    (rm, server, master, events)
}

/// The next event in a word, with its container's number.
async fn next(events: &mut Events) -> String {
    match in_time(events.next()).await {
        Some(Event::Allocated { container, .. }) => format!("allocated {}", container.id.number),
        Some(Event::Inherited(container)) => format!("inherited {}", container.id.number),
        Some(Event::Completed(status)) => format!("completed {}", status.id.number),
        Some(Event::Updated(updated)) => format!("updated {}", updated.container.id.number),
        Some(Event::Preemption(notice)) => format!("preemption of {}", notice.strict.len()),
        Some(Event::NodesUpdated(nodes)) => format!("{} nodes", nodes.len()),
        Some(Event::RequestRefused { count, error, .. }) => {
            format!("{count} refused: {:?}", error.refusal())
        }
        Some(Event::Shutdown { .. }) => "shutdown".to_owned(),
        Some(Event::Error(error)) => format!("error: {:?}", error.refusal()),
        Some(other) => format!("{other:?}"),
        None => "end".to_owned(),
    }
}

#[tokio::test]
async fn requests_and_news_do_not_wait_for_the_timer() {
    for with_news in [true, false] {
        let rm = Arc::new(MockScheduler::default());
        let server = rm.serve(with_news).await;
        let (master, mut events) = register(&[&server], None).await;
        rm.hears("the first heartbeat", |_| true).await;

        master.request(&small(), 1).unwrap();
        rm.grant([container(5, rm.hears_ask(1).await)]);
        assert_eq!(next(&mut events).await, "allocated 5");
        rm.hears_ask(0).await;
        rm.complete([ATTEMPT.container(5)]);
        assert_eq!(next(&mut events).await, "completed 5");
    }
}

#[tokio::test]
async fn a_hundred_thousand_equal_requests_are_one_ask() {
    let (rm, _server, master, _events) = start(None).await;
    for _ in 0..100_000 {
        master.request(&small(), 1).unwrap();
    }
    rm.hears_ask(100_000).await;
    assert_eq!(rm.state().heard.iter().map(|request| request.asks.len()).sum::<usize>(), 1);
}

#[tokio::test]
async fn a_grant_comes_with_the_request_that_it_answers() {
    let (rm, _server, master, mut events) = start(None).await;
    master.request(&small(), 1).unwrap();
    master.request(&small().tag(9), 2).unwrap();
    rm.grant([container(5, rm.hears_ask(2).await)]);
    let Some(Event::Allocated { request, .. }) = in_time(events.next()).await else {
        panic!("no grant")
    };
    assert_eq!(request, small().tag(9));
    assert_eq!((master.outstanding(&small()), master.outstanding(&request)), (1, 1));
}

#[tokio::test]
async fn a_surplus_grant_is_released_and_never_seen() {
    let (rm, _server, master, mut events) = start(None).await;
    master.request(&small(), 2).unwrap();
    let ask = rm.hears_ask(2).await;
    master.cancel(&small(), 1);
    rm.grant([container(5, ask), container(6, ask)]);
    rm.hears("the release", |request| request.releases == [ATTEMPT.container(6)]).await;
    rm.complete([ATTEMPT.container(6), ATTEMPT.container(5)]);
    assert_eq!([next(&mut events).await, next(&mut events).await], ["allocated 5", "completed 5"]);
}

#[tokio::test]
async fn a_lost_reply_is_fetched_again_by_its_response_id() {
    let rm = Arc::new(MockScheduler::default());
    let (first, second) = (rm.serve(true).await, rm.serve(true).await);
    let (master, mut events) = register(&[&first, &second], None).await;
    master.request(&small(), 2).unwrap();
    let ask = rm.hears_ask(2).await;

    rm.state().withholds_next_grant = true;
    rm.grant([container(5, ask)]);
    until("the grant to be withheld", || !rm.state().withholds_next_grant).await;
    master.blacklist("meanwhile").unwrap();
    first.shutdown().await;

    assert_eq!(next(&mut events).await, "allocated 5");
    rm.hears("the change made meanwhile", |request| request.blacklist_additions == ["meanwhile"])
        .await;
    assert_eq!((rm.state().replays, master.outstanding(&small())), (1, 1));
    assert_eq!(rm.state().registrations, 1);
}

#[tokio::test]
async fn after_a_restart_the_master_registers_again_and_repeats_all_that_still_stands() {
    let (rm, _server, master, mut events) = start(QUICK_BEAT).await;
    master.request(&small(), 10).unwrap();
    let ask = rm.hears_ask(10).await;
    rm.grant([5, 6, 7].map(|number| container(number, ask)));
    for number in 5..=7 {
        assert_eq!(next(&mut events).await, format!("allocated {number}"));
    }
    master.release(ATTEMPT.container(5));
    master.release(ATTEMPT.container(6));
    master.resize(ATTEMPT.container(7), Resource::new(512, 1)).unwrap();
    master.blacklist("bad").unwrap();
    master.blacklist("mended").unwrap();
    master.unblacklist("mended");
    master.set_progress(0.5);
    rm.hears("the changes", |request| request.releases.len() == 2).await;
    rm.complete([ATTEMPT.container(5)]);
    assert_eq!(next(&mut events).await, "completed 5");

    rm.restart();
    let again = rm.hears("any request", |_| true).await;
    assert_eq!((again.response_id, again.progress, rm.state().registrations), (0, 0.5, 2));
    assert_eq!(
        Vec::from_iter(again.asks.iter().map(|row| (row.request_id, row.count))),
        [(ask, 7)]
    );
    assert_eq!(again.releases, [ATTEMPT.container(6)]);
    assert_eq!(again.blacklist_additions, ["bad"]);
    assert_eq!(
        Vec::from_iter(again.updates.iter().map(|update| update.kind)),
        [UpdateKind::Increase]
    );

    rm.complete([5, 6].map(|number| ATTEMPT.container(number)));
    assert_eq!(next(&mut events).await, "completed 6", "an end that is told twice comes once");
}

#[tokio::test]
async fn a_container_ends_with_its_node_although_a_restart_has_forgotten_it() {
    let (rm, _server, master, mut events) = start(QUICK_BEAT).await;
    master.request(&small(), 1).unwrap();
    let granted = container(5, rm.hears_ask(1).await);
    let update = Some(NodeUpdate::Unusable);
    let lost = NodeReport { id: granted.node.clone(), update, ..NodeReport::default() };
    rm.grant([granted]);
    assert_eq!(next(&mut events).await, "allocated 5");

    rm.restart();
    until("a new registration", || rm.state().registrations == 2).await;
    rm.tell(AllocateResponse { updated_nodes: vec![lost], ..AllocateResponse::default() });
    assert_eq!(next(&mut events).await, "completed 5");
}

#[tokio::test]
async fn a_slow_reader_loses_no_event_and_its_master_stays_alive() {
    let (rm, _server, master, mut events) = start(QUICK_BEAT).await;
    master.request(&small(), 3000).unwrap();
    let ask = rm.hears_ask(3000).await;
    rm.grant((0..2000).map(|number| container(number, ask)));
    rm.grant((2000..3000).map(|number| container(number, ask)));

    until("heartbeats while nobody reads", || rm.state().replays >= 3).await;
    assert_eq!(rm.state().news.len(), 1, "the second batch waits in the ResourceManager");
    rm.restart();
    until("a new registration while nobody reads", || rm.state().registrations == 2).await;
    for number in 0..3000 {
        assert_eq!(next(&mut events).await, format!("allocated {number}"));
    }
}

#[tokio::test]
async fn a_rolled_token_opens_the_next_connection() {
    let rm = Arc::new(MockScheduler::default());
    let (first, second) = (rm.serve(true).await, rm.serve(true).await);
    let (master, mut events) = register(&[&first, &second], None).await;
    let updated_nodes = vec![NodeReport { id: NodeId::new("node", 1), ..Default::default() }];
    rm.tell(AllocateResponse {
        master_token: Some(master_token(1)),
        updated_nodes,
        ..Default::default()
    });
    assert_eq!(next(&mut events).await, "1 nodes");

    rm.state().key_id = 1;
    first.shutdown().await;
    master.request(&small(), 1).unwrap();
    rm.grant([container(5, rm.hears_ask(1).await)]);
    assert_eq!(next(&mut events).await, "allocated 5");
}

#[tokio::test]
async fn a_refused_request_is_reported_and_the_rest_of_its_call_still_arrives() {
    let (rm, _server, master, mut events) = start(None).await;
    master.request(&small(), 1).unwrap();
    master.request(&small().node_label("gpu"), 2).unwrap();
    master.request(&small().priority(1), 3).unwrap();
    master.blacklist("bad").unwrap();
    assert_eq!(next(&mut events).await, "2 refused: Some(InvalidLabelRequest)");
    rm.hears_ask(1).await;
    rm.hears_ask(3).await;
    rm.hears("the blacklist", |request| request.blacklist_additions == ["bad"]).await;
    assert_eq!(master.outstanding(&small().node_label("gpu")), 0);
}

#[tokio::test]
async fn containers_of_earlier_attempts_are_told_once_and_can_be_released() {
    let earlier = |number| Container {
        id: ATTEMPT.application.attempt(1).container(number),
        ..container(0, 1)
    };
    let rm = Arc::new(MockScheduler::default());
    rm.state().previous_containers = vec![earlier(2)];
    let server = rm.serve(true).await;
    let (master, mut events) = register(&[&server], None).await;
    assert_eq!(master.welcome().previous_containers, [earlier(2)]);

    rm.tell(AllocateResponse {
        previous_containers: vec![earlier(2), earlier(3)],
        ..Default::default()
    });
    assert_eq!(next(&mut events).await, "inherited 3");
    master.release(earlier(2).id);
    rm.hears("the release", |request| request.releases == [earlier(2).id]).await;
    rm.complete([2, 2, 4].map(|number| earlier(number).id));
    assert_eq!([next(&mut events).await, next(&mut events).await], ["completed 2", "completed 4"]);
}

#[tokio::test]
async fn an_update_names_the_containers_latest_version() {
    let (rm, _server, master, mut events) = start(None).await;
    master.request(&small(), 1).unwrap();
    let granted = container(5, rm.hears_ask(1).await);
    rm.grant([granted.clone()]);
    next(&mut events).await;
    assert!(master.resize(granted.id, granted.resource.clone()).is_err());
    assert!(master.resize(ATTEMPT.container(6), Resource::new(512, 1)).is_err());

    let container = Container { version: 1, resource: Resource::new(512, 1), ..granted };
    let updated = vec![UpdatedContainer { kind: UpdateKind::Increase, container }];
    rm.tell(AllocateResponse { updated, ..Default::default() });
    assert_eq!(next(&mut events).await, "updated 5");
    master.resize(ATTEMPT.container(5), Resource::new(256, 1)).unwrap();
    let update =
        rm.hears("the resize", |request| !request.updates.is_empty()).await.updates.remove(0);
    assert_eq!((update.kind, update.version), (UpdateKind::Decrease, 1));

    let refusal = UpdateError {
        reason: "INCORRECT_CONTAINER_VERSION_ERROR".into(),
        request: update,
        current_version: 4,
    };
    rm.tell(AllocateResponse { update_errors: vec![refusal], ..Default::default() });
    assert!(next(&mut events).await.starts_with("UpdateRefused"));
    master.set_execution_type(ATTEMPT.container(5), ExecutionType::Opportunistic).unwrap();
    let is_demotion =
        |update: &UpdateRequest| (update.kind, update.version) == (UpdateKind::Demote, 4);
    rm.hears("the demotion", |request| request.updates.iter().any(is_demotion)).await;
}

#[tokio::test]
async fn a_preemption_notice_is_told_when_it_changes() {
    let (rm, _server, _master, mut events) = start(None).await;
    for count in [1, 1, 2] {
        let strict = (0..count).map(|number| ATTEMPT.container(number)).collect();
        let preemption = Some(PreemptionNotice { strict, ..Default::default() });
        rm.tell(AllocateResponse { preemption, ..Default::default() });
    }
    assert_eq!(
        [next(&mut events).await, next(&mut events).await],
        ["preemption of 1", "preemption of 2"]
    );
}

#[tokio::test]
async fn the_last_event_says_why_the_heartbeat_has_ended() {
    for (kind, last) in [
        (RefusalKind::AttemptNotFound, "shutdown"),
        (RefusalKind::InvalidMasterRequest, "error: Some(InvalidMasterRequest)"),
        (RefusalKind::MasterNotRegistered, "error: Some(MasterNotRegistered)"),
    ] {
        let (rm, _server, _master, mut events) = start(QUICK_BEAT).await;
        rm.state().refusal = Some(kind);
        assert_eq!([next(&mut events).await, next(&mut events).await], [last, "end"]);
    }
}

#[tokio::test]
async fn a_finish_outlasts_a_restart_and_is_repeated_until_it_is_on_record() {
    let (rm, _server, master, mut events) = start(None).await;
    master.set_tracking_url("history:80/7");
    rm.hears("the new address", |request| request.tracking_url.is_some()).await;
    rm.restart();
    in_time(master.finish(FinalStatus::Failed, "no luck")).await.unwrap();
    let (diagnostics, tracking_url) = ("no luck".into(), "history:80/7".into());
    let farewell = MasterFarewell { status: FinalStatus::Failed, diagnostics, tracking_url };
    assert_eq!(rm.state().farewells, vec![farewell; 3]);
    assert_eq!(next(&mut events).await, "end");
}
