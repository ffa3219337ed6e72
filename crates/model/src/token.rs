//! Tokens, the keys that sign them, and what each kind of token says.

use std::fmt;

use bytes::Bytes;

use crate::{
    AttemptId, ContainerId, ExecutionType, LogAggregationContext, NodeId, Resource, Timestamp,
};

/// Bytes that must not reach a log: `Debug` shows only their length.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Secret(pub Bytes);

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Secret({} bytes)", self.0.len())
    }
}

/// A signed statement that its bearer presents to a daemon.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Token {
    /// Such as `YARN_AM_RM_TOKEN`.
    pub kind: String,
    /// The daemon that it is for, mostly as `ip:port`.
    pub service: String,
    /// The statement, exactly as it was signed.
    pub identifier: Bytes,
    /// The signature.
    pub password: Secret,
}

/// Lets a master call one node.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NodeToken {
    /// The node.
    pub node: NodeId,
    /// The token for it.
    pub token: Token,
}

/// A key that signs tokens.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MasterKey {
    /// Tokens name their key by this number.
    pub id: i32,
    /// The key.
    pub secret: Secret,
}

/// What an AMRM token says: its bearer is this attempt's master.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MasterTokenIdentifier {
    /// The attempt.
    pub attempt: AttemptId,
    /// The key that signed it.
    pub key_id: i32,
}

/// What an NM token says: its bearer may call this node for this attempt.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NodeTokenIdentifier {
    /// The attempt.
    pub attempt: AttemptId,
    /// The node.
    pub node: NodeId,
    /// Who submitted the application.
    pub user: String,
    /// The key that signed it.
    pub key_id: i32,
}

/// What a container token says: this container may start, once, on this node.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ContainerTokenIdentifier {
    /// The container.
    pub container: ContainerId,
    /// The node.
    pub node: NodeId,
    /// Who submitted the application.
    pub user: String,
    /// The container's size.
    pub resource: Resource,
    /// The latest time for the start.
    pub expires: Timestamp,
    /// The key that signed it.
    pub key_id: i32,
    /// The cluster timestamp of the ResourceManager that granted it.
    pub rm_identifier: i64,
    /// The priority of the request.
    pub priority: i32,
    /// When it was granted.
    pub created: Timestamp,
    /// Which of its logs to keep.
    pub log_aggregation: Option<LogAggregationContext>,
    /// The node's partition. Empty for the default one.
    pub node_label: String,
    /// Whether it holds the application's master.
    pub is_master: bool,
    /// Whether its room is guaranteed.
    pub execution_type: ExecutionType,
    /// How often it has been updated.
    pub version: i32,
    /// The id of the request.
    pub request_id: i64,
    /// Its tags for placement constraints.
    pub allocation_tags: Vec<String>,
}

/// What a ResourceManager's delegation token says: its bearer acts as this user.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DelegationTokenIdentifier {
    /// The user that it stands for.
    pub owner: String,
    /// The user who may renew it.
    pub renewer: String,
    /// The user who fetched it on the owner's behalf. Empty if the owner did.
    pub real_user: String,
    /// When it was issued.
    pub issued: Timestamp,
    /// The time past which no renewal extends it.
    pub maximum_expiry: Timestamp,
    /// Tells it from the other tokens.
    pub sequence_number: i32,
    /// The key that signed it.
    pub key_id: i32,
}
