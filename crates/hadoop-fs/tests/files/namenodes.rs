//! NameNodes that are busy or silent, as stand-ins. `compat/scenarios/files.py` has a real HDFS.

use std::net::TcpStream;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use ironwool_hadoop_fs::{Access, FileSystem};
use ironwool_hadoop_rpc::{Caller, RemoteException, Server, protocol};
use tokio::net::TcpSocket;
use tokio::task::spawn_blocking;

protocol! {
    /// As much of a NameNode's as these tests call.
    protocol("org.apache.hadoop.hdfs.protocol.ClientProtocol", version = 1) {
        client NameNodeClient;
        service NameNodeService;

        make_folders = "mkdirs"(()) -> (), idempotent;
    }
}

/// Gives its refusals from the last to the first, and then agrees.
struct NameNode(Mutex<Vec<RemoteException>>);

impl NameNodeService for NameNode {
    async fn make_folders(&self, _: &Caller, (): ()) -> Result<(), RemoteException> {
        self.0.lock().unwrap().pop().map_or(Ok(()), Err)
    }
}

async fn namenode(refusals: Vec<RemoteException>) -> Server {
    let protocol = Arc::new(NameNode(refusals.into())).into_protocol();
    Server::builder().allow_simple().protocol(protocol).bind("127.0.0.1:0").await.unwrap()
}

async fn make_folder(site: Vec<(&str, String)>) -> Result<(), String> {
    let site = site.into_iter().map(|(key, value)| (key.to_owned(), value)).collect();
    let access = Access { site, user: "alice".into(), ..Access::default() };
    let make = move || FileSystem::open(&access.locate("/")?, &access)?.make_folders("/a", 0o700);
    spawn_blocking(make).await.unwrap().map_err(|error| error.to_string())
}

#[tokio::test]
async fn a_call_is_made_again_if_the_namenode_asks_for_that_and_only_then() {
    let busy = RemoteException::retriable("Server too busy");
    let server = namenode(vec![busy.clone(), RemoteException::access_control("no"), busy]).await;
    let site = vec![("fs.defaultFS", format!("hdfs://{}", server.local_address()))];
    assert!(make_folder(site.clone()).await.unwrap_err().ends_with("as alice: no"));
    assert_eq!(make_folder(site).await, Ok(()));
}

#[tokio::test]
async fn a_namenode_whose_machine_is_silent_is_tried_last() {
    // A listener whose queue is full answers nothing.
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let listener = socket.listen(0).unwrap();
    let silent = listener.local_addr().unwrap();
    let connect = || TcpStream::connect_timeout(&silent, Duration::from_millis(200)).ok();
    let _queue = Vec::from_iter(std::iter::from_fn(connect));

    let server = namenode(Vec::new()).await;
    let site = vec![
        ("fs.defaultFS", "hdfs://names".to_owned()),
        ("dfs.ha.namenodes.names", "off,on".to_owned()),
        ("dfs.namenode.rpc-address.names.off", silent.to_string()),
        ("dfs.namenode.rpc-address.names.on", server.local_address().to_string()),
        // So only the first that is tried can answer.
        ("dfs.client.failover.max.attempts", "0".to_owned()),
    ];
    assert_eq!(make_folder(site).await, Ok(()));
}
