//! A master's token, and the credentials file in which it travels.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use ironwool_hadoop_rpc::Credentials;
use ironwool_model::{AttemptId, MasterTokenIdentifier, Token};
use ironwool_wire::{MASTER_TOKEN_KIND, TokenIdentifier, from_rpc_token, to_rpc_token};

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
    let path = path.as_ref();
    let mut credentials = Credentials::default();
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
