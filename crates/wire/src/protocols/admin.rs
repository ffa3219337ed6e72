//! The protocols of `rmadmin`. A server answers a call that is not declared here by its name.

use std::collections::{BTreeMap, BTreeSet};

use ironwool_model::{
    AttributeChange, LabelChange, NodeId, NodeLabel, NodeRefresh, NodeSize, ServiceStatus,
    TransitionSource,
};

use crate::pb;

ironwool_hadoop_rpc::protocol! {
    /// Changes to queues, nodes and ACLs, on the ResourceManager's admin port.
    pub protocol("org.apache.hadoop.yarn.server.api.ResourceManagerAdministrationProtocolPB", version = 1) {
        client AdminClient;
        service AdminService;

        /// Reads the queue file again.
        refresh_queues = "refreshQueues"(() as pb::Nothing)
            -> () as pb::Nothing, idempotent;
        /// Reads the highest priority of applications again.
        refresh_max_priority = "refreshClusterMaxPriority"(() as pb::Nothing)
            -> () as pb::Nothing, idempotent;
        /// Acts on the include and exclude files.
        refresh_nodes = "refreshNodes"(NodeRefresh as pb::RefreshNodesRequest)
            -> () as pb::Nothing, idempotent;
        /// Lists the nodes that are finishing their work before they leave.
        decommissioning_nodes = "checkForDecommissioningNodes"(() as pb::Nothing)
            -> BTreeSet<NodeId> as pb::DrainingNodesReply, idempotent;
        /// Changes what nodes offer.
        resize_nodes = "updateNodeResource"(BTreeMap<NodeId, NodeSize> as pb::ResizeNodesRequest)
            -> () as pb::Nothing, idempotent;
        /// Reads `dynamic-resources.xml` again.
        refresh_node_sizes = "refreshNodesResources"(() as pb::Nothing)
            -> () as pb::Nothing, idempotent;
        /// Reads `yarn.admin.acl` again.
        refresh_admin_acls = "refreshAdminAcls"(() as pb::Nothing)
            -> () as pb::Nothing, idempotent;
        /// Reads `hadoop-policy.xml` again.
        refresh_service_acls = "refreshServiceAcls"(() as pb::Nothing)
            -> () as pb::Nothing, idempotent;
        /// Forgets the groups that were looked up.
        refresh_groups = "refreshUserToGroupsMappings"(() as pb::Nothing)
            -> () as pb::Nothing, idempotent;
        /// Reads again who may act for other users.
        refresh_proxy_users = "refreshSuperUserGroupsConfiguration"(() as pb::Nothing)
            -> () as pb::Nothing, idempotent;
        /// Tells a user's groups.
        groups = "getGroupsForUser"(String as pb::GroupsRequest)
            -> Vec<String> as pb::GroupsReply, idempotent;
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
