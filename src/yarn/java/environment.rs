//! The variables that Apache's `yarn` script works with: ours, then those that the site's
//! `hadoop-env.sh` and `yarn-env.sh` set, then the defaults.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use crate::site_scripts;

/// Each part of Hadoop: the variable of its home, that of its folder of jars, and that folder's
/// default. They are in the order of the class path.
pub(super) const PARTS: [(&str, &str, &str); 4] = [
    ("HADOOP_COMMON_HOME", "HADOOP_COMMON", "share/hadoop/common"),
    ("HADOOP_HDFS_HOME", "HDFS", "share/hadoop/hdfs"),
    ("HADOOP_MAPRED_HOME", "MAPRED", "share/hadoop/mapreduce"),
    ("HADOOP_YARN_HOME", "YARN", "share/hadoop/yarn"),
];

/// Older names, which win over the newer ones.
const RENAMED: [(&str, &str); 7] = [
    ("YARN_OPTS", "HADOOP_OPTS"),
    ("YARN_CLIENT_OPTS", "HADOOP_CLIENT_OPTS"),
    ("YARN_LOG_DIR", "HADOOP_LOG_DIR"),
    ("YARN_LOGFILE", "HADOOP_LOGFILE"),
    ("YARN_ROOT_LOGGER", "HADOOP_ROOT_LOGGER"),
    ("YARN_USER_CLASSPATH", "HADOOP_CLASSPATH"),
    ("YARN_USER_CLASSPATH_FIRST", "HADOOP_USER_CLASSPATH_FIRST"),
];

pub(super) struct Environment {
    pub(super) variables: BTreeMap<OsString, OsString>,
}

impl Environment {
    pub(super) fn load(conf_dir: Option<&Path>) -> anyhow::Result<Self> {
        let mut this = Self { variables: env::vars_os().collect() };
        this.rename("HADOOP_PREFIX", "HADOOP_HOME");
        this.rename("YARN_CONF_DIR", "HADOOP_CONF_DIR");
        if let Some(folder) = conf_dir {
            this.variables.remove(OsStr::new("YARN_CONF_DIR"));
            this.set("HADOOP_CONF_DIR", folder);
        }
        if let Some(home) = this.find_home() {
            this.set_default("HADOOP_CONF_DIR", home.join("etc/hadoop"));
            this.set("HADOOP_HOME", home);
        }
        this.set_default("HADOOP_OPTS", "-Djava.net.preferIPv4Stack=true");
        if let Some(folder) = this.get("HADOOP_CONF_DIR").map(PathBuf::from) {
            site_scripts::read(&folder, &mut this.variables)?;
        }
        RENAMED.iter().for_each(|(old, new)| this.rename(old, new));
        let home = this.find_home().context(
            "Hadoop's jars are not found: set HADOOP_HOME to the folder that has share/hadoop",
        )?;
        this.set("HADOOP_HOME", &home);
        for (home_variable, prefix, folder) in PARTS {
            this.set_default(home_variable, &home);
            this.set_default(&format!("{prefix}_DIR"), folder);
            this.set_default(&format!("{prefix}_LIB_JARS_DIR"), format!("{folder}/lib"));
        }
        let common = this.path("HADOOP_COMMON_HOME", "HADOOP_COMMON_DIR");
        ensure!(
            Path::new(&common).is_dir(),
            "Hadoop's jars are not in {common}: check HADOOP_HOME and HADOOP_COMMON_HOME"
        );
        Ok(this)
    }

    /// An empty variable counts as unset.
    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(OsStr::new(name))?.to_str().filter(|value| !value.is_empty())
    }

    /// The folder that one variable names inside the folder that another does.
    pub(super) fn path(&self, outer: &str, inner: &str) -> String {
        format!("{}/{}", self.get(outer).unwrap_or_default(), self.get(inner).unwrap_or_default())
    }

    /// The first file of this name in the folders of `PATH`.
    pub(super) fn on_path(&self, name: &str) -> Option<PathBuf> {
        let mut candidates = env::split_paths(self.get("PATH")?).map(|folder| folder.join(name));
        candidates.find(|candidate| candidate.is_file())
    }

    fn set(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.variables.insert(name.into(), value.as_ref().to_owned());
    }

    fn set_default(&mut self, name: &str, value: impl AsRef<OsStr>) {
        if self.get(name).is_none() {
            self.set(name, value);
        }
    }

    fn rename(&mut self, old: &str, new: &str) {
        if let Some(value) = self.get(old).map(str::to_owned) {
            self.set(new, value);
        }
    }

    /// As stated, or else the installation in whose `bin` this program or `hadoop` is.
    fn find_home(&self) -> Option<PathBuf> {
        if let Some(stated) = self.get("HADOOP_HOME").or(self.get("HADOOP_COMMON_HOME")) {
            return Some(stated.into());
        }
        let invoked_as = env::args_os().next().and_then(|word| std::path::absolute(word).ok());
        let hadoop = self.on_path("hadoop").and_then(|path| path.canonicalize().ok());
        let programs = [invoked_as, env::current_exe().ok(), hadoop].into_iter().flatten();
        let mut homes = programs.filter_map(|program| Some(program.parent()?.parent()?.to_owned()));
        homes.find(|home| home.join(PARTS[0].2).is_dir())
    }
}
