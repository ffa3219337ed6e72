//! The gate in front of an RPC port.

use std::net::SocketAddr;
use std::sync::Arc;

use ironwool_hadoop_rpc::{
    Caller, Check, Guard, Limits, MethodName, RemoteException, Server, ServerBuilder,
};
use ironwool_model::{Refusal, RefusalKind};
use ironwool_settings::{RpcServerSettings, Service};
use ironwool_wire::exception_of;

use crate::methods::rule_of;
use crate::{Gate, Proof, Visitor};

impl Gate {
    /// A server behind this gate and within the site's limits. Every port starts from here.
    pub fn rpc_server(&self, site: &RpcServerSettings) -> ServerBuilder {
        let defaults = Limits::default();
        Server::builder().guard(self.clone()).limits(Limits {
            max_frame_bytes: site.max_frame_bytes,
            max_connections: site.max_connections.unwrap_or(defaults.max_connections),
            max_connections_per_peer: site.max_connections_per_peer,
            idle_timeout: site.idle_timeout,
            ..defaults
        })
    }
}

impl Guard for Gate {
    fn covers(&self, method: MethodName) -> bool {
        rule_of(method).is_some()
    }

    fn admit_connection(&self, caller: &Arc<Caller>, local: SocketAddr) -> Option<Check> {
        // A token's real user was checked when the token was made.
        let proxy = caller.real_user.clone().filter(|_| proof(caller) != Proof::Token);
        if proxy.is_none() && !self.checks_sockets() {
            return None;
        }
        let (gate, caller) = (self.clone(), caller.clone());
        Some(Box::pin(async move {
            let stranger = |denial: Refusal| RemoteException::access_control(denial.message);
            gate.admit_socket(local, caller.address).await.map_err(stranger)?;
            let Some(proxy) = proxy else { return Ok(()) };
            let proxy = Visitor { user: &proxy, ..visitor(&caller) };
            gate.admit_as_proxy(proxy, &caller.user).await.map_err(exception_of)
        }))
    }

    /// The service is judged for each call, since a connection may call other protocols than the
    /// one that it announced, and may outlast a refresh.
    fn admit_call(&self, caller: &Arc<Caller>, name: MethodName) -> Option<Check> {
        let Some((service, rule)) = rule_of(name) else {
            let denial = RemoteException::access_control(format!("{} has no rule", name.method));
            return Some(Box::pin(std::future::ready(Err(denial))));
        };
        if Self::is_open(rule, proof(caller)) && !self.checks_services() {
            return None;
        }
        let (gate, caller) = (self.clone(), caller.clone());
        Some(Box::pin(async move {
            let (visitor, refuse) = (visitor(&caller), |denial| exception(service, denial));
            gate.admit_to_service(visitor, service, name.method).await.map_err(refuse)?;
            gate.admit(visitor, rule, name.method).await.map_err(refuse)
        }))
    }
}

fn proof(caller: &Caller) -> Proof {
    if caller.token_identifier().is_some() { Proof::Token } else { Proof::Login }
}

fn visitor(caller: &Caller) -> Visitor<'_> {
    Visitor { user: &caller.user, address: caller.address.ip(), proof: proof(caller) }
}

/// The protocol of failover is not YARN's, and its clients know no `YarnException`.
fn exception(service: Service, denial: Refusal) -> RemoteException {
    match (service, &denial.kind) {
        (Service::Availability, RefusalKind::AccessDenied) => {
            RemoteException::access_control(denial.message)
        }
        _ => exception_of(denial),
    }
}
