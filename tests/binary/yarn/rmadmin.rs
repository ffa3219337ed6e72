//! `rmadmin` with one ResourceManager. `compat/scenarios/standby.py` has it with two.

use super::Cluster;

#[test]
fn only_an_administrator_is_served_even_where_other_acls_are_off() {
    Cluster::start(&[("yarn.admin.acl", "alice")]).run("rmadmin -refreshQueues").succeeded();
    let refused = Cluster::start(&[("yarn.admin.acl", "bob")]).run("rmadmin -refreshQueues");
    refused.failed(255, &["alice may not call refreshQueues", "yarn.admin.acl"]);
}

#[test]
fn what_cannot_be_done_is_named_and_ends_as_apaches_command_does() {
    let cluster = Cluster::start(&[]);
    let alone = cluster.run("rmadmin -getServiceState rm1").failed(255, &["ha.enabled"]);
    assert_eq!(alone, "Cannot run -getServiceState when ResourceManager HA is not enabled\n");
    cluster.run("rmadmin -refreshNodes -subClusterId a").failed(255, &["no federation"]);
    cluster.run("rmadmin -refreshNodes -g 5").failed(255, &["--client", "--server"]);
    cluster.run("rmadmin -refreshNodes -g -2 -server").failed(255, &["-2"]);
    cluster.run("rmadmin -transitionToActive").failed(255, &["<ID>"]);
    cluster.run("rmadmin -refreshQueues now").failed(255, &["rmadmin -help"]);

    let pair = "-D yarn.resourcemanager.ha.enabled=true -D yarn.resourcemanager.ha.rm-ids=rm1,rm2";
    let run = |words: &str| cluster.run(&format!("rmadmin {pair} {words}"));
    run("-checkHealth rm3").failed(255, &["rm3 is not among", "rm1, rm2"]);
    run("-transitionToStandby rm1").failed(255, &["automatic", "--forcemanual"]);
    run("-transitionToStandby --forcemanual rm1").failed(255, &["nothing was changed"]);
}
