//! The requests and replies of failover between ResourceManagers.

use ironwool_model::{ServiceState, ServiceStatus, TransitionSource};

use super::{calls, enumeration, message, wrapped, wrapped_calls};
use crate::pb;

calls! {
    ServiceStatus = pb::ServiceStatusReply,
}

wrapped! {
    TransitionSource = pb::TransitionOrigin { source: labelled },
}

wrapped_calls! {
    TransitionSource = pb::TransitionRequest { origin: labelled },
}

enumeration!(ServiceState = pb::ServiceState { Initializing, Active, Standby, Observer });
enumeration!(TransitionSource = pb::TransitionSource { User, UserForced, Zkfc });

message!(
    ServiceStatus =
        pb::ServiceStatusReply { state: labelled, is_ready: defaulted, not_ready_reason: optional }
);
