//! YARN's vocabulary as plain values: ids, resources, states, reports, requests and replies.
//!
//! Nothing here does I/O or knows protobuf. Numbers that peers choose are signed, as they are on
//! the wire, so that a negative one can be refused by name.

#![warn(missing_docs)]

mod access;
mod allocate;
mod application;
mod availability;
mod capacity;
mod constraint;
mod constraint_text;
mod container;
mod container_attributes;
mod gang;
mod ids;
mod launch;
mod logs;
mod mapping;
mod marking;
mod names;
mod node;
mod node_calls;
mod operations;
mod preemption;
mod queue;
mod queue_changes;
mod queue_definition;
mod refusal;
mod reservation;
mod resource;
mod rules;
mod shell;
mod submission;
mod text;
mod time;
mod token;
mod tracker;
mod why;

pub use access::*;
pub use allocate::*;
pub use application::*;
pub use availability::*;
pub use capacity::*;
pub use constraint::*;
pub use constraint_text::*;
pub use container::*;
pub use container_attributes::*;
pub use gang::*;
pub use ids::*;
pub use launch::*;
pub use logs::*;
pub use mapping::*;
pub use marking::*;
pub use names::UnknownName;
pub use node::*;
pub use node_calls::*;
pub use operations::*;
pub use preemption::*;
pub use queue::*;
pub use queue_changes::*;
pub use queue_definition::*;
pub use refusal::*;
pub use reservation::*;
pub use resource::*;
pub use rules::*;
pub use shell::*;
pub use submission::*;
pub use text::*;
pub use time::*;
pub use token::*;
pub use tracker::*;
pub use why::*;
