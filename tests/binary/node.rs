//! The real NodeManager and real processes, beside a stand-in for the ResourceManager.

mod daemon;
mod downloads;
mod epochs;
mod files;
mod growth;
mod processes;
mod restarts;
mod rig;
mod services;
mod stand_in;
mod state;
mod tokens;
mod users;
