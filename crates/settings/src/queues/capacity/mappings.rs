//! The rules that send an application to a queue, in the legacy form and in JSON.

use ironwool_hadoop_conf::{Error, Origin, Value, read_text};
use ironwool_model::{
    MAPPING_VARIABLES, MappingAction, MappingFallback, MappingMatch, MappingRule, QueueDefinition,
    QueueMapping,
};
use serde_json::Value as Json;

use crate::keys::{Key, capacity as keys};
use crate::kinds::Written;
use crate::{Finding, Site};

const JSON_FIELDS: [&str; 8] = [
    "type",
    "matches",
    "policy",
    "parentQueue",
    "fallbackResult",
    "create",
    "value",
    "customPlacement",
];

pub(super) fn read(
    site: &Site,
    root: &QueueDefinition,
    findings: &mut Vec<Finding>,
) -> Result<QueueMapping, Error> {
    let stated = |key: Key<Written>| {
        site.stated(&key).map(|value| value.filter(|value| !value.trimmed().is_empty()))
    };
    let (of_users, of_names) = (stated(keys::MAPPINGS)?, stated(keys::NAME_MAPPINGS)?);
    let (inline, file) = (stated(keys::JSON_MAPPINGS)?, stated(keys::JSON_MAPPINGS_FILE)?);
    let (mut rules, unused) =
        (Vec::new(), "ignored: see yarn.scheduler.capacity.mapping-rule-format");
    if site.get(&keys::MAPPINGS_ARE_JSON)? {
        findings.extend(of_users.iter().chain(&of_names).map(|value| value.error(unused)));
        let text = match (inline, file) {
            (None, Some(file)) => Some(json_file(site, &file)?),
            (inline, _) => inline,
        };
        rules.extend(
            text.map(|text| json_rules(&text, root, findings)).transpose()?.into_iter().flatten(),
        );
    } else {
        findings.extend(inline.iter().chain(&file).map(|value| value.error(unused)));
        for (value, by_name) in [(of_users, false), (of_names, true)] {
            let Some(value) = value else { continue };
            for item in value.list() {
                let rule = legacy_rule(&value.with_text(item), by_name)?;
                check_target(root, &rule)
                    .map_err(|problem| value.error(format!("{item}: {problem}")))?;
                rules.push(rule);
            }
        }
    }
    Ok(QueueMapping::Mappings { rules, overriding: site.get(&keys::MAPPINGS_OVERRIDE)? })
}

fn legacy_rule(item: &Value, by_name: bool) -> Result<MappingRule, Error> {
    let parts = Vec::from_iter(item.text().split(':').map(str::trim).filter(|it| !it.is_empty()));
    let (matches, queue) = match parts[..] {
        [name, queue] if by_name => (MappingMatch::Application(name.to_owned()), queue),
        _ if by_name => return Err(item.is_not("of the form application:queue")),
        ["u", "%user", queue] => (MappingMatch::All, queue),
        ["u", user, queue] => (MappingMatch::User(user.to_owned()), queue),
        ["g", group, queue] => (MappingMatch::Group(group.to_owned()), queue),
        _ => return Err(item.is_not("of the form u:user:queue or g:group:queue")),
    };
    let action = MappingAction::Place { queue: queue.to_owned(), create: true };
    Ok(MappingRule { matches, action, fallback: MappingFallback::Default })
}

fn json_file(site: &Site, name: &Value) -> Result<Value, Error> {
    let path = site.path_of(name.trimmed());
    let text = read_text(&path).map_err(|error| name.error(error.to_string()))?;
    Ok(Value::new(name.key(), text, Origin::file(&path)))
}

fn json_rules(
    text: &Value,
    root: &QueueDefinition,
    findings: &mut Vec<Finding>,
) -> Result<Vec<MappingRule>, Error> {
    let json: Json = serde_json::from_str(text.text())
        .map_err(|error| text.error(format!("malformed JSON: {error}")))?;
    let listed = json.get("rules").and_then(Json::as_array);
    let listed = listed.ok_or_else(|| text.error("the JSON has no list named \"rules\""))?;
    let mut rules = Vec::new();
    for (number, json) in (1..).zip(listed) {
        let fault = |problem| text.error(format!("rule {number}: {problem}"));
        let rule = json_rule(json).map_err(fault)?;
        check_target(root, &rule).map_err(fault)?;
        let fields = json.as_object().into_iter().flat_map(|fields| fields.keys());
        let unknown = fields.filter(|field| !JSON_FIELDS.contains(&field.as_str()));
        findings
            .extend(unknown.map(|field| fault(format!("ignored: no rule has a field {field:?}"))));
        rules.push(rule);
    }
    Ok(rules)
}

