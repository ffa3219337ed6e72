//! The shuffle service as a part of the node.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

use ironwool_model::*;
use ironwool_wire::TokenIdentifier;

use super::rig::*;
use super::stand_in::key;

const SHUFFLE: (&str, &str) = ("aux-services", "mapreduce_shuffle");
const PORT_KEY: &str = "mapreduce.shuffle.port";

/// The reply to an unsigned request, which tells whether the service knows the job.
fn ask(port: u16) -> String {
    let mut stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
    let request = "GET /mapOutput?job=job_17_0001&reduce=0&map=m HTTP/1.1\r\n\
                   name: mapreduce\r\nversion: 1.0.0\r\n\r\n";
    stream.write_all(request.as_bytes()).unwrap();
    let mut reply = String::new();
    stream.read_to_string(&mut reply).unwrap();
    reply
}

#[tokio::test]
async fn master_and_task_learn_the_port_and_the_job_is_known_until_its_application_ends() {
    let mut rig = Rig::new(&[SHUFFLE, (PORT_KEY, "0")]).await;
    let secret = ironwool_hadoop_rpc::Token { password: vec![7], ..Default::default() };
    let launch = LaunchContext {
        service_data: [(SHUFFLE.1.to_owned(), Secret(secret.to_bytes().into()))].into(),
        ..script("base64 -d <<<$NM_AUX_SERVICE_mapreduce_shuffle | od -An -N4 -td4 --endian=big")
    };
    let request = StartRequest { token: rig.grant(1).sign(&key(1), ""), launch };
    let metadata = &rig.master.start(vec![request]).await.unwrap().services[SHUFFLE.1];
    let port = u16::from_be_bytes([metadata[2], metadata[3]]);
    assert_eq!(rig.lines(1, 1).await[0].trim(), port.to_string());

    rig.end(1).await;
    assert!(ask(port).contains("UrlHash is absent"));
    rig.crash().await;
    rig.restart().await;
    assert!(ask(port).contains("UrlHash is absent"), "port and secret outlive the daemon");
    rig.rm.order(NodeOrders { finished_applications: vec![APPLICATION], ..Default::default() });
    eventually("the job is forgotten", async || ask(port).contains("has no secret")).await;
}

#[tokio::test]
async fn a_taken_shuffle_port_stops_the_start_and_is_named() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap();
    let site = Site::new(&address.to_string(), &[SHUFFLE, (PORT_KEY, &address.port().to_string())]);
    let (code, log) = Daemon::start(site.folder(), "nm.log").exit().await;
    assert_eq!(code, Some(1));
    assert!(log.contains(&format!("{address} ({PORT_KEY})")), "{log}");
}
