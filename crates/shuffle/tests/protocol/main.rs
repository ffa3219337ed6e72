//! The service on a loopback port, asked as reducers ask it.

mod connections;
mod files;
mod requests;
mod rig;
