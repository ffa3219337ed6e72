//! Where a rule could hold, found without a look at every node.

use std::collections::BTreeSet;
use std::sync::Arc;

use ironwool_model::ANY_LOCATION;

use super::Terms;
use super::rule::Rule;
use crate::{Scheduler, work};

/// An ask that more hosts would suit is parked for room anywhere.
const MAX_LISTED_HOSTS: usize = 64;

type Places<'a> = Box<dyn Iterator<Item = &'a Arc<str>> + 'a>;

impl Scheduler {
    /// Hosts, racks and attribute values outside of which the rule does not hold now. `None` if it
    /// only rules nodes out.
    pub(crate) fn places_for<'a>(&'a self, terms: &'a Terms) -> Option<Places<'a>> {
        self.places(&terms.rule)
    }

    fn places<'a>(&'a self, rule: &'a Rule) -> Option<Places<'a>> {
        match rule {
            Rule::All(rules) => rules.iter().find_map(|rule| self.places(rule)),
            Rule::Any(rules) => {
                let each = rules.iter().map(|rule| self.places(rule));
                Some(Box::new(each.collect::<Option<Vec<_>>>()?.into_iter().flatten()))
            }
            Rule::Attribute { locations, equal } => equal.then(|| Box::new(locations.iter()) as _),
            Rule::Count(count) => {
                let tag = count.tags.first().filter(|_| count.least > 0)?;
                let spread = self.constraints.tag_counts.spread(&count.owner, tag).into_iter();
                Some(if count.in_rack {
                    Box::new(spread.flat_map(|spread| spread.racks.keys()))
                } else {
                    let nodes = spread.flat_map(|spread| spread.nodes.keys());
                    Box::new(nodes.map(|node| &self.cluster.nodes[*node].id.host))
                })
            }
        }
    }

    /// The places at which new room could serve an ask with these terms.
    pub(crate) fn parking_for(&self, terms: &Terms) -> Vec<Arc<str>> {
        if let Some(places) = self.places_for(terms) {
            return BTreeSet::from_iter(places).into_iter().cloned().collect();
        }
        let nodes = self.cluster.nodes.iter().inspect(|_| work::step());
        let admitted = nodes.filter(|(key, _)| self.admits(terms, *key)).take(MAX_LISTED_HOSTS + 1);
        let hosts = Vec::from_iter(admitted.map(|(_, node)| node.id.host.clone()));
        if hosts.len() > MAX_LISTED_HOSTS { vec![ANY_LOCATION.into()] } else { hosts }
    }
}
