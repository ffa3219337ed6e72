use ironwool_settings::{ClientSettings, Listener, NmSettings, RmSettings, Site};

use crate::{Folder, assert_mentions, site};

/// What each port binds and is known as: the ResourceManager's five, then the node's two.
fn listeners(site: &Site) -> [String; 7] {
    let (rm, nm) = (RmSettings::from_site(site).unwrap(), NmSettings::from_site(site).unwrap());
    [rm.client, rm.scheduler, rm.tracker, rm.admin, rm.web, nm.rpc_listener, nm.web_listener]
        .map(|Listener { bind, advertised_host }| format!("{bind} as {advertised_host}"))
}

fn machine() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

#[test]
fn with_no_configuration_everything_is_on_loopback() {
    let expected = [8032, 8030, 8031, 8033, 8088, 0, 8042];
    assert_eq!(listeners(&site("")), expected.map(|port| format!("127.0.0.1:{port} as localhost")));
    let client = ClientSettings::default();
    assert!(!client.configured);
    assert_eq!(client.resource_managers[0].client.to_string(), "localhost:8032");
}

#[test]
fn a_resource_manager_on_loopback_keeps_its_nodes_there() {
    for stated in ["hostname=127.0.0.1", "address=LocalHost:9000", "address=[::1]:9000"] {
        let site = site(&format!("yarn.resourcemanager.{stated}"));
        assert_eq!(listeners(&site)[5], "127.0.0.1:0 as localhost", "{stated}");
        assert!(ClientSettings::from_site(&site).unwrap().configured);
    }
}

#[test]
fn off_loopback_the_daemons_bind_as_apaches_do() {
    let by_hostname = listeners(&site("yarn.resourcemanager.hostname=rm"));
    assert_eq!(by_hostname[1], "rm:8030 as rm");
    assert_eq!(by_hostname[6], format!("0.0.0.0:8042 as {}", machine()));

    for stated in ["address=rm:1", "resource-tracker.address=rm:1", "hostname=0.0.0.0"] {
        let listeners = listeners(&site(&format!("yarn.resourcemanager.{stated}")));
        assert_eq!(listeners[4], format!("0.0.0.0:8088 as {}", machine()), "{stated}");
        assert_eq!(listeners[5], format!("0.0.0.0:0 as {}", machine()), "{stated}");
    }
}

#[test]
fn what_the_site_states_wins_over_loopback() {
    let listeners = listeners(&site(
        "yarn.resourcemanager.bind-host=0.0.0.0
         yarn.nodemanager.hostname=worker
         yarn.nodemanager.bind-host=::",
    ));
    assert_eq!(listeners[0], "0.0.0.0:8032 as localhost");
    assert_eq!(listeners[6], "[::]:8042 as worker");
}

#[test]
fn an_address_may_lack_its_port_or_be_a_url() {
    let listeners = listeners(&site(
        "yarn.resourcemanager.scheduler.address= rm
         yarn.resourcemanager.webapp.address=http://rm:80/",
    ));
    assert_eq!([&listeners[1], &listeners[4]], ["rm:8030 as rm", "rm:80 as rm"]);
}

#[test]
fn a_bad_address_is_reported_at_the_line_that_is_at_fault() {
    for stated in ["hostname=rm:8032", "hostname=${env.}", "address=rm:70000", "address=:8032"] {
        let key = format!("yarn.resourcemanager.{stated}");
        let folder = Folder::with(&[("yarn-site.xml", &key)]);
        let start = format!("yarn-site.xml:3: {}: ", key.split_once('=').unwrap().0);
        let site = folder.site();
        for error in [
            RmSettings::from_site(&site).unwrap_err(),
            ClientSettings::from_site(&site).unwrap_err(),
            site.effective("yarn.resourcemanager.address").unwrap_err(),
        ] {
            assert_mentions(folder.printed(&error), &[&start]);
        }
    }
}

const TWO: &str = "yarn.resourcemanager.ha.enabled=true
    yarn.resourcemanager.ha.rm-ids=rm1, rm2
    yarn.resourcemanager.hostname.rm1=one
    yarn.resourcemanager.webapp.address.rm1=one:80
    yarn.resourcemanager.address.rm2=two:1";

#[test]
fn under_high_availability_clients_and_nodes_know_every_resource_manager() {
    let site = site(TWO);
    let client = ClientSettings::from_site(&site).unwrap();
    let printed = client.resource_managers.iter().map(|rm| {
        format!("{} {} {} {}", rm.id.as_deref().unwrap(), rm.client, rm.scheduler, rm.web)
    });
    assert_eq!(
        Vec::from_iter(printed),
        ["rm1 one:8032 one:8030 one:80", "rm2 two:1 two:8030 two:8088"]
    );
    assert!(client.configured);

    let node = NmSettings::from_site(&site.with("yarn.resourcemanager.ha.id", "rm2")).unwrap();
    assert_eq!(
        Vec::from_iter(node.trackers.iter().map(|to| to.to_string())),
        ["two:8031", "one:8031"]
    );
    assert_eq!(node.rpc_listener.bind.host, "0.0.0.0");
}

#[test]
fn an_id_without_an_address_is_an_error() {
    let site = site(TWO).with("yarn.resourcemanager.ha.rm-ids", "rm1,rm3");
    let error = ClientSettings::from_site(&site).unwrap_err();
    assert_mentions(error, &["rm3 has no address", "yarn.resourcemanager.hostname.rm3"]);
}

#[test]
fn the_history_server_is_asked_only_if_it_speaks_version_one() {
    let server = |text: &str| {
        let site = site(&text.replace('~', "yarn.timeline-service."));
        ClientSettings::from_site(&site).unwrap().history_server.map(|at| at.to_string())
    };
    assert_eq!(server("~hostname=past"), None);
    assert_eq!(server("~hostname=past\n~enabled=true\n~version=1.5f").unwrap(), "past:10200");
    assert_eq!(server("~enabled=true\n~version=2.0f"), None);
    assert_eq!(
        server("~address=past:1\n~generic-application-history.enabled=true").unwrap(),
        "past:1"
    );
}
