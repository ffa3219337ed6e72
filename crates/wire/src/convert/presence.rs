//! The rules for a field that may be absent. Each module is one rule, in both directions.
//!
//! Java's records give `null` for an absent field, and their users seldom check. So a rule leaves a
//! field out only where Apache does.

use super::{Decoded, InvalidMessage, Wire};

/// Always written, and an error if absent.
pub(super) mod required {
    use super::*;

    pub(crate) fn encode<W>(value: impl Wire<W>) -> Option<W> {
        Some(value.encode())
    }

    pub(crate) fn decode<M: Wire<W>, W>(wire: Option<W>) -> Decoded<M> {
        M::decode(wire.ok_or_else(|| InvalidMessage::new("is missing"))?)
    }
}

/// Always written, and read as the default in `proto/` if absent. The macros do that reading.
pub(super) mod defaulted {
    pub(crate) use super::required::encode;
}

/// Always written, and read as the model's default if absent.
pub(super) mod or_default {
    pub(crate) use super::required::encode;
    use super::*;

    pub(crate) fn decode<M: Wire<W> + Default, W>(wire: Option<W>) -> Decoded<M> {
        wire.map_or_else(|| Ok(M::default()), M::decode)
    }
}

/// Absent if it is the model's default, such as an empty text.
pub(super) mod unless_empty {
    pub(crate) use super::or_default::decode;
    use super::*;

    pub(crate) fn encode<M: Wire<W> + Default + PartialEq, W>(value: M) -> Option<W> {
        (value != M::default()).then(|| value.encode())
    }
}

/// Absent if it is `None`.
pub(super) mod optional {
    use super::*;

    pub(crate) fn encode<W>(value: Option<impl Wire<W>>) -> Option<W> {
        value.map(Wire::encode)
    }

    pub(crate) fn decode<M: Wire<W>, W>(wire: Option<W>) -> Decoded<Option<M>> {
        wire.map(M::decode).transpose()
    }
}

/// Labelled `required` in `proto/`. prost fills in an empty value for an absent one, so a message
/// that is absent shows as its first required field missing.
pub(super) mod labelled {
    use super::*;

    pub(crate) fn encode<W>(value: impl Wire<W>) -> W {
        value.encode()
    }

    pub(crate) fn decode<M: Wire<W>, W>(wire: W) -> Decoded<M> {
        M::decode(wire)
    }
}

/// Repeated: a list, a set or a map.
pub(super) mod each {
    use super::*;

    pub(crate) fn encode<W>(values: impl IntoIterator<Item: Wire<W>>) -> Vec<W> {
        values.into_iter().map(Wire::encode).collect()
    }

    pub(crate) fn decode<C, W>(wire: Vec<W>) -> Decoded<C>
    where
        C: IntoIterator<Item: Wire<W>> + FromIterator<C::Item>,
    {
        wire.into_iter().map(Wire::decode).collect()
    }
}

/// Repeated, as a map that has only one possible key. The last entry wins, as in Java's map.
pub(super) mod single {
    pub(crate) use super::each::encode;
    use super::*;

    pub(crate) fn decode<M: Wire<W>, W>(wire: Vec<W>) -> Decoded<Option<M>> {
        each::decode(wire).map(|mut values: Vec<M>| values.pop())
    }
}

/// The id in a node's report. Apache lists an excluded host that has no node with port -1, read as 0.
pub(super) mod listed_node {
    pub(crate) use super::required::encode;
    use super::*;
    use crate::pb;

    pub(crate) fn decode(wire: Option<pb::NodeId>) -> Decoded<ironwool_model::NodeId> {
        let port = |port| if port == -1 { 0 } else { port };
        required::decode(wire.map(|id| pb::NodeId { port: id.port.map(port), ..id }))
    }
}
