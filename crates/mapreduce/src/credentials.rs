//! The tokens and secrets that travel with a job.

use std::{env, fs, io};

use ironwool_hadoop_rpc::Credentials;
use ironwool_wire::MASTER_TOKEN_KIND;

use crate::{Error, JobConf, Result};

pub(crate) const TOKEN_FILE: &str = "mapreduce.job.credentials.binary";
pub(crate) const HISTORY_TOKEN_KIND: &str = "MR_DELEGATION_TOKEN";
pub(crate) const SHUFFLE_SECRET: &str = "MapReduceShuffleToken";

/// Those of this process, and those in the file that the job names.
pub(crate) fn gather(conf: &JobConf) -> Result<Credentials> {
    let inherited = env::var("HADOOP_TOKEN_FILE_LOCATION").unwrap_or_default();
    let named = conf.text_or(TOKEN_FILE, "")?;
    let named = named.strip_prefix("file:").unwrap_or(&named);
    let mut all = Credentials::default();
    for path in inherited.split(',').map(str::trim).chain([named]).filter(|path| !path.is_empty()) {
        let bytes = fs::read(path).map_err(|cause| {
            io::Error::new(cause.kind(), format!("cannot read the credentials in {path}: {cause}"))
        })?;
        let found = Credentials::from_bytes(&bytes)
            .map_err(|why| Error::Invalid(format!("{path} is not a credentials file: {why}")))?;
        found.tokens().for_each(|(alias, token)| all.add_token(alias, token.clone()));
        found.secrets().for_each(|(alias, secret)| all.add_secret(alias, secret.to_vec()));
    }
    // A master that submits a job must not hand over its own identity.
    all.retain_tokens(|_, token| token.kind != MASTER_TOKEN_KIND);
    Ok(all)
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
