//! A node's record, to and from its message.

use std::collections::BTreeMap;

use ironwool_model::{DrainLimit, Resource, Timestamp};
use ironwool_rm_core::{Drain, NodeRecord, Resize};
use prost::Message;

use super::{Unreadable, parse, resource_of};

#[derive(Message)]
pub(super) struct StoredNode {
    #[prost(string, tag = "1")]
    id: String,
    #[prost(string, tag = "2")]
    http_address: String,
    #[prost(message, optional, tag = "3")]
    drain: Option<StoredDrain>,
    #[prost(message, optional, boxed, tag = "4")]
    resize: Option<Box<StoredResize>>,
    #[prost(bool, tag = "5")]
    is_decommissioned: bool,
}

#[derive(Message)]
struct StoredDrain {
    #[prost(int64, tag = "1")]
    began: i64,
    /// Negative for none.
    #[prost(sint32, tag = "2")]
    limit_seconds: i32,
}

#[derive(Message)]
struct StoredResize {
    #[prost(btree_map = "string, int64", tag = "1")]
    capacity: BTreeMap<String, i64>,
    #[prost(btree_map = "string, int64", tag = "2")]
    own: BTreeMap<String, i64>,
    #[prost(btree_map = "string, int64", tag = "3")]
    earlier: BTreeMap<String, i64>,
    #[prost(int64, optional, tag = "4")]
    deadline: Option<i64>,
    #[prost(bool, tag = "5")]
    is_from_file: bool,
}

impl From<NodeRecord> for StoredNode {
    fn from(record: NodeRecord) -> Self {
        let amounts = |size: &Resource| {
            BTreeMap::from_iter(size.amounts().map(|(name, amount)| (name.to_owned(), amount)))
        };
        let drain =
            |Drain { began, limit }| StoredDrain { began: began.0, limit_seconds: limit.seconds() };
        let resize = |resize: Box<Resize>| StoredResize {
            capacity: amounts(&resize.capacity),
            own: amounts(&resize.own),
            earlier: amounts(&resize.earlier),
            deadline: resize.deadline.map(|deadline| deadline.0),
            is_from_file: resize.is_from_file,
        };
        Self {
            id: record.id.to_string(),
            http_address: record.http_address,
            drain: record.drain.map(drain),
            resize: record.resize.map(resize).map(Box::new),
            is_decommissioned: record.is_decommissioned,
        }
    }
}

impl TryFrom<StoredNode> for NodeRecord {
    type Error = Unreadable;

    fn try_from(stored: StoredNode) -> Result<Self, Unreadable> {
        let drain = |StoredDrain { began, limit_seconds }| Drain {
            began: Timestamp(began),
            limit: DrainLimit::from_seconds(limit_seconds),
        };
        let resize = |resize: Box<StoredResize>| Resize {
            capacity: resource_of(&resize.capacity),
            own: resource_of(&resize.own),
            earlier: resource_of(&resize.earlier),
            deadline: resize.deadline.map(Timestamp),
            is_from_file: resize.is_from_file,
        };
        Ok(Self {
            id: parse(&stored.id)?,
            http_address: stored.http_address,
            drain: stored.drain.map(drain),
            resize: stored.resize.map(resize).map(Box::new),
            is_decommissioned: stored.is_decommissioned,
        })
    }
}

#[cfg(test)]
mod tests {
    use ironwool_model::NodeId;
    use ironwool_rm_core::Record;

    use super::super::{Change, decode, encode};
    use super::*;

    #[test]
    fn a_drain_a_size_and_a_decommission_come_back() {
        let plain = NodeRecord::new(NodeId::new("one", 8041), "one:8042".into());
        let drain = |limit| Some(Drain { began: Timestamp(7), limit });
        let resize = Resize {
            capacity: Resource::ZERO,
            own: Resource::new(4096, 4).with("yarn.io/gpu", 2),
            earlier: Resource::new(2048, 2),
            deadline: Some(Timestamp(9)),
            is_from_file: true,
        };
        for record in [
            NodeRecord { drain: drain(DrainLimit::Seconds(0)), ..plain.clone() },
            NodeRecord {
                drain: drain(DrainLimit::Unlimited),
                resize: Some(resize.into()),
                ..plain.clone()
            },
            NodeRecord { is_decommissioned: true, ..plain },
        ] {
            let Change::Put(_, bytes) = encode(Record::Node(record.clone())) else { panic!() };
            assert_eq!(decode(&bytes), Ok(Record::Node(record)));
        }
    }
}
