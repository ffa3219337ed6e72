use std::time::Duration;

use ironwool_model::{Acl, QueueDefinition, QueueOrder, QueueState, Resource, SchedulingRules};
use ironwool_settings::RmSettings;

use crate::{Folder, assert_mentions, site};

/// The keys of `text` lack their prefix. The first is on line 3.
pub(crate) fn read(text: &str) -> Result<(QueueDefinition, Vec<String>), String> {
    let lines = text.lines().map(|line| format!("yarn.scheduler.capacity.{}\n", line.trim_start()));
    let folder = Folder::with(&[
        ("resource-types.xml", "yarn.resource-types=yarn.io/gpu"),
        ("capacity-scheduler.xml", &String::from_iter(lines)),
    ]);
    let settings = RmSettings::from_site(&folder.site()).map_err(|error| folder.printed(&error))?;
    Ok((settings.queues, settings.findings.iter().map(|found| folder.printed(found)).collect()))
}

/// Lines 3 to 7.
const TREE: &str = "root.queues=a,Team
    root.a.capacity=50
    root.Team.capacity=50
    root.Team.queues=etl
    root.Team.etl.capacity=100
";

/// The queue `root.Team.etl`.
fn etl(more: &str) -> QueueDefinition {
    read(&format!("{TREE}{more}")).unwrap().0.children.remove(1).children.remove(0)
}

#[test]
fn settings_that_cannot_do_what_they_say_are_reported() {
    for (more, finding) in [
        ("root.Team.user-limit-factor=2", "queue root.Team: ignored: it holds only on a leaf"),
        ("root.maximum-am-resource-percent=0.5", "queue root: ignored: it holds only on a leaf"),
        ("root.maximum-capacity=50", "the root has the whole cluster"),
        ("root.a.maximum-capacity=20", "queue root.a: it is below the queue's capacity"),
        ("root.Team.etl.accessible-node-labels.gpu.capacity=100", "its parent has no capacity"),
        ("workflow-priority-mappings=nightly:etl:2", "etl is not a path from the root"),
    ] {
        let (_, findings) = read(&format!("{TREE}{more}")).unwrap();
        assert_mentions(findings.concat(), &[":8: ", finding]);
    }
}

#[test]
fn rarer_spellings_that_apache_takes_are_taken() {
    let class = "org.apache.hadoop.yarn.server.resourcemanager.scheduler.policy.FairOrderingPolicy";
    let queue = etl(&format!(
        "root.Team.etl.ordering-policy={class}
        root.Team.etl.default-application-priority=-1
        root.Team.etl.maximum-allocation=memory-mb=2048,vcores=1,yarn.io/fpga=0"
    ));
    let largest = Some(Resource::new(2048, 1));
    assert_eq!(
        (queue.order, queue.default_priority, queue.maximum_allocation),
        (QueueOrder::Fair, -1, largest)
    );
}

#[test]
fn a_refresh_without_the_file_is_refused() {
    let folder = Folder::with(&[("capacity-scheduler.xml", "")]);
    let settings = RmSettings::from_site(&folder.site()).unwrap();
    std::fs::remove_file(folder.0.path().join("capacity-scheduler.xml")).unwrap();
    let refusal = folder.printed(&settings.with_fresh_queues().unwrap_err());
    assert_eq!(refusal, "capacity-scheduler.xml: it no longer holds the site's queues");
}

#[test]
fn with_no_file_there_is_one_open_queue_under_apaches_rules() {
    let settings = RmSettings::from_site(&site("")).unwrap();
    assert_eq!(settings.queues, QueueDefinition::root(vec![QueueDefinition::leaf("default", 1.0)]));
    assert_eq!(settings.scheduling, SchedulingRules::default());
}