fn json_rule(json: &Json) -> Result<MappingRule, String> {
    let optional = |field: &str| match &json[field] {
        Json::Null => Ok(None),
        Json::String(text) => Ok(Some(text.as_str()).filter(|text| !text.is_empty())),
        other => Err(format!("{field:?} is {other}, and not a text")),
    };
    let required = |field: &str| optional(field)?.ok_or_else(|| format!("it lacks {field:?}"));
    let create = match &json["create"] {
        Json::Null => true,
        Json::Bool(create) => *create,
        other => {
            let quoted = other.as_str().and_then(|text| text.parse().ok());
            quoted.ok_or_else(|| format!("\"create\" is {other}, and not true or false"))?
        }
    };
    let place = |queue: &str| MappingAction::Place { queue: queue.to_owned(), create };
    let parent = optional("parentQueue")?;
    let below =
        |name| place(&parent.map_or_else(|| String::from(name), |it| format!("{it}.{name}")));
    let matches = match (required("type")?, required("matches")?) {
        ("user", "*") => MappingMatch::All,
        ("user", user) => MappingMatch::User(user.to_owned()),
        ("group", "*") => return Err("* matches all users, but not all groups".to_owned()),
        ("group", group) => MappingMatch::Group(group.to_owned()),
        ("application", name) => MappingMatch::Application(name.to_owned()),
        (other, _) => return Err(format!("the type {other:?} is not user, group or application")),
    };
    let action = match required("policy")? {
        "specified" => place("%specified"),
        "user" => below("%user"),
        "primaryGroup" => below("%primary_group"),
        "secondaryGroup" => below("%secondary_group"),
        "primaryGroupUser" => below("%primary_group.%user"),
        "secondaryGroupUser" => below("%secondary_group.%user"),
        "applicationName" => below("%application"),
        "custom" => place(required("customPlacement")?),
        "defaultQueue" => MappingAction::Place { queue: "%default".to_owned(), create: false },
        "setDefaultQueue" => MappingAction::SetDefault(required("value")?.to_owned()),
        "reject" => MappingAction::Reject,
        other => return Err(format!("there is no policy {other:?}")),
    };
    let fallback = match optional("fallbackResult")?.unwrap_or("skip") {
        "skip" => MappingFallback::Skip,
        "placeDefault" => MappingFallback::Default,
        "reject" => MappingFallback::Reject,
        other => return Err(format!("the fallback {other:?} is not skip, placeDefault or reject")),
    };
    Ok(MappingRule { matches, action, fallback })
}

/// Follows a rule's path as far as it is fixed, and says why it can never name a leaf.
fn check_target(root: &QueueDefinition, rule: &MappingRule) -> Result<(), String> {
    let MappingAction::Place { queue: path, .. } = &rule.action else { return Ok(()) };
    if path.split('.').any(str::is_empty) {
        return Err(format!("the path {path} has an empty part"));
    }
    let is_variable = |part: &str| MAPPING_VARIABLES.contains(&part);
    let mut parts = path.split('.');
    let Some(first) = parts.next().filter(|first| !is_variable(first)) else { return Ok(()) };
    let mut queue = match named(root, first)[..] {
        [only] => only,
        [] => return Err(format!("there is no queue {first}")),
        _ => return Err(format!("several queues are named {first}: give the whole path")),
    };
    for part in parts {
        match queue.children.iter().find(|child| child.name == part) {
            Some(child) => queue = child,
            None if queue.on_demand.is_some() || (is_variable(part) && queue.is_parent()) => {
                return Ok(());
            }
            None => {
                return Err(format!("queue {} has no child {part}, and makes none", queue.name));
            }
        }
    }
    match queue.is_parent() && queue.reservable.is_none() {
        true => Err(format!("queue {path} is not a leaf")),
        false => Ok(()),
    }
}

fn named<'a>(queue: &'a QueueDefinition, name: &str) -> Vec<&'a QueueDefinition> {
    let below = queue.children.iter().flat_map(|child| named(child, name));
    below.chain((queue.name == name).then_some(queue)).collect()
}
