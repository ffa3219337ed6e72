//! What is not Hadoop RPC gets a clear refusal, and costs only its own connection.

use ironwool_hadoop_rpc::{CallError, Client, Limits, class};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::TestRunner;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpListener;

use crate::raw::{self, Peer, SASL_PREAMBLE, SIMPLE_PREAMBLE, greeting};
use crate::workshop::*;

#[tokio::test]
async fn malformed_input_is_refused_with_its_cause_while_other_connections_go_on() {
    let (server, bench) =
        start(simple().limits(Limits { max_frame_bytes: 1000, ..patient() })).await;
    let bystander = hold_in_background(&connect(alice(&server)));
    bench.until(|record| record.held == 1).await;

    let cases: [(&[&[u8]], _); 9] = [
        (&[b"SSH-2.0-OpenSSH\r\n"], "begins with \"hrpc\""),
        (&[b"hrpc\x09\x00\x07"], "authentication protocol 7"),
        (&[SIMPLE_PREAMBLE, &raw::call(0, "echo", "")], "expected the connection context"),
        (&[SASL_PREAMBLE, &raw::sasl(4, None)], "out of turn"),
        (&[&greeting(), &1001_u32.to_be_bytes()], "1001 bytes is longer than the limit of 1000"),
        (&[&greeting(), &[0xff; 4]], "ipc.maximum.data.length"),
        (&[&greeting(), &[0; 4]], "cannot read a header"),
        (&[&greeting(), &raw::context("bob")], "no place after the handshake"),
        (&[&greeting(), &raw::frame(0, &[])], "cannot read the call"),
    ];
    for (input, cause) in cases {
        assert_mentions(
            Peer::send_to(server.local_address(), input).await.refusal().await.message,
            cause,
        );
    }
    bench.release();
    bystander.await.unwrap().unwrap();
}

#[tokio::test]
async fn a_truncated_frame_is_refused() {
    let (server, _) = start(simple()).await;
    let mut peer =
        Peer::send_to(server.local_address(), &[&greeting(), &raw::call(0, "echo", "")[..10]])
            .await;
    peer.0.shutdown().await.unwrap();
    assert_mentions(peer.refusal().await.message, "truncated");
}

#[tokio::test]
async fn a_browser_is_told_in_http() {
    let (server, _) = start(simple()).await;
    let page =
        Peer::send_to(server.local_address(), &[b"GET / HTTP/1.1\r\n\r\n"]).await.rest().await;
    let page = String::from_utf8(page).unwrap();
    assert!(page.starts_with("HTTP/1.1 404 "), "{page}");
    assert_mentions(page, "Hadoop RPC, not HTTP");
}

#[tokio::test]
async fn another_version_is_refused_in_a_form_that_it_reads() {
    let (server, _) = start(simple()).await;
    let newer = Peer::send_to(server.local_address(), &[b"hrpc\x0a\x00\x00"]).await.refusal().await;
    assert_eq!((newer.class.as_str(), newer.code), (class::VERSION_MISMATCH, 14));

    let older = Peer::send_to(server.local_address(), &[b"hrpc\x04\x50"]).await.rest().await;
    assert_eq!(older[..8], [0xff; 8]);
    assert_mentions(String::from_utf8_lossy(&older), "client version 4");
}

#[tokio::test]
async fn input_may_come_byte_by_byte_and_with_pings() {
    let (server, _) = start(simple()).await;
    let mut peer = Peer::send_to(server.local_address(), &[]).await;
    peer.0.set_nodelay(true).unwrap();
    for byte in [greeting(), raw::frame(-4, &[]), raw::call(3, "echo", "slowly")].concat() {
        peer.send(&[byte]).await;
        tokio::task::yield_now().await;
    }
    assert!(peer.frame().await.ends_with(b"slowly"));
}

#[tokio::test]
async fn a_client_says_when_it_has_reached_a_web_server() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let client = connect(Client::builder([listener.local_addr().unwrap().to_string()], "alice"));
    let call = hold_in_background(&client);
    let mut peer = Peer::accept(&listener).await;
    peer.send(b"HTTP/1.1 400 Bad Request\r\n\r\n").await;
    assert_mentions(call.await.unwrap().unwrap_err(), "speaks HTTP");
}

fn damage(mut bytes: Vec<u8>, changes: &[(Index, u8)]) -> Vec<u8> {
    for (place, byte) in changes {
        *place.get_mut(&mut bytes) = *byte;
    }
    bytes
}

fn changes() -> impl Strategy<Value = Vec<(Index, u8)>> {
    prop::collection::vec(any::<(Index, u8)>(), 1..4)
}

/// A connection's task that panicked would close its socket without a response.
#[test]
fn a_damaged_conversation_always_gets_a_response() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let (server, _) = runtime.block_on(start(simple()));
    let conversation = [greeting(), raw::call(0, "echo", "a"), raw::call(1, "echo", "b")].concat();
    let outcome = TestRunner::new(seeded()).run(&changes(), |changes| {
        let output = runtime.block_on(async {
            let mut peer =
                Peer::send_to(server.local_address(), &[&damage(conversation.clone(), &changes)])
                    .await;
            peer.0.shutdown().await.unwrap();
            peer.rest().await
        });
        prop_assert!(!output.is_empty());
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn a_damaged_response_ends_the_call_without_a_panic() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let response = b"\x00\x00\x00\x08\x04\x08\x00\x10\x00\x02\x0a\x00".to_vec();
    let outcome =
        TestRunner::new(seeded()).run(&(changes(), any::<bool>()), |(changes, with_token)| {
            let builder = Client::builder([listener.local_addr().unwrap().to_string()], "alice");
            let client = connect(if with_token { builder.token(token("bob")) } else { builder });
            let outcome = runtime.block_on(async {
                let call = hold_in_background(&client);
                let mut peer = Peer::accept(&listener).await;
                peer.send(&damage(response.clone(), &changes)).await;
                let _ = peer.0.shutdown().await;
                soon(call).await.unwrap()
            });
            // This is how a call learns that the connection's task has died.
            prop_assert!(
                !outcome.is_err_and(|error: CallError| error.to_string().contains("stopped"))
            );
            Ok(())
        });
    outcome.unwrap();
}
