//! Who may call what, and what monitoring sees, on a cluster whose site files can be changed.

mod access;
mod limits;
mod monitoring;
mod walk;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use ironwool_client::model::{ApplicationId, ContainerId, LaunchContext, Resource, Submission};
use ironwool_client::{AdminClient, ClusterClient, Config};
use ironwool_nm::NodeManager;
use ironwool_rm::ResourceManager;
use ironwool_settings::{NmSettings, RmSettings, Site, write_site};
use reqwest::{Method, RequestBuilder};
use serde_json::Value;
use tempfile::TempDir;

const PATIENCE: Duration = Duration::from_secs(120);
/// ACLs are on, `admin` administers the cluster, and nobody else its queues.
const GUARDED: [(&str, &str); 4] = [
    ("yarn.acl.enable", "true"),
    ("yarn.admin.acl", "admin"),
    ("yarn.scheduler.capacity.root.acl_administer_queue", " "),
    ("hadoop.user.group.static.mapping.overrides", "alice=staff;bob=guests"),
];

struct Cluster {
    rm: ResourceManager,
    nm: NodeManager,
    site: Site,
    keys: BTreeMap<String, String>,
    http: reqwest::Client,
    folder: TempDir,
}

impl Cluster {
    async fn start(more: &[(&str, &str)]) -> Self {
        let folder = TempDir::new().unwrap();
        let keys =
            GUARDED.iter().chain(more).map(|(key, value)| (key.to_string(), value.to_string()));
        let keys = BTreeMap::from_iter(keys);
        write_site(&folder.path().join("yarn-site.xml"), &keys).unwrap();
        let mut site = Site::load(folder.path())
            .unwrap()
            .with("hadoop.tmp.dir", folder.path().display())
            .with("yarn.nodemanager.local-dirs", folder.path().join("local").display())
            .with("yarn.nodemanager.log-dirs", folder.path().join("logs").display())
            .with("yarn.nodemanager.resource.memory-mb", 8192)
            .with("yarn.nodemanager.resource.cpu-vcores", 8)
            .with("yarn.nodemanager.address", "localhost:0")
            .with("yarn.nodemanager.webapp.address", "localhost:0");
        for service in ["", "scheduler.", "resource-tracker.", "admin.", "webapp."] {
            site.set(&format!("yarn.resourcemanager.{service}address"), "localhost:0");
        }
        let rm = ResourceManager::start(RmSettings::from_site(&site).unwrap()).await.unwrap();
        let at = rm.addresses();
        site.set("yarn.resourcemanager.address", &at.client);
        site.set("yarn.resourcemanager.scheduler.address", &at.scheduler);
        site.set("yarn.resourcemanager.resource-tracker.address", &at.tracker);
        site.set("yarn.resourcemanager.admin.address", &at.admin);
        let settings = NmSettings::from_site(&site).unwrap();
        let nm = NodeManager::start(settings, env!("CARGO_BIN_EXE_ironwool")).await.unwrap();
        nm.registered().await.unwrap();
        let http = reqwest::Client::builder().no_proxy().timeout(PATIENCE).build().unwrap();
        Self { rm, nm, site, keys, http, folder }
    }

    async fn stop(self) {
        self.nm.shutdown().await;
        self.rm.shutdown().await;
    }

    fn rewrite(&mut self, key: &str, value: &str) {
        self.keys.insert(key.to_owned(), value.to_owned());
        write_site(&self.folder.path().join("yarn-site.xml"), &self.keys).unwrap();
    }

    fn config(&self, user: &str) -> Config {
        Config::from_site(&self.site).unwrap().user(user)
    }

    fn client(&self, user: &str) -> ClusterClient {
        ClusterClient::new(&self.config(user))
    }

    fn admin(&self, user: &str) -> AdminClient {
        AdminClient::new(&self.config(user))
    }

    fn rm_url(&self) -> String {
        format!("http://{}", self.rm.addresses().web)
    }

    fn nm_url(&self) -> String {
        format!("http://{}", self.nm.web_address())
    }

    fn request(&self, method: Method, url: &str, user: &str) -> RequestBuilder {
        let joint = if url.contains('?') { '&' } else { '?' };
        self.http.request(method, format!("{url}{joint}user.name={user}"))
    }

    async fn get(&self, url: &str, user: &str) -> (u16, String) {
        let reply = self.request(Method::GET, url, user).send().await.unwrap();
        (reply.status().as_u16(), reply.text().await.unwrap())
    }

    async fn json(&self, url: &str) -> Value {
        let (status, text) = self.get(url, "admin").await;
        assert_eq!(status, 200, "{url}: {text}");
        serde_json::from_str(&text).unwrap()
    }

    /// Runs an application of alice's whose master has written `private` to its log, and sleeps.
    async fn start_job(&self) -> (ApplicationId, ContainerId) {
        let commands = vec!["echo private >'<LOG_DIR>/stdout'; sleep 300".to_owned()];
        let alice = self.client("alice");
        let submission = Submission {
            id: Some(alice.new_application().await.unwrap().id),
            master: LaunchContext { commands, ..LaunchContext::default() },
            master_resource: Some(Resource::new(1024, 1)),
            ..Submission::default()
        };
        let id = alice.submit(&submission).await.unwrap().id;
        let container = id.to_string().replace("application", "container") + "_01_000001";
        let log = format!("{}/ironwool/v1/containers/{container}/logs/stdout", self.nm_url());
        let deadline = Instant::now() + PATIENCE;
        while self.get(&log, "alice").await.1 != "private\n" {
            assert!(Instant::now() < deadline, "the master has not started");
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        (id, container.parse().unwrap())
    }
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T, impl ToString>, words: &str) {
    let Err(error) = outcome else { panic!("it was served, and not refused with {words:?}") };
    assert!(error.to_string().contains(words), "{}", error.to_string());
}
