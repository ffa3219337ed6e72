//! The ResourceManager's decisions: the lives of applications, attempts, containers and nodes.
//!
//! There is no I/O here, and no clock. A driver owns one [`Core`] and does four things with it:
//!
//! 1. It passes each call, with the time, to [`Core::handle`]. The answer comes back as [`Held`]:
//!    it may be sent once the batch of records that it names is stored. Most name none.
//! 2. It takes the waiting records with [`Core::poll_batch`], stores them in one write, and says
//!    so with [`Core::handle_stored`].
//! 3. It carries out what [`Core::poll_effect`] yields.
//! 4. It calls [`Core::handle_timers`] when [`Core::next_timer`] comes.
//!
//! State changes at once, and only its disclosure waits for the store. So no application is ever
//! seen in a "saving" state, and nobody hears of anything that a crash could take back.

mod access;
mod application;
mod bookings;
mod chronicle;
mod cluster;
mod config;
mod containers;
mod dates;
mod delegation;
mod effect;
mod exit_records;
mod journal;
mod keys;
mod lease;
mod master;
mod meters;
mod milestones;
mod node;
mod partitions;
mod preemption;
mod queues;
mod records;
mod recovery;
mod renewal;
mod reservations;
mod table;
mod timers;
mod warrant;

#[cfg(test)]
mod tests;

use ironwool_model::{Refusal, RefusalKind};

pub use application::{ApplicationView, AttemptView, Hit, Matches, Page, Search, SortBy, Status};
pub use bookings::Booking;
pub use chronicle::{ContainerLife, MemoryUse};
pub use cluster::{Cluster, Core};
pub use config::{Config, DelegationRules, KeyRules};
pub use effect::{Effect, MasterLaunch, Notice, Topic};
pub use journal::{Batch, Held};
pub use keys::SecretSource;
pub use lease::{Lease, Standing};
pub use master::{Allocation, Registration};
pub use milestones::{HistoryScope, Milestone};
pub use node::{Departure, HostAddresses, Marking, NodeView, Orders};
pub use records::*;
pub use recovery::Snapshot;
pub use renewal::{Chore, Errand, ErrandOutcome, FreshTokens, JobToken, RenewalRules, Ticket};
pub use warrant::Warrant;

/// A refusal of no particular kind.
fn refuse(why: impl Into<String>) -> Refusal {
    RefusalKind::General.because(why)
}
