//! Passwords, from Hadoop's credential stores or from the site files.

use std::fmt;
use std::path::PathBuf;

use crate::{Error, store};

/// What Hadoop locks a credential store with unless it is told otherwise.
const DEFAULT_STORE_PASSWORD: &str = "none";
const STORE_PASSWORD_VARIABLE: &str = "HADOOP_CREDSTORE_PASSWORD";

/// The files that `hadoop credential` writes, in the order in which they are searched.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CredentialStores {
    /// As in Hadoop, one that does not exist is empty.
    pub files: Vec<PathBuf>,
    /// Holds their password, unless `HADOOP_CREDSTORE_PASSWORD` does.
    pub password_file: Option<PathBuf>,
}

/// Where one password is found.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Password {
    /// The setting's name, which is also its alias in the stores.
    pub key: String,
    /// They win over `stated`.
    pub stores: CredentialStores,
    /// What the site files say.
    pub stated: Option<String>,
}

impl Password {
    /// Looks it up. This blocks, since a store's encryption is slow on purpose.
    pub fn reveal(&self) -> Result<Option<String>, Error> {
        for file in self.stores.files.iter().filter(|file| file.try_exists().unwrap_or(true)) {
            if let Some(found) = store::credential(file, &self.stores.password()?, &self.key)? {
                return Ok(Some(found));
            }
        }
        Ok(self.stated.clone())
    }
}

impl fmt::Debug for Password {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Password").field("key", &self.key).finish_non_exhaustive()
    }
}

impl CredentialStores {
    fn password(&self) -> Result<String, Error> {
        match (std::env::var(STORE_PASSWORD_VARIABLE), &self.password_file) {
            (Ok(password), _) => Ok(password),
            (Err(_), Some(file)) => {
                Ok(String::from_utf8_lossy(&store::read_file(file)?).trim().to_owned())
            }
            (Err(_), None) => Ok(DEFAULT_STORE_PASSWORD.to_owned()),
        }
    }
}
