use std::num::NonZeroU32;

use super::rig::*;

fn gang(rig: &mut Rig, size: u32) -> AppKey {
    let app = rig.app();
    rig.set_gang(app, Gang { size: NonZeroU32::new(size) });
    app
}

#[test]
fn a_gang_gets_nothing_until_all_of_it_fits() {
    let mut rig = Rig::new(&[4, 4]);
    let other = rig.app();
    let held = rig.ask(other, &[any(1, 3)]);
    let app = gang(&mut rig, 0);
    assert_eq!(rig.ask(app, &[any(1, 6)]), []);
    rig.assert_why(app, "its gang of 6 starts only whole");
    rig.free(&held[..1]);
    let grants = [rig.pass(), rig.after(250)].concat();
    assert_eq!((rig.used_gb(app), grants.len() % 6), (6, 0));
}

#[test]
fn a_gang_of_a_stated_size_waits_to_be_asked_for_and_is_ordinary_afterwards() {
    let mut rig = Rig::new(&[6]);
    let app = gang(&mut rig, 3);
    assert_eq!(rig.ask(app, &[any(1, 2)]), []);
    assert_eq!(rig.why(app), Obstacle::GangUnasked { asked: 2, size: 3 });
    assert_eq!(rig.ask(app, &[priority(1, any(2, 1))]).len(), 3);
    assert_eq!(rig.ask(app, &[any(1, 5)]).len(), 2);
}

#[test]
fn free_room_in_pieces_that_are_too_small_starts_nothing() {
    let mut rig = Rig::new(&[4, 4]);
    let other = rig.app();
    rig.ask(other, &[any(1, 2)]);
    let app = gang(&mut rig, 0);
    assert_eq!(rig.ask(app, &[any(2, 3)]), []);
    assert_eq!(rig.ask(other, &[any(1, 6)]).len(), 6);
}

#[test]
fn small_requests_cannot_starve_a_gang() {
    let mut rig = Rig::new(&[4]);
    let stream = rig.app();
    let mut running = rig.ask(stream, &[any(1, 1000)]);
    let app = gang(&mut rig, 0);
    rig.ask(app, &[any(1, 4)]);
    let starts = (0..20).position(|_| {
        rig.release(running.remove(0).key);
        running.extend(rig.after(1000));
        running.iter().any(|grant| grant.app == app)
    });
    assert!(starts.is_some());
    assert_eq!(apps(&running), [app; 4]);
}

#[test]
fn gathered_room_is_given_back_if_the_rest_never_comes() {
    let mut rig = Rig::new(&[4]);
    let other = rig.app();
    rig.ask(other, &[any(1, 1)]);
    let app = gang(&mut rig, 0);
    rig.ask(app, &[any(1, 4)]);
    (0..12).for_each(|_| assert_eq!(rig.after(1000), []));
    rig.assert_why(app, "room is set aside for 3");
    assert_eq!(rig.used_gb(app), 0);
    assert_eq!(rig.ask(other, &[any(1, 1)]), []);
    assert_eq!(apps(&rig.after(30_000)), [other]);
}

#[test]
fn gathered_room_on_a_node_that_gets_a_label_is_not_used() {
    let mut rig = Rig::new(&[2, 2]);
    let other = rig.app();
    let held = rig.ask(other, &[any(2, 1)]);
    let app = gang(&mut rig, 0);
    rig.ask(app, &[any(2, 2)]);
    (0..12).for_each(|_| assert_eq!(rig.after(1000), []));
    let gathered = *rig.nodes.iter().find(|node| **node != held[0].node).unwrap();
    rig.set_partition("fast", true).unwrap();
    rig.set_node_partition(gathered, "fast").unwrap();
    assert_eq!([rig.free(&held), rig.after(1000)].concat(), []);
}

#[test]
fn the_master_of_a_second_gang_waits_if_it_would_block_the_first() {
    let mut rig = Rig::new(&[4]);
    let (first, second) = (gang(&mut rig, 0), gang(&mut rig, 0));
    assert_eq!(rig.master(first, 1).len(), 1);
    assert_eq!(rig.master(second, 1), []);
    rig.assert_why(second, "an earlier gang");
    assert_eq!(rig.ask(first, &[any(1, 3)]).len(), 3);
    rig.remove_application(first);
    assert_eq!(apps(&rig.after(250)), [second]);
    assert_eq!(rig.ask(second, &[any(1, 3)]).len(), 3);
}

#[test]
fn a_gang_that_can_never_fit_says_so_and_holds_nothing() {
    let mut rig = Rig::with(rules(), vec![capped(0.5, queue("default", 0.5))], &[8]);
    let app = gang(&mut rig, 0);
    rig.ask(app, &[any(1, 5)]);
    (0..15).for_each(|_| drop(rig.after(1000)));
    rig.assert_why(app, "can never fit beside its master: queue root.default may have");
    let other = rig.app();
    assert_eq!(rig.ask(other, &[any(1, 4)]).len(), 4);
}
