//! Requests that say where their containers may run, by what runs there and by what nodes are.

use std::collections::BTreeSet;

use crate::names::named_enum;
use crate::{ExecutionType, Resource};

/// The scope that counts the containers of one node.
pub const NODE_SCOPE: &str = "node";
/// The scope that counts the containers of one rack.
pub const RACK_SCOPE: &str = "rack";
/// The key of the attribute target that stands for a node's label.
pub const PARTITION_TARGET: &str = "yarn_node_partition/";

/// A request for containers that carry tags, or that may run only in certain places.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SchedulingRequest {
    /// A lower number goes first.
    pub priority: i32,
    /// Comes back in each container granted for it.
    pub request_id: i64,
    /// The size of each container. A request without one is refused.
    pub resource: Option<Resource>,
    /// How many are wanted. [`ConstraintHandler`] says what a second request does to the first.
    pub count: i32,
    /// Only guaranteed containers are granted.
    pub execution_type: ExecutionType,
    /// What constraints know its containers by.
    pub tags: BTreeSet<String>,
    /// Where they may run.
    pub constraint: Option<Constraint>,
}

/// A request that the ResourceManager has given up on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RejectedRequest {
    /// The request, with the count that was not granted.
    pub request: SchedulingRequest,
    /// Why.
    pub reason: RejectionReason,
}

named_enum! {
    /// Why a request was given up.
    RejectionReason {
        /// No node with room meets its constraint.
        NoPlace = "COULD_NOT_PLACE_ON_NODE",
        /// There is such a node, but a limit of its queue or user stands in the way.
        NotScheduled = "COULD_NOT_SCHEDULE_ON_NODE",
    }
}

/// What a site does with [`SchedulingRequest`]s.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ConstraintHandler {
    /// It refuses them.
    #[default]
    Disabled,
    /// A count replaces the earlier one of the same priority and id, and waits until it is granted.
    Scheduler,
    /// A count adds to the earlier one, and what cannot be granted soon is rejected.
    Processor,
}

/// A condition on the node of a container, judged when the container is granted.
///
/// It reads and prints as in Apache's placement specs:
///
/// ```
/// use ironwool_model::Constraint;
///
/// let apart: Constraint = "notin,node,zk".parse()?;
/// let both = Constraint::All(vec![apart, "os=linux".parse()?]);
/// assert_eq!(both.to_string(), "and(notin,node,zk:os=linux)");
/// # Ok::<(), ironwool_model::InvalidConstraint>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Constraint {
    /// Each of its targets must be met.
    Single(SingleConstraint),
    /// Each of these must be met.
    All(Vec<Constraint>),
    /// One of these must be met.
    Any(Vec<Constraint>),
    /// Alternatives that open after delays. Their content is not read, and they are refused.
    Delayed,
}

/// Bounds on the tagged containers around a node, or a comparison of its attributes.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SingleConstraint {
    /// [`NODE_SCOPE`] or [`RACK_SCOPE`].
    pub scope: String,
    /// What is counted or compared.
    pub targets: Vec<Target>,
    /// At least so many containers with each tag are there already.
    pub minimum: i32,
    /// At most so many. `i32::MAX` sets no bound.
    pub maximum: i32,
    /// How attributes are compared.
    pub comparison: Comparison,
}

/// Some tags, or some values of an attribute.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Target {
    /// Which of the two.
    pub kind: TargetKind,
    /// For tags, whose containers count: `self`, `not-self`, `all`, `app-id/ID` or `app-tag/TAG`.
    /// For an attribute, its name with or without a prefix, or [`PARTITION_TARGET`].
    pub key: String,
    /// The tags or the values.
    pub values: BTreeSet<String>,
}

named_enum! {
    /// What a [`Target`] speaks of.
    TargetKind {
        /// An attribute of the node, or its label.
        Attribute = "NODE_ATTRIBUTE",
        /// Tags of containers.
        Tag = "ALLOCATION_TAG",
        /// The request's own tags. It is refused.
        Own = "SELF",
    }
}

named_enum! {
    /// How a node's attribute is compared with a [`Target`]'s values.
    #[derive(Default)]
    Comparison {
        /// As `Unequal` if the constraint's maximum is 0, and otherwise as `Equal`.
        #[default]
        Unstated = "NO_OP",
        /// The node has one of the values.
        Equal = "EQ",
        /// It has none of them, or lacks the attribute.
        Unequal = "NE",
    }
}
