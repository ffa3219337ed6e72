//! What tokens say about their bearers.

use ironwool_model::{
    ContainerTokenIdentifier, DelegationTokenIdentifier, InvalidId, MasterTokenIdentifier, NodeId,
    NodeTokenIdentifier,
};

use super::{Decoded, InvalidMessage, Wire, known, message};
use crate::{ClientTokenIdentifier, pb};

message!(
    MasterTokenIdentifier = pb::MasterTokenIdentifier { attempt: required, key_id: defaulted }
);

message!(NodeTokenIdentifier = pb::NodeTokenIdentifier {
    attempt: required,
    user as submitter: required,
    node: required,
    key_id: defaulted,
});

message!(ContainerTokenIdentifier = pb::ContainerTokenIdentifier {
    container: required,
    version: defaulted,
    is_master as role: or_default,
    user as submitter: required,
    node: required,
    resource: required,
    priority: or_default,
    request_id: defaulted,
    execution_type: defaulted,
    node_label as label_expression: defaulted,
    allocation_tags as tags: each,
    log_aggregation: optional,
    created as creation_time: defaulted,
    expires as expiry_time: defaulted,
    rm_identifier: defaulted,
    key_id: defaulted,
});

message!(
    ClientTokenIdentifier = pb::ClientTokenIdentifier { attempt: required, client: defaulted }
);

message!(DelegationTokenIdentifier = pb::DelegationTokenIdentifier {
    owner: required,
    real_user: defaulted,
    renewer: defaulted,
    issued as issue_date: defaulted,
    maximum_expiry as max_date: defaulted,
    sequence_number as sequence: defaulted,
    key_id: defaulted,
});

/// Whether a container is a master's.
impl Wire<i32> for bool {
    fn encode(self) -> i32 {
        if self { pb::ContainerRole::Master } else { pb::ContainerRole::Task }.into()
    }

    fn decode(role: i32) -> Decoded<Self> {
        Ok(known::<pb::ContainerRole>(role)? == pb::ContainerRole::Master)
    }
}

impl Wire<String> for NodeId {
    fn encode(self) -> String {
        self.to_string()
    }

    fn decode(text: String) -> Decoded<Self> {
        text.parse().map_err(|_: InvalidId| InvalidMessage::new("is not of the form host:port"))
    }
}
