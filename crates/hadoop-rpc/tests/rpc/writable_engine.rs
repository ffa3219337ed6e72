//! The Writable engine between our own client and server. `compat/` holds both against Java's.

use std::sync::Arc;

use ironwool_hadoop_rpc::writable::Text;
use ironwool_hadoop_rpc::{CallError, Caller, RemoteException, Server, class, writable_protocol};

use crate::workshop::*;

writable_protocol! {
    protocol("test.Desk", version = 3) {
        client DeskClient;
        service Desk;
        add = "add"(left: i32, right: i64) -> i64, idempotent;
        add_all = "add"(rows: Vec<Vec<f64>>) -> f64;
        label = "label"(text: Option<String>) -> Option<Text>;
        repeat = "repeat"(count: i32) -> String;
        tidy = "tidy"() -> ();
    }
}

writable_protocol! {
    protocol("test.Desk", version = 3) {
        client MisfitClient;
        service Misfit;
        add = "add"(left: String, right: i64) -> i64;
        paint = "paint"() -> ();
    }
}

struct Clerk;

impl Desk for Clerk {
    async fn add(&self, _: &Caller, left: i32, right: i64) -> Result<i64, RemoteException> {
        Ok(i64::from(left) + right)
    }

    async fn add_all(&self, _: &Caller, rows: Vec<Vec<f64>>) -> Result<f64, RemoteException> {
        Ok(rows.iter().flatten().sum())
    }

    async fn label(
        &self,
        _: &Caller,
        text: Option<String>,
    ) -> Result<Option<Text>, RemoteException> {
        Ok(text.map(Text))
    }

    async fn repeat(&self, _: &Caller, count: i32) -> Result<String, RemoteException> {
        Ok("x".repeat(count as usize))
    }

    async fn tidy(&self, _: &Caller) -> Result<(), RemoteException> {
        Ok(())
    }
}

async fn desk() -> (Server, DeskClient) {
    let (server, _) = start(simple().protocol(Arc::new(Clerk).into_protocol())).await;
    let client = DeskClient::new(alice(&server).build());
    (server, client)
}

#[tokio::test]
async fn values_travel_and_overloads_are_told_apart_by_their_arguments() {
    let (_server, client) = desk().await;
    assert_eq!(client.add(-1, 1 << 40).await.unwrap(), (1 << 40) - 1);
    assert_eq!(client.add_all(vec![vec![0.5, 1.0], vec![], vec![2.0]]).await.unwrap(), 3.5);
    assert_eq!(client.label(Some("é🐑".into())).await.unwrap(), Some(Text("é🐑".into())));
    assert_eq!(client.label(None).await.unwrap(), None);
    client.tidy().await.unwrap();
}

#[tokio::test]
async fn a_call_that_suits_no_method_is_refused_by_name() {
    let (_server, client) = desk().await;
    let misfit = MisfitClient::new(client.rpc().clone());
    assert_mentions(
        misfit.add("1".into(), 2).await.unwrap_err(),
        "add: expected int, found \"java.lang.String\"",
    );
    assert!(misfit.paint().await.unwrap_err().is(class::NO_SUCH_METHOD));
}

#[tokio::test]
async fn a_string_that_is_too_long_is_refused_and_not_cut_short() {
    let (_server, client) = desk().await;
    let request = client.label(Some("x".repeat(65_536))).await.unwrap_err();
    assert!(matches!(request, CallError::NotSent { .. }));
    assert_mentions(request, "limit of 65535 bytes");
    assert_mentions(client.repeat(65_536).await.unwrap_err(), "limit of 65535 bytes");
    assert_eq!(client.repeat(65_535).await.unwrap().len(), 65_535);
}

#[tokio::test]
async fn a_port_without_a_writable_protocol_refuses_the_engine() {
    let (server, _) = start(simple()).await;
    let error = DeskClient::new(alice(&server).build()).tidy().await.unwrap_err();
    assert!(error.is(class::RPC_SERVER), "{error}");
    assert_mentions(error, "Writable engine");
}
