//! Ironwool's own protocol for why an application waits, and why a container has ended.

use ironwool_model::{ApplicationId, ContainerId, ContainerReport, Explanation};

use crate::pb;

ironwool_hadoop_rpc::protocol! {
    /// Explains applications, on the ResourceManager's client port.
    pub protocol("ironwool.Explanations", version = 1) {
        client ExplanationClient;
        service ExplanationService;

        /// Says what an application waits for, or how it ended.
        explain = "explainApplication"(ApplicationId as pb::ExplainRequest)
            -> Explanation as pb::Explanation, idempotent;
        /// Reports a container, also one that has lately ended.
        explain_container = "explainContainer"(ContainerId as pb::AboutContainer)
            -> ContainerReport as pb::ContainerReply, idempotent;
        /// Reports an application's latest containers that have failed.
        failed_containers = "getFailedContainers"(ApplicationId as pb::ExplainRequest)
            -> Vec<ContainerReport> as pb::ContainersReply, idempotent;
    }
}
