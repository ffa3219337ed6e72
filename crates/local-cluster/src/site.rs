//! The settings of a local cluster, and the site files that tell them to clients.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::path::Path;
use std::{fs, thread};

use ironwool_settings::{Address, Site, write_site};

use crate::Error;

/// The ResourceManager's ports: for clients, masters, nodes, administrators and browsers.
const RM_ADDRESSES: [&str; 5] = [
    "yarn.resourcemanager.address",
    "yarn.resourcemanager.scheduler.address",
    "yarn.resourcemanager.resource-tracker.address",
    "yarn.resourcemanager.admin.address",
    "yarn.resourcemanager.webapp.address",
];
const NM_ADDRESSES: [&str; 2] = ["yarn.nodemanager.address", "yarn.nodemanager.webapp.address"];
const OTHER_RESERVED_KEYS: [&str; 7] = [
    "yarn.http.policy",
    "yarn.resourcemanager.hostname",
    "yarn.resourcemanager.bind-host",
    "yarn.nodemanager.hostname",
    "yarn.nodemanager.bind-host",
    "yarn.nodemanager.local-dirs",
    "yarn.nodemanager.log-dirs",
];
/// A number, so that no name is looked up.
const ANY_PORT: &str = "127.0.0.1:0";

const SMALLEST_CONTAINER_MB: u64 = 128;
/// What Apache's node offers on any machine, and so what jobs that are tried on a laptop expect.
const LEAST_CLUSTER_MB: u64 = 8192;
const LEAST_NODE_MB: u64 = 4096;
const LEAST_NODE_VCORES: usize = 8;

const INHERITED_VARIABLES: &str = "JAVA_HOME,HADOOP_HOME,HADOOP_COMMON_HOME,HADOOP_HDFS_HOME,\
    HADOOP_MAPRED_HOME,HADOOP_YARN_HOME,HADOOP_CONF_DIR,CLASSPATH_PREPEND_DISTCACHE,PATH,LANG,TZ";

/// Without this file, Hadoop's commands warn, and then print none of their messages.
const JAVA_LOGGING: &str = "\
log4j.rootLogger=INFO,stderr
log4j.appender.stderr=org.apache.log4j.ConsoleAppender
log4j.appender.stderr.target=System.err
log4j.appender.stderr.layout=org.apache.log4j.PatternLayout
log4j.appender.stderr.layout.ConversionPattern=%d{ISO8601} %p %c{2}: %m%n
";

#[derive(Debug)]
pub(crate) struct Properties(BTreeMap<String, String>);

impl Properties {
    /// Defaults for this machine with the caller's settings over them, and ports still to choose.
    pub(crate) fn new(
        folder: &Path,
        nodes: usize,
        stated: BTreeMap<String, String>,
    ) -> Result<Self, Error> {
        let addresses = || RM_ADDRESSES.into_iter().chain(NM_ADDRESSES);
        let mut reserved = addresses().chain(OTHER_RESERVED_KEYS);
        if let Some(key) = reserved.find(|key| stated.contains_key(*key)) {
            return Err(Error::ReservedKey(key.to_owned()));
        }
        let threads = thread::available_parallelism().map_or(1, NonZero::get);
        let defaults = [
            ("hadoop.tmp.dir", &*folder.join("tmp").display().to_string()),
            // Few users own a cgroup, and the others would be warned at every run.
            ("ironwool.nodemanager.cgroups", "off"),
            ("ironwool.own-user-only", "true"),
            ("mapreduce.framework.name", "yarn"),
            ("mapreduce.shuffle.port", "0"),
            ("yarn.nodemanager.aux-services", "mapreduce_shuffle"),
            ("yarn.nodemanager.env-whitelist", INHERITED_VARIABLES),
            ("yarn.nodemanager.recovery.enabled", "false"),
            ("yarn.nodemanager.resource.cpu-vcores", &threads.max(LEAST_NODE_VCORES).to_string()),
            ("yarn.nodemanager.resource.memory-mb", &node_mb(machine_mb(), nodes).to_string()),
            ("yarn.resourcemanager.recovery.enabled", "false"),
            ("yarn.scheduler.capacity.maximum-am-resource-percent", "1"),
            ("yarn.scheduler.maximum-allocation-mb", "${yarn.nodemanager.resource.memory-mb}"),
            ("yarn.scheduler.maximum-allocation-vcores", "${yarn.nodemanager.resource.cpu-vcores}"),
            ("yarn.scheduler.minimum-allocation-mb", &SMALLEST_CONTAINER_MB.to_string()),
        ]
        .map(|(key, value)| (key.to_owned(), value.to_owned()));
        let ports = addresses().map(|key| (key.to_owned(), ANY_PORT.to_owned()));
        Ok(Self(defaults.into_iter().chain(ports).chain(stated).collect()))
    }

