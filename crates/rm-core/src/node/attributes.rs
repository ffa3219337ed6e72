//! The attributes of hosts: those that administrators set, and those that nodes report.

use std::collections::{BTreeMap, BTreeSet};

use ironwool_model::{
    AttributeChange, AttributeOperation, CENTRAL_PREFIX, NODE_PREFIX, NodeAttribute,
    NodeAttributeKey, NodeId, Refusal,
};

use super::MAX_NODES;
use super::marks::{AttributesByHost, check_host};
use crate::{Cluster, Marking, refuse};

/// Of each prefix.
const MAX_ATTRIBUTES_OF_A_HOST: usize = 100;

type Values = BTreeMap<String, String>;

impl Cluster {
    /// Makes all of the change, or none of it.
    pub fn change_attributes(&mut self, change: AttributeChange) -> Result<(), Refusal> {
        if self.marks().attributes.len() + change.hosts.len() > 2 * MAX_NODES {
            return Err(refuse(format!("At most {} hosts have attributes", 2 * MAX_NODES)));
        }
        let mut outcomes = Vec::new();
        for (host, attributes) in change.hosts {
            check_host(&host)?;
            if change.fail_on_unknown_nodes {
                self.check_known(&NodeId::new(host.as_str(), 0))?;
            }
            let old = self.nodes.marks.attributes.get(&host).cloned().unwrap_or_default();
            let values = checked(CENTRAL_PREFIX, attributes)
                .and_then(|given| changed(old, change.operation, given))
                .map_err(|why| refuse(format!("On {host}, {why}")))?;
            outcomes.push((host, values));
        }
        for (host, values) in outcomes {
            self.store_marking(Marking::Attributes { host: host.clone(), values });
            self.mark_host(&host);
        }
        Ok(())
    }

    /// The attributes of these hosts, or of all if none is named. Hosts without any are left out.
    pub fn attributes_by_host(
        &self,
        hosts: &BTreeSet<String>,
    ) -> BTreeMap<String, Vec<NodeAttribute>> {
        let _relied_on = self.marks();
        let all = self.attribute_tables().into_iter().flat_map(|(_, table)| table.keys());
        let wanted = all.filter(|host| hosts.is_empty() || hosts.contains(*host));
        wanted.map(|host| (host.clone(), self.attributes_of(host))).collect()
    }

    /// For these attributes, or for all if none is named, the value on each host that has it.
    pub fn hosts_by_attribute(
        &self,
        keys: &BTreeSet<NodeAttributeKey>,
    ) -> BTreeMap<NodeAttributeKey, Values> {
        let mut found = BTreeMap::<NodeAttributeKey, Values>::new();
        for (host, attributes) in self.attributes_by_host(&BTreeSet::new()) {
            for NodeAttribute { key, value } in attributes {
                if keys.is_empty() || keys.contains(&key) {
                    found.entry(key).or_default().insert(host.clone(), value);
                }
            }
        }
        found
    }

    pub(super) fn attribute_tables(&self) -> [(&'static str, &AttributesByHost); 2] {
        [(NODE_PREFIX, &self.nodes.own_attributes), (CENTRAL_PREFIX, &self.nodes.marks.attributes)]
    }
}

pub(super) fn in_prefix(
    prefix: &str,
    values: &Values,
) -> impl Iterator<Item = (NodeAttributeKey, String)> {
    values.iter().map(move |(name, value)| {
        (NodeAttributeKey { prefix: prefix.to_owned(), name: name.clone() }, value.clone())
    })
}

/// The values by name, if all are well spelt and have this prefix.
pub(super) fn checked(prefix: &str, attributes: Vec<NodeAttribute>) -> Result<Values, String> {
    let mut values = Values::new();
    for mut attribute in attributes {
        attribute.key.name = attribute.key.name.trim().to_owned();
        attribute.value = attribute.value.trim().to_owned();
        attribute.check()?;
        if attribute.key.prefix != prefix {
            return Err(format!("the attribute {} needs the prefix {prefix}", attribute.key.name));
        }
        values.insert(attribute.key.name, attribute.value);
    }
    bounded(values)
}

fn changed(mut old: Values, operation: AttributeOperation, new: Values) -> Result<Values, String> {
    match operation {
        AttributeOperation::Replace => old = new,
        AttributeOperation::Add => old.extend(new),
        AttributeOperation::Remove => {
            for name in new.keys() {
                old.remove(name)
                    .ok_or_else(|| format!("there is no attribute {name} to remove"))?;
            }
        }
    }
    bounded(old)
}

fn bounded(values: Values) -> Result<Values, String> {
    if values.len() > MAX_ATTRIBUTES_OF_A_HOST {
        return Err(format!("there may be {MAX_ATTRIBUTES_OF_A_HOST} attributes at most"));
    }
    Ok(values)
}
