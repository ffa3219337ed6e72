use ironwool_settings::{NmSettings, RmSettings};

use crate::Folder;

/// The warnings of both daemons, each once.
fn warnings(folder: &Folder) -> Vec<String> {
    let site = folder.site();
    let all = [RmSettings::judge(&site).warnings, NmSettings::judge(&site).warnings].concat();
    let mut lines = Vec::from_iter(all.iter().map(|warning| folder.printed(warning)));
    lines.sort();
    lines.dedup();
    lines
}

fn warnings_of(yarn_site: &str) -> Vec<String> {
    warnings(&Folder::with(&[("yarn-site.xml", yarn_site)]))
}

#[test]
fn a_misspelt_key_is_given_the_likely_one() {
    for (written, meant) in [
        ("yarn.nodemanager.aux-serivces", "yarn.nodemanager.aux-services"),
        ("hadoop.temp.dir", "hadoop.tmp.dir"),
        ("fs.defaultFs", "fs.defaultFS"),
        ("fs.defualt.name", "fs.defaultFS"),
        ("yarn.resourcemanger.hostname", "yarn.resourcemanager.hostname"),
        ("yarn.resourcemanager.ha.enable", "yarn.resourcemanager.ha.enabled"),
        ("yarn.resourcemanager.hostnme.rm1", "yarn.resourcemanager.hostname.rm1"),
        ("yarn.log.aggregation.enable", "yarn.log-aggregation-enable"),
        ("yarn.nodemanager.log-aggregation-enable", "yarn.log-aggregation-enable"),
        ("yarn.resourcemanager.resource.memory-mb", "yarn.nodemanager.resource.memory-mb"),
        ("hadoop.proxyuser.hive.host", "hadoop.proxyuser.hive.hosts"),
        (
            "yarn.resourcemanager.resource_tracker.address",
            "yarn.resourcemanager.resource-tracker.address",
        ),
        ("yarn.scheduler.capacity.root.a.b.capcity", "yarn.scheduler.capacity.root.a.b.capacity"),
        (
            "yarn.scheduler.capacity.default.capacity",
            "yarn.scheduler.capacity.root.default.capacity",
        ),
    ] {
        let found = warnings_of(&format!("{written}=1"));
        let unknown = "ignored: Ironwool does not know this key";
        assert_eq!(
            found,
            [format!("yarn-site.xml:3: {written}: {unknown}. Did you mean {meant}?")]
        );
    }
}

#[test]
fn keys_of_other_programs_and_of_the_site_itself_make_no_noise() {
    let found = warnings_of(
        "dfs.namenode.name.dir=/a
         hadoop.log.dir=/b
         io.file.buffer.size=4096
         yarn.timeline-service.webapp.address=h:1
         yarn.log-aggregation.retain-seconds=1
         yarn.app.mapreduce.am.staging-dir=/c
         yarn.home=/d
         é.ü=1",
    );
    assert_eq!(found, [""; 0]);
}

#[test]
fn a_key_is_named_if_it_is_deprecated_or_repeated_within_its_file() {
    let yarn_site = "fs.default.name=file:///\na=1\na=2\nb=1\nb=1\nc=2";
    assert_eq!(
        warnings(&Folder::with(&[("core-site.xml", "c=1"), ("yarn-site.xml", yarn_site)])),
        [
            "yarn-site.xml:3: fs.default.name: deprecated: its name is now fs.defaultFS",
            "yarn-site.xml:5: a: repeated: line 4 gives it another value, which is ignored",
            "yarn-site.xml:7: b: repeated: line 6 gives it the same value",
        ]
    );
}

#[test]
fn sizes_that_contradict_each_other_are_named() {
    for (stated, expected) in [
        ("yarn.nodemanager.resource.memory-mb=512", Some("512 holds no container")),
        ("yarn.nodemanager.resource.memory-mb=1024", None),
        ("yarn.app.mapreduce.am.resource.mb=8193", Some("a master of 8193 fits no node")),
        (
            "mapreduce.map.memory.mb=4096\nyarn.nodemanager.resource.memory-mb=2048",
            Some("a map of 4096 fits no node: yarn.nodemanager.resource.memory-mb is 2048"),
        ),
        ("mapreduce.map.memory.mb=4096\nyarn.nodemanager.resource.memory-mb=-1", None),
        ("mapreduce.reduce.cpu.vcores=5", Some("maximum-allocation-vcores is 4")),
        (
            "yarn.scheduler.maximum-allocation-mb=1024\nmapreduce.framework.name=yarn",
            Some("1024 is too little for MapReduce's master"),
        ),
        ("yarn.scheduler.maximum-allocation-mb=1024", None),
        (
            "mapreduce.map.java.opts=-Xmx1g -Xmx3G\nmapreduce.map.memory.mb=2048",
            Some("a heap of 3G outgrows its container"),
        ),
        ("mapreduce.map.java.opts=-Xmx800m\nmapreduce.map.memory.mb=512", None),
    ] {
        let found = warnings_of(stated);
        assert_eq!(found.len(), usize::from(expected.is_some()), "{stated}: {found:?}");
        if let Some(expected) = expected {
            crate::assert_mentions(&found[0], &["yarn-site.xml:3: ", expected]);
        }
    }
}

#[test]
fn a_site_of_several_machines_must_say_where_the_resourcemanager_is() {
    let lacks = |folder: &Folder| {
        let found = warnings(folder).into_iter();
        let mut missing =
            found.filter(|it| it.contains("yarn.resourcemanager.hostname is not set"));
        missing.next().map(|line| line.split(": ").next().unwrap().to_owned())
    };
    let with = |yarn_site: &str| Folder::with(&[("yarn-site.xml", yarn_site)]);
    let remote = "fs.defaultFS=hdfs://names:8020\nyarn.nodemanager.resource.memory-mb=4096";
    assert_eq!(lacks(&with(remote)).unwrap(), "yarn-site.xml:3");
    assert_eq!(lacks(&with(&remote.replace("names", "localhost"))), None);
    assert_eq!(lacks(&with(&format!("{remote}\nyarn.resourcemanager.hostname=localhost"))), None);
    let folder = with("");
    folder.write("workers", "localhost # here\n\nworker2\n");
    assert_eq!(lacks(&folder).unwrap(), "workers:3");
}

#[test]
fn one_bad_value_hides_neither_the_next_nor_the_warnings() {
    let folder = Folder::with(&[(
        "yarn-site.xml",
        "yarn.acl.enable=0\nyarn.scheduler.minimum-allocation-mb=lots\nhadoop.temp.dir=/a",
    )]);
    let (site, verdict) = (folder.site(), RmSettings::judge(&folder.site()));
    assert_eq!(verdict.errors[0], RmSettings::from_site(&site).unwrap_err());
    let mut keys = Vec::from_iter(verdict.errors.iter().filter_map(|error| error.key.as_deref()));
    keys.sort();
    assert_eq!(keys, ["yarn.acl.enable", "yarn.scheduler.minimum-allocation-mb"]);
    assert_eq!((verdict.warnings.len(), verdict.settings.is_some()), (1, false));
}

#[test]
fn a_bad_capacity_is_not_also_blamed_on_its_sum() {
    let queues = "yarn.scheduler.capacity.root.queues=a,b
                  yarn.scheduler.capacity.root.a.capacity=half
                  yarn.scheduler.capacity.root.b.capacity=50";
    let site = Folder::with(&[("capacity-scheduler.xml", queues)]).site();
    assert_eq!(RmSettings::judge(&site).errors.len(), 1);
}
