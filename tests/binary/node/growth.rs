//! What a node holds after very many short containers of one application.

use std::fs;
use std::time::Duration;

use ironwool_model::*;

use super::rig::*;

const FIRST: i64 = 1000;
const AT_ONCE: i64 = 20;
/// What the allocator keeps varies by about this much between two looks at one idle node.
const MEMORY_NOISE_KIB: u64 = 1024;
/// Numbers in the records take more digits.
const DIGITS_BYTES: u64 = 16;
/// The threads that a burst has called for end after ten idle seconds, and their memory goes too.
const REST: Duration = Duration::from_secs(15);

#[derive(Debug)]
struct Holdings {
    memory_kib: u64,
    open_files: usize,
    /// Its containers, applications and reports.
    registered: usize,
}

/// Runs the containers after `last` up to `until`, and has their master collect them.
async fn run_containers(rig: &Rig, last: i64, until: i64) {
    for first in (last + 1..=until).step_by(AT_ONCE as usize) {
        let numbers = first..=until.min(first + AT_ONCE - 1);
        for number in numbers.clone() {
            rig.start(number, script("true")).await;
        }
        for number in numbers.clone() {
            assert_eq!(rig.end(number).await.exit_status, ExitStatus(0));
        }
        rig.rm.notes.send_modify(|notes| (notes.heartbeats, notes.ends) = Default::default());
        rig.rm.order(NodeOrders { forget: numbers.map(id).collect(), ..Default::default() });
    }
    let record = rig.path(&format!("local/nmPrivate/{}.exit", id(until)));
    eventually("the last is cleared away", async || !record.exists()).await;
}

async fn holdings(rig: &Rig) -> Holdings {
    let earlier = rig.rm.notes.borrow().registrations.len();
    rig.rm.order(NodeOrders { action: NodeAction::Resync, ..Default::default() });
    let registration = rig.rm.noted("a registration", |notes| {
        notes.registrations.get(earlier).filter(|_| notes.last_reply.response_id > 0).cloned()
    });
    let NodeRegistration { containers, applications, log_reports, .. } = registration.await;
    let read = |name| format!("/proc/{}/{name}", rig.daemon.pid());
    let status = || fs::read_to_string(read("status")).unwrap();
    let number = |name| -> u64 {
        let status = status();
        let rest = status.lines().find_map(|line| line.strip_prefix(name)).unwrap();
        rest.split_whitespace().next().unwrap().parse().unwrap()
    };
    Holdings {
        memory_kib: number("RssAnon:"),
        open_files: fs::read_dir(read("fd")).unwrap().count(),
        registered: containers.len() + applications.len() + log_reports.len(),
    }
}

/// The journal is rewritten at each start, and whenever it is 1 MiB over twice that length.
async fn stored_bytes(rig: &mut Rig) -> u64 {
    let length = |rig: &Rig| rig.path("state/ironwool-nm-state").metadata().unwrap().len();
    let running = length(rig);
    assert!(running < 2 << 20, "the journal has {running} bytes");
    rig.crash().await;
    rig.restart().await;
    length(rig)
}

/// `CONTAINERS` says how many there are to be.
#[tokio::test]
#[ignore = "a benchmark, which takes minutes"]
async fn a_node_is_no_larger_after_many_containers_than_after_a_thousand() {
    let count = std::env::var("CONTAINERS").map_or(100_000, |text| text.parse().unwrap());
    let uploads = [("yarn.log-aggregation-enable", "true"), ("remote-app-log-dir", "file://@/up")];
    let (mut small, mut large) = (Rig::new(&uploads).await, Rig::new(&uploads).await);
    run_containers(&small, 0, FIRST).await;
    run_containers(&large, 0, FIRST).await;
    tokio::time::sleep(REST).await;
    let (before, stored_before) = (holdings(&large).await, stored_bytes(&mut small).await);
    let stops = Vec::from_iter((0..=10).map(|tenth| FIRST + (count - FIRST) * tenth / 10));
    for stop in stops.windows(2) {
        run_containers(&large, stop[0], stop[1]).await;
        println!("{:>8}: {:?}", stop[1], holdings(&large).await);
    }
    tokio::time::sleep(REST).await;
    let (after, stored_after) = (holdings(&large).await, stored_bytes(&mut large).await);
    println!("after {FIRST}: {before:?}, {stored_before} bytes stored");
    println!("after {count}: {after:?}, {stored_after} bytes stored");
    assert!(after.memory_kib <= before.memory_kib + MEMORY_NOISE_KIB);
    assert!(after.open_files <= before.open_files && after.registered <= before.registered);
    assert!(stored_after <= stored_before + DIGITS_BYTES);
}
