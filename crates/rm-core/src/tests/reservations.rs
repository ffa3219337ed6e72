use std::time::Duration;

use ironwool_model::*;

use super::rig::*;
use crate::*;

const MINUTE: Duration = Duration::from_secs(60);

/// `other` is reservable, and has half of the cluster: four gigabytes of two nodes.
fn with_plan(change: impl FnOnce(&mut PlanPolicy)) -> Config {
    let (mut config, mut policy) = (config(), PlanPolicy::default());
    change(&mut policy);
    config.scheduling.reservations.enabled = true;
    let plan = &mut config.queues.children[1];
    (plan.reservable, plan.user_limit_factor) = (Some(policy), Some(1.0));
    config
}

fn rig() -> Rig {
    Rig::with(with_plan(|_| {}), &["a", "b"])
}

impl Rig {
    /// One gang, for all of a window that is so many minutes from now.
    fn definition(&self, containers: i32, [from, to]: [u32; 2]) -> ReservationDefinition {
        ReservationDefinition {
            arrival: self.now.wall + from * MINUTE,
            deadline: self.now.wall + to * MINUTE,
            requests: vec![ReservationRequest::gang(
                gigabytes(1),
                containers,
                (to - from) * MINUTE,
            )],
            ..ReservationDefinition::default()
        }
    }

    fn reserve_by(&mut self, definition: ReservationDefinition) -> Result<ReservationId, Refusal> {
        let id = self.call(Cluster::new_reservation)?;
        self.call(|cluster| cluster.reserve(&alice(), id, "other", definition)).map(|()| id)
    }

    fn reserve(&mut self, containers: i32, minutes: [u32; 2]) -> ReservationId {
        self.reserve_by(self.definition(containers, minutes)).unwrap()
    }

    fn listed(&mut self) -> Vec<ReservationId> {
        let query = ReservationQuery { queue: "other".into(), ..ReservationQuery::default() };
        let all = self.call(|cluster| cluster.reservations(&alice(), &query)).unwrap();
        all.iter().map(|reservation| reservation.id).collect()
    }

    fn submit_in(&mut self, reservation: Option<ReservationId>) -> ApplicationId {
        self.submit(|it| {
            (it.queue, it.reservation, it.unmanaged) = (Some("other".into()), reservation, true)
        })
    }

    fn master_in(&mut self, reservation: Option<ReservationId>) -> AttemptId {
        let attempt = self.submit_in(reservation).attempt(1);
        self.register_master(attempt).unwrap();
        attempt
    }

    /// The guarantee and the use of each leaf, in gigabytes, with the default leaf first.
    fn leaves(&mut self) -> Vec<(i64, i64)> {
        let query = QueueQuery { queue: "other".into(), children: true, ..QueueQuery::default() };
        let mut leaves = self.call(|cluster| cluster.queue_info(&query)).unwrap().children;
        leaves.sort_by(|one, other| one.name.cmp(&other.name));
        let sizes =
            leaves.iter().map(|it| (&it.capacities[""].guaranteed, &it.statistics.allocated));
        sizes.map(|(sure, used)| (sure.memory_mb / 1024, used.memory_mb / 1024)).collect()
    }

    fn cause(&mut self, attempt: AttemptId) -> Reason {
        let explained = self.call(|cluster| cluster.explain(&alice(), attempt.application));
        explained.unwrap().reasons.remove(0)
    }
}

#[test]
fn a_leaf_has_the_room_of_its_reservation_from_the_opening_to_the_deadline() {
    let mut rig = rig();
    let id = rig.reserve(3, [1, 2]);
    let early = rig.submit_in(Some(id));
    assert!(rig.report(early).diagnostics.contains("does not open until"));
    assert_eq!(rig.leaves(), [(4, 0)]);

    rig.wait(MINUTE);
    let master = rig.master_in(Some(id));
    assert_eq!(rig.ask(master, 3).len(), 3);
    assert_eq!(rig.leaves(), [(1, 0), (3, 3)]);
    assert_eq!(rig.report(master.application).queue, "root.other");

    rig.wait(MINUTE);
    assert_eq!(rig.leaves(), [(4, 3)]);
    let late = rig.submit_in(Some(id));
    assert!(rig.report(late).diagnostics.contains("closed at"));
    assert_eq!(rig.listed(), [id]);
    rig.wait(24 * 60 * MINUTE);
    assert_eq!(rig.listed(), []);
}

