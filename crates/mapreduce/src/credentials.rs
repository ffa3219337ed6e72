//! The tokens and secrets that travel with a job.

use std::io;

use ironwool_client::ClusterClient;
use ironwool_client::model::LaunchContext;
use ironwool_hadoop_rpc::Credentials;

use crate::{JobConf, Result};

pub(crate) const TOKEN_FILE: &str = "mapreduce.job.credentials.binary";
pub(crate) const HISTORY_TOKEN_KIND: &str = "MR_DELEGATION_TOKEN";
pub(crate) const SHUFFLE_SECRET: &str = "MapReduceShuffleToken";

/// Those of this process, and those in the file that the job names.
pub(crate) fn gather(conf: &JobConf) -> Result<Credentials> {
    let mut files = conf.site().token_files()?;
    files.retain(|file| file.exists());
    let named = conf.text(TOKEN_FILE)?;
    files.extend(named.map(|path| path.strip_prefix("file:").unwrap_or(&path).into()));
    Ok(ironwool_delegation::credentials_to_pass_on(&files)?)
}

/// Adds tokens for the file systems that the job is known to use, and for those that it names.
pub(crate) async fn add_hdfs_tokens(
    cluster: &ClusterClient,
    conf: &JobConf,
    mut used: Vec<String>,
    master: &mut LaunchContext,
) -> Result<()> {
    used.extend(conf.text(crate::conf::OUTPUT)?);
    let unrenewed = conf.list("mapreduce.job.hdfs-servers.token-renewal.exclude")?;
    let default = conf.text_or("fs.defaultFS", "")?;
    for url in used.iter().chain(&conf.list("mapreduce.job.hdfs-servers")?).chain([&default]) {
        let authority = ironwool_delegation::hdfs_authority(url, &default).unwrap_or_default();
        match unrenewed.iter().any(|host| authority.split(':').next() == Some(host)) {
            true => cluster.add_unrenewed_hdfs_token(master, url).await?,
            false => cluster.add_hdfs_token(master, url).await?,
        }
    }
    Ok(())
}

/// The key with which reducers sign their requests for the maps' output.
pub(crate) fn add_shuffle_secret(credentials: &mut Credentials, conf: &JobConf) -> Result<()> {
    if credentials.secret(SHUFFLE_SECRET).is_none() {
        let bits = conf.number("mapreduce.shuffle-key-length", 64_u16)?;
        let mut secret = vec![0; bits.div_ceil(8).max(8).into()];
        getrandom::fill(&mut secret)
            .map_err(|cause| io::Error::other(format!("cannot make a shuffle secret: {cause}")))?;
        credentials.add_secret(SHUFFLE_SECRET, secret);
    }
    Ok(())
}
