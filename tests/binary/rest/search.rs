//! Long lists, searches and events.

use serde_json::{Value, json};

use super::*;

/// No master fits the queue `narrow`, so its applications wait.
const NARROW: [(&str, &str); 6] = [
    ("yarn.scheduler.capacity.root.queues", "default,narrow"),
    ("yarn.scheduler.capacity.root.default.capacity", "99"),
    ("yarn.scheduler.capacity.root.narrow.capacity", "1"),
    ("yarn.scheduler.capacity.root.narrow.maximum-capacity", "1"),
    ("yarn.scheduler.capacity.root.narrow.maximum-applications", "5000"),
    ("yarn.resourcemanager.recovery.enabled", "false"),
];

impl Cluster {
    async fn get_own(&self, path: &str) -> Response {
        let url = format!("http://{}/ironwool/v1/{path}", self.rm.addresses().web);
        self.http.get(url).send().await.unwrap()
    }

    async fn own(&self, path: &str) -> Value {
        self.get_own(path).await.error_for_status().unwrap().json().await.unwrap()
    }

    async fn found(&self, query: &str) -> Vec<String> {
        let page = self.own(&format!("applications?{query}")).await;
        let rows = page["applications"].as_array().unwrap().iter();
        rows.map(|row| row["name"].as_str().unwrap().to_owned()).collect()
    }

    async fn submit_to_wait(&self, name: &str) -> String {
        let fields =
            json!({"application-name": name, "queue": "narrow", "resource": {"memory": 1024}});
        let (id, reply) = self.try_submit("true", fields).await;
        assert_eq!(reply.status(), 202, "{:?}", reply.text().await);
        id
    }

    async fn kill(&self, id: &str) {
        let kill = json!({"state": "KILLED"});
        assert_eq!(self.put(&format!("apps/{id}/state?user.name=alice"), kill).await.0, 200);
    }
}

#[tokio::test]
async fn lists_and_searches_are_whole_and_in_order_across_many_turns() {
    let cluster = Cluster::start(&NARROW).await;
    // More than one turn looks at, and in another order by name than by id.
    let names = Vec::from_iter((0..1100).map(|number| format!("Job-{:04}", number * 7 % 1100)));
    let mut last = String::new();
    for name in &names {
        last = cluster.submit_to_wait(name).await;
    }
    cluster.kill(&last).await;

    assert_eq!(cluster.names("").await, names);
    assert_eq!(cluster.names("limit=100").await, names[..100]);
    assert_eq!(cluster.names("finalStatus=KILLED").await, names[1099..]);
    let url = format!("http://{}/ws/v1/cluster/apps", cluster.rm.addresses().web);
    let xml = cluster.http.get(url).header("accept", "application/xml").send().await.unwrap();
    let xml = xml.text().await.unwrap();
    assert!(xml.matches("<name>Job-").count() == 1100 && xml.ends_with("</app></apps>"));

    assert_eq!(cluster.found("limit=2").await, ["Job-1093", "Job-1086"]);
    assert_eq!(
        cluster.found("sort=name&order=asc&offset=1050&limit=2").await,
        ["Job-1050", "Job-1051"]
    );
    assert_eq!(cluster.found("sort=name&offset=1099").await, ["Job-0000"]);
    assert_eq!(cluster.found("sort=state&limit=1").await, ["Job-1093"]);
    assert_eq!(cluster.found("search=ALICE+job-0777&queue=root").await, ["Job-0777"]);
    assert_eq!(cluster.found(&format!("search={last}")).await, ["Job-1093"]);
    for query in ["user=bob", "queue=default", "type=x", "tag=x", "offset=18446744073709551615"] {
        assert_eq!(cluster.found(query).await, [""; 0], "{query}");
    }
    let page = cluster.own("applications?search=job-109&states=killed&limit=0").await;
    let states = json!({"ACCEPTED": 9, "RUNNING": 0, "FINISHED": 0, "FAILED": 0, "KILLED": 1});
    assert_eq!(
        page,
        json!({
            "total": 1100, "matched": 1, "offset": 0, "applications": [],
            "states": states, "outcomes": {"ACCEPTED": 9, "KILLED": 1},
        })
    );
    let counted = cluster.json("appstatistics?states=accepted").await;
    assert_eq!(counted["appStatInfo"]["statItem"][0]["count"], 1099);
    for bad in ["sort=size", "order=up", "limit=1001", "offset=-1", "states=x"] {
        assert_eq!(cluster.get_own(&format!("applications?{bad}")).await.status(), 400, "{bad}");
    }
    cluster.stop().await;
}

