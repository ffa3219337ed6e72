//! `scheduler-conf`: who may change the queues, and what is kept.

use serde_json::{Value, json};

use super::*;

const STORE: &str = "yarn.scheduler.configuration.store.class";

fn queue(path: &str, key: &str, value: &str) -> Value {
    json!({"queue-name": path, "params": {"entry": {"key": key, "value": value}}})
}

fn adding_extra() -> Value {
    json!({
        "add-queue": queue("root.extra", "capacity", "30"),
        "update-queue": [queue("root.default", "capacity", "70")],
    })
}

impl Cluster {
    async fn change_queues(&self, user: &str, changes: Value) -> (u16, String) {
        let path = format!("scheduler-conf?user.name={user}");
        let reply = self.send(Method::PUT, &path, Some(changes)).await;
        (reply.status().as_u16(), reply.text().await.unwrap())
    }

    /// The root's children, and the version of the settings.
    async fn queues(&self) -> String {
        let tree = self.json("scheduler").await;
        let queues = tree["scheduler"]["schedulerInfo"]["queues"]["queue"].as_array().unwrap();
        let names = queues.iter().map(|queue| queue["queueName"].as_str().unwrap());
        let version = self.json("scheduler-conf/version?user.name=admin").await;
        format!("{} v{}", Vec::from_iter(names).join(","), version["versionID"].as_str().unwrap())
    }
}

#[tokio::test]
async fn changes_outlive_a_restart_unless_the_store_is_memory() {
    for (store, after_restart) in [("leveldb", "default,extra v2"), ("memory", "default v1")] {
        let state = TempDir::new().unwrap();
        let site = [(STORE, store), ("hadoop.tmp.dir", state.path().to_str().unwrap())];
        let cluster = Cluster::start(&site).await;
        assert_eq!(cluster.change_queues("admin", adding_extra()).await.0, 200);
        assert_eq!(cluster.queues().await, "default,extra v2");
        cluster.stop().await;

        let cluster = Cluster::start(&site).await;
        assert_eq!(cluster.queues().await, after_restart);
        cluster.stop().await;
    }
}

#[tokio::test]
async fn a_change_that_cannot_be_made_whole_changes_nothing() {
    let cluster = Cluster::start(&[(STORE, "fs")]).await;
    assert_eq!(cluster.change_queues("admin", adding_extra()).await.0, 200);
    cluster.submit("sleep 600", json!({"queue": "extra"})).await;
    let settings = cluster.json("scheduler-conf").await;

    let removal = json!({"remove-queue": "root.extra", "update-queue": queue("root.default", "capacity", "100")});
    for (changes, cause) in [
        (json!({"update-queue": queue("root.extra", "capacity", "31")}), "101"),
        (json!({"update-queue": queue("root.extra", "user-limit-factor", "many")}), "many"),
        (json!({"update-queues": queue("root.extra", "state", "STOPPED")}), "update-queues"),
        (removal, "root.extra"),
    ] {
        let check = cluster.send(
            Method::POST,
            "scheduler-conf/validate?user.name=admin",
            Some(changes.clone()),
        );
        assert_eq!(check.await.status(), 400);
        let (status, text) = cluster.change_queues("admin", changes).await;
        assert!(status == 400 && text.contains(cause), "{status} {text}");
    }
    assert_eq!(cluster.json("scheduler-conf").await, settings);
    assert_eq!(cluster.queues().await, "default,extra v2");

    let stray = json!({"update-queue": queue("root.absent", "capacity", "5")});
    let (status, text) = cluster.change_queues("admin", stray).await;
    assert!(status == 200 && text.contains("there is no queue root.absent"), "{text}");
    cluster.stop().await;
}

