//! Seeded histories of admissions, updates and deletions, checked second by second.

use fastrand::Rng;

use super::*;

/// Windows start before this. All periods divide `CYCLE`.
const LATEST: i64 = 60;
const CYCLE: i64 = 48;
const AVERAGE_WINDOW: i64 = 20;
/// Beyond this the plan only repeats itself.
const HORIZON: i64 = LATEST + 24 + CYCLE + 2 * AVERAGE_WINDOW;

fn random_rig(random: &mut Rng) -> Rig {
    let mut rig = Rig::new(random.i64(3..9));
    rig.accounting = [Accounting::Memory, Accounting::Dominant][random.usize(..2)];
    rig.rules.maximum_period = CYCLE as u32 * SECOND;
    rig.rules.earliest_first = random.bool();
    rig.policy = PlanPolicy {
        instantaneous_limit: [1.0, 0.75, 0.5][random.usize(..3)],
        average_limit: [1.0, 0.5, 0.25][random.usize(..3)],
        window: AVERAGE_WINDOW as u32 * SECOND,
        spread: random.bool(),
        ..PlanPolicy::default()
    };
    rig
}

fn random_definition(random: &mut Rng) -> ReservationDefinition {
    let requests = Vec::from_iter((0..random.usize(1..4)).map(|_| {
        let concurrency = random.i32(1..4);
        let size = Resource::new(1024, random.i64(1..3));
        let containers = concurrency * random.i32(1..4);
        ReservationRequest { size, ..request(containers, concurrency, random.i64(1..6)) }
    }));
    let (arrival, period) = (random.i64(0..LATEST), [0, 0, 0, 12, 16, 24][random.usize(..6)]);
    let length = random.i64(4..=if period == 0 { 24 } else { period });
    let interpreter = ReservationInterpreter::ALL[random.usize(..4)];
    let definition = every(period, within(arrival, arrival + length, &requests));
    ReservationDefinition { interpreter, ..definition }
}

/// Memory and vcores in each second, worked out from what is stored alone.
fn seconds<'a>(bookings: impl Iterator<Item = &'a Booking>) -> Vec<[i64; 2]> {
    let mut load = vec![[0; 2]; HORIZON as usize];
    for reservation in bookings.map(Booking::reservation) {
        let period: i64 = reservation.definition.recurrence.as_deref().unwrap().parse().unwrap();
        let turns = if period == 0 { 1 } else { HORIZON };
        for (room, turn) in reservation.room.iter().flat_map(|r| (0..turns).map(move |t| (r, t))) {
            let second = |time: Timestamp| ((time.0 + turn * period) / 1000).min(HORIZON) as usize;
            for amounts in &mut load[second(room.start)..second(room.end)] {
                amounts[0] += room.resource.memory_mb;
                amounts[1] += room.resource.vcores;
            }
        }
    }
    load
}

/// The first limit that these reservations break together.
fn broken_limit(rig: &Rig, bookings: &[&Booking]) -> Option<&'static str> {
    let kinds = if rig.accounting == Accounting::Memory { 1 } else { 2 };
    let capacity = [rig.capacity.memory_mb, rig.capacity.vcores];
    let exceeds = |load: &[[i64; 2]], share: f64, length: i64| {
        (0..kinds).any(|kind| {
            let most = (capacity[kind] as f64 * share) as i64 * length;
            load.windows(length as usize).any(|w| w.iter().map(|s| s[kind]).sum::<i64>() > most)
        })
    };
    if exceeds(&seconds(bookings.iter().copied()), 1.0, 1) {
        return Some("capacity");
    }
    ["alice", "bob"].into_iter().find_map(|user| {
        let load = seconds(bookings.iter().copied().filter(|booking| booking.user() == user));
        if exceeds(&load, rig.policy.instantaneous_limit, 1) {
            return Some("instantaneous limit");
        }
        exceeds(&load, rig.policy.average_limit, AVERAGE_WINDOW).then_some("average limit")
    })
}

/// Whether the room can be cut into just these gangs. Whatever covers its first second starts there.
fn can_be_cut(
    room: &[[i64; 2]],
    gangs: &[(ReservationRequest, i32)],
    how: ReservationInterpreter,
) -> bool {
    let Some(first) = room.iter().position(|amounts| *amounts != [0; 2]) else {
        return gangs.iter().all(|(_, left)| *left == 0);
    };
    let in_order =
        matches!(how, ReservationInterpreter::Order | ReservationInterpreter::OrderNoGap);
    let choices = Vec::from_iter((0..gangs.len()).filter(|index| gangs[*index].1 > 0));
    choices.into_iter().take(if in_order { 1 } else { usize::MAX }).any(|index| {
        let ReservationRequest { size, concurrency, duration_ms, .. } = gangs[index].0.clone();
        let (count, end) = (i64::from(concurrency), first + duration_ms as usize / 1000);
        let mut rest = room.to_vec();
        for amounts in &mut rest[first..end] {
            *amounts = [amounts[0] - size.memory_mb * count, amounts[1] - size.vcores * count];
        }
        let mut gangs = gangs.to_vec();
        gangs[index].1 -= 1;
        let is_overlapped =
            in_order && gangs[index].1 == 0 && rest[..end].iter().any(|it| *it != [0; 2]);
        !is_overlapped
            && rest.iter().flatten().all(|left| *left >= 0)
            && can_be_cut(&rest, &gangs, how)
    })
}

