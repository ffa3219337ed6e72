//! The JSON bodies of the REST API, with Apache's field names and types.

// The fields are Apache's, and each is named for what it holds.
#![allow(missing_docs)]

mod applications;
mod cluster;
mod explanations;
mod labels;
mod node_manager;
mod notation;
mod own;
mod reservations;
mod scheduler;
mod submission;

pub use applications::*;
pub use cluster::*;
pub use explanations::*;
pub use labels::*;
pub use node_manager::*;
pub use notation::*;
pub use own::*;
pub use reservations::*;
pub use scheduler::SchedulerInfo;
pub use submission::*;
