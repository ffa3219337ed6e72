//! The capacity scheduler's settings as keys and values, and the changes that an administrator makes
//! to them while the cluster runs.

use std::collections::BTreeMap;

/// What all keys of the capacity scheduler begin with.
pub const CAPACITY_PREFIX: &str = "yarn.scheduler.capacity.";
const MAX_SETTINGS_BYTES: usize = 4 << 20;

/// New values by their keys. An empty value removes its key.
pub type KeyChanges = BTreeMap<String, String>;

/// One change, which is made whole or not at all. Queues are named by their paths.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct QueueChanges {
    /// These go first, with all their keys.
    pub removed: Vec<String>,
    /// These come next, each with its keys, such as `capacity`.
    pub added: Vec<(String, KeyChanges)>,
    /// Then these get new values.
    pub updated: Vec<(String, KeyChanges)>,
    /// And last, keys by their full names.
    pub global: KeyChanges,
}

/// What stands in for `capacity-scheduler.xml`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct QueueSettings {
    /// It is 1 for the file's own settings, and each change adds one.
    pub version: u64,
    /// By their full keys, as they were written.
    pub values: BTreeMap<String, String>,
}

impl QueueChanges {
    /// The paths of all the queues that it names.
    pub fn queues(&self) -> impl Iterator<Item = &String> {
        self.removed.iter().chain(self.added.iter().chain(&self.updated).map(|(path, _)| path))
    }
}

impl QueueSettings {
    /// The next version. Whether its values make sense is not judged here.
    pub fn changed(&self, changes: &QueueChanges) -> Result<Self, String> {
        let mut next = Self { version: self.version.saturating_add(1), ..self.clone() };
        if let Some(path) = changes.queues().find(|path| !is_path(path)) {
            return Err(format!("{path:?} is not the path of a queue, such as root.default"));
        }
        changes.removed.iter().try_for_each(|path| next.remove(path))?;
        for (path, keys) in &changes.added {
            next.add(path)?;
            next.set(&key_of(path, ""), keys)?;
        }
        for (path, keys) in &changes.updated {
            next.set(&key_of(path, ""), keys)?;
        }
        next.set("", &changes.global)?;
        // An empty list would be read as no list, which gives the queue `default`.
        if next.children("root").is_empty() {
            return Err("root needs at least one child".to_owned());
        }
        let size: usize = next.values.iter().map(|(key, value)| key.len() + value.len()).sum();
        if size > MAX_SETTINGS_BYTES {
            return Err(format!("the settings would take more than {MAX_SETTINGS_BYTES} bytes"));
        }
        Ok(next)
    }

    fn remove(&mut self, path: &str) -> Result<(), String> {
        let (parent, name) = path.rsplit_once('.').ok_or("root cannot be removed")?;
        let mut siblings = self.children(parent);
        let at = siblings.iter().position(|sibling| sibling == name);
        siblings.remove(at.ok_or_else(|| format!("there is no queue {path} to remove"))?);
        self.set_children(parent, &siblings);
        let own = key_of(path, "");
        self.values.retain(|key, _| !key.starts_with(&own));
        Ok(())
    }

    fn add(&mut self, path: &str) -> Result<(), String> {
        let exists = || format!("the queue {path} exists already");
        let (parent, name) = path.rsplit_once('.').ok_or_else(exists)?;
        let mut siblings = self.children(parent);
        if siblings.iter().any(|sibling| sibling == name) {
            return Err(exists());
        } else if let Some((above, own)) = parent.rsplit_once('.')
            && !self.children(above).iter().any(|child| child == own)
        {
            return Err(format!("there is no queue {parent} to add {name} to"));
        }
        siblings.push(name.to_owned());
        self.set_children(parent, &siblings);
        Ok(())
    }

    fn children(&self, parent: &str) -> Vec<String> {
        let unstated = if parent == "root" { "default" } else { "" };
        let list = self.values.get(&key_of(parent, "queues")).map_or(unstated, String::as_str);
        list.split(',').map(str::trim).filter(|name| !name.is_empty()).map(Into::into).collect()
    }

