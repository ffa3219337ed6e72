//! `classpath` and `jar`: Java programs that use the jars of an installed Hadoop.

mod classpath;
mod environment;
mod jvm;
mod manifest;

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde_json::json;

use self::environment::Environment;
use super::output::Output;

/// Print the class path of Hadoop's jars and the site files
#[derive(clap::Args)]
pub(crate) struct ClasspathArgs {
    /// Name each jar, in place of the wildcards
    #[arg(long)]
    glob: bool,

    /// Write a jar whose manifest has the class path
    #[arg(long, value_name = "FILE", conflicts_with = "glob")]
    jar: Option<PathBuf>,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// Run a Java program with Hadoop's jars on its class path
#[derive(clap::Args)]
pub(crate) struct JarArgs {
    /// The jar, its main class if its manifest names none, and the program's arguments
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    #[arg(value_name = "JAR [CLASS] [ARGUMENT]")]
    words: Vec<OsString>,
}

impl ClasspathArgs {
    pub(super) fn run(&self, conf_dir: Option<&Path>) -> anyhow::Result<()> {
        let mut entries = classpath::entries(&Environment::load(conf_dir)?);
        if self.glob || self.jar.is_some() {
            entries = entries.iter().flat_map(|entry| classpath::without_wildcard(entry)).collect();
        }
        let mut out = Output::new(self.json);
        out.json(|| json!(entries));
        match &self.jar {
            Some(jar) => manifest::write_jar(jar, &entries)
                .with_context(|| format!("cannot write {}", jar.display()))?,
            None => out.line(entries.join(":")),
        }
        out.flush()
    }
}

impl JarArgs {
    /// Becomes the JVM, so that signals and the exit code are the program's own.
    pub(super) fn run(&self, conf_dir: Option<&Path>) -> anyhow::Result<()> {
        let mut java = jvm::command(&Environment::load(conf_dir)?)?;
        let error = java.arg("org.apache.hadoop.util.RunJar").args(&self.words).exec();
        Err(error).with_context(|| format!("cannot run {}", java.get_program().display()))
    }
}
