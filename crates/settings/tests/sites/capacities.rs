//! Weights, amounts, labels and templates in `capacity-scheduler.xml`.

use std::time::Duration;

use ironwool_model::{Capacity, Portion, QueueOrder, Resource};

use crate::assert_mentions;
use crate::queues::read;

#[test]
fn amounts_have_units_and_a_maximum_leaves_other_types_free() {
    let (root, findings) = read(
        "root.queues=a
        root.a.capacity=[memory=4Gi, vcores=2, yarn.io/gpu=1]
        root.a.maximum-capacity=[memory=8192,vcores=0]",
    )
    .unwrap();
    let amounts = Resource::new(4096, 2).with("yarn.io/gpu", 1);
    assert_eq!(root.children[0].capacity, Capacity::absolute(&amounts, Portion::Absolute(0)));
    let maximum = ["memory-mb", "vcores"].map(|name| root.children[0].maximum_capacity.of(name));
    assert_eq!(maximum, [Portion::Absolute(8192), Portion::Share(1.0)]);
    assert_eq!(findings, [""; 0]);
}

#[test]
fn modes_mix_only_where_the_legacy_mode_is_off() {
    let mixed = "root.queues=a,b\nroot.a.capacity=[memory=1024,vcores=50%]\nroot.b.capacity=2.5w";
    assert_mentions(read(mixed).unwrap_err(), &[":4: ", "legacy-queue-mode.enabled=false"]);
    let (root, _) = read(&format!("{mixed}\nlegacy-queue-mode.enabled=false")).unwrap();
    assert_eq!(root.children[0].capacity.of("vcores"), Portion::Share(0.5));
    assert_eq!(root.children[1].capacity.as_weight(), Some(2.5));
}

#[test]
fn amounts_must_fit_each_other() {
    let tree = "root.queues=a\nroot.a.queues=x\nroot.a.capacity=[memory=2048]\n";
    for (more, line, cause) in [
        ("root.a.x.capacity=[memory=4096]", 4, "queue root.a: the capacities of its children (x"),
        ("root.a.x.capacity=100", 4, "must be amounts"),
        ("root.a.maximum-capacity=[memory=1024]", 5, "queue root.a: its capacity of memory-mb is"),
        (
            "root.a.x.maximum-capacity=[memory=9000]\nroot.a.maximum-capacity=[memory=4096]",
            6,
            "queue root.a.x: its maximum of memory-mb is above its parent's",
        ),
        ("root.a.maximum-capacity=2w", 6, "cannot be a weight"),
        ("root.a.x.capacity=[memory]", 6, "of the form type=amount"),
    ] {
        assert_mentions(
            read(&format!("{tree}{more}")).unwrap_err(),
            &[&format!(":{line}: "), cause],
        );
    }
}

/// Lines 3 to 9.
const LABELLED: &str = "root.queues=a
    root.a.capacity=100
    root.a.queues=x,y
    root.a.x.capacity=100
    root.a.accessible-node-labels=gpu,ssd
    root.a.default-node-label-expression=gpu
    root.a.accessible-node-labels.gpu.capacity=100
";

#[test]
fn labels_are_inherited_and_have_capacities_of_their_own() {
    let more = "root.a.x.accessible-node-labels.gpu.capacity=100
        root.a.x.accessible-node-labels.gpu.maximum-am-resource-percent=0.5
        root.a.y.accessible-node-labels=ssd
        root.accessible-node-labels.default.capacity=-1";
    let (root, findings) = read(&format!("{LABELLED}{more}")).unwrap();
    let [x, y] = &root.children[0].children[..] else { panic!() };
    assert_eq!((x.may_access("gpu"), x.default_label.as_deref()), (true, Some("gpu")));
    assert_eq!((y.may_access("gpu"), y.default_label.as_deref()), (false, None));
    let on_gpus = &x.label_capacities["gpu"];
    assert_eq!((on_gpus.capacity.as_share(), on_gpus.masters_share), (Some(1.0), Some(0.5)));
    assert_eq!(findings, [""; 0]);
}

#[test]
fn faulty_labels_are_refused() {
    for (more, cause) in [
        ("root.a.x.accessible-node-labels=fpga", ":10: "),
        ("root.a.x.accessible-node-labels=*", "queue root.a.x: its parent has no access to *"),
        ("root.a.x.default-node-label-expression=fpga", "no access to its default label, fpga"),
        ("root.a.x.accessible-node-labels.gpu.capacity=60", "queue root.a: for label gpu, the"),
    ] {
        assert_mentions(read(&format!("{LABELLED}{more}")).unwrap_err(), &[cause]);
    }
}

#[test]
fn a_child_has_its_own_keys_then_its_kinds_template_then_the_common_one() {
    let (root, findings) = read(
        "root.queues=teams
        root.teams.capacity=100
        root.teams.auto-queue-creation-v2.enabled=true
        root.teams.auto-queue-creation-v2.template.capacity=2w
        root.teams.auto-queue-creation-v2.template.max-parallel-apps=4
        root.teams.auto-queue-creation-v2.parent-template.capacity=3w
        root.teams.*.auto-queue-creation-v2.leaf-template.ordering-policy=fair
        root.teams.big.capacity=9w
        auto-queue-creation-v2.queue-expiration-time=60",
    )
    .unwrap();
    let teams = root.children[0].on_demand.as_ref().unwrap();
    let weight = |name, is_parent| teams.child(name, is_parent).unwrap().capacity.as_weight();
    assert_eq!(
        [weight("a", false), weight("a", true), weight("big", true)],
        [2.0, 3.0, 9.0].map(Some)
    );
    let leaf = teams.child("a", false).unwrap();
    assert_eq!(
        (leaf.maximum_running, leaf.user_limit_factor, leaf.masters_share),
        (Some(4), None, 1.0)
    );
    let below = teams.child("a", true).unwrap().on_demand.unwrap();
    assert_eq!(below.child("x", false).unwrap().order, QueueOrder::Fair);
    assert_eq!(below.child("x", true), None);
    assert_eq!(teams.idle_lifetime, Some(Duration::from_mins(1)));
    assert_eq!(findings, [""; 0]);
}

#[test]
fn a_managed_parent_makes_rationed_leaves_that_stay() {
    let (root, _) = read(
        "root.queues=users
        root.users.capacity=100
        root.users.auto-create-child-queue.enabled=true
        root.users.leaf-queue-template.capacity=25",
    )
    .unwrap();
    let users = root.children[0].on_demand.as_ref().unwrap();
    let leaf = users.child("alice", false).unwrap();
    assert_eq!(
        (leaf.capacity.as_share(), leaf.rationed, users.idle_lifetime),
        (Some(0.25), true, None)
    );
}

#[test]
fn templates_that_make_no_queue_are_reported() {
    let (_, findings) = read(
        "root.queues=a
        root.a.capacity=100
        root.a.leaf-queue-template.capacity=25
        root.auto-queue-creation-v2.enabled=true",
    )
    .unwrap();
    assert_eq!(findings.len(), 2, "{findings:?}");
    assert_mentions(&findings[0], &[":6: ", "queue root: it makes no queues"]);
    assert_mentions(&findings[1], &[":5: ", "it has no effect on queue root.a"]);
}