#[tokio::test]
async fn why_an_application_waits_is_told_to_those_who_may_view_it() {
    let acls = [
        ("yarn.acl.enable", "true"),
        ("yarn.admin.acl", "admin"),
        ("yarn.scheduler.capacity.root.acl_administer_queue", " "),
    ];
    let cluster = Cluster::start(&[&NARROW[..], &acls].concat()).await;
    let (id, ended) = (cluster.submit_to_wait("first").await, cluster.submit_to_wait("gone").await);
    cluster.kill(&ended).await;

    let why = cluster.own(&format!("applications/{id}/why?user.name=alice")).await;
    assert_eq!(why["reasons"][0]["request"]["size"]["memory-mb"], 1024, "{why}");
    let waiting = cluster.own("waiting?user.name=alice").await;
    assert_eq!((&waiting["matched"], &waiting["applications"][0]["why"]), (&json!(1), &why));
    let app = cluster.json(&format!("apps/{id}?user.name=alice")).await;
    assert_eq!(app["app"]["resourceRequests"][0]["capability"]["memory"], 1024);

    let row = &cluster.own("waiting?user.name=bob").await["applications"][0];
    assert_eq!(row["application"]["name"], "first");
    assert!(row["why"].is_null() && row["application"]["diagnostics"].is_null(), "{row}");
    assert_eq!(
        cluster.get_own(&format!("applications/{id}/why?user.name=bob")).await.status(),
        403
    );
    assert!(!cluster.text("apps?user.name=bob").await.contains("resourceRequests"));
    cluster.stop().await;
}

/// What the stream says from now on, up to and with these words.
async fn until(stream: &mut Response, words: &str) -> String {
    let mut said = String::new();
    while !said.contains(words) {
        let piece = stream.chunk().await.unwrap().unwrap_or_else(|| panic!("it ended: {said}"));
        said += str::from_utf8(&piece).unwrap();
    }
    said
}

#[tokio::test]
async fn a_watcher_hears_of_changes_and_can_go_on_where_it_stopped() {
    let cluster = Cluster::start(&NARROW).await;
    let mut all = cluster.get_own("events").await;
    let greeting = until(&mut all, "event: ready").await;
    let start = greeting.lines().next().unwrap().strip_prefix("id: ").unwrap();

    let hostile = cluster.submit_to_wait("a\n\nevent: reset\ndata: {}").await;
    let said = until(&mut all, &hostile).await;
    assert!(said.contains(r#""state":"ACCEPTED""#) && !said.contains("\nevent: reset"), "{said}");
    let other = cluster.submit_to_wait("other").await;
    until(&mut all, &other).await;
    cluster.kill(&hostile).await;
    until(&mut all, r#""state":"KILLED""#).await;

    let mut one = cluster.get_own(&format!("events?application={hostile}&after={start}")).await;
    let said = until(&mut one, r#""state":"KILLED""#).await;
    assert!(said.contains(r#""state":"ACCEPTED""#) && !said.contains(&other), "{said}");
    until(&mut cluster.get_own("events?after=1-1").await, "event: reset").await;

    cluster.nm.shutdown().await;
    let said = until(&mut all, "event: node").await;
    assert!(said.contains(r#""state":"SHUTDOWN""#), "{said}");
    cluster.rm.shutdown().await;
}
