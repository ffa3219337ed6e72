//! Reads keys, certificates and secrets from files. A file's first bytes tell its format.

pub(crate) mod certificate;
mod cipher;
mod der;
mod java;
mod pem;
mod pkcs12;
mod serialized;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::{Error, Password};

const MAX_FILE_BYTES: u64 = 16 << 20;

/// A private key with its certificates.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KeyStore {
    /// Of several keys in it, the first is used.
    pub file: PathBuf,
    /// A PEM file with the key, where `file` has only the certificates.
    pub key_file: Option<PathBuf>,
    /// The store's password.
    pub password: Password,
    /// The key's, if it has its own.
    pub key_password: Password,
}

/// The certificates that are trusted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TrustStore {
    /// Where they are.
    pub file: PathBuf,
    /// Only PKCS12 needs it. With it, a JKS file is checked for changes.
    pub password: Password,
}

/// What is wrong with a file's bytes.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Fault {
    #[error("it is damaged, or no JKS, JCEKS, PKCS12 or PEM file")]
    Malformed,
    #[error("the password is wrong or missing, or the file was changed")]
    Password,
    #[error("{0} is not supported")]
    Unsupported(&'static str),
}

type Parsed<T> = Result<T, Fault>;

#[derive(Default)]
pub(crate) struct Contents {
    keys: Vec<KeyEntry>,
    certificates: Vec<Vec<u8>>,
    secrets: Vec<(String, serialized::Sealed)>,
}

struct KeyEntry {
    key: Key,
    /// The key's own certificate comes first.
    chain: Vec<Vec<u8>>,
}

enum Key {
    Plain(Vec<u8>),
    /// PKCS 8's `EncryptedPrivateKeyInfo`.
    Encrypted(Vec<u8>),
}

impl Contents {
    pub(crate) fn parse(bytes: &[u8], password: Option<&str>) -> Parsed<Self> {
        match bytes {
            [0xFE, 0xED, 0xFE, 0xED, ..] | [0xCE, 0xCE, 0xCE, 0xCE, ..] => {
                java::read(bytes, password)
            }
            [der::SEQUENCE, 0x80..=0xFF, ..] => pkcs12::read(bytes, password.unwrap_or_default()),
            _ => pem::read(bytes),
        }
    }

    fn load(file: &Path, password: Option<&str>, setting: &str) -> Result<Self, Error> {
        Self::parse(&read_file(file)?, password).map_err(|fault| fault.in_file(file, setting))
    }
}

impl Fault {
    /// `setting` is where the password comes from.
    fn in_file(self, file: &Path, setting: &str) -> Error {
        match self {
            Self::Password => Error::in_file(file, format!("{self} (see {setting})")),
            _ => Error::in_file(file, self),
        }
    }
}

impl KeyStore {
    pub(crate) fn load(
        &self,
    ) -> Result<(Vec<CertificateDer<'static>>, PrivateKeyDer<'static>), Error> {
        let password = self.password.reveal()?;
        let load = |file| Contents::load(file, password.as_deref(), &self.password.key);
        let Contents { keys, certificates, .. } = load(&self.file)?;
        let key_file = self.key_file.as_deref().unwrap_or(&self.file);
        let keys = if self.key_file.is_some() { load(key_file)?.keys } else { keys };
        let KeyEntry { key, chain } = keys
            .into_iter()
            .next()
            .ok_or_else(|| Error::in_file(key_file, "it holds no private key"))?;
        let chain = if chain.is_empty() { certificates } else { chain };
        if chain.is_empty() {
            return Err(Error::in_file(&self.file, "it holds no certificate"));
        }
        let key = match key {
            Key::Plain(key) => key,
            Key::Encrypted(key) => {
                let password = self.key_password.reveal()?.or(password).unwrap_or_default();
                cipher::private_key(&key, &password)
                    .map_err(|fault| fault.in_file(key_file, &self.key_password.key))?
            }
        };
        let key = PrivateKeyDer::try_from(key).map_err(|why| Error::in_file(key_file, why))?;
        Ok((chain.into_iter().map(Into::into).collect(), key))
    }
}

impl TrustStore {
    /// As in Java, the certificate of a key counts as trusted.
    pub(crate) fn load(&self) -> Result<Vec<CertificateDer<'static>>, Error> {
        let password = self.password.reveal()?;
        let Contents { keys, mut certificates, .. } =
            Contents::load(&self.file, password.as_deref(), &self.password.key)?;
        certificates.extend(keys.into_iter().filter_map(|entry| entry.chain.into_iter().next()));
        if certificates.is_empty() {
            return Err(Error::in_file(&self.file, "it holds no certificate"));
        }
        Ok(certificates.into_iter().map(Into::into).collect())
    }
}

/// The text that a credential store has under `alias`.
pub(crate) fn credential(
    file: &Path,
    password: &str,
    alias: &str,
) -> Result<Option<String>, Error> {
    const SETTING: &str = "HADOOP_CREDSTORE_PASSWORD and hadoop.security.credstore.java-keystore-provider.password-file";
    let secrets = Contents::load(file, Some(password), SETTING)?.secrets;
    let Some((_, sealed)) = secrets.iter().find(|(name, _)| name.eq_ignore_ascii_case(alias))
    else {
        return Ok(None);
    };
    let secret = sealed.open(password).map_err(|fault| fault.in_file(file, SETTING))?;
    Ok(Some(String::from_utf8_lossy(&secret).into_owned()))
}

pub(crate) fn read_file(file: &Path) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    File::open(file)
        .and_then(|opened| opened.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|cause| Error::in_file(file, cause))?;
    match bytes.len() as u64 > MAX_FILE_BYTES {
        true => Err(Error::in_file(file, format!("it has more than {MAX_FILE_BYTES} bytes"))),
        false => Ok(bytes),
    }
}
