//! Scenarios over loopback sockets, through the public API and through raw bytes.

mod authentication;
mod bad_input;
mod calls;
mod failover;
mod formats;
mod kerberos;
mod limits;
mod protection;
mod raw;
mod workshop;
mod writable_engine;