#[test]
fn a_timer_is_set_for_the_next_change_and_for_nothing_else() {
    let mut rig = rig();
    rig.wait(MINUTE);
    let idle = rig.core.next_timer();
    let arrival = rig.now.wall + 2 * SECOND;
    let id =
        rig.reserve_by(ReservationDefinition { arrival, ..rig.definition(1, [2, 3]) }).unwrap();
    assert_eq!(rig.core.next_timer(), Some(rig.now.steady + SECOND));
    rig.call(|cluster| cluster.delete_reservation(&alice(), id)).unwrap();
    assert_eq!(rig.core.next_timer(), idle);
}

#[test]
fn a_plan_follows_a_calendar_that_jumps() {
    let mut rig = rig();
    rig.reserve(3, [60, 120]);
    let then = rig.now.wall;
    for (wall, leaves) in [(then + 90 * MINUTE, vec![(1, 0), (3, 0)]), (then, vec![(4, 0)])] {
        rig.now.wall = wall;
        rig.beat("a");
        assert_eq!(rig.leaves(), leaves);
    }
}

#[test]
fn an_application_is_told_when_its_room_begins_and_gets_it_then() {
    let mut config = with_plan(|_| {});
    config.scheduling.preemption = Some(PreemptionRules::default());
    let mut rig = Rig::with(config, &["a", "b"]);
    let first = rig.reserve(4, [0, 5]);
    let later = ReservationDefinition { arrival: rig.now.wall, ..rig.definition(4, [5, 10]) };
    let second = rig.reserve_by(later).unwrap();
    for filler in [rig.master_in(Some(first)), rig.unmanaged()] {
        rig.ask(filler, 4).iter().for_each(|container| rig.start(container));
    }
    let master = rig.master_in(Some(second));
    assert_eq!(rig.ask(master, 4), []);
    rig.wait(4 * MINUTE);
    let reason = rig.cause(master);
    assert_eq!(reason.cause, Cause::Reservation);
    assert!(reason.summary.contains("no room before 2023-11-14T22:18:20"), "{reason}");
    assert_eq!(rig.poll(master).allocated, []);
    rig.wait(3 * MINUTE);
    assert_eq!(rig.poll(master).allocated.len(), 4);
}

#[test]
fn a_reservation_takes_its_room_back_where_preemption_is_on() {
    let mut config = with_plan(|_| {});
    config.scheduling.preemption = Some(PreemptionRules::default());
    let mut rig = Rig::with(config, &["a", "b"]);
    let id = rig.reserve(3, [1, 9]);
    let (inside, outside) = (rig.master_in(None), rig.unmanaged());
    for container in [rig.ask(inside, 4), rig.ask(outside, 4)].concat() {
        rig.start(&container);
    }
    rig.wait(MINUTE);
    let master = rig.master_in(Some(id));
    assert_eq!(rig.ask(master, 3), []);
    rig.wait(2 * MINUTE);
    assert_eq!(rig.leaves(), [(1, 1), (3, 3)]);
    assert_eq!(exits(&rig.poll(inside)).len(), 3);
    assert_eq!(exits(&rig.poll(outside)), []);
}

#[test]
fn a_strict_plan_kills_what_outlasts_its_reservation() {
    let mut rig = Rig::with(with_plan(|policy| policy.move_on_expiry = false), &["a", "b"]);
    let id = rig.reserve(1, [0, 1]);
    let (reserved, plain) = (rig.master_in(Some(id)), rig.master_in(None));
    rig.wait(MINUTE);
    let report = rig.report(reserved.application);
    assert_eq!(report.state, ApplicationState::Killed);
    assert!(report.diagnostics.contains("reservation-move-on-expiry"));
    assert_eq!(rig.report(plain.application).state, ApplicationState::Running);
    assert_eq!(rig.leaves(), [(4, 0)]);
}

