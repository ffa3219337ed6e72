//! The tokens that a process has, and the credentials files in which they travel.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use ironwool_hadoop_rpc::Credentials;
use ironwool_model::{
    AttemptId, DelegationTokenIdentifier, LaunchContext, MasterTokenIdentifier, Secret, Token,
};
use ironwool_wire::{
    DELEGATION_TOKEN_KIND, MASTER_TOKEN_KIND, TokenIdentifier, from_rpc_token, to_rpc_token,
};

use crate::{Error, Result};

const TOKEN_FILE_VARIABLE: &str = "HADOOP_TOKEN_FILE_LOCATION";

/// The token that lets this process register as a master, from the credentials file that
/// `HADOOP_TOKEN_FILE_LOCATION` names. A node sets that variable in every container.
pub fn container_token() -> Result<Token> {
    let paths = std::env::var(TOKEN_FILE_VARIABLE).map_err(|_| {
        Error::Settings(format!(
            "{TOKEN_FILE_VARIABLE} is not set: this is not a master's container"
        ))
    })?;
    // Hadoop takes a list, in which the last token of a name wins.
    for path in paths.rsplit(',').map(str::trim).filter(|path| !path.is_empty()) {
        if let Some(token) = master_token_in(Path::new(path))? {
            return Ok(token);
        }
    }
    Err(Error::Settings(format!("{paths} holds no {MASTER_TOKEN_KIND}: only a master gets one")))
}

/// The credentials of this process without its master's token, for the `tokens` of the containers
/// that it starts. With them their nodes fetch their files, and upload their logs.
pub fn container_credentials() -> Result<Secret> {
    let paths = std::env::var(TOKEN_FILE_VARIABLE).unwrap_or_default();
    let held = held_in(&Vec::from_iter(paths.split(',').map(|path| path.trim().into())))?;
    let is_empty = held.tokens().len() + held.secrets().len() == 0;
    Ok(if is_empty { Secret::default() } else { Secret(held.to_bytes().into()) })
}

/// As in Hadoop, a file that is not there is passed over: a site's list may be for another host.
pub(crate) fn held_in(files: &[PathBuf]) -> Result<Credentials> {
    let present = Vec::from_iter(files.iter().filter(|file| file.exists()));
    ironwool_delegation::credentials_to_pass_on(&present)
        .map_err(|why| Error::Settings(why.to_string()))
}

/// The ResourceManager's delegation token, and its owner.
pub(crate) fn for_resource_manager(held: &Credentials) -> Option<(String, Token)> {
    let token = held.token_of_kind(DELEGATION_TOKEN_KIND)?;
    Some((
        DelegationTokenIdentifier::from_bytes(&token.identifier).ok()?.owner,
        from_rpc_token(token),
    ))
}

pub(crate) fn credentials_of(context: &LaunchContext) -> Result<Credentials> {
    Credentials::from_optional_bytes(&context.tokens.0).map_err(|why| {
        Error::Invalid(format!("the master's tokens are not a credentials file: {why}"))
    })
}

fn master_token_in(path: &Path) -> Result<Option<Token>> {
    let bytes = fs::read(path).map_err(|cause| Error::file(path, cause))?;
    let credentials = Credentials::from_bytes(&bytes).map_err(|why| {
        Error::Settings(format!("{} is not a credentials file: {why}", path.display()))
    })?;
    Ok(credentials.token_of_kind(MASTER_TOKEN_KIND).map(from_rpc_token))
}

/// Writes a credentials file that only its owner can read, and that holds this token. A master in
/// any language finds it through `HADOOP_TOKEN_FILE_LOCATION`.
pub fn write_token_file(path: impl AsRef<Path>, token: &Token) -> Result<()> {
    write_master_credentials(path, token, &LaunchContext::default())
}

/// The same with the tokens of `master` beside it, as a node would write them.
pub fn write_master_credentials(
    path: impl AsRef<Path>,
    token: &Token,
    master: &LaunchContext,
) -> Result<()> {
    let path = path.as_ref();
    let mut credentials = credentials_of(master)?;
    credentials.add_token(token.service.clone(), to_rpc_token(token));
    // A new file and a rename: the secret never enters a file that someone else has open.
    let folder = PathBuf::from(".").join(path.parent().unwrap_or(Path::new("")));
    let written = tempfile::NamedTempFile::new_in(folder).and_then(|mut file| {
        file.write_all(&credentials.to_bytes())?;
        file.persist(path).map(drop).map_err(|failure| failure.error)
    });
    written.map_err(|cause| Error::file(path, cause))
}

pub(crate) fn attempt_of(token: &Token) -> Result<AttemptId> {
    if token.kind != MASTER_TOKEN_KIND {
        let kind = &token.kind;
        return Err(Error::Invalid(format!(
            "a master needs a {MASTER_TOKEN_KIND}, not a {kind:?}"
        )));
    }
    let identifier = MasterTokenIdentifier::from_bytes(&token.identifier);
    Ok(identifier.map_err(|why| Error::Invalid(format!("bad master token: {why}")))?.attempt)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use ironwool_model::MasterKey;

    use super::*;

    #[test]
    fn a_token_file_is_private_even_where_it_replaces_a_public_one() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("tokens");
        fs::write(&path, "old").unwrap();
        let error = master_token_in(&path).unwrap_err().to_string();
        assert!(error.contains("tokens is not a credentials file"), "{error}");

        let token = MasterTokenIdentifier::default().sign(&MasterKey::default(), "");
        write_token_file(&path, &token).unwrap();
        assert_eq!(master_token_in(&path).unwrap(), Some(token));
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}
