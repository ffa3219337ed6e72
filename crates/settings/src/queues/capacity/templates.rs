//! The templates of queues that are made on demand, in Apache's legacy and flexible forms.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use ironwool_hadoop_conf::Error;
use ironwool_model::{OnDemand, QueueDefinition, Templates};

use super::Reader;
use super::queue::{Ancestor, Role};
use super::scope::Scope;
use crate::keys::capacity as keys;
use crate::queues::MAXIMUM_LEVELS_ON_DEMAND;

const ANY_NAME: &str = "*";

/// Whether this part of a key, after a queue's path, is not the name of a child.
pub(super) fn is_keyword(part: &str) -> bool {
    [
        "accessible-node-labels",
        "auto-create-child-queue",
        "auto-queue-creation-v2",
        "intra-queue-preemption",
        "leaf-queue-template",
        "multi-node-sorting",
        "ordering-policy",
        "user-settings",
    ]
    .contains(&part)
}

impl Reader<'_> {
    /// How a declared queue makes children.
    pub(super) fn on_demand(
        &mut self,
        scope: &Scope,
        own: &Ancestor,
        children: &[QueueDefinition],
    ) -> Result<Option<Arc<OnDemand>>, Error> {
        if scope.get(&keys::MANAGED)? {
            return Ok(Some(Arc::new(self.managed(scope, own)?)));
        } else if !scope.get(&keys::FLEXIBLE)? {
            return Ok(None);
        }
        let levels = scope.get(&keys::FLEXIBLE_DEPTH)?;
        if levels > MAXIMUM_LEVELS_ON_DEMAND {
            let problem = format!("{MAXIMUM_LEVELS_ON_DEMAND} levels are made on demand at most");
            self.findings.push(scope.error(&keys::FLEXIBLE_DEPTH, problem));
        }
        let mut made = self.flexible(scope, own, levels.min(MAXIMUM_LEVELS_ON_DEMAND))?;
        if self.is_legacy_mode && children.iter().any(|child| child.capacity.as_weight().is_none())
        {
            let problem = "it makes no queues, as the capacities of its children are not weights";
            self.findings.push(scope.error(&keys::FLEXIBLE, problem));
            made.maximum_queues = 0;
        }
        Ok(Some(Arc::new(made)))
    }

    fn managed(&mut self, scope: &Scope, own: &Ancestor) -> Result<OnDemand, Error> {
        let sources = vec![format!("{}.leaf-queue-template", scope.path)];
        let template = Scope::new(self.stated, &format!("{}.{ANY_NAME}", scope.path), sources);
        Ok(OnDemand {
            templates: Templates {
                leaf: self.queue(&template, own, Role::Managed)?.queue,
                parent: None,
            },
            named: BTreeMap::new(),
            maximum_queues: scope.get(&keys::MANAGED_QUEUES)?,
            refuse_excess: scope.get(&keys::MANAGED_REFUSES_EXCESS)?,
            idle_lifetime: None,
        })
    }

    fn flexible(
        &mut self,
        scope: &Scope,
        own: &Ancestor,
        levels: usize,
    ) -> Result<OnDemand, Error> {
        let parent = &scope.path;
        let rests = self.stated.below(parent);
        let names = rests.iter().filter_map(|rest| Some(rest.split_once('.')?.0));
        let mut named = BTreeMap::new();
        for name in BTreeSet::from_iter(names.filter(|name| *name != ANY_NAME && !is_keyword(name)))
        {
            if !self.paths.contains(&format!("{parent}.{name}")) {
                named.insert(name.to_owned(), self.templates(parent, name, own, levels)?);
            }
        }
        let leaf = Scope::new(self.stated, parent, sources(parent, ANY_NAME, false));
        let removes = leaf.stated(&keys::AUTO_REMOVAL)?.unwrap_or(scope.get(&keys::AUTO_REMOVAL)?);
        Ok(OnDemand {
            templates: self.templates(parent, ANY_NAME, own, levels)?,
            named,
            maximum_queues: scope.get(&keys::FLEXIBLE_QUEUES)?,
            refuse_excess: false,
            idle_lifetime: removes.then_some(self.stated.site.get(&keys::EXPIRATION)?),
        })
    }

    fn templates(
        &mut self,
        parent: &str,
        name: &str,
        above: &Ancestor,
        levels: usize,
    ) -> Result<Templates, Error> {
        let scope =
            Scope::new(self.stated, &format!("{parent}.{name}"), sources(parent, name, false));
        let leaf = self.queue(&scope, above, Role::Flexible { is_parent: false })?.queue;
        if levels <= 1 {
            return Ok(Templates { leaf, parent: None });
        }
        let scope = Scope::new(self.stated, &scope.path, sources(parent, name, true));
        let own = self.queue(&scope, above, Role::Flexible { is_parent: true })?;
        let on_demand = Some(Arc::new(self.flexible(&scope, &own, levels - 1)?));
        Ok(Templates { leaf, parent: Some(QueueDefinition { on_demand, ..own.queue }) })
    }
}

/// A child's own keys come first, then the templates for its kind, then those for both kinds.
/// Among templates, the one whose parent's path has the fewest `*` at its end wins.
fn sources(parent: &str, name: &str, is_parent: bool) -> Vec<String> {
    let parts = Vec::from_iter(parent.split('.'));
    let with_wildcards = |count: usize| {
        let kept = parts.iter().copied().take(parts.len() - count);
        Vec::from_iter(kept.chain(std::iter::repeat_n(ANY_NAME, count))).join(".")
    };
    let mut sources = Vec::from_iter((name != ANY_NAME).then(|| format!("{parent}.{name}")));
    for kind in [if is_parent { "parent-template" } else { "leaf-template" }, "template"] {
        let paths = (0..parts.len()).map(with_wildcards);
        sources.extend(paths.map(|path| format!("{path}.auto-queue-creation-v2.{kind}")));
    }
    sources
}
