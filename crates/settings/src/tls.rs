//! The stores and passwords that `ssl-server.xml` and `ssl-client.xml` name.

use std::path::PathBuf;

use ironwool_hadoop_conf::Error;
use ironwool_tls::{
    ClientTls, CredentialStores, KeyStore, Password, Protocols, ServerTls, TrustStore,
};

use crate::files::without_file_scheme;
use crate::keys::{Key, tls as keys};
use crate::kinds::{Kind, Text, Written};
use crate::{Finding, Site};

/// One side's own file, and the site files behind it.
pub(crate) struct Sources<'a> {
    own: Site,
    site: &'a Site,
}

/// `is_shuffle`, since Apache's web servers never ask a client for its certificate.
pub(crate) fn server(site: &Site, is_shuffle: bool) -> Result<ServerTls, Error> {
    let sources = Sources::read(site, &keys::SERVER_FILE)?;
    let why = format!("TLS needs it, in {} or the site files", site.get(&keys::SERVER_FILE)?);
    let required = |key: &Key<Text>| site.error(key, &why);
    let file = sources.optional(&keys::KEY_STORE)?.ok_or_else(|| required(&keys::KEY_STORE))?;
    let clients = match is_shuffle && sources.get(&keys::CLIENT_CERTIFICATES)? {
        true => Some(
            sources
                .trust_store("server")?
                .ok_or_else(|| required(&keys::TRUST_STORE.of("server")))?,
        ),
        false => None,
    };
    Ok(ServerTls {
        keys: KeyStore {
            file: local_path(&file),
            key_file: sources.optional(&keys::KEY_FILE)?.as_deref().map(local_path),
            password: sources.password(&keys::STORE_PASSWORD)?,
            key_password: sources.password(&keys::KEY_PASSWORD)?,
        },
        clients,
        protocols: protocols(site)?,
        included_ciphers: sources.optional(&keys::INCLUDED_CIPHERS)?.unwrap_or_default(),
        excluded_ciphers: sources.optional(&keys::EXCLUDED_CIPHERS)?.unwrap_or_default(),
        reload_interval: sources.get(&keys::RELOAD_INTERVAL)?,
        handshake_timeout: site.get(&keys::HANDSHAKE_TIMEOUT)?,
    })
}

/// A fault is kept for the first handshake: it must not stop a client that needs no TLS.
pub(crate) fn client(site: &Site) -> ClientTls {
    let read = || {
        let store = Ok(Sources::read(site, &keys::CLIENT_FILE)?.trust_store("client")?);
        Ok(ClientTls {
            store,
            host_check: site.get(&keys::HOST_CHECK)?,
            protocols: protocols(site)?,
        })
    };
    read().unwrap_or_else(|error: Error| ClientTls {
        store: Err(ironwool_tls::Error::Settings(error.to_string())),
        ..ClientTls::default()
    })
}

/// The credential providers that are passed over.
pub(crate) fn unread_providers(site: &Site) -> Result<Vec<Finding>, Error> {
    let providers = site.optional(&keys::PROVIDERS)?.unwrap_or_default();
    let unread = providers.iter().filter(|url| provider_file(url).is_none()).map(|url| {
        let why =
            format!("not honoured: no password is read from {url}, which is no local JCEKS file");
        site.error(&keys::PROVIDERS, why)
    });
    Ok(unread.collect())
}

impl<'a> Sources<'a> {
    /// The site files alone.
    pub(crate) fn of(site: &'a Site) -> Self {
        Self { own: Site::empty(), site }
    }

    fn read(site: &'a Site, file: &Key<Text>) -> Result<Self, Error> {
        let mut sources = Self::of(site);
        let path = site.path_of(&site.get(file)?);
        if path.is_absolute() && path.try_exists().unwrap_or(true) {
            sources.own.add_file(&path)?;
        }
        Ok(sources)
    }

    fn optional<K: Kind>(&self, key: &Key<K>) -> Result<Option<K::Output>, Error> {
        self.own.stated(key)?.map_or_else(|| self.site.optional(key), |value| Ok(Some(value)))
    }

    fn get<K: Kind>(&self, key: &Key<K>) -> Result<K::Output, Error> {
        self.own.stated(key)?.map_or_else(|| self.site.get(key), Ok)
    }

    fn trust_store(&self, side: &str) -> Result<Option<TrustStore>, Error> {
        let password = self.password(&keys::TRUST_PASSWORD.of(side))?;
        let file = self.optional(&keys::TRUST_STORE.of(side))?;
        Ok(file.map(|file| TrustStore { file: local_path(&file), password }))
    }

    pub(crate) fn password(&self, key: &Key<Written>) -> Result<Password, Error> {
        let lists = [self.own.stated(&keys::PROVIDERS)?, self.site.stated(&keys::PROVIDERS)?];
        let password_file = self.optional(&keys::PROVIDER_PASSWORD_FILE)?;
        let stores = CredentialStores {
            files: lists.iter().flatten().flatten().filter_map(|url| provider_file(url)).collect(),
            password_file: password_file.map(|name| self.site.path_of(&name)),
        };
        let is_allowed = self.get(&keys::CLEAR_PASSWORDS)?;
        let stated = self.optional(key)?.map(|value| value.text().to_owned());
        let stated = stated.filter(|text| is_allowed && !text.is_empty());
        Ok(Password { key: key.name.to_string(), stores, stated })
    }
}

fn provider_file(url: &str) -> Option<PathBuf> {
    let path = url.strip_prefix("local").unwrap_or(url).strip_prefix("jceks://file")?;
    path.starts_with('/').then(|| path.into())
}

fn local_path(text: &str) -> PathBuf {
    without_file_scheme(text).into()
}

fn protocols(site: &Site) -> Result<Protocols, Error> {
    let names = site.get(&keys::PROTOCOLS)?;
    match ["TLSv1.2", "TLSv1.3"].map(|version| names.iter().any(|name| name == version)) {
        [true, true] => Ok(Protocols::Both),
        [true, false] => Ok(Protocols::Tls12),
        [false, true] => Ok(Protocols::Tls13),
        [false, false] => Err(site.error(&keys::PROTOCOLS, "it must list TLSv1.2 or TLSv1.3")),
    }
}
