//! The variables of a job's master, its class path above all.

use std::collections::BTreeMap;

use ironwool_settings::ClientSettings;
use regex_lite::{Captures, Regex};

use super::cache::FRAMEWORK;
use crate::conf::{CACHE_ARCHIVES, CACHE_FILES, CLASSPATH_ARCHIVES, CLASSPATH_FILES};
use crate::files::{Files, name_of};
use crate::{Error, JobConf, Result};

const CLASSPATH: &str = "mapreduce.application.classpath";
const DEFAULT_CLASSPATH: &str = "$HADOOP_MAPRED_HOME/share/hadoop/mapreduce/*,\
    $HADOOP_MAPRED_HOME/share/hadoop/mapreduce/lib/*";
const NATIVE_LIBRARIES: &str = "LD_LIBRARY_PATH={{HADOOP_COMMON_HOME}}/lib/native";
const NAME_PATTERN: &str = "[A-Za-z_][A-Za-z0-9_]*";

type Variables = BTreeMap<String, String>;

pub(super) fn of_master(conf: &JobConf, files: &Files) -> Result<Variables> {
    let mut variables = Variables::new();
    let own_loader = conf.flag("mapreduce.job.classloader", false)?;
    let of_job = if own_loader { "APP_CLASSPATH" } else { "CLASSPATH" };
    let mut parts =
        [("CLASSPATH", hadoop_classpath(conf, files)?), (of_job, job_classpath(conf, files)?)];
    if conf.flag("mapreduce.job.user.classpath.first", false)? {
        parts.reverse();
    }
    append(&mut variables, of_job, "$PWD");
    for (name, entries) in parts {
        entries.iter().for_each(|entry| append(&mut variables, name, entry));
    }
    variables.insert("SHELL".to_owned(), conf.text_or("mapreduce.admin.user.shell", "/bin/bash")?);
    append(&mut variables, "LD_LIBRARY_PATH", "$PWD");
    add_stated(&mut variables, conf, "yarn.app.mapreduce.am.admin.user.env", NATIVE_LIBRARIES)?;
    add_stated(&mut variables, conf, "yarn.app.mapreduce.am.env", "")?;
    Ok(variables)
}

/// A variable that is set twice becomes a path of both values.
fn append(variables: &mut Variables, name: &str, value: &str) {
    let joined =
        variables.get(name).map_or_else(|| value.to_owned(), |old| format!("{old}:{value}"));
    variables.insert(name.to_owned(), joined);
}

/// A job that brings its own Hadoop as an archive gets none of the node's jars.
fn hadoop_classpath(conf: &JobConf, files: &Files) -> Result<Vec<String>> {
    let list = conf.text_or(CLASSPATH, DEFAULT_CLASSPATH)?;
    let own = list.split(',').map(|entry| entry.trim().to_owned());
    let Some(framework) = conf.text(FRAMEWORK)? else {
        let of_yarn = ClientSettings::from_site(conf.site())?.application_classpath;
        return Ok(of_yarn.into_iter().chain(own).collect());
    };
    let (url, link) = files.locate_uri(&framework)?;
    let link = link.as_deref().unwrap_or(name_of(&url.path));
    if !list.contains(link) {
        return Err(Error::Invalid(format!(
            "{FRAMEWORK} is linked as {link}, which {CLASSPATH} never names"
        )));
    }
    Ok(own.collect())
}

fn job_classpath(conf: &JobConf, files: &Files) -> Result<Vec<String>> {
    let mut entries =
        Vec::from(["job.jar/*", "job.jar/classes/", "job.jar/lib/*", "$PWD/*"].map(str::to_owned));
    for (paths, cached) in [(CLASSPATH_FILES, CACHE_FILES), (CLASSPATH_ARCHIVES, CACHE_ARCHIVES)] {
        let links = conf.list(cached)?.into_iter().map(|uri| files.locate_uri(&uri));
        let links = links.collect::<Result<BTreeMap<_, _>>>()?;
        for path in conf.list(paths)? {
            let url = files.locate(&path)?;
            let link = links.get(&url).and_then(Option::as_deref).unwrap_or(name_of(&url.path));
            if !link.to_lowercase().ends_with(".jar") {
                entries.push(format!("$PWD/{link}"));
            }
        }
    }
    Ok(entries)
}

/// `KEY` holds `A=1,B=2`, and `KEY.C` holds the value of `C`, which may have commas. As in Apache's
/// client, `$NAME` is replaced here, and `{{NAME}}` on the node.
fn add_stated(variables: &mut Variables, conf: &JobConf, key: &str, default: &str) -> Result<()> {
    let pattern = |text: String| Regex::new(&text).expect("a fixed pattern is valid");
    let (assignment, reference) =
        (pattern(format!("(?s)^({NAME_PATTERN})=(.*)")), pattern(format!(r"\$({NAME_PATTERN})")));
    let mut stated = Variables::new();
    for item in conf.text_or(key, default)?.split(',') {
        if let Some(found) = assignment.captures(item.trim_start()) {
            append(&mut stated, &found[1], &found[2]);
        }
    }
    let single = conf.with_prefix(&format!("{key}."))?;
    stated.extend(single.into_iter().map(|(name, value)| (name, value.text().to_owned())));
    for (name, value) in stated {
        let value = reference.replace_all(&value, |found: &Captures<'_>| {
            variables
                .get(&found[1])
                .cloned()
                .or_else(|| std::env::var(&found[1]).ok())
                .unwrap_or_default()
        });
        append(variables, &name, &value);
    }
    Ok(())
}
