//! Where Java and Hadoop are installed. Hadoop's start scripts work this out for Apache's node, and
//! Java applications build their command lines and class paths from it.

use std::env;
use std::path::{Path, PathBuf};

const HADOOP_HOMES: [&str; 5] = [
    "HADOOP_HOME",
    "HADOOP_COMMON_HOME",
    "HADOOP_HDFS_HOME",
    "HADOOP_MAPRED_HOME",
    "HADOOP_YARN_HOME",
];

/// The variables that this process lacks, and whose values can be told from those that it has.
pub(crate) fn missing_variables() -> Vec<(String, String)> {
    let java = home_of("java");
    let hadoop = variable("HADOOP_HOME").or_else(|| home_of("hadoop"));
    let homes = HADOOP_HOMES.map(|name| (name, &hadoop)).into_iter().chain([("JAVA_HOME", &java)]);
    homes
        .filter(|(name, _)| variable(name).is_none())
        .filter_map(|(name, home)| Some((name.to_owned(), home.as_ref()?.to_str()?.to_owned())))
        .collect()
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// The folder above the `bin` in which a program on `PATH` really lies.
fn home_of(program: &str) -> Option<PathBuf> {
    let search_path = env::var_os("PATH")?;
    let mut candidates = env::split_paths(&search_path).map(|folder| folder.join(program));
    let real = candidates.find(|path| path.is_file())?.canonicalize().ok()?;
    real.ancestors().nth(2).map(Path::to_owned)
}
