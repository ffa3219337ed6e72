//! ApplicationMasterProtocol.

use ironwool_model::{
    AllocateRequest, AllocateResponse, MasterFarewell, MasterRegistration, MasterWelcome,
};

use crate::pb;

ironwool_hadoop_rpc::protocol! {
    /// What a master asks of the ResourceManager. Its token says which attempt it is.
    pub protocol("org.apache.hadoop.yarn.api.ApplicationMasterProtocolPB", version = 1) {
        client MasterClient;
        service MasterService;

        /// Introduces the master.
        register = "registerApplicationMaster"(MasterRegistration as pb::RegisterMasterRequest)
            -> MasterWelcome as pb::RegisterMasterReply, idempotent;
        /// The master's heartbeat: asks for containers, and brings the news.
        allocate = "allocate"(AllocateRequest as pb::AllocateRequest)
            -> AllocateResponse as pb::AllocateReply, idempotent;
        /// Ends the application, and tells whether that is on record yet.
        finish = "finishApplicationMaster"(MasterFarewell as pb::FinishMasterRequest)
            -> bool as pb::FinishMasterReply, idempotent;
    }
}
