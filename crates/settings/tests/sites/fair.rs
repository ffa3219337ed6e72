//! `fair-scheduler.xml`.

use std::time::Duration;

use ironwool_model::{
    Acl, PolicySource, Portion, QueueDefinition, QueueMapping, QueueOrder, Resource,
};
use ironwool_settings::RmSettings;

use crate::{Folder, assert_mentions};

const CLASS: &str = "yarn.resourcemanager.scheduler.class=\
    org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler";

/// `text` starts on line 1, inside `<allocations>`.
fn read(text: &str) -> Result<(RmSettings, Vec<String>), String> {
    let folder = Folder::with(&[("yarn-site.xml", CLASS)]);
    folder.write("fair-scheduler.xml", &format!("<allocations>{text}</allocations>"));
    let settings = RmSettings::from_site(&folder.site()).map_err(|error| folder.printed(&error))?;
    let findings = settings.findings.iter().map(|found| folder.printed(found)).collect();
    Ok((settings, findings))
}

fn queue(inside: &str) -> QueueDefinition {
    read(&format!("<queue name='a'>{inside}</queue>")).unwrap().0.queues.children.remove(0)
}

#[test]
fn resources_have_all_of_apaches_spellings() {
    let (amount, part) = (Portion::Absolute, Portion::OfCluster);
    for (text, expected) in [
        ("28672 mb,13 vcores", [amount(28672), amount(13)]),
        (" 2VCORES 1024.5MB\n", [amount(1024), amount(2)]),
        ("vcores=2, memory-mb=1024", [amount(1024), amount(2)]),
        ("memory-mb=25%", [part(0.25), part(1.0)]),
        ("25.0 % cpu, 50% memory", [part(0.5), part(0.25)]),
        ("75%", [part(0.75), part(0.75)]),
    ] {
        let maximum = queue(&format!("<maxResources>{text}</maxResources>")).maximum_capacity;
        assert_eq!(["memory-mb", "vcores"].map(|name| maximum.of(name)), expected, "{text}");
    }
}

#[test]
fn queues_inherit_preemption_and_sizes_and_take_the_rest_from_the_defaults() {
    let (settings, findings) = read(
        "<pool name='a'><maxContainerAllocation>2048 mb, 2 vcores</maxContainerAllocation>
           <allowPreemptionFrom>false</allowPreemptionFrom><maxRunningApps>9</maxRunningApps>
           <maxChildResources>10%</maxChildResources>
           <queue name='x'><minResources>1024 mb, 1 vcores</minResources><weight>2<!-- -->5</weight>
             <aclSubmitApps> ops</aclSubmitApps><maxAMShare>-1.0f</maxAMShare></queue></pool>
         <queueMaxAppsDefault>5</queueMaxAppsDefault>
         <defaultQueueSchedulingPolicy>DRF</defaultQueueSchedulingPolicy>
         <defaultMinSharePreemptionTimeout>30</defaultMinSharePreemptionTimeout>
         <user name='bob'><maxRunningApps>1</maxRunningApps></user>",
    )
    .unwrap();
    let a = &settings.queues.children[0];
    let (x, made) = (&a.children[0], a.on_demand.as_ref().unwrap().child("y", false).unwrap());
    for child in [x, &made] {
        assert_eq!((child.order, child.maximum_running), (QueueOrder::Dominant, Some(5)));
        assert_eq!(child.maximum_allocation, Some(Resource::new(2048, 2)));
        let preemption = (child.preemption.by_other_queues, child.preemption.minimum_timeout);
        assert_eq!(preemption, (false, Some(Duration::from_secs(30))));
    }
    assert_eq!((x.capacity.as_weight(), x.masters_share), (Some(25.0), f64::INFINITY));
    assert_eq!(
        (&x.minimum_resources, &x.submit_acl),
        (&Resource::new(1024, 1), &Acl::parse(" ops"))
    );
    assert_eq!([x, &made].map(|it| it.maximum_capacity.others), [1.0, 0.1].map(Portion::OfCluster));
    assert_eq!(settings.scheduling.maximum_running_by_user, [("bob".into(), 1)].into());
    assert_eq!(findings, [""; 0]);
}

