//! The core decides what tokens say, and leaves the signing to other tasks.

use ironwool_model::{
    AttemptId, Container, ContainerTokenIdentifier, LogAggregationContext, MasterKey, NodeId,
    NodeTokenIdentifier, Timestamp,
};

use crate::Cluster;
use crate::application::Live;

/// The authority to sign container and NM tokens for one attempt. The same warrant always gives
/// the same tokens, so a response can be replayed.
#[derive(Clone, Debug)]
pub struct Warrant {
    pub attempt: AttemptId,
    pub container_key: MasterKey,
    pub node_key: MasterKey,
    user: String,
    log_aggregation: Option<Box<LogAggregationContext>>,
    rm_identifier: i64,
    issued: Timestamp,
    expires: Timestamp,
    master_container: Option<ironwool_model::ContainerId>,
}

impl Cluster {
    /// The authority to sign tokens for the application's open attempt.
    pub(crate) fn warrant(&self, live: &Live) -> Warrant {
        let keys = self.keys();
        Warrant {
            attempt: live.attempt.id,
            container_key: keys.container.current.clone(),
            node_key: keys.node.current.clone(),
            user: live.history.record.user.clone(),
            log_aggregation: live.submission.log_aggregation.clone().map(Box::new),
            rm_identifier: self.run.timestamp,
            issued: self.now.wall,
            expires: self.now.wall + self.config.grant_expiry,
            master_container: live.master_container(),
        }
    }
}

impl Warrant {
    /// What this container's token says.
    pub fn container_token(&self, container: &Container) -> ContainerTokenIdentifier {
        ContainerTokenIdentifier {
            container: container.id,
            node: container.node.clone(),
            user: self.user.clone(),
            resource: container.resource.clone(),
            expires: self.expires,
            key_id: self.container_key.id,
            rm_identifier: self.rm_identifier,
            priority: container.priority,
            created: self.issued,
            log_aggregation: self.log_aggregation.as_deref().cloned(),
            node_label: container.node_label.clone(),
            is_master: self.master_container == Some(container.id),
            execution_type: container.execution_type,
            version: container.version,
            request_id: container.request_id,
            allocation_tags: container.allocation_tags.clone(),
        }
    }

    /// What the attempt's token for this node says.
    pub fn node_token(&self, node: &NodeId) -> NodeTokenIdentifier {
        NodeTokenIdentifier {
            attempt: self.attempt,
            node: node.clone(),
            user: self.user.clone(),
            key_id: self.node_key.id,
        }
    }
}
