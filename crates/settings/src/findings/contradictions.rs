//! Keys that are each in order, and do not go together. A key that cannot be read is passed over
//! here, since whoever needs it reports that.

use std::fs;

use ironwool_hadoop_conf::Value;

use super::Finding;
use crate::address::{is_loopback, stated_rm_hosts};
use crate::keys::{addresses, client, nodemanager, scheduler};
use crate::{Address, Site};

const MASTER_MB: &str = "yarn.app.mapreduce.am.resource.mb";
/// What MapReduce asks for its master unless it is told otherwise.
const DEFAULT_MASTER_MB: i64 = 1536;
/// For each of MapReduce's containers: what it is, and the keys of its memory, cores and JVM.
const CONTAINERS: [(&str, &str, &str, &str); 3] = [
    (
        "master",
        MASTER_MB,
        "yarn.app.mapreduce.am.resource.cpu-vcores",
        "yarn.app.mapreduce.am.command-opts",
    ),
    ("map", "mapreduce.map.memory.mb", "mapreduce.map.cpu.vcores", "mapreduce.map.java.opts"),
    (
        "reducer",
        "mapreduce.reduce.memory.mb",
        "mapreduce.reduce.cpu.vcores",
        "mapreduce.reduce.java.opts",
    ),
];

pub(super) fn find(site: &Site) -> Vec<Finding> {
    let mut found = Vec::from_iter(missing_resource_manager(site));
    let of_memory = [scheduler::MAXIMUM_MEMORY.pattern, nodemanager::MEMORY.pattern];
    let of_cores = [scheduler::MAXIMUM_VCORES.pattern, nodemanager::VCORES.pattern];
    found.extend(node_below_minimum(site, of_memory[1], scheduler::MINIMUM_MEMORY.pattern));
    found.extend(node_below_minimum(site, of_cores[1], scheduler::MINIMUM_VCORES.pattern));
    found.extend(default_master_too_large(site, of_memory));
    for (what, memory, cores, options) in CONTAINERS {
        found.extend(too_large(site, what, memory, of_memory));
        found.extend(too_large(site, what, cores, of_cores));
        found.extend(heap_too_large(site, memory, options));
    }
    found
}

fn stated(site: &Site, key: &str) -> Option<Value> {
    site.stated_value(key, false).ok()?
}

/// A key's value, stated or default, if that is an amount. A node's -1 is none.
fn amount(site: &Site, key: &str) -> Option<(i64, Value)> {
    let value = site.effective(key).ok()??;
    Some((value.integer().ok().filter(|amount| *amount > 0)?, value))
}

fn node_below_minimum(site: &Site, of_node: &str, of_minimum: &str) -> Option<Finding> {
    let ((offered, value), (minimum, _)) = (amount(site, of_node)?, amount(site, of_minimum)?);
    (offered < minimum)
        .then(|| value.error(format!("{offered} holds no container: {of_minimum} is {minimum}")))
}

fn too_large(site: &Site, what: &str, key: &str, bounds: [&str; 2]) -> Option<Finding> {
    let (asked, value) = amount(site, key)?;
    let (bound, (most, _)) = exceeded(site, asked, bounds)?;
    Some(value.error(format!("a {what} of {asked} fits no node: {bound} is {most}")))
}

fn default_master_too_large(site: &Site, bounds: [&str; 2]) -> Option<Finding> {
    stated(site, "mapreduce.framework.name").filter(|name| name.trimmed() == "yarn")?;
    let (_, (most, value)) = exceeded(site, DEFAULT_MASTER_MB, bounds)?;
    stated(site, MASTER_MB).is_none().then(|| {
        value.error(format!(
            "{most} is too little for MapReduce's master, which asks for {DEFAULT_MASTER_MB} unless \
             {MASTER_MB} says otherwise"
        ))
    })
}

fn exceeded<'a>(site: &Site, asked: i64, bounds: [&'a str; 2]) -> Option<(&'a str, (i64, Value))> {
    let mut known = bounds.into_iter().filter_map(|key| Some((key, amount(site, key)?)));
    known.find(|(_, (most, _))| asked > *most)
}

fn heap_too_large(site: &Site, of_memory: &str, of_options: &str) -> Option<Finding> {
    let ((memory_mb, _), options) = (amount(site, of_memory)?, stated(site, of_options)?);
    let heap =
        options.text().split_whitespace().filter_map(|it| it.strip_prefix("-Xmx")).next_back()?;
    let heap_mb = options.with_text(heap).size_bytes().ok()? >> 20;
    // A request is rounded up, so a small container gets more than it asks for.
    let minimum_mb = amount(site, scheduler::MINIMUM_MEMORY.pattern)?.0;
    (heap_mb > memory_mb.unsigned_abs().next_multiple_of(minimum_mb.unsigned_abs())).then(|| {
        options
            .error(format!("a heap of {heap} outgrows its container: {of_memory} is {memory_mb}"))
    })
}

/// One machine needs no address. So this takes a sign that the site has more.
fn missing_resource_manager(site: &Site) -> Option<Finding> {
    if !stated_rm_hosts(site).is_empty() {
        return None;
    }
    let message = format!(
        "this names another machine, but {} is not set: every daemon and client takes its own \
         machine for the ResourceManager's",
        addresses::RM_HOSTNAME.name
    );
    let is_remote = |host: &str| !is_loopback(host) && host != "0.0.0.0";
    let is_for_yarn = site.stated_keys().any(|(key, _)| key.starts_with("yarn.nodemanager."));
    let names_remote_hdfs = |value: &Value| {
        let authority = value.trimmed().strip_prefix("hdfs://").and_then(|it| it.split('/').next());
        let host = authority.map(|it| it.rsplit_once(':').map_or(it, |(host, _)| host));
        is_for_yarn && host.is_some_and(|host| !host.is_empty() && is_remote(host))
    };
    let web = site.stated(&addresses::RM_WEB).ok().flatten();
    let sign = match web {
        Some(Address { host, .. }) if is_remote(&host) => stated(site, addresses::RM_WEB.pattern),
        _ => stated(site, client::FILE_SYSTEM.pattern).filter(names_remote_hdfs),
    };
    sign.map(|value| value.error(&message)).or_else(|| {
        let list = site.folder()?.join("workers");
        let text = fs::read_to_string(&list).ok()?;
        let mut hosts = text.lines().map(|line| line.split('#').next().unwrap_or_default().trim());
        let index = hosts.position(|host| !host.is_empty() && is_remote(host))?;
        Some(Finding::new(crate::Origin::line(&list, index + 1), message))
    })
}
