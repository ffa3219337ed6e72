//! Doing what a reason says lets its request run, or shows the next reason.

use proptest::prelude::*;
use proptest::sample::Index;

use super::histories::{Features, cases, history};
use super::rig::*;
use crate::asks::{Purpose, Seat};

/// More than there are limits above any request.
const MOST_REASONS: usize = 16;

/// Room for all that a history can ask for.
fn huge() -> Resource {
    Resource::new(1_000_000 * GB, 1_000_000).with(GPU, 1_000_000)
}

fn reason_of(rig: &Rig, key: AskKey) -> Reason {
    let app = rig.asks[key].app;
    let mut waiting = rig.asks_of(app).into_iter().filter(|it| rig.asks[*it].seat != Seat::Idle);
    let wait = rig.wait_reasons(app).nth(waiting.position(|it| it == key).unwrap()).unwrap();
    rig.explain(&wait, &mut Census::default(), |_| true)
}

/// The tree as it is, with one queue changed.
fn edited(
    rig: &Rig,
    top: QueueKey,
    path: &str,
    edit: &dyn Fn(&mut QueueDefinition),
) -> QueueDefinition {
    let children = rig.children(top).iter().map(|child| edited(rig, *child, path, edit)).collect();
    let mut queue = QueueDefinition { children, ..rig.queue_definition(top).clone() };
    if rig.queue_path(top) == path {
        edit(&mut queue);
    }
    queue
}

/// Lifts the limit that a reason names by its setting.
fn lift(rig: &mut Rig, reason: &Reason) {
    let (setting, mut rules) = (reason.setting.as_deref().unwrap(), rig.rules().clone());
    let path = reason.queue.as_deref().unwrap_or_else(|| {
        assert!(setting.contains(reason.user.as_deref().unwrap()), "{reason}");
        rules.maximum_running_per_user = None;
        ""
    });
    assert!(setting.contains(path), "{reason}");
    let names = |keys: &[&str]| keys.iter().any(|key| setting.contains(key));
    let root = edited(rig, rig.root_queue(), path, &|queue| {
        if names(&["max-parallel-apps", "maxRunningApps"]) {
            queue.maximum_running = None;
        } else if names(&["maximum-am-resource-percent", "maxAMShare"]) {
            queue.masters_share = f64::INFINITY;
        } else if names(&["maximum-capacity", "maxResources"]) {
            queue.maximum_capacity = 1.0.into();
        } else if names(&["user-limit-factor"]) {
            queue.user_limit_factor = None;
        } else {
            assert!(names(&["minimum-user-limit-percent"]), "{reason}");
            queue.minimum_user_share = 1.0;
        }
    });
    rig.refresh(rules, root).unwrap();
}

fn add_node(rig: &mut Rig, label: &str) {
    if !label.is_empty() && rig.cluster.find_partition(label).is_none() {
        rig.set_partition(label, true).unwrap();
    }
    let id = NodeId::new(format!("new{}", rig.cluster.nodes.len()), 1);
    let node = rig.add_node(id, "/new", &huge());
    rig.set_node_partition(node, label).unwrap();
    rig.set_node_status(node, NodeStatus::Ready);
}

fn remedy(rig: &mut Rig, key: AskKey, reason: &Reason) {
    let label = reason.request.as_ref().unwrap().label.as_deref().unwrap_or_default();
    let (app, purpose) = (rig.asks[key].app, rig.asks[key].id.purpose);
    match (reason.cause, purpose) {
        (Cause::RunningLimit | Cause::MastersShare | Cause::QueueFull, _) => lift(rig, reason),
        (Cause::RoomHeld, _) if reason.setting.is_some() => lift(rig, reason),
        // A maximum is a share of the nodes, and one of 100% cannot be raised.
        (Cause::UserLimit, _) => {
            lift(rig, reason);
            if reason.setting.as_ref().is_some_and(|it| it.ends_with("maximum-capacity")) {
                add_node(rig, label);
            }
        }
        (Cause::Blacklist, _) => {
            let all = rig.blacklist(app);
            rig.update_blacklist(app, &[], &all).unwrap();
        }
        (Cause::Locality, _) if reason.setting.is_some() || reason.summary.contains("soon") => {
            rig.clock.0 += 1000;
        }
        (Cause::Locality, Purpose::Containers { request_id, execution_type }) => {
            let request = reason.request.as_ref().unwrap();
            let row = |location: &str, count| ResourceRequest {
                priority: request.priority,
                request_id,
                execution_type,
                location: location.into(),
                ..ResourceRequest::anywhere(request.size.clone(), count)
            };
            let ask = &rig.asks[key];
            let mut rows =
                Vec::from_iter(ask.hosts.keys().chain(ask.racks.keys()).map(|it| row(it, 0)));
            rows.push(labelled(label, row("*", request.count as i32)));
            rig.update_asks(app, &rows).unwrap();
        }
        (Cause::NodeFull | Cause::RoomHeld, Purpose::Growth(allocation)) => {
            let node = rig.allocations[allocation].node;
            assert_eq!(reason.nodes, [rig.node_id(node).unwrap().clone()]);
            rig.set_node_status(node, NodeStatus::Ready);
            rig.resize_node(node, &huge());
        }
        (
            Cause::NoNode
            | Cause::NoHealthyNode
            | Cause::Label
            | Cause::NoNodeLargeEnough
            | Cause::ClusterFull
            | Cause::RoomHeld
            | Cause::OpportunisticLimit,
            _,
        ) => add_node(rig, label),
        _ => panic!("nothing can be done about this: {reason}"),
    }
}

fn wanted(rig: &Rig, key: AskKey) -> u32 {
    rig.asks.get(key).map_or(0, |ask| ask.anywhere.outstanding())
}

proptest! {
    #![proptest_config(cases(250))]

    #[test]
    fn removing_a_reason_lets_a_request_run_or_shows_the_next(
        history in history(Features::default(), 40),
        choice: Index,
    ) {
        let mut rig = history.play(|rig| drop(rig.pass()));
        // Masters whose limit depends on other queues are reviewed within this time.
        rig.after(1000);
        let waiting = Vec::from_iter(rig.asks.keys().filter(|key| wanted(&rig, *key) > 0));
        if waiting.is_empty() {
            return Ok(());
        }
        let key = *choice.get(&waiting);
        let (count, mut removed) = (wanted(&rig, key), Vec::<Reason>::new());
        while wanted(&rig, key) == count {
            let reason = reason_of(&rig, key);
            let same = |other: &Reason| {
                (other.cause, &other.setting, &other.remedy) == (reason.cause, &reason.setting, &reason.remedy)
            };
            prop_assert!(!removed.last().is_some_and(same), "it stays: {reason}");
            prop_assert!(removed.len() < MOST_REASONS, "{removed:#?}");
            remedy(&mut rig, key, &reason);
            rig.pass();
            removed.push(reason);
        }
    }
}
