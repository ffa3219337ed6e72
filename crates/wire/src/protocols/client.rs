//! ApplicationClientProtocol.

use std::collections::{BTreeMap, BTreeSet};

use ironwool_model::{
    ApplicationFilter, ApplicationId, ApplicationReport, AttemptId, AttemptReport, ClusterMetrics,
    ContainerId, ContainerReport, NewApplication, NodeAttribute, NodeAttributeKey, NodeId,
    NodeLabel, NodeReport, NodeState, QueueInfo, QueueQuery, QueueRights, Reservation,
    ReservationId, Resource, ResourceType, Submission, Timestamp, Token,
};

use crate::{
    KillRequest, LifetimeRequest, MoveRequest, PriorityRequest, RedefineRequest,
    ReservationsRequest, ReserveRequest, SignalRequest, pb,
};

/// For each attribute, its value on each host that has it.
pub type HostsByAttribute = BTreeMap<NodeAttributeKey, BTreeMap<String, String>>;

ironwool_hadoop_rpc::protocol! {
    /// What a client asks of the ResourceManager.
    pub protocol("org.apache.hadoop.yarn.api.ApplicationClientProtocolPB", version = 1) {
        client ApplicationClient;
        service ApplicationService;

        /// Gives an id to submit under.
        new_application = "getNewApplication"(() as pb::Nothing)
            -> NewApplication as pb::NewApplicationReply, idempotent;
        /// Submits an application. A repeat changes nothing.
        submit = "submitApplication"(Submission as pb::SubmitRequest)
            -> () as pb::Nothing, idempotent;
        /// Kills an application, and tells whether it has ended yet.
        kill = "forceKillApplication"(KillRequest as pb::KillRequest)
            -> bool as pb::KillReply, idempotent;
        /// Fails one attempt, so that the next may start.
        fail_attempt = "failApplicationAttempt"(AttemptId as pb::AboutAttempt)
            -> () as pb::Nothing;
        /// Moves an application to another queue.
        move_application = "moveApplicationAcrossQueues"(MoveRequest as pb::MoveRequest)
            -> () as pb::Nothing, idempotent;
        /// Changes an application's priority, and gives the one that it now has.
        update_priority = "updateApplicationPriority"(PriorityRequest as pb::PriorityRequest)
            -> i32 as pb::PriorityReply, idempotent;
        /// Changes when an application is killed, and gives the time that now holds.
        update_lifetime = "updateApplicationTimeouts"(LifetimeRequest as pb::TimeoutsRequest)
            -> Option<String> as pb::TimeoutsReply, idempotent;
        /// Has a container's node signal it.
        signal = "signalToContainer"(SignalRequest as pb::SignalRequest)
            -> () as pb::Nothing;

        /// Reports one application.
        application = "getApplicationReport"(ApplicationId as pb::AboutApplication)
            -> ApplicationReport as pb::ApplicationReply, idempotent;
        /// Reports the applications that pass a filter.
        applications = "getApplications"(ApplicationFilter as pb::ApplicationFilter)
            -> Vec<ApplicationReport> as pb::ApplicationsReply, idempotent;
        /// Reports one attempt.
        attempt = "getApplicationAttemptReport"(AttemptId as pb::AboutAttempt)
            -> AttemptReport as pb::AttemptReply, idempotent;
        /// Reports an application's attempts.
        attempts = "getApplicationAttempts"(ApplicationId as pb::AboutApplication)
            -> Vec<AttemptReport> as pb::AttemptsReply, idempotent;
        /// Reports one live container.
        container = "getContainerReport"(ContainerId as pb::AboutContainer)
            -> ContainerReport as pb::ContainerReply, idempotent;
        /// Reports an attempt's live containers.
        containers = "getContainers"(AttemptId as pb::AboutAttempt)
            -> Vec<ContainerReport> as pb::ContainersReply, idempotent;

        /// Counts the nodes.
        cluster_metrics = "getClusterMetrics"(() as pb::Nothing)
            -> ClusterMetrics as pb::MetricsReply, idempotent;
        /// Reports the nodes in these states, or all if none is named.
        nodes = "getClusterNodes"(BTreeSet<NodeState> as pb::NodesRequest)
            -> Vec<NodeReport> as pb::NodesReply, idempotent;
        /// Reports a queue, if there is such a queue.
        queue = "getQueueInfo"(QueueQuery as pb::QueueRequest)
            -> Option<QueueInfo> as pb::QueueReply, idempotent;
        /// Tells what the caller may do to each queue.
        queue_rights = "getQueueUserAcls"(() as pb::Nothing)
            -> Vec<QueueRights> as pb::QueueRightsReply, idempotent;
        /// Lists what the cluster counts.
        resource_types = "getResourceTypeInfo"(() as pb::Nothing)
            -> Vec<ResourceType> as pb::ResourceTypesReply;
        /// Lists the cluster's named sizes.
        resource_profiles = "getResourceProfiles"(() as pb::Nothing)
            -> BTreeMap<String, Resource> as pb::ProfilesReply;
        /// Gives the size that has this name.
        resource_profile = "getResourceProfile"(String as pb::ProfileRequest)
            -> Resource as pb::ProfileReply;

        /// Lists the cluster's partitions.
        node_labels = "getClusterNodeLabels"(() as pb::Nothing)
            -> Vec<NodeLabel> as pb::LabelsReply;
        /// Gives the labels of each node that has any.
        labels_by_node = "getNodeToLabels"(() as pb::Nothing)
            -> BTreeMap<NodeId, BTreeSet<String>> as pb::LabelsByNodeReply;
        /// Gives the nodes of these labels, or of all if none is named.
        nodes_by_label = "getLabelsToNodes"(BTreeSet<String> as pb::NodesByLabelRequest)
            -> BTreeMap<String, BTreeSet<NodeId>> as pb::NodesByLabelReply;
        /// Lists the attributes that nodes have.
        node_attributes = "getClusterNodeAttributes"(() as pb::Nothing)
            -> BTreeSet<NodeAttributeKey> as pb::AttributesReply;
        /// Gives the attributes of these hosts, or of all if none is named.
        attributes_by_host = "getNodesToAttributes"(BTreeSet<String> as pb::AttributesByHostRequest)
            -> BTreeMap<String, Vec<NodeAttribute>> as pb::AttributesByHostReply;
        /// Gives the hosts of these attributes, or of all if none is named.
        hosts_by_attribute = "getAttributesToNodes"(BTreeSet<NodeAttributeKey> as pb::HostsByAttributeRequest)
            -> HostsByAttribute as pb::HostsByAttributeReply;

        /// Gives an id to reserve under.
        new_reservation = "getNewReservation"(() as pb::Nothing)
            -> Option<ReservationId> as pb::AboutReservation, idempotent;
        /// Makes a reservation. A repeat changes nothing.
        reserve = "submitReservation"(ReserveRequest as pb::ReserveRequest)
            -> () as pb::Nothing, idempotent;
        /// Plans a reservation anew.
        update_reservation = "updateReservation"(RedefineRequest as pb::RedefineRequest)
            -> () as pb::Nothing;
        /// Gives a reservation up.
        delete_reservation = "deleteReservation"(Option<ReservationId> as pb::AboutReservation)
            -> () as pb::Nothing;
        /// Lists the reservations of one queue.
        reservations = "listReservations"(ReservationsRequest as pb::ReservationsRequest)
            -> Vec<Reservation> as pb::ReservationsReply;

        /// Issues a token that stands for the caller, and that the named user may renew.
        delegation_token = "getDelegationToken"(String as pb::DelegationRequest)
            -> Option<Token> as pb::DelegationReply, idempotent;
        /// Extends a token's life, and tells when it now ends.
        renew_delegation_token = "renewDelegationToken"(Token as pb::AboutToken)
            -> Timestamp as pb::RenewalReply, idempotent;
        /// Ends a token's life.
        cancel_delegation_token = "cancelDelegationToken"(Token as pb::AboutToken)
            -> () as pb::Nothing, idempotent;
    }
}
