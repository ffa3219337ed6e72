//! The JVM's command line, with the options that Apache's script gives a client.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, ensure};

use super::classpath;
use super::environment::Environment;

/// All but the main class and its arguments.
pub(super) fn command(environment: &Environment) -> anyhow::Result<Command> {
    let mut command = Command::new(java(environment)?);
    command.env_clear().envs(&environment.variables);
    command.env("CLASSPATH", classpath::entries(environment).join(":"));
    command.arg("-Dproc_jar").args(options(environment));
    Ok(command)
}

fn java(environment: &Environment) -> anyhow::Result<PathBuf> {
    let Some(home) = environment.get("JAVA_HOME") else {
        let missing = "`jar` needs Java: JAVA_HOME is not set, and there is no java on the PATH";
        return environment.on_path("java").context(missing);
    };
    let java = Path::new(home).join("bin/java");
    ensure!(java.is_file(), "`jar` needs Java: JAVA_HOME is {home}, which has no bin/java");
    Ok(java)
}

/// The user's options, and then a default for each that those leave out.
fn options(environment: &Environment) -> Vec<String> {
    let get = |name| environment.get(name).map(str::to_owned);
    let stated = ["HADOOP_OPTS", "HADOOP_CLIENT_OPTS", "YARN_JAR_OPTS"].map(get);
    let stated = stated.iter().flatten().flat_map(|options| options.split_whitespace());
    let mut options = Vec::from_iter(stated.map(str::to_owned));

    let home = get("HADOOP_HOME").unwrap_or_default();
    let heap =
        |name| get(name).map(|size| if size.parse::<u64>().is_ok() { size + "m" } else { size });
    let log_folder = get("HADOOP_LOG_DIR").or(Some(format!("{home}/logs")));
    let log_file = get("HADOOP_LOGFILE").or(Some("hadoop.log".to_owned()));
    let level = environment.get("HADOOP_LOGLEVEL").unwrap_or("INFO");
    let logger = get("HADOOP_ROOT_LOGGER").or(Some(format!("{level},console")));
    let security_logger = get("HADOOP_SECURITY_LOGGER").or(Some("INFO,NullAppender".to_owned()));
    for (start, value) in [
        ("-Xmx", heap("HADOOP_HEAPSIZE_MAX").or(heap("HADOOP_HEAPSIZE"))),
        ("-Xms", heap("HADOOP_HEAPSIZE_MIN")),
        ("-Djava.library.path=", library_path(environment, &home)),
        ("-Dyarn.log.dir=", log_folder.clone()),
        ("-Dyarn.log.file=", log_file.clone()),
        ("-Dyarn.home.dir=", get("HADOOP_YARN_HOME")),
        ("-Dyarn.root.logger=", logger.clone()),
        ("-Dhadoop.log.dir=", log_folder),
        ("-Dhadoop.log.file=", log_file),
        ("-Dhadoop.home.dir=", Some(home)),
        ("-Dhadoop.id.str=", get("HADOOP_IDENT_STRING").or(get("USER"))),
        ("-Dhadoop.root.logger=", logger),
        ("-Dhadoop.security.logger=", security_logger),
    ] {
        if !options.iter().any(|option| option.starts_with(start)) {
            options.extend(value.map(|value| format!("{start}{value}")));
        }
    }
    options
}

fn library_path(environment: &Environment, home: &str) -> Option<String> {
    let native = environment.get("HADOOP_COMMON_LIB_NATIVE_DIR").unwrap_or("lib/native");
    let native = Some(format!("{home}/{native}")).filter(|folder| Path::new(folder).is_dir());
    let folders = [environment.get("JAVA_LIBRARY_PATH"), native.as_deref()];
    Some(Vec::from_iter(folders.into_iter().flatten()).join(":")).filter(|path| !path.is_empty())
}
