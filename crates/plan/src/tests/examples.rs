use ironwool_model::ReservationInterpreter::{Any, Order, OrderNoGap};

use super::*;

const DAY: i64 = 86_400;

fn read_as(
    interpreter: ReservationInterpreter,
    it: ReservationDefinition,
) -> ReservationDefinition {
    ReservationDefinition { interpreter, ..it }
}

#[test]
fn gangs_are_spread_or_packed_from_either_end() {
    for (spread, earliest_first, room) in [
        (true, true, vec![(0, 20, 2), (20, 60, 1)]),
        (true, false, vec![(0, 40, 1), (40, 60, 2)]),
        (false, true, vec![(0, 20, 3), (20, 40, 1)]),
        (false, false, vec![(20, 40, 1), (40, 60, 3)]),
    ] {
        let mut rig = Rig::new(3);
        (rig.policy.spread, rig.rules.earliest_first) = (spread, earliest_first);
        assert_eq!(rig.room(within(0, 60, &[request(4, 1, 20)])), Ok(room));
    }
}

#[test]
fn a_gang_that_fits_no_slot_is_packed_between_the_others() {
    let mut rig = Rig::new(2);
    rig.room(within(10, 25, &[gang(2, 15)])).unwrap();
    assert!(matches!(rig.room(within(0, 60, &[gang(1, 36)])), Err(Rejection::NoRoom(_))));
    assert_eq!(rig.room(within(0, 60, &[gang(1, 35)])), Ok(vec![(25, 60, 1)]));
}

#[test]
fn a_window_that_is_a_tight_fit_may_begin_at_any_millisecond() {
    let (arrival, deadline) = (Timestamp(1234), Timestamp(61_234));
    let definition = ReservationDefinition { arrival, deadline, ..within(0, 0, &[gang(1, 60)]) };
    let booking = Rig::new(1).admit("alice", definition).unwrap();
    let [room] = &booking.reservation().room[..] else { panic!("{booking:?}") };
    assert_eq!((room.start, room.end), (arrival, deadline));
}

#[test]
fn any_takes_the_first_request_that_fits() {
    let requests = [gang(5, 10), gang(1, 70), gang(2, 10), gang(1, 10)];
    assert_eq!(Rig::new(4).room(read_as(Any, within(0, 60, &requests))), Ok(vec![(0, 10, 2)]));
}

#[test]
fn a_chain_without_gaps_moves_past_an_obstacle_whole() {
    let chain = within(0, 70, &[gang(1, 10), gang(2, 30)]);
    for (interpreter, room) in
        [(Order, [(0, 10, 1), (25, 55, 2)]), (OrderNoGap, [(25, 35, 1), (35, 65, 2)])]
    {
        let mut rig = Rig::new(2);
        rig.policy.spread = false;
        rig.room(within(10, 25, &[gang(2, 15)])).unwrap();
        assert_eq!(rig.room(read_as(interpreter, chain.clone())), Ok(room.to_vec()));
    }
}

#[test]
fn a_recurring_reservation_must_fit_beside_one_that_is_years_away() {
    let mut rig = Rig::new(2);
    rig.room(within(9000 * DAY, 9000 * DAY + 30, &[gang(2, 30)])).unwrap();
    assert_eq!(rig.room(every(DAY, within(0, 60, &[gang(1, 30)]))), Ok(vec![(30, 60, 1)]));
    assert!(rig.room(within(20_000 * DAY + 30, 20_000 * DAY + 60, &[gang(2, 1)])).is_err());
}

#[test]
fn a_refusal_names_the_users_limit_that_is_in_the_way() {
    let mut rig = Rig::new(4);
    rig.policy = PlanPolicy {
        instantaneous_limit: 0.5,
        average_limit: 0.25,
        window: 100 * SECOND,
        ..PlanPolicy::default()
    };
    let refusal = |rig: &mut Rig, wanted| rig.room(wanted).unwrap_err().to_string();
    assert!(refusal(&mut rig, within(0, 10, &[gang(3, 10)])).contains("instantaneous-max"));
    rig.room(within(0, 50, &[gang(2, 50)])).unwrap();
    assert!(refusal(&mut rig, within(99, 100, &[gang(1, 1)])).contains("average-capacity"));
    rig.room(within(100, 101, &[gang(1, 1)])).unwrap();
    rig.admit("bob", within(0, 50, &[gang(2, 50)])).unwrap();
}

#[test]
fn room_in_the_past_is_the_last_resort_and_never_all_of_it() {
    let mut rig = Rig::new(1);
    rig.now = 100;
    assert_eq!(rig.room(within(0, 200, &[gang(1, 10)])), Ok(vec![(100, 110, 1)]));
    assert!(rig.room(within(0, 110, &[gang(1, 10)])).is_err());
    let longer = rig.admit_as(1, "alice", within(90, 130, &[gang(1, 35)])).unwrap();
    assert_eq!(pieces(&longer.reservation().room), [(95, 130, 1)]);
}

