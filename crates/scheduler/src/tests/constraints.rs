//! Tags, constraints and packing.

use std::collections::BTreeMap;

use super::rig::*;

/// So many containers of 1 GB with this tag, and with a constraint unless that is empty.
pub(super) fn tagged(id: i64, count: i32, tag: &str, constraint: &str) -> SchedulingRequest {
    SchedulingRequest {
        request_id: id,
        resource: Some(Resource::new(GB, 1)),
        count,
        tags: [tag.to_owned()].into(),
        constraint: (!constraint.is_empty()).then(|| constraint.parse().unwrap()),
        ..SchedulingRequest::default()
    }
}

impl Rig {
    pub(super) fn send(
        &mut self,
        app: AppKey,
        request: SchedulingRequest,
        adds: bool,
    ) -> Result<Ticket, Refusal> {
        let mut asks = self.check_constrained(app, &[request], &BTreeMap::new(), &[], adds)?;
        Ok(self.ask_constrained(app, asks.remove(0)))
    }

    fn place(&mut self, app: AppKey, request: SchedulingRequest) -> Vec<Grant> {
        self.send(app, request, false).unwrap();
        self.pass()
    }

    pub(super) fn set_os(&mut self, node: NodeKey, value: &str) {
        let os = NodeAttribute { key: NodeAttributeKey::named("os"), value: value.to_owned() };
        self.set_node_attributes(node, &[os]);
    }
}

#[test]
fn anti_affinity_waits_with_its_reason_until_a_node_is_free_of_the_tag_or_joins() {
    let mut rig = Rig::new(&[8, 8]);
    let app = rig.app();
    let grants = rig.place(app, tagged(1, 4, "zk", "notin,node,zk"));
    assert_eq!(rig.hosts(&grants), ["h0", "h1"]);
    assert_eq!(rig.allocation_tags(grants[0].key), ["zk"]);
    rig.assert_why(app, "notin,node,zk");
    let next = rig.free(&grants[1..]);
    assert_eq!(rig.hosts(&next), ["h1"]);
    rig.node(&Resource::new(GB, 1));
    let last = rig.pass();
    assert_eq!(rig.hosts(&last), ["h2"]);
}

#[test]
fn affinity_waits_for_its_target_and_then_takes_its_whole_rack() {
    let mut rig = Rig::new(&[8, 8, 1, 2]);
    let (app, other) = (rig.app(), rig.app());
    assert_eq!(rig.place(app, tagged(1, 3, "web", "in,rack,not-self/db")), []);
    let third = rig.nodes[2];
    rig.set_os(third, "bsd");
    let grants = rig.place(other, tagged(1, 1, "db", "os=bsd"));
    assert_eq!(rig.hosts(&grants), ["h2", "h3", "h3"]);
    // Its target has gone, so the room that this frees is of no use to it.
    assert_eq!(rig.free(&grants[..1]), []);
}

#[test]
fn a_count_replaces_or_adds_and_what_is_given_up_is_told() {
    let mut rig = Rig::new(&[8]);
    let app = rig.app();
    let never = |count| tagged(1, count, "a", "in,node,b");
    rig.place(app, never(5));
    rig.place(app, never(1));
    let refusal = rig.send(app, tagged(1, 1, "a", ""), false).unwrap_err();
    assert!(refusal.message.contains("only its count"), "{refusal}");
    assert!(rig.check_apart(app, &[ResourceRequest { request_id: 1, ..any(1, 1) }]).is_err());

    let [first, second] = [2, 3].map(|count| rig.send(app, never(count), true).unwrap());
    rig.pass();
    let rejected = RejectedRequest { request: never(3), reason: RejectionReason::NoPlace };
    assert_eq!(rig.give_up(app, second), Some(rejected));
    assert_eq!(rig.place(app, tagged(2, 1, "b", "")).len(), 1 + 1 + 2);
    assert_eq!(rig.give_up(app, first), None);
}

#[test]
fn what_cannot_be_judged_is_refused_by_name() {
    let mut rig = Rig::new(&[8]);
    let app = rig.app();
    let with = |constraint: &str| tagged(1, 1, "a", constraint);
    for (request, cause) in [
        (with("in,node,theirs/a"), "namespace \"theirs\""),
        (with("cardinality,node,a,3,2"), "at least 3 and at most 2"),
        (with("or(yarn_node_partition/=gpu:a=b)"), "one node partition"),
        (with("yarn_node_partition/=gpu"), "gpu"),
        (with(&format!("in,node{}", ",a".repeat(100))), "100 tags"),
        (SchedulingRequest { constraint: Some(Constraint::Delayed), ..with("") }, "DELAYED_OR"),
        (SchedulingRequest { resource: None, ..with("") }, "no size"),
        (SchedulingRequest { count: -1, ..with("") }, "negative"),
        (
            SchedulingRequest { execution_type: ExecutionType::Opportunistic, ..with("") },
            "GUARANTEED",
        ),
    ] {
        let refusal = rig.send(app, request, false).unwrap_err();
        assert!(refusal.message.contains(cause), "{refusal}");
    }
}

#[test]
fn packing_fills_one_node_before_the_next() {
    let mut rig = Rig::new(&[4, 2, 4]);
    rig.set_packing(true);
    let app = rig.app();
    let grants = rig.ask(app, &[any(1, 4)]);
    assert_eq!(rig.hosts(&grants), ["h1", "h1", "h2", "h2"]);
    let grants = rig.ask(app, &[any(3, 1)]);
    assert_eq!(rig.hosts(&grants), ["h0"]);
    let grants = rig.ask(app, &[at("/r0", 1), at("/r1", 1), any(1, 1)]);
    assert_eq!(rig.hosts(&grants), ["h0"]);
}

/// The work of a grant and its release, for a plain ask and for one with affinity, beside asks
/// that wait for a full node, for a tag, and for distance from their own containers.
fn cost_beside(nodes: usize, waiting: usize) -> u64 {
    let rules = SchedulingRules { maximum_applications: u32::MAX, ..rules() };
    let mut rig = Rig::with(rules, vec![queue("default", 1.0)], &vec![8; nodes]);
    let (small, busy) = (rig.node(&Resource::new(GB, 1)), rig.nodes[nodes - 1]);
    rig.set_os(small, "bsd");
    rig.set_os(busy, "linux");
    let app = rig.app();
    rig.send(app, tagged(1, 1, "db", "os=linux"), false).unwrap();
    for _ in 0..waiting {
        let other = rig.app();
        for (id, rule) in (1..).zip(["os=bsd", "in,rack,all/absent", "and(os=bsd:notin,node,a)"]) {
            rig.send(other, tagged(id, 2, "a", rule), false).unwrap();
        }
    }
    rig.pass();
    work::measure(|| {
        rig.update_asks(app, &[any(1, 1)]).unwrap();
        rig.send(app, tagged(2, 1, "a", "in,node,db"), false).unwrap();
        let mut grants = Vec::new();
        rig.schedule(Timestamp(0), &mut grants);
        assert_eq!(grants.len(), 2);
        grants.iter().for_each(|grant| rig.release(grant.key));
        rig.schedule(Timestamp(0), &mut grants);
    })
}

#[test]
fn a_grant_costs_the_same_however_many_nodes_there_are_and_however_many_constraints_wait() {
    assert_eq!(cost_beside(200, 200), cost_beside(10, 2));
}