#[test]
fn what_has_no_effect_is_reported_with_its_line() {
    let (settings, findings) = read(
        "<queue name='a'><weight>1</weight>
           <weight>2</weight> # heavy
           <maxResource>50%</maxResource></queue>
         <queue name='a'><minResources>10%</minResources></queue>",
    )
    .unwrap();
    assert_eq!(
        Vec::from_iter(settings.queues.children.iter().map(|it| it.capacity.as_weight())),
        [Some(2.0)]
    );
    let expected = [
        "fair-scheduler.xml:4: queue root.a: <minResources>: ignored, as by Apache: it cannot be in percent",
        "fair-scheduler.xml:1: queue root.a: ignored: the text \"#\" is in no element",
        "fair-scheduler.xml:1: queue root.a: ignored: a later <weight> wins",
        "fair-scheduler.xml:3: queue root.a: ignored: Ironwool does not know <maxResource> here",
    ];
    assert_eq!(findings, expected);
}

#[test]
fn a_faulty_file_is_refused_with_line_and_queue() {
    let in_queue = |text| format!("<queue name='a'>\n{text}</queue>");
    let in_policy = |text| format!("<queuePlacementPolicy>{text}</queuePlacementPolicy>");
    for (text, cause) in [
        (in_queue("<weight>1,5</weight>"), "queue root.a: <weight>: \"1,5\" is not a number"),
        (in_queue("<maxResources>4 gb, 1 vcores</maxResources>"), "queue root.a: <maxResources>"),
        (in_queue("<maxResources>1024 mb</maxResources>"), "is not like"),
        (in_queue("<maxResources>1,024 mb, 1 vcores</maxResources>"), "is not like"),
        (in_queue("<minResources>fpga=1</minResources>"), "not listed in yarn.resource-types"),
        (in_queue("<maxAMShare>1</maxAMShare><queue name='x'/>"), "only a leaf can have it"),
        (in_queue("<schedulingPolicy>fifo</schedulingPolicy><queue name='x'/>"), "only a leaf"),
        (in_queue("<queue name='x.y'/>"), "queue root.a: the name \"x.y\" holds a dot"),
        (in_queue("<queue/>"), "a child has no name"),
        (in_queue("<!-- one <!-- two -->"), "malformed XML"),
        ("<queue name='a'/>\n<queue name='root'/>".into(), "beside the queue root"),
        (in_policy("\n<rule name='specified'/>"), "can get past the last rule"),
        (in_policy("<rule name='user'/>\n<rule name='reject'/>"), "never reached"),
        (in_policy("\n<rule name='nestedUserQueue'/>"), "needs a rule inside it"),
        (in_policy("\n<rule name='group'/>"), "no rule named \"group\""),
        (
            format!("\n{}{}", "<queue name='q'>".repeat(40), "</queue>".repeat(40)),
            "32 deep at most",
        ),
        (format!("\n{}{}", "<a>".repeat(100_000), "</a>".repeat(100_000)), "64 deep at most"),
    ] {
        assert_mentions(read(&text).unwrap_err(), &["fair-scheduler.xml:2: ", cause]);
    }
}

#[test]
fn a_site_may_have_no_file_but_may_not_lose_it() {
    let folder = Folder::with(&[("yarn-site.xml", CLASS)]);
    folder.write("capacity-scheduler.xml", "not read");
    let without = RmSettings::from_site(&folder.site()).unwrap();
    assert_mentions(&without.findings[0], &["has no fair-scheduler.xml"]);
    let QueueMapping::Policy(rules) = &without.scheduling.mapping else { panic!() };
    assert_eq!(rules[1].source, PolicySource::User);

    let file = folder.write("fair-scheduler.xml", "<allocations><queue name='a'/></allocations>");
    let with = without.with_fresh_queues().unwrap();
    assert_eq!(with.queues.children.len(), 1);
    std::fs::remove_file(file).unwrap();
    assert_mentions(with.with_fresh_queues().unwrap_err(), &["fair-scheduler.xml: it no longer"]);
}
