//! A site's files as one set of keys, with the table's defaults behind them.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use ironwool_hadoop_conf::{Configuration, Error, Origin, Value, Variables};
use ironwool_model::CAPACITY_PREFIX;

use crate::files::is_absent;
use crate::findings::Daemon;
use crate::keys::{self, Key, addresses, capacity, client, nodemanager, unhonoured};
use crate::kinds::{Folders, Kind};
use crate::{Finding, address};

/// In rising precedence, each with the one daemon that needs it, if only one does.
const FILES: [(&str, Option<Daemon>); 7] = [
    ("core-site.xml", None),
    ("hdfs-site.xml", None),
    ("mapred-site.xml", None),
    ("yarn-site.xml", None),
    ("resource-types.xml", None),
    ("node-resources.xml", Some(Daemon::NodeManager)),
    ("capacity-scheduler.xml", Some(Daemon::ResourceManager)),
];

/// What a folder of site files says, and what the program has set on top of it.
#[derive(Clone, Debug)]
pub struct Site {
    configuration: Configuration,
    folder: Option<PathBuf>,
    /// Faults in files that only one daemon needs. They stop nobody else.
    broken_files: Vec<(Daemon, Error)>,
    /// What [`Self::add_file`] has read.
    added_files: Vec<PathBuf>,
    on_loopback: bool,
}

impl Site {
    /// Reads the folder that `--conf` names, else `YARN_CONF_DIR`, else `HADOOP_CONF_DIR`. With
    /// none of them, the site is empty.
    pub fn locate(conf_flag: Option<&Path>) -> Result<Self, Error> {
        let variable = |name| env::var_os(name).filter(|folder| !folder.is_empty());
        let named = variable("YARN_CONF_DIR").or_else(|| variable("HADOOP_CONF_DIR"));
        match conf_flag.or(named.as_ref().map(Path::new)) {
            Some(folder) => Self::load(folder),
            None => Ok(Self::empty()),
        }
    }

    /// Reads those site files that the folder has.
    pub fn load(folder: &Path) -> Result<Self, Error> {
        let fault = |error| {
            let message = format!("cannot be read as a folder of site files: {error}");
            Error::new(Origin::file(folder), message)
        };
        folder.read_dir().map_err(fault)?;
        let mut site = Self::empty();
        site.folder = Some(std::path::absolute(folder).map_err(fault)?);
        for (name, only_for) in FILES {
            let path = folder.join(name);
            if is_absent(&path) {
                continue;
            }
            match (site.configuration.load(&path), only_for) {
                (Ok(()), _) => {}
                (Err(error), Some(daemon)) => site.broken_files.push((daemon, error)),
                (Err(error), None) => return Err(error),
            }
        }
        site.choose_default_host();
        Ok(site)
    }

    /// A site that states nothing.
    pub fn empty() -> Self {
        let mut variables = Variables::of_this_process();
        let stated_logs = variables.environment.get("YARN_LOG_DIR").filter(|logs| !logs.is_empty());
        if let Some(logs) = stated_logs.or(variables.properties.get("hadoop.log.dir")) {
            variables.properties.insert(nodemanager::LOG_ROOT.name.into(), logs.clone());
        }
        variables.define_from("YARN_OPTS");
        Self::with_variables(variables)
    }

    pub(crate) fn with_variables(variables: Variables) -> Self {
        let mut configuration = Configuration::new(variables, keys::DEPRECATED);
        configuration.add_defaults(keys::defaults());
        let (broken_files, added_files) = (Vec::new(), Vec::new());
        Self { configuration, folder: None, broken_files, added_files, on_loopback: true }
    }

    /// Reads one more site file. Its keys win over all but final ones.
    pub fn add_file(&mut self, path: &Path) -> Result<(), Error> {
        self.configuration.load(path)?;
        self.added_files.push(path.to_owned());
        self.choose_default_host();
        Ok(())
    }

    /// The same files as they are now, with the same keys set on top of them.
    pub(crate) fn reload(&self) -> Result<Self, Error> {
        let mut site = self.folder().map_or_else(|| Ok(Self::empty()), Self::load)?;
        self.added_files.iter().try_for_each(|path| site.add_file(path))?;
        for (key, value) in self.stated_keys().filter(|(_, it)| *it.origin() == Origin::Program) {
            site.set(key, value.text());
        }
        Ok(site)
    }

