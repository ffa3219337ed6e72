//! The server's end: what it presents and demands, and the handshake.

use std::io::{self, ErrorKind};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use regex_lite::Regex;
use rustls::crypto::{CryptoProvider, aws_lc_rs};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig, SupportedProtocolVersion, version};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::task::spawn_blocking;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
pub use tokio_rustls::server::TlsStream;

use crate::{Error, KeyStore, TrustStore};

/// The versions of TLS that are spoken.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Protocols {
    /// 1.2 and 1.3.
    #[default]
    Both,
    /// 1.2 alone.
    Tls12,
    /// 1.3 alone.
    Tls13,
}

impl Protocols {
    pub(crate) fn versions(self) -> Vec<&'static SupportedProtocolVersion> {
        match self {
            Self::Both => vec![&version::TLS13, &version::TLS12],
            Self::Tls12 => vec![&version::TLS12],
            Self::Tls13 => vec![&version::TLS13],
        }
    }
}

/// How a server speaks TLS.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ServerTls {
    /// What it presents.
    pub keys: KeyStore,
    /// If given, a client must present a certificate that this vouches for.
    pub clients: Option<TrustStore>,
    /// The versions.
    pub protocols: Protocols,
    /// If there are any, only these cipher suites are used: Java's names, or patterns of them.
    pub included_ciphers: Vec<String>,
    /// These never are.
    pub excluded_ciphers: Vec<String>,
    /// How often the files are looked at for a change. With zero they never are.
    pub reload_interval: Duration,
    /// How long a client has for its handshake.
    pub handshake_timeout: Duration,
}

impl ServerTls {
    fn load(&self) -> Result<Arc<ServerConfig>, Error> {
        let provider = Arc::new(self.provider()?);
        let builder = ServerConfig::builder_with_provider(provider.clone())
            .with_protocol_versions(&self.protocols.versions())
            .map_err(|_| Error::Settings("the site's lists leave no cipher suite".to_owned()))?;
        let builder = match &self.clients {
            None => builder.with_no_client_auth(),
            Some(store) => {
                let mut roots = RootCertStore::empty();
                roots.add_parsable_certificates(store.load()?);
                let verifier = WebPkiClientVerifier::builder_with_provider(roots.into(), provider);
                let verifier = verifier.build().map_err(|why| Error::in_file(&store.file, why))?;
                builder.with_client_cert_verifier(verifier)
            }
        };
        let (chain, key) = self.keys.load()?;
        let unusable = |why| {
            Error::in_file(&self.keys.file, format!("the key or its certificate is unfit: {why}"))
        };
        builder.with_single_cert(chain, key).map(Arc::new).map_err(unusable)
    }

    fn provider(&self) -> Result<CryptoProvider, Error> {
        let patterns = |names: &[String]| {
            let pattern = |name| {
                let bad = |why| Error::Settings(format!("{name:?} names no cipher suites: {why}"));
                Regex::new(&format!("^(?:{name})$")).map_err(bad)
            };
            names.iter().map(pattern).collect::<Result<Vec<_>, _>>()
        };
        let (included, excluded) =
            (patterns(&self.included_ciphers)?, patterns(&self.excluded_ciphers)?);
        let mut provider = aws_lc_rs::default_provider();
        provider.cipher_suites.retain(|suite| {
            let name = suite.suite().as_str().unwrap_or_default().replace("TLS13_", "TLS_");
            let is_among = |list: &[Regex]| list.iter().any(|pattern| pattern.is_match(&name));
            (included.is_empty() || is_among(&included)) && !is_among(&excluded)
        });
        Ok(provider)
    }

    fn modification_times(&self) -> Vec<Option<SystemTime>> {
        let trusted = self.clients.as_ref().map(|store| &store.file);
        let files = [Some(&self.keys.file), self.keys.key_file.as_ref(), trusted];
        let time = |file| std::fs::metadata(file).and_then(|status| status.modified()).ok();
        files.into_iter().flatten().map(time).collect()
    }
}

/// Takes clients' handshakes, with a certificate that can be renewed while it runs.
#[derive(Clone, Debug)]
pub struct Acceptor(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    settings: ServerTls,
    loaded: Mutex<Loaded>,
}

#[derive(Debug)]
struct Loaded {
    config: Arc<ServerConfig>,
    modified: Vec<Option<SystemTime>>,
    looked: Instant,
}

impl Acceptor {
    /// Reads the stores. This blocks.
    pub fn new(settings: ServerTls) -> Result<Self, Error> {
        let modified = settings.modification_times();
        let loaded = Loaded { config: settings.load()?, modified, looked: Instant::now() };
        Ok(Self(Arc::new(Shared { settings, loaded: Mutex::new(loaded) })))
    }

    /// How long a client has for its handshake.
    pub fn handshake_timeout(&self) -> Duration {
        self.0.settings.handshake_timeout
    }

    /// Shakes hands, within that time.
    pub async fn accept<S>(&self, stream: S) -> io::Result<TlsStream<S>>
    where
        S: AsyncRead + AsyncWrite + Unpin,
    {
        let patience = self.handshake_timeout();
        let late = |_| io::Error::new(ErrorKind::TimedOut, format!("no handshake in {patience:?}"));
        timeout(patience, TlsAcceptor::from(self.config()).accept(stream)).await.map_err(late)?
    }

    /// The files are looked at on the side, so a slow disk holds up no handshake.
    fn config(&self) -> Arc<ServerConfig> {
        let (mut loaded, interval) = (self.0.loaded(), self.0.settings.reload_interval);
        if !interval.is_zero() && loaded.looked.elapsed() >= interval {
            loaded.looked = Instant::now();
            let shared = self.0.clone();
            spawn_blocking(move || shared.reload());
        }
        loaded.config.clone()
    }
}

impl Shared {
    fn loaded(&self) -> MutexGuard<'_, Loaded> {
        self.loaded.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn reload(&self) {
        let modified = self.settings.modification_times();
        if std::mem::replace(&mut self.loaded().modified, modified.clone()) == modified {
            return;
        }
        match self.settings.load() {
            Ok(config) => {
                self.loaded().config = config;
                tracing::info!(target: "tls", "{} was read again", self.settings.keys.file.display());
            }
            Err(error) => tracing::warn!(target: "tls", "the old certificate stays: {error}"),
        }
    }
}
