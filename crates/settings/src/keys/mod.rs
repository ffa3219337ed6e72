//! The table of keys, one file to an area. A name may hold one `<placeholder>`, for a queue, a
//! resource type or the like; its default may repeat it, or say `<parent>` for a queue's parent.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use ironwool_hadoop_conf::{Error, Value};

use crate::kinds::{AccessList, Flag, Kind, Text, Written};

/// Declares a constant for each key, and `ROWS` with all of them. The rows do not mention the
/// constants, so the compiler reports a key that nothing reads. A key that is read only through a
/// pattern, or through the default of another, has `_` for a name.
macro_rules! keys {
    ($(
        #[doc = $first_line:literal] $(#[doc = $line:literal])*
        const $constant:tt: $type:ty = $kind:expr, $name:literal $(=> $default:expr)?;
    )+) => {
        $(
            #[doc = $first_line] $(#[doc = $line])*
            pub(crate) const $constant: super::Key<$type> = super::Key {
                pattern: $name,
                name: std::borrow::Cow::Borrowed($name),
                kind: $kind,
            };
        )+
        pub(super) const ROWS: &[super::Row] = &[$(
            super::Row {
                name: $name,
                kind: { const KIND: $type = $kind; &KIND },
                default: keys!(@default $($default)?),
                #[cfg(test)]
                meaning: concat!($first_line $(, $line)*),
            },
        )+];
    };
    (@default) => { None };
    (@default $default:expr) => { Some($default) };
}

pub(crate) mod access;
pub(crate) mod addresses;
pub(crate) mod capacity;
pub(crate) mod client;
pub(crate) mod failover;
pub(crate) mod fair;
pub(crate) mod health;
pub(crate) mod http;
pub(crate) mod kerberos;
pub(crate) mod limits;
pub(crate) mod logs;
pub(crate) mod monitoring;
pub(crate) mod nodemanager;
pub(crate) mod operations;
pub(crate) mod placement;
pub(crate) mod preemption;
pub(crate) mod recovery;
pub(crate) mod reservations;
pub(crate) mod resourcemanager;
pub(crate) mod rpc;
pub(crate) mod scheduler;
pub(crate) mod services;
pub(crate) mod staging;
pub(crate) mod tls;
pub(crate) mod tokens;
pub(crate) mod unhonoured;
pub(crate) mod users;

/// The rows of each area, under its heading in the reference page.
pub(crate) const AREAS: &[(&str, &[Row])] = &[
    ("Addresses", addresses::ROWS),
    ("ResourceManager", resourcemanager::ROWS),
    ("Lists and sizes of nodes", operations::ROWS),
    ("Recovery", recovery::ROWS),
    ("Failover", failover::ROWS),
    ("Scheduler", scheduler::ROWS),
    ("Capacity scheduler", capacity::ROWS),
    ("Fair scheduler", fair::ROWS),
    ("Placement", placement::ROWS),
    ("Preemption and waiting", preemption::ROWS),
    ("Reservations", reservations::ROWS),
    ("NodeManager", nodemanager::ROWS),
    ("Limits and GPUs", limits::ROWS),
    ("Users", users::ROWS),
    ("Disks and health", health::ROWS),
    ("Auxiliary services", services::ROWS),
    ("Log aggregation", logs::ROWS),
    ("Clients", client::ROWS),
    ("Staging", staging::ROWS),
    ("Access", access::ROWS),
    ("Kerberos", kerberos::ROWS),
    ("Monitoring", monitoring::ROWS),
    ("Web servers", http::ROWS),
    ("TLS and passwords", tls::ROWS),
    ("Tokens and the timeline server", tokens::ROWS),
    ("Connections", rpc::ROWS),
];

/// Old names that Hadoop still reads, each with the current one.
pub(crate) const DEPRECATED: &[(&str, &str)] = &[
    ("dfs.df.interval", "fs.df.interval"),
    ("dfs.nfs.exports.allowed.hosts", "nfs.exports.allowed.hosts"),
    ("dfs.umaskmode", "fs.permissions.umask-mode"),
    ("fs.default.name", "fs.defaultFS"),
    ("hadoop.configured.node.mapping", "net.topology.configured.node.mapping"),
    ("hadoop.native.lib", "io.native.lib.available"),
    ("topology.node.switch.mapping.impl", "net.topology.node.switch.mapping.impl"),
    ("topology.script.file.name", "net.topology.script.file.name"),
    ("topology.script.number.args", "net.topology.script.number.args"),
    ("yarn.client.max-nodemanagers-proxies", "yarn.client.max-cached-nodemanagers-proxies"),
    ("yarn.resourcemanager.display.per-user-apps", "yarn.webapp.filter-entity-list-by-user"),
    (
        "yarn.resourcemanager.system-metrics-publisher.enabled",
        "yarn.system-metrics-publisher.enabled",
    ),
    ("yarn.resourcemanager.zk-acl", "hadoop.zk.acl"),
    ("yarn.resourcemanager.zk-address", "hadoop.zk.address"),
    ("yarn.resourcemanager.zk-auth", "hadoop.zk.auth"),
    ("yarn.resourcemanager.zk-num-retries", "hadoop.zk.num-retries"),
    ("yarn.resourcemanager.zk-retry-interval-ms", "hadoop.zk.retry-interval-ms"),
    ("yarn.resourcemanager.zk-timeout-ms", "hadoop.zk.timeout-ms"),
];

