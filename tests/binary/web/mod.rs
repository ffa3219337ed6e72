//! The web ports' authentication, TLS, guards and limits, and what a cluster allows by default.
//! The client is curl.

mod browsers;
mod defaults;
mod limits;
mod rig;
mod spnego;
mod tls;