    fn set_children(&mut self, parent: &str, names: &[String]) {
        // Leaves and parents are ordered by different policies.
        if names.is_empty() != self.children(parent).is_empty() {
            self.values.remove(&key_of(parent, "ordering-policy"));
        }
        self.values.insert(key_of(parent, "queues"), names.join(","));
    }

    fn set(&mut self, prefix: &str, changes: &KeyChanges) -> Result<(), String> {
        for (key, value) in changes {
            let key = format!("{prefix}{}", key.trim());
            if !key.starts_with(CAPACITY_PREFIX) || key.contains(char::is_control) {
                return Err(format!("{key:?} is no key of the capacity scheduler"));
            } else if value.contains("${") {
                // An error would show what the reference stands for, which may be a secret.
                return Err(format!("the value of {key} may not refer to other keys"));
            }
            match value.is_empty() {
                true => self.values.remove(&key),
                false => self.values.insert(key, value.clone()),
            };
        }
        Ok(())
    }
}

fn key_of(path: &str, key: &str) -> String {
    format!("{CAPACITY_PREFIX}{path}.{key}")
}

fn is_path(path: &str) -> bool {
    let is_odd = |it: char| it.is_whitespace() || it.is_control() || ",$".contains(it);
    let mut names = path.split('.');
    names.next() == Some("root") && names.all(|name| !name.is_empty() && !name.contains(is_odd))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keys(prefix: &str, pairs: &[(&str, &str)]) -> KeyChanges {
        pairs.iter().map(|(key, value)| (format!("{prefix}{key}"), (*value).into())).collect()
    }

    fn settings(version: u64, pairs: &[(&str, &str)]) -> QueueSettings {
        QueueSettings { version, values: keys(CAPACITY_PREFIX, pairs) }
    }

    #[test]
    fn queues_are_removed_then_added_then_updated() {
        let before = settings(
            1,
            &[
                ("root.queues", "a, ab"),
                ("root.a.queues", "x"),
                ("root.a.x.capacity", "100"),
                ("root.ab.ordering-policy", "fair"),
                ("root.ab.state", "STOPPED"),
            ],
        );
        let changes = QueueChanges {
            removed: vec!["root.a".into()],
            added: vec![("root.ab.y".into(), keys("", &[("capacity", "1")]))],
            updated: vec![
                (
                    "root.ab.y".into(),
                    keys("", &[("capacity", "100"), ("acl_submit_applications", " ")]),
                ),
                ("root.ab".into(), keys("", &[("state", "")])),
            ],
            global: keys(CAPACITY_PREFIX, &[("maximum-applications", "5")]),
        };
        let after = settings(
            2,
            &[
                ("root.queues", "ab"),
                ("root.ab.queues", "y"),
                ("root.ab.y.capacity", "100"),
                ("root.ab.y.acl_submit_applications", " "),
                ("maximum-applications", "5"),
            ],
        );
        assert_eq!(before.changed(&changes), Ok(after));
    }

    #[test]
    fn a_change_that_reaches_beyond_the_queues_is_refused() {
        let none = QueueChanges::default;
        let add =
            |path: &str| QueueChanges { added: vec![(path.into(), KeyChanges::new())], ..none() };
        let remove = |path: &str| QueueChanges { removed: vec![path.into()], ..none() };
        let set = |key, value| QueueChanges { global: keys("", &[(key, value)]), ..none() };
        let huge = "x".repeat(MAX_SETTINGS_BYTES);
        for (changes, cause) in [
            (add("root.default"), "exists already"),
            (add("root.absent.x"), "no queue root.absent"),
            (add("root.a,b"), "not the path"),
            (add("user.bob"), "not the path"),
            (remove("root"), "cannot be removed"),
            (remove("root.default"), "at least one child"),
            (remove("root.absent"), "no queue root.absent"),
            (set("yarn.admin.acl", "*"), "no key of the capacity scheduler"),
            (set("yarn.scheduler.capacity.a", "${hadoop.zk.auth}"), "may not refer"),
            (set("yarn.scheduler.capacity.a", &huge), "more than"),
        ] {
            let error = QueueSettings::default().changed(&changes).unwrap_err();
            assert!(error.contains(cause), "{error}");
        }
    }
}
