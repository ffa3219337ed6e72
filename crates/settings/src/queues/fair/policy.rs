//! The placement policy: `<queuePlacementPolicy>`, or the one that two keys of the site imply.

use ironwool_hadoop_conf::{Element, Error, Value};
use ironwool_model::{PolicyRule, PolicySource};

use super::fields::Fields;
use crate::keys::fair as keys;
use crate::{Finding, Site};

const OWNER: &str = "<queuePlacementPolicy>";
const DEFAULT_QUEUE: &str = "root.default";

pub(super) fn implied(site: &Site) -> Result<Vec<PolicyRule>, Error> {
    let create = site.get(&keys::UNDECLARED_QUEUES)?;
    let rule = |source, create| PolicyRule { source, create, parent: None };
    let mut rules = vec![rule(PolicySource::Specified, create)];
    rules.extend(site.get(&keys::USER_AS_DEFAULT)?.then(|| rule(PolicySource::User, create)));
    rules.push(rule(PolicySource::Fixed(DEFAULT_QUEUE.to_owned()), true));
    Ok(rules)
}

/// As in Apache, the last rule must decide every case, and no other may. `reject` is the end of
/// the list, where every application that gets so far fails.
pub(super) fn read(
    site: &Site,
    element: &Element,
    findings: &mut Vec<Finding>,
) -> Result<Vec<PolicyRule>, Error> {
    let mut fields = Fields::of(OWNER.to_owned(), &[element], &[]);
    let (mut rules, mut is_complete) = (Vec::new(), false);
    let listed = fields.all(&["rule"]);
    for element in &listed {
        if is_complete {
            let problem = "this rule is never reached, as an earlier one decides every case";
            if !site.get(&keys::ALLOW_UNREACHABLE_RULES)? {
                return Err(fields.error(element, problem));
            }
            fields.report(element, problem);
            continue;
        }
        let rule = rule(element, false, findings)?;
        is_complete = rule.as_ref().is_none_or(always_decides);
        rules.extend(rule);
    }
    match listed.last() {
        None => rules = implied(site)?,
        Some(_) if is_complete => {}
        Some(last) => {
            let problem = "an application can get past the last rule: end with reject or default";
            return Err(fields.error(last, problem));
        }
    }
    fields.finish(findings);
    Ok(rules)
}

fn always_decides(rule: &PolicyRule) -> bool {
    let always_names =
        !matches!(rule.source, PolicySource::Specified | PolicySource::ExistingGroup);
    always_names && rule.create && rule.parent.as_deref().is_none_or(always_decides)
}

/// `None` for `reject`.
fn rule(
    element: &Element,
    is_nested: bool,
    findings: &mut Vec<Finding>,
) -> Result<Option<PolicyRule>, Error> {
    let attribute =
        |name| element.attributes.get(name).map(|it| it.trim()).filter(|it| !it.is_empty());
    let name = attribute("name").unwrap_or_default();
    let known: &[_] =
        if name == "default" { &["name", "create", "queue"] } else { &["name", "create"] };
    let mut fields = Fields::of(OWNER.to_owned(), &[element], known);
    let inner = if is_nested { None } else { fields.last(&["rule"]) };
    let source = match name {
        "reject" | "nestedUserQueue" if is_nested => {
            return Err(fields.error(element, format!("{name} cannot name a parent queue")));
        }
        "reject" | "specified" | "default" if inner.is_some() => {
            return Err(fields.error(element, format!("{name} takes no rule inside it")));
        }
        "nestedUserQueue" if inner.is_none() => {
            return Err(fields.error(element, "nestedUserQueue needs a rule inside it"));
        }
        "reject" => return Ok(None),
        "specified" => PolicySource::Specified,
        "user" | "nestedUserQueue" => PolicySource::User,
        "primaryGroup" => PolicySource::PrimaryGroup,
        "secondaryGroupExistingQueue" => PolicySource::ExistingGroup,
        "default" => PolicySource::Fixed(attribute("queue").unwrap_or(DEFAULT_QUEUE).to_owned()),
        _ => return Err(fields.error(element, format!("there is no rule named {name:?}"))),
    };
    if matches!(&source, PolicySource::Fixed(path) if path.split('.').any(str::is_empty)) {
        return Err(fields.error(element, "the path of its queue has an empty part"));
    }
    let create = attribute("create").unwrap_or("true");
    let create =
        Value::new(format!("{OWNER}: create"), create, element.origin.clone()).boolean()?;
    let parent = inner.map(|inner| rule(inner, true, findings)).transpose()?.flatten();
    fields.finish(findings);
    Ok(Some(PolicyRule { source, create, parent: parent.map(Box::new) }))
}