/// A key as code reads it.
pub(crate) struct Key<K> {
    /// The name as declared.
    pub(crate) pattern: &'static str,
    pub(crate) name: Cow<'static, str>,
    pub(crate) kind: K,
}

impl<K> Key<K> {
    /// This key with its placeholder filled in.
    pub(crate) fn of(&self, instance: &str) -> Self
    where
        K: Copy,
    {
        let name = match placeholder(self.pattern) {
            Some((before, _, after)) => format!("{before}{instance}{after}").into(),
            None => self.name.clone(),
        };
        Self { pattern: self.pattern, name, kind: self.kind }
    }
}

/// A key as the table lists it.
pub(crate) struct Row {
    pub(crate) name: &'static str,
    pub(crate) kind: &'static dyn AnyKind,
    pub(crate) default: Option<&'static str>,
    #[cfg(test)]
    pub(crate) meaning: &'static str,
}

/// A [`Kind`], whatever it reads into.
pub(crate) trait AnyKind: Sync {
    fn blank_is_a_value(&self) -> bool;
    fn checked_spelling(&self, value: &Value) -> Result<String, Error>;
    #[cfg(test)]
    fn description(&self) -> String;
}

impl<K: Kind> AnyKind for K {
    fn blank_is_a_value(&self) -> bool {
        K::BLANK_IS_A_VALUE
    }

    fn checked_spelling(&self, value: &Value) -> Result<String, Error> {
        self.parse(value).map(|_| self.spell(value))
    }

    #[cfg(test)]
    fn description(&self) -> String {
        self.describe()
    }
}

pub(crate) fn rows() -> impl Iterator<Item = &'static Row> {
    AREAS.iter().flat_map(|(_, rows)| *rows)
}

/// The row of a key: the one with its very name, else a pattern that it fits.
pub(crate) fn find(key: &str) -> Option<&'static Row> {
    static BY_NAME: LazyLock<BTreeMap<&str, &Row>> =
        LazyLock::new(|| rows().map(|row| (row.name, row)).collect());
    static PATTERNS: LazyLock<Vec<&Row>> =
        LazyLock::new(|| rows().filter(|row| placeholder(row.name).is_some()).collect());
    let fitting = || PATTERNS.iter().find(|row| instance(row.name, key).is_some());
    BY_NAME.get(key).or_else(fitting).copied()
}

/// The kind of any key. Of one that we do not know, only an ACL keeps its spaces.
pub(crate) fn kind_of(key: &str) -> &'static dyn AnyKind {
    let names_acl = || key.split(['.', '_', '-']).any(|word| matches!(word, "acl" | "acls"));
    match (unhonoured::find(key), find(key)) {
        (Some(gap), _) if gap.is_flag() => &Flag,
        (None, Some(row)) => row.kind,
        _ if names_acl() => &AccessList,
        (Some(_), _) => &Text,
        (None, None) => &Written("text"),
    }
}

/// Every default that other values can refer to.
pub(crate) fn defaults() -> impl Iterator<Item = (&'static str, &'static str)> {
    let honoured = rows().filter_map(|row| Some((row.name, row.default?)));
    honoured.filter(|(name, _)| placeholder(name).is_none())
}

/// The default of a key, before expansion.
pub(crate) fn default_of(key: &str) -> Option<String> {
    let row = find(key)?;
    let default = row.default?;
    let (Some((_, placeholder, _)), Some(instance)) =
        (placeholder(row.name), instance(row.name, key))
    else {
        return Some(default.to_owned());
    };
    match default.contains("<parent>") {
        true => Some(default.replace("<parent>", instance.rsplit_once('.')?.0)),
        false => Some(default.replace(placeholder, instance)),
    }
}

/// What stands for the pattern's placeholder in a key that fits it.
pub(crate) fn instance<'a>(pattern: &str, key: &'a str) -> Option<&'a str> {
    let (before, placeholder, after) = placeholder(pattern)?;
    let instance = key.strip_prefix(before)?.strip_suffix(after)?;
    let is_queue_path = instance == "root" || instance.starts_with("root.");
    (!instance.is_empty() && (placeholder != "<queue>" || is_queue_path)).then_some(instance)
}

/// A pattern's text before its placeholder, the placeholder, and the text after it. Two of them,
/// with what lies between, count as one.
fn placeholder(pattern: &str) -> Option<(&str, &str, &str)> {
    let (before, rest) = pattern.split_at(pattern.find('<')?);
    let (placeholder, after) = rest.split_at(rest.rfind('>')? + 1);
    Some((before, placeholder, after))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::Site;

    #[test]
    fn no_key_is_declared_twice() {
        let gaps = unhonoured::REFUSED.iter().chain(unhonoured::IGNORED).map(|gap| gap.pattern);
        let mut seen = BTreeSet::new();
        for name in rows().map(|row| row.name).chain(gaps) {
            assert!(seen.insert(name), "{name}");
        }
        assert!(rows().all(|row| unhonoured::find(row.name).is_none()));
    }

    #[test]
    fn every_default_is_a_value_of_its_keys_type() {
        let site = Site::empty().with("yarn.resourcemanager.hostname.rm1", "one");
        for row in rows().filter(|row| row.default.is_some()) {
            let key = row.name.replace("<queue>", "root.a").replace("<id>", "rm1");
            assert!(site.effective(&key).unwrap().is_some(), "{key}");
        }
    }
}
