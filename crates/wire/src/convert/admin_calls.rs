//! What an administrator asks about nodes and users.

use std::collections::{BTreeMap, BTreeSet};

use ironwool_model::{Decommission, NodeId, NodeRefresh, NodeSize};

use super::{calls, enumeration, message, pairs, wrapped_calls};
use crate::pb;

calls! {
    NodeRefresh = pb::RefreshNodesRequest,
}

wrapped_calls! {
    BTreeSet<NodeId> = pb::DrainingNodesReply { nodes: each },
    BTreeMap<NodeId, NodeSize> = pb::ResizeNodesRequest { nodes: each },
    String = pb::GroupsRequest { user: labelled },
    Vec<String> = pb::GroupsReply { groups: each },
}

pairs! {
    (NodeId, NodeSize) = pb::SizeOfNode { node: required, size: required },
}

enumeration!(Decommission = pb::Decommission { Normal, Graceful, Forceful });

message!(NodeRefresh = pb::RefreshNodesRequest {
    decommission: defaulted,
    timeout_seconds as timeout: optional,
});

message!(NodeSize = pb::NodeSize {
    capacity: required,
    overcommit_timeout_ms as overcommit_timeout: defaulted,
});
