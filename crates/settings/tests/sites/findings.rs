use ironwool_settings::{ClientSettings, NmSettings, RmSettings};

use crate::{Folder, assert_mentions};

/// What the ResourceManager and the node warn of.
fn findings(yarn_site: &str) -> [Vec<String>; 2] {
    let folder = Folder::with(&[("yarn-site.xml", yarn_site)]);
    let site = folder.site();
    [RmSettings::from_site(&site).unwrap().findings, NmSettings::from_site(&site).unwrap().findings]
        .map(|findings| findings.iter().map(|finding| folder.printed(finding)).collect())
}

#[test]
fn each_daemon_warns_of_what_is_asked_of_it_in_vain() {
    let [rm, nm] = findings(
        "yarn.resourcemanager.scheduler.monitor.enable=true
         yarn.resourcemanager.scheduler.monitor.policies=com.example.Policy
         yarn.nodemanager.numa-awareness.enabled=true
         yarn.nodemanager.aux-sercices=mapreduce_shuffle
         yarn.nodemanager.aux-services.manifest.enabled=true",
    );
    assert_eq!(
        rm,
        [
            "yarn-site.xml:4: yarn.resourcemanager.scheduler.monitor.policies: not honoured: com.example.Policy does not run"
        ]
    );
    assert_eq!(
        nm,
        [
            "yarn-site.xml:6: yarn.nodemanager.aux-sercices: ignored: Ironwool does not know this key. Did you mean yarn.nodemanager.aux-services?",
            "yarn-site.xml:7: yarn.nodemanager.aux-services.manifest.enabled: not honoured: only the services in yarn.nodemanager.aux-services run",
            "yarn-site.xml:5: yarn.nodemanager.numa-awareness.enabled: not honoured: containers are not pinned",
        ]
    );
}

#[test]
fn keys_that_ask_for_nothing_or_are_for_others_make_no_noise() {
    let found = findings(
        "dfs.replication=1
         mapreduce.framework.name=yarn
         yarn.app.mapreduce.am.resource.mb=512
         hadoop.security.authentication=SIMPLE
         yarn.federation.enabled=False
         yarn.resourcemanager.client.thread-count=8
         yarn.nodemanager.vmem-check-enabled=false
         yarn.nodemanager.localizer.address=localhost:1
         yarn.nodemanager.remote-app-log-dir=/logs
         yarn.scheduler.capacity.queue-mappings=
         yarn.scheduler.capacity.root.default.acl_application_max_priority=*",
    );
    assert_eq!(found, [[""; 0]; 2]);
}

#[test]
fn a_switch_that_is_not_a_boolean_is_named() {
    let [_, nm] = findings("yarn.nodemanager.numa-awareness.enabled=0");
    assert_mentions(&nm[0], &["yarn-site.xml:3", "\"0\" is not a boolean"]);
}

#[test]
fn what_is_unsafe_to_ignore_stops_the_daemons_that_it_concerns() {
    for (stated, stops) in [
        ("hadoop.security.saslproperties.resolver.class=org.example.Own", [true, true]),
        (
            "hadoop.security.group.mapping=org.apache.hadoop.security.LdapGroupsMapping",
            [true, true],
        ),
        ("hadoop.security.authorization=1", [true, true]),
        ("hadoop.http.filter.initializers=com.example.SignOn", [true, true]),
        ("yarn.authorization-provider=org.example.Authorizer", [true, false]),
        ("yarn.resourcemanager.scheduler.class=org.example.FairScheduler", [true, false]),
        ("yarn.nodemanager.container-executor.class=LinuxContainerExecutor", [false, true]),
        ("yarn.nodemanager.runtime.linux.type=docker", [false, true]),
    ] {
        let folder = Folder::with(&[("yarn-site.xml", stated)]);
        let site = folder.site();
        let errors = [RmSettings::from_site(&site).err(), NmSettings::from_site(&site).err()];
        assert_eq!(errors.each_ref().map(Option::is_some), stops, "{stated}");
        let (key, value) = stated.split_once('=').unwrap();
        for error in errors.iter().flatten() {
            assert_mentions(folder.printed(error), &["yarn-site.xml:3", key, value]);
        }
        assert!(ClientSettings::from_site(&site).is_ok());
    }
}

#[test]
fn racks_come_from_the_table_and_its_faults_are_findings() {
    let folder = Folder::with(&[]);
    let table = folder.write("racks", "# host rack\r\none /a\r\n\r\ntwo\t/b\r\nthree\r\n");
    let unused = folder.site().with("net.topology.table.file.name", table);
    let used = unused
        .clone()
        .with("net.topology.node.switch.mapping.impl", "org.apache.hadoop.net.TableMapping");

    let settings = RmSettings::from_site(&used).unwrap();
    assert_eq!(settings.racks, [("one".into(), "/a".into()), ("two".into(), "/b".into())].into());
    assert_mentions(folder.printed(&settings.findings[0]), &["racks:5: ignored"]);

    let missing = used.with("net.topology.table.file.name", folder.0.path().join("gone").display());
    for (site, cause) in [(unused, "ignored unless"), (missing, "cannot be read")] {
        let settings = RmSettings::from_site(&site).unwrap();
        assert!(settings.racks.is_empty());
        assert_mentions(&settings.findings[0], &[cause, "/default-rack"]);
    }
}
