//! Random histories on random sites. Besides the audit, every pass must keep within the limits and
//! leave nothing waiting that could run.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

use super::rig::{any as anywhere, *};
use crate::amount::Amount;
use crate::asks::{Ask, Seat};

const LEAVES: &[&str] = &["a", "b", "c", "d"];
const PLACES: &[&str] = &["h0", "h1", "h2", "h3", "absent", "/r0", "/r1"];

#[derive(Clone, Debug)]
enum Event {
    AddNode(Resource),
    SetStatus(Index, NodeStatus),
    RemoveNode(Index),
    Submit(&'static str, &'static str),
    App(Index, AppEvent),
    Container(Index, ContainerEvent),
    Wait(u64),
}

#[derive(Clone, Debug)]
enum AppEvent {
    Master(Resource),
    Adopt(Index, Resource, bool),
    Ask(Vec<ResourceRequest>),
    Blacklist(&'static str, &'static str),
    Deliver,
    Move(&'static str),
    Priority(i32),
    EndAttempt,
    Remove,
}

#[derive(Clone, Debug)]
enum ContainerEvent {
    Release,
    Revoke,
    Resize(Resource),
    ChangeType,
}

fn size() -> impl Strategy<Value = Resource> {
    let parts = (select(&[1, 1, 1, 2, 3, 6][..]), 1..=3_i64, select(&[0, 0, 0, 1][..]));
    parts.prop_map(|(memory, vcores, gpus)| Resource::new(memory * GB, vcores).with(GPU, gpus))
}

fn capacity() -> impl Strategy<Value = Resource> {
    let parts = (2..=12_i64, 2..=12_i64, 0..=2_i64);
    parts.prop_map(|(memory, vcores, gpus)| Resource::new(memory * GB, vcores).with(GPU, gpus))
}

fn rows() -> impl Strategy<Value = Vec<ResourceRequest>> {
    let row = |places| (select(places), 0..6, prop::bool::weighted(0.8));
    let parts = (0..3, size(), prop::bool::weighted(0.15), row(&["*"][..]), vec(row(PLACES), 0..3));
    parts.prop_map(|(priority, resource, is_opportunistic, total, places)| {
        let rows = places.into_iter().chain([total]).map(|(location, count, relax_locality)| {
            let resource = resource.clone();
            let row = ResourceRequest { priority, resource, relax_locality, ..at(location, count) };
            if is_opportunistic { opportunistic(row) } else { row }
        });
        rows.collect()
    })
}

fn event() -> impl Strategy<Value = Event> {
    let index = proptest::arbitrary::any::<Index>;
    let adopted = (index(), size(), prop::bool::ANY);
    let app = prop_oneof![
        2 => adopted.prop_map(|(node, size, is_master)| AppEvent::Adopt(node, size, is_master)),
        4 => size().prop_map(AppEvent::Master),
        12 => rows().prop_map(AppEvent::Ask),
        2 => (select(PLACES), select(PLACES)).prop_map(|(on, off)| AppEvent::Blacklist(on, off)),
        4 => Just(AppEvent::Deliver),
        1 => select(LEAVES).prop_map(AppEvent::Move),
        1 => (0..3).prop_map(AppEvent::Priority),
        1 => Just(AppEvent::EndAttempt),
        1 => Just(AppEvent::Remove),
    ];
    let container = prop_oneof![
        5 => Just(ContainerEvent::Release),
        1 => Just(ContainerEvent::Revoke),
        2 => size().prop_map(ContainerEvent::Resize),
        1 => Just(ContainerEvent::ChangeType),
    ];
    let statuses =
        &[NodeStatus::Ready, NodeStatus::Ready, NodeStatus::Paused, NodeStatus::Unhealthy];
    let users = select(&["alice", "bob", "carol"][..]);
    prop_oneof![
        1 => capacity().prop_map(Event::AddNode),
        2 => (index(), select(&statuses[..])).prop_map(|(node, to)| Event::SetStatus(node, to)),
        1 => index().prop_map(Event::RemoveNode),
        6 => (users, select(LEAVES)).prop_map(|(user, queue)| Event::Submit(user, queue)),
        26 => (index(), app).prop_map(|(app, event)| Event::App(app, event)),
        18 => (index(), container).prop_map(|(key, event)| Event::Container(key, event)),
        6 => select(&[100, 1000, 11_000, 40_000][..]).prop_map(Event::Wait),
    ]
}

/// Two leaves under the root, and two under a parent.
fn site() -> impl Strategy<Value = Vec<QueueDefinition>> {
    let share = || select(&[0.3, 0.6, 1.0][..]);
    let limits = (share(), select(&[None, Some(0.5), Some(2.0)][..]), share(), share());
    vec(limits, 5).prop_map(|limits| {
        let mut limits = limits.into_iter();
        let mut next = |name, capacity| {
            let (maximum, user_limit_factor, minimum_user_share, masters) = limits.next().unwrap();
            let queue = capped(maximum, queue(name, capacity));
            let (masters_share, maximum_applications) = (masters / 2.0, Some(100));
            QueueDefinition {
                user_limit_factor,
                minimum_user_share,
                masters_share,
                maximum_applications,
                ..queue
            }
        };
        let children = vec![next("c", 0.75), next("d", 0.25)];
        vec![next("a", 0.5), next("b", 0.0), QueueDefinition { children, ..next("team", 0.5) }]
    })
}

fn pick<K: Copy>(index: &Index, keys: impl Iterator<Item = K>) -> Option<K> {
    let keys: Vec<_> = keys.collect();
    (!keys.is_empty()).then(|| *index.get(&keys))
}

/// `None` if there is nothing for the event to happen to.
fn apply(rig: &mut Rig, event: &Event) -> Option<()> {
    match event {
        Event::AddNode(capacity) => _ = rig.node(capacity),
        Event::SetStatus(node, status) => {
            let node = pick(node, rig.cluster.nodes.keys())?;
            rig.set_node_status(node, *status);
        }
        Event::RemoveNode(node) => {
            let node = pick(node, rig.cluster.nodes.keys())?;
            rig.remove_node(node);
        }
        Event::Submit(user, queue) => drop(rig.try_app(user, queue)),
        Event::App(app, event) => apply_to_app(rig, pick(app, rig.applications.keys())?, event),
        Event::Container(key, event) => {
            let key = pick(key, rig.allocations.keys())?;
            apply_to_container(rig, key, event).ok()?;
        }
        Event::Wait(milliseconds) => rig.clock.0 += *milliseconds as i64,
    }
    Some(())
}

fn apply_to_app(rig: &mut Rig, app: AppKey, event: &AppEvent) {
    match event {
        AppEvent::Master(size) => {
            let row = ResourceRequest { resource: size.clone(), ..anywhere(1, 1) };
            rig.ask_for_master(app, &[row], &[]).unwrap();
        }
        AppEvent::Adopt(node, size, is_master) => {
            // Only where it fits, so that an overfull node always means a wrong grant.
            let roomy = rig
                .cluster
                .nodes
                .iter()
                .filter(|(_, node)| rig.measure.fits(&rig.measure.amount(size), &node.free()));
            if let Some(node) = pick(node, roomy.map(|(key, _)| key)) {
                rig.adopt(app, node, size, 0, -1, ExecutionType::Guaranteed, *is_master).unwrap();
            }
        }
        AppEvent::Ask(rows) => rig.update_asks(app, rows).unwrap(),
        AppEvent::Blacklist(on, off) => {
            rig.update_blacklist(app, &names(&[on]), &names(&[off])).unwrap()
        }
        AppEvent::Deliver => rig.grants_delivered(app),
        AppEvent::Move(queue) => {
            let queue = rig.find_leaf(queue).unwrap();
            drop(rig.move_application(app, queue));
        }
        AppEvent::Priority(priority) => rig.set_priority(app, *priority),
        AppEvent::EndAttempt => rig.clear_asks(app, false),
        AppEvent::Remove => rig.remove_application(app),
    }
}

fn apply_to_container(
    rig: &mut Rig,
    key: AllocationKey,
    event: &ContainerEvent,
) -> Result<(), ResizeError> {
    match event {
        ContainerEvent::Release => rig.release(key),
        ContainerEvent::Revoke => rig.revoke(key),
        ContainerEvent::Resize(size) => {
            let size = rig.normalize(rig.root_queue(), size).unwrap();
            rig.decrease(key, &size).or_else(|_| rig.increase(key, &size).map(drop))?;
        }
        ContainerEvent::ChangeType => rig.promote(key).or_else(|_| rig.demote(key))?,
    }
    Ok(())
}

/// A queue may be over its maximum after a move or the loss of a node, but never by a grant.
fn assert_within_limits(rig: &Rig, grants: &[Grant]) {
    for node in rig.cluster.nodes.values() {
        assert!(rig.measure.fits(&node.guaranteed.amount, &node.capacity));
    }
    for grant in grants {
        let (application, node) = (&rig.applications[grant.app], &rig.cluster.nodes[grant.node]);
        assert!(node.is_ready());
        if grant.kind == GrantKind::New && !grant.is_master {
            assert!(!application.blacklist.contains(&*node.id.host));
            assert!(!application.blacklist.contains(&*node.rack));
        }
        if grant.execution_type == ExecutionType::Guaranteed {
            let line = node.partition.line();
            for queue in rig.lineage(application.queue).filter(|queue| rig.is_capped(*queue, line))
            {
                assert!(rig.measure.fits(&rig.used(queue, line), &rig.maximum(queue, line)));
            }
        }
    }
}

/// Looks at every node, and uses none of the indexes.
fn could_run(rig: &Rig, ask: &Ask) -> bool {
    let (application, size) = (&rig.applications[ask.app], rig.sizes[ask.size].amount);
    let has_node = |room: &dyn Fn(&cluster::Node) -> Option<Amount>| {
        rig.cluster.nodes.iter().any(|(key, node)| {
            let near = rig.locality(ask, key).is_some_and(|near| near <= rig.reach(ask).farthest);
            near && room(node).is_some_and(|room| rig.measure.fits(&size, &room))
        })
    };
    if ask.is_opportunistic() {
        let has_place =
            |node: &cluster::Node| node.opportunistic.containers < MAX_OPPORTUNISTIC_PER_NODE;
        return has_node(&|node| (node.is_ready() && has_place(node)).then_some(node.capacity));
    }
    rig.lineage(application.queue).all(|queue| rig.may_offer(queue, ask.size))
        && !rig.is_over_limit(application.user, rig.sizes[ask.size].line)
        && has_node(&|node| node.is_open().then(|| node.free()))
}

fn assert_nothing_waits_in_vain(rig: &Rig) {
    for (key, ask) in &rig.asks {
        let on_a_timer = match ask.seat {
            Seat::Idle => continue,
            Seat::Admission => rig.borrowing_review.is_some(),
            Seat::Parked { until, .. } => until.is_some(),
            Seat::Lobby | Seat::Line | Seat::Opportunistic { .. } => false,
        };
        if on_a_timer {
            assert!(rig.next_wake().is_some_and(|wake| wake > rig.clock));
        } else {
            assert!(ask.seat == Seat::Admission || !could_run(rig, ask), "{ask:?} could run");
            assert_ne!(rig.obstacle(key), Obstacle::Turn, "{ask:?} has no reason to wait");
        }
    }
}

proptest! {
    #![proptest_config(Config {
        cases: 150,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn no_limit_is_exceeded_and_nothing_waits_that_could_run(
        accounting in select(&[Accounting::Memory, Accounting::Dominant][..]),
        site in site(),
        nodes in vec(capacity(), 1..5),
        batches in vec(vec(event(), 1..4), 1..100),
    ) {
        let rules = SchedulingRules { accounting, opportunistic: true, ..dominant_rules() };
        let mut rig = Rig::with(rules, site, &[]);
        for capacity in &nodes {
            rig.node(capacity);
        }
        for batch in &batches {
            for event in batch {
                apply(&mut rig, event);
            }
            let grants = rig.pass_undelivered();
            assert_within_limits(&rig, &grants);
            assert_nothing_waits_in_vain(&rig);
        }

        for app in rig.applications.keys().collect::<Vec<_>>() {
            rig.remove_application(app);
        }
        rig.after(1000);
        assert_eq!((rig.allocations.len(), rig.sizes.all.len(), rig.next_wake()), (0, 0, None));
    }
}
