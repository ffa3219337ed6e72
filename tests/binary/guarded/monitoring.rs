//! `/metrics`, `/jmx`, `/conf`, `/health` and `/ready` of both daemons.

use super::*;

pub(super) fn sample(metrics: &str, name: &str) -> Option<f64> {
    metrics.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.parse().ok())
}

#[tokio::test]
async fn metrics_count_what_runs_and_time_calls_scheduling_the_store_and_starts() {
    let cluster = Cluster::start(&[]).await;
    cluster.start_job().await;
    let (_, rm) = cluster.get(&format!("{}/metrics", cluster.rm_url()), "bob").await;
    let (_, nm) = cluster.get(&format!("{}/metrics", cluster.nm_url()), "bob").await;
    let gibibyte = f64::from(1 << 30);
    for (metrics, name, value) in [
        (&rm, "ironwool_active", 1.0),
        (&rm, r#"ironwool_nodes{state="running"}"#, 1.0),
        (&rm, "ironwool_capacity_bytes", 8.0 * gibibyte),
        (&rm, r#"ironwool_queue_submissions_total{queue="root.default"}"#, 1.0),
        (&rm, r#"ironwool_queue_memory_bytes{queue="root",state="allocated"}"#, gibibyte),
        (&rm, r#"ironwool_rpc_seconds_count{method="submitApplication",port="client"}"#, 1.0),
        (&nm, r#"ironwool_node_containers{state="running"}"#, 1.0),
        (&nm, r#"ironwool_node_memory_bytes{state="available"}"#, 7.0 * gibibyte),
        (&nm, "ironwool_container_start_seconds_count", 1.0),
    ] {
        assert_eq!(sample(metrics, name), Some(value), "{name} in\n{metrics}");
    }
    for name in
        ["ironwool_scheduling_seconds_sum", "ironwool_store_commit_seconds_sum", "process_open_fds"]
    {
        assert!(sample(&rm, name) > Some(0.0), "{name} in\n{rm}");
    }
    cluster.stop().await;
}

#[tokio::test]
async fn jmx_has_the_beans_that_ambari_and_exporters_read() {
    let cluster = Cluster::start(&[]).await;
    cluster.start_job().await;
    let bean = async |daemon: String, name: &str| {
        let mut found = cluster.json(&format!("{daemon}/jmx?qry={name}")).await;
        assert_eq!(found["beans"].as_array().unwrap().len(), 1, "{name}: {found}");
        found["beans"][0].take()
    };
    let of_rm = async |name: &str| {
        bean(cluster.rm_url(), &format!("Hadoop:service=ResourceManager,name={name}")).await
    };
    let live = of_rm("RMNMInfo").await["LiveNodeManagers"].take();
    let live: Value = serde_json::from_str(live.as_str().unwrap()).unwrap();
    assert_eq!((&live[0]["State"], &live[0]["NumContainers"]), (&"RUNNING".into(), &1.into()));
    assert_eq!(of_rm("ClusterMetrics").await["NumActiveNMs"], 1);
    assert_eq!(of_rm("QueueMetrics,q0=root,q1=default").await["AllocatedMB"], 1024);
    let calls = of_rm(&format!("RpcActivityForPort{}", cluster.rm.addresses().client.port)).await;
    assert!(calls["RpcProcessingTimeAvgTime"].as_f64() > Some(0.0), "{calls}");
    let system = bean(cluster.nm_url(), "java.lang:type=OperatingSystem").await;
    assert!(system["AvailableProcessors"].as_u64() > Some(0) && system["SystemCpuLoad"].is_f64());
    let node = bean(cluster.nm_url(), "Hadoop:name=NodeManagerMetrics,*").await;
    assert_eq!((&node["ContainersLaunched"], &node["AvailableGB"]), (&1.into(), &7.into()));
    cluster.stop().await;
}

#[tokio::test]
async fn conf_shows_settings_as_text_and_no_secret() {
    let more = [("fs.s3a.secret.key", "hush"), ("site.motto", "<b>&")];
    let cluster = Cluster::start(&more).await;
    for daemon in [cluster.rm_url(), cluster.nm_url()] {
        let (_, xml) = cluster.get(&format!("{daemon}/conf"), "bob").await;
        assert!(xml.contains("<value>&lt;b&gt;&amp;</value>") && !xml.contains("hush"), "{xml}");
        let one = cluster.json(&format!("{daemon}/conf?format=json&name=yarn.admin.acl")).await;
        assert_eq!(one["property"]["value"], "admin");
        assert_eq!(cluster.get(&format!("{daemon}/conf?name=no.such.key"), "bob").await.0, 404);
    }
    cluster.stop().await;
}

#[tokio::test]
async fn a_site_may_keep_all_but_health_and_readiness_for_its_administrators() {
    let more = [("hadoop.security.instrumentation.requires.admin", "true")];
    let cluster = Cluster::start(&more).await;
    for daemon in [cluster.rm_url(), cluster.nm_url()] {
        for (path, for_bob) in
            [("metrics", 401), ("jmx", 401), ("conf", 401), ("health", 200), ("ready", 200)]
        {
            let url = format!("{daemon}/{path}");
            assert_eq!(cluster.get(&url, "bob").await.0, for_bob, "{url}");
            assert_eq!(cluster.get(&url, "admin").await.0, 200, "{url}");
        }
    }
    cluster.stop().await;
}

#[test]
fn logs_are_json_on_request() {
    use std::io::{BufRead, BufReader};
    use std::process::{Command, Stdio};

    let folder = TempDir::new().unwrap();
    let ports = ["", "scheduler.", "resource-tracker.", "admin.", "webapp."].map(|service| {
        (format!("yarn.resourcemanager.{service}address"), "localhost:0".to_owned())
    });
    let state = ("hadoop.tmp.dir".to_owned(), folder.path().display().to_string());
    write_site(&folder.path().join("yarn-site.xml"), ports.into_iter().chain([state])).unwrap();
    let mut rm = Command::new(env!("CARGO_BIN_EXE_ironwool"));
    rm.arg("resourcemanager").env_clear().env("HADOOP_CONF_DIR", folder.path());
    let mut rm = rm.env("IRONWOOL_LOG_FORMAT", "json").stderr(Stdio::piped()).spawn().unwrap();
    let first = BufReader::new(rm.stderr.take().unwrap()).lines().next();
    rm.kill().and_then(|()| rm.wait()).unwrap();
    let line: Value = serde_json::from_str(&first.unwrap().unwrap()).unwrap();
    for field in ["timestamp", "level", "target", "message"] {
        assert!(line[field].is_string(), "{line}");
    }
}
