//! Downloads that take their time, from a web server that answers only when the test says so.

use std::sync::{Arc, Mutex};

use ironwool_model::*;
use ironwool_wire::TokenIdentifier;
use rustix::process::Signal;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tokio::sync::watch;

use super::rig::*;
use super::stand_in::key;

struct Source {
    port: u16,
    /// The first line of each request.
    requests: Arc<Mutex<Vec<String>>>,
    open: watch::Sender<bool>,
}

impl Source {
    async fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let source = Self { port, requests: Arc::default(), open: watch::Sender::new(false) };
        let (requests, open) = (source.requests.clone(), source.open.subscribe());
        tokio::spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                let (mut socket, mut head, mut open) =
                    (BufReader::new(socket), String::new(), open.clone());
                while !head.ends_with("\r\n\r\n")
                    && socket.read_line(&mut head).await.unwrap_or(0) > 0
                {}
                requests.lock().unwrap().extend(head.lines().next().map(str::to_owned));
                tokio::spawn(async move {
                    let _ = open.wait_for(|open| *open).await;
                    let _ = socket
                        .write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\ntext\n")
                        .await;
                });
            }
        });
        source
    }

    /// A container that prints the file.
    fn reader(&self) -> LaunchContext {
        let (scheme, host) = ("http".to_owned(), "127.0.0.1".to_owned());
        let url = Url { scheme, host, port: Some(self.port), ..Url::file("/data") };
        let file = LocalResource { url, visibility: Visibility::Private, ..Default::default() };
        LaunchContext { local_resources: [("data".to_owned(), file)].into(), ..script("cat data") }
    }

    async fn asked(&self) {
        eventually("the file is asked for", async || !self.requests.lock().unwrap().is_empty())
            .await;
    }
}

#[tokio::test]
async fn a_shared_download_outlives_the_container_that_began_it() {
    let (rig, source) = (Rig::new(&[]).await, Source::new().await);
    rig.start(1, source.reader()).await;
    source.asked().await;
    rig.start(2, source.reader()).await;
    rig.start(3, source.reader()).await;
    rig.master.stop(vec![id(1)]).await.unwrap();
    assert_ne!(rig.end(1).await.exit_status, ExitStatus::SUCCESS);
    source.open.send_replace(true);
    assert_eq!([rig.lines(2, 1).await, rig.lines(3, 1).await], [["text"], ["text"]]);
    assert_eq!(*source.requests.lock().unwrap(), ["GET /data HTTP/1.1"]);
}

#[tokio::test]
async fn a_hung_source_delays_no_other_job_and_its_localizer_dies_with_the_node() {
    let rig = Rig::new(&[("localizer.fetch.thread-count", "1")]).await;
    let (hung, sound) = (Source::new().await, Source::new().await);
    rig.start(1, hung.reader()).await;
    hung.asked().await;
    let localizers = rig.daemon.children("localizer");
    assert_eq!(localizers.len(), 1);

    sound.open.send_replace(true);
    let other = ApplicationId { number: 2, ..APPLICATION };
    let container = other.attempt(1).container(1);
    let token = ContainerTokenIdentifier { container, ..rig.grant(1) }.sign(&key(1), "");
    let start = StartRequest { token, launch: sound.reader() };
    master(&rig.node, other, &key(1)).start(vec![start]).await.unwrap();
    let end =
        rig.rm.noted("the other job's end", |notes| notes.ends.get(&container).cloned()).await;
    assert_eq!(end.exit_status, ExitStatus::SUCCESS);

    assert!(is_alive(localizers[0]));
    send(rig.daemon.pid(), Signal::KILL);
    eventually("the localizer ends", async || !is_alive(localizers[0])).await;
}

#[tokio::test]
async fn a_hung_source_times_out_and_leaves_nothing() {
    let rig = Rig::new(&[("ironwool.nodemanager.localizer.timeout-ms", "300")]).await;
    let source = Source::new().await;
    let tokens = Secret(ironwool_hadoop_rpc::Credentials::default().to_bytes().into());
    let end = rig.run(1, LaunchContext { tokens, ..source.reader() }).await;
    assert_eq!(end.exit_status, ExitStatus::INVALID);
    let why = format!("http://127.0.0.1:{}/data: it took longer than 300ms", source.port);
    assert!(end.diagnostics.contains(&why), "{}", end.diagnostics);
    for folder in ["local/usercache/alice/filecache", "local/nmPrivate"] {
        assert_eq!(rig.path(folder).read_dir().unwrap().count(), 0, "{folder}");
    }
}