#[test]
fn a_recurring_reservation_has_a_leaf_in_each_turn() {
    let mut rig = rig();
    let recurrence = Some((3 * MINUTE).as_millis().to_string());
    rig.reserve_by(ReservationDefinition { recurrence, ..rig.definition(3, [1, 2]) }).unwrap();
    for leaves in [2, 1, 1, 2, 1] {
        rig.wait(MINUTE);
        assert_eq!(rig.leaves().len(), leaves);
    }
}

#[test]
fn neither_a_reservation_nor_its_end_is_disclosed_before_it_is_stored() {
    let mut rig = rig();
    let (id, definition) = (ReservationId::default(), rig.definition(1, [1, 2]));
    let query = ReservationQuery { queue: "other".into(), ..ReservationQuery::default() };
    let reserve =
        |cluster: &mut Cluster| cluster.reserve(&alice(), id, "other", definition.clone());
    let list = |cluster: &mut Cluster| cluster.reservations(&alice(), &query);
    assert!(rig.core.handle(rig.now, reserve).until.is_some());
    assert!(rig.core.handle(rig.now, reserve).until.is_some());
    assert!(rig.core.handle(rig.now, list).until.is_some());
    rig.settle();
    assert!(rig.core.handle(rig.now, list).until.is_none());
    assert!(rig.core.handle(rig.now, |it| it.delete_reservation(&alice(), id)).until.is_some());
    assert!(rig.core.handle(rig.now, list).until.is_some());
}

#[test]
fn a_restart_keeps_reservations_and_puts_their_applications_back() {
    for (pause, leaves) in [(Duration::ZERO, vec![(1, 0), (3, 2)]), (5 * MINUTE, vec![(4, 2)])] {
        let mut rig = rig();
        let (id, deleted) = (rig.reserve(3, [0, 5]), rig.reserve(1, [0, 5]));
        rig.call(|cluster| cluster.delete_reservation(&alice(), deleted)).unwrap();
        let master = rig.master_in(Some(id));
        rig.ask(master, 2).iter().for_each(|container| rig.start(container));
        rig.now = rig.now + pause;
        rig.restart(with_plan(|_| {}));
        let too_soon = rig.reserve_by(rig.definition(1, [0, 5])).unwrap_err();
        assert_eq!(too_soon.kind, RefusalKind::Retriable);
        for host in ["a", "b"] {
            rig.register(host);
            rig.beat(host);
        }
        assert_eq!((rig.listed(), rig.leaves()), (vec![id], leaves));
    }
}

#[test]
fn reservations_wait_out_a_restart_with_the_system_off_but_not_the_loss_of_their_queue() {
    let mut rig = rig();
    let id = rig.reserve(1, [5, 6]);
    let mut config = with_plan(|_| {});
    for (enabled, reservable, left) in [(false, true, vec![id]), (true, false, vec![])] {
        config.scheduling.reservations.enabled = enabled;
        config.queues.children[1].reservable = reservable.then(PlanPolicy::default);
        rig.restart(config.clone());
        rig.restart(with_plan(|_| {}));
        assert_eq!(rig.listed(), left);
    }
}

#[test]
fn a_queue_that_stays_shrunk_drops_its_newest_reservation() {
    let mut rig = rig();
    let (older, newer) = (rig.reserve(2, [0, 9]), rig.reserve(2, [0, 9]));
    for (pause, left) in [(20, vec![older, newer]), (20, vec![older, newer]), (40, vec![older])] {
        rig.node("b").unhealthy = true;
        rig.beat("b");
        assert_eq!(rig.leaves(), [(0, 0), (1, 0), (1, 0)]);
        rig.wait(pause * SECOND);
        assert_eq!(rig.listed(), left);
        rig.node("b").unhealthy = false;
        rig.beat("b");
    }
    assert_eq!(rig.leaves(), [(2, 0), (2, 0)]);
}

