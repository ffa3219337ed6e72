//! Which auxiliary services a node runs, and how.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ironwool_hadoop_conf::Error;
use ironwool_model::is_variable_name;

use crate::keys::services as keys;
use crate::{Site, machine};

const SHUFFLE_NAME: &str = "mapreduce_shuffle";
const SHUFFLE_CLASS: &str = "org.apache.hadoop.mapred.ShuffleHandler";
const DEFAULT_CONNECTIONS: usize = 4096;
const MOST_DEFAULT_THREADS: usize = 32;
const MOST_THREADS: usize = 256;

/// The parts of Hadoop under `share/hadoop`, each with the variable that may name another home.
const HADOOP_PARTS: [(&str, &str); 4] = [
    ("common", "HADOOP_COMMON_HOME"),
    ("hdfs", "HADOOP_HDFS_HOME"),
    ("mapreduce", "HADOOP_MAPRED_HOME"),
    ("yarn", "HADOOP_YARN_HOME"),
];

/// A node's auxiliary services.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ServiceSettings {
    /// Ironwool's own shuffle service, if it runs.
    pub shuffle: Option<ShuffleSettings>,
    /// The JVM, if any service needs one.
    pub jvm: Option<JvmSettings>,
}

/// The settings of Ironwool's shuffle service.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ShuffleSettings {
    /// The names that it goes by.
    pub names: Vec<String>,
    /// Its port, or 0 for any.
    pub port: u16,
    /// How many connections may wait to be accepted.
    pub backlog: i32,
    /// How many it serves at once.
    pub max_connections: usize,
    /// How many threads serve them.
    pub threads: usize,
    /// Whether every connection stays open for another request.
    pub keep_alive: bool,
    /// How long it then waits.
    pub keep_alive_timeout: Duration,
    /// How long a reducer may make no progress.
    pub stall_timeout: Duration,
    /// The size of the cache of index files.
    pub index_cache_bytes: usize,
    /// `None` if map outputs travel in the clear.
    pub tls: Option<ironwool_tls::ServerTls>,
}

/// The JVM in which Java services run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JvmSettings {
    /// One or more.
    pub services: Vec<JavaService>,
    /// The `java` program.
    pub program: PathBuf,
    /// Its options.
    pub options: Vec<String>,
    /// The folder of the site files, and Hadoop's jars.
    pub classpath: Vec<String>,
    /// Every key that the site states. There may be secrets among them.
    pub properties: BTreeMap<String, String>,
    /// How long it may take to start its services.
    pub start_timeout: Duration,
    /// How long it may take over any other answer.
    pub answer_timeout: Duration,
    /// How long a container waits for it.
    pub launch_wait: Duration,
}

/// A subclass of Hadoop's `AuxiliaryService`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JavaService {
    /// The name that applications know it by.
    pub name: String,
    /// Its class.
    pub class: String,
    /// The jars that only it sees.
    pub classpath: Option<String>,
    /// What it takes from the JVM's own classpath all the same. Empty for Hadoop's list.
    pub system_classes: Vec<String>,
}

impl ServiceSettings {
    /// The names of all services.
    pub fn names(&self) -> impl Iterator<Item = &String> {
        let java = self.jvm.iter().flat_map(|jvm| &jvm.services).map(|service| &service.name);
        self.shuffle.iter().flat_map(|shuffle| &shuffle.names).chain(java)
    }

    pub(crate) fn read(site: &Site) -> Result<Self, Error> {
        let mut names = site.optional(&keys::NAMES)?.unwrap_or_default();
        names.sort();
        names.dedup();
        let (mut native, mut java) = (Vec::new(), Vec::new());
        for name in names {
            match class_of(site, &name)? {
                class if class == SHUFFLE_CLASS && site.get(&keys::NATIVE_SHUFFLE)? => {
                    native.push(name);
                }
                class => java.push(JavaService::read(site, name, class)?),
            }
        }
        Ok(Self {
            shuffle: (!native.is_empty())
                .then(|| ShuffleSettings::read(site, native))
                .transpose()?,
            jvm: (!java.is_empty()).then(|| JvmSettings::read(site, java)).transpose()?,
        })
    }
}

