//! The cluster's labels, and which node has which. Each change is checked whole before it is made.

use std::collections::{BTreeMap, BTreeSet};

use ironwool_model::{LabelChange, LabelSource, NodeId, NodeLabel, Refusal, check_label_name};
use ironwool_scheduler::PartitionUsage;

use super::MAX_NODES;
use super::marks::{check_host, ports_of};
use crate::{Cluster, Marking, refuse};

const MAX_LABELS: usize = 200;

impl Cluster {
    pub fn node_labels(&self) -> Vec<NodeLabel> {
        let known = self.marks().labels.iter().filter(|_| self.config.placement.labels.is_some());
        known.map(|(name, &exclusive)| NodeLabel { name: name.clone(), exclusive }).collect()
    }

    /// The nodes and the room of each label, and of the default partition.
    pub fn partitions(&self) -> Vec<PartitionUsage> {
        let _relied_on = self.marks();
        self.scheduler.partitions()
    }

    /// Every node that has a label, registered or not, and every host under a port of 0.
    pub fn labels_by_node(&self) -> BTreeMap<NodeId, BTreeSet<String>> {
        let registered = self.nodes.all.iter().filter(|(_, node)| node.link.is_some());
        let ids = self.marks().assigned.keys().chain(registered.map(|(id, _)| id));
        let labelled = ids.map(|id| (id, self.label_of(id))).filter(|(_, label)| !label.is_empty());
        labelled.map(|(id, label)| (id.clone(), [label.to_owned()].into())).collect()
    }

    /// The same by label, for these labels or for all if none is named.
    pub fn nodes_by_label(&self, labels: &BTreeSet<String>) -> BTreeMap<String, BTreeSet<NodeId>> {
        let mut found = BTreeMap::<String, BTreeSet<NodeId>>::new();
        for (id, own) in self.labels_by_node() {
            for label in own.into_iter().filter(|own| labels.is_empty() || labels.contains(own)) {
                found.entry(label).or_default().insert(id.clone());
            }
        }
        found
    }

    /// The label that a node has, or would have if it registered. Empty if none.
    pub fn label_of(&self, id: &NodeId) -> &str {
        let marks = &self.nodes.marks;
        let label = match self.config.placement.labels {
            None => None,
            Some(LabelSource::Distributed) => {
                self.nodes.all.get(id).and_then(|node| Some(&node.link.as_ref()?.claim))
            }
            Some(LabelSource::Centralized) => {
                let of_host = || marks.assigned.get(&NodeId::new(id.host.clone(), 0));
                marks.assigned.get(id).or_else(of_host)
            }
        };
        label.filter(|label| marks.labels.contains_key(*label)).map_or("", String::as_str)
    }

    /// Adding a label that exists, with the same exclusivity, changes nothing.
    pub fn add_labels(&mut self, labels: Vec<NodeLabel>) -> Result<(), Refusal> {
        self.label_source()?;
        let mut all = self.marks().labels.clone();
        for NodeLabel { name, exclusive } in &labels {
            let name = name.trim();
            check_label_name(name).map_err(refuse)?;
            if *all.entry(name.to_owned()).or_insert(*exclusive) != *exclusive {
                let why = "exists, and its exclusivity cannot change: remove it first";
                return Err(refuse(format!("The label {name} {why}")));
            } else if all.len() > MAX_LABELS {
                return Err(refuse(format!("A cluster may have {MAX_LABELS} labels at most")));
            }
        }
        all.retain(|name, _| !self.nodes.marks.labels.contains_key(name));
        for (name, exclusive) in all {
            self.scheduler.set_partition(&name, exclusive).map_err(|no| refuse(no.to_string()))?;
            self.store_marking(Marking::Label { name, exclusive: Some(exclusive) });
        }
        self.mark_all_nodes();
        Ok(())
    }

