//! A job's keys: the site's, then the job's own, and what becomes `job.xml`.

use std::path::Path;
use std::time::Duration;

use ironwool_hadoop_conf::{Configuration, Origin, Value, Variables, site_text};
use ironwool_settings::Site;

use crate::Result;
use crate::credentials::TOKEN_FILE;

pub(crate) const CACHE_ARCHIVES: &str = "mapreduce.job.cache.archives";
pub(crate) const CACHE_FILES: &str = "mapreduce.job.cache.files";
pub(crate) const CLASSPATH_ARCHIVES: &str = "mapreduce.job.classpath.archives";
pub(crate) const CLASSPATH_FILES: &str = "mapreduce.job.classpath.files";
pub(crate) const INPUT: &str = "mapreduce.input.fileinputformat.inputdir";
pub(crate) const JAR: &str = "mapreduce.job.jar";
pub(crate) const LAZY_FORMAT: &str = "mapreduce.output.lazyoutputformat.outputformat";
pub(crate) const MAPS: &str = "mapreduce.job.maps";
pub(crate) const NAME: &str = "mapreduce.job.name";
pub(crate) const NEW_MAPPER: &str = "mapred.mapper.new-api";
pub(crate) const NEW_REDUCER: &str = "mapred.reducer.new-api";
pub(crate) const OUTPUT: &str = "mapreduce.output.fileoutputformat.outputdir";
pub(crate) const QUEUE: &str = "mapreduce.job.queuename";
pub(crate) const RECURSIVE: &str = "mapreduce.input.fileinputformat.input.dir.recursive";
pub(crate) const REDUCES: &str = "mapreduce.job.reduces";
pub(crate) const STAGING: &str = "yarn.app.mapreduce.am.staging-dir";
pub(crate) const WORKING_FOLDER: &str = "mapreduce.job.working.dir";

/// In rising precedence. The daemons' other files are none of a job's business.
const SITE_FILES: [&str; 4] =
    ["core-site.xml", "hdfs-site.xml", "mapred-site.xml", "yarn-site.xml"];

/// Defaults that other values refer to, or on which client and master must agree.
const DEFAULTS: [(&str, &str); 4] = [
    ("fs.defaultFS", "file:///"),
    ("hadoop.tmp.dir", "/tmp/hadoop-${user.name}"),
    (REDUCES, "1"),
    (STAGING, "/tmp/hadoop-yarn/staging"),
];

/// The old names of the keys that this client reads or sets. Hadoop translates all others itself.
const DEPRECATED: &[(&str, &str)] = &[
    ("fs.default.name", "fs.defaultFS"),
    ("jobclient.output.filter", "mapreduce.client.output.filter"),
    ("jobclient.progress.monitor.poll.interval", "mapreduce.client.progressmonitor.pollinterval"),
    ("mapred.cache.archives", CACHE_ARCHIVES),
    ("mapred.cache.files", CACHE_FILES),
    ("mapred.input.dir", INPUT),
    ("mapred.input.dir.recursive", RECURSIVE),
    ("mapred.input.pathFilter.class", "mapreduce.input.pathFilter.class"),
    ("mapred.jar", JAR),
    ("mapred.job.classpath.archives", CLASSPATH_ARCHIVES),
    ("mapred.job.classpath.files", CLASSPATH_FILES),
    ("mapred.job.name", NAME),
    ("mapred.job.priority", "mapreduce.job.priority"),
    ("mapred.job.queue.name", QUEUE),
    ("mapred.lazy.output.format", LAZY_FORMAT),
    ("mapred.line.input.format.linespermap", "mapreduce.input.lineinputformat.linespermap"),
    ("mapred.map.tasks", MAPS),
    ("mapred.max.split.size", "mapreduce.input.fileinputformat.split.maxsize"),
    ("mapred.min.split.size", "mapreduce.input.fileinputformat.split.minsize"),
    ("mapred.output.dir", OUTPUT),
    ("mapred.reduce.tasks", REDUCES),
    ("mapred.submit.replication", "mapreduce.client.submit.file.replication"),
    ("mapred.working.dir", WORKING_FOLDER),
    ("mapreduce.inputformat.class", "mapreduce.job.inputformat.class"),
    ("mapreduce.map.class", "mapreduce.job.map.class"),
    ("mapreduce.outputformat.class", "mapreduce.job.outputformat.class"),
    ("mapreduce.partitioner.class", "mapreduce.job.partitioner.class"),
    ("mapreduce.reduce.class", "mapreduce.job.reduce.class"),
    ("mapreduce.user.classpath.first", "mapreduce.job.user.classpath.first"),
];