    /// Takes the real addresses, in the order of [`RM_ADDRESSES`].
    pub(crate) fn set_addresses(&mut self, addresses: [&Address; 5]) {
        let keys = RM_ADDRESSES.map(str::to_owned);
        self.0.extend(keys.into_iter().zip(addresses.map(Address::to_string)));
    }

    pub(crate) fn site(&self) -> Site {
        self.0.iter().fold(Site::empty(), |site, (key, value)| site.with(key, value))
    }

    pub(crate) fn write(&self, folder: &Path) -> Result<(), Error> {
        let written = fs::create_dir(folder)
            .and_then(|()| fs::write(folder.join("log4j.properties"), JAVA_LOGGING));
        written.map_err(|cause| Error::Folder { action: "write", path: folder.into(), cause })?;
        let mut files = BTreeMap::<_, Vec<_>>::new();
        for (key, value) in &self.0 {
            files.entry(file_of(key)).or_default().push((key, value));
        }
        for (name, properties) in files {
            write_site(&folder.join(name), properties).map_err(Error::settings)?;
        }
        Ok(())
    }
}

/// Java clients read a key only from its own file.
fn file_of(key: &str) -> &'static str {
    const FILES: [(&str, &str); 5] = [
        ("yarn.scheduler.capacity.", "capacity-scheduler.xml"),
        ("yarn.app.mapreduce.", "mapred-site.xml"),
        ("mapreduce.", "mapred-site.xml"),
        ("yarn.", "yarn-site.xml"),
        ("dfs.", "hdfs-site.xml"),
    ];
    let found = FILES.into_iter().find(|(prefix, _)| key.starts_with(prefix));
    found.map_or("core-site.xml", |(_, file)| file)
}

fn machine_mb() -> u64 {
    let system = rustix::system::sysinfo();
    let bytes = u128::from(system.totalram) * u128::from(system.mem_unit);
    u64::try_from(bytes >> 20).unwrap_or(u64::MAX)
}

fn node_mb(machine_mb: u64, nodes: usize) -> u64 {
    let share = (machine_mb.max(LEAST_CLUSTER_MB) / nodes as u64).max(LEAST_NODE_MB);
    share - share % SMALLEST_CONTAINER_MB
}

#[cfg(test)]
mod tests {
    use ironwool_settings::{NmSettings, RmSettings};

    use super::*;

    fn properties(stated: &[(&str, &str)]) -> Result<Properties, Error> {
        let stated = stated.iter().map(|&(key, value)| (key.to_owned(), value.to_owned()));
        Properties::new(Path::new("/private"), 1, stated.collect())
    }

    #[test]
    fn nodes_share_the_machine_and_a_small_one_still_runs_common_jobs() {
        assert_eq!([node_mb(32_000, 1), node_mb(32_000, 3)], [32_000, 10_624]);
        assert_eq!([node_mb(2000, 1), node_mb(2000, 5)], [8192, 4096]);
    }

    #[test]
    fn the_largest_container_follows_a_stated_node_size() {
        let site = properties(&[("yarn.nodemanager.resource.memory-mb", "2048")]).unwrap().site();
        let (rm, nm) =
            (RmSettings::from_site(&site).unwrap(), NmSettings::from_site(&site).unwrap());
        assert_eq!(nm.capacity.memory_mb, 2048);
        assert_eq!(rm.scheduling.maximum_allocation, nm.capacity);
        assert_eq!((rm.findings, nm.findings), (vec![], vec![]));
    }

    #[test]
    fn a_setting_that_would_take_the_cluster_off_loopback_is_refused() {
        let error = properties(&[("yarn.nodemanager.bind-host", "0.0.0.0")]).unwrap_err();
        assert!(error.to_string().starts_with("yarn.nodemanager.bind-host cannot be set"));
    }
}
