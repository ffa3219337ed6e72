//! A ResourceManager among several, and its ZooKeeper.

use std::time::Duration;

use ironwool_settings::{ClientSettings, RmSettings, Site, ZooKeeperSettings};

use crate::{Folder, assert_mentions, site};

/// `192.0.2.1` is set aside for examples, so no machine has it.
fn pair() -> Site {
    site(
        "yarn.resourcemanager.ha.enabled=true
        yarn.resourcemanager.ha.rm-ids=far,near
        yarn.resourcemanager.hostname.far=192.0.2.1
        yarn.resourcemanager.hostname.near=127.0.0.1
        yarn.resourcemanager.ha.id=near
        yarn.resourcemanager.cluster-id=blue
        yarn.resourcemanager.zk-address=one:2181, two:2181",
    )
}

fn zookeeper(site: &Site) -> ZooKeeperSettings {
    RmSettings::from_site(site).unwrap().recovery.unwrap().zookeeper().unwrap().clone()
}

#[test]
fn a_resource_manager_listens_at_its_own_addresses_and_keeps_its_state_in_zookeeper() {
    let settings = RmSettings::from_site(&pair()).unwrap();
    assert_eq!(settings.admin.bind.to_string(), "127.0.0.1:8033");
    let failover = settings.failover.unwrap();
    assert_eq!(failover.election_path, "/yarn-leader-election/blue");
    assert_eq!(failover.peers["far"].to_string(), "192.0.2.1:8088");
    assert_eq!(zookeeper(&pair()).servers, "one:2181,two:2181");
}

#[test]
fn without_an_id_it_is_the_only_one_whose_address_is_on_this_machine() {
    let site = pair().with("yarn.resourcemanager.ha.id", "");
    let both_here = site.clone().with("yarn.resourcemanager.hostname.far", "127.0.0.1");
    assert_mentions(RmSettings::from_site(&both_here).unwrap_err(), &["ha.id", "2 Resource"]);
    let alone = site.with("yarn.resourcemanager.ha.rm-ids", "near");
    assert_eq!(RmSettings::from_site(&alone).unwrap().failover.unwrap().id, "near");
}

#[test]
fn what_would_make_failover_unsafe_is_refused_by_name() {
    let leveldb = "org.apache.hadoop.yarn.server.resourcemanager.recovery.LeveldbRMStateStore";
    for (key, value) in [
        ("yarn.resourcemanager.ha.id", "third"),
        ("yarn.resourcemanager.cluster-id", "a/b"),
        ("yarn.resourcemanager.recovery.enabled", "false"),
        ("yarn.resourcemanager.store.class", leveldb),
        ("yarn.resourcemanager.ha.curator-leader-elector.enabled", "true"),
        ("yarn.resourcemanager.ha.automatic-failover.embedded", "false"),
        ("yarn.resourcemanager.zk-state-store.parent-path", "rmstore"),
        ("hadoop.zk.ssl.enabled", "true"),
        ("hadoop.zk.acl", "world:anyone"),
        ("hadoop.zk.acl", "sasl:rm:rwcda,world:anyone:r"),
        ("hadoop.zk.auth", "@/no/such/file"),
    ] {
        assert_mentions(RmSettings::from_site(&pair().with(key, value)).unwrap_err(), &[key]);
    }
}

#[test]
fn znodes_are_private_wherever_there_is_a_password_and_kerberos_needs_one() {
    assert!(zookeeper(&pair()).is_open());
    let private = zookeeper(&pair().with("hadoop.zk.auth", "digest:rm:sesame"));
    assert!(!private.is_open() && private.acl[0].scheme == "auth");
    let secure = pair()
        .with("hadoop.security.authentication", "kerberos")
        .with("yarn.resourcemanager.principal", "rm/_HOST@R");
    assert_mentions(RmSettings::from_site(&secure).unwrap_err(), &["hadoop.zk.auth"]);
    assert!(zookeeper(&secure.with("hadoop.zk.acl", "world:anyone:rwcda")).is_open());
}

#[test]
fn under_https_a_standby_knows_its_peer_by_the_https_address() {
    let site =
        pair().with("yarn.http.policy", "HTTPS_ONLY").with("ssl.server.keystore.location", "/k");
    let settings = RmSettings::from_site(&site).unwrap();
    let peers = settings.failover.unwrap().peers;
    assert_eq!(Vec::from_iter(peers.values().map(|web| web.port)), [8090]);
    assert_eq!(settings.web.bind.port, 8090);
}

#[test]
fn a_secret_may_lie_in_a_file_and_is_never_printed() {
    let folder = Folder::with(&[]);
    let file = folder.write("auth", "digest:rm:sesame\n");
    let settings = zookeeper(&pair().with("hadoop.zk.auth", format!("@{file}")));
    assert_eq!(
        (settings.auth[0].0.as_str(), &settings.auth[0].1.0[..]),
        ("digest", &b"rm:sesame"[..])
    );
    let error = RmSettings::from_site(&pair().with("hadoop.zk.auth", "sesame")).unwrap_err();
    assert!(!format!("{settings:?} {error}").contains("sesame"));
}

#[test]
fn with_a_standby_peers_move_on_sooner_unless_the_site_says_otherwise() {
    let pace = |site: &Site| {
        let client = ClientSettings::from_site(site).unwrap();
        [Some(client.failover.sleep_base), client.rpc.for_heartbeats().call_timeout]
            .map(|time| time.as_ref().map(Duration::as_millis))
    };
    assert_eq!(pace(&Site::empty()), [Some(1000), Some(120_000)]);
    assert_eq!(pace(&pair()), [Some(250), Some(10_000)]);
    let stated = pair()
        .with("yarn.resourcemanager.connect.retry-interval.ms", 7)
        .with("ipc.client.rpc-timeout.ms", 0);
    assert_eq!(pace(&stated), [Some(7), None]);
}
