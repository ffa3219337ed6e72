//! What one caller may cost.

use std::io::{Read, Write};

use super::rig::*;
use crate::waiting::wait_until;

const ELSEWHERE: [&str; 2] = ["--interface", "127.0.0.2"];

#[test]
fn a_head_or_a_body_that_is_too_large_or_too_deep_is_refused() {
    let site = Site::new(&[("ironwool.http.max-body-size", "1k")]).start(&[RM]);
    let header = |bytes| format!("X-Filler: {}", "x".repeat(bytes));
    site.ask(RM, "info", &["-H", &header(65_000)]).with(200, "");
    site.ask(RM, "info", &["-H", &header(65_537)]).with(431, "");
    let post =
        |body: &str| site.ask(RM, "apps", &["-H", "Content-Type: application/json", "-d", body]);
    post(&" ".repeat(1025)).with(413, "larger than 1024 bytes");
    post(&format!(r#"{{"unknown":{}{}}}"#, "[".repeat(64), "]".repeat(64)))
        .with(400, "deeper than 64");
}

#[test]
fn an_address_with_too_many_connections_keeps_no_other_out() {
    let site = Site::new(&[("ironwool.http.max-connections-per-peer", "2")]).start(&[RM]);
    let idle = [site.connect(RM), site.connect(RM)];
    site.ask(RM, "info", &[]).with(503, "ironwool.http.max-connections-per-peer");
    site.ask(RM, "info", &ELSEWHERE).with(200, "");
    drop(idle);
    wait_until("room for a connection", || site.ask(RM, "info", &[]).status == 200);
}

#[test]
fn an_address_with_too_many_requests_under_way_keeps_no_other_out() {
    let site = Site::new(&[("ironwool.http.max-requests-per-peer", "1")]).start(&[RM]);
    let mut unfinished = site.connect(RM);
    let head = "POST /ws/v1/cluster/apps HTTP/1.1\r\nContent-Type: application/json\r\n\
        Content-Length: 2\r\nExpect: 100-continue\r\n\r\n";
    unfinished.write_all(head.as_bytes()).unwrap();
    // The server asks for the body once the request is under way.
    unfinished.read_exact(&mut [0]).unwrap();
    site.ask(RM, "info", &[]).with(429, "ironwool.http.max-requests-per-peer");
    site.ask(RM, "info", &ELSEWHERE).with(200, "");
    drop(unfinished);
    wait_until("room for a request", || site.ask(RM, "info", &[]).status == 200);
}
