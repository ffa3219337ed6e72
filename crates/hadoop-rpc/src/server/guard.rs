//! How a server's owner decides who may call what, and hears what was served.

use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use crate::{Caller, RemoteException};

/// A verdict that may take a while to reach.
pub type Check = Pin<Box<dyn Future<Output = Result<(), RemoteException>> + Send>>;

/// A method that a mounted protocol declares.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct MethodName {
    /// The protocol's Java name.
    pub protocol: &'static str,
    /// The method's Java name.
    pub method: &'static str,
}

/// Stands between the callers of a port and its handlers. A check of `None` admits at once.
pub trait Guard: Send + Sync + 'static {
    /// Whether it can judge calls of this method. A server does not start with one that it cannot.
    fn covers(&self, method: MethodName) -> bool;

    /// Judges a connection to the address `local`, once its caller is known. Proxy users are
    /// checked here; without a guard, a caller may claim any real user.
    fn admit_connection(&self, caller: &Arc<Caller>, local: SocketAddr) -> Option<Check>;

    /// Judges a call, before its request is decoded.
    fn admit_call(&self, caller: &Arc<Caller>, method: MethodName) -> Option<Check>;
}

/// One answered call.
#[derive(Clone, Copy, Debug)]
pub struct Served {
    /// What was called.
    pub method: MethodName,
    /// From reading the request to having the response.
    pub took: Duration,
    /// Whether the response is an exception.
    pub failed: bool,
}
