//! How long connections live, and how many there may be.

use std::fs::{self, File};
use std::thread;
use std::time::{Duration, Instant};

use crate::rig::*;

const QUERY: &str = "job=job_17_0001&reduce=0&map=m";
/// More than any socket holds.
const HUGE_BYTES: i64 = 1 << 30;

/// Asks for a huge output, and reads only the head of the reply.
fn begin_huge(rig: &Rig) -> Reducer {
    File::create(rig.path(0, "huge", "file.out")).unwrap().set_len(HUGE_BYTES as u64).unwrap();
    fs::write(rig.path(0, "huge", "file.out.index"), index(&[[0, 0, HUGE_BYTES]])).unwrap();
    let mut reducer = rig.send(&rig.request("job=job_17_0001&reduce=0&map=huge"));
    assert_eq!(reducer.head().status, 200);
    reducer
}

fn await_a_free_place(rig: &Rig) {
    let deadline = Instant::now() + PATIENCE;
    while rig.fetch("m", 0).status != 200 {
        assert!(Instant::now() < deadline, "no place became free");
        thread::sleep(Duration::from_millis(20));
    }
}

#[test]
fn a_connection_stays_open_if_the_site_or_the_request_says_so() {
    for (by_site, asked) in [(true, ""), (false, "&keepAlive=true")] {
        let rig = Rig::with(|config| config.keep_alive = by_site);
        let request = rig.request(&format!("{QUERY}{asked}"));
        let (start, end) = request.split_at(20);
        let mut reducer = rig.send(&format!("{request}{start}"));
        let first = reducer.reply();
        assert_eq!(first.headers["Connection"], "keep-alive");
        assert_eq!(first.headers["Keep-Alive"], "timeout=240");
        reducer.send(end);
        assert_eq!(reducer.reply().parts(), first.parts());
    }
}

#[test]
fn an_idle_connection_is_closed() {
    let rig = Rig::with(|config| config.keep_alive_timeout = Duration::from_millis(20));
    let mut reducer = rig.send(&rig.request(&format!("{QUERY}&keepAlive=true")));
    assert_eq!(reducer.reply().headers["Connection"], "keep-alive");
    assert_eq!(reducer.rest(), b"");

    let rig = Rig::with(|config| config.stall_timeout = Duration::from_millis(20));
    assert_eq!(rig.send("").rest(), b"");
}

#[test]
fn a_connection_past_the_limit_is_told_when_to_come_back() {
    let rig = Rig::with(|config| config.max_connections = 1);
    let first = begin_huge(&rig);
    let refusal = rig.fetch("m", 0);
    refusal.assert_refused(429, "mapreduce.shuffle.max.connections");
    assert_eq!(refusal.headers["Retry-After"], "1000");
    drop(first);
    await_a_free_place(&rig);
}

#[test]
fn a_reducer_that_stops_reading_loses_its_place() {
    let rig = Rig::with(|config| {
        config.max_connections = 1;
        config.stall_timeout = Duration::from_secs(3);
    });
    let mut stalled = begin_huge(&rig);
    await_a_free_place(&rig);
    assert!(stalled.rest().len() < HUGE_BYTES as usize);
}

#[test]
fn a_stalled_reducer_holds_up_no_other_and_an_output_that_shrinks_ends_its_reply() {
    let rig = Rig::new();
    let mut stalled = begin_huge(&rig);
    assert_eq!(rig.fetch("m", 0).status, 200);
    File::create(rig.path(0, "huge", "file.out")).unwrap();
    assert!(stalled.rest().len() < HUGE_BYTES as usize);
}
