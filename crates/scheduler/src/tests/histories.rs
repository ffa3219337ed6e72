//! Random sites, and random things that happen on them.

use std::fmt;
use std::num::NonZeroU32;
use std::time::Duration;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

use super::rig::{any as anywhere, *};

const LEAVES: &[&str] = &["a", "b", "c", "d"];
const PLACES: &[&str] = &["h0", "h1", "h2", "h3", "absent", "/r0", "/r1"];
const LABEL: &str = "fast";
pub(super) const NOTICE: Duration = Duration::from_secs(5);
pub(super) const ROUND: Duration = Duration::from_secs(1);

/// `PROPTEST_CASES` runs more.
pub(super) fn cases(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

#[derive(Clone)]
pub(super) struct History {
    rules: SchedulingRules,
    queues: Vec<QueueDefinition>,
    nodes: Vec<Resource>,
    batches: Vec<Vec<Event>>,
}

/// A line for each part, where the derived form would fill screens.
impl fmt::Debug for History {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:?}\n{:?}", self.rules, self.nodes)?;
        self.queues.iter().try_for_each(|queue| writeln!(f, "{queue:?}"))?;
        self.batches.iter().try_for_each(|batch| writeln!(f, "{batch:?}"))
    }
}

/// What a history has beside the features that all have.
#[derive(Clone, Copy, Default)]
pub(super) struct Features {
    pub(super) preemption: bool,
    pub(super) gangs: bool,
}

impl History {
    /// Calls `pass` after each batch of events.
    pub(super) fn play(&self, mut pass: impl FnMut(&mut Rig)) -> Rig {
        let mut rig = Rig::with(self.rules.clone(), self.queues.clone(), &[]);
        for capacity in &self.nodes {
            rig.node(capacity);
        }
        for batch in &self.batches {
            for event in batch {
                apply(&mut rig, event);
            }
            pass(&mut rig);
        }
        rig
    }
}

pub(super) fn history(features: Features, length: usize) -> impl Strategy<Value = History> {
    let kinds = [
        (SchedulerKind::Capacity, Accounting::Memory),
        (SchedulerKind::Capacity, Accounting::Dominant),
        (SchedulerKind::Fair, Accounting::Dominant),
    ];
    // One union of whole strategies shrinks far better than a flat map.
    prop::strategy::Union::new(kinds.map(|(kind, accounting)| {
        let batches = vec(vec(event(kind, accounting, features), 1..4), 1..length);
        let running = select(&[None, None, Some(3)][..]);
        let parts = (preemption(), running, site(kind), vec(capacity(), 1..5), batches);
        parts.prop_map(move |(preemption, maximum_running_per_user, queues, nodes, batches)| {
            let rules = SchedulingRules {
                kind,
                accounting,
                maximum_running_per_user,
                opportunistic: true,
                preemption: features.preemption.then_some(preemption),
                ..dominant_rules()
            };
            History { rules, queues, nodes, batches }
        })
    }))
}

fn preemption() -> impl Strategy<Value = PreemptionRules> {
    let within = prop::bool::ANY.prop_map(|priority_first| PreemptionWithinQueues {
        priority_first,
        ..PreemptionWithinQueues::default()
    });
    let parts = (prop::option::of(within), prop::bool::ANY, select(&[0.1, 1.0][..]));
    parts.prop_map(|(within_queues, balances, pace)| PreemptionRules {
        interval: ROUND,
        notice: NOTICE,
        share_per_round: pace,
        excess_per_round: pace,
        balancing_notice: balances.then_some(NOTICE),
        within_queues,
        ..PreemptionRules::default()
    })
}

