//! The RPC services, one file for each port.

mod admin;
mod client;
mod delegation;
mod master;
mod tracker;

use std::sync::Arc;

use ironwool_access::{Account, NodeGate};
use ironwool_hadoop_rpc::ServerBuilder;
use ironwool_wire::{
    AdminService, ApplicationService, AvailabilityService, ExplanationService, MasterService,
    NewsService, OrdersService, TrackerService, WatchService,
};

use crate::desk::Desk;
use crate::seat::Seat;

type Reply<T> = Result<T, ironwool_hadoop_rpc::RemoteException>;

pub(crate) fn client_server(desk: &Desk, account: &Account) -> ServerBuilder {
    let port = Arc::new(client::ClientPort(desk.clone()));
    account
        .allow_logins(desk.gate.rpc_server(&desk.settings.rpc))
        .allow_tokens(port.clone())
        .protocol(ApplicationService::into_protocol(port.clone()))
        .protocol(ExplanationService::into_protocol(port.clone()))
        .protocol(WatchService::into_protocol(port))
}

pub(crate) fn scheduler_server(desk: &Desk) -> ServerBuilder {
    let port = Arc::new(master::SchedulerPort(desk.core.clone()));
    desk.gate
        .rpc_server(&desk.settings.rpc)
        .allow_tokens(port.clone())
        .protocol(MasterService::into_protocol(port.clone()))
        .protocol(NewsService::into_protocol(port))
}

pub(crate) fn tracker_server(desk: &Desk, account: &Account) -> ServerBuilder {
    let port = Arc::new(tracker::TrackerPort(desk.clone()));
    account
        .allow_logins(desk.gate.rpc_server(&desk.settings.rpc))
        .guard(NodeGate::new(&desk.gate, &desk.settings.security))
        .protocol(TrackerService::into_protocol(port.clone()))
        .protocol(OrdersService::into_protocol(port))
}

/// As in Apache, a ResourceManager that is alone lacks the protocol of failover.
pub(crate) fn admin_server(seat: &Arc<Seat>) -> ServerBuilder {
    let port = Arc::new(admin::AdminPort(seat.clone()));
    let server = seat
        .account
        .allow_logins(seat.gate.rpc_server(&seat.settings.rpc))
        .protocol(AdminService::into_protocol(port.clone()));
    match seat.settings.failover {
        Some(_) => server.protocol(AvailabilityService::into_protocol(port)),
        None => server,
    }
}
