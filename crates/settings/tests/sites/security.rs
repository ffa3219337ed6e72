//! Kerberos, and the protection of RPC.

use ironwool_kerberos::Protection::{Integrity, Privacy};
use ironwool_model::Acl;
use ironwool_settings::{NmSettings, RmSettings, SecuritySettings, Site};

use crate::{assert_mentions, site};

fn secure() -> Site {
    site(
        "hadoop.security.authentication=KERBEROS
         hadoop.security.authorization=true
         yarn.resourcemanager.principal=rm/_HOST@R
         yarn.nodemanager.principal=nm/_HOST@R",
    )
}

#[test]
fn protection_is_a_list_by_preference() {
    let site = site("hadoop.rpc.protection=PRIVACY, integrity");
    assert_eq!(SecuritySettings::from_site(&site).unwrap().protection, [Privacy, Integrity]);
}

#[test]
fn only_without_kerberos_is_a_principal_of_any_realm_its_first_component() {
    let user =
        |site| SecuritySettings::from_site(&site).unwrap().rules.short_name_in("a/b@ELSE", "R");
    assert_eq!(user(Site::empty()).as_deref(), Ok("a"));
    assert!(user(secure()).is_err());
}

#[test]
fn a_wrong_or_missing_value_stops_its_daemon_by_name() {
    for (key, value) in [
        ("hadoop.security.authentication", "token"),
        ("hadoop.rpc.protection", "privacy,secrecy"),
        ("hadoop.rpc.protection", ","),
        ("hadoop.security.auth_to_local", "RULE:[1:$2]"),
        ("yarn.resourcemanager.principal", ""),
        ("yarn.resourcemanager.principal", "yarn@R"),
    ] {
        assert_mentions(RmSettings::from_site(&secure().with(key, value)).unwrap_err(), &[key]);
    }
    let key = "yarn.nodemanager.principal";
    assert_mentions(NmSettings::from_site(&secure().with(key, "")).unwrap_err(), &[key]);
}

#[test]
fn a_tracker_port_that_takes_any_ticket_is_warned_of() {
    let is_open = |site| {
        let findings = RmSettings::from_site(&site).unwrap().findings;
        findings.iter().any(|finding| finding.message.contains("may join as a node"))
    };
    assert!(!is_open(secure()) && !is_open(Site::empty()));
    assert!(is_open(secure().with("hadoop.security.authorization", "false")));
    assert!(is_open(secure().with("yarn.nodemanager.principal", "")));
}

#[test]
fn the_resource_managers_own_lists_of_proxy_users_replace_the_common_ones_there_alone() {
    let site = site(
        "hadoop.proxyuser.livy.users=alice,bob
         hadoop.proxyuser.livy.groups=staff
         hadoop.proxyuser.livy.hosts=*
         yarn.resourcemanager.proxyuser.livy.users=alice
         yarn.resourcemanager.proxyuser.livy.groups=
         yarn.resourcemanager.proxyuser.livy.hosts=127.0.0.2
         yarn.resourcemanager.proxyuser.oozie.users=carol",
    );
    let (rm, nm) = (RmSettings::from_site(&site).unwrap(), NmSettings::from_site(&site).unwrap());
    let (of_rm, of_nm) = (&rm.access.proxy_users, &nm.access.proxy_users);
    assert_eq!(of_rm["livy"].users, Acl::parse("alice"));
    assert_eq!(of_rm["oozie"].users, Acl::parse("carol"));
    assert_eq!(of_nm["livy"].users, Acl::parse("alice,bob staff"));
    assert!(of_nm.get("oozie").is_none_or(|rights| rights.users == Acl::parse("")));
    let from_here = |hosts: &ironwool_settings::HostList| hosts.has_address([127, 0, 0, 1].into());
    assert!(!from_here(&of_rm["livy"].hosts) && from_here(&of_nm["livy"].hosts));
}

#[test]
fn a_protection_that_is_lacking_is_refused_or_named() {
    let key = "yarn.resourcemanager.configuration.provider-class";
    let on_hdfs = "org.apache.hadoop.yarn.FileSystemBasedConfigurationProvider";
    assert_mentions(RmSettings::from_site(&secure().with(key, on_hdfs)).unwrap_err(), &[key]);
    let key = "yarn.nodemanager.runtime.linux.sandbox-mode";
    assert_mentions(NmSettings::from_site(&secure().with(key, "enforcing")).unwrap_err(), &[key]);
    NmSettings::from_site(&secure().with(key, "disabled")).unwrap();
    let key = "hadoop.http.header.Strict-Transport-Security";
    let findings = RmSettings::from_site(&secure().with(key, "max-age=60")).unwrap().findings;
    assert!(findings.iter().any(|finding| finding.to_string().contains(key)), "{findings:?}");
}

#[test]
fn a_ticket_that_any_server_could_pass_on_is_warned_of() {
    let is_open = |site| {
        let findings = RmSettings::from_site(&site).unwrap().findings;
        findings.iter().any(|finding| finding.message.contains("ResourceManager's ticket"))
    };
    let protected = |levels| secure().with("hadoop.rpc.protection", levels);
    assert!(is_open(protected("privacy,authentication")) && !is_open(protected("integrity")));
    let narrowed =
        protected("authentication").with("dfs.namenode.kerberos.principal.pattern", "nn/*@R");
    assert!(!is_open(narrowed));
}
