//! Black-box tests of the binary, a module for each area.

mod background;
mod check;
mod conf;
mod daemons;
mod guarded;
mod job;
mod jobs;
mod kerberos;
mod kills;
mod logs;
mod manual;
mod node;
mod operations;
mod placement;
mod proxy;
mod queues;
mod reservations;
mod rest;
mod restart;
mod sdk;
mod strays;
mod waiting;
mod waits;
mod web;
mod yarn;
