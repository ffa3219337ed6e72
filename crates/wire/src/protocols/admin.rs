//! The protocols of `rmadmin`. A server answers a call that is not declared here by its name.

use std::collections::BTreeSet;

use ironwool_model::{AttributeChange, LabelChange, NodeLabel, ServiceStatus, TransitionSource};

use crate::pb;

ironwool_hadoop_rpc::protocol! {
    /// Changes to queues, nodes and ACLs, on the ResourceManager's admin port.
    pub protocol("org.apache.hadoop.yarn.server.api.ResourceManagerAdministrationProtocolPB", version = 1) {
        client AdminClient;
        service AdminService;

        /// Reads the queue file again.
        refresh_queues = "refreshQueues"(() as pb::Nothing)
            -> () as pb::Nothing, idempotent;
        /// Adds labels that nodes may then be given.
        add_labels = "addToClusterNodeLabels"(Vec<NodeLabel> as pb::AddLabelsRequest)
            -> () as pb::Nothing, idempotent;
        /// Removes labels, also from their nodes.
        remove_labels = "removeFromClusterNodeLabels"(BTreeSet<String> as pb::RemoveLabelsRequest)
            -> () as pb::Nothing, idempotent;
        /// Sets the labels of nodes and hosts.
        replace_labels = "replaceLabelsOnNodes"(LabelChange as pb::ReplaceLabelsRequest)
            -> () as pb::Nothing, idempotent;
        /// Changes the central attributes of hosts.
        change_attributes = "mapAttributesToNodes"(AttributeChange as pb::MapAttributesRequest)
            -> () as pb::Nothing, idempotent;
    }
}

ironwool_hadoop_rpc::protocol! {
    /// Failover between ResourceManagers, on the same port.
    pub protocol("org.apache.hadoop.ha.HAServiceProtocol", version = 1) {
        client AvailabilityClient;
        service AvailabilityService;

        /// Tells which part this ResourceManager plays.
        status = "getServiceStatus"(() as pb::Nothing)
            -> ServiceStatus as pb::ServiceStatusReply, idempotent;
        /// Fails if it cannot play that part.
        check_health = "monitorHealth"(() as pb::Nothing)
            -> () as pb::Nothing, idempotent;
        /// Makes it the active one.
        become_active = "transitionToActive"(TransitionSource as pb::TransitionRequest)
            -> () as pb::Nothing, idempotent;
        /// Makes it a standby.
        become_standby = "transitionToStandby"(TransitionSource as pb::TransitionRequest)
            -> () as pb::Nothing, idempotent;
    }
}
