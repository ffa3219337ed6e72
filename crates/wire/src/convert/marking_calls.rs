//! How an administrator changes the labels and attributes of nodes.

use std::collections::BTreeSet;

use ironwool_model::{AttributeChange, AttributeOperation, LabelChange, NodeLabel};

use super::{calls, enumeration, message, wrapped_calls};
use crate::pb;

calls! {
    LabelChange = pb::ReplaceLabelsRequest,
    AttributeChange = pb::MapAttributesRequest,
}

wrapped_calls! {
    Vec<NodeLabel> = pb::AddLabelsRequest { labels: each },
    BTreeSet<String> = pb::RemoveLabelsRequest { labels: each },
}

message!(LabelChange = pb::ReplaceLabelsRequest { nodes: each, fail_on_unknown_nodes: defaulted });

message!(
    AttributeChange = pb::MapAttributesRequest {
        operation: defaulted,
        hosts: each,
        fail_on_unknown_nodes: defaulted,
    }
);

enumeration!(AttributeOperation = pb::AttributeOperation { Replace, Add, Remove });
