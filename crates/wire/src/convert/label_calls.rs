//! What a client can ask about the labels and attributes of nodes.

use std::collections::{BTreeMap, BTreeSet};

use ironwool_model::{NodeAttribute, NodeAttributeKey, NodeId, NodeLabel};

use super::{Decoded, Wire, calls, pairs, put, take, wrapped_calls};
use crate::{HostsByAttribute, pb};

calls! {
    Vec<NodeLabel> = pb::LabelsReply,
}

wrapped_calls! {
    BTreeMap<NodeId, BTreeSet<String>> = pb::LabelsByNodeReply { nodes: each },
    BTreeSet<String> = pb::NodesByLabelRequest { labels: each },
    BTreeMap<String, BTreeSet<NodeId>> = pb::NodesByLabelReply { labels: each },
    BTreeSet<NodeAttributeKey> = pb::AttributesReply { attributes: each },
    BTreeSet<String> = pb::AttributesByHostRequest { hosts: each },
    BTreeMap<String, Vec<NodeAttribute>> = pb::AttributesByHostReply { hosts: each },
    BTreeSet<NodeAttributeKey> = pb::HostsByAttributeRequest { attributes: each },
    HostsByAttribute = pb::HostsByAttributeReply { attributes: each },
}

pairs! {
    (NodeId, BTreeSet<String>) = pb::LabelsOfNode { node: required, labels: each },
    (String, BTreeSet<NodeId>) = pb::NodesOfLabel { label: defaulted, nodes: each },
    (String, Vec<NodeAttribute>) = pb::AttributesOfHost { host: required, attributes: each },
    (NodeAttributeKey, BTreeMap<String, String>) = pb::HostsOfAttribute { attribute: labelled, values: each },
    (String, String) = pb::HostValue { host: labelled, value: labelled },
}

impl Wire<pb::LabelsReply> for Vec<NodeLabel> {
    fn encode(self) -> pb::LabelsReply {
        let deprecated_labels = self.iter().map(|label| label.name.clone()).collect();
        pb::LabelsReply { deprecated_labels, labels: put!(self => each) }
    }

    fn decode(wire: pb::LabelsReply) -> Decoded<Self> {
        Ok(take!(wire.labels: each))
    }
}

impl Wire<pb::AttributeInfo> for NodeAttributeKey {
    fn encode(self) -> pb::AttributeInfo {
        pb::AttributeInfo { key: put!(self => labelled), kind: pb::AttributeKind::String.into() }
    }

    fn decode(wire: pb::AttributeInfo) -> Decoded<Self> {
        Ok(take!(wire.key: labelled))
    }
}
