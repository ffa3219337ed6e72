//! Which principals may be nodes. A node learns the keys that sign every container's token.

use std::net::SocketAddr;
use std::sync::Arc;

use ironwool_hadoop_rpc::class::AUTHORIZATION;
use ironwool_hadoop_rpc::{Caller, Check, Guard, MethodName};
use ironwool_kerberos::{canonical_host, names_any_host, with_host, with_realm};
use ironwool_model::RefusalKind;
use ironwool_settings::SecuritySettings;
use ironwool_wire::exception_of;

use crate::{Gate, Proof, Visitor};

/// The gate of the tracker port.
pub struct NodeGate {
    gate: Gate,
    /// It may hold `_HOST`.
    principal: Option<Arc<str>>,
}

impl NodeGate {
    /// As in Apache, the principal is checked only where the site has services checked.
    pub fn new(gate: &Gate, security: &SecuritySettings) -> Self {
        let principal = security.node_manager.principal.as_deref();
        let principal = principal.filter(|_| security.kerberos && gate.checks_services());
        let in_full = |principal: &str| with_realm(principal).unwrap_or_else(|_| principal.into());
        Self { gate: gate.clone(), principal: principal.map(in_full).map(Into::into) }
    }
}

impl Guard for NodeGate {
    fn covers(&self, method: MethodName) -> bool {
        self.gate.covers(method)
    }

    fn admit_connection(&self, caller: &Arc<Caller>, local: SocketAddr) -> Option<Check> {
        let common = self.gate.admit_connection(caller, local);
        let Some(principal) = self.principal.clone() else { return common };
        let (gate, caller) = (self.gate.clone(), caller.clone());
        Some(Box::pin(async move {
            if let Some(check) = common {
                check.await?;
            }
            let address = caller.address.ip();
            let wanted = match names_any_host(&principal) {
                true => with_host(&principal, &canonical_host(address).await),
                false => principal.to_string(),
            };
            let shown = caller.principal().filter(|_| caller.real_user.is_none());
            if shown == Some(&wanted) {
                return Ok(());
            }
            let reason = format!(
                "User {} is not authorized for protocol resourcetracker: a node at {address} \
                 must be {wanted}. See yarn.nodemanager.principal",
                shown.unwrap_or(&caller.user)
            );
            let visitor = Visitor { user: &caller.user, address, proof: Proof::Login };
            let refusal = RefusalKind::Other(AUTHORIZATION.into()).because(reason);
            Err(exception_of(gate.deny(visitor, "connect", refusal)))
        }))
    }

    fn admit_call(&self, caller: &Arc<Caller>, method: MethodName) -> Option<Check> {
        self.gate.admit_call(caller, method)
    }
}
