//! `mapreduce_shuffle`: serves the outputs of map tasks to the reducers of MapReduce and Tez.
//!
//! A reducer asks for `/mapOutput?job=JOB&reduce=N&map=A,B`, and signs that with its job's secret.
//! The reply holds partition `N` of each output, sent by the kernel straight from the file unless
//! it is to be encrypted. The service has threads of its own, so a slow disk holds up nothing
//! else in the process.

#![warn(missing_docs)]

mod connection;
mod index;
mod jobs;
mod outputs;
mod reply;
mod request;
mod server;
mod stream;
mod traffic;

pub use jobs::{InvalidServiceData, Job};
pub use server::{Config, Shuffle};
pub use traffic::Traffic;
