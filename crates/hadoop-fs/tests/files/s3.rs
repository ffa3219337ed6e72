//! The ways in which S3 fails, from a stand-in. `compat/scenarios/files.py` has a real server.

use std::io::{ErrorKind, Read};
use std::sync::mpsc::Receiver;

use ironwool_hadoop_fs::{Access, FileSystem, FileUrl};

use crate::web::{reply, serve};

fn bucket(replies: Vec<Vec<u8>>) -> (FileSystem, Receiver<String>) {
    let (server, heads) = serve("/", replies);
    let endpoint = format!("http://{}", server.authority);
    let site = [("endpoint", &*endpoint), ("access.key", "reader"), ("secret.key", "secret")];
    let site = site.map(|(key, value)| (format!("fs.s3a.{key}"), value.to_owned())).into();
    let url = FileUrl { scheme: "s3a".into(), authority: "data".into(), path: "/".into() };
    (FileSystem::open(&url, &Access { site, ..Access::default() }).unwrap(), heads)
}

#[test]
fn a_request_that_is_throttled_is_made_again() {
    let mut replies = vec![reply("503 Slow Down", ""); 6];
    replies.push(reply("200 OK\r\nContent-Length: 4", ""));
    assert_eq!(bucket(replies).0.status("/a").unwrap().bytes, 4);
}

#[test]
fn a_listing_that_is_refused_has_the_kind_of_its_cause() {
    let (absent, denied) = (reply("404 Not Found", "<Error/>"), reply("403 Forbidden", "<Error/>"));
    let listed = |reply: &[u8]| bucket(vec![reply.to_vec()]).0.list("/a").unwrap_err().kind();
    assert_eq!(listed(&absent), ErrorKind::NotFound);
    assert_eq!(listed(&denied), ErrorKind::PermissionDenied);
    assert_eq!(listed(&reply("400 Bad Request", "<Error/>")), ErrorKind::Other);
    let (may_not_list, _) = bucket(vec![absent, denied]);
    assert_eq!(may_not_list.status("/a").unwrap_err().kind(), ErrorKind::NotFound);
}

#[test]
fn a_listing_goes_on_past_an_empty_page() {
    let page =
        |inner: &str| reply("200 OK", format!("<ListBucketResult>{inner}</ListBucketResult>"));
    let object = |key| {
        let time = "<LastModified>2020-01-01T00:00:00.000Z</LastModified>";
        format!("<Contents><Key>{key}</Key><Size>0</Size>{time}</Contents>")
    };
    let more = "<NextContinuationToken>more</NextContinuationToken>";
    let first = page(&format!("{}{}{more}", object("a/"), object("a/b")));
    let entries = bucket(vec![first, page(more), page(&object("a/c"))]).0.list("/a").unwrap();
    assert_eq!(Vec::from_iter(entries.iter().map(|(name, _)| name)), ["b", "c"]);
}

#[test]
fn a_download_that_the_client_gives_up_goes_on_unless_the_object_has_changed() {
    let read = |last: Vec<u8>| {
        let cut_short = reply("200 OK\r\nETag: \"1\"\r\nContent-Length: 4", "te");
        // The client gives up at this as it does, in a real download, after its first minute.
        let (files, heads) = bucket(vec![cut_short, reply("400 Bad Request", ""), last]);
        let mut text = String::new();
        let outcome = files.read("/a").unwrap().read_to_string(&mut text);
        let head = heads.try_iter().nth(2).unwrap();
        assert!(head.contains("if-match: \"1\"") && head.contains("range: bytes=2-"), "{head}");
        outcome.map(|_| text).map_err(|error| error.to_string())
    };
    let rest = "206 Partial\r\nContent-Range: bytes 2-3/4\r\nContent-Length: 2";
    assert_eq!(read(reply(rest, "xt")).unwrap(), "text");
    assert!(read(reply("412 Changed", "")).unwrap_err().ends_with("it changed while it was read"));
}
