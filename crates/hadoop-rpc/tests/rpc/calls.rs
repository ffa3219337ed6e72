//! Calls that share a connection, and the ways in which one can fail without harm to the others.

use std::sync::Arc;

use futures_util::future::try_join_all;
use ironwool_hadoop_rpc::{CallError, Caller, Client, RemoteException, class, protocol};

use crate::workshop::*;

protocol! {
    protocol("test.Workshop", version = 1) {
        client MisfitClient;
        service Misfit;
        fill = "fill"(String as Line) -> String as Line;
        echo = "echo"(String as Line) -> usize as Line;
        paint = "paint"(()) -> ();
    }
}

protocol! {
    protocol("test.Workshop", version = 2) {
        client NewerClient;
        service Newer;
        hold = "hold"(()) -> ();
    }
}

protocol! {
    protocol("test.Door", version = 1) {
        client DoorClient;
        service Door;
        knock = "knock"(()) -> String as Line;
    }
}

protocol! {
    protocol("test.Door", version = 1) {
        client BellClient;
        service Bell;
        ring = "ring"(()) -> ();
    }
}

struct Porter;

impl Door for Porter {
    async fn knock(&self, caller: &Caller, (): ()) -> Result<String, RemoteException> {
        Ok(caller.address.to_string())
    }

    fn undeclared_method(&self, _: &Caller, method: &str) -> RemoteException {
        RemoteException::new("test.NotHere", method)
    }
}

