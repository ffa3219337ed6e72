//! Bounds and timers on both sides.

use std::time::Duration;

use ironwool_hadoop_rpc::{CallError, Client, Limits, RetryPolicy, class};
use tokio::io::AsyncReadExt;
use tokio::net::TcpListener;

use crate::raw::{self, Peer, SASL_PREAMBLE, SIMPLE_PREAMBLE, greeting};
use crate::workshop::*;

#[tokio::test]
async fn a_request_over_the_limit_is_refused_and_the_client_recovers() {
    let (server, _) = start(simple().limits(Limits { max_frame_bytes: 1000, ..patient() })).await;
    let client = connect(alice(&server));
    assert_mentions(client.echo("x".repeat(4 << 20)).await.unwrap_err(), "limit of 1000 bytes");
    assert_eq!(client.echo("small".into()).await.unwrap(), "small");
}

#[tokio::test]
async fn a_response_over_the_limit_is_refused_and_the_client_recovers() {
    let (server, _) = start(simple()).await;
    let client = connect(alice(&server).max_response_bytes(1000));
    let error = client.fill(2000).await.unwrap_err();
    assert!(matches!(error, CallError::BadResponse { .. }), "{error}");
    assert_mentions(error, "limit of 1000 bytes");
    assert_eq!(client.fill(2).await.unwrap(), "xx");
}

#[tokio::test]
async fn calls_over_the_limit_are_told_to_retry() {
    let (server, bench) =
        start(simple().limits(Limits { max_calls_in_flight: 1, ..patient() })).await;
    let client = connect(alice(&server));
    let held = hold_in_background(&client);
    bench.until(|record| record.held == 1).await;
    assert!(client.echo(String::new()).await.unwrap_err().is(class::RETRIABLE));

    bench.release();
    held.await.unwrap().unwrap();
    client.echo(String::new()).await.unwrap();
}

#[tokio::test]
async fn requests_in_flight_are_bounded_in_bytes() {
    let (server, _) = start(simple().limits(Limits { max_frame_bytes: 1000, ..patient() })).await;
    let large = |id| raw::call(id, "hold", &"x".repeat(600));
    let response = Peer::send_to(server.local_address(), &[&greeting(), &large(0), &large(1)])
        .await
        .response()
        .await;
    assert_eq!((response.call_id, response.class.as_str()), (1, class::RETRIABLE));
}

#[tokio::test]
async fn connections_over_the_limit_are_told_to_retry() {
    let (server, _) = start(simple().limits(Limits { max_connections: 1, ..patient() })).await;
    let (first, second) = (connect(alice(&server)), connect(alice(&server)));
    first.echo(String::new()).await.unwrap();
    assert!(second.echo(String::new()).await.unwrap_err().is(class::RETRIABLE));

    drop(first);
    let persistent = WorkshopClient::new(
        second.rpc().with_retry(RetryPolicy { total: NEVER, interval: MOMENT }),
    );
    soon(persistent.echo(String::new())).await.unwrap();
}

#[tokio::test]
async fn one_address_has_only_so_many_connections() {
    let limits = Limits { max_connections_per_peer: 1, ..patient() };
    let (server, _) = start(simple().limits(limits)).await;
    let (first, second) = (connect(alice(&server)), connect(alice(&server)));
    first.echo(String::new()).await.unwrap();
    assert_mentions(second.echo(String::new()).await.unwrap_err(), "1 connections from 127.0.0.1");
}

#[tokio::test]
async fn calls_in_flight_are_bounded_over_all_connections_of_an_address() {
    let (server, bench) =
        start(simple().limits(Limits { max_calls_in_flight: 1, ..patient() })).await;
    let held = Vec::from_iter((0..8).map(|_| hold_in_background(&connect(alice(&server)))));
    bench.until(|record| record.held == 8).await;
    let late = connect(alice(&server));
    assert_mentions(late.echo(String::new()).await.unwrap_err(), "address has reached its limit");

    bench.release();
    for call in held {
        call.await.unwrap().unwrap();
    }
    late.echo(String::new()).await.unwrap();
}

