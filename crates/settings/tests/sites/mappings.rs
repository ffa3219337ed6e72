//! The mappings in `capacity-scheduler.xml`.

use ironwool_model::{MappingAction, MappingFallback, MappingMatch, MappingRule, QueueMapping};
use ironwool_settings::RmSettings;

use crate::{Folder, assert_mentions};

/// The keys of `more` lack their prefix. The first is on line 8.
fn rules(folder: &Folder, more: &str) -> Result<Vec<MappingRule>, String> {
    let tree = "root.queues=a,users\nroot.a.capacity=1w\nroot.users.capacity=1w\nroot.a.queues=x\n\
                root.a.x.capacity=100\n";
    let text = format!("{tree}{more}\nroot.users.auto-queue-creation-v2.enabled=true");
    let keys = text.lines().filter_map(|line| line.split_once('='));
    let keys =
        Vec::from_iter(keys.map(|(key, text)| (format!("yarn.scheduler.capacity.{key}"), text)));
    let file = folder.0.path().join("capacity-scheduler.xml");
    ironwool_settings::write_site(&file, keys.iter().map(|(key, text)| (key.as_str(), *text)))
        .unwrap();
    let settings = RmSettings::from_site(&folder.site()).map_err(|error| folder.printed(&error))?;
    let QueueMapping::Mappings { rules, .. } = settings.scheduling.mapping else { panic!() };
    Ok(rules)
}

fn place(
    matches: MappingMatch,
    queue: &str,
    create: bool,
    fallback: MappingFallback,
) -> MappingRule {
    MappingRule { matches, action: MappingAction::Place { queue: queue.into(), create }, fallback }
}

#[test]
fn legacy_mappings_may_name_a_nested_queue_by_its_short_name() {
    let read = rules(&Folder::with(&[]), "queue-mappings=g:ops:x, u:%user:users.%user").unwrap();
    let legacy = |matches, queue| place(matches, queue, true, MappingFallback::Default);
    assert_eq!(
        read,
        [legacy(MappingMatch::Group("ops".into()), "x"), legacy(MappingMatch::All, "users.%user")]
    );
}

#[test]
fn json_rules_may_be_in_a_file_beside_the_site() {
    let folder = Folder::with(&[]);
    folder.write(
        "rules.json",
        r#"{"rules": [{"type": "user", "matches": "*", "policy": "primaryGroupUser",
            "parentQueue": "root.users", "create": false, "fallbackResult": "reject"}]}"#,
    );
    let read = rules(&folder, "mapping-rule-json-file=rules.json\nmapping-rule-format=json");
    let queue = "root.users.%primary_group.%user";
    assert_eq!(read.unwrap(), [place(MappingMatch::All, queue, false, MappingFallback::Reject)]);
}

#[test]
fn a_mapping_that_can_never_work_is_refused_at_its_line() {
    let json =
        |rule| format!("mapping-rule-json={{\"rules\": [{rule}]}}\nmapping-rule-format=json");
    for (more, cause) in [
        ("queue-mappings=u:alice".into(), "of the form u:user:queue"),
        ("queue-mappings=u:alice:b".into(), "u:alice:b: there is no queue b"),
        ("queue-mappings=u:alice:a".into(), "queue a is not a leaf"),
        ("queue-mappings=u:alice:a.y".into(), "queue a has no child y, and makes none"),
        ("queue-mappings=u:alice:x.%user".into(), "queue x has no child %user"),
        (json("{"), "malformed JSON"),
        (json(r#"{"type": "user", "matches": "*"}"#), "rule 1: it lacks \"policy\""),
        (json(r#"{"type": "group", "matches": "*", "policy": "user"}"#), "not all groups"),
        (json("7"), "rule 1: it lacks \"type\""),
    ] {
        let error = rules(&Folder::with(&[]), &more).unwrap_err();
        assert_mentions(error, &["capacity-scheduler.xml:8: ", cause]);
    }
}
