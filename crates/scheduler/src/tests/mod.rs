//! Scenarios, properties and costs, all played on a [`Rig`].

mod asks;
mod audit;
mod constraint_histories;
mod constraints;
mod cost;
mod gangs;
mod histories;
mod locality;
mod masters;
mod partitions;
mod preemption;
mod properties;
mod queues;
mod recovery;
mod remedies;
mod resize;
mod rig;
mod sizes;
mod starvation;
mod users;
