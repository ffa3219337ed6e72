//! ResourceTracker.

use ironwool_model::{Heartbeat, NodeId, NodeOrders, NodeRegistration, NodeWelcome};

use crate::pb;

ironwool_hadoop_rpc::protocol! {
    /// What a node tells the ResourceManager.
    pub protocol("org.apache.hadoop.yarn.server.api.ResourceTrackerPB", version = 1) {
        client TrackerClient;
        service TrackerService;

        /// Introduces the node.
        register = "registerNodeManager"(NodeRegistration as pb::RegisterNodeRequest)
            -> NodeWelcome as pb::RegisterNodeReply, idempotent;
        /// Reports the node's containers, and brings its orders.
        heartbeat = "nodeHeartbeat"(Heartbeat as pb::HeartbeatRequest)
            -> NodeOrders as pb::HeartbeatReply, idempotent;
        /// Says that the node is stopping.
        unregister = "unRegisterNodeManager"(NodeId as pb::AboutNode)
            -> () as pb::Nothing, idempotent;
    }
}
