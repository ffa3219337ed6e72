//! The real NodeManager and real processes, beside a stand-in for the ResourceManager.

mod daemon;
mod downloads;
mod files;
mod processes;
mod rig;
mod services;
mod stand_in;
mod tokens;
