//! Retries, and the move from one server to the next.

use std::sync::Arc;

use ironwool_hadoop_rpc::{
    CallError, Client, ClientBuilder, RemoteException, RetryPolicy, Server, class,
};
use tokio::io::AsyncReadExt;
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::watch;

use crate::raw::Peer;
use crate::workshop::*;

const PERSISTENT: RetryPolicy = RetryPolicy { total: NEVER, interval: MOMENT };

/// A port that refuses connections, and that nobody else can take.
fn dead_port() -> (TcpSocket, String) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = socket.local_addr().unwrap().to_string();
    (socket, address)
}

fn alice_at(servers: [&Server; 2]) -> ClientBuilder {
    Client::builder(servers.map(|server| server.local_address().to_string()), "alice")
}

#[tokio::test]
async fn an_unreachable_server_is_named_with_the_cause_once_the_time_is_up() {
    let (_socket, address) = dead_port();
    let client = connect(
        Client::builder([&address], "alice").retry(RetryPolicy { total: MOMENT, interval: NEVER }),
    );
    let error = soon(client.hold(())).await.unwrap_err();
    assert!(matches!(error, CallError::NotSent { .. }));
    assert_mentions(error, &format!("cannot call {address}: Connection refused"));
}

#[tokio::test]
async fn a_malformed_or_missing_address_fails_without_waiting() {
    for addresses in [vec!["no-port"], vec![]] {
        let client = connect(Client::builder(addresses, "alice").retry(PERSISTENT));
        assert!(matches!(soon(client.hold(())).await, Err(CallError::NotSent { .. })));
    }
}

#[tokio::test]
async fn a_call_waits_for_a_server_to_start_and_says_so() {
    let (socket, address) = dead_port();
    let (notices, mut noticed) = watch::channel(String::new());
    let builder = Client::builder([&address], "alice").retry(PERSISTENT);
    let call = hold_in_background(&connect(builder.on_retry(move |retry| {
        notices.send_replace(retry.error.address().to_owned());
    })));
    soon(noticed.wait_for(|tried| *tried == address)).await.unwrap();

    let bench = Arc::new(Bench::default());
    bench.release();
    let _server =
        simple().protocol(bench.into_protocol()).serve(socket.listen(8).unwrap()).unwrap();
    soon(call).await.unwrap().unwrap();
}

#[tokio::test]
async fn the_client_passes_dead_and_standby_servers_and_stays_with_the_active_one() {
    let (_socket, dead) = dead_port();
    let ((standby, standby_bench), (active, _)) = (start(simple()).await, start(simple()).await);
    standby_bench.0.send_modify(|record| record.refusals.push(RemoteException::standby("not me")));
    let addresses = [dead, standby.local_address().to_string(), active.local_address().to_string()];
    let client = connect(Client::builder(&addresses, "alice"));

    client.echo(String::new()).await.unwrap();
    client.echo(String::new()).await.unwrap();
    assert_eq!(client.rpc().address(), addresses[2]);
    assert_eq!(standby_bench.callers().len(), 1);
}

#[tokio::test]
async fn a_busy_server_is_asked_again_and_any_other_exception_is_final() {
    let ((first, bench), (second, unused)) = (start(simple()).await, start(simple()).await);
    let refusals =
        vec![RemoteException::new(class::IO, "final"), RemoteException::retriable("busy")];
    bench.0.send_modify(|record| record.refusals = refusals);

    let error = connect(alice_at([&first, &second]).retry(PERSISTENT))
        .echo(String::new())
        .await
        .unwrap_err();
    assert!(error.is(class::IO));
    assert_eq!((bench.callers().len(), unused.callers().len()), (2, 0));
}

#[tokio::test]
async fn only_an_idempotent_call_is_sent_again_when_its_outcome_is_unknown() {
    let ((first, failing), (second, surviving)) = (start(simple()).await, start(simple()).await);
    surviving.release();
    let client = connect(alice_at([&first, &second]).retry(PERSISTENT));
    let (once, idempotent, ()) = tokio::join!(client.hold(()), client.hold_idempotent(()), async {
        failing.until(|record| record.held == 2).await;
        first.shutdown().await;
    });
    assert!(matches!(once, Err(CallError::OutcomeUnknown { .. })));
    idempotent.unwrap();
    assert_eq!(surviving.callers().len(), 1);
}

#[tokio::test]
async fn a_request_that_was_cut_off_counts_as_not_sent() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let client = connect(Client::builder([listener.local_addr().unwrap().to_string()], "alice"));
    let (outcome, _) = tokio::join!(client.fail("x".repeat(64 << 20).into()), async {
        Peer::accept(&listener).await.0.read_exact(&mut [0; 1000]).await.unwrap()
    });
    assert!(matches!(outcome, Err(CallError::NotSent { .. })), "{outcome:?}");
}
