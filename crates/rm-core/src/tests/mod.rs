//! Scenarios on a virtual clock. Every step ends with an audit of the whole state.

mod allocating;
mod attempts;
mod chronicle;
mod durability;
mod forgetting;
mod marks;
mod milestones;
mod nodes;
mod operations;
mod queues;
mod random;
mod renewal;
mod reservations;
mod restarts;
mod rig;
mod submitting;
mod tokens;
mod uploads;
