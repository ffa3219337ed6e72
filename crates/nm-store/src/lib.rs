//! Where a NodeManager keeps what its next run needs.
//!
//! The state is a journal: one file, to which each batch of [records](ironwool_nm_core::Record) is
//! appended with one write. Nothing is synced, since a power cut ends the containers anyway. Once
//! most of the file is out of date, it is replaced by the records of the present.
//!
//! [`header`], [`append`] and [`read`] are the format, without I/O. A [`Journal`] is the file.

#![warn(missing_docs)]

mod format;
mod frames;
mod journal;

use std::collections::BTreeMap;
use std::path::PathBuf;

pub use frames::{Contents, Damage, NewerFormat, append, header, read};
pub use journal::{Journal, JournalError};

/// What a run of the daemon stood on, beside the state of its core.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Footing {
    /// Tells one boot of the machine from another.
    pub boot_id: String,
    /// A random number that is also on the local disks, as long as they go with this state.
    pub stamp: u64,
    /// The folders in which its containers ran.
    pub local_dirs: Vec<PathBuf>,
    /// The ports that it was given where its site says 0, by the keys that say so.
    pub ports: BTreeMap<String, u16>,
}
