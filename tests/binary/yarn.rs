//! The commands of Apache's `yarn` script. `compat/scenarios/cli.py` holds their output against
//! Apache's; here are the JSON, the errors, and what Apache's commands do not do.

mod applications;
mod inventory;
mod java;
mod logs;
mod rmadmin;
mod words;

use std::path::Path;
use std::process::{Command, Stdio};

use ironwool_client::model::{ApplicationId, Resource, Submission};
use ironwool_client::{ClusterClient, Config, Launch};
use ironwool_local_cluster::LocalCluster;
use serde_json::Value;
use tokio::runtime::Runtime;

const BINARY: &str = env!("CARGO_BIN_EXE_ironwool");
const UNKNOWN: &str = "application_1_0001";

#[derive(Debug, PartialEq)]
struct Ran {
    code: i32,
    stdout: String,
    stderr: String,
}

impl Ran {
    fn of(command: &mut Command) -> Self {
        let output = command.stdin(Stdio::null()).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let code = output.status.code().unwrap();
        Self { code, stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    fn succeeded(self) -> String {
        assert_eq!((self.code, self.stderr.as_str()), (0, ""), "{self:?}");
        self.stdout
    }

    /// Gives stdout, if stderr is one line with all these parts.
    #[track_caller]
    fn failed(self, code: i32, parts: &[&str]) -> String {
        assert_eq!((self.code, self.stderr.lines().count()), (code, 1), "{self:?}");
        assert!(parts.iter().all(|part| self.stderr.contains(part)), "{parts:?}: {self:?}");
        self.stdout
    }
}

/// The binary with no variables, and these words.
fn command(words: &str) -> Command {
    let mut command = Command::new(BINARY);
    command.args(words.split_whitespace()).env_clear();
    command
}

/// A local cluster whose masters are shell commands, and whose user is alice.
struct Cluster {
    local: Option<LocalCluster>,
    client: ClusterClient,
    runtime: Runtime,
}

impl Cluster {
    fn start(settings: &[(&str, &str)]) -> Self {
        let runtime = Runtime::new().unwrap();
        let builder = LocalCluster::builder(BINARY).nodes(2);
        let builder =
            settings.iter().fold(builder, |builder, (key, value)| builder.set(*key, value));
        let local = runtime.block_on(builder.start()).unwrap();
        let client = ClusterClient::new(&Config::from_site(local.site()).unwrap().user("alice"));
        Self { local: Some(local), client, runtime }
    }

    fn conf_dir(&self) -> &Path {
        self.local.as_ref().unwrap().conf_dir()
    }

    fn address(&self) -> &str {
        self.client.address()
    }

    fn submit(&self, script: &str, submission: Submission) -> ApplicationId {
        let master = Launch::new("/bin/sh").args(["-c", script]).build().unwrap();
        self.runtime.block_on(async {
            let id = self.client.new_application().await.unwrap().id;
            let master_resource = Some(Resource::new(1024, 1));
            let max_attempts = submission.max_attempts.max(1);
            let submission =
                Submission { id: Some(id), master, master_resource, max_attempts, ..submission };
            match self.client.submit(&submission).await {
                Ok(_) | Err(ironwool_client::Error::NotAccepted { .. }) => id,
                Err(error) => panic!("{error}"),
            }
        })
    }

    /// Returns once the master has run `script`. It then sleeps.
    fn launch(&self, script: &str, submission: Submission) -> ApplicationId {
        let id = self.submit(&format!("{script}\nprintf ready >&2; exec sleep 600"), submission);
        let read = format!("logs -applicationId {id} -log_files stderr");
        crate::waiting::wait_until("the master's start", || {
            self.run(&read).stdout.contains("ready")
        });
        id
    }

    fn await_end(&self, id: ApplicationId) {
        self.runtime.block_on(self.client.wait_for_end(id)).unwrap();
    }

    fn command(&self, words: &str) -> Command {
        let mut command = command(words);
        command.env("HADOOP_CONF_DIR", self.conf_dir()).env("HADOOP_USER_NAME", "alice");
        command
    }

    fn run(&self, words: &str) -> Ran {
        Ran::of(&mut self.command(words))
    }

    #[track_caller]
    fn json(&self, words: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{words} --json")).succeeded()).unwrap()
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if let Some(local) = self.local.take() {
            let _ = self.runtime.block_on(local.shutdown());
        }
    }
}

/// The value that each object of an array has at this key.
fn each(array: &Value, key: &str) -> Value {
    array.as_array().unwrap().iter().map(|object| object[key].clone()).collect()
}

/// An object's keys, in order, between spaces.
fn keys(object: &Value) -> String {
    let mut keys = Vec::from_iter(object.as_object().unwrap().keys().map(String::as_str));
    keys.sort_unstable();
    keys.join(" ")
}
