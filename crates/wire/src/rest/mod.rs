//! The bodies of the REST API, with Apache's field names and types. XML is derived from their JSON,
//! and the OpenAPI description from their schemas.

// The fields are Apache's, and each is named for what it holds.
#![allow(missing_docs)]

mod applications;
mod cluster;
mod demand;
mod explanations;
mod labels;
mod node_manager;
mod notation;
mod own;
mod queue_changes;
mod reservations;
mod scheduler;
mod sizes;
mod submission;

pub use applications::*;
pub use cluster::*;
pub use demand::*;
pub use explanations::*;
pub use labels::*;
pub use node_manager::*;
pub use notation::*;
pub use own::*;
pub use queue_changes::*;
pub use reservations::*;
pub use scheduler::{SchedulerInfo, SchedulerOverview};
pub use sizes::*;
pub use submission::*;