#[test]
fn a_window_opens_a_step_early_and_again_in_each_period() {
    let mut rig = Rig::new(1);
    rig.room(within(10, 15, &[gang(1, 5)])).unwrap();
    let booking = rig.admit("bob", every(100, within(10, 30, &[gang(1, 5)]))).unwrap();
    let phase = |seconds| booking.phase(at(seconds), SECOND);
    let (one, none) = (Resource::new(1024, 1), Resource::ZERO);
    let coming = Some(ReservedRoom { start: at(115), end: at(120), resource: one.clone() });
    assert_eq!(phase(8), Phase::Waiting { opens: at(9) });
    assert_eq!(phase(30), Phase::Waiting { opens: at(109) });
    assert_eq!(phase(109), Phase::Open { room: none.clone(), until: at(115), coming });
    assert_eq!(phase(115), Phase::Open { room: one, until: at(120), coming: None });
    assert_eq!(phase(120), Phase::Open { room: none, until: at(130), coming: None });
    assert_eq!(pieces(&booking.listed(true).room), [(15, 20, 1)]);
    assert_eq!(rig.plan.booking(id(1)).unwrap().phase(at(15), SECOND), Phase::Over);
}

#[test]
fn a_shrunk_plan_drops_its_newest_reservations_within_the_enforcement_window() {
    let mut rig = Rig::new(4);
    for start in [0, 0, 600, 600, 7200, 7200] {
        rig.room(within(start, start + 100, &[gang(2, 100)])).unwrap();
    }
    rig.capacity = Resource::new(3072, 3);
    assert_eq!(rig.with_terms(|plan, terms| plan.excess(terms, at(0))), [id(2), id(4)]);
}

#[test]
fn the_work_of_an_admission_and_the_size_of_its_result_are_bounded() {
    let mut rig = Rig::new(2);
    let endless = within(0, i64::MAX, &[request(i32::MAX, 1, 1)]);
    assert_eq!(rig.room(endless), Err(Rejection::TooMuchWork));
    rig.room(every(2, within(0, 1, &[gang(1, 1)]))).unwrap();
    assert_eq!(rig.room(within(0, 4000, &[request(3000, 2, 1)])), Err(Rejection::TooManyPieces));
}

#[test]
fn a_plan_and_each_user_hold_a_bounded_number() {
    let mut rig = Rig::new(1);
    let first = rig.admit("alice", within(0, 1, &[gang(1, 1)])).unwrap().reservation().clone();
    let fill = |rig: &mut Rig, count: usize| {
        let copy = |number| Reservation { id: id(number as i64), ..first.clone() };
        (1..=count).for_each(|number| rig.plan.restore(copy(number)));
    };
    let later = within(5, 6, &[gang(1, 1)]);
    fill(&mut rig, MAX_OVERLAPS);
    let around = within(0, 9, &[gang(1, 1)]);
    assert_eq!(rig.admit_as(0, "bob", around).err(), Some(Rejection::TooManyOverlaps));
    fill(&mut rig, MAX_RESERVATIONS_PER_USER);
    assert_eq!(rig.admit_as(0, "alice", later.clone()).err(), Some(Rejection::UserHasTooMany));
    fill(&mut rig, MAX_RESERVATIONS);
    assert_eq!(rig.admit_as(0, "bob", later).err(), Some(Rejection::PlanIsFull));
}

#[test]
fn extreme_numbers_overflow_nothing() {
    let (extremes, mut admitted) = ([i64::MIN, 0, 1, 1 << 60, i64::MAX], 0);
    for (arrival, deadline) in extremes.into_iter().flat_map(|a| extremes.map(|d| (a, d))) {
        for (duration_ms, recurrence) in extremes.into_iter().flat_map(|d| extremes.map(|r| (d, r)))
        {
            for (interpreter, earliest_first) in [(Any, true), (OrderNoGap, false)] {
                let mut rig = Rig::new(4);
                (rig.rules.maximum_period, rig.policy.window) = (Duration::MAX, Duration::MAX);
                (rig.rules.earliest_first, rig.policy.average_limit) = (earliest_first, 0.9);
                let definition = ReservationDefinition {
                    arrival: Timestamp(arrival),
                    deadline: Timestamp(deadline),
                    interpreter,
                    requests: vec![ReservationRequest { duration_ms, ..gang(1, 1) }; 2],
                    recurrence: Some(recurrence.to_string()),
                    ..ReservationDefinition::default()
                };
                let Ok(booking) = rig.admit("alice", definition) else { continue };
                admitted += 1;
                assert!(!booking.listed(true).room.is_empty());
                booking.phase(Timestamp(i64::MAX), Duration::MAX);
            }
        }
    }
    assert!(admitted > 0);
}
