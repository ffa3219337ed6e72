//! The calls that change labels and attributes.

use std::collections::BTreeSet;

use ironwool_model::{AttributeChange, LabelChange, NodeLabel, Refusal};

use crate::desk::Desk;

pub(super) async fn add_labels(desk: Desk, labels: Vec<NodeLabel>) -> Result<(), Refusal> {
    desk.core.call(move |cluster| cluster.add_labels(labels)).await
}

pub(super) async fn remove_labels(desk: Desk, labels: BTreeSet<String>) -> Result<(), Refusal> {
    desk.core.call(move |cluster| cluster.remove_labels(&labels)).await
}

pub(super) async fn replace_labels(desk: Desk, change: LabelChange) -> Result<(), Refusal> {
    desk.core.call(move |cluster| cluster.replace_labels(&change)).await
}

pub(super) async fn change_attributes(desk: Desk, change: AttributeChange) -> Result<(), Refusal> {
    desk.core.call(move |cluster| cluster.change_attributes(change)).await
}
