//! ContainerManagementProtocol.

use ironwool_model::{
    ContainerId, ContainerStatus, LocalizationStatus, Outcomes, StartOutcomes, StartRequest, Token,
};

use crate::{LocalizeRequest, ReinitializeRequest, SignalRequest, pb};

/// A container, and the state of each of its files.
pub type Localizations = (ContainerId, Vec<LocalizationStatus>);

ironwool_hadoop_rpc::protocol! {
    /// What a master asks of a node. Its token says which attempt it is.
    pub protocol("org.apache.hadoop.yarn.api.ContainerManagementProtocolPB", version = 1) {
        client ContainerClient;
        service ContainerService;

        /// Starts containers.
        start = "startContainers"(Vec<StartRequest> as pb::StartRequest)
            -> StartOutcomes as pb::StartReply;
        /// Stops containers.
        stop = "stopContainers"(Vec<ContainerId> as pb::ContainerIds)
            -> Outcomes as pb::BatchReply;
        /// Reports containers.
        statuses = "getContainerStatuses"(Vec<ContainerId> as pb::ContainerIds)
            -> Outcomes<ContainerStatus> as pb::StatusesReply;
        /// Changes containers as their new tokens say.
        update = "updateContainer"(Vec<Token> as pb::ContainerTokens)
            -> Outcomes as pb::BatchReply;
        /// The older name of `update`.
        increase = "increaseContainersResource"(Vec<Token> as pb::ContainerTokens)
            -> Outcomes as pb::BatchReply;
        /// Signals a container's process.
        signal = "signalToContainer"(SignalRequest as pb::SignalRequest)
            -> () as pb::Nothing;

        /// Fetches more files for a running container.
        localize = "localize"(LocalizeRequest as pb::LocalizeRequest)
            -> () as pb::Nothing;
        /// Tells how far the fetches of containers' files have come.
        localizations = "getLocalizationStatuses"(Vec<ContainerId> as pb::ContainerIds)
            -> Outcomes<Localizations> as pb::LocalizationsReply;
        /// Runs something else in a running container.
        reinitialize = "reInitializeContainer"(ReinitializeRequest as pb::ReinitializeRequest)
            -> () as pb::Nothing;
        /// Runs a container's command again.
        restart = "restartContainer"(ContainerId as pb::ContainerId)
            -> () as pb::Nothing;
        /// Goes back to the command before the last `reinitialize`.
        rollback = "rollbackLastReInitialization"(ContainerId as pb::ContainerId)
            -> () as pb::Nothing;
        /// Forgets the command before the last `reinitialize`.
        commit = "commitLastReInitialization"(ContainerId as pb::ContainerId)
            -> () as pb::Nothing;
    }
}
