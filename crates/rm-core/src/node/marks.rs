//! The labels and attributes of nodes: what is stored of them, and how each node gets its own.

use std::collections::BTreeMap;

use ironwool_model::{
    LabelSource, NODE_PREFIX, NodeAttribute, NodeAttributeKey, NodeId, NodeLabel, Refusal,
    check_label_name,
};

use super::attributes::{checked, in_prefix};
use crate::{Batch, Cluster, Record, refuse};

/// One change to the labels or to the central attributes.
#[derive(Clone, Debug, PartialEq)]
pub enum Marking {
    /// `None` removes the label.
    Label { name: String, exclusive: Option<bool> },
    /// A port of 0 stands for the host. A node's own entry, be it empty, wins over its host's, and
    /// `None` removes the entry.
    Node { node: NodeId, label: Option<String> },
    /// All central attributes of a host, by their names without the prefix.
    Attributes { host: String, values: BTreeMap<String, String> },
}

pub(super) type AttributesByHost = BTreeMap<String, BTreeMap<String, String>>;

/// All that administrators have said.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Marks {
    /// Whether each is exclusive.
    pub(super) labels: BTreeMap<String, bool>,
    pub(super) assigned: BTreeMap<NodeId, String>,
    pub(super) attributes: AttributesByHost,
    stored_in: Batch,
}

impl Marks {
    pub(crate) fn apply(&mut self, marking: Marking) {
        match marking {
            Marking::Label { name, exclusive: Some(it) } => drop(self.labels.insert(name, it)),
            Marking::Label { name, exclusive: None } => drop(self.labels.remove(&name)),
            Marking::Node { node, label: Some(label) } => drop(self.assigned.insert(node, label)),
            Marking::Node { node, label: None } => drop(self.assigned.remove(&node)),
            Marking::Attributes { host, values } if values.is_empty() => {
                self.attributes.remove(&host);
            }
            Marking::Attributes { host, values } => drop(self.attributes.insert(host, values)),
        }
    }
}

/// What became of the marks that a node gave itself.
#[derive(Default)]
pub(super) struct Verdict {
    pub(super) labels_accepted: bool,
    pub(super) attributes_accepted: bool,
    pub(super) diagnostics: String,
}

impl Cluster {
    /// Stored labels are kept, but have no effect, while the site has labels off.
    pub(crate) fn restore_marks(&mut self, marks: Marks) {
        self.nodes.marks = marks;
        for label in self.node_labels() {
            // Only one beyond the scheduler's limit can fail. Its nodes stay without a label.
            let _ = self.scheduler.set_partition(&label.name, label.exclusive);
        }
    }

    /// The marks, for an answer that will speak of them.
    pub(super) fn marks(&self) -> &Marks {
        self.journal.rely_on(self.nodes.marks.stored_in);
        &self.nodes.marks
    }

    pub(super) fn store_marking(&mut self, marking: Marking) {
        self.nodes.marks.stored_in = self.journal.write(Record::Marking(marking.clone()));
        self.nodes.marks.apply(marking);
    }

    /// Brings a node's report, and the scheduler's view of it, up to date.
    pub(super) fn mark_node(&mut self, id: &NodeId) {
        let (label, attributes) = (self.label_of(id).to_owned(), self.attributes_of(&id.host));
        let Some(node) = self.nodes.all.get_mut(id) else { return };
        if let Some(key) = node.link.as_ref().and_then(|link| link.key) {
            // `label_of` gives only labels that are known.
            let _ = self.scheduler.set_node_partition(key, &label);
            self.scheduler.set_node_attributes(key, &attributes);
        }
        node.view.report.labels = [label].into_iter().filter(|label| !label.is_empty()).collect();
        node.view.report.attributes = attributes;
    }

    pub(super) fn mark_host(&mut self, host: &str) {
        let nodes = Vec::from_iter(self.nodes.all.range(ports_of(host)).map(|(id, _)| id.clone()));
        nodes.iter().for_each(|id| self.mark_node(id));
    }

    /// Takes in what a registered node says of itself. A fault leaves its marks as they were.
    pub(super) fn note_own_marks(
        &mut self,
        id: &NodeId,
        labels: Option<Vec<NodeLabel>>,
        attributes: Option<Vec<NodeAttribute>>,
    ) -> Verdict {
        let is_distributed = self.config.placement.labels == Some(LabelSource::Distributed);
        let labels = labels.filter(|_| is_distributed).map(|labels| self.note_claim(id, labels));
        let attributes = attributes.map(|attributes| self.note_own_attributes(id, attributes));
        if labels.is_some() || attributes.is_some() {
            self.mark_host(&id.host);
        }
        let faults = [&labels, &attributes].into_iter().flatten().filter_map(|it| it.clone().err());
        Verdict {
            labels_accepted: labels == Some(Ok(())),
            attributes_accepted: attributes == Some(Ok(())),
            diagnostics: Vec::from_iter(faults).join("; "),
        }
    }

    /// A claim to a label that does not exist is kept, and holds as soon as the label is added.
    fn note_claim(&mut self, id: &NodeId, labels: Vec<NodeLabel>) -> Result<(), String> {
        let claim = match &labels[..] {
            [] => "",
            [only] => check_label_name(only.name.trim()).map(|()| only.name.trim())?,
            _ => return Err(format!("a node may have one label, and not {}", labels.len())),
        };
        if let Some(link) = self.nodes.link(id) {
            claim.clone_into(&mut link.claim);
        }
        if claim.is_empty() || self.nodes.marks.labels.contains_key(claim) {
            return Ok(());
        }
        Err(format!("the cluster has no label {claim:?} yet (rmadmin -addToClusterNodeLabels)"))
    }

    fn note_own_attributes(&mut self, id: &NodeId, list: Vec<NodeAttribute>) -> Result<(), String> {
        let values = checked(NODE_PREFIX, list)?;
        let own = &mut self.nodes.own_attributes;
        if values.is_empty() {
            own.remove(&*id.host);
        } else if own.len() < super::MAX_NODES || own.contains_key(&*id.host) {
            own.insert(id.host.to_string(), values);
        } else {
            return Err(format!("{} hosts have attributes, which is the limit", own.len()));
        }
        Ok(())
    }

    pub(super) fn attributes_of(&self, host: &str) -> Vec<NodeAttribute> {
        let each = self.attribute_tables().into_iter().flat_map(|(prefix, table)| {
            table.get(host).into_iter().flat_map(move |values| in_prefix(prefix, values))
        });
        each.map(|(key, value): (NodeAttributeKey, _)| NodeAttribute { key, value }).collect()
    }

    /// Refuses a node, or with a port of 0 a host, that is neither registered nor listed as gone.
    pub(super) fn check_known(&self, id: &NodeId) -> Result<(), Refusal> {
        let mut of_host = self.nodes.all.range(ports_of(&id.host));
        if of_host.any(|(known, _)| id.port == 0 || id == known) {
            return Ok(());
        }
        let name = if id.port == 0 { id.host.to_string() } else { id.to_string() };
        Err(refuse(format!("No node {name:?} has registered")))
    }
}

pub(super) fn ports_of(host: &str) -> std::ops::RangeInclusive<NodeId> {
    NodeId::new(host, 0)..=NodeId::new(host, u16::MAX)
}

pub(super) fn check_host(host: &str) -> Result<(), Refusal> {
    match super::registration::is_host(host) {
        true => Ok(()),
        false => {
            Err(refuse(format!("{:.300} is not a host name or an address", format!("{host:?}"))))
        }
    }
}
