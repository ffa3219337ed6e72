//! The bodies of `scheduler-conf`.

use std::collections::BTreeMap;

use ironwool_model::{KeyChanges, QueueChanges};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Entries, OneOrMany, Text};

/// The capacity scheduler's settings.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ConfInfo {
    #[serde(default, skip_serializing_if = "OneOrMany::is_empty")]
    pub property: OneOrMany<PropertyInfo>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PropertyInfo {
    pub name: String,
    pub value: String,
}

impl From<BTreeMap<String, String>> for ConfInfo {
    fn from(values: BTreeMap<String, String>) -> Self {
        let each = values.into_iter().map(|(name, value)| PropertyInfo { name, value });
        Self { property: OneOrMany(each.collect()) }
    }
}

/// Apache's manual puts such a map into a list, and its client does not. A key without a value is
/// removed.
type Keys = OneOrMany<Entries<String, Option<Text<String>>>>;

/// Queues are removed first, then added, then updated.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "kebab-case")]
pub struct QueueChangesBody {
    remove_queue: OneOrMany<String>,
    add_queue: OneOrMany<QueueKeysBody>,
    update_queue: OneOrMany<QueueKeysBody>,
    global_updates: Keys,
    /// Apache's client repeats the global updates under this name.
    global: Keys,
    /// Apache's client sends it empty. It has a meaning only under federation.
    #[serde(rename = "subClusterId")]
    sub_cluster: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
struct QueueKeysBody {
    queue_name: String,
    #[serde(default)]
    params: Keys,
}

impl From<QueueChangesBody> for QueueChanges {
    fn from(body: QueueChangesBody) -> Self {
        let changes = |keys: Keys| -> KeyChanges {
            let pairs = keys.0.into_iter().flat_map(Entries::pairs);
            pairs.map(|(key, value)| (key, value.unwrap_or_default().0)).collect()
        };
        let queues = |queues: OneOrMany<QueueKeysBody>| {
            queues.0.into_iter().map(|queue| (queue.queue_name, changes(queue.params))).collect()
        };
        Self {
            removed: body.remove_queue.0,
            added: queues(body.add_queue),
            updated: queues(body.update_queue),
            global: changes(body.global).into_iter().chain(changes(body.global_updates)).collect(),
        }
    }
}

impl From<QueueChanges> for QueueChangesBody {
    fn from(changes: QueueChanges) -> Self {
        let keys = |keys: KeyChanges| -> Keys {
            OneOrMany(vec![keys.into_iter().map(|(key, value)| (key, Some(Text(value)))).collect()])
        };
        let queues = |queues: Vec<(String, KeyChanges)>| {
            let body = |(queue_name, params)| QueueKeysBody { queue_name, params: keys(params) };
            OneOrMany(queues.into_iter().map(body).collect())
        };
        Self {
            remove_queue: OneOrMany(changes.removed),
            add_queue: queues(changes.added),
            update_queue: queues(changes.updated),
            global_updates: keys(changes.global),
            global: Keys::default(),
            sub_cluster: Some(String::new()),
        }
    }
}
