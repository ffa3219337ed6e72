//! How nodes are marked with labels and attributes, and the site's rules for placing containers.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use crate::names::named_enum;
use crate::{ConstraintHandler, NodeAttribute, NodeAttributeKey, NodeId};

/// The prefix of the attributes that an administrator sets.
pub const CENTRAL_PREFIX: &str = "rm.yarn.io";
/// The prefix of the attributes that a node gives itself.
pub const NODE_PREFIX: &str = "nm.yarn.io";

const MAX_NAME_BYTES: usize = 255;

/// A site's choices about where containers go.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PlacementRules {
    /// Who labels the nodes. `None` where labels are off.
    pub labels: Option<LabelSource>,
    /// Partitions that have all containers of the applications submitted to them, and no others.
    pub enforced_partitions: BTreeSet<String>,
    /// What becomes of requests with constraints.
    pub constraints: ConstraintHandler,
    /// How often [`ConstraintHandler::Processor`] tries a request.
    pub constraint_attempts: u32,
    /// A container goes to the fullest node that has room, and not to the emptiest.
    pub pack: bool,
}

/// Who says which node has which label.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LabelSource {
    /// An administrator.
    Centralized,
    /// Each node.
    Distributed,
}

/// An administrator's change to the labels of nodes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LabelChange {
    /// The label of each node, or none. A port of 0 stands for every node of the host.
    pub nodes: BTreeMap<NodeId, BTreeSet<String>>,
    /// Refuse the change if it names a node that has never registered.
    pub fail_on_unknown_nodes: bool,
}

/// An administrator's change to the attributes of hosts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AttributeChange {
    /// What is done.
    pub operation: AttributeOperation,
    /// With which attributes of which hosts.
    pub hosts: BTreeMap<String, Vec<NodeAttribute>>,
    /// Refuse the change if it names a host that has never registered.
    pub fail_on_unknown_nodes: bool,
}

named_enum! {
    /// What an [`AttributeChange`] does to each host.
    #[derive(Default)]
    AttributeOperation {
        /// These are its central attributes from now on.
        #[default]
        Replace = "REPLACE",
        /// It gains these, or their new values.
        Add = "ADD",
        /// It loses these.
        Remove = "REMOVE",
    }
}

impl NodeAttributeKey {
    /// Reads `prefix/name`, or a name with the central prefix.
    pub fn named(text: &str) -> Self {
        let (prefix, name) = text.split_once('/').unwrap_or((CENTRAL_PREFIX, text));
        Self { prefix: prefix.to_owned(), name: name.to_owned() }
    }
}

impl fmt::Display for NodeAttributeKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.prefix, self.name)
    }
}

impl NodeAttribute {
    /// Says what is wrong with its name or its value, if anything.
    pub fn check(&self) -> Result<(), String> {
        check_word("attribute name", &self.key.name, "-_")?;
        match self.value.as_str() {
            "" => Ok(()),
            value => check_word("attribute value", value, "-_."),
        }
    }
}

/// Says what is wrong with the name of a label, if anything.
pub fn check_label_name(name: &str) -> Result<(), String> {
    check_word("label", name, "-_")
}

fn check_word(what: &str, word: &str, marks: &str) -> Result<(), String> {
    if word.len() > MAX_NAME_BYTES {
        Err(format!("the {what} has {} bytes, and may have {MAX_NAME_BYTES}", word.len()))
    } else if word.starts_with(|first: char| first.is_ascii_alphanumeric())
        && word.chars().all(|other| other.is_ascii_alphanumeric() || marks.contains(other))
    {
        Ok(())
    } else {
        Err(format!(
            "the {what} {word:?} must start with a letter or digit, and go on with those or {marks}"
        ))
    }
}