#[tokio::test]
async fn a_later_call_is_answered_while_an_earlier_one_waits() {
    let (server, bench) = start(simple()).await;
    let client = connect(alice(&server));
    let held = hold_in_background(&client);
    bench.until(|record| record.held == 1).await;

    assert_eq!(client.echo("second".into()).await.unwrap(), "second");
    assert!(!held.is_finished());
    bench.release();
    held.await.unwrap().unwrap();
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn thousands_of_concurrent_calls_share_one_connection_and_get_their_own_responses() {
    let (server, bench) = start(simple()).await;
    let client = connect(alice(&server));
    let texts: Vec<_> = (0..5000).map(|number| number.to_string()).collect();

    assert_eq!(
        try_join_all(texts.iter().map(|text| client.echo(text.clone()))).await.unwrap(),
        texts
    );
    assert!(
        bench.callers().iter().all(|caller| Some(caller.address) == client.rpc().local_address())
    );
    assert_eq!(client.rpc().peer_address(), Some(server.local_address()));
}

#[tokio::test]
async fn large_messages_travel_both_ways_at_once() {
    let (server, _) = start(simple()).await;
    let client = connect(alice(&server));
    let texts = ["a", "b", "c"].map(|letter| letter.repeat(8 << 20));
    assert!(
        try_join_all(texts.iter().map(|text| client.echo(text.clone()))).await.unwrap() == texts
    );
}

#[tokio::test]
async fn an_exception_arrives_with_its_class_and_the_address() {
    let (server, _) = start(simple()).await;
    let error =
        connect(alice(&server)).fail(Line { text: "org.example.Broken".into() }).await.unwrap_err();
    assert_eq!(error.remote(), Some(&RemoteException::new("org.example.Broken", "as asked")));
    assert_eq!(error.to_string(), format!("{} answered Broken: as asked", server.local_address()));
}

#[tokio::test]
async fn a_panic_costs_one_call() {
    let (server, bench) = start(simple()).await;
    let client = connect(alice(&server));
    let held = hold_in_background(&client);
    bench.until(|record| record.held == 1).await;

    assert!(client.panic(()).await.unwrap_err().is(class::RPC_SERVER));
    bench.release();
    held.await.unwrap().unwrap();
}

#[tokio::test]
async fn what_a_port_does_not_serve_is_refused_by_name() {
    let (server, _) = start(simple()).await;
    let rpc = alice(&server).build();
    for (error, class, words) in [
        (
            MisfitClient::new(rpc.clone()).paint(()).await.unwrap_err(),
            class::NO_SUCH_METHOD,
            "paint",
        ),
        (
            DoorClient::new(rpc.clone()).knock(()).await.unwrap_err(),
            class::NO_SUCH_PROTOCOL,
            "test.Door",
        ),
        (
            NewerClient::new(rpc.clone()).hold(()).await.unwrap_err(),
            class::VERSION_MISMATCH,
            "version 2",
        ),
    ] {
        assert!(error.is(class), "{error}");
        assert_mentions(error, words);
    }
}

#[tokio::test]
async fn a_failed_conversion_names_the_method_and_the_cause_on_either_side() {
    let (server, _) = start(simple()).await;
    let client = MisfitClient::new(alice(&server).build());

    let request = client.fill("many".into()).await.unwrap_err();
    assert!(request.is(class::ILLEGAL_ARGUMENT));
    assert_mentions(request, "fill: invalid digit");

    let response = client.echo("many".into()).await.unwrap_err();
    assert!(matches!(response, CallError::BadResponse { method: "echo", .. }));
    assert_mentions(response, "invalid digit");
}

#[tokio::test]
async fn protocols_share_a_port_and_a_connection() {
    let (server, bench) = start(simple().protocol(Arc::new(Porter).into_protocol())).await;
    let workshop = connect(alice(&server));
    workshop.echo(String::new()).await.unwrap();
    let seen_at_door = DoorClient::new(workshop.rpc().clone()).knock(()).await.unwrap();
    assert_eq!(seen_at_door, bench.callers()[0].address.to_string());
}

#[tokio::test]
async fn a_service_may_word_its_own_answer_to_an_undeclared_method() {
    let (server, _) = start(simple().protocol(Arc::new(Porter).into_protocol())).await;
    let error = BellClient::new(alice(&server).build()).ring(()).await.unwrap_err();
    assert_eq!(error.remote(), Some(&RemoteException::new("test.NotHere", "ring")));
}

#[tokio::test]
async fn the_late_response_to_a_dropped_call_disturbs_no_other() {
    let (server, bench) = start(simple()).await;
    let client = connect(alice(&server));
    let held = hold_in_background(&client);
    bench.until(|record| record.held == 1).await;
    held.abort();
    assert!(held.await.unwrap_err().is_cancelled());
    bench.release();
    bench.until(|record| record.held == 0).await;

    assert_eq!(client.echo("next".into()).await.unwrap(), "next");
    assert_eq!(bench.callers()[0].address, bench.callers()[1].address);
}

#[tokio::test]
async fn handlers_are_dropped_when_their_client_goes() {
    let (server, bench) = start(simple()).await;
    let held = hold_in_background(&connect(alice(&server)));
    bench.until(|record| record.held == 1).await;
    held.abort();
    bench.until(|record| record.held == 0).await;
}

#[tokio::test]
async fn shutdown_does_not_wait_for_handlers_and_leaves_their_outcome_unknown() {
    let (server, bench) = start(simple()).await;
    let held = hold_in_background(&connect(alice(&server)));
    bench.until(|record| record.held == 1).await;

    soon(server.shutdown()).await;
    assert_eq!(bench.0.borrow().held, 0);
    assert!(matches!(held.await.unwrap(), Err(CallError::OutcomeUnknown { .. })));
}

#[tokio::test]
async fn a_host_name_is_resolved() {
    let (server, _) = start(simple()).await;
    let client =
        connect(Client::builder([format!("localhost:{}", server.local_address().port())], "alice"));
    client.echo(String::new()).await.unwrap();
    assert_eq!(client.rpc().peer_address(), Some(server.local_address()));
}

#[test]
fn a_client_outlives_the_runtime_on_which_it_connected() {
    let runtime = || {
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap()
    };
    let server_runtime = runtime();
    let (server, _) = server_runtime.block_on(start(simple()));
    let client = connect(alice(&server));
    for text in ["first", "second"] {
        assert_eq!(runtime().block_on(client.echo(text.into())).unwrap(), text);
    }
}
