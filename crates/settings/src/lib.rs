//! Site files to typed settings, and what is wrong with them.
//!
//! A [`Site`] holds what the files say. [`RmSettings`], [`NmSettings`] and [`ClientSettings`] read
//! from it what one party needs. Every key is declared once, in `keys/`; `docs/settings.md` is
//! made from that table.
//!
//! ```
//! use ironwool_settings::{RmSettings, Site};
//!
//! let site = Site::empty().with("yarn.resourcemanager.hostname", "rm.example.com");
//! let settings = RmSettings::from_site(&site)?;
//! assert_eq!(settings.scheduler.bind.to_string(), "rm.example.com:8030");
//! # Ok::<(), ironwool_settings::Error>(())
//! ```

#![warn(missing_docs)]

mod access;
mod address;
mod client;
mod executor;
mod failover;
mod files;
mod findings;
mod gpus;
mod health;
mod hosts;
mod http;
mod keys;
mod kinds;
mod limits;
mod logs;
mod machine;
mod monitoring;
mod node_lists;
mod node_sizes;
mod nodemanager;
mod own_marks;
mod placement;
mod preemption;
mod profiles;
mod queues;
mod racks;
mod recovery;
#[cfg(test)]
mod reference;
mod reservations;
mod resourcemanager;
mod resources;
mod rpc;
mod security;
mod services;
mod site;
mod staging;
mod tls;
mod tokens;
mod zookeeper;

pub use access::{AccessSettings, ProxyRights, Service, ServiceRights};
pub use address::{Address, Listener};
pub use client::{ClientSettings, Failover, RmAddresses};
pub use executor::ExecutorSettings;
pub use failover::FailoverSettings;
pub use findings::{Finding, Verdict};
pub use gpus::Gpu;
pub use health::{DiskChecks, FreeSpace, HealthScript, HealthSettings, SpaceLimits, Watermarks};
pub use hosts::HostList;
pub use http::{
    BrowserSettings, CookieSettings, CrossOrigin, CsrfSettings, HttpLimits, HttpSettings, Patterns,
    SpnegoSettings, WebAuthentication, WebClientSettings,
};
pub use ironwool_hadoop_conf::{Error, Origin, Value, write_site};
pub use limits::{CgroupSettings, LimitSettings};
pub use logs::{AggregationSettings, ArchiveSettings};
pub use monitoring::{MonitoringSettings, ShownKey};
pub use nodemanager::{NmSettings, NodeRecoverySettings};
pub use own_marks::OwnMarks;
pub use queues::{FileStamp, QueueSource, QueueStore};
pub use racks::RackScript;
pub use recovery::{RecoverySettings, StatePlace};
pub use resourcemanager::{DelegationSettings, RmSettings};
pub use rpc::{Retry, RpcClientSettings, RpcServerSettings};
pub use security::{KerberosAccount, SecuritySettings};
pub use services::{JavaService, JvmSettings, ServiceSettings, ShuffleSettings};
pub use site::Site;
pub use staging::{StagingPlace, StagingSettings};
pub use tokens::{CollectorSettings, IssuerSettings, RenewerSettings, TimelineSettings};
pub use zookeeper::{ZooKeeperAcl, ZooKeeperSettings};
