//! Random histories of constrained asks, judged by counting tags the slow way.

use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

use super::constraints::tagged;
use super::rig::*;
use crate::constraints::TagCounts;

const SYSTEMS: &[&str] = &["linux", "bsd"];

impl Scheduler {
    /// The counts of tags and the watchers are what the allocations and the asks make them.
    pub(super) fn constraints_agree(&self) {
        let mut counts = TagCounts::default();
        for (key, tagging) in &self.constraints.tagged {
            let node = self.allocations[*key].node;
            counts.count(tagging, node, &self.cluster.nodes[node].rack, true);
        }
        assert_eq!(self.constraints.tag_counts, counts);
        let terms = || self.asks.iter().filter_map(|(key, ask)| Some((key, ask.terms.as_ref()?)));
        assert_eq!(self.constraints.asks, terms().map(|(key, _)| key).collect());
        let mut watchers = BTreeMap::<_, std::collections::BTreeSet<_>>::new();
        for (key, terms) in terms() {
            for watch in terms.watches() {
                watchers.entry(watch).or_default().insert(key);
            }
        }
        assert_eq!(self.constraints.watchers, watchers);
    }
}

#[derive(Clone, Debug)]
enum Event {
    Ask(Index, i32, &'static str, String),
    Release(Index),
    Node(i64),
    RemoveNode(Index),
    System(Index, &'static str),
    ClearAsks(Index),
}

fn constraint() -> impl Strategy<Value = String> {
    let (scopes, tags) = (&["node", "rack"][..], &["a", "b", "all/a", "not-self/b"][..]);
    let bounds = &["0,0", "0,1", "1,2", "1,2147483647"][..];
    let leaf = prop_oneof![
        3 => (select(scopes), select(tags), select(bounds))
            .prop_map(|(scope, tag, bounds)| format!("cardinality,{scope},{tag},{bounds}")),
        1 => (select(&["=", "!="][..]), select(SYSTEMS)).prop_map(|(is, os)| format!("os{is}{os}")),
    ];
    leaf.prop_recursive(2, 4, 2, |part| {
        let parts = (select(&["and", "or"][..]), part.clone(), part);
        parts.prop_map(|(word, one, other)| format!("{word}({one}:{other})"))
    })
}

fn event() -> impl Strategy<Value = Event> {
    let index = proptest::arbitrary::any::<Index>;
    prop_oneof![
        6 => (index(), 1..4, select(&["a", "b"][..]), constraint())
            .prop_map(|(app, count, tag, text)| Event::Ask(app, count, tag, text)),
        8 => index().prop_map(Event::Release),
        1 => (1..5_i64).prop_map(Event::Node),
        1 => index().prop_map(Event::RemoveNode),
        2 => (index(), select(SYSTEMS)).prop_map(|(node, os)| Event::System(node, os)),
        1 => index().prop_map(Event::ClearAsks),
    ]
}

/// What the test itself knows.
#[derive(Default)]
struct Books {
    /// By request id, each with the count that is still wanted.
    asks: BTreeMap<i64, (AppKey, SchedulingRequest)>,
    running: Vec<(Grant, String)>,
    systems: BTreeMap<NodeKey, &'static str>,
}

impl Books {
    fn holds(&self, rig: &Rig, constraint: &Constraint, app: AppKey, node: NodeKey) -> bool {
        let single = match constraint {
            Constraint::All(parts) => return parts.iter().all(|it| self.holds(rig, it, app, node)),
            Constraint::Any(parts) => return parts.iter().any(|it| self.holds(rig, it, app, node)),
            Constraint::Single(single) => single,
            Constraint::Delayed => unreachable!(),
        };
        let Target { kind, key, values } = &single.targets[0];
        if *kind == TargetKind::Attribute {
            let has_it = self.systems.get(&node).is_some_and(|os| values.contains(*os));
            return has_it == (single.comparison == Comparison::Equal);
        }
        let rack = |node| &rig.cluster.nodes[node].rack;
        let counted = self.running.iter().filter(|(grant, tag)| {
            let is_near =
                grant.node == node || single.scope == "rack" && rack(grant.node) == rack(node);
            is_near
                && values.contains(tag)
                && (key == "all" || (grant.app == app) == (key == "self"))
        });
        (single.minimum..=single.maximum).contains(&(counted.count() as i32))
    }

    fn apply(&mut self, rig: &mut Rig, apps: &[AppKey], id: i64, event: Event) {
        let nodes = Vec::from_iter(rig.cluster.nodes.keys());
        match event {
            Event::Ask(app, count, tag, text) => {
                let (app, request) = (*app.get(apps), tagged(id, count, tag, &text));
                rig.send(app, request.clone(), false).unwrap();
                self.asks.insert(id, (app, request));
            }
            Event::Release(one) if !self.running.is_empty() => {
                rig.release(self.running.remove(one.index(self.running.len())).0.key);
            }
            Event::Node(size) => _ = rig.node(&Resource::new(size * GB, 8)),
            Event::RemoveNode(node) if nodes.len() > 1 => {
                rig.remove_node(*node.get(&nodes));
                self.running.retain(|(grant, _)| grant.node != *node.get(&nodes));
            }
            Event::System(node, os) => {
                rig.set_os(*node.get(&nodes), os);
                self.systems.insert(*node.get(&nodes), os);
            }
            Event::ClearAsks(app) => {
                rig.clear_asks(*app.get(apps), false);
                self.asks.retain(|_, (own, _)| own != app.get(apps));
            }
            Event::Release(_) | Event::RemoveNode(_) => {}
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
    fn every_grant_meets_its_constraint_and_nothing_waits_that_some_node_admits(
        packs: bool,
        events in vec(event(), 1..60),
    ) {
        let (mut rig, mut books) = (Rig::new(&[2, 3, 1, 4]), Books::default());
        rig.set_packing(packs);
        let apps = [rig.app(), rig.app()];
        for (id, event) in (0..).zip(events) {
            books.apply(&mut rig, &apps, id, event);
            for grant in rig.pass() {
                let (app, request) = books.asks[&grant.request_id].clone();
                assert!(request.count > 0);
                assert!(books.holds(&rig, &request.constraint.unwrap(), app, grant.node));
                books.asks.entry(grant.request_id).and_modify(|(_, left)| left.count -= 1);
                books.running.push((grant, request.tags.into_iter().collect()));
            }
            for (app, request) in books.asks.values().filter(|(_, request)| request.count > 0) {
                let roomy = rig.cluster.nodes.iter().filter(|(_, node)| node.free().memory() >= GB);
                let constraint = request.constraint.as_ref().unwrap();
                for (node, _) in roomy {
                    assert!(!books.holds(&rig, constraint, *app, node), "{constraint} waits");
                }
                assert_ne!(rig.why(*app), Obstacle::Turn);
            }
        }
    }
}
