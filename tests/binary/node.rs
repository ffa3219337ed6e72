//! The real NodeManager and real processes, beside a stand-in for the ResourceManager.

mod cgroups;
mod daemon;
mod delegation;
mod disks;
mod downloads;
mod epochs;
mod exits;
mod files;
mod gpus;
mod growth;
mod health;
mod limits;
mod privilege;
mod processes;
mod restarts;
mod rig;
mod services;
mod stand_in;
mod state;
mod tickets;
mod tokens;
mod users;
