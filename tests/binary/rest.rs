//! Both daemons' HTTP routes, on a cluster of one node whose masters are shell commands.

mod queue_changes;
mod search;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use ironwool_nm::NodeManager;
use ironwool_rm::ResourceManager;
use ironwool_settings::{NmSettings, RmSettings, Site};
use reqwest::{Method, Response};
use serde_json::{Value, json};
use tempfile::TempDir;

const PATIENCE: Duration = Duration::from_secs(120);

struct Cluster {
    rm: ResourceManager,
    nm: NodeManager,
    http: reqwest::Client,
    folder: TempDir,
}

impl Cluster {
    async fn start(settings: &[(&str, &str)]) -> Self {
        let folder = TempDir::new().unwrap();
        let mut site = Site::empty()
            .with("hadoop.tmp.dir", folder.path().display())
            .with("yarn.nodemanager.local-dirs", folder.path().join("local").display())
            .with("yarn.nodemanager.log-dirs", folder.path().join("logs").display())
            .with("yarn.nodemanager.resource.memory-mb", 8192)
            .with("yarn.scheduler.capacity.maximum-am-resource-percent", 1)
            .with("yarn.nodemanager.address", "localhost:0")
            .with("yarn.nodemanager.webapp.address", "localhost:0");
        for service in ["", "scheduler.", "resource-tracker.", "admin.", "webapp."] {
            site.set(&format!("yarn.resourcemanager.{service}address"), "localhost:0");
        }
        settings.iter().for_each(|(key, value)| site.set(key, value));
        let rm = ResourceManager::start(RmSettings::from_site(&site).unwrap()).await.unwrap();
        site.set("yarn.resourcemanager.resource-tracker.address", &rm.addresses().tracker);
        let settings = NmSettings::from_site(&site).unwrap();
        let nm = NodeManager::start(settings, env!("CARGO_BIN_EXE_ironwool")).await.unwrap();
        nm.registered().await.unwrap();
        let http = reqwest::Client::builder().no_proxy().timeout(PATIENCE).build().unwrap();
        Self { rm, nm, http, folder }
    }

    async fn stop(self) {
        self.nm.shutdown().await;
        self.rm.shutdown().await;
    }

    /// A path that starts with a slash is the node's. Any other lies below `/ws/v1/cluster/`.
    async fn send(&self, method: Method, path: &str, body: Option<Value>) -> Response {
        let url = match path.starts_with('/') {
            true => format!("http://{}{path}", self.nm.web_address()),
            false => format!("http://{}/ws/v1/cluster/{path}", self.rm.addresses().web),
        };
        let request = self.http.request(method, url);
        body.into_iter().fold(request, |request, body| request.json(&body)).send().await.unwrap()
    }

    async fn get(&self, path: &str) -> Response {
        self.send(Method::GET, path, None).await
    }

    async fn status(&self, path: &str) -> u16 {
        self.get(path).await.status().as_u16()
    }

    async fn text(&self, path: &str) -> String {
        self.get(path).await.error_for_status().unwrap().text().await.unwrap()
    }

    async fn json(&self, path: &str) -> Value {
        serde_json::from_str(&self.text(path).await).unwrap()
    }

    async fn put(&self, path: &str, body: Value) -> (u16, Value) {
        let reply = self.send(Method::PUT, path, Some(body)).await;
        (reply.status().as_u16(), reply.json().await.unwrap())
    }

    /// Submits as alice. `fields` are added to the body.
    async fn try_submit(&self, command: &str, mut fields: Value) -> (String, Response) {
        let new = self.send(Method::POST, "apps/new-application", None).await;
        let id = new.json::<Value>().await.unwrap()["application-id"].clone();
        fields["application-id"] = id.clone();
        fields["max-app-attempts"] = json!(1);
        fields["am-container-spec"]["commands"] = json!({ "command": command });
        let reply = self.send(Method::POST, "apps?user.name=alice", Some(fields)).await;
        (id.as_str().unwrap().to_owned(), reply)
    }