impl ShuffleSettings {
    fn read(site: &Site, names: Vec<String>) -> Result<Self, Error> {
        Ok(Self {
            tls: site.get(&keys::ENCRYPTED)?.then(|| crate::tls::server(site, true)).transpose()?,
            names,
            port: site.get(&keys::SHUFFLE_PORT)?,
            backlog: site.get(&keys::BACKLOG)?,
            max_connections: match site.get(&keys::MAX_CONNECTIONS)? {
                0 => DEFAULT_CONNECTIONS,
                stated => stated,
            },
            threads: match site.get(&keys::THREADS)? {
                0 => (2 * machine::threads()).min(MOST_DEFAULT_THREADS),
                stated => stated.min(MOST_THREADS),
            },
            keep_alive: site.get(&keys::KEEP_ALIVE)?,
            keep_alive_timeout: site.get(&keys::KEEP_ALIVE_TIMEOUT)?,
            stall_timeout: site.get(&keys::STALL_TIMEOUT)?,
            index_cache_bytes: site.get(&keys::INDEX_CACHE)?.saturating_mul(1 << 20),
        })
    }
}

impl JvmSettings {
    fn read(site: &Site, services: Vec<JavaService>) -> Result<Self, Error> {
        let java_in = |home| Path::new(home).join("bin/java");
        let folder = site.folder().map(|folder| folder.to_string_lossy().into_owned());
        // A value that does not expand may be one that no service reads.
        let properties = site.stated_keys().map(|(key, written)| {
            let expanded = site.stated_value(key, true).ok().flatten();
            (key.to_owned(), expanded.as_ref().unwrap_or(written).text().to_owned())
        });
        Ok(Self {
            services,
            program: site.environment("JAVA_HOME").map_or_else(|| "java".into(), java_in),
            options: site.get(&keys::JVM_OPTIONS)?.split_whitespace().map(str::to_owned).collect(),
            classpath: folder.into_iter().chain(hadoop_jars(site)?).collect(),
            properties: properties.collect(),
            start_timeout: site.get(&keys::JVM_START_TIMEOUT)?,
            answer_timeout: site.get(&keys::JVM_ANSWER_TIMEOUT)?,
            launch_wait: site.get(&keys::JVM_LAUNCH_WAIT)?,
        })
    }
}

impl JavaService {
    fn read(site: &Site, name: String, class: String) -> Result<Self, Error> {
        let (local, remote) = (keys::CLASSPATH.of(&name), keys::REMOTE_CLASSPATH.of(&name));
        if site.optional(&remote)?.is_some() {
            let why = format!("not supported: put the jars on the node, and set {}", local.name);
            return Err(site.error(&remote, why));
        }
        let system_classes = site.optional(&keys::SYSTEM_CLASSES.of(&name))?.unwrap_or_default();
        Ok(Self { name, class, classpath: site.optional(&local)?, system_classes })
    }
}

fn class_of(site: &Site, name: &str) -> Result<String, Error> {
    // The name becomes part of a variable's, and of a folder's.
    if !is_variable_name(name) {
        let why = format!("{name:?} must be letters, digits and _, and not begin with a digit");
        return Err(site.error(&keys::NAMES, why));
    }
    let key = keys::CLASS.of(name);
    let default = || (name == SHUFFLE_NAME).then(|| SHUFFLE_CLASS.to_owned());
    let class = site.optional(&key)?.or_else(default);
    class.ok_or_else(|| site.error(&keys::NAMES, format!("{name} needs {}", key.name)))
}

fn hadoop_jars(site: &Site) -> Result<Vec<String>, Error> {
    if let Some(stated) = site.optional(&keys::JVM_CLASSPATH)? {
        return Ok(vec![stated]);
    }
    let mut jars = Vec::new();
    for (part, variable) in HADOOP_PARTS {
        if let Some(home) = site.environment(variable).or(site.environment("HADOOP_HOME")) {
            jars.extend(["lib/*", "*"].map(|jars| format!("{home}/share/hadoop/{part}/{jars}")));
        }
    }
    let added = ["HADOOP_CLASSPATH", "YARN_USER_CLASSPATH"].map(|name| site.environment(name));
    jars.extend(added.into_iter().flatten().map(str::to_owned));
    if jars.is_empty() {
        let key = keys::JVM_CLASSPATH.name;
        let why = format!("a Java service needs Hadoop's jars: set HADOOP_HOME, or {key}");
        return Err(site.error(&keys::NAMES, why));
    }
    Ok(jars)
}