#[tokio::test]
async fn a_peer_that_does_not_authenticate_in_time_is_refused() {
    let (server, _) =
        start(simple().limits(Limits { authentication_timeout: MOMENT, ..patient() })).await;
    let mut peer = Peer::send_to(server.local_address(), &[SASL_PREAMBLE]).await;
    assert_mentions(peer.refusal().await.message, "did not authenticate");
}

#[tokio::test]
async fn an_unknown_peer_may_not_send_large_frames() {
    let (server, _) = start(simple()).await;
    let mut peer =
        Peer::send_to(server.local_address(), &[SASL_PREAMBLE, &(1_u32 << 20).to_be_bytes()]).await;
    assert_mentions(peer.refusal().await.message, "longer than the limit");
}

#[tokio::test]
async fn a_peer_that_never_reads_is_cut_off() {
    let (server, bench) =
        start(simple().limits(Limits { write_timeout: MOMENT, ..patient() })).await;
    let mut peer =
        Peer::send_to(server.local_address(), &[&greeting(), &raw::call(0, "hold", "")]).await;
    bench.until(|record| record.held == 1).await;
    peer.send(&raw::call(1, "fill", &(64 << 20).to_string())).await;
    bench.until(|record| record.held == 0).await;
}

#[tokio::test]
async fn the_server_closes_an_idle_connection_but_not_one_with_a_call_in_flight() {
    let (server, bench) =
        start(simple().limits(Limits { idle_timeout: Duration::ZERO, ..patient() })).await;
    let mut busy =
        Peer::send_to(server.local_address(), &[&greeting(), &raw::call(5, "hold", "")]).await;
    bench.until(|record| record.held == 1).await;

    // This one falls silent later, so its end shows that the other's time has passed too.
    assert_eq!(Peer::send_to(server.local_address(), &[&greeting()]).await.rest().await, b"");
    bench.release();
    assert_eq!(busy.response().await.call_id, 5);
    assert_eq!(busy.rest().await, b"");
}

#[tokio::test]
async fn the_client_pings_while_it_waits_and_closes_once_it_is_idle() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let builder = Client::builder([listener.local_addr().unwrap().to_string()], "alice");
    let client = connect(builder.idle_timeout(Duration::ZERO).ping_interval(MOMENT));
    let call = hold_in_background(&client);
    let mut peer = Peer::accept(&listener).await;
    peer.0.read_exact(&mut [0; SIMPLE_PREAMBLE.len()]).await.unwrap();
    let (_context, _call, ping) = (peer.frame().await, peer.frame().await, peer.frame().await);
    assert_eq!(ping[5..7], [0x18, 7], "the call id is -4");

    peer.send(b"\x00\x00\x00\x06\x04\x08\x00\x10\x00\x00").await;
    call.await.unwrap().unwrap();
    peer.rest().await;
}

#[tokio::test]
async fn a_call_that_times_out_has_an_unknown_outcome() {
    let (server, _) = start(simple()).await;
    let client = connect(alice(&server));
    let error =
        WorkshopClient::new(client.rpc().with_call_timeout(MOMENT)).hold(()).await.unwrap_err();
    assert!(matches!(error, CallError::OutcomeUnknown { .. }));
    assert_mentions(error, "timed out after 20ms");
    client.echo(String::new()).await.unwrap();
}

#[tokio::test]
async fn a_server_that_never_authenticates_us_times_out_with_nothing_sent() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let builder = Client::builder([listener.local_addr().unwrap().to_string()], "alice");
    let error =
        connect(builder.token(token("bob")).connect_timeout(MOMENT)).hold(()).await.unwrap_err();
    assert!(matches!(error, CallError::NotSent { .. }));
    assert_mentions(error, "not connected within 20ms");
}
