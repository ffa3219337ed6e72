//! Daemons as processes, on a loopback address of their own.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Child, Command};

use serde_json::{Value, json};

use crate::jobs::sandbox::{Ended, Sandbox, finish};
use crate::waiting::wait_until;

pub(super) const RM: &str = "resourcemanager";
pub(super) const NM: &str = "nodemanager";

pub(super) struct Site {
    pub(super) host: String,
    /// For every program that is started.
    pub(super) variables: Vec<(&'static str, OsString)>,
    settings: BTreeMap<String, String>,
    daemons: Vec<Child>,
    sandbox: Sandbox,
}

#[derive(Debug)]
pub(super) struct Reply {
    /// 0 if none came.
    pub(super) status: u16,
    head: String,
    pub(super) body: String,
}

impl Site {
    pub(super) fn new(settings: &[(&str, &str)]) -> Self {
        let host = crate::daemons::own_host();
        let (variables, sandbox) = (Vec::new(), Sandbox::new());
        let mut site =
            Self { host, variables, settings: BTreeMap::new(), daemons: Vec::new(), sandbox };
        site.set("hadoop.tmp.dir", site.path("data").display());
        site.set("yarn.nodemanager.log-dirs", site.path("logs").display());
        site.set("yarn.resourcemanager.hostname", site.host.clone());
        site.set("yarn.nodemanager.hostname", site.host.clone());
        site.set("yarn.resourcemanager.connect.retry-interval.ms", 20);
        site.set("yarn.scheduler.capacity.maximum-am-resource-percent", 1);
        settings.iter().for_each(|(key, value)| site.set(key, value));
        site
    }

    /// An empty value stands for none.
    pub(super) fn set(&mut self, key: &str, value: impl ToString) {
        self.settings.insert(key.to_owned(), value.to_string());
        let stated = self.settings.iter().filter(|(_, value)| !value.is_empty());
        ironwool_settings::write_site(&self.path("yarn-site.xml"), stated).unwrap();
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.sandbox.path(name)
    }

    pub(super) fn ironwool(&self, words: &str) -> Command {
        let mut command = self.sandbox.command(words);
        command.env("HADOOP_CONF_DIR", self.path("")).envs(self.variables.clone());
        command
    }

    /// Gives the daemon's process id.
    pub(super) fn spawn(&mut self, daemon: &str) -> u32 {
        let log = File::create(self.path(&format!("{daemon}.log"))).unwrap();
        let child = self.ironwool(daemon).stderr(log).spawn().unwrap();
        self.daemons.push(child);
        self.daemons.last().unwrap().id()
    }

    /// Starts them, and waits until each has said where it serves.
    pub(super) fn start(mut self, daemons: &[&str]) -> Self {
        for daemon in daemons {
            self.spawn(daemon);
            self.await_start(daemon);
        }
        self
    }

    pub(super) fn await_start(&mut self, daemon: &str) {
        wait_until("a daemon's start", || {
            let has_ended = self.daemons.iter_mut().any(|it| it.try_wait().unwrap().is_some());
            assert!(!has_ended, "{}", self.log(daemon));
            self.log(daemon).lines().any(|line| line.contains("serv") && line.contains("://"))
        });
    }

    /// How a daemon ends that cannot start.
    pub(super) fn refusal(&self, daemon: &str) -> Ended {
        finish(&mut self.ironwool(daemon)).with_code(1)
    }

    pub(super) fn log(&self, daemon: &str) -> String {
        fs::read_to_string(self.path(&format!("{daemon}.log"))).unwrap()
    }

    /// Such as `http://127.0.0.1:8088`.
    pub(super) fn origin(&self, daemon: &str) -> String {
        let (scheme, port) = self.web_port(daemon);
        format!("{scheme}://{}:{port}", self.host)
    }

    pub(super) fn connect(&self, daemon: &str) -> TcpStream {
        TcpStream::connect((self.host.as_str(), self.web_port(daemon).1)).unwrap()
    }

    fn web_port(&self, daemon: &str) -> (&str, u16) {
        match (self.settings.contains_key("yarn.http.policy"), daemon) {
            (false, RM) => ("http", 8088),
            (false, _) => ("http", 8042),
            (true, RM) => ("https", 8090),
            (true, _) => ("https", 8044),
        }
    }

    /// A path without a leading slash lies below `/ws/v1/cluster/` or `/ws/v1/node/`.
    pub(super) fn ask(&self, daemon: &str, path: &str, options: &[&str]) -> Reply {
        let root = match (path.starts_with('/'), daemon) {
            (true, _) => "",
            (false, RM) => "/ws/v1/cluster/",
            (false, _) => "/ws/v1/node/",
        };
        let mut command = curl(&format!("{}{root}{path}", self.origin(daemon)));
        command.current_dir(self.path("")).envs(self.variables.clone());
        Reply::of(command.args(options))
    }

    pub(super) fn send(&self, method: &str, path: &str, body: &Value, options: &[&str]) -> Reply {
        let body = body.to_string();
        let sending = ["-X", method, "-H", "Content-Type: application/json", "--data-raw", &body];
        self.ask(RM, path, &[&sending, options].concat())
    }

    /// Submits an application whose master has this launch context, and gives its id.
    pub(super) fn submit(&self, query: &str, master: &Value, options: &[&str]) -> String {
        let new = self.send("POST", &format!("apps/new-application?{query}"), &json!({}), options);
        let id = new.with(200, "").json()["application-id"].clone();
        let body =
            json!({ "application-id": id, "max-app-attempts": 1, "am-container-spec": master });
        self.send("POST", &format!("apps?{query}"), &body, options).with(202, "");
        id.as_str().unwrap().to_owned()
    }

    pub(super) fn state(&self, id: &str, options: &[&str]) -> Value {
        self.ask(RM, &format!("apps/{id}/state"), options).with(200, "").json()["state"].clone()
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        for daemon in &mut self.daemons {
            let _ = daemon.kill().and_then(|()| daemon.wait());
        }
        crate::strays::end_containers_on(&self.path("data/nm-local-dir"));
    }
}

pub(super) fn shell(command: &str) -> Value {
    json!({ "commands": { "command": command } })
}

pub(super) fn curl(url: &str) -> Command {
    let mut command = Command::new("curl");
    command.args(["-q", "--silent", "--include", "--noproxy", "*", "--max-time", "120", url]);
    command
}

impl Reply {
    /// The last one, if curl was challenged and asked again.
    pub(super) fn of(curl: &mut Command) -> Self {
        let printed = finish(curl).stdout;
        let (mut head, mut body) = ("", printed.as_str());
        while let Some(parts) = body.split_once("\r\n\r\n").filter(|_| body.starts_with("HTTP/1."))
        {
            (head, body) = parts;
        }
        let status = head.split(' ').nth(1).map_or(0, |status| status.parse().unwrap());
        Self { status, head: head.to_owned(), body: body.to_owned() }
    }

    #[track_caller]
    pub(super) fn with(self, status: u16, text: &str) -> Self {
        assert!(
            self.status == status && self.body.contains(text),
            "not {status} {text:?}: {self:?}"
        );
        self
    }

    pub(super) fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    pub(super) fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }
}
