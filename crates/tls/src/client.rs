//! The client's end: whom it trusts.
//!
//! Hadoop's sites are full of certificates that Java takes and browsers do not: self-signed ones
//! that lie in the trust store themselves, and ones that name their host only as the common name.

use std::sync::{Arc, OnceLock};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms, aws_lc_rs};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};

use crate::store::certificate::Names;
use crate::{Error, Protocols, TrustStore};

/// Whether a server's certificate must name the host that was called.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum HostCheck {
    /// It must.
    #[default]
    Always,
    /// It must, unless that is this host.
    ExceptLoopback,
    /// Any trusted certificate serves for any host.
    Never,
}

/// How a client speaks TLS to the cluster's daemons.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClientTls {
    /// With `None`, the system's authorities are trusted. An error is told when a server is to be
    /// judged, so that it stops no client that never speaks TLS.
    pub store: Result<Option<TrustStore>, Error>,
    /// It applies to the store's certificates. The system's must always name their host.
    pub host_check: HostCheck,
    /// The versions.
    pub protocols: Protocols,
}

/// What a [`ClientTls`] trusts, once read. It holds no secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trust {
    certificates: Vec<CertificateDer<'static>>,
    host_check: HostCheck,
}

impl ClientTls {
    /// The configuration for a client. The certificates are read at its first handshake.
    pub fn config(&self) -> ClientConfig {
        config(Verifier::new(self.clone(), OnceLock::new()), self.protocols)
    }

    /// Reads the certificates. This blocks.
    pub fn trust(&self) -> Result<Trust, Error> {
        Ok(match self.store.clone()? {
            Some(store) => Trust { certificates: store.load()?, host_check: self.host_check },
            None => Trust {
                certificates: rustls_native_certs::load_native_certs().certs,
                host_check: HostCheck::Always,
            },
        })
    }
}

impl Default for ClientTls {
    fn default() -> Self {
        Self { store: Ok(None), host_check: HostCheck::default(), protocols: Protocols::default() }
    }
}

impl Trust {
    /// As text, for a process that may not read the store.
    pub fn encode(&self) -> String {
        let certificates = self.certificates.iter().map(|it| format!(" {}", STANDARD.encode(it)));
        format!("{:?}{}", self.host_check, String::from_iter(certificates))
    }

    /// Reads what [`Self::encode`] gave.
    pub fn decode(text: &str) -> Option<Self> {
        let mut words = text.split(' ');
        let checks = [HostCheck::Always, HostCheck::ExceptLoopback, HostCheck::Never];
        let first = words.next()?;
        let host_check = checks.into_iter().find(|check| format!("{check:?}") == first)?;
        let certificates = words.map(|word| Some(STANDARD.decode(word).ok()?.into()));
        Some(Self { certificates: certificates.collect::<Option<_>>()?, host_check })
    }

    /// The configuration for a client.
    pub fn config(self) -> ClientConfig {
        let anchors = OnceLock::from(Ok(Anchors::from(self)));
        config(Verifier::new(ClientTls::default(), anchors), Protocols::default())
    }
}

fn config(verifier: Verifier, protocols: Protocols) -> ClientConfig {
    ClientConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
        .with_protocol_versions(&protocols.versions())
        .expect("the provider has cipher suites for both versions")
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_no_client_auth()
}

#[derive(Debug)]
struct Anchors {
    trust: Trust,
    roots: RootCertStore,
}

impl From<Trust> for Anchors {
    fn from(trust: Trust) -> Self {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(trust.certificates.iter().cloned());
        Self { trust, roots }
    }
}

#[derive(Debug)]
struct Verifier {
    source: ClientTls,
    anchors: OnceLock<Result<Anchors, Error>>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    fn new(source: ClientTls, anchors: OnceLock<Result<Anchors, Error>>) -> Self {
        let algorithms = aws_lc_rs::default_provider().signature_verification_algorithms;
        Self { source, anchors, algorithms }
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        issuers: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let anchors = self.anchors.get_or_init(|| self.source.trust().map(Into::into)).as_ref();
        let Anchors { trust, roots } =
            anchors.map_err(|error| rustls::Error::General(error.to_string()))?;
        let parsed = ParsedCertificate::try_from(certificate)?;
        if !trust.certificates.iter().any(|trusted| trusted[..] == certificate[..]) {
            let algorithms = self.algorithms.all;
            verify_server_cert_signed_by_trust_anchor(&parsed, roots, issuers, now, algorithms)?;
        }
        let is_exempt = match trust.host_check {
            HostCheck::Always => false,
            HostCheck::ExceptLoopback => {
                ["localhost", "127.0.0.1", "::1"].contains(&&*host.to_str())
            }
            HostCheck::Never => true,
        };
        if !is_exempt && !has_as_common_name(certificate, host) {
            verify_server_name(&parsed, host)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

/// The common name counts only in a certificate that lists no hosts (RFC 2818).
fn has_as_common_name(certificate: &[u8], host: &ServerName<'_>) -> bool {
    let names = Names::of(certificate).ok().filter(|names| names.lists_hosts() == Ok(false));
    let Some(Ok(Some(name))) = names.map(|names| names.common_name()) else { return false };
    match (name.strip_prefix("*."), host) {
        (Some(domain), ServerName::DnsName(host)) => {
            host.as_ref().split_once('.').is_some_and(|(_, rest)| rest.eq_ignore_ascii_case(domain))
        }
        _ => name.eq_ignore_ascii_case(&host.to_str()),
    }
}