#[tokio::test]
async fn a_queues_administrator_may_change_it_only_where_the_policy_says_so() {
    let package = "org.apache.hadoop.yarn.server.resourcemanager.scheduler";
    let default = format!("{package}.DefaultConfigurationMutationACLPolicy");
    let lenient = format!("{package}.capacity.conf.QueueAdminConfigurationMutationACLPolicy");
    for (policy, status_for_own) in [(default, 403), (lenient, 200)] {
        let cluster = Cluster::start(&[
            (STORE, "memory"),
            ("yarn.scheduler.configuration.mutation.acl-policy.class", &policy),
            ("yarn.admin.acl", "admin"),
            ("yarn.scheduler.capacity.root.acl_administer_queue", " "),
            ("yarn.scheduler.capacity.root.default.acl_administer_queue", "carol"),
        ])
        .await;
        let own = json!({"add-queue": queue("root.default.etl", "capacity", "100")});
        let key = "yarn.scheduler.capacity.maximum-applications";
        let global = json!({"global-updates": [{"entry": [{"key": key, "value": 5}]}]});
        let above = json!({"update-queue": queue("root", "acl_administer_queue", "carol")});
        for foreign in [adding_extra(), global, above] {
            assert_eq!(cluster.change_queues("carol", foreign).await.0, 403);
        }
        assert_eq!(cluster.change_queues("bob", own.clone()).await.0, 403);
        assert_eq!(cluster.change_queues("carol", own).await.0, status_for_own);
        assert_eq!(cluster.status("scheduler-conf?user.name=carol").await, 401);
        cluster.stop().await;
    }
}

#[tokio::test]
async fn no_page_and_no_nameless_caller_can_format_the_queues() {
    let cluster = Cluster::start(&[(STORE, "memory")]).await;
    let limit = json!({"update-queue": queue("root.default", "maximum-applications", "777")});
    assert_eq!(cluster.change_queues("admin", limit).await.0, 200);
    let path = "scheduler-conf/format?user.name=admin";
    let url = format!("http://{}/ws/v1/cluster/{path}", cluster.rm.addresses().web);
    let browser = cluster.http.get(&url).header("user-agent", "Mozilla/5.0");
    assert_eq!(browser.send().await.unwrap().status(), 403);
    assert_eq!(cluster.send(Method::HEAD, path, None).await.status(), 403);
    assert_eq!(cluster.status("scheduler-conf/format").await, 403);
    assert!(cluster.text("scheduler-conf").await.contains("777"));

    assert_eq!(cluster.status(path).await, 200);
    assert!(!cluster.text("scheduler-conf").await.contains("777"));
    assert_eq!(cluster.queues().await, "default v3");
    cluster.stop().await;
}

#[tokio::test]
async fn a_site_whose_queues_cannot_be_changed_or_kept_is_told_which_key_decides() {
    let cluster = Cluster::start(&[]).await;
    let (status, text) = cluster.change_queues("admin", adding_extra()).await;
    assert!(status == 400 && text.contains(STORE), "{text}");
    cluster.stop().await;

    let site = Site::empty().with(STORE, "zk").with("yarn.resourcemanager.recovery.enabled", false);
    let error = RmSettings::from_site(&site).unwrap_err().to_string();
    assert!(error.contains(STORE) && error.contains("recovery must be on"), "{error}");
}

#[tokio::test]
async fn the_command_checks_changes_and_prints_the_queues() {
    let cluster = Cluster::start(&[(STORE, "memory")]).await;
    let web = format!("yarn.resourcemanager.webapp.address={}", cluster.rm.addresses().web);
    let run = async |words: &[&str]| {
        let mut command = tokio::process::Command::new(env!("CARGO_BIN_EXE_ironwool"));
        command.env_clear().env("HADOOP_USER_NAME", "admin");
        let done = command.args(["schedulerconf", "-D", &web]).args(words).output().await.unwrap();
        (
            done.status.code().unwrap(),
            String::from_utf8([done.stdout, done.stderr].concat()).unwrap(),
        )
    };
    let change = [
        "-add",
        r"root.extra:capacity=30,acl_submit_applications=a\,b",
        "-update",
        "root.default:capacity=70",
    ];
    let (code, said) = run(&change[..2]).await;
    assert!(code == 255 && said.contains("The queues stay as they were"), "{said}");
    assert_eq!(
        run(&[&change[..], &["-validate"]].concat()).await,
        (0, "The change is valid.\n".into())
    );
    assert_eq!(cluster.queues().await, "default v1");
    assert_eq!(run(&change).await, (0, "Configuration changed successfully.\n".into()));
    assert!(run(&["-getconf"]).await.1.contains("<value>a,b</value>"));
    assert_eq!(run(&["-format"]).await.0, 0);
    assert_eq!(cluster.queues().await, "default v3");
    assert_eq!(run(&["-add", "root.x:capacity"]).await.0, 255);
    cluster.stop().await;
}
