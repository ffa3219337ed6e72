//! The port that nodes call.

use ironwool_hadoop_rpc::Caller;
use ironwool_model::{Heartbeat, NodeId, NodeOrders, NodeRegistration, NodeWelcome};
use ironwool_rm_core::Topic;
use ironwool_wire::{AwaitOrdersRequest, OrdersService, TrackerService, exception_of};

use super::Reply;
use crate::desk::Desk;
use crate::{operations, racks, signing};

pub(super) struct TrackerPort(pub(super) Desk);

impl TrackerService for TrackerPort {
    async fn register(&self, caller: &Caller, node: NodeRegistration) -> Reply<NodeWelcome> {
        let rack = racks::rack_of(&self.0.settings, &node.id.host, caller.address.ip()).await;
        operations::register(&self.0, node, rack).await.map_err(exception_of)
    }

    async fn heartbeat(&self, _: &Caller, beat: Heartbeat) -> Reply<NodeOrders> {
        let orders = self.0.core.ask(|cluster| cluster.heartbeat(beat)).await;
        Ok(signing::orders(&*orders.map_err(exception_of)?))
    }

    async fn unregister(&self, _: &Caller, node: NodeId) -> Reply<()> {
        self.0.core.ask(move |cluster| cluster.unregister_node(&node)).await.map_err(exception_of)
    }
}

impl OrdersService for TrackerPort {
    async fn await_orders(&self, _: &Caller, request: AwaitOrdersRequest) -> Reply<bool> {
        let AwaitOrdersRequest { node, timeout } = request;
        let topic = Topic::Node(node.clone());
        let orders =
            self.0.core.wait_for(topic, timeout, move |cluster| cluster.node_has_orders(&node));
        orders.await.map_err(exception_of)
    }
}
