//! Labels and attributes of nodes, to and from their message.

use std::collections::BTreeMap;

use ironwool_rm_core::Marking;
use prost::Message;

use super::messages::Content;
use super::{Change, Unreadable, parse, value};

/// A label if `exclusive` is set, a node's label if `node` is, and otherwise a host's attributes.
#[derive(Message)]
pub(super) struct Stored {
    #[prost(string, tag = "1")]
    label: String,
    #[prost(bool, optional, tag = "2")]
    exclusive: Option<bool>,
    #[prost(string, optional, tag = "3")]
    node: Option<String>,
    #[prost(string, tag = "4")]
    host: String,
    #[prost(btree_map = "string, string", tag = "5")]
    attributes: BTreeMap<String, String>,
}

pub(super) fn encode(marking: Marking) -> Change {
    let empty = Stored::default();
    let (key, stored) = match marking {
        Marking::Label { name, exclusive } => {
            (format!("label/{name}"), exclusive.map(|_| Stored { label: name, exclusive, ..empty }))
        }
        Marking::Node { node, label } => (
            format!("node-label/{node}"),
            label.map(|label| Stored { label, node: Some(node.to_string()), ..empty }),
        ),
        Marking::Attributes { host, values } => (
            format!("attributes/{host}"),
            (!values.is_empty()).then_some(Stored { host, attributes: values, ..empty }),
        ),
    };
    match stored {
        Some(stored) => Change::Put(key, value(Content::Marking(stored))),
        None => Change::Remove(key),
    }
}

pub(super) fn decode(stored: Stored) -> Result<Marking, Unreadable> {
    Ok(match (stored.exclusive, stored.node) {
        (exclusive @ Some(_), _) => Marking::Label { name: stored.label, exclusive },
        (None, Some(node)) => Marking::Node { node: parse(&node)?, label: Some(stored.label) },
        (None, None) => Marking::Attributes { host: stored.host, values: stored.attributes },
    })
}

#[cfg(test)]
mod tests {
    use ironwool_model::NodeId;
    use ironwool_rm_core::Record;

    use super::*;

    #[test]
    fn each_marking_comes_back_and_its_removal_has_the_same_key() {
        let label = |exclusive| Marking::Label { name: "gpu".into(), exclusive };
        let node = |label| Marking::Node { node: NodeId::new("one", 0), label };
        let host = |values| Marking::Attributes { host: "one".into(), values };
        for (set, unset) in [
            (label(Some(false)), label(None)),
            (node(Some(String::new())), node(None)),
            (host([("os".into(), String::new())].into()), host(BTreeMap::new())),
        ] {
            let (Change::Put(key, bytes), Change::Remove(removed)) =
                (encode(set.clone()), encode(unset))
            else {
                panic!("{set:?} is not put and then removed");
            };
            assert_eq!((key, super::super::decode(&bytes)), (removed, Ok(Record::Marking(set))));
        }
    }
}
