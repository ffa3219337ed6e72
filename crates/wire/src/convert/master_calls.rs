//! The requests and replies between a master and the ResourceManager.

use ironwool_model::{
    Accounting, AllocateRequest, AllocateResponse, ContainerId, MasterCommand, MasterFarewell,
    MasterRegistration, MasterWelcome, NodeToken, PreemptionNotice, ResourceRequest, UpdateError,
    UpdateKind, UpdateRequest, UpdatedContainer,
};

use super::{Decoded, Wire, calls, enumeration, message, pairs, put, take, wrapped, wrapped_calls};
use crate::pb;

calls! {
    MasterRegistration = pb::RegisterMasterRequest,
    MasterWelcome = pb::RegisterMasterReply,
    AllocateRequest = pb::AllocateRequest,
    AllocateResponse = pb::AllocateReply,
    MasterFarewell = pb::FinishMasterRequest,
}

wrapped_calls! {
    bool = pb::FinishMasterReply { unregistered: defaulted },
}

message!(
    MasterRegistration = pb::RegisterMasterRequest {
        host: defaulted,
        rpc_port: defaulted,
        tracking_url: defaulted,
        constraints: each,
    }
);

message!(MasterWelcome = pb::RegisterMasterReply {
    queue: defaulted,
    maximum_resource as maximum: required,
    resource_types: each,
    accounting as scheduled_resources: labelled,
    resource_profiles as profiles: optional,
    acls: each,
    client_key as client_token_key: optional,
    previous_containers: each,
    previous_node_tokens as previous_tokens: each,
});

impl Wire<Vec<i32>> for Accounting {
    fn encode(self) -> Vec<i32> {
        use pb::ScheduledResource::{Cpu, Memory};
        match self {
            Self::Memory => vec![Memory.into()],
            Self::Dominant => vec![Memory.into(), Cpu.into()],
        }
    }

    fn decode(wire: Vec<i32>) -> Decoded<Self> {
        let counts_cores = wire.contains(&pb::ScheduledResource::Cpu.into());
        Ok(if counts_cores { Self::Dominant } else { Self::Memory })
    }
}

message!(NodeToken = pb::NodeToken { node: required, token: required });

impl Wire<pb::AllocateRequest> for AllocateRequest {
    fn encode(self) -> pb::AllocateRequest {
        pb::AllocateRequest {
            response_id: Some(self.response_id),
            progress: Some(self.progress),
            tracking_url: self.tracking_url,
            asks: put!(self.asks => each),
            scheduling_requests: put!(self.scheduling_requests => each),
            releases: put!(self.releases => each),
            updates: put!(self.updates => each),
            blacklist: put!((self.blacklist_additions, self.blacklist_removals) => unless_empty),
        }
    }

    fn decode(wire: pb::AllocateRequest) -> Decoded<Self> {
        let (response_id, progress) = (wire.response_id(), wire.progress());
        let (blacklist_additions, blacklist_removals) = take!(wire.blacklist: unless_empty);
        Ok(Self {
            response_id,
            progress,
            tracking_url: wire.tracking_url,
            asks: take!(wire.asks: each),
            scheduling_requests: take!(wire.scheduling_requests: each),
            releases: take!(wire.releases: each),
            updates: take!(wire.updates: each),
            blacklist_additions,
            blacklist_removals,
        })
    }
}

pairs! {
    (Vec<String>, Vec<String>) = pb::BlacklistChange { additions: each, removals: each },
}

message!(AllocateResponse = pb::AllocateReply {
    response_id: defaulted,
    command: optional,
    allocated: each,
    node_tokens: each,
    previous_containers: each,
    rejected: each,
    completed: each,
    updated as updated_containers: each,
    update_errors: each,
    preemption: optional,
    headroom: or_default,
    cluster_nodes: defaulted,
    updated_nodes: each,
    priority: optional,
    master_token: optional,
});

enumeration!(MasterCommand = pb::MasterCommand { Resync, Shutdown });
enumeration!(UpdateKind = pb::UpdateKind { Increase, Decrease, Promote, Demote });

message!(UpdateRequest = pb::UpdateRequest {
    container: labelled,
    version: labelled,
    kind: labelled,
    resource as capability: optional,
    execution_type: optional,
});

message!(UpdatedContainer = pb::UpdatedContainer { container: labelled, kind: labelled });

message!(
    UpdateError =
        pb::UpdateError { request: required, reason: defaulted, current_version: defaulted }
);

impl Wire<pb::Preemption> for PreemptionNotice {
    fn encode(self) -> pb::Preemption {
        pb::Preemption {
            strict: put!(self.strict => unless_empty),
            negotiable: put!((self.negotiable, self.wanted) => unless_empty),
        }
    }

    fn decode(wire: pb::Preemption) -> Decoded<Self> {
        let (negotiable, wanted) = take!(wire.negotiable: unless_empty);
        Ok(Self { strict: take!(wire.strict: unless_empty), negotiable, wanted })
    }
}

type Containers = std::collections::BTreeSet<ContainerId>;

wrapped! {
    Containers = pb::StrictContract { containers: each },
    ContainerId = pb::PreemptedContainer { id: required },
    ResourceRequest = pb::PreemptedResource { resource: required },
}

pairs! {
    (Containers, Vec<ResourceRequest>) = pb::NegotiableContract { containers: each, resources: each },
}

// Apache takes a master's word that it has finished even if it does not say how.
message!(MasterFarewell = pb::FinishMasterRequest {
    status as final_status: or_default,
    diagnostics: defaulted,
    tracking_url: defaulted,
});