/// What a site and a job say, as one set of keys.
#[derive(Clone, Debug)]
pub struct JobConf {
    site: Site,
    keys: Configuration,
    of_site: Configuration,
}

impl JobConf {
    /// Starts from the files in the site's folder. Give further files and keys to this value, not
    /// to the site beforehand.
    pub fn new(site: Site) -> Result<Self> {
        let mut keys = Configuration::new(Variables::of_this_process(), DEPRECATED);
        keys.add_defaults(DEFAULTS);
        let files =
            site.folder().into_iter().flat_map(|folder| SITE_FILES.map(|name| folder.join(name)));
        for file in files.filter(|file| file.exists()) {
            keys.load(&file)?;
        }
        Ok(Self { site, of_site: keys.clone(), keys })
    }

    /// Reads one more file, whose keys win over all but final ones.
    pub fn add_file(&mut self, path: &Path) -> Result<()> {
        self.keys.load(path)?;
        Ok(self.site.add_file(path)?)
    }

    /// Sets a key, whatever the files say.
    pub fn set(&mut self, key: &str, value: impl ToString) {
        let value = value.to_string();
        self.site.set(key, &value);
        self.keys.set(key, value);
    }

    /// The site with the job's keys, which may name another cluster.
    pub fn site(&self) -> &Site {
        &self.site
    }

    /// Every stated key with its value as written, in rising precedence. Hadoop lets the later of
    /// two names for one key win, so the order matters.
    pub fn stated(&self) -> Vec<(&str, &str)> {
        let mut stated = Vec::from_iter(self.keys.stated());
        stated.sort_by_key(|(key, value)| {
            (*value.origin() == Origin::Program, self.of_site.written(key) != Some(value))
        });
        stated.into_iter().map(|(key, value)| (key, value.text())).collect()
    }

    pub(crate) fn to_xml(&self) -> Result<String> {
        // Its tokens travel with the job, and the file is not on the nodes.
        Ok(site_text(self.stated().into_iter().filter(|(key, _)| *key != TOKEN_FILE))?)
    }

    /// The value of a key, even a blank one.
    pub(crate) fn exact(&self, key: &str) -> Result<Option<Value>> {
        Ok(self.keys.get(key)?)
    }

    /// The value of a key, unless it is blank.
    pub(crate) fn get(&self, key: &str) -> Result<Option<Value>> {
        Ok(self.exact(key)?.filter(|value| !value.trimmed().is_empty()))
    }

    pub(crate) fn text(&self, key: &str) -> Result<Option<String>> {
        Ok(self.get(key)?.map(|value| value.trimmed().to_owned()))
    }

    pub(crate) fn text_or(&self, key: &str, default: &str) -> Result<String> {
        Ok(self.text(key)?.unwrap_or_else(|| default.to_owned()))
    }

    pub(crate) fn flag(&self, key: &str, default: bool) -> Result<bool> {
        Ok(self.get(key)?.map_or(Ok(default), |value| value.boolean())?)
    }

    /// A whole number that fits the type.
    pub(crate) fn number<T: TryFrom<i64>>(&self, key: &str, default: T) -> Result<T> {
        let Some(value) = self.get(key)? else { return Ok(default) };
        Ok(T::try_from(value.integer()?).map_err(|_| value.is_not("in this key's range"))?)
    }

    pub(crate) fn milliseconds(&self, key: &str, default: u32) -> Result<Duration> {
        Ok(Duration::from_millis(self.number(key, default)?.into()))
    }

    pub(crate) fn list(&self, key: &str) -> Result<Vec<String>> {
        Ok(self.get(key)?.iter().flat_map(Value::list).map(str::to_owned).collect())
    }

    /// Adds an item to a list.
    pub(crate) fn append(&mut self, key: &str, item: &str) -> Result<()> {
        let earlier = self.text(key)?.map(|list| list + ",").unwrap_or_default();
        self.set(key, earlier + item);
        Ok(())
    }

    /// The stated keys that start with a prefix, each without it.
    pub(crate) fn with_prefix(&self, prefix: &str) -> Result<Vec<(String, Value)>> {
        let found =
            self.keys.stated().filter_map(|(key, value)| Some((key.strip_prefix(prefix)?, value)));
        found.map(|(rest, value)| Ok((rest.to_owned(), self.keys.expand(value)?))).collect()
    }

    /// Under Kerberos, servers take tokens in place of a user's name.
    pub(crate) fn is_secure(&self) -> Result<bool> {
        Ok(!self
            .text_or("hadoop.security.authentication", "simple")?
            .eq_ignore_ascii_case("simple"))
    }
}
