//! Changes to the labels and attributes of nodes. Each is made whole, or not at all.

use std::collections::BTreeSet;

use ironwool_model::{AttributeChange, LabelChange, NodeLabel};

use super::AdminClient;
use crate::{Error, Result};

impl AdminClient {
    /// Adds labels that nodes may then be given.
    pub async fn add_labels(&self, labels: Vec<NodeLabel>) -> Result<()> {
        self.rm.add_labels(labels).await.map_err(Error::of_call)
    }

    /// Removes labels, also from their nodes.
    pub async fn remove_labels(&self, labels: BTreeSet<String>) -> Result<()> {
        self.rm.remove_labels(labels).await.map_err(Error::of_call)
    }

    /// Sets the labels of nodes and hosts.
    pub async fn replace_labels(&self, change: LabelChange) -> Result<()> {
        self.rm.replace_labels(change).await.map_err(Error::of_call)
    }

    /// Changes the central attributes of hosts.
    pub async fn change_attributes(&self, change: AttributeChange) -> Result<()> {
        self.rm.change_attributes(change).await.map_err(Error::of_call)
    }
}
