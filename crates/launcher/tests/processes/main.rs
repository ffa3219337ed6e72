//! The launcher, with real processes.

mod deaths;
mod load;
mod rig;
mod starts;
mod stops;
