//! SIMPLE and TOKEN, alone and together.

use std::net::SocketAddr;
use std::sync::Arc;

use ironwool_hadoop_rpc::{
    Authentication, Caller, Check, Guard, MethodName, RemoteException, Server, ServerBuilder,
    Token, class,
};

use crate::raw::{self, Peer, SASL_PREAMBLE, SIMPLE_PREAMBLE};
use crate::workshop::*;

const NEGOTIATE: u8 = 1;
const INITIATE: u8 = 2;
const UNAUTHORIZED: i32 = 15;

fn tokens_only() -> ServerBuilder {
    Server::builder().allow_tokens(Names)
}

#[tokio::test]
async fn a_simple_caller_is_who_it_says() {
    let (server, bench) = start(simple()).await;
    connect(alice(&server).real_user("bob")).echo(String::new()).await.unwrap();
    let caller = &bench.callers()[0];
    assert_eq!((caller.user.as_str(), caller.real_user.as_deref()), ("alice", Some("bob")));
    assert_eq!(caller.authentication, Authentication::Simple);
}

#[tokio::test]
async fn the_holder_of_a_token_is_who_the_verifier_says() {
    let (server, bench) = start(tokens_only()).await;
    connect(alice(&server).real_user("root").token(token("bob")))
        .echo(String::new())
        .await
        .unwrap();
    let caller = &bench.callers()[0];
    assert_eq!((caller.user.as_str(), &caller.real_user), ("bob", &None));
    assert_eq!(caller.token_identifier(), Some(&b"bob"[..]));
}

#[tokio::test]
async fn each_failure_to_authenticate_has_apaches_class() {
    let (server, bench) = start(tokens_only()).await;
    let forged = Token { password: b"guess".to_vec(), ..token("bob") };
    for (builder, class, words) in [
        (
            alice(&server),
            class::ACCESS_CONTROL,
            "SIMPLE authentication is not enabled.  Available:[TOKEN]",
        ),
        (alice(&server).token(forged), class::SASL, "password is wrong"),
        (alice(&server).token(token("expired")), class::INVALID_TOKEN, "has expired"),
    ] {
        let error = connect(builder).echo(String::new()).await.unwrap_err();
        assert!(error.is(class), "{error}");
        assert_mentions(error, words);
    }
    assert_eq!(bench.callers(), []);
}

#[tokio::test]
async fn a_port_may_allow_both_methods() {
    let (server, bench) = start(simple().allow_tokens(Names)).await;
    connect(alice(&server)).echo(String::new()).await.unwrap();
    connect(alice(&server).token(token("bob"))).echo(String::new()).await.unwrap();
    let users: Vec<_> = bench.callers().into_iter().map(|caller| caller.user).collect();
    assert_eq!(users, ["alice", "bob"]);
}

#[tokio::test]
async fn a_client_with_a_token_states_its_name_to_a_port_that_takes_none() {
    let (server, bench) = start(simple()).await;
    connect(alice(&server).token(token("bob"))).echo(String::new()).await.unwrap();
    assert_eq!(
        (bench.callers()[0].user.as_str(), bench.callers()[0].token_identifier()),
        ("alice", None)
    );
}

#[tokio::test]
async fn choosing_simple_inside_sasl_works_only_where_simple_is_allowed() {
    let choice = raw::sasl(INITIATE, Some(("SIMPLE", "")));
    let input = [
        SASL_PREAMBLE,
        &raw::sasl(NEGOTIATE, None),
        &choice,
        &raw::context("alice"),
        &raw::call(7, "echo", ""),
    ];

    let (open, _) = start(simple().allow_tokens(Names)).await;
    let mut peer = Peer::send_to(open.local_address(), &input).await;
    let (_offers, response) = (peer.response().await, peer.response().await);
    assert_eq!((response.call_id, response.status), (7, 0));

    let (closed, bench) = start(tokens_only()).await;
    let mut peer = Peer::send_to(closed.local_address(), &input).await;
    let (_offers, refusal) = (peer.response().await, peer.refusal().await);
    assert_eq!((refusal.class.as_str(), refusal.code), (class::ACCESS_CONTROL, UNAUTHORIZED));
    assert_eq!(bench.callers(), []);
}

#[tokio::test]
async fn no_call_runs_before_authentication_is_complete() {
    let (server, bench) = start(tokens_only()).await;
    let initiate = raw::sasl(INITIATE, Some(("TOKEN", "DIGEST-MD5")));
    for unfinished in [raw::sasl(NEGOTIATE, None), initiate] {
        let input = [SASL_PREAMBLE, &unfinished, &raw::context("alice"), &raw::call(0, "echo", "")];
        let mut peer = Peer::send_to(server.local_address(), &input).await;
        assert_mentions(String::from_utf8_lossy(&peer.frame().await), "nonce=");
        assert_mentions(peer.refusal().await.message, "expected a SASL message");
    }
    assert_eq!(bench.callers(), []);
}

#[tokio::test]
async fn a_simple_caller_must_have_a_name() {
    let (server, _) = start(simple()).await;
    let mut peer =
        Peer::send_to(server.local_address(), &[SIMPLE_PREAMBLE, &raw::context("")]).await;
    assert_mentions(peer.refusal().await.message, "no user name");
}

/// Refuses proxy users and calls of `fill`, and has no rule for the method that it holds.
struct Porter(&'static str);

fn refusal(why: String) -> Option<Check> {
    Some(Box::pin(async { Err(RemoteException::access_control(why)) }))
}

impl Guard for Porter {
    fn covers(&self, name: MethodName) -> bool {
        name.method != self.0
    }

    fn admit_connection(&self, caller: &Arc<Caller>, _: SocketAddr) -> Option<Check> {
        refusal(format!("{} may not act for others", caller.real_user.as_ref()?))
    }

    fn admit_call(&self, caller: &Arc<Caller>, name: MethodName) -> Option<Check> {
        refusal(format!("{} may not fill", caller.user)).filter(|_| name.method == "fill")
    }
}

#[tokio::test]
async fn a_guard_may_refuse_one_call_of_a_connection() {
    let (server, _) = start(simple().guard(Porter(""))).await;
    let client = connect(alice(&server));
    assert_mentions(client.fill(1).await.unwrap_err(), "alice may not fill");
    client.echo(String::new()).await.unwrap();
}

#[tokio::test]
#[should_panic(expected = "echo of test.Workshop has no rule")]
async fn a_server_does_not_start_with_a_method_that_its_guard_does_not_cover() {
    start(simple().guard(Porter("echo"))).await;
}

#[tokio::test]
async fn a_guard_may_refuse_an_authenticated_connection() {
    let (server, _) = start(simple().guard(Porter(""))).await;
    connect(alice(&server)).echo(String::new()).await.unwrap();
    let error = connect(alice(&server).real_user("bob")).echo(String::new()).await.unwrap_err();
    assert_eq!(
        error.remote(),
        Some(&RemoteException::access_control("bob may not act for others"))
    );
}

#[tokio::test]
async fn a_replaced_token_opens_the_next_connection() {
    let (server, bench) = start(tokens_only()).await;
    let client = connect(alice(&server).token(token("expired")));
    assert!(client.echo(String::new()).await.unwrap_err().is(class::INVALID_TOKEN));
    client.rpc().set_token(token("bob"));
    client.echo(String::new()).await.unwrap();
    assert_eq!(bench.callers()[0].user, "bob");
}

#[tokio::test]
async fn a_server_that_would_admit_nobody_does_not_start() {
    assert_mentions(
        Server::builder().bind("127.0.0.1:0").await.unwrap_err(),
        "no way to authenticate",
    );
}
