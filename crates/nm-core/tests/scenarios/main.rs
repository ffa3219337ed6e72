//! The node's rules, each as a scenario on a virtual clock.

mod bench;
mod cleaning;
mod disorder;
mod files;
mod growth;
mod lives;
mod reporting;
mod restarts;
mod room;
mod services;
mod shares;
mod tokens;
mod upgrades;
mod uploads;
