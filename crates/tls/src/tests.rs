//! Stores that OpenSSL makes, and handshakes with them. Those of keytool are tried in `compat/`.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use tempfile::TempDir;
use tokio_rustls::TlsConnector;

use crate::store::Contents;
use crate::store::certificate::Names;
use crate::*;

const NEW_KEY: &str = "req -x509 -days 1 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256";

/// A folder with an authority.
struct Files(TempDir);

impl Files {
    fn new() -> Self {
        let files = Self(TempDir::new().unwrap());
        files.self_signed("ca", "authority");
        files
    }

    fn openssl(&self, line: &str) {
        let mut command = Command::new("openssl");
        let output = command.args(line.split_whitespace()).current_dir(&self.0).output().unwrap();
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    }

    fn self_signed(&self, name: &str, host: &str) {
        self.openssl(&format!("{NEW_KEY} -keyout {name}.key -out {name}.pem -subj /CN={host}"));
    }

    fn issue(&self, name: &str, host: &str, more: &str) {
        let issuer = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE";
        self.self_signed(name, &format!("{host} {issuer} {more}"));
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn store(&self, name: &str, password: &str) -> KeyStore {
        let password = Password {
            key: "the.key".into(),
            stated: Some(password.into()),
            ..Password::default()
        };
        KeyStore { file: self.path(name), password, ..KeyStore::default() }
    }

    fn server(&self, name: &str) -> ServerTls {
        let key_file = Some(self.path(&format!("{name}.key")));
        ServerTls {
            keys: KeyStore { key_file, ..self.store(&format!("{name}.pem"), "secret") },
            clients: None,
            protocols: Protocols::Both,
            included_ciphers: Vec::new(),
            excluded_ciphers: Vec::new(),
            reload_interval: Duration::ZERO,
            handshake_timeout: Duration::from_secs(60),
        }
    }

    fn client(&self, trusted: &str) -> ClientTls {
        let store = TrustStore { file: self.path(trusted), ..TrustStore::default() };
        ClientTls { store: Ok(Some(store)), ..ClientTls::default() }
    }
}

async fn connects(server: &Acceptor, client: ClientConfig, host: &'static str) -> bool {
    let (near, far) = tokio::io::duplex(1 << 16);
    let connecting = TlsConnector::from(Arc::new(client)).connect(host.try_into().unwrap(), near);
    tokio::try_join!(connecting, server.accept(far)).is_ok()
}

#[test]
fn pkcs12_opens_in_every_common_cipher_and_only_with_its_password() {
    let files = Files::new();
    files.issue("node", "node", "");
    let (plain_chain, plain_key) = files.server("node").keys.load().unwrap();
    let export = "pkcs12 -export -in node.pem -inkey node.key -certfile ca.pem -out node.p12";
    for how in ["", "-legacy", "-keypbe AES-128-CBC -certpbe AES-192-CBC -macalg sha512", "-nomac"]
    {
        files.openssl(&format!("{export} -passout pass:sésame {how}"));
        let (chain, key) = files.store("node.p12", "sésame").load().unwrap();
        assert_eq!((chain.len(), &chain[0], &key), (2, &plain_chain[0], &plain_key), "{how}");
        let error = files.store("node.p12", "guessed").load().unwrap_err().to_string();
        assert!(error.contains("node.p12: the password is wrong") && !error.contains("guessed"));
    }
    let KeyStore { file, password, .. } = files.store("node.p12", "sésame");
    assert_eq!(TrustStore { file, password }.load().unwrap(), plain_chain, "not its issuer");
}

#[test]
fn a_pem_key_may_be_encrypted_and_must_fit_its_certificate() {
    let files = Files::new();
    files.issue("node", "node", "");
    let mut server = files.server("node");
    files.openssl("pkcs8 -topk8 -in node.key -out locked.key -passout pass:secret");
    server.keys.key_file = Some(files.path("locked.key"));
    Acceptor::new(server.clone()).unwrap();
    for (key_file, complaint) in [
        (Some("ca.key"), "node.pem: the key or its certificate is unfit"),
        (Some("absent.key"), "absent.key: No such file"),
        (None, "node.pem: it holds no private key"),
    ] {
        server.keys.key_file = key_file.map(|name| files.path(name));
        let error = Acceptor::new(server.clone()).unwrap_err().to_string();
        assert!(error.contains(complaint), "{error}");
    }
}

#[tokio::test]
async fn a_server_must_be_vouched_for_and_be_the_host_that_was_called() {
    let files = Files::new();
    files.issue("listed", "common", "-addext subjectAltName=DNS:listed");
    files.issue("common", "*.example.com", "");
    files.self_signed("lone", "lone");
    for (server, trusted, check, host, expected) in [
        ("listed", "ca.pem", HostCheck::Always, "listed", true),
        ("listed", "ca.pem", HostCheck::Always, "common", false),
        ("listed", "ca.pem", HostCheck::Always, "localhost", false),
        ("listed", "ca.pem", HostCheck::ExceptLoopback, "localhost", true),
        ("listed", "ca.pem", HostCheck::ExceptLoopback, "other", false),
        ("listed", "ca.pem", HostCheck::Never, "other", true),
        ("listed", "lone.pem", HostCheck::Never, "listed", false),
        ("listed", "absent.pem", HostCheck::Never, "listed", false),
        ("common", "ca.pem", HostCheck::Always, "a.example.com", true),
        ("common", "ca.pem", HostCheck::Always, "a.b.example.com", false),
        ("lone", "lone.pem", HostCheck::Always, "lone", true),
        ("lone", "lone.pem", HostCheck::Always, "other", false),
        ("lone", "ca.pem", HostCheck::Always, "lone", false),
    ] {
        let acceptor = Acceptor::new(files.server(server)).unwrap();
        let client = ClientTls { host_check: check, ..files.client(trusted) };
        let passed_on = client.trust().map(|it| Trust::decode(&it.encode()).unwrap().config());
        for config in std::iter::once(client.config()).chain(passed_on) {
            let connected = connects(&acceptor, config, host).await;
            assert_eq!(connected, expected, "{server} by {trusted} as {host}, {check:?}");
        }
    }
}

#[tokio::test]
async fn a_server_keeps_to_its_versions_and_ciphers_and_may_demand_a_certificate() {
    let files = Files::new();
    files.issue("node", "node", "");
    let old_client = ClientTls { protocols: Protocols::Tls12, ..files.client("ca.pem") };
    let plain = files.server("node");
    for (server, expected) in [
        (plain.clone(), true),
        (ServerTls { protocols: Protocols::Tls13, ..plain.clone() }, false),
        (ServerTls { excluded_ciphers: vec![".*_ECDSA_.*".into()], ..plain.clone() }, false),
        (
            ServerTls { included_ciphers: vec!["TLS_AES_128_GCM_SHA256".into()], ..plain.clone() },
            false,
        ),
        (ServerTls { clients: old_client.store.clone().unwrap(), ..plain.clone() }, false),
    ] {
        let acceptor = Acceptor::new(server.clone()).unwrap();
        assert_eq!(connects(&acceptor, old_client.config(), "node").await, expected, "{server:?}");
    }
}

#[tokio::test]
async fn a_renewed_certificate_is_taken_up() {
    let files = Files::new();
    files.issue("node", "old", "");
    let reload_interval = Duration::from_millis(1);
    let server = Acceptor::new(ServerTls { reload_interval, ..files.server("node") }).unwrap();
    files.issue("node", "new", "");
    let renewal =
        async { while !connects(&server, files.client("ca.pem").config(), "new").await {} };
    tokio::time::timeout(Duration::from_secs(60), renewal).await.unwrap();
}

#[test]
fn no_damage_to_a_store_panics() {
    let files = Files::new();
    let unguarded = "-nomac -certpbe NONE -keypbe NONE -passout pass:";
    files.openssl(&format!("pkcs12 -export -in ca.pem -inkey ca.key -out ca.p12 {unguarded}"));
    files.openssl("x509 -in ca.pem -outform der -out ca.der");
    let mut samples =
        Vec::from(["ca.p12", "ca.pem", "ca.der"].map(|it| fs::read(files.path(it)).unwrap()));
    let head = b"\xCE\xCE\xCE\xCE\0\0\0\x02\0\0\0\x01\0\0\0\x03\0\x01a12345678\xAC\xED\0\x05sr";
    samples.push(
        [&head[..], b"\0\x01C123456789\0\x01[\0\x01ft\0\x01Bxpup\0\0\0\x01z", &[0; 20]].concat(),
    );
    let config = Config {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let edits = prop::collection::vec((any::<Index>(), any::<u8>()), 1..4);
    let outcome = TestRunner::new(config).run(&(any::<Index>(), edits), |(sample, edits)| {
        let mut bytes = sample.get(&samples).clone();
        for (place, byte) in edits {
            *place.get_mut(&mut bytes) = byte;
        }
        let _ = Contents::parse(&bytes, None);
        let _ = Names::of(&bytes).map(|names| (names.common_name(), names.lists_hosts()));
        Ok(())
    });
    outcome.unwrap();
}
