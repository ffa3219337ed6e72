//! ApplicationHistoryProtocol, less its delegation tokens.

use ironwool_model::{
    ApplicationFilter, ApplicationId, ApplicationReport, AttemptId, AttemptReport, ContainerId,
    ContainerReport,
};

use crate::pb;

ironwool_hadoop_rpc::protocol! {
    /// What a client asks of the history server, once the ResourceManager has forgotten it.
    pub protocol("org.apache.hadoop.yarn.api.ApplicationHistoryProtocolPB", version = 1) {
        client HistoryClient;
        service HistoryService;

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
        /// Reports one container.
        container = "getContainerReport"(ContainerId as pb::AboutContainer)
            -> ContainerReport as pb::ContainerReply, idempotent;
        /// Reports an attempt's containers.
        containers = "getContainers"(AttemptId as pb::AboutAttempt)
            -> Vec<ContainerReport> as pb::ContainersReply, idempotent;
    }
}
