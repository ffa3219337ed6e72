//! Scenarios, properties and costs, all played on a [`Rig`].

mod asks;
mod audit;
mod constraint_histories;
mod constraints;
mod cost;
mod locality;
mod masters;
mod properties;
mod queues;
mod recovery;
mod resize;
mod rig;
mod sizes;
mod starvation;
mod users;