    /// Gives the application's id, and its master's container once the node has that.
    async fn submit(&self, command: &str, fields: Value) -> (String, String) {
        let (id, reply) = self.try_submit(command, fields).await;
        assert_eq!(reply.status(), 202, "{:?}", reply.text().await);
        self.wait_for(&id, |app| app["launchTime"] != 0).await;
        let container = format!("{}_01_000001", id.replace("application", "container"));
        (id, container)
    }

    async fn run(&self, command: &str, fields: Value) -> (String, String) {
        let (id, container) = self.submit(command, fields).await;
        self.wait_for(&id, |app| app["finishedTime"] != 0).await;
        (id, container)
    }

    async fn wait_for(&self, id: &str, holds: impl Fn(&Value) -> bool) {
        let deadline = Instant::now() + PATIENCE;
        while let app = &self.json(&format!("apps/{id}?user.name=alice")).await["app"]
            && !holds(app)
        {
            assert!(Instant::now() < deadline, "still {app}");
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }

    /// A command that waits until the returned file is made.
    fn gate(&self) -> (String, PathBuf) {
        let file = self.folder.path().join("gate");
        (format!("until [ -e {} ]; do sleep 0.02; done", file.display()), file)
    }

    async fn names(&self, query: &str) -> Vec<String> {
        let listing = self.json(&format!("apps?{query}")).await;
        let apps = listing["apps"]["app"].as_array().into_iter().flatten();
        apps.map(|app| app["name"].as_str().unwrap().to_owned()).collect()
    }
}

#[tokio::test]
async fn a_labelled_node_counts_only_in_the_metrics_across_partitions() {
    let cluster = Cluster::start(&[
        ("yarn.node-labels.enabled", "true"),
        ("yarn.scheduler.capacity.root.accessible-node-labels.gpu.capacity", "100"),
        ("yarn.scheduler.capacity.root.default.accessible-node-labels.gpu.capacity", "100"),
    ])
    .await;
    for (path, body) in [
        ("add-node-labels?".to_owned(), Some(json!({"nodeLabelInfo": [{"name": "gpu"}]}))),
        (format!("nodes/{}/replace-labels?labels=gpu&", cluster.nm.id()), None),
    ] {
        let reply = cluster.send(Method::POST, &format!("{path}user.name=admin"), body).await;
        assert_eq!(reply.status(), 200, "{:?}", reply.text().await);
    }
    let fields = json!({"resource": {"memory": 2048}, "am-container-node-label-expression": "gpu"});
    cluster.submit("sleep 600", fields).await;

    let metrics = &cluster.json("metrics").await["clusterMetrics"];
    for (figure, value) in [
        ("/totalMB", 0),
        ("/totalVirtualCores", 0),
        ("/allocatedMB", 0),
        ("/totalClusterResourcesAcrossPartition/memory", 8192),
        ("/totalUsedResourcesAcrossPartition/memory", 2048),
        ("/totalAllocatedContainersAcrossPartition", 1),
    ] {
        assert_eq!(metrics.pointer(figure), Some(&json!(value)), "{figure} in {metrics}");
    }
    cluster.stop().await;
}

#[tokio::test]
async fn both_daemons_report_a_running_master_alike() {
    let cluster = Cluster::start(&[]).await;
    let (id, container) = cluster.submit("sleep 600", json!({"resource": {"memory": 2048}})).await;
    let node = cluster.nm.id().to_string();

    let app = &cluster.json(&format!("apps/{id}")).await["app"];
    assert_eq!((&app["user"], &app["state"]), (&json!("alice"), &json!("ACCEPTED")));
    assert_eq!((&app["masterNodeId"], &app["allocatedMB"]), (&json!(node), &json!(2048)));
    let metrics = &cluster.json("metrics").await["clusterMetrics"];
    assert_eq!((&metrics["availableMB"], &metrics["totalMB"]), (&json!(6144), &json!(8192)));
    assert_eq!((&metrics["appsPending"], &metrics["appsRunning"]), (&json!(0), &json!(1)));
    assert_eq!(cluster.json(&format!("nodes/{node}")).await["node"]["availMemoryMB"], 6144);
    assert_eq!(cluster.json("nodes/?states=running").await["nodes"]["node"][0]["id"], node);
    assert_eq!(cluster.json("nodes?states=lost,unhealthy").await, json!({"nodes": {}}));

    let attempts = cluster.json(&format!("apps/{id}/appattempts")).await;
    let attempt = &attempts["appAttempts"]["appAttempt"][0];
    assert_eq!(attempt["containerId"], container);
    let path = format!("apps/{id}/appattempts/{}", attempt["appAttemptId"].as_str().unwrap());
    assert_eq!(cluster.json(&path).await["amContainerId"], container);
    assert_eq!(
        cluster.json(&format!("{path}/containers")).await["container"]["allocatedMB"],
        "2048"
    );
    assert_eq!(cluster.json(&format!("{path}/containers/{container}")).await["nodeId"], node);

    assert_eq!(cluster.json("/ws/v1/node").await["nodeInfo"]["id"], node);
    let apps = cluster.json("/ws/v1/node/apps?user=alice&state=RUNNING").await;
    assert_eq!(apps["apps"]["app"][0]["containerids"], json!([container]));
    assert_eq!(cluster.json("/ws/v1/node/apps?user=bob").await, json!({"apps": {}}));
    let on_node = &cluster.json("/ws/v1/node/containers").await["containers"]["container"][0];
    assert_eq!(on_node["totalMemoryNeededMB"], 2048);
    assert_eq!(on_node["containerLogsLink"], app["amContainerLogs"]);
    cluster.stop().await;
}

#[tokio::test]
async fn a_listing_passes_every_filter_and_only_then_its_limit() {
    let cluster = Cluster::start(&[]).await;
    let fields = json!({"application-name": "live", "application-type": "SPARK",
        "application-tags": {"tag": ["Red", "big"]}});
    cluster.submit("sleep 600", fields).await;
    cluster.run("exit 1", json!({"application-name": "dead"})).await;
    for (query, names) in [
        ("", &["live", "dead"][..]),
        ("limit=1", &["live"]),
        ("limit=1&finalStatus=FAILED", &["dead"]),
        ("states=new,failed", &["dead"]),
        ("states=new&states=accepted", &["live"]),
        ("state=FAILED&user=alice&queue=default", &["dead"]),
        ("user=bob", &[]),
        ("applicationTypes=flink,spark", &["live"]),
        ("applicationTags=RED", &["live"]),
        ("name=dead", &["dead"]),
        ("finishedTimeBegin=1", &["dead"]),
        ("finishedTimeEnd=1", &["live"]),
        ("startedTimeEnd=1", &[]),
    ] {
        assert_eq!(cluster.names(query).await, names, "{query}");
    }
    let trimmed = &cluster.json("apps?deSelects=timeouts").await["apps"]["app"][0];
    assert!(trimmed.get("timeouts").is_none() && trimmed.get("amNodeLabelExpression").is_some());
    let counts = cluster.json("appstatistics?states=accepted,failed&applicationTypes=Spark").await;
    let item = |state, count| json!({"state": state, "type": "spark", "count": count});
    assert_eq!(counts["appStatInfo"]["statItem"], json!([item("ACCEPTED", 1), item("FAILED", 0)]));
    cluster.stop().await;
}

#[tokio::test]
async fn a_bad_request_is_refused_with_its_cause() {
    let cluster = Cluster::start(&[]).await;
    for (path, status, cause) in [
        ("apps/application_1_0001", 404, "application_1_0001"),
        ("apps/nonsense/state", 400, "nonsense"),
        ("apps?limit=-1", 400, "limit"),
        ("apps?queue=absent", 400, "absent"),
        ("apps?finalStatus=good", 400, "SUCCEEDED"),
        ("apps?startedTimeBegin=2&startedTimeEnd=1", 400, "startedTimeBegin"),
        ("apps?deSelects=name", 400, "deSelects"),
        ("appstatistics?applicationTypes=a,b", 400, "applicationTypes"),
        ("apps/application_1_0001/appattempts/appattempt_1_0002_000001", 404, "does not belong"),
        ("nodes?states=asleep", 400, "asleep"),
        ("nodes/absent:1", 404, "absent:1"),
        ("/ws/v1/node/apps?state=asleep", 400, "asleep"),
        ("/ws/v1/node/containers/container_1_0001_01_000001/logs", 404, "container_1"),
        ("/ws/v1/node/containers/container_1_0001_01_000001/logs/stdout?size=x", 400, "size"),
        ("/ironwool/v1/containers/container_1_0001_01_000001/logs/x?follow=true", 404, "no log"),
        ("/ironwool/v1/containers/container_1_0001_01_000001/logs/x?offset=-1", 400, "offset"),
    ] {
        let reply = cluster.get(path).await;
        assert_eq!(reply.status(), status, "{path}");
        let message = &reply.json::<Value>().await.unwrap()["RemoteException"]["message"];
        assert!(message.as_str().unwrap().contains(cause), "{path}: {message}");
    }
    let file = json!({"entry": [{"key": "f", "value": {"resource": "/f", "type": "TARBALL"}}]});
    for (fields, cause) in [
        (json!({"resource": {"memory": 1 << 30}}), "memory"),
        (json!({"priority": "high"}), "priority"),
        (json!({"am-container-spec": {"local-resources": file}}), "entry[0].value.type"),
    ] {
        let (_, reply) = cluster.try_submit("true", fields).await;
        assert_eq!(reply.status(), 400);
        let message = reply.text().await.unwrap();
        assert!(message.contains(cause), "{message}");
    }
    assert!(cluster.names("").await.is_empty());
    cluster.stop().await;
}

#[tokio::test]
async fn a_submission_names_the_fields_that_it_ignored() {
    let cluster = Cluster::start(&[]).await;
    let fields = json!({"am-container-spec": {"environment": {"A\r\n": "b"}}});
    let (id, reply) = cluster.try_submit("true", fields).await;
    let header = |name| reply.headers()[name].to_str().unwrap();
    assert!(header("location").ends_with(&format!("/ws/v1/cluster/apps/{id}")));
    assert!(header("warning").contains("am-container-spec.environment.A%0D%0A"));
    cluster.stop().await;
}

#[tokio::test]
async fn a_site_can_turn_submission_off() {
    let cluster = Cluster::start(&[("yarn.webapp.enable-rest-app-submissions", "false")]).await;
    let body = json!({"application-id": "application_1_0001"});
    assert_eq!(cluster.send(Method::POST, "apps/new-application", None).await.status(), 403);
    assert_eq!(cluster.send(Method::POST, "apps", Some(body)).await.status(), 403);
    cluster.stop().await;
}

const GUARDED: [(&str, &str); 8] = [
    ("yarn.acl.enable", "true"),
    ("yarn.admin.acl", "admin"),
    ("yarn.cluster.max-application-priority", "10"),
    ("yarn.scheduler.capacity.root.acl_administer_queue", "admin"),
    ("yarn.scheduler.capacity.root.queues", "default,other"),
    ("yarn.scheduler.capacity.root.default.capacity", "50"),
    ("yarn.scheduler.capacity.root.other.capacity", "50"),
    ("hadoop.user.group.static.mapping.overrides", "carol=ops"),
];

#[tokio::test]
async fn the_owner_can_change_and_kill_an_application_and_a_stranger_cannot() {
    let cluster = Cluster::start(&GUARDED).await;
    let (id, _) = cluster.submit("sleep 600", json!({})).await;
    let path = |what: &str, user: &str| format!("apps/{id}/{what}?user.name={user}");
    assert_eq!(cluster.put(&path("state", "alice"), json!({"state": "FINISHED"})).await.0, 400);

    let expiry = "2090-01-01T00:00:00.000+0000";
    let timeout = json!({"timeout": {"type": "LIFETIME", "expiryTime": expiry}});
    for (what, body, pointer, outcome) in [
        ("priority", json!({"priority": 30}), "/priority", json!(10)),
        ("queue", json!({"queue": "other"}), "/queue", json!("root.other")),
        ("timeout", timeout, "/timeout/expiryTime", json!(expiry)),
        ("state", json!({"state": "KILLED", "diagnostics": "enough"}), "/state", json!("KILLED")),
    ] {
        assert_eq!(cluster.put(&path(what, "bob"), body.clone()).await.0, 403, "{what}");
        let (status, reply) = cluster.put(&path(what, "alice"), body).await;
        assert_eq!((status, reply.pointer(pointer)), (200, Some(&outcome)), "{what}");
        let read = path(&what.replace("timeout", "timeouts/lifetime"), "bob");
        assert_eq!(cluster.json(&read).await.pointer(pointer), Some(&outcome), "{what}");
    }
    let for_bob = &cluster.json(&format!("apps/{id}?user.name=bob")).await["app"];
    assert!(for_bob["diagnostics"].as_str().unwrap().ends_with("enough"));
    assert!(for_bob["startedTime"] == 0 && for_bob.get("amContainerLogs").is_none());

    let access = "queues/other/access?user=bob&queue-acl-type";
    assert_eq!(cluster.status(&format!("{access}=SUBMIT_APPLICATIONS&user.name=bob")).await, 403);
    for (right, allowed) in [("SUBMIT_APPLICATIONS", "true"), ("ADMINISTER_QUEUE", "false")] {
        let answer = cluster.json(&format!("{access}={right}&user.name=admin")).await;
        assert_eq!(answer["allowed"], allowed);
    }
    cluster.stop().await;
}

#[tokio::test]
async fn the_owner_can_signal_a_container_and_a_stranger_cannot() {
    let cluster = Cluster::start(&GUARDED).await;
    let ready = cluster.folder.path().join("ready");
    let command = format!("trap 'exit 7' TERM; touch {}; sleep 600 & wait", ready.display());
    let (id, container) = cluster.submit(&command, json!({})).await;
    cluster.wait_for(&id, |_| ready.exists()).await;
    for (path, status) in [
        (format!("{container}/signal/FORCEFUL_SHUTDOWN?user.name=bob"), 403),
        (format!("{container}/signal/HANG_UP?user.name=alice"), 400),
        ("nonsense/signal/FORCEFUL_SHUTDOWN?user.name=alice".to_owned(), 400),
        (format!("{container}/signal/graceful_shutdown?user.name=alice"), 200),
    ] {
        let reply = cluster.send(Method::POST, &format!("containers/{path}"), None).await;
        assert_eq!(reply.status(), status, "{path}");
    }
    cluster.wait_for(&id, |app| app["diagnostics"].to_string().contains("exitCode: 7")).await;
    cluster.stop().await;
}

#[tokio::test]
async fn the_page_by_which_tools_find_the_active_resourcemanager_counts_its_nodes() {
    let cluster = Cluster::start(&[]).await;
    let url = format!("http://{}/cluster", cluster.rm.addresses().web);
    let reply = cluster.http.get(url).send().await.unwrap();
    assert_eq!(reply.status(), 200);
    assert!(reply.text().await.unwrap().contains("Nodes</a>: 1 active"));
    cluster.stop().await;
}

#[tokio::test]
async fn logs_are_for_the_owner_the_viewers_and_administrators_during_the_run_and_after() {
    let cluster = Cluster::start(&GUARDED).await;
    let (wait, gate) = cluster.gate();
    let acls = json!({"application-acls": {"entry": {"key": "VIEW_APP", "value": " ops"}}});
    let command = format!("echo private > <LOG_DIR>/stdout; {wait}");
    let (id, container) = cluster.submit(&command, json!({ "am-container-spec": acls })).await;
    let own_route = format!("/ironwool/v1/containers/{container}/logs/stdout");
    let mut stream = cluster.get(&format!("{own_route}?follow=true&user.name=alice")).await;
    stream.chunk().await.unwrap();

    let check = async || {
        for path in [
            format!("{own_route}?follow=true&"),
            format!("{own_route}?"),
            format!("/ironwool/v1/applications/{id}/containers?"),
            format!("/ws/v1/node/containers/{container}/logs?"),
            format!("/ws/v1/node/containerlogs/{container}/stdout?"),
            format!("/node/containerlogs/{container}/bob?"),
            format!("/node/containerlogs/{container}/bob/stdout?"),
        ] {
            for (user, status) in
                [("alice", 200), ("carol", 200), ("admin", 200), ("bob", 403), ("", 403)]
            {
                let path = format!("{path}user.name={user}");
                assert_eq!(cluster.status(&path).await, status, "{path}");
            }
        }
    };
    check().await;
    let for_bob = cluster.json(&format!("/ws/v1/node/containers/{container}?user.name=bob")).await;
    assert!(for_bob["container"].get("containerLogFiles").is_none());
    std::fs::write(gate, "").unwrap();
    cluster.wait_for(&id, |app| app["finishedTime"] != 0).await;
    check().await;
    cluster.stop().await;
}

#[tokio::test]
async fn a_followed_log_streams_while_its_container_runs_and_ends_with_it() {
    let cluster = Cluster::start(&[]).await;
    let (wait, gate) = cluster.gate();
    let command = format!("exec > <LOG_DIR>/stdout; echo first; {wait}; seq 200000");
    let (_, container) = cluster.submit(&command, json!({})).await;
    let path = |file| format!("/ironwool/v1/containers/{container}/logs/{file}?follow=true");
    let never_written = cluster.get(&path("absent")).await;
    let mut stream = cluster.get(&path("stdout")).await;
    assert_eq!(stream.chunk().await.unwrap().unwrap(), "first\n");

    std::fs::write(gate, "").unwrap();
    let numbers = String::from_iter((1..=200_000).map(|number| format!("{number}\n")));
    assert!(stream.text().await.unwrap() == numbers);
    assert_eq!(never_written.error_for_status().unwrap().text().await.unwrap(), "");
    assert!(cluster.text(&(path("stdout") + "&offset=6")).await == numbers);
    cluster.stop().await;
}

#[tokio::test]
async fn a_finished_containers_log_is_framed_for_programs_and_escaped_for_browsers() {
    let cluster = Cluster::start(&[]).await;
    let command = "cd <LOG_DIR>; printf '<b>bold</b>' | tee '<i> #' > stdout";
    let (id, container) = cluster.run(command, json!({})).await;
    let listed = cluster.json(&format!("/ironwool/v1/applications/{id}/containers")).await;
    assert_eq!(listed, json!({ "containers": [container] }));

    let framed = format!("/ws/v1/node/containers/{container}/logs/stdout");
    for (query, content) in [("", "<b>bold</b>"), ("?size=3", "<b>"), ("?size=-4", "</b>")] {
        let text = cluster.text(&format!("{framed}{query}")).await;
        assert!(text.starts_with(&format!("Container: {container} on {}\n", cluster.nm.id())));
        let rest = format!("LogLength:11\nLogContents:\n{content}End of LogType:stdout.\n");
        assert!(text.ends_with(&format!("{rest}{}\n\n", "*".repeat(71))), "{text}");
    }

    let pages = format!("/node/containerlogs/{container}/alice");
    let (index, link) = (cluster.text(&pages).await, format!("{pages}/%3Ci%3E%20%23/?start=-4096"));
    assert!(index.contains(&format!("<a href=\"{link}\">&lt;i&gt; # : Total file")), "{index}");
    assert!(cluster.text(&link).await.contains("<pre>&lt;b&gt;bold&lt;/b&gt;</pre>"));
    assert!(
        cluster.text(&format!("{pages}/stdout?start=3&end=-4")).await.contains("<pre>bold</pre>")
    );
    let absent = cluster.get(&format!("{pages}/%3Cscript%3E")).await.text().await.unwrap();
    assert!(absent.contains("&lt;script&gt;") && !absent.contains("<script>"));
    cluster.stop().await;
}

#[tokio::test]
async fn links_and_pipes_in_a_log_folder_are_not_served() {
    let cluster = Cluster::start(&[]).await;
    let secret = cluster.folder.path().join("secret");
    std::fs::write(&secret, "secret").unwrap();
    let command =
        format!("cd <LOG_DIR> && ln -s {} link && mkfifo pipe && echo > made", secret.display());
    let (_, container) = cluster.run(&command, json!({})).await;
    let listing = cluster.text(&format!("/ws/v1/node/containers/{container}/logs")).await;
    assert!(listing.contains("made") && !listing.contains("link") && !listing.contains("pipe"));
    for file in ["link", "pipe", "..%2F..%2F..%2Fsecret"] {
        for path in [
            format!("/ws/v1/node/containers/{container}/logs/{file}"),
            format!("/node/containerlogs/{container}/alice/{file}"),
            format!("/ironwool/v1/containers/{container}/logs/{file}"),
        ] {
            assert_eq!(cluster.status(&path).await, 404, "{path}");
        }
    }
    cluster.stop().await;
}
