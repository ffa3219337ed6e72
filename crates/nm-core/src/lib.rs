//! The lives of one node's containers, applications and localized files.
//!
//! A [`Node`] has no clock and does no I/O. Its driver tells it the time with [`Node::advance`],
//! calls one method for whatever has happened, and carries out the [`Effect`]s from
//! [`Node::take_effects`]. Where an effect has an outcome, that comes back through the `handle_*`
//! method which the effect names.
//!
//! The signatures of tokens are the driver's to check, with the keys that the node holds. All else
//! that a token says is checked here.
//!
//! A node that [recovers](Config::recovers) puts an [`Effect::Store`] before the effects that rely
//! on it. After a restart, the driver folds those [`Record`]s into a [`Snapshot`], and calls
//! [`Node::restore`].

#![warn(missing_docs)]

mod applications;
mod cache;
mod calls;
mod completions;
mod container;
mod effect;
mod fresh_tokens;
mod health;
mod keys;
mod life;
mod localization;
mod node;
mod obituary;
mod records;
mod restore;
mod retry;
mod room;
mod saving;
mod services;
mod shares;
mod tracker;
mod upgrade;
mod uploads;
mod used_ids;
mod vetting;
mod views;

pub use applications::ApplicationStage;
pub use effect::{
    Download, Downloaded, Effect, FileId, FileScope, LaunchPlan, Link, LocalizationCounters,
    PreparationError, ProcessEnd, ProcessEndCause, Removal,
};
pub use node::{Config, Node};
pub use records::{
    ApplicationRecord, Completion, ContainerRecord, ContainerStage, FileRecord, LaunchRecord,
    LoggedContainer, LogsRecord, Record, Snapshot, Subject, TrustRecord, UsedRange, VersionRecord,
};
pub use restore::Continuity;
pub use services::{ContainerFacts, Notice};
pub use shares::{Share, Usage};
pub use uploads::{AggregationConfig, LogOwner, Upload, UploadOutcome};
pub use vetting::{SCRIPT_FILE, TOKENS_FILE};
pub use views::{ApplicationView, ContainerView};
