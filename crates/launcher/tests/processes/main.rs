//! The launcher, with real processes.

mod adoption;
mod deaths;
mod load;
mod rig;
mod starts;
mod stops;
