//! A Kerberos ticket in the daemon's environment is not its jobs' to use.

use std::sync::Arc;

use ironwool_hadoop_rpc::writable::Writer;
use ironwool_hadoop_rpc::{
    Acceptor, Caller, Credentials, RemoteException, Server, Token, protocol,
};
use ironwool_model::{LocalResource, Secret, Url};

use super::rig::{Rig, script};

protocol! {
    /// As much of a NameNode's as a download calls first.
    protocol("org.apache.hadoop.hdfs.protocol.ClientProtocol", version = 1) {
        client NameNodeClient;
        service NameNodeService;

        status = "getFileInfo"(()) -> (), idempotent;
    }
}

struct NameNode;

impl NameNodeService for NameNode {
    async fn status(&self, caller: &Caller, (): ()) -> Result<(), RemoteException> {
        Err(RemoteException::access_control(format!("it came with a ticket, as {}", caller.user)))
    }
}

fn hdfs_token_file(service: String) -> Secret {
    let mut identifier = Writer::default();
    identifier.raw(&[0]).text("alice").text("").text("").vlong(1).vlong(i64::MAX).vint(1).vint(1);
    let (identifier, kind) = (identifier.into_bytes(), "HDFS_DELEGATION_TOKEN".to_owned());
    let mut credentials = Credentials::default();
    credentials.add_token("hdfs", Token { identifier, password: vec![1], kind, service });
    Secret(credentials.to_bytes().into())
}

#[test]
fn a_namenode_that_takes_no_token_is_not_shown_the_daemons_ticket() {
    ironwool_test_realm::inside(async |realm| {
        realm.add("yarn", &[]);
        realm.kinit("yarn");
        let keytab = realm.add("nn/localhost", &[]);
        let acceptor = Acceptor::new(Some("nn/localhost"), &keytab).await.unwrap();
        let server = Server::builder().allow_kerberos(acceptor);
        let server = server.protocol(Arc::new(NameNode).into_protocol());
        let server = server.bind("127.0.0.1:0").await.unwrap();

        let (scheme, host) = ("hdfs".to_owned(), "127.0.0.1".to_owned());
        let url =
            Url { scheme, host, port: Some(server.local_address().port()), ..Url::file("/a") };
        let mut launch = script("true");
        launch.local_resources.insert("a".into(), LocalResource { url, ..Default::default() });
        launch.tokens = hdfs_token_file(server.local_address().to_string());
        let said = Rig::new(&[]).await.run(1, launch).await.diagnostics;
        assert!(said.contains("GSSAPI error") && !said.contains("with a ticket"), "{said}");
    });
}
