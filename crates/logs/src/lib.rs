//! Aggregated logs, in Apache's layout and format, so that either side reads the other's.
//!
//! A [`Layout`] says where an application's folder is. In it each node puts one file, or one for
//! each round of rolling, by way of an [`Upload`]. A [`Bundle`] reads such a file. Everything here
//! blocks.

#![warn(missing_docs)]

mod bundle;
mod layout;
mod records;
mod upload;

pub use bundle::{Bundle, Entry};
pub use layout::{BundleName, Layout, StoredBundle};
pub use records::{ContainerRecord, Ownership};
pub use upload::{Upload, make_root};