    /// Sets a key, whatever the files say.
    pub fn set(&mut self, key: &str, value: impl ToString) {
        self.configuration.set(key, value.to_string());
        self.choose_default_host();
    }

    /// This site with a key set.
    #[must_use]
    pub fn with(mut self, key: &str, value: impl ToString) -> Self {
        self.set(key, value);
        self
    }

    /// The capacity scheduler's keys, with their values as they were written.
    pub(crate) fn queue_values(&self) -> BTreeMap<String, String> {
        let own = self.stated_keys().filter(|(key, _)| key.starts_with(CAPACITY_PREFIX));
        own.map(|(key, value)| (key.to_owned(), value.text().to_owned())).collect()
    }

    /// This site with those keys replaced.
    pub(crate) fn with_queue_values(&self, values: &BTreeMap<String, String>) -> Self {
        let mut site = self.clone();
        site.configuration.remove_all(CAPACITY_PREFIX);
        values.iter().for_each(|(key, value)| site.configuration.set(key, value));
        site
    }

    /// The folder that the files came from, as an absolute path.
    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    /// Where a file is that a setting names. A relative name starts at [`Self::folder`].
    pub(crate) fn path_of(&self, name: &str) -> PathBuf {
        self.folder().unwrap_or(Path::new("")).join(name)
    }

    /// The value that any key has: stated under its own name or a deprecated one, derived from
    /// other keys, or the default. A key that Ironwool knows is checked and plainly spelt.
    pub fn effective(&self, key: &str) -> Result<Option<Value>, Error> {
        if let Some((_, error)) = self.broken_files.first() {
            return Err(error.clone());
        }
        self.checked(self.configuration.current_name(key))
    }

    /// What the clients of file systems read: `fs.defaultFS`, and each stated key that starts with
    /// `fs.`, `dfs.` or `hadoop.`, expanded and trimmed. There may be secrets among them.
    pub fn file_system_values(&self) -> Result<BTreeMap<String, String>, Error> {
        let default = (client::FILE_SYSTEM.name.to_string(), self.get(&client::FILE_SYSTEM)?);
        let mut values = BTreeMap::from([default]);
        for (key, _) in self.stated_keys() {
            if ["fs.", "dfs.", "hadoop."].iter().any(|prefix| key.starts_with(prefix))
                && let Some(value) = self.stated_value(key, false)?
            {
                values.insert(key.to_owned(), value.trimmed().to_owned());
            }
        }
        Ok(values)
    }

    /// What the files say of a key that has no effect and is probably a mistake.
    pub fn warnings_about<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a Finding> {
        let key = self.configuration.current_name(key);
        self.warnings().iter().filter(move |warning| {
            warning.key.as_ref().is_some_and(|named| self.configuration.current_name(named) == key)
        })
    }

    pub(crate) fn warnings(&self) -> &[Finding] {
        self.configuration.warnings()
    }

    /// The value of a key that has a default.
    pub(crate) fn get<K: Kind>(&self, key: &Key<K>) -> Result<K::Output, Error> {
        self.optional(key)?.ok_or_else(|| self.error(key, "it must be set"))
    }

    pub(crate) fn optional<K: Kind>(&self, key: &Key<K>) -> Result<Option<K::Output>, Error> {
        let value = self.resolve(&key.name, K::BLANK_IS_A_VALUE)?;
        value.map(|value| key.kind.parse(&value)).transpose()
    }

    /// The value of a key that may list no second folder.
    pub(crate) fn one_folder(&self, key: &Key<Folders>) -> Result<PathBuf, Error> {
        let [folder] = self.get(key)?.try_into().map_err(|_| self.error(key, "name one folder"))?;
        Ok(folder)
    }

    /// The value of a key only if the site itself gives it.
    pub(crate) fn stated<K: Kind>(&self, key: &Key<K>) -> Result<Option<K::Output>, Error> {
        let value = self.stated_value(&key.name, K::BLANK_IS_A_VALUE)?;
        value.map(|value| key.kind.parse(&value)).transpose()
    }

    /// An error at the line that gives a key its value.
    pub(crate) fn error<K: Kind>(&self, key: &Key<K>, message: impl Into<String>) -> Error {
        match self.resolve(&key.name, K::BLANK_IS_A_VALUE) {
            Ok(Some(value)) => value.error(message),
            _ => Error::new(Origin::Default, message).with_key(key.name.clone()),
        }
    }

    /// Every key that the site states, with its value as written.
    pub(crate) fn stated_keys(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.configuration.stated()
    }

