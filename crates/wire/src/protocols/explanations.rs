//! Ironwool's own protocol for why an application waits.

use ironwool_model::{ApplicationId, Explanation};

use crate::pb;

ironwool_hadoop_rpc::protocol! {
    /// Explains applications, on the ResourceManager's client port.
    pub protocol("ironwool.Explanations", version = 1) {
        client ExplanationClient;
        service ExplanationService;

        /// Says what an application waits for, or how it ended.
        explain = "explainApplication"(ApplicationId as pb::ExplainRequest)
            -> Explanation as pb::Explanation, idempotent;
    }
}
