//! The class path, in the order that Apache's script gives it.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use super::environment::{Environment, PARTS};

/// Each entry that exists, once. One that ends in `*` stands for a folder's jars.
pub(super) fn entries(environment: &Environment) -> Vec<String> {
    let mut entries = Vec::from_iter(environment.get("HADOOP_CONF_DIR").map(str::to_owned));
    for (home, prefix, _) in PARTS {
        let folder = environment.path(home, &format!("{prefix}_DIR"));
        if Path::new(&folder).join("webapps").is_dir() {
            entries.push(folder.clone());
        }
        entries.push(environment.path(home, &format!("{prefix}_LIB_JARS_DIR")) + "/*");
        entries.push(folder + "/*");
    }
    // With a class loader of the program's own, RunJar reads the variable itself.
    if environment.get("HADOOP_USE_CLIENT_CLASSLOADER").is_none() {
        let own = environment.get("HADOOP_CLASSPATH").unwrap_or_default().split(':');
        let at = environment.get("HADOOP_USER_CLASSPATH_FIRST").map_or(entries.len(), |_| 0);
        entries.splice(at..at, own.flat_map(without_pattern));
    }
    let mut seen = BTreeSet::new();
    entries.retain(|entry| {
        let exists = entry == "*" || Path::new(entry.trim_end_matches('*')).exists();
        exists && seen.insert(entry.clone())
    });
    entries
}

/// The jars that an entry's wildcard stands for, as the JVM finds them.
pub(super) fn without_wildcard(entry: &str) -> Vec<String> {
    match entry.strip_suffix('*') {
        Some(folder) => files(folder, |name| name.ends_with(".jar") || name.ends_with(".JAR")),
        None => vec![entry.to_owned()],
    }
}

/// The JVM knows only a bare `*`. In Apache's script the shell expands others, like `lib/*.jar`.
fn without_pattern(entry: &str) -> Vec<String> {
    let (folder, pattern) = entry.split_at(entry.rfind('/').map_or(0, |slash| slash + 1));
    match pattern.split_once('*') {
        Some((start, end)) if pattern != "*" => {
            files(folder, |name| name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)))
        }
        _ => vec![entry.to_owned()],
    }
}

/// `folder` is empty or ends in a slash.
fn files(folder: &str, is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
    let listing = fs::read_dir(Path::new(".").join(folder)).into_iter().flatten().flatten();
    let names = listing.filter_map(|entry| entry.file_name().into_string().ok());
    let paths = names.filter(|name| is_wanted(name)).map(|name| format!("{folder}{name}"));
    BTreeSet::from_iter(paths).into_iter().collect()
}
