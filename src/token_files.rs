//! Brings all of a command's credentials files together in one.
//!
//! The HDFS client reads only the single file that `HADOOP_TOKEN_FILE_LOCATION` names, and a
//! process cannot safely change its own environment. So a command that has more starts itself again.

use std::fs::File;
use std::io::Write;
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::{env, process};

use anyhow::Context;
use ironwool_client::Site;
use rustix::fs::{MemfdFlags, memfd_create};

const VARIABLE: &str = "HADOOP_TOKEN_FILE_LOCATION";

/// Call it before the command has done or printed anything. `cache_file` is `-tokenCacheFile`.
pub(crate) fn unite(site: &Site, cache_file: Option<&str>) -> anyhow::Result<()> {
    let own_files = format!("/proc/{}/fd/", process::id());
    let named = env::var_os(VARIABLE).map(PathBuf::from);
    // As in Hadoop, a file that is not there is passed over, unless the command line names it.
    let mut paths = Vec::from_iter(site.token_files()?.into_iter().filter(|file| file.exists()));
    paths.extend(
        cache_file.map(|path| Path::new(path.strip_prefix("file:").unwrap_or(path)).into()),
    );
    let is_united =
        named.as_ref().is_some_and(|it| it.starts_with(&own_files) || paths == [it.clone()]);
    if is_united || paths.is_empty() {
        return Ok(());
    }
    let credentials = ironwool_delegation::read_credentials(&paths)?;
    // It is on no disk, and ends with this process.
    let mut file = File::from(memfd_create("tokens", MemfdFlags::empty())?);
    file.write_all(&credentials.to_bytes())?;
    let mut words = env::args_os();
    let failure = process::Command::new(env::current_exe()?)
        .arg0(words.next().unwrap_or_default())
        .args(words)
        .env(VARIABLE, format!("{own_files}{}", file.as_raw_fd()))
        .exec();
    Err(failure).context("cannot start again with all credentials in one file")
}