    /// What stands for the `<placeholder>` in each stated key that fits the pattern.
    pub(crate) fn instances<'a, K>(&'a self, pattern: &'a Key<K>) -> impl Iterator<Item = &'a str> {
        self.stated_keys().filter_map(|(name, _)| keys::instance(&pattern.name, name))
    }

    pub(crate) fn environment(&self, name: &str) -> Option<&str> {
        let value = self.configuration.variables().environment.get(name);
        value.map(String::as_str).filter(|value| !value.is_empty())
    }

    pub(crate) fn check_files_of(&self, daemon: Daemon) -> Result<(), Error> {
        let broken = self.broken_files.iter().find(|(reader, _)| *reader == daemon);
        broken.map_or(Ok(()), |(_, error)| Err(error.clone()))
    }

    pub(crate) fn stated_value(&self, key: &str, keep_blank: bool) -> Result<Option<Value>, Error> {
        let Some(written) = self.configuration.written(key) else {
            return Ok(None);
        };
        let value = self.configuration.expand(written)?;
        Ok(Some(value).filter(|value| keep_blank || !value.trimmed().is_empty()))
    }

    fn resolve(&self, key: &str, keep_blank: bool) -> Result<Option<Value>, Error> {
        let mut key = key.to_owned();
        loop {
            if let Some(value) = self.stated_value(&key, keep_blank)? {
                return Ok(Some(value));
            }
            let Some(default) = self.default_of(&key) else {
                return Ok(None);
            };
            // What a default takes from another key is checked there, so that a fault is
            // reported at that key's line.
            let text = match self.leading_key(&default) {
                Some((other, "")) => {
                    key = other.to_owned();
                    continue;
                }
                Some((other, rest)) => match self.checked(other)? {
                    Some(start) => start.text().to_owned() + rest,
                    None => return Ok(None),
                },
                None => default,
            };
            return self.configuration.expand(&Value::new(key, text, Origin::Default)).map(Some);
        }
    }

    /// The key of ours that a default starts by referring to, and the text after the reference.
    fn leading_key<'a>(&self, default: &'a str) -> Option<(&'a str, &'a str)> {
        let (key, rest) = default.strip_prefix("${")?.split_once('}')?;
        let is_property = self.configuration.variables().properties.contains_key(key);
        (keys::find(key).is_some() && !is_property).then_some((key, rest))
    }

    fn checked(&self, key: &str) -> Result<Option<Value>, Error> {
        let kind = keys::kind_of(key);
        let value = self.resolve(key, kind.blank_is_a_value())?;
        value.map(|value| Ok(value.with_text(kind.checked_spelling(&value)?))).transpose()
    }

    /// The table's default, unless it depends on the rest of the site.
    fn default_of(&self, key: &str) -> Option<String> {
        let is = |other: &str| key == other;
        let has_standby = || self.stated(&addresses::HIGH_AVAILABILITY) == Ok(Some(true));
        let lists_queues = || self.configuration.written(&capacity::ROOT_QUEUES.name).is_some();
        let capacity_of = keys::instance(capacity::CAPACITY.pattern, key);
        if is(&addresses::RM_HOSTNAME.name) || is(&addresses::NM_HOSTNAME.name) {
            Some(self.default_host().to_owned())
        } else if capacity_of == Some("root.default") && !lists_queues() {
            Some("100".to_owned())
        } else if is(&keys::rpc::RM_RETRY_INTERVAL.name) && has_standby() {
            Some("250".to_owned())
        } else if is(&keys::recovery::STORE_CLASS.name) && has_standby() {
            Some(crate::recovery::ZOOKEEPER_STORE.to_owned())
        } else if is(&nodemanager::LOG_ROOT.name) {
            let property = self.configuration.variables().properties.get(key);
            property.cloned().or_else(|| keys::default_of(key))
        } else if let Some(gap) = unhonoured::find(key) {
            gap.default().map(str::to_owned)
        } else {
            keys::default_of(key)
        }
    }

    fn default_host(&self) -> &'static str {
        if self.on_loopback { "localhost" } else { "0.0.0.0" }
    }

    fn choose_default_host(&mut self) {
        self.on_loopback =
            address::stated_rm_hosts(self).iter().all(|host| address::is_loopback(host));
        let host = self.default_host();
        let hostnames = [addresses::RM_HOSTNAME.pattern, addresses::NM_HOSTNAME.pattern];
        self.configuration.add_defaults(hostnames.map(|key| (key, host)));
    }
}
