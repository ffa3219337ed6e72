use std::time::Duration;

use ironwool_settings::{ClientSettings, NmSettings, RmSettings, Site};

use crate::{Folder, assert_mentions, site};

fn effective(site: &Site, key: &str) -> Option<String> {
    site.effective(key).unwrap().map(|value| value.text().to_owned())
}

#[test]
fn a_key_has_its_stated_derived_or_default_value_in_plain_spelling() {
    let site = site(
        "yarn.resourcemanager.hostname= rm
         yarn.resourcemanager.hostname.rm2=two
         yarn.resourcemanager.am.max-attempts=0x10
         yarn.acl.enable=TRUE
         yarn.log-aggregation-enable=True
         yarn.admin.acl= ops
         yarn.nodemanager.env-whitelist= A , B
         yarn.nodemanager.vmem-pmem-ratio=2.5f
         yarn.scheduler.capacity.root.a.state=stopped
         yarn.scheduler.capacity.root.a.capacity=2w
         fs.default.name=hdfs://old
         dfs.replication= 3
         dfs.hosts=
         dfs.cluster.acl= ops",
    );
    for (key, expected) in [
        ("yarn.resourcemanager.address", "rm:8032"),
        ("yarn.resourcemanager.address.rm2", "two:8032"),
        ("yarn.resourcemanager.am.global.max-attempts", "16"),
        ("yarn.federation.enabled", "false"),
        ("yarn.nodemanager.webapp.address", "0.0.0.0:8042"),
        ("yarn.acl.enable", "true"),
        ("yarn.log-aggregation-enable", "true"),
        ("yarn.admin.acl", " ops"),
        ("yarn.nodemanager.env-whitelist", "A,B"),
        ("yarn.nodemanager.vmem-pmem-ratio", "2.5"),
        ("yarn.scheduler.capacity.root.a.b.state", "STOPPED"),
        ("yarn.scheduler.capacity.root.a.capacity", "2w"),
        ("yarn.scheduler.capacity.root.default.state", "RUNNING"),
        ("yarn.scheduler.capacity.root.default.capacity", "100"),
        ("fs.defaultFS", "hdfs://old"),
        ("fs.default.name", "hdfs://old"),
        ("dfs.replication", "3"),
        ("dfs.hosts", ""),
        ("dfs.cluster.acl", " ops"),
    ] {
        assert_eq!(effective(&site, key).as_deref(), Some(expected), "{key}");
    }
    for key in ["no.such.key", "", "yarn.resourcemanager.address.rm9", "yarn.nodemanager.bind-host"]
    {
        assert_eq!(effective(&site, key), None, "{key}");
    }
}

#[test]
fn a_blank_value_leaves_the_default_except_in_an_acl_or_a_list() {
    let site = site(
        "yarn.scheduler.minimum-allocation-mb= \nyarn.admin.acl= \nyarn.nodemanager.env-whitelist= ",
    );
    assert_eq!(effective(&site, "yarn.scheduler.minimum-allocation-mb").unwrap(), "1024");
    assert_eq!(effective(&site, "yarn.admin.acl").unwrap(), " ");
    assert_eq!(NmSettings::from_site(&site).unwrap().env_whitelist, [""; 0]);
}

#[test]
fn yarn_site_wins_over_core_and_mapred_site() {
    let folder = Folder::with(&[
        ("core-site.xml", "a=core\nb=core\nc=core"),
        ("mapred-site.xml", "a=mapred\nb=mapred"),
        ("yarn-site.xml", "a=yarn"),
    ]);
    let values = ["a", "b", "c"].map(|key| effective(&folder.site(), key).unwrap());
    assert_eq!(values, ["yarn", "mapred", "core"]);
}

#[test]
fn file_systems_get_their_own_keys_expanded_from_any_file() {
    let folder = Folder::with(&[
        ("core-site.xml", "name=names\nfs.default.name=hdfs://${name}"),
        ("hdfs-site.xml", "dfs.nameservices= ${name} "),
    ]);
    let values = folder.site().file_system_values().unwrap();
    let pairs: Vec<_> = values.iter().map(|(key, value)| format!("{key}={value}")).collect();
    assert_eq!(pairs, ["dfs.nameservices=names", "fs.defaultFS=hdfs://names"]);
}

#[test]
fn a_bad_value_names_file_line_and_key_and_stops_only_those_who_read_it() {
    let folder = Folder::with(&[("yarn-site.xml", "a=b\nyarn.acl.enable=0")]);
    let error = RmSettings::from_site(&folder.site()).unwrap_err();
    assert_mentions(
        folder.printed(&error),
        &["yarn-site.xml:4: yarn.acl.enable: \"0\" is not a boolean"],
    );
    assert!(ClientSettings::from_site(&folder.site()).is_ok());
}

#[test]
fn a_broken_queue_file_stops_only_the_resource_manager() {
    let folder = Folder::with(&[]);
    folder.write("capacity-scheduler.xml", "<configuration>");
    let site = folder.site();
    assert_mentions(RmSettings::from_site(&site).unwrap_err(), &["capacity-scheduler.xml:1"]);
    assert!(NmSettings::from_site(&site).is_ok() && ClientSettings::from_site(&site).is_ok());
}

#[test]
fn a_missing_folder_or_a_link_to_nowhere_is_an_error() {
    let folder = Folder::with(&[]);
    let absent = folder.0.path().join("absent");
    assert_mentions(Site::load(&absent).unwrap_err(), &["absent: cannot be read as a folder"]);
    std::os::unix::fs::symlink(absent, folder.0.path().join("yarn-site.xml")).unwrap();
    assert_mentions(Site::load(folder.0.path()).unwrap_err(), &["yarn-site.xml: cannot be read"]);
}

#[test]
fn times_are_safe_to_give_to_a_timer() {
    let expiry = |text: &str| {
        let site = Site::empty().with("yarn.nm.liveness-monitor.expiry-interval-ms", text);
        RmSettings::from_site(&site).map(|settings| settings.node_expiry).ok()
    };
    assert_eq!(expiry("2m"), Some(Duration::from_mins(2)));
    assert_eq!(expiry("9223372036854775807"), Some(Duration::from_hours(100 * 365 * 24)));
    assert_eq!(["0", "-1", "5ns"].map(expiry), [None; 3]);
}

#[test]
fn a_nodes_own_patience_wins_over_the_general_one() {
    let site = site(
        "yarn.resourcemanager.connect.max-wait.ms=-1
         yarn.resourcemanager.connect.retry-interval.ms=10
         yarn.nodemanager.resourcemanager.connect.retry-interval.ms=20",
    );
    let node = NmSettings::from_site(&site).unwrap().connect;
    let client = ClientSettings::from_site(&site).unwrap();
    assert_eq!((node.max_wait, node.interval.as_millis(), node.stated), (None, 20, true));
    assert_eq!(
        (client.connect.interval.as_millis(), client.failover.sleep_max.as_millis()),
        (10, 10)
    );
    assert!(!ClientSettings::default().connect.stated);
}

#[test]
fn static_groups_are_listed_by_user() {
    let site = site("hadoop.user.group.static.mapping.overrides=alice=dev, ops; bob=;");
    let groups = RmSettings::from_site(&site).unwrap().access.static_groups;
    let expected = [("alice".into(), vec!["dev".into(), "ops".into()]), ("bob".into(), vec![])];
    assert_eq!(groups, expected.into());
}