    /// Their nodes join the default partition, with the containers that they run.
    pub fn remove_labels(&mut self, labels: &BTreeSet<String>) -> Result<(), Refusal> {
        self.label_source()?;
        let labels = BTreeSet::from_iter(labels.iter().map(|label| label.trim()));
        labels.iter().try_for_each(|label| self.check_label_exists(label))?;
        for queue in self.scheduler.subtree(self.scheduler.root_queue()) {
            let named = &self.scheduler.queue_definition(queue).accessible_labels;
            if let Some(label) = labels.iter().find(|label| named.contains(**label)) {
                let queue = self.scheduler.queue_path(queue);
                return Err(refuse(format!(
                    "The label {label} cannot be removed while \
                     yarn.scheduler.capacity.{queue}.accessible-node-labels names it"
                )));
            }
        }
        let assigned = self.nodes.marks.assigned.iter();
        let lost = assigned.filter(|(_, label)| labels.contains(label.as_str()));
        // Hosts sort before their nodes.
        for node in Vec::from_iter(lost.map(|(node, _)| node.clone())) {
            self.assign(node, "");
        }
        for name in &labels {
            self.store_marking(Marking::Label { name: (*name).to_owned(), exclusive: None });
        }
        self.mark_all_nodes();
        labels.iter().for_each(|label| self.scheduler.remove_partition(label));
        Ok(())
    }

    /// A host's new label replaces those of its nodes. Containers stay where they are.
    pub fn replace_labels(&mut self, change: &LabelChange) -> Result<(), Refusal> {
        if self.label_source()? == LabelSource::Distributed {
            return Err(refuse(
                "Each node gives itself its label (yarn.node-labels.configuration-type)",
            ));
        }
        if self.marks().assigned.len() + change.nodes.len() > 2 * MAX_NODES {
            return Err(refuse(format!("At most {} nodes and hosts have labels", 2 * MAX_NODES)));
        }
        let checked = change.nodes.iter().map(|(node, labels)| {
            check_host(&node.host)?;
            if change.fail_on_unknown_nodes {
                self.check_known(node)?;
            }
            let label = labels.first().map_or("", |label| label.trim());
            if labels.len() > 1 {
                return Err(refuse(format!("{node} may have one label, not {}", labels.len())));
            } else if !label.is_empty() {
                self.check_label_exists(label)?;
            }
            Ok((node, label))
        });
        for (node, label) in checked.collect::<Result<Vec<_>, Refusal>>()? {
            let assigned = &self.nodes.marks.assigned;
            if node.port == 0 && assigned.get(node).is_none_or(|old| old != label) {
                let of_host = assigned.range(ports_of(&node.host)).map(|(id, _)| id.clone());
                for node in Vec::from_iter(of_host) {
                    self.store_marking(Marking::Node { node, label: None });
                }
            }
            self.assign(node.clone(), label);
            self.mark_host(&node.host);
        }
        Ok(())
    }

    /// An empty entry is kept only where it hides the label of a host.
    fn assign(&mut self, node: NodeId, label: &str) {
        let host = NodeId::new(node.host.clone(), 0);
        let hides = node != host && self.nodes.marks.assigned.contains_key(&host);
        let label = (hides || !label.is_empty()).then(|| label.to_owned());
        self.store_marking(Marking::Node { node, label });
    }

    fn mark_all_nodes(&mut self) {
        Vec::from_iter(self.nodes.all.keys().cloned()).iter().for_each(|id| self.mark_node(id));
    }

    fn label_source(&self) -> Result<LabelSource, Refusal> {
        let off = || refuse("Node labels are off (yarn.node-labels.enabled)");
        self.config.placement.labels.ok_or_else(off)
    }

    fn check_label_exists(&self, label: &str) -> Result<(), Refusal> {
        check_label_name(label).map_err(refuse)?;
        match self.marks().labels.contains_key(label) {
            true => Ok(()),
            false => Err(refuse(format!("The cluster has no label {label}"))),
        }
    }
}
