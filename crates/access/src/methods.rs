//! The rule of every RPC method that the daemons serve.

use ironwool_hadoop_rpc::MethodName;
use ironwool_model::Rule::{self, Administer, Modify, Node, Read, Submit, Token, View};
use ironwool_settings::Service;
use ironwool_wire::{
    AdminClient, ApplicationClient, AvailabilityClient, ContainerClient, ExplanationClient,
    MasterClient, NewsClient, OrdersClient, TrackerClient, WatchClient,
};

/// Our own protocols fall under the service whose port they share.
pub(crate) fn rule_of(MethodName { protocol, method }: MethodName) -> Option<(Service, Rule)> {
    Some(match (protocol, method) {
        (ApplicationClient::PROTOCOL_NAME, _) => (Service::Client, of_client(method)?),
        (
            ExplanationClient::PROTOCOL_NAME,
            "explainApplication" | "explainContainer" | "getFailedContainers",
        ) => (Service::Client, View),
        (WatchClient::PROTOCOL_NAME, "watchApplication") => (Service::Client, Read),
        (
            MasterClient::PROTOCOL_NAME,
            "registerApplicationMaster" | "allocate" | "finishApplicationMaster",
        )
        | (NewsClient::PROTOCOL_NAME, "awaitNews") => (Service::Master, Token),
        (
            TrackerClient::PROTOCOL_NAME,
            "registerNodeManager" | "nodeHeartbeat" | "unRegisterNodeManager",
        )
        | (OrdersClient::PROTOCOL_NAME, "awaitOrders") => (Service::Tracker, Node),
        (AdminClient::PROTOCOL_NAME, _) => (Service::Admin, Administer),
        (AvailabilityClient::PROTOCOL_NAME, _) => (Service::Availability, Administer),
        (ContainerClient::PROTOCOL_NAME, _) => (Service::Containers, Token),
        _ => return None,
    })
}

fn of_client(method: &str) -> Option<Rule> {
    Some(match method {
        "getApplicationReport"
        | "getApplications"
        | "getClusterMetrics"
        | "getClusterNodes"
        | "getQueueInfo"
        | "getQueueUserAcls"
        | "getResourceTypeInfo"
        | "getResourceProfiles"
        | "getResourceProfile"
        | "getClusterNodeLabels"
        | "getNodeToLabels"
        | "getLabelsToNodes"
        | "getClusterNodeAttributes"
        | "getNodesToAttributes"
        | "getAttributesToNodes" => Read,
        "getApplicationAttemptReport"
        | "getApplicationAttempts"
        | "getContainerReport"
        | "getContainers"
        | "listReservations" => View,
        "getNewApplication" | "submitApplication" | "getNewReservation" | "submitReservation"
        | "getDelegationToken" => Submit,
        "forceKillApplication"
        | "failApplicationAttempt"
        | "moveApplicationAcrossQueues"
        | "updateApplicationPriority"
        | "updateApplicationTimeouts"
        | "signalToContainer"
        | "updateReservation"
        | "deleteReservation"
        | "renewDelegationToken"
        | "cancelDelegationToken" => Modify,
        _ => return None,
    })
}
