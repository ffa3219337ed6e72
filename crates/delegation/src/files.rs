//! The credentials that a process has been given.

use std::path::Path;
use std::{fs, io};

use ironwool_hadoop_rpc::Credentials;
use ironwool_wire::MASTER_TOKEN_KIND;

/// All that these credentials files hold. Of two entries with one alias, the later wins.
pub fn read_credentials(paths: &[impl AsRef<Path>]) -> io::Result<Credentials> {
    let mut all = Credentials::default();
    for path in paths.iter().map(AsRef::as_ref) {
        let name = path.display();
        let bytes = fs::read(path).map_err(|cause| {
            io::Error::new(cause.kind(), format!("cannot read the credentials in {name}: {cause}"))
        })?;
        // A node gives a container without credentials an empty file.
        let found = Credentials::from_optional_bytes(&bytes).map_err(|why| {
            let message = format!("{name} is not a credentials file: {why}");
            io::Error::new(io::ErrorKind::InvalidData, message)
        })?;
        found.tokens().for_each(|(alias, token)| all.add_token(alias, token.clone()));
        found.secrets().for_each(|(alias, secret)| all.add_secret(alias, secret.to_vec()));
    }
    Ok(all)
}

/// The same without a master's own token, with which a container or another job could pose as it.
pub fn credentials_to_pass_on(paths: &[impl AsRef<Path>]) -> io::Result<Credentials> {
    let mut all = read_credentials(paths)?;
    all.retain_tokens(|_, token| token.kind != MASTER_TOKEN_KIND);
    Ok(all)
}
