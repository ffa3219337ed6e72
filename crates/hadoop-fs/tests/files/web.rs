//! Sources on an HTTP server.

use std::fs;
use std::io::{BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};
use std::thread;

use ironwool_hadoop_fs::{Access, Fetch, FileSystem, FileUrl, Limits, Treatment, fetch};

use crate::site::*;

/// Gives these replies in turn, each on a connection of its own, and tells each request's head.
pub(crate) fn serve(path: &str, replies: Vec<Vec<u8>>) -> (FileUrl, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let authority = listener.local_addr().unwrap().to_string();
    let (tell, heads) = channel();
    thread::spawn(move || {
        for reply in replies {
            let (mut socket, _) = listener.accept().unwrap();
            let lines = BufReader::new(&socket).lines().map_while(Result::ok);
            let _ = tell.send(Vec::from_iter(lines.take_while(|line| !line.is_empty())).join("\n"));
            let _ = socket.write_all(&reply);
        }
    });
    (FileUrl { scheme: "http".into(), authority, path: path.into() }, heads)
}

/// Without a `Content-Length` in `head`, the body ends with the connection.
pub(crate) fn reply(head: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    [format!("HTTP/1.1 {head}\r\nConnection: close\r\n\r\n").as_bytes(), body.as_ref()].concat()
}

fn request(site: &Site, url: FileUrl, treatment: Treatment) -> Fetch {
    Fetch { url, public: true, ..site.request(&site.path("absent"), treatment) }
}

#[test]
fn a_file_is_fetched_through_a_redirect_under_its_own_name() {
    let site = Site::new();
    for head in ["200 OK", "200 OK\r\nContent-Length: 4"] {
        let replies = vec![reply("302 Found\r\nLocation: /moved", ""), reply(head, "text")];
        let (url, heads) = serve("/a b%20?#é", replies);
        let fetched = fetch(&request(&site, url, Treatment::File)).unwrap();
        assert_eq!(fetched.path, site.path("cache/10/a b%20?#é"));
        assert_eq!(fs::read_to_string(fetched.path).unwrap(), "text");
        assert!(heads.recv().unwrap().starts_with("GET /a%20b%2520%3F%23%C3%A9 "));
        assert!(heads.recv().unwrap().starts_with("GET /moved "));
    }
}

#[test]
fn a_jar_that_is_both_unpacked_and_kept_is_downloaded_once() {
    let site = Site::new();
    let jar = zip(&[Entry::File("lib/a", "a"), Entry::File("b", "b")]);
    let (url, _) = serve("/job.jar", vec![reply("200 OK", &jar)]);
    let folder =
        fetch(&request(&site, url, Treatment::Pattern(Some("lib/.*".into())))).unwrap().path;
    assert_eq!(fs::read(folder.join("job.jar")).unwrap(), jar);
    assert_eq!(fs::read_to_string(folder.join("lib/a")).unwrap(), "a");
    assert!(!folder.join("b").exists());
}

#[test]
fn a_reply_that_is_not_the_whole_file_is_refused_with_the_cause() {
    let site = Site::new();
    for (replies, reason) in [
        (vec![reply("404 Not Found", "no")], "404 Not Found"),
        (vec![reply("403 Forbidden", "no")], "403 Forbidden"),
        (vec![reply("200 OK\r\nContent-Length: 9", "text")], "end of file"),
        (vec![reply("200 OK\r\nContent-Length: 11", "")], "limit of 10 bytes"),
        (vec![reply("200 OK", "eleven byte")], "limit of 10 bytes"),
        (vec![reply("302 Found\r\nLocation: /a", ""); 11], "redirects more than 10 times"),
    ] {
        let request = request(&site, serve("/a", replies).0, Treatment::File);
        site.assert_refused(&Fetch { limits: Limits { bytes: 10, entries: 9 }, ..request }, reason);
    }
}

#[test]
fn the_time_of_a_file_is_zero() {
    let site = Site::new();
    let request = request(&site, serve("/a", Vec::new()).0, Treatment::File);
    site.assert_refused(&Fetch { modified_ms: 5, ..request }, "the source has 0 ms");
}

#[test]
fn a_seek_back_asks_for_a_range_and_nothing_is_written() {
    let replies = vec![reply("200 OK\r\nContent-Length: 4", "text"), reply("206 Partial", "xt")];
    let (url, heads) = serve("/a", replies);
    let files = FileSystem::open(&url, &Access::default()).unwrap();
    let (mut reader, mut text) = (files.read("/a").unwrap(), String::new());
    reader.read_to_string(&mut text).unwrap();
    reader.seek(SeekFrom::End(-2)).unwrap();
    reader.read_to_string(&mut text).unwrap();
    assert_eq!(text, "textxt");
    assert!(heads.iter().nth(1).unwrap().contains("range: bytes=2-"));
    assert_eq!(files.remove("/a").unwrap_err().kind(), ErrorKind::Unsupported);
}
