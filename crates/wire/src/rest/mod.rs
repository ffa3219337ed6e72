//! The bodies of the REST API, with Apache's field names and types. XML is derived from their JSON,
//! and the OpenAPI description from their schemas.

// The fields are Apache's, and each is named for what it holds.
#![allow(missing_docs)]

mod application_changes;
mod applications;
mod attempts;
mod cluster;
mod containers;
mod demand;
mod explanations;
mod invalid_field;
mod labels;
mod launch;
mod node_manager;
mod nodes;
mod notation;
mod own;
mod queue_changes;
mod reservations;
mod scheduler;
mod sizes;
mod submission;

pub use application_changes::*;
pub use applications::*;
pub use attempts::*;
pub use cluster::*;
pub use containers::*;
pub use demand::*;
pub use explanations::*;
pub use invalid_field::*;
pub use labels::*;
pub use node_manager::*;
pub use nodes::*;
pub use notation::*;
pub use own::*;
pub use queue_changes::*;
pub use reservations::*;
pub use scheduler::{SchedulerInfo, SchedulerOverview};
pub use sizes::*;
pub use submission::*;
