//! Who may give which priority, and the priorities of workflows.

use ironwool_hadoop_conf::{Error, Value};
use ironwool_model::{Acl, PriorityAcl, WorkflowPriorities};

use super::scope::Scope;
use crate::keys::capacity as keys;
use crate::kinds::{AtLeast, Kind};
use crate::{Finding, Site};

/// The lowest maximum comes first.
pub(super) fn acls(scope: &Scope) -> Result<Vec<PriorityAcl>, Error> {
    let value = scope.get(&keys::PRIORITY_ACLS)?;
    if value.trimmed() == "*" {
        return Ok(Vec::new());
    }
    let entries = value
        .text()
        .split(['[', ']'])
        .filter(|entry| !entry.trim_matches([',', ' ', '\t', '\r', '\n']).is_empty());
    let mut acls =
        entries.map(|entry| acl(&value.with_text(entry))).collect::<Result<Vec<_>, _>>()?;
    acls.sort_by_key(|acl| acl.maximum);
    Ok(acls)
}

fn acl(entry: &Value) -> Result<PriorityAcl, Error> {
    let malformed = || entry.is_not("like [user=a,b group=c max_priority=5 default_priority=1]");
    let (mut users, mut groups, mut maximum, mut default) = ("", "", None, None);
    for word in entry.text().split_whitespace() {
        let (name, text) = word.split_once('=').ok_or_else(malformed)?;
        let priority = || AtLeast(i32::MIN).parse(&entry.with_text(text));
        match name.to_ascii_lowercase().as_str() {
            "user" => users = text,
            "group" => groups = text,
            "max_priority" => maximum = Some(priority()?),
            "default_priority" => default = Some(priority()?.max(0)),
            _ => return Err(malformed()),
        }
    }
    let acl = Acl::parse(&format!("{users} {groups}"));
    Ok(PriorityAcl { acl, maximum: maximum.ok_or_else(malformed)?, default })
}

pub(super) fn workflows(
    site: &Site,
    findings: &mut Vec<Finding>,
) -> Result<WorkflowPriorities, Error> {
    let mut workflows = WorkflowPriorities::default();
    let stated = site.stated(&keys::WORKFLOWS)?;
    for (value, item) in stated.iter().flat_map(|value| value.list().map(move |item| (value, item)))
    {
        let [workflow, queue, priority] = Vec::from_iter(item.split(':').map(str::trim))[..] else {
            return Err(value.with_text(item).is_not("of the form workflow:queue:priority"));
        };
        let priority = AtLeast(i32::MIN).parse(&value.with_text(priority))?;
        if queue.split('.').next() != Some("root") {
            findings.push(value.error(format!("ignored: {queue} is not a path from the root")));
        }
        workflows.priorities.insert((queue.to_owned(), workflow.to_lowercase()), priority);
    }
    if workflows.priorities.is_empty() || !site.get(&keys::WORKFLOWS_OVERRIDE)? {
        return Ok(WorkflowPriorities::default());
    }
    Ok(WorkflowPriorities { tag_prefix: site.get(&keys::WORKFLOW_TAG_PREFIX)?, ..workflows })
}
