//! The lists of administrators, services, proxy users and groups, and their refreshes.

use ironwool_hadoop_rpc::Client;
use ironwool_wire::ApplicationClient;

use super::*;

#[tokio::test]
async fn a_refresh_makes_a_new_administrator_of_the_cluster_and_its_applications() {
    let mut cluster = Cluster::start(&[]).await;
    let (id, _) = cluster.start_job().await;
    cluster.rewrite("yarn.admin.acl", " guests");
    assert_refused(cluster.admin("bob").refresh_admin_acls().await, "yarn.admin.acl");
    assert_refused(cluster.client("bob").kill(id, None).await, "lacks MODIFY_APP");

    cluster.admin("admin").refresh_admin_acls().await.unwrap();
    assert_refused(cluster.admin("admin").refresh_queues().await, "yarn.admin.acl");
    cluster.client("bob").kill(id, None).await.unwrap();
    cluster.stop().await;
}

#[tokio::test]
async fn a_refresh_of_groups_takes_effect_at_once_and_a_bad_file_changes_nothing() {
    let mut cluster = Cluster::start(&[]).await;
    let (admin, key) = (cluster.admin("admin"), "hadoop.user.group.static.mapping.overrides");
    cluster.rewrite(key, "bob=ops=dev");
    assert_refused(admin.refresh_groups().await, "Nothing was changed");
    assert_eq!(admin.groups("bob").await.unwrap(), ["guests"]);
    cluster.rewrite(key, "bob=ops,dev");
    admin.refresh_groups().await.unwrap();
    assert_eq!(admin.groups("bob").await.unwrap(), ["ops", "dev"]);
    assert_refused(admin.refresh_service_acls().await, "hadoop.security.authorization is off");
    cluster.stop().await;
}

#[tokio::test]
async fn the_policy_file_decides_who_may_use_a_service_also_on_an_open_connection() {
    let cluster = Cluster::start(&[("hadoop.security.authorization", "true")]).await;
    let (admin, bob) = (cluster.admin("admin"), cluster.client("bob"));
    for (list, value, is_served) in [
        ("acl", "alice staff", false),
        ("acl", " guests", true),
        ("acl.blocked", "bob", false),
        ("hosts", "192.0.2.0/24", false),
        ("hosts", "localhost", true),
        ("hosts.blocked", "127.0.0.0/8,::1", false),
    ] {
        let key = format!("security.applicationclient.protocol.{list}");
        write_site(&cluster.folder.path().join("hadoop-policy.xml"), [(&key, value)]).unwrap();
        admin.refresh_service_acls().await.unwrap();
        match is_served {
            true => drop(bob.metrics().await.unwrap()),
            false => assert_refused(bob.metrics().await, &key),
        }
    }
    cluster.stop().await;
}

#[tokio::test]
async fn a_proxy_user_acts_only_for_the_listed_users_and_from_the_listed_hosts() {
    let mut cluster = Cluster::start(&[("hadoop.proxyuser.livy.groups", "staff")]).await;
    let address = cluster.rm.addresses().client.to_string();
    let act = async |proxy: &str, user: &str| {
        let client = Client::builder([address.clone()], user).real_user(proxy).build();
        ApplicationClient::new(client).cluster_metrics(()).await
    };
    assert_refused(act("livy", "alice").await, "Unauthorized connection for super-user: livy");

    cluster.rewrite("hadoop.proxyuser.livy.hosts", "localhost");
    cluster.admin("admin").refresh_proxy_users().await.unwrap();
    act("livy", "alice").await.unwrap();
    assert_refused(act("livy", "bob").await, "User: livy is not allowed to impersonate bob");
    assert_refused(act("bob", "alice").await, "User: bob is not allowed to impersonate alice");
    cluster.stop().await;
}

#[test]
fn a_site_that_names_a_check_that_is_lacking_does_not_start() {
    for (key, class) in [
        ("hadoop.security.group.mapping", "org.apache.hadoop.security.LdapGroupsMapping"),
        ("hadoop.security.impersonation.provider.class", "org.example.Impersonation"),
        (
            "yarn.authorization-provider",
            "org.apache.ranger.authorization.yarn.RangerYarnAuthorizer",
        ),
    ] {
        assert_refused(RmSettings::from_site(&Site::empty().with(key, class)), key);
    }
}
