//! What a cluster has: nodes, queues, resource types, labels and attributes.

use std::collections::{BTreeMap, BTreeSet};

use ironwool_model::{
    ClusterMetrics, NodeAttribute, NodeAttributeKey, NodeId, NodeLabel, NodeReport, NodeState,
    QueueInfo, QueueQuery, QueueRights, Resource, ResourceType,
};

use super::ClusterClient;
use crate::{Error, Result};

impl ClusterClient {
    /// How many nodes are in each state.
    pub async fn metrics(&self) -> Result<ClusterMetrics> {
        self.rm.cluster_metrics(()).await.map_err(Error::of_call)
    }

    /// The nodes in these states, or all if none is named.
    pub async fn nodes(&self, states: &[NodeState]) -> Result<Vec<NodeReport>> {
        self.rm.nodes(states.iter().copied().collect()).await.map_err(Error::of_call)
    }

    /// A queue's state, if there is such a queue. The top of the tree is `root`.
    pub async fn queue(&self, query: &QueueQuery) -> Result<Option<QueueInfo>> {
        self.rm.queue(query.clone()).await.map_err(Error::of_call)
    }

    /// What this client's user may do to each queue.
    pub async fn queue_rights(&self) -> Result<Vec<QueueRights>> {
        self.rm.queue_rights(()).await.map_err(Error::of_call)
    }

    /// What the cluster counts: memory, vcores, and the site's own types.
    pub async fn resource_types(&self) -> Result<Vec<ResourceType>> {
        self.rm.resource_types(()).await.map_err(Error::of_call)
    }

    /// The cluster's named sizes. A site without them refuses with
    /// [`RefusalKind::FeatureNotEnabled`](crate::model::RefusalKind::FeatureNotEnabled).
    pub async fn resource_profiles(&self) -> Result<BTreeMap<String, Resource>> {
        self.rm.resource_profiles(()).await.map_err(Error::of_call)
    }

    /// The size that has this name.
    pub async fn resource_profile(&self, name: &str) -> Result<Resource> {
        self.rm.resource_profile(name.to_owned()).await.map_err(Error::of_call)
    }

    /// The cluster's partitions.
    pub async fn node_labels(&self) -> Result<Vec<NodeLabel>> {
        self.rm.node_labels(()).await.map_err(Error::of_call)
    }

    /// The labels of each node that has any.
    pub async fn labels_by_node(&self) -> Result<BTreeMap<NodeId, BTreeSet<String>>> {
        self.rm.labels_by_node(()).await.map_err(Error::of_call)
    }

    /// The nodes of these labels, or of all if none is named.
    pub async fn nodes_by_label(
        &self,
        labels: &[&str],
    ) -> Result<BTreeMap<String, BTreeSet<NodeId>>> {
        self.rm.nodes_by_label(owned(labels)).await.map_err(Error::of_call)
    }

    /// The attributes that nodes have.
    pub async fn node_attributes(&self) -> Result<BTreeSet<NodeAttributeKey>> {
        self.rm.node_attributes(()).await.map_err(Error::of_call)
    }

    /// The attributes of these hosts, or of all if none is named.
    pub async fn attributes_by_host(
        &self,
        hosts: &[&str],
    ) -> Result<BTreeMap<String, Vec<NodeAttribute>>> {
        self.rm.attributes_by_host(owned(hosts)).await.map_err(Error::of_call)
    }

    /// For these attributes, or for all if none is named, the value on each host that has it.
    pub async fn hosts_by_attribute(
        &self,
        attributes: &[NodeAttributeKey],
    ) -> Result<BTreeMap<NodeAttributeKey, BTreeMap<String, String>>> {
        self.rm
            .hosts_by_attribute(attributes.iter().cloned().collect())
            .await
            .map_err(Error::of_call)
    }
}

fn owned(names: &[&str]) -> BTreeSet<String> {
    names.iter().map(|name| (*name).to_owned()).collect()
}
