//! Large containers among small ones.

use std::collections::VecDeque;

use super::rig::*;

/// A node of 4 GB that `stream` keeps full of 1 GB containers, and an older application.
fn busy() -> (Rig, AppKey, AppKey, VecDeque<Grant>) {
    let mut rig = Rig::new(&[4]);
    let (older, stream) = (rig.app(), rig.app());
    let running = rig.ask(stream, &[any(1, 1000)]).into();
    (rig, older, stream, running)
}

/// Ends the oldest container each second, and says when `app` gets one.
fn seconds_until_served(rig: &mut Rig, app: AppKey, mut running: VecDeque<Grant>) -> Option<i32> {
    (1..=100).find(|_| {
        rig.after(1000);
        let oldest = running.pop_front();
        running.extend(rig.free(oldest.as_slice()));
        rig.used_gb(app) > 0
    })
}

/// The older application's 4 GB has just begun to hold the node, on which 1 GB is free.
fn holding() -> (Rig, AppKey, AppKey) {
    let (mut rig, older, stream, mut running) = busy();
    rig.ask(older, &[any(4, 1)]);
    rig.after(10_000);
    assert_eq!(rig.free(running.pop_front().as_slice()), []);
    (rig, older, stream)
}

#[test]
fn a_stream_of_small_containers_does_not_starve_a_large_one_before_it() {
    let (mut rig, older, _, running) = busy();
    rig.ask(older, &[any(3, 1)]);
    assert_eq!(seconds_until_served(&mut rig, older, running), Some(12));
}

#[test]
fn a_large_ask_holds_nothing_against_those_before_it() {
    let (mut rig, _, _, running) = busy();
    let younger = rig.app();
    rig.ask(younger, &[any(3, 1)]);
    assert_eq!(seconds_until_served(&mut rig, younger, running), None);
    assert_eq!(rig.cluster_usage().containers, 4);
}

#[test]
fn a_hold_runs_out_if_the_node_never_empties() {
    let (mut rig, _, stream) = holding();
    rig.assert_why(stream, "the room on node h0:8041 is held");
    assert_eq!(rig.next_wake(), Some(Timestamp(40_000)));
    let let_in = rig.after(30_000);
    assert_eq!(apps(&let_in), [stream]);

    rig.after(10_000);
    assert_eq!((rig.free(&let_in), rig.next_wake()), (vec![], Some(Timestamp(110_000))));
}

#[test]
fn a_hold_ends_with_its_ask() {
    let (mut rig, older, stream) = holding();
    assert_eq!(apps(&rig.ask(older, &[any(4, 0)])), [stream]);

    let (mut rig, older, stream) = holding();
    rig.node(&Resource::new(4 * GB, 8));
    assert_eq!(apps(&rig.pass()), [older, stream]);
}

#[test]
fn no_node_is_held_for_room_that_a_master_has() {
    let mut rig = Rig::new(&[4]);
    let app = rig.app();
    rig.master(app, 1);
    let small = rig.ask(app, &[any(4, 1), priority(1, any(1, 9))]);
    rig.after(60_000);
    assert_eq!(rig.free(&small).len(), 3);
}
