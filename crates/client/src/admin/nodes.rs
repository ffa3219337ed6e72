//! Taking nodes out of the cluster, and changing their sizes.

use std::collections::{BTreeMap, BTreeSet};

use ironwool_model::{NodeId, NodeRefresh, NodeSize};

use super::AdminClient;
use crate::{Error, Result};

impl AdminClient {
    /// Has the ResourceManager act on its include and exclude files. It does not wait for nodes that
    /// leave gracefully: [`Self::decommissioning_nodes`] tells which are left.
    pub async fn refresh_nodes(&self, refresh: NodeRefresh) -> Result<()> {
        self.rm.refresh_nodes(refresh).await.map_err(Error::of_call)
    }

    /// The nodes that are finishing their work before they leave.
    pub async fn decommissioning_nodes(&self) -> Result<BTreeSet<NodeId>> {
        self.rm.decommissioning_nodes(()).await.map_err(Error::of_call)
    }

    /// Changes what nodes offer: all of them, or none.
    pub async fn resize_nodes(&self, sizes: BTreeMap<NodeId, NodeSize>) -> Result<()> {
        self.rm.resize_nodes(sizes).await.map_err(Error::of_call)
    }

    /// Has the ResourceManager read `dynamic-resources.xml` again.
    pub async fn refresh_node_sizes(&self) -> Result<()> {
        self.rm.refresh_node_sizes(()).await.map_err(Error::of_call)
    }
}
