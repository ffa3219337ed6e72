//! The store in ZooKeeper, and the election of its one writer.
//!
//! The state is a log. Each commit adds one entry, which is whole or absent however many znodes it
//! takes. A [`Standby`] reads the log as it grows. Once it has the locks, it writes its name into
//! the log's head, and is the [`ZooKeeperStore`]. Every write names the version of the head that it
//! expects, so from then on ZooKeeper refuses whatever the last leader sends.
//!
//! The leader keeps the log short: it copies what still counts in the oldest entries into a new
//! one, and deletes them.

mod follower;
mod layout;
mod leader;
mod ledger;
mod session;
mod standby;
#[cfg(test)]
mod tests;
mod tree;
mod writer;

pub use leader::ZooKeeperStore;
pub use standby::Standby;

/// Why work in ZooKeeper could not go on.
#[derive(Clone, Debug, thiserror::Error)]
pub enum ZooKeeperError {
    /// A new session may fare better.
    #[error("{0}")]
    Passing(String),
    /// Only an operator can mend it.
    #[error("{0}")]
    Lasting(String),
}

type Result<T> = std::result::Result<T, ZooKeeperError>;

/// How often a request is sent again after its connection broke.
const MAX_TRIES: usize = 20;
