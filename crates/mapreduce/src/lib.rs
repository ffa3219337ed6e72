//! MapReduce's job client, without a JVM. It stages a job for Apache's `MRAppMaster` and submits it,
//! and then asks that master about it, or the history server once the master has gone.
//!
//! ```no_run
//! use ironwool_client::{Config, Site};
//! use ironwool_mapreduce::{JobClient, JobConf};
//!
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let mut conf = JobConf::new(Site::locate(None)?)?;
//! conf.add_file("wordcount.xml".as_ref())?;
//! let client = JobClient::new(&conf, Config::from_site(conf.site())?)?;
//! let submitted = client.submit(conf).await?;
//! let mut job = client.find(submitted.id).await?;
//! job.follow(|news| println!("{news:?}")).await?;
//! # Ok(())
//! # }
//! ```

#![warn(missing_docs)]

mod client;
mod conf;
mod counters;
mod credentials;
mod error;
mod files;
mod follow;
mod ids;
mod input;
mod job;
#[allow(dead_code, reason = "only tests serve these protocols")]
mod protocols;
mod report;
mod streaming;
mod submit;
#[cfg(test)]
mod tests;

#[allow(unreachable_pub, clippy::all)]
mod pb {
    include!(concat!(env!("OUT_DIR"), "/mapreduce.rs"));
}

pub use client::JobClient;
pub use conf::JobConf;
pub use counters::{Counter, CounterGroup, Counters};
pub use error::{Error, Result};
pub use follow::News;
pub use ids::{AttemptId, InvalidId, JobId, TaskKind};
pub use job::{Job, Source};
pub use report::{AttemptEnd, Ending, JobReport, JobState, Priority, TaskReport, TaskState};
pub use streaming::Streaming;
pub use submit::{Shipment, Submitted};
