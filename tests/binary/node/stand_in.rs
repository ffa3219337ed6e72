//! A ResourceManager that writes down what its node says, and gives the orders that a test chooses.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use ironwool_hadoop_rpc::{Caller, RemoteException, Server};
use ironwool_model::*;
use ironwool_wire::{AwaitOrdersRequest, OrdersService, TrackerService};
use tokio::sync::watch;

use super::rig::PATIENCE;

pub(super) const RM_IDENTIFIER: i64 = 17;

pub(super) fn key(id: i32) -> MasterKey {
    MasterKey { id, secret: Secret(vec![id as u8; 8].into()) }
}

#[derive(Default)]
pub(super) struct Notes {
    pub(super) registrations: Vec<NodeRegistration>,
    pub(super) heartbeats: Vec<Heartbeat>,
    pub(super) ends: BTreeMap<ContainerId, ContainerStatus>,
    pub(super) unregistered: bool,
    /// One for each of the next heartbeats.
    pub(super) orders: VecDeque<NodeOrders>,
    /// While set, heartbeats are read and their replies are lost.
    pub(super) loses_replies: bool,
    /// While set, every call is turned away.
    pub(super) is_standby: bool,
    /// In the place of `RM_IDENTIFIER`.
    pub(super) rm_identifier: Option<i64>,
    /// In the place of no orders. They also answer a heartbeat that is out of step.
    pub(super) standing_orders: Option<NodeOrders>,
    pub(super) last_reply: NodeOrders,
}

pub(super) struct StandIn {
    pub(super) notes: watch::Sender<Notes>,
    interval_ms: i64,
}

impl StandIn {
    /// With the long poll it asks for a heartbeat a day, so that no test passes by a timer.
    pub(super) async fn serve(long_poll: bool) -> (Arc<Self>, Server) {
        let interval_ms = if long_poll { 86_400_000 } else { 20 };
        let this = Arc::new(Self { notes: watch::Sender::default(), interval_ms });
        let mut server = Server::builder().allow_simple();
        server = server.protocol(TrackerService::into_protocol(this.clone()));
        if long_poll {
            server = server.protocol(OrdersService::into_protocol(this.clone()));
        }
        (this, server.bind("127.0.0.1:0").await.unwrap())
    }

    pub(super) fn order(&self, orders: NodeOrders) {
        self.notes.send_modify(|notes| notes.orders.push_back(orders));
    }

    fn check_active(&self) -> Result<(), RemoteException> {
        let refusal = || ironwool_wire::exception_of(RefusalKind::Standby.because("not here"));
        if self.notes.borrow().is_standby { Err(refusal()) } else { Ok(()) }
    }

    /// Waits until `find` finds something in the notes.
    pub(super) async fn noted<T>(&self, what: &str, find: impl Fn(&Notes) -> Option<T>) -> T {
        let (mut notes, mut found) = (self.notes.subscribe(), None);
        let wait = notes.wait_for(|notes| {
            found = find(notes);
            found.is_some()
        });
        drop(tokio::time::timeout(PATIENCE, wait).await);
        found.unwrap_or_else(|| panic!("the ResourceManager never noted {what}"))
    }
}

impl TrackerService for StandIn {
    async fn register(
        &self,
        _: &Caller,
        node: NodeRegistration,
    ) -> Result<NodeWelcome, RemoteException> {
        self.check_active()?;
        self.notes.send_modify(|notes| {
            notes.registrations.push(node);
            notes.last_reply = NodeOrders::default();
        });
        let (container_key, node_key) = (Some(key(1)), Some(key(1)));
        Ok(NodeWelcome {
            container_key,
            node_key,
            rm_identifier: self.notes.borrow().rm_identifier.unwrap_or(RM_IDENTIFIER),
            ..Default::default()
        })
    }

    /// As Apache's does, it answers a repeated response id without reading the heartbeat.
    async fn heartbeat(&self, _: &Caller, beat: Heartbeat) -> Result<NodeOrders, RemoteException> {
        self.check_active()?;
        let mut reply = Err(RemoteException::new("java.io.IOException", "the reply is lost"));
        self.notes.send_modify(|notes| {
            if beat.response_id == notes.last_reply.response_id || notes.standing_orders.is_some() {
                let ended = beat
                    .containers
                    .iter()
                    .filter(|status| status.state == ContainerState::Complete);
                notes.ends.extend(ended.map(|status| (status.id, status.clone())));
                notes.last_reply = NodeOrders {
                    response_id: beat.response_id + 1,
                    next_heartbeat_ms: self.interval_ms,
                    ..notes.orders.pop_front().or(notes.standing_orders.clone()).unwrap_or_default()
                };
            }
            notes.heartbeats.push(beat);
            if !notes.loses_replies {
                reply = Ok(notes.last_reply.clone());
            }
        });
        reply
    }

    async fn unregister(&self, _: &Caller, _: NodeId) -> Result<(), RemoteException> {
        self.notes.send_modify(|notes| notes.unregistered = true);
        Ok(())
    }
}

impl OrdersService for StandIn {
    async fn await_orders(
        &self,
        _: &Caller,
        poll: AwaitOrdersRequest,
    ) -> Result<bool, RemoteException> {
        let mut notes = self.notes.subscribe();
        let wait = notes.wait_for(|notes| !notes.orders.is_empty());
        Ok(tokio::time::timeout(poll.timeout, wait).await.is_ok())
    }
}
