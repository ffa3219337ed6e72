//! Requests that are too large are refused by name, and cost nobody else anything.

use ironwool_hadoop_rpc::Client;
use ironwool_model::{AllocateRequest, MasterRegistration, ResourceRequest};
use ironwool_wire::{ApplicationClient, MasterClient, to_rpc_token};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

use super::*;

#[tokio::test]
async fn a_launch_context_over_the_limit_is_refused() {
    let cluster = Cluster::start(&[]).await;
    let alice = cluster.client("alice");
    let environment = [("BALLAST".to_owned(), "x".repeat(LaunchContext::MAX_BYTES))].into();
    let submission = Submission {
        id: Some(alice.new_application().await.unwrap().id),
        master: LaunchContext { environment, ..LaunchContext::default() },
        master_resource: Some(Resource::new(1024, 1)),
        ..Submission::default()
    };
    assert_refused(alice.submit(&submission).await, "larger than 32 MiB");
    cluster.stop().await;
}

#[tokio::test]
async fn too_many_asks_in_one_call_are_refused_and_the_master_goes_on() {
    let cluster = Cluster::start(&[]).await;
    let alice = cluster.client("alice");
    let id = alice.new_application().await.unwrap().id;
    let unmanaged = Submission { id: Some(id), unmanaged: true, ..Submission::default() };
    let token = to_rpc_token(&alice.submit_unmanaged(&unmanaged).await.unwrap());
    let attempt = id.to_string().replace("application", "appattempt") + "_000001";
    let rpc = Client::builder([cluster.rm.addresses().scheduler.to_string()], attempt).token(token);
    let master = MasterClient::new(rpc.build());
    master.register(MasterRegistration::default()).await.unwrap();

    let ask = ResourceRequest::anywhere(Resource::new(1024, 1), 1);
    let asking = |count| AllocateRequest { asks: vec![ask.clone(); count], ..Default::default() };
    assert_refused(master.allocate(asking(200_001)).await, "200001 asks are more than");
    assert_eq!(master.allocate(asking(1)).await.unwrap().allocated.len(), 1);
    cluster.stop().await;
}

/// What a client sends to open a connection, and then for one call.
async fn recorded_conversation() -> (Vec<u8>, Vec<u8>) {
    use tokio::io::AsyncReadExt;
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let client = Client::builder([listener.local_addr().unwrap().to_string()], "mallory").build();
    let call = tokio::spawn(async { ApplicationClient::new(client).nodes([].into()).await });
    let (mut stream, _) = listener.accept().await.unwrap();
    let mut preamble = [0; 7];
    stream.read_exact(&mut preamble).await.unwrap();
    let mut frame = async || {
        let length = stream.read_u32().await.unwrap();
        let mut body = vec![0; length as usize];
        stream.read_exact(&mut body).await.unwrap();
        [&length.to_be_bytes()[..], &body].concat()
    };
    let conversation = ([&preamble[..], &frame().await].concat(), frame().await);
    call.abort();
    conversation
}

#[tokio::test(flavor = "multi_thread")]
async fn a_client_that_floods_and_never_reads_is_held_up_while_a_job_runs() {
    let cluster = Cluster::start(&[]).await;
    let (opening, call) = recorded_conversation().await;
    let mut stream = TcpStream::connect(cluster.rm.addresses().client.to_string()).await.unwrap();
    stream.write_all(&opening).await.unwrap();
    let flood = tokio::spawn(async move {
        let burst = call.repeat(1000);
        while stream.write_all(&burst).await.is_ok() {}
    });
    let served = async || {
        let (_, metrics) = cluster.get(&format!("{}/metrics", cluster.rm_url()), "admin").await;
        monitoring::sample(
            &metrics,
            r#"ironwool_rpc_seconds_count{method="getClusterNodes",port="client"}"#,
        )
    };
    while served().await.is_none() {
        assert!(!flood.is_finished(), "the flood was cut off before it began");
    }
    let (id, _) = cluster.start_job().await;
    cluster.client("alice").kill(id, None).await.unwrap();
    assert_eq!(cluster.client("bob").metrics().await.unwrap().active, 1);
    flood.abort();
    cluster.stop().await;
}
