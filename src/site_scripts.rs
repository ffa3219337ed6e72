//! `hadoop-env.sh` and `yarn-env.sh`, in which a site sets variables for Apache's scripts.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, ensure};

type Variables = BTreeMap<OsString, OsString>;

/// Each script, and the variable by which Apache's scripts know that it has been read.
const SCRIPTS: [(&str, &str); 2] =
    [("hadoop-env.sh", "HADOOP_ENV_PROCESSED"), ("yarn-env.sh", "HADOOP_YARN_ENV_PROCESSED")];
const READER: &str = r#"set -a; for script; do . "$script" >&2; done; exec env -0"#;

/// Has bash run the scripts of `folder` that are still unread. Tells whether there were any.
pub(crate) fn read(folder: &Path, variables: &mut Variables) -> anyhow::Result<bool> {
    let is_marked = |mark| variables.get(OsStr::new(mark)).is_some_and(|value| !value.is_empty());
    let (scripts, marks): (Vec<_>, Variables) = SCRIPTS
        .into_iter()
        .filter(|(name, mark)| !is_marked(*mark) && folder.join(name).is_file())
        .map(|(name, mark)| (folder.join(name), (mark.into(), "true".into())))
        .unzip();
    if scripts.is_empty() {
        return Ok(false);
    }
    let mut bash = Command::new("/bin/bash");
    bash.args(["-c", READER, "ironwool"]).args(&scripts).env_clear().envs(&*variables).envs(&marks);
    let scripts = format!("the scripts in {}", folder.display());
    let output = bash.stdin(Stdio::null()).stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot run /bin/bash to read {scripts}"))?;
    ensure!(
        output.status.success() && !output.stdout.is_empty(),
        "{scripts} ended early, with {}",
        output.status
    );
    let variable = |entry: &[u8]| {
        let mut parts = entry.splitn(2, |byte| *byte == b'=').map(OsStr::from_bytes);
        Some((parts.next()?.to_owned(), parts.next()?.to_owned()))
    };
    *variables = output.stdout.split(|byte| *byte == 0).filter_map(variable).chain(marks).collect();
    Ok(true)
}

/// Gives this process the scripts' variables. It cannot safely change its own environment, so it
/// starts itself again: call this before anything is done or printed.
pub(crate) fn adopt(conf_dir: Option<&Path>) -> anyhow::Result<()> {
    let named = || variable("YARN_CONF_DIR").or(variable("HADOOP_CONF_DIR")).map(PathBuf::from);
    let Some(folder) = conf_dir.map(Path::to_owned).or_else(named) else { return Ok(()) };
    let mut variables = Variables::from_iter(env::vars_os());
    variables.remove(OsStr::new("YARN_CONF_DIR"));
    variables.insert("HADOOP_CONF_DIR".into(), folder.clone().into());
    if !read(&folder, &mut variables)? {
        return Ok(());
    }
    let mut words = env::args_os();
    let mut again = Command::new(env::current_exe()?);
    again.arg0(words.next().unwrap_or_default()).args(words).env_clear().envs(variables);
    Err(again.exec()).context("cannot start again with the variables of the site's scripts")
}

/// To Apache's scripts, an empty variable is an unset one.
pub(crate) fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}
