//! Integrity and privacy, seen from a relay between the two ends.

use std::sync::{Arc, Mutex};

use ironwool_hadoop_rpc::Protection::{self, Authentication, Integrity, Privacy};
use ironwool_hadoop_rpc::{Client, ClientBuilder, ClientSecurity, Server, ServerBuilder};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use crate::raw;
use crate::workshop::*;

const SECRET: &str = "meet me at the old mill";

/// What a relay does to the client's bytes, once it is told to.
type Meddling = fn(Vec<u8>) -> Vec<u8>;

#[derive(Default)]
struct Tap {
    seen: Vec<u8>,
    meddling: Option<Meddling>,
}

/// Passes one connection on, and gives its own address.
async fn relay(server: &Server) -> (String, Arc<Mutex<Tap>>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (address, target) = (listener.local_addr().unwrap().to_string(), server.local_address());
    let tap = Arc::new(Mutex::new(Tap::default()));
    let shared = Arc::clone(&tap);
    tokio::spawn(async move {
        let (mut client, _) = listener.accept().await.unwrap();
        let mut server = TcpStream::connect(target).await.unwrap();
        let (mut up, mut down) = (vec![0; 1 << 16], vec![0; 1 << 16]);
        loop {
            let (mut bytes, is_up) = tokio::select! {
                read = client.read(&mut up) => (up[..read.unwrap_or(0)].to_vec(), true),
                read = server.read(&mut down) => (down[..read.unwrap_or(0)].to_vec(), false),
            };
            shared.lock().unwrap().seen.extend(&bytes);
            let meddling = shared.lock().unwrap().meddling.take_if(|_| is_up);
            if let Some(meddle) = meddling {
                bytes = meddle(bytes);
            }
            let next = if is_up { &mut server } else { &mut client };
            if bytes.is_empty() || next.write_all(&bytes).await.is_err() {
                return;
            }
        }
    });
    (address, tap)
}

/// Checks every protection of one way to authenticate. The closures give its two ends.
pub(crate) async fn check_protections(
    server: impl Fn() -> ServerBuilder,
    client: impl Fn(ClientBuilder, &[Protection]) -> ClientBuilder,
) {
    let through_relay = async |servers: &[Protection], clients: &[Protection]| {
        let (server, bench) = start(server().limits(patient()).protection(servers)).await;
        let (address, tap) = relay(&server).await;
        let builder = Client::builder([address], "alice").idle_timeout(NEVER);
        (connect(client(builder, clients)), tap, bench, server)
    };
    for protection in [Authentication, Integrity, Privacy] {
        let (client, tap, _, _server) =
            through_relay(&[Privacy, Integrity, Authentication], &[protection, Privacy]).await;
        let long = "é".repeat(70_000);
        let echoes = [SECRET, "", &long].map(|text| client.echo(text.into()));
        assert_eq!(futures_util::future::try_join_all(echoes).await.unwrap(), [SECRET, "", &long]);
        let seen = String::from_utf8_lossy(&tap.lock().unwrap().seen).into_owned();
        assert_eq!(seen.contains(SECRET), protection != Privacy, "{protection}");
    }
    for (servers, clients) in [(Privacy, Integrity), (Authentication, Privacy)] {
        let (client, _, bench, _server) = through_relay(&[servers], &[clients]).await;
        let error = client.echo(SECRET.into()).await.unwrap_err();
        assert_mentions(error, &format!("the server has {servers}, and the client {clients}"));
        assert_eq!(bench.callers(), []);
    }
    let flip: Meddling = |mut bytes| {
        let place = bytes.len() - 25;
        bytes[place] ^= 1;
        bytes
    };
    let bare_call: Meddling = |_| raw::call(9, "echo", SECRET);
    for protection in [Integrity, Privacy] {
        for (meddling, words) in [(flip, "altered"), (bare_call, "lacks the agreed protection")] {
            let (client, tap, bench, _server) = through_relay(&[protection], &[protection]).await;
            client.echo(SECRET.into()).await.unwrap();
            tap.lock().unwrap().meddling = Some(meddling);
            assert_mentions(client.echo(SECRET.into()).await.unwrap_err(), words);
            assert_eq!(bench.callers().len(), 1);
        }
    }
}

#[tokio::test]
async fn a_token_signs_and_encrypts_calls() {
    let client = |builder: ClientBuilder, protection: &[Protection]| {
        let security = ClientSecurity { protection: protection.to_vec(), ..Default::default() };
        builder.token(token("bob")).security(security)
    };
    check_protections(|| Server::builder().allow_tokens(Names), client).await;
}
