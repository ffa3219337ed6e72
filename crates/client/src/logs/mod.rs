//! Reads containers' logs from the nodes' web servers.

mod framed;
mod http;
mod search;
mod stream;

use ironwool_model::ContainerId;
use ironwool_web_client::WebClient;
use serde_json::Value;

pub use search::FoundLogs;
pub use stream::LogStream;

use self::http::NodeWeb;
use crate::{Config, Error, Result};

/// Reads the logs that are on the nodes' disks, while containers run and after they have ended.
///
/// A node is named by its web server, as a URL, or as `host:port` with the scheme that
/// `yarn.http.policy` gives. Containers and their reports carry that address.
#[derive(Clone, Debug)]
pub struct LogClient {
    http: WebClient,
}

/// One of a container's log files.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LogFile {
    /// Such as `stdout`.
    pub name: String,
    /// Its size when it was listed.
    pub size_bytes: u64,
    /// When it last changed, as the node words it.
    pub modified: String,
}

impl LogClient {
    /// A client that reads as the configuration's user, and never through a proxy.
    pub fn new(config: &Config) -> Result<Self> {
        Ok(Self { http: crate::internal::web_client(config)? })
    }

    /// A container's log files on this node, by name. A container that never ran there has none.
    pub async fn files(&self, node: &str, container: ContainerId) -> Result<Vec<LogFile>> {
        let node = self.node(node);
        let path = ["ws", "v1", "node", "containers", &container.to_string(), "logs"];
        let listing = node.json(&path).await?.unwrap_or_default();
        let mut files = Vec::new();
        for group in items(listing.get("containerLogsInfo").unwrap_or(&listing)) {
            if group["logAggregationType"] == "LOCAL" {
                for file in items(&group["containerLogInfo"]) {
                    let bad = || Error::bad_reply(node.address(), "a log without a name or size");
                    files.push(log_file(file).ok_or_else(bad)?);
                }
            }
        }
        files.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(files)
    }

    /// The bytes of a file from `offset` to its present end.
    pub fn read(&self, node: &str, container: ContainerId, file: &str, offset: u64) -> LogStream {
        LogStream::new(self.node(node), container, file, offset, false)
    }

    /// The bytes of a file from `offset`, as they are written, until the container has ended. It
    /// waits for a file that does not exist yet, and is empty if the container never makes it.
    ///
    /// Call it once the node knows the container: a container that is unknown there counts as
    /// ended.
    pub fn follow(&self, node: &str, container: ContainerId, file: &str, offset: u64) -> LogStream {
        LogStream::new(self.node(node), container, file, offset, true)
    }

    fn node(&self, address: &str) -> NodeWeb {
        NodeWeb::new(self.http.clone(), address)
    }
}

fn log_file(file: &Value) -> Option<LogFile> {
    Some(LogFile {
        name: file["fileName"].as_str()?.to_owned(),
        size_bytes: file["fileSize"].as_str()?.parse().ok()?,
        modified: file["lastModifiedTime"].as_str().unwrap_or_default().to_owned(),
    })
}

/// Apache's JSON leaves out an empty list, and may give a list of one as its item.
fn items(list: &Value) -> &[Value] {
    match list {
        Value::Array(items) => items,
        Value::Null => &[],
        item => std::slice::from_ref(item),
    }
}