#[derive(Clone, Debug)]
enum Event {
    AddNode(Resource),
    SetStatus(Index, NodeStatus),
    RemoveNode(Index),
    Submit(&'static str, &'static str, Option<Gang>),
    App(Index, AppEvent),
    Container(Index, ContainerEvent),
    Wait(u64),
    /// Declares the label as exclusive or shared, or removes it.
    DeclareLabel(Option<bool>),
    LabelNode(Index, &'static str),
    Refresh(Vec<QueueDefinition>),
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

/// GPUs are refused where only memory counts.
fn size(accounting: Accounting) -> impl Strategy<Value = Resource> {
    let gpus = select(vec![0, 0, 0, i64::from(accounting == Accounting::Dominant)]);
    let parts = (select(&[1, 1, 1, 2, 3, 6][..]), 1..=3_i64, gpus);
    parts.prop_map(|(memory, vcores, gpus)| Resource::new(memory * GB, vcores).with(GPU, gpus))
}

fn capacity() -> impl Strategy<Value = Resource> {
    let parts = (2..=12_i64, 2..=12_i64, 0..=2_i64);
    parts.prop_map(|(memory, vcores, gpus)| Resource::new(memory * GB, vcores).with(GPU, gpus))
}

fn rows(accounting: Accounting) -> impl Strategy<Value = Vec<ResourceRequest>> {
    let row = |places| (select(places), 0..6, prop::bool::weighted(0.8));
    let kind = (prop::bool::weighted(0.15), prop::bool::weighted(0.15));
    let parts = (0..3, size(accounting), kind, row(&["*"][..]), vec(row(PLACES), 0..3));
    parts.prop_map(|(priority, resource, (is_opportunistic, has_label), total, places)| {
        let rows = places.into_iter().chain([total]).map(|(location, count, relax_locality)| {
            let resource = resource.clone();
            let row = ResourceRequest { priority, resource, relax_locality, ..at(location, count) };
            let row = if has_label && location == "*" { labelled(LABEL, row) } else { row };
            if is_opportunistic { opportunistic(row) } else { row }
        });
        rows.collect()
    })
}

fn event(
    kind: SchedulerKind,
    accounting: Accounting,
    features: Features,
) -> impl Strategy<Value = Event> {
    let size = || size(accounting);
    let index = proptest::arbitrary::any::<Index>;
    let adopted = (index(), size(), prop::bool::ANY);
    let app = prop_oneof![
        2 => adopted.prop_map(|(node, size, is_master)| AppEvent::Adopt(node, size, is_master)),
        4 => size().prop_map(AppEvent::Master),
        12 => rows(accounting).prop_map(AppEvent::Ask),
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
    let gang = (0..5_u32).prop_map(|size| Gang { size: NonZeroU32::new(size) });
    let gang = prop::option::of(gang).prop_map(move |gang| gang.filter(|_| features.gangs));
    // The fair scheduler has no labels.
    let exclusive = prop::option::weighted(0.9, prop::bool::ANY);
    let exclusive = exclusive.prop_map(move |it| it.filter(|_| kind == SchedulerKind::Capacity));
    prop_oneof![
        2 => exclusive.prop_map(Event::DeclareLabel),
        2 => (index(), select(&[LABEL, ""][..])).prop_map(|(node, to)| Event::LabelNode(node, to)),
        1 => site(kind).prop_map(Event::Refresh),
        1 => capacity().prop_map(Event::AddNode),
        2 => (index(), select(&statuses[..])).prop_map(|(node, to)| Event::SetStatus(node, to)),
        1 => index().prop_map(Event::RemoveNode),
        6 => (users, select(LEAVES), gang).prop_map(|(user, at, gang)| Event::Submit(user, at, gang)),
        26 => (index(), app).prop_map(|(app, event)| Event::App(app, event)),
        18 => (index(), container).prop_map(|(key, event)| Event::Container(key, event)),
        6 => select(&[100, 1000, 11_000, 40_000][..]).prop_map(Event::Wait),
    ]
}

/// Two leaves under the root, and two under a parent.
fn site(kind: SchedulerKind) -> impl Strategy<Value = Vec<QueueDefinition>> {
    vec(limits(kind), 5).prop_map(move |limits| {
        let mut limits = limits.into_iter();
        let mut next = |name: &str, share: f64| {
            let mut queue = QueueDefinition { name: name.into(), ..limits.next().unwrap() };
            queue.capacity = match kind {
                SchedulerKind::Capacity => Capacity::share(share),
                SchedulerKind::Fair => Capacity::weight(share),
            };
            let in_label = LabelCapacity { capacity: share.into(), ..LabelCapacity::default() };
            queue.label_capacities.insert(LABEL.into(), in_label);
            queue
        };
        let children = vec![next("c", 0.75), next("d", 0.25)];
        let team = QueueDefinition { children, order: QueueOrder::Fair, ..next("team", 0.5) };
        vec![next("a", 0.5), next("b", 0.0), team]
    })
}

/// A queue that has yet to get its name and its guarantee.
fn limits(kind: SchedulerKind) -> impl Strategy<Value = QueueDefinition> {
    let share = || select(&[0.3, 0.6, 1.0][..]);
    let users = (select(&[None, Some(0.5), Some(2.0)][..]), share());
    let orders = match kind {
        SchedulerKind::Capacity => &[QueueOrder::Fifo, QueueOrder::Fair, QueueOrder::FairBySize],
        SchedulerKind::Fair => &[QueueOrder::Fifo, QueueOrder::Fair, QueueOrder::Dominant],
    };
    let running = select(&[None, None, Some(2)][..]);
    let parts = (share(), users, share(), select(&orders[..]), running, select(&[0, 0, 3][..]));
    parts.prop_map(move |(maximum, users, masters, order, maximum_running, minimum)| {
        let (maximum, minimum) = match kind {
            SchedulerKind::Capacity => (Portion::Share(maximum), 0),
            SchedulerKind::Fair => (Portion::OfCluster(maximum), minimum),
        };
        QueueDefinition {
            maximum_capacity: Capacity::uniform(maximum),
            minimum_resources: Resource::new(minimum * GB, minimum),
            user_limit_factor: users.0,
            minimum_user_share: users.1,
            masters_share: masters / 2.0,
            maximum_applications: Some(100),
            maximum_running,
            order,
            preemption: QueuePreemption {
                minimum_timeout: Some(ROUND),
                fair_share_timeout: Some(2 * ROUND),
                ..QueuePreemption::default()
            },
            ..queue("", 0.0)
        }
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
        Event::Submit(user, queue, gang) => {
            let app = rig.try_app(user, queue).ok()?;
            rig.set_gang(app, (*gang)?);
        }
        Event::DeclareLabel(Some(exclusive)) => rig.set_partition(LABEL, *exclusive).unwrap(),
        Event::DeclareLabel(None) => rig.remove_partition(LABEL),
        Event::LabelNode(node, label) => {
            let node = pick(node, rig.cluster.nodes.keys())?;
            rig.set_node_partition(node, label).ok()?;
        }
        Event::Refresh(queues) => rig.refresh_with(queues.clone()).unwrap(),
        Event::App(app, event) => apply_to_app(rig, pick(app, rig.applications.keys())?, event),
        Event::Container(key, event) => {
            // Nobody has been told of what a gang has gathered.
            let key = pick(key, rig.allocations.keys().filter(|key| !rig.is_gathered(*key)))?;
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
        AppEvent::Ask(rows) => match rig.update_asks(app, rows) {
            Err(RequestError::UnknownLabel(_)) => {}
            outcome => outcome.unwrap(),
        },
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
