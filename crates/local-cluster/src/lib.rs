//! A whole cluster inside your process: a ResourceManager and NodeManagers on free loopback ports,
//! with their files in a private temporary folder.
//!
//! It reads none of the caller's site files. It writes its own, so the SDK, the `ironwool` commands
//! and any Hadoop or Spark client reach it with `HADOOP_CONF_DIR` set to
//! [`LocalCluster::conf_dir`].
//!
//! ```no_run
//! # async fn test() -> Result<(), Box<dyn std::error::Error>> {
//! use ironwool_local_cluster::LocalCluster;
//!
//! let cluster = LocalCluster::builder("/usr/local/bin/ironwool")
//!     .nodes(2)
//!     .set("yarn.nodemanager.resource.memory-mb", 4096)
//!     .start()
//!     .await?;
//! let mut client = tokio::process::Command::new("my-client");
//! client.env("HADOOP_CONF_DIR", cluster.conf_dir()).status().await?;
//! cluster.shutdown().await?;
//! # Ok(()) }
//! ```

#![warn(missing_docs)]

mod cluster;
mod error;
mod folder;
mod homes;
mod site;

pub use cluster::{Builder, LocalCluster};
pub use error::Error;
pub use ironwool_settings::{Address, Site};
