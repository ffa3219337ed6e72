//! Node labels. In these documents numbers are strings, and a list of one is its one item.

use std::collections::BTreeSet;

use ironwool_model::{NodeId, NodeLabel, Resource};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{OneOrMany, SizeInfo, Text};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LabelsInfo {
    #[serde(default, skip_serializing_if = "OneOrMany::is_empty")]
    pub node_label_info: OneOrMany<LabelInfo>,
}

impl FromIterator<LabelInfo> for LabelsInfo {
    fn from_iter<I: IntoIterator<Item = LabelInfo>>(labels: I) -> Self {
        Self { node_label_info: OneOrMany(labels.into_iter().collect()) }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LabelInfo {
    name: String,
    exclusivity: Option<Text<bool>>,
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub partition_info: Option<PartitionInfo>,
    #[serde(rename = "activeNMs", skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub active_nodes: Option<Text<usize>>,
}

impl From<NodeLabel> for LabelInfo {
    fn from(NodeLabel { name, exclusive }: NodeLabel) -> Self {
        Self { name, exclusivity: Some(Text(exclusive)), partition_info: None, active_nodes: None }
    }
}

impl From<LabelInfo> for NodeLabel {
    fn from(info: LabelInfo) -> Self {
        Self { name: info.name, exclusive: info.exclusivity.is_none_or(|stated| stated.0) }
    }
}

/// What the nodes of a label have, used or not.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PartitionInfo {
    resource_available: SizeInfo,
}

impl From<&Resource> for PartitionInfo {
    fn from(size: &Resource) -> Self {
        Self { resource_available: size.into() }
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NodesOfLabelInfo {
    nodes: OneOrMany<Text<NodeId>>,
    partition_info: PartitionInfo,
}

impl NodesOfLabelInfo {
    pub fn new(nodes: BTreeSet<NodeId>, size: &Resource) -> Self {
        Self {
            nodes: OneOrMany(nodes.into_iter().map(Text).collect()),
            partition_info: size.into(),
        }
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LabelChangeBody {
    pub node_to_labels: OneOrMany<LabelsOfNodeBody>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LabelsOfNodeBody {
    /// A host, with or without a port.
    pub node_id: String,
    #[serde(default)]
    pub labels: OneOrMany<String>,
}
