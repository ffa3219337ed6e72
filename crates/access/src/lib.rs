//! The one check of who may call what, for RPC and HTTP in both daemons.
//!
//! Every RPC method and HTTP route has a [`Rule`](ironwool_model::Rule), and is not served without
//! one. The [`Gate`] judges what can be told from the caller alone. The ACLs of an application or a
//! queue are applied where that object is kept, with the groups and administrators given here.

#![warn(missing_docs)]

mod account;
mod gate;
mod hosts;
mod methods;
mod nodes;
mod rpc;

pub use account::{Account, LoginError};
pub use gate::{Denial, Gate, Proof, Refresh, Visitor};
pub use ironwool_accounts::own_user_name;
pub use nodes::NodeGate;
