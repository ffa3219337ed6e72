//! Black-box tests of the binary, a module for each area.

mod conf;
mod node;
mod proxy;
mod rest;
mod sdk;
