//! Write YARN applications in Rust. The same program runs on Ironwool and on Apache Hadoop YARN.
//!
//! An application has three parts. A **client** submits it. The ResourceManager starts its
//! **master** in a container. The master asks for more **containers**, starts work in them, and
//! says when the application is done. This page builds one; `examples/greetings.rs` is a whole
//! program of this shape.
//!
//! # 1. Submit
//!
//! [`Config::from_env`] reads the site files in `HADOOP_CONF_DIR`. To get a cluster, run
//! `ironwool dev`, and paste the `export` line that it prints.
//!
//! The master is a program like any other. Here the client sends its own binary, and tells it by
//! an argument which part to play.
//!
//! ```no_run
//! use ironwool_client::model::{Resource, Submission};
//! use ironwool_client::{ClusterClient, Config, Launch};
//!
//! # async fn client() -> Result<(), Box<dyn std::error::Error>> {
//! let cluster = ClusterClient::new(&Config::from_env()?);
//! let id = cluster.new_application().await?.id;
//! let master = Launch::new("./app").arg("master").file("app", std::env::current_exe()?);
//! let submission = Submission {
//!     id: Some(id),
//!     name: Some("dates".into()),
//!     master: master.build()?,
//!     master_resource: Some(Resource::new(256, 1)),
//!     ..Submission::default()
//! };
//! cluster.submit(&submission).await?;
//! let report = cluster.wait_for_end(id).await?;
//! println!("{id}: {} {}", report.final_status, report.diagnostics);
//! # Ok(()) }
//! ```
//!
//! # 2. Be the master
//!
//! A master registers, says what it wants, and then handles [`Event`]s. Heartbeats, tokens and
//! restarts of the ResourceManager are taken care of.
//!
//! ```no_run
//! use ironwool_client::model::{FinalStatus, Resource};
//! use ironwool_client::{ContainerRequest, Event, Launch, MasterClient};
//!
//! # async fn master() -> Result<(), Box<dyn std::error::Error>> {
//! let (master, mut events) = MasterClient::from_env().await?;
//! master.request(&ContainerRequest::new(Resource::new(128, 1)), 10)?;
//!
//! let mut ended = 0;
//! while ended < 10 && let Some(event) = events.next().await {
//!     match event {
//!         Event::Allocated { container, .. } => {
//!             master.nodes().start(&container, Launch::new("date").build()?).await?;
//!         }
//!         Event::Completed(status) => {
//!             println!("{} exited with {}", status.id, status.exit_status);
//!             ended += 1;
//!         }
//!         Event::Shutdown { reason, .. } => return Err(reason.into()),
//!         Event::Error(error) | Event::RequestRefused { error, .. } => return Err(error.into()),
//!         _ => {}
//!     }
//! }
//! master.finish(FinalStatus::Succeeded, "ten dates").await?;
//! # Ok(()) }
//! ```
//!
//! A master that exits without [`MasterClient::finish`] has failed, and is started again while the
//! application has attempts left.
//!
//! # 3. Say where and what
//!
//! A [`ContainerRequest`] is a plain value, and comes back with each container that answers it.
//! A [`Launch`] carries its arguments and variables to the program exactly as they are.
//!
//! ```no_run
//! # use ironwool_client::model::{DEFAULT_RACK, Resource};
//! # use ironwool_client::{ContainerRequest, Launch, MasterClient};
//! # fn place(master: MasterClient) -> ironwool_client::Result<()> {
//! let near_the_data = ContainerRequest::new(Resource::new(4096, 2))
//!     .priority(1)
//!     .on_host("worker7", DEFAULT_RACK);
//! master.request(&near_the_data, 3)?;
//! master.cancel(&near_the_data, 1);
//!
//! let train = Launch::new("venv/bin/python")
//!     .args(["train.py", r#"{"layers": {"hidden": 3}}"#])
//!     .env("PRICE", "$5")
//!     .file("train.py", "/shared/train.py")
//!     .archive("venv", "/shared/venv.tar.gz")
//!     .build()?;
//! # Ok(()) }
//! ```
//!
//! # 4. Read the output
//!
//! A [`LogClient`] reads a container's logs from its node, and can follow one while it grows.
//!
//! ```no_run
//! # use std::io::Write;
//! # use ironwool_client::model::Container;
//! # use ironwool_client::{Config, LogClient};
//! # async fn tail(container: Container) -> Result<(), Box<dyn std::error::Error>> {
//! let logs = LogClient::new(&Config::from_env()?)?;
//! let mut stdout = logs.follow(&container.node_http_address, container.id, "stdout", 0);
//! while let Some(bytes) = stdout.chunk().await? {
//!     std::io::stdout().write_all(&bytes)?;
//! }
//! # Ok(()) }
//! ```
//!
//! # 5. Debug a master in your own process
//!
//! An *unmanaged* master runs wherever you start it, under a debugger or in a test, and gets real
//! containers.
//!
//! ```no_run
//! # use ironwool_client::model::{MasterRegistration, Submission};
//! # use ironwool_client::{ClusterClient, Config, MasterClient};
//! # async fn debug() -> ironwool_client::Result<()> {
//! let config = Config::from_env()?;
//! let cluster = ClusterClient::new(&config);
//! let id = Some(cluster.new_application().await?.id);
//! let token = cluster.submit_unmanaged(&Submission { id, ..Submission::default() }).await?;
//! let (master, events) = MasterClient::register(&config, token, MasterRegistration::default()).await?;
//! # Ok(()) }
//! ```
//!
//! Every call needs a [Tokio](https://tokio.rs) runtime. Each [`Error`] displays as one line that
//! names the cause and the address tried.
//!
//! # What stays as it is
//!
//! Later releases keep what these pages show. Of [`Site`] that is its constructors, `set` and `with`.
//! The structs in [`model`] follow YARN's messages and gain fields with them, so build one with
//! `..Default::default()` or its constructor, and take one apart with `..`.

#![warn(missing_docs)]

mod admin;
mod cluster;
mod config;
mod connect;
mod error;
mod identity;
#[doc(hidden)]
pub mod internal;
mod launch;
mod logs;
mod master;
pub mod model;
mod nodes;
mod tokens;

pub use bytes::Bytes;
pub use ironwool_settings::Site;

pub use admin::AdminClient;
pub use cluster::ClusterClient;
pub use config::Config;
pub use error::{Error, Result};
pub use launch::{Launch, local_resource};
pub use logs::{FoundLogs, LogClient, LogFile, LogStream};
pub use master::{ContainerRequest, Event, Events, MasterClient};
pub use nodes::NodeClient;
pub use tokens::{
    container_credentials, container_token, write_master_credentials, write_token_file,
};
