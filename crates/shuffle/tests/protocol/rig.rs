//! A service with two disks and one job, and a reducer's side of the protocol.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::time::Duration;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use ironwool_hadoop_rpc::writable::Reader;
use ironwool_hadoop_rpc::{Token, token_password};
use ironwool_model::ApplicationId;
use ironwool_shuffle::{Config, Job, Shuffle};
use tempfile::TempDir;

pub(crate) const PATIENCE: Duration = Duration::from_secs(120);
pub(crate) const APPLICATION: ApplicationId = ApplicationId { cluster_timestamp: 17, number: 1 };
pub(crate) const SECRET: &[u8] = b"secret";

pub(crate) fn job() -> Job {
    Job { application: APPLICATION, user: "alice".into() }
}

/// With the zeros after it that a Java master sends.
pub(crate) fn service_data(secret: &[u8]) -> Vec<u8> {
    [Token { password: secret.to_vec(), ..Token::default() }.to_bytes(), vec![0; 20]].concat()
}

pub(crate) fn sign(secret: &[u8], text: &str) -> String {
    STANDARD.encode(token_password(secret, text.as_bytes()))
}

/// An index file of offsets, raw lengths and stored lengths.
pub(crate) fn index(records: &[[i64; 3]]) -> Vec<u8> {
    let bytes: Vec<_> = records.as_flattened().iter().flat_map(|long| long.to_be_bytes()).collect();
    [&bytes[..], &u64::from(crc32fast::hash(&bytes)).to_be_bytes()].concat()
}

pub(crate) struct Rig {
    pub(crate) shuffle: Shuffle,
    folder: TempDir,
}

impl Rig {
    pub(crate) fn new() -> Self {
        Self::with(|_| ())
    }

    /// The job has the map output `m`, whose one partition is `data`.
    pub(crate) fn with(change: impl FnOnce(&mut Config)) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut config = Config {
            tls: None,
            local_dirs: ["0", "1"].map(|disk| folder.path().join(disk)).into(),
            keep_alive: false,
            keep_alive_timeout: 2 * PATIENCE,
            stall_timeout: 2 * PATIENCE,
            max_connections: 100,
            backlog: 128,
            threads: 1,
            index_cache_bytes: 0,
        };
        change(&mut config);
        let shuffle = Shuffle::serve(TcpListener::bind("127.0.0.1:0").unwrap(), config).unwrap();
        shuffle.add_job(job(), &service_data(SECRET)).unwrap();
        let rig = Self { shuffle, folder };
        rig.write("m", &[b"data"]);
        rig
    }

    pub(crate) fn path(&self, disk: u8, map: &str, name: &str) -> PathBuf {
        let folder = format!("{disk}/usercache/alice/appcache/{APPLICATION}/output/{map}");
        fs::create_dir_all(self.folder.path().join(&folder)).unwrap();
        self.folder.path().join(folder).join(name)
    }

    /// The data goes on one disk and the index on the other. Raw lengths are twice the stored ones.
    pub(crate) fn write(&self, map: &str, partitions: &[&[u8]]) {
        let (mut records, mut offset) = (Vec::new(), 0);
        for length in partitions.iter().map(|bytes| bytes.len() as i64) {
            records.push([offset, 2 * length, length]);
            offset += length;
        }
        fs::write(self.path(0, map, "file.out"), partitions.concat()).unwrap();
        fs::write(self.path(1, map, "file.out.index"), index(&records)).unwrap();
    }

    pub(crate) fn url_hash(&self, query: &str) -> String {
        sign(SECRET, &format!("{}/mapOutput?{query}", self.shuffle.port()))
    }

    pub(crate) fn request(&self, query: &str) -> String {
        format!(
            "GET /mapOutput?{query} HTTP/1.1\r\nUrlHash: {}\r\nname: mapreduce\r\nversion: 1.0.0\r\n\r\n",
            self.url_hash(query)
        )
    }

    pub(crate) fn send(&self, request: &str) -> Reducer {
        let stream = TcpStream::connect(("127.0.0.1", self.shuffle.port())).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let mut reducer = Reducer(BufReader::new(stream));
        reducer.send(request);
        reducer
    }

    pub(crate) fn fetch(&self, maps: &str, reduce: i32) -> Reply {
        self.send(&self.request(&format!("job=job_17_0001&reduce={reduce}&map={maps}"))).reply()
    }
}

pub(crate) struct Reducer(BufReader<TcpStream>);

impl Reducer {
    pub(crate) fn send(&mut self, request: &str) {
        self.0.get_mut().write_all(request.as_bytes()).unwrap();
    }

    /// A reply without its body.
    pub(crate) fn head(&mut self) -> Reply {
        let mut lines = (&mut self.0).lines().map(Result::unwrap);
        let status = lines.next().unwrap().split(' ').nth(1).unwrap().parse().unwrap();
        let headers = lines.map_while(|line| {
            line.split_once(": ").map(|(name, value)| (name.to_owned(), value.to_owned()))
        });
        Reply { status, headers: headers.collect(), body: Vec::new() }
    }

    pub(crate) fn reply(&mut self) -> Reply {
        let mut reply = self.head();
        reply.body = vec![0; reply.headers["Content-Length"].parse().unwrap()];
        self.0.read_exact(&mut reply.body).unwrap();
        reply
    }

    /// All that comes until the service closes the connection.
    pub(crate) fn rest(&mut self) -> Vec<u8> {
        let mut rest = Vec::new();
        self.0.read_to_end(&mut rest).unwrap();
        rest
    }
}

pub(crate) struct Reply {
    pub(crate) status: u16,
    pub(crate) headers: BTreeMap<String, String>,
    pub(crate) body: Vec<u8>,
}

impl Reply {
    /// The id, the raw length, the reducer and the bytes of each map.
    pub(crate) fn parts(&self) -> Vec<(&str, i64, i32, &[u8])> {
        assert_eq!(self.status, 200, "{}", String::from_utf8_lossy(&self.body));
        let (mut body, mut parts) = (Reader::new(&self.body), Vec::new());
        while !body.rest().is_empty() {
            let (map, stored) = (body.text().unwrap(), body.vlong().unwrap() as usize);
            parts.push((
                map,
                body.vlong().unwrap(),
                body.vint().unwrap(),
                body.raw(stored).unwrap(),
            ));
        }
        parts
    }

    #[track_caller]
    pub(crate) fn assert_refused(&self, status: u16, cause: &str) {
        let text = String::from_utf8_lossy(&self.body);
        assert!(self.status == status && text.contains(cause), "{}: {text}", self.status);
    }
}
