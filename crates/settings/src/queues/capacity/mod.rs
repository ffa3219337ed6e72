//! `capacity-scheduler.xml`.

mod mappings;
mod portions;
mod priorities;
mod queue;
mod scope;
mod templates;

use std::collections::{BTreeMap, BTreeSet};

use ironwool_hadoop_conf::{Error, Origin};
use ironwool_model::{QueueDefinition, SchedulingRules};
pub(crate) use portions::Portions;

use self::queue::{Ancestor, Role};
use self::scope::{Scope, Stated};
use super::{MAXIMUM_DEPTH, QueueSource, limit_on_running, stamped};
use crate::keys::{self as table, capacity as keys, unhonoured};
use crate::{Finding, Site};

struct Reader<'a> {
    stated: &'a Stated<'a>,
    rules: &'a SchedulingRules,
    /// Siblings keep to one mode of capacity.
    is_legacy_mode: bool,
    /// The declared queues.
    paths: BTreeSet<String>,
    lines: BTreeMap<String, Origin>,
    findings: &'a mut Vec<Finding>,
}

pub(super) fn read(
    site: &Site,
    rules: &mut SchedulingRules,
    findings: &mut Vec<Finding>,
) -> Result<(QueueDefinition, QueueSource), Error> {
    read_cluster_limits(site, rules)?;
    let stated = Stated::new(site);
    let mut reader = Reader {
        stated: &stated,
        rules,
        is_legacy_mode: site.get(&keys::LEGACY_MODE)?,
        paths: BTreeSet::from(["root".to_owned()]),
        lines: BTreeMap::new(),
        findings,
    };
    let root = reader.declared("root", &Ancestor::cluster(rules))?;
    reader.report_unread_keys();
    let file = site.folder().map(|folder| stamped(folder.join("capacity-scheduler.xml")));
    let source = QueueSource { file, lines: reader.lines, ..QueueSource::default() };
    rules.mapping = mappings::read(site, &root, findings)?;
    rules.workflow_priorities = priorities::workflows(site, findings)?;
    Ok((root, source))
}

fn read_cluster_limits(site: &Site, rules: &mut SchedulingRules) -> Result<(), Error> {
    rules.accounting = site.get(&keys::CALCULATOR)?;
    rules.maximum_applications = site.get(&keys::MAXIMUM_APPLICATIONS)?;
    rules.node_locality_delay = site.get(&keys::NODE_LOCALITY_DELAY)?.unwrap_or(0);
    rules.rack_locality_additional_delay = site.get(&keys::RACK_LOCALITY_DELAY)?;
    rules.maximum_running_per_user = limit_on_running(site.get(&keys::RUNNING_PER_USER)?);
    for user in site.instances(&keys::RUNNING_OF_USER) {
        let limit = site.get(&keys::RUNNING_OF_USER.of(user))?;
        rules.maximum_running_by_user.insert(user.to_owned(), limit);
    }
    Ok(())
}

impl Reader<'_> {
    fn declared(&mut self, path: &str, parent: &Ancestor) -> Result<QueueDefinition, Error> {
        let scope = Scope::declared(self.stated, path);
        let names = match scope.is_root() {
            true => scope.get(&keys::QUEUES)?,
            false => scope.stated(&keys::QUEUES)?.unwrap_or_default(),
        };
        let makes_queues = scope.get(&keys::MANAGED)? || scope.get(&keys::FLEXIBLE)?;
        let is_parent = makes_queues || !names.is_empty();
        if scope.is_root() && !is_parent {
            return Err(scope.error(&keys::QUEUES, "it needs at least one child"));
        } else if is_parent && scope.get(&keys::RESERVABLE)? {
            return Err(scope.error(&keys::RESERVABLE, "only a leaf can be reservable"));
        }
        if let origin @ Origin::File { .. } = scope.error(&keys::QUEUES, "").origin {
            self.lines.insert(path.to_owned(), origin);
        }
        let own = self.queue(&scope, parent, Role::Declared { is_parent })?;
        let children = self.children(&scope, &names, &own)?;
        let mut queue =
            QueueDefinition { children, always_parent: makes_queues, ..own.queue.clone() };
        if self.is_legacy_mode {
            portions::check_children(&scope, &queue)?;
        }
        queue.on_demand = self.on_demand(&scope, &own, &queue.children)?;
        Ok(queue)
    }

    fn children(
        &mut self,
        scope: &Scope,
        names: &[String],
        own: &Ancestor,
    ) -> Result<Vec<QueueDefinition>, Error> {
        let refusal = |problem: String| Err(scope.error(&keys::QUEUES, problem));
        let mut children = Vec::new();
        for name in names {
            let child = format!("{}.{name}", scope.path);
            if name.contains(|character: char| character == '.' || character.is_whitespace()) {
                return refusal(format!("the name {name:?} holds a dot or a space"));
            } else if name == "root" {
                return refusal("only the top queue may be named root".into());
            } else if !self.paths.insert(child.clone()) {
                return refusal(format!("it lists {name} twice"));
            } else if own.depth > MAXIMUM_DEPTH {
                return refusal(format!("queues may nest {MAXIMUM_DEPTH} deep at most"));
            }
            children.push(self.declared(&child, own)?);
        }
        Ok(children)
    }

    fn report_unread_keys(&mut self) {
        let is_reported_elsewhere =
            |key: &str| unhonoured::find(key).is_some() || unhonoured::is_without_effect(key);
        let unread = self.stated.site.stated_keys().filter(|(key, _)| self.stated.is_unread(key));
        for (key, value) in unread.filter(|(key, _)| !is_reported_elsewhere(key)) {
            let row = table::find(key).filter(|row| row.name.contains("<queue>"));
            let Some(place) = row.and_then(|row| table::instance(row.name, key)) else { continue };
            let ends = place.match_indices('.').map(|(at, _)| at).chain([place.len()]);
            let mut parts = ends.zip(place.split('.').skip(1).map(Some).chain([None]));
            let end = parts.find(|(_, next)| next.is_none_or(templates::is_keyword));
            let path = end.and_then(|(at, _)| place.get(..at)).unwrap_or(place);
            self.findings.push(value.error(match self.paths.contains(path) {
                true => format!("ignored: it has no effect on queue {path}"),
                false => format!("ignored: there is no queue {path}"),
            }));
        }
    }
}
