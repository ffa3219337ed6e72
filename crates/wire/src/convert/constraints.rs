//! Requests for containers with tags and placement constraints.

use std::collections::BTreeSet;

use ironwool_model::{
    Comparison, Constraint, RejectedRequest, RejectionReason, Resource, SchedulingRequest,
    SingleConstraint, Target, TargetKind,
};

use super::{Decoded, InvalidMessage, Wire, enumeration, known, message, pairs, put, take};
use crate::pb;

impl Wire<pb::SchedulingRequest> for SchedulingRequest {
    fn encode(self) -> pb::SchedulingRequest {
        pb::SchedulingRequest {
            priority: put!(self.priority => required),
            request_id: Some(self.request_id),
            sizing: put!((self.resource, self.count) => required),
            execution: put!((self.execution_type, false) => required),
            tags: put!(self.tags => each),
            constraint: put!(self.constraint => optional),
        }
    }

    fn decode(wire: pb::SchedulingRequest) -> Decoded<Self> {
        let request_id = wire.request_id();
        let (resource, count) = take!(wire.sizing: or_default);
        let (execution_type, _enforced): (_, bool) = take!(wire.execution: or_default);
        Ok(Self {
            priority: take!(wire.priority: or_default),
            request_id,
            resource,
            count,
            execution_type,
            tags: take!(wire.tags: each),
            constraint: take!(wire.constraint: optional),
        })
    }
}

pairs! {
    (Option<Resource>, i32) = pb::Sizing { resource: optional, count: defaulted },
    (BTreeSet<String>, Constraint) = pb::ConstraintOfTags { tags: each, constraint: required },
}

message!(RejectedRequest = pb::RejectedRequest { request: labelled, reason: labelled });

enumeration!(RejectionReason = pb::RejectionReason { NoPlace as Place, NotScheduled as Schedule });

impl Wire<pb::Constraint> for Constraint {
    fn encode(self) -> pb::Constraint {
        let (connective, parts) = match self {
            Self::Single(single) => {
                return pb::Constraint { simple: put!(single => required), composite: None };
            }
            Self::All(parts) => (pb::Connective::And, parts),
            Self::Any(parts) => (pb::Connective::Or, parts),
            Self::Delayed => (pb::Connective::DelayedOr, Vec::new()),
        };
        let composite =
            pb::CompositeConstraint { connective: connective.into(), parts: put!(parts => each) };
        pb::Constraint { simple: None, composite: Some(composite) }
    }

    /// prost bounds how deep messages nest, and so this recursion.
    fn decode(wire: pb::Constraint) -> Decoded<Self> {
        if let Some(single) = take!(wire.simple: optional) {
            return Ok(Self::Single(single));
        }
        let composite = wire.composite.ok_or_else(|| InvalidMessage::new("is empty"))?;
        Ok(match known(composite.connective)? {
            pb::Connective::And => Self::All(take!(composite.parts: each)),
            pb::Connective::Or => Self::Any(take!(composite.parts: each)),
            pb::Connective::DelayedOr => Self::Delayed,
        })
    }
}

message!(SingleConstraint = pb::SimpleConstraint {
    scope: labelled,
    targets: each,
    minimum as min: defaulted,
    maximum as max: defaulted,
    comparison: defaulted,
});

message!(Target = pb::ConstraintTarget { kind: labelled, key: defaulted, values: each });

enumeration!(Comparison = pb::Comparison { Unstated as NoOp, Equal as Eq, Unequal as Ne });
enumeration!(TargetKind = pb::TargetKind { Attribute, Tag, Own as Self_ });
