//! Racks, labels, attributes and constraints.

use ironwool_model::{ConstraintHandler, LabelSource};

use crate::kinds::{AtLeast, Flag, List, MILLISECONDS, OneOf, Period, Text, Written};

const SOURCES: &[(&str, LabelSource)] =
    &[("centralized", LabelSource::Centralized), ("distributed", LabelSource::Distributed)];
const HANDLERS: &[(&str, ConstraintHandler)] = &[
    ("disabled", ConstraintHandler::Disabled),
    ("scheduler", ConstraintHandler::Scheduler),
    ("placement-processor", ConstraintHandler::Processor),
];
const POLICIES: &[(&str, bool)] = &[("spread", false), ("pack", true)];

keys! {
    /// Whether a container goes to the emptiest node that will do, or to the fullest.
    const PACK: OneOf<bool> = OneOf(POLICIES), "ironwool.scheduler.placement" => "spread";
    /// A program that is given a node's address when the node registers, and prints its rack.
    const RACK_SCRIPT: Text = Text, "net.topology.script.file.name";
    /// If it takes longer, it is killed and the node is in `/default-rack`.
    const RACK_SCRIPT_TIMEOUT: Period = Period(MILLISECONDS),
        "ironwool.resourcemanager.topology-script.timeout-ms" => "10000";

    /// Labels divide the nodes into partitions.
    const LABELS: Flag = Flag, "yarn.node-labels.enabled" => "false";
    /// Whether an administrator labels the nodes, or each labels itself.
    const LABEL_SOURCE: OneOf<LabelSource> = OneOf(SOURCES),
        "yarn.node-labels.configuration-type" => "centralized";
    /// Labels whose nodes get all containers of the applications submitted with that label, and
    /// no others.
    const ENFORCED_PARTITIONS: List = List, "yarn.node-labels.exclusive-enforced-partitions";
    /// With `config`, a node reports the label below. Other providers are refused.
    const LABEL_PROVIDER: Text = Text, "yarn.nodemanager.node-labels.provider";
    /// The node's own label. It is read when the node starts.
    const OWN_LABEL: Text = Text,
        "yarn.nodemanager.node-labels.provider.configured-node-partition";
    /// How often the node repeats its label.
    const LABEL_RESYNC: Period = Period(MILLISECONDS),
        "yarn.nodemanager.node-labels.resync-interval-ms" => "120000";
    /// With `config`, a node reports the attributes below. Other providers are refused.
    const ATTRIBUTE_PROVIDER: Text = Text, "yarn.nodemanager.node-attributes.provider";
    /// The node's own attributes, which get the prefix `nm.yarn.io`. They are read when it starts.
    const OWN_ATTRIBUTES: Written = Written("name,STRING,value, with colons between"),
        "yarn.nodemanager.node-attributes.provider.configured-node-attributes";
    /// How often the node repeats its attributes.
    const ATTRIBUTE_RESYNC: Period = Period(MILLISECONDS),
        "yarn.nodemanager.node-attributes.resync-interval-ms" => "120000";

    /// Whether requests with placement constraints are refused, wait, or are tried and rejected.
    const CONSTRAINT_HANDLER: OneOf<ConstraintHandler> = OneOf(HANDLERS),
        "yarn.resourcemanager.placement-constraints.handler" => "disabled";
    /// How often `placement-processor` tries a request. Each try lasts two `allocate` calls.
    const CONSTRAINT_ATTEMPTS: AtLeast<u32> = AtLeast(0),
        "yarn.resourcemanager.placement-constraints.retry-attempts" => "3";
}