#[test]
fn a_queue_has_its_own_settings_and_else_the_general_ones() {
    let queue = etl("maximum-am-resource-percent=0.5
        user-limit-factor=2
        minimum-user-limit-percent=25
        global-queue-max-application=7
        root.Team.etl.user-limit-factor=-1
        root.Team.etl.maximum-capacity=75
        root.Team.etl.default-application-priority=3
        root.Team.etl.acl_submit_applications= ops");
    let expected = QueueDefinition {
        masters_share: 0.5,
        user_limit_factor: None,
        minimum_user_share: 0.25,
        maximum_applications: Some(7),
        maximum_capacity: 0.75.into(),
        default_priority: 3,
        submit_acl: Acl::parse(" ops"),
        ..QueueDefinition::leaf("etl", 1.0)
    };
    assert_eq!(queue, expected);
}

#[test]
fn state_and_largest_container_are_inherited() {
    let queue = etl("root.Team.state=STOPPED
        root.Team.maximum-allocation=memory-mb=4Gi, vcores=2, yarn.io/gpu=1
        root.Team.etl.maximum-allocation-vcores=1");
    assert_eq!(queue.state, QueueState::Stopped);
    assert_eq!(queue.maximum_allocation, Some(Resource::new(4096, 1).with("yarn.io/gpu", 1)));
}

#[test]
fn lifetimes_are_inherited_as_in_apache() {
    for (stated, default, maximum) in [
        ("root.maximum~=60", Some(60), Some(60)),
        ("root.maximum~=60\nroot.Team.etl.maximum~=90", Some(90), Some(90)),
        ("root.maximum~=60\nroot.Team.etl.maximum~=-1", Some(60), Some(60)),
        ("root.maximum~=60\nroot.Team.maximum~=0", None, None),
        ("root.default~=30\nroot.Team.maximum~=60", Some(30), Some(60)),
        ("root.default~=90\nroot.Team.maximum~=60", Some(60), Some(60)),
    ] {
        let queue = etl(&stated.replace('~', "-application-lifetime"));
        let expected = [default, maximum].map(|seconds| seconds.map(Duration::from_secs));
        assert_eq!([queue.default_lifetime, queue.maximum_lifetime], expected, "{stated}");
    }
}

#[test]
fn thirds_and_idle_branches_add_up() {
    let thirds = "root.queues=a,b,c,idle
        root.a.capacity=33.333
        root.b.capacity=33.33f
        root.c.capacity=33.3
        root.idle.state=STOPPED
        root.idle.queues=x";
    assert_eq!(read(thirds).unwrap().0.children.len(), 4);
    assert_eq!(
        etl("root.Team.etl.capacity=0\nroot.Team.allow-zero-capacity-sum=true").capacity,
        0.0.into()
    );
}

#[test]
fn a_faulty_tree_is_refused_with_file_line_and_queue() {
    for (more, line, cause) in [
        (
            "root.a.capacity=40",
            3,
            "queue root: the capacities of its children (a 40, Team 50) add up to 90",
        ),
        ("root.Team.etl.capacity=0", 6, "queue root.Team: the capacities of its children (etl 0)"),
        ("root.a.capacity=150", 8, "root.a.capacity: \"150\" is not a number from 0 to 100"),
        ("root.a.capacity=1w", 3, "(a 1w, Team 50) mix modes"),
        ("root.a.user-settings.bob.weight=2", 8, "queue root.a: the weight of user bob, 2, times"),
        ("root.a.acl_application_max_priority=[user=bob]", 8, "is not like [user="),
        ("root.Team.reservable=true", 8, "queue root.Team: only a leaf can be reservable"),
        ("root.queues=a,a", 8, "queue root: it lists a twice"),
        ("root.queues=a.b", 8, "holds a dot"),
        ("root.queues=,", 8, "at least one child"),
        ("root.a.state=DRAINING", 8, "is not RUNNING or STOPPED"),
        ("root.a.state=RUNNING\nroot.state=STOPPED", 8, "queue root.a: it cannot run under"),
        ("root.a.maximum-allocation-mb=9000", 8, "9000 memory-mb is above the cluster's 8192"),
        ("root.a.maximum-allocation=fpga=1", 8, "\"fpga\" is not listed in yarn.resource-types"),
        (
            "root.a.default-application-lifetime=9\nroot.maximum-application-lifetime=5",
            8,
            "queue root.a: its default lifetime is above",
        ),
    ] {
        let error = read(&format!("{TREE}{more}")).unwrap_err();
        assert_mentions(error, &[&format!("capacity-scheduler.xml:{line}: "), cause]);
    }
}

#[test]
fn a_tree_has_a_bounded_depth() {
    let levels = (0..40).map(|depth| format!("root{}.queues=q\n", ".q".repeat(depth)));
    assert_mentions(read(&String::from_iter(levels)).unwrap_err(), &["32 deep at most"]);
}

#[test]
fn order_weights_and_protection_are_inherited() {
    let (mut root, findings) = read(&format!(
        "{TREE}root.ordering-policy=priority-utilization
        root.user-settings.first.last.weight=0.5
        root.Team.disable_preemption=true
        root.Team.etl.ordering-policy=fair
        root.Team.etl.ordering-policy.fair.enable-size-based-weight=true
        root.Team.etl.reservable=true
        root.Team.etl.average-capacity=30"
    ))
    .unwrap();
    let team = root.children.remove(1);
    let etl = &team.children[0];
    assert_eq!((team.order, etl.order), (QueueOrder::Priority, QueueOrder::FairBySize));
    assert_eq!(etl.user_weights, [("first.last".into(), 0.5)].into());
    assert_eq!([etl, &root.children[0]].map(|it| it.preemption.by_other_queues), [false, true]);
    assert_eq!(etl.reservable.as_ref().map(|plan| plan.average_limit), Some(0.3));
    assert_eq!(findings, [""; 0]);
}

#[test]
fn keys_that_reach_no_queue_or_have_no_effect_are_reported() {
    let more = "root.default.capacity=100
        a.maximum-capacity=60
        root.a.average-capacity=50
        root.Team.ordering-policy=fair
        mapping-rule-json={}";
    let (_, findings) = read(&format!("{TREE}{more}")).unwrap();
    assert_eq!(findings.len(), 5, "{findings:?}");
    assert_mentions(&findings[0], &[":9: ", "does not know this key"]);
    assert_mentions(&findings[1], &[":11: ", "queue root.Team: ignored: a leaf takes"]);
    assert_mentions(&findings[2], &[":10: ", "it has no effect on queue root.a"]);
    assert_mentions(&findings[3], &[":8: ", "there is no queue root.default"]);
    assert_mentions(&findings[4], &[":12: ", "mapping-rule-format"]);
}