#[test]
fn reservations_outlast_nodes_that_are_late_after_a_restart() {
    let mut rig = rig();
    let both = [rig.reserve(2, [0, 59]), rig.reserve(2, [0, 59])];
    rig.nodes.values_mut().for_each(|node| node.silent = true);
    rig.restart(with_plan(|_| {}));
    for host in ["a", "b"] {
        rig.wait(200 * SECOND);
        assert_eq!(rig.listed(), both);
        rig.node(host).silent = false;
        rig.register(host);
    }
}

#[test]
fn naming_a_leaf_or_moving_into_it_does_not_get_around_the_reservation_acls() {
    let mut config = with_plan(|policy| {
        (policy.submit_acl, policy.administer_acl) = (Acl::parse("alice"), Acl::default());
    });
    (config.administrators, config.scheduling.reservations.acls_enabled) =
        (Some(Acl::default()), true);
    let mut rig = Rig::with(config, &["a", "b"]);
    let (id, bob) = (rig.reserve(1, [0, 5]), User::named("bob"));
    let own = rig.submission();
    rig.call(|cluster| cluster.submit(&bob, own.clone())).unwrap();
    for queue in ["other", "other-default", &id.to_string()] {
        let submission = Submission { queue: Some(queue.into()), ..rig.submission() };
        let submitted = rig.call(|cluster| cluster.submit(&bob, submission));
        let moved = rig.call(|cluster| cluster.move_application(&bob, own.id.unwrap(), queue));
        assert_eq!(
            [submitted, moved].map(|it| it.unwrap_err().kind),
            [const { RefusalKind::AccessDenied }; 2]
        );
    }
}

#[test]
fn under_the_fair_scheduler_a_reservation_is_a_weight() {
    let mut config = with_plan(|_| {});
    config.scheduling.kind = SchedulerKind::Fair;
    config.queues.children.iter_mut().for_each(|queue| queue.capacity = Capacity::weight(1.0));
    let mut rig = Rig::with(config, &["a", "b"]);
    assert!(rig.reserve_by(rig.definition(5, [0, 5])).is_err());
    let id = rig.reserve(3, [0, 5]);
    let (filler, masters) = (rig.unmanaged(), [rig.master_in(None), rig.master_in(Some(id))]);
    let held = rig.ask(filler, 8);
    masters.iter().for_each(|master| assert_eq!(rig.ask(*master, 8), []));
    let releases = held[..4].iter().map(|container| container.id).collect();
    rig.send(filler, AllocateRequest { releases, ..AllocateRequest::default() }).unwrap();
    assert_eq!(masters.map(|master| rig.poll(master).allocated.len()), [1, 3]);
}

#[test]
fn a_refresh_renews_the_leaves_and_keeps_every_promise() {
    let mut rig = rig();
    let id = rig.reserve(2, [0, 5]);
    let master = rig.master_in(Some(id));
    let held = rig.ask(master, 6).len();
    let refresh =
        |rig: &mut Rig, new: Config| rig.call(|it| it.refresh_queues(new.scheduling, new.queues));
    let without_plan = || Config { queues: config().queues, ..with_plan(|_| {}) };
    let refused = refresh(&mut rig, without_plan()).unwrap_err();
    assert!(refused.to_string().contains("root.other has reservations"), "{refused}");

    let mut generous = with_plan(|_| {});
    generous.queues.children[1].user_limit_factor = Some(3.0);
    refresh(&mut rig, generous).unwrap();
    assert!(held < 6);
    assert_eq!(rig.leaves(), [(2, 0), (2, 6)]);

    rig.call(|cluster| cluster.kill(&alice(), "here", master.application, None)).unwrap();
    rig.wait(5 * MINUTE);
    let switched_off = refresh(&mut rig, config()).unwrap_err();
    assert!(switched_off.to_string().contains("restart"), "{switched_off}");
    refresh(&mut rig, without_plan()).unwrap();
    assert_eq!(rig.leaves(), []);
    refresh(&mut rig, with_plan(|_| {})).unwrap();
    assert_eq!(rig.leaves(), [(4, 0)]);
}