fn satisfies_its_definition(reservation: &Reservation) -> bool {
    let (definition, room) = (&reservation.definition, &reservation.room);
    let once = Reservation { definition: every(0, definition.clone()), ..reservation.clone() };
    let load = seconds([&Booking::new(once)].into_iter());
    let gangs = definition.requests.iter().map(|r| (r.clone(), r.containers / r.concurrency));
    let (gangs, how) = (Vec::from_iter(gangs), definition.interpreter);
    let is_whole = match how {
        ReservationInterpreter::Any => gangs.chunks(1).any(|one| can_be_cut(&load, one, how)),
        _ => can_be_cut(&load, &gangs, how),
    };
    let has_gap = room.windows(2).any(|pair| pair[0].end != pair[1].start);
    is_whole
        && room
            .iter()
            .all(|room| definition.arrival <= room.start && room.end <= definition.deadline)
        && !(how == ReservationInterpreter::OrderNoGap && has_gap)
}

#[test]
fn what_is_admitted_satisfies_its_definition_and_breaks_no_limit() {
    let (mut admitted, mut refused) = (0, 0);
    for seed in 0..120 {
        let mut random = Rng::with_seed(seed);
        let mut rig = random_rig(&mut random);
        for _ in 0..20 {
            let (number, user) = (random.i64(0..12), ["alice", "bob"][random.usize(..2)]);
            let before = rig.plan.booking(id(number)).map(|old| old.reservation().clone());
            match rig.admit_as(number, user, random_definition(&mut random)) {
                Ok(booking) => {
                    admitted += 1;
                    assert!(satisfies_its_definition(booking.reservation()), "{seed}: {booking:?}");
                    let all = Vec::from_iter(rig.plan.bookings());
                    assert_eq!(broken_limit(&rig, &all), None, "{seed}: {booking:?}");
                }
                Err(_) => {
                    refused += 1;
                    let after = rig.plan.booking(id(number)).map(Booking::reservation);
                    assert_eq!(after, before.as_ref(), "{seed}");
                }
            }
            rig.plan.remove(id(random.i64(0..60)));
        }
    }
    assert!(admitted > 400 && refused > 400, "{admitted} admitted, {refused} refused");
}

#[test]
fn one_gang_is_refused_only_if_it_fits_at_no_time() {
    let mut refused = 0;
    for seed in 0..120 {
        let mut random = Rng::with_seed(seed);
        let mut rig = random_rig(&mut random);
        // The search does not steer around the average limit.
        rig.policy.average_limit = 1.0;
        for _ in 0..12 {
            let mut definition = random_definition(&mut random);
            let wanted = gang(random.i32(1..4), random.i64(1..5));
            definition.requests = vec![wanted.clone()];
            if rig.admit("alice", definition.clone()).is_ok() {
                continue;
            }
            refused += 1;
            let starts = definition.arrival.0..=definition.deadline.0 - wanted.duration_ms;
            for start in starts.step_by(1000) {
                let resource = terms::times(&wanted.size, wanted.containers.into());
                let (start, end) = (Timestamp(start), Timestamp(start + wanted.duration_ms));
                let (user, definition) = ("alice".to_owned(), definition.clone());
                let room = vec![ReservedRoom { start, end, resource }];
                let forced = Booking::new(Reservation {
                    id: id(0),
                    user,
                    accepted: at(0),
                    definition,
                    room,
                });
                let all = Vec::from_iter(rig.plan.bookings().chain([&forced]));
                assert!(broken_limit(&rig, &all).is_some(), "{seed}: {forced:?} fits");
            }
        }
    }
    assert!(refused > 100, "{refused} refused");
}

#[test]
fn what_a_shrunk_plan_keeps_fits_and_nothing_that_it_drops_would() {
    let mut dropped = 0;
    for seed in 0..120 {
        let mut random = Rng::with_seed(seed);
        let mut rig = random_rig(&mut random);
        rig.policy =
            PlanPolicy { enforcement_window: HORIZON as u32 * SECOND, ..PlanPolicy::default() };
        for _ in 0..12 {
            let _may_be_refused = rig.admit("alice", random_definition(&mut random));
        }
        rig.capacity -= &Resource::new(2048, 2);
        let excess = rig.with_terms(|plan, terms| plan.excess(terms, at(0)));
        let gone = Vec::from_iter(excess.into_iter().filter_map(|id| rig.plan.remove(id)));
        let kept = Vec::from_iter(rig.plan.bookings());
        assert_eq!(broken_limit(&rig, &kept), None, "{seed}");
        for booking in &gone {
            dropped += 1;
            assert_eq!(
                broken_limit(&rig, &[&kept[..], &[booking]].concat()),
                Some("capacity"),
                "{seed}"
            );
        }
    }
    assert!(dropped > 50, "{dropped} dropped");
}
