//! What both daemons show to monitoring: Prometheus, JMX, their settings and their health.
//!
//! Durations are recorded as they happen, in a [`Monitor`]. Everything else is read from the daemon
//! when somebody asks, once, as [`Readings`] that both formats are made from.

#![warn(missing_docs)]

mod conf;
mod exposition;
mod jmx;
mod monitor;
mod process;
mod readings;
mod routes;

pub use jmx::name_part;
pub use monitor::Monitor;
pub use prometheus::Histogram;
pub use readings::{Bean, Readings};
pub use routes::{Daemon, routes};
