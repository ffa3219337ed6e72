//! `fair-scheduler.xml`, which Apache calls the allocation file.

mod amounts;
mod fields;
mod policy;
mod tree;

use std::path::PathBuf;

use ironwool_hadoop_conf::{Element, Error, Origin};
use ironwool_model::{Accounting, MEMORY, QueueDefinition, QueueMapping, SchedulingRules, VCORES};

use self::fields::Fields;
use super::{QueueSource, limit_on_running, stamped};
use crate::files::{is_absent, without_file_scheme};
use crate::keys::fair as keys;
use crate::kinds::AtLeast;
use crate::{Finding, Site, resources};

pub(super) fn read(
    site: &Site,
    rules: &mut SchedulingRules,
    findings: &mut Vec<Finding>,
) -> Result<(QueueDefinition, QueueSource), Error> {
    read_site_keys(site, rules)?;
    let (path, is_needed) = locate(site)?;
    let source = path.map(stamped);
    let present = source.as_ref().filter(|(path, _)| is_needed || !is_absent(path));
    if present.is_none() {
        let name = site.get(&keys::FILE)?;
        let message = format!("the folder of site files has no {name}, so no queue is declared");
        findings.push(site.error(&keys::FILE, message));
    }
    let file = match present {
        Some((path, _)) => Element::read(path)?,
        None => Element {
            name: "allocations".to_owned(),
            attributes: [].into(),
            text: String::new(),
            children: Vec::new(),
            origin: Origin::Default,
        },
    };
    if file.name != "allocations" {
        let message = format!("the outermost element is <{}>, and not <allocations>", file.name);
        return Err(Error::new(file.origin, message));
    }
    let mut fields = Fields::of("<allocations>".to_owned(), &[&file], &[]);
    read_users(&mut fields, rules, findings)?;
    rules.mapping = QueueMapping::Policy(match fields.last(&["queuePlacementPolicy"]) {
        Some(element) => policy::read(site, element, findings)?,
        None => policy::implied(site)?,
    });
    let (root, mut lines) = tree::read(site, &mut fields, rules, findings)?;
    fields.finish(findings);
    lines.entry("root".to_owned()).or_insert_with(|| file.origin.clone());
    Ok((root, QueueSource { file: source, is_watched: true, lines, ..QueueSource::default() }))
}

fn read_site_keys(site: &Site, rules: &mut SchedulingRules) -> Result<(), Error> {
    rules.accounting = Accounting::Dominant;
    rules.maximum_applications = u32::MAX;
    (rules.node_locality_delay, rules.rack_locality_additional_delay) = (0, Some(0));
    let mut increment = rules.minimum_allocation.clone();
    increment.set(MEMORY, site.get(&keys::MEMORY_INCREMENT)?);
    increment.set(VCORES, site.get(&keys::VCORES_INCREMENT)?);
    for name in rules.resource_types.iter().map(|known| &known.name) {
        if let Some(value) = site.stated(&keys::TYPE_INCREMENT.of(name))? {
            let amount = Some(resources::amount(name, &value)?).filter(|amount| *amount > 0);
            increment.set(name, amount.ok_or_else(|| value.is_not("above 0"))?);
        }
    }
    rules.increment_allocation = Some(increment);
    Ok(())
}

/// Apache looks for a relative name on its class path, which starts with the site's folder. Only
/// a file with an absolute path has to exist, which the flag tells.
fn locate(site: &Site) -> Result<(Option<PathBuf>, bool), Error> {
    let name = site.get(&keys::FILE)?;
    let path = without_file_scheme(&name);
    if path.contains("://") {
        return Err(site.error(&keys::FILE, "only a local file can hold the queues"));
    } else if path.starts_with('/') {
        return Ok((Some(path.into()), true));
    }
    Ok((site.folder().map(|folder| folder.join(path)), false))
}

fn read_users(
    file: &mut Fields,
    rules: &mut SchedulingRules,
    findings: &mut Vec<Finding>,
) -> Result<(), Error> {
    let for_all = file.get("userMaxAppsDefault", AtLeast(0))?;
    rules.maximum_running_per_user = for_all.and_then(limit_on_running);
    for element in file.all(&["user"]) {
        let name = element.attributes.get("name");
        let name = name.ok_or_else(|| file.error(element, "a <user> has no name"))?;
        let mut fields = Fields::of(format!("user {name}"), &[element], &["name"]);
        let limit = fields.get("maxRunningApps", AtLeast(0))?;
        rules.maximum_running_by_user.extend(limit.map(|limit| (name.clone(), limit)));
        fields.finish(findings);
    }
    Ok(())
}
