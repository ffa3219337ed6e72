//! TLS, and the passwords of its stores.

use ironwool_tls::HostCheck;

use crate::address::Endpoint;
use crate::kinds::{Delay, Flag, List, MILLISECONDS, OneOf, Period, Text, Written};

const HOST_CHECKS: OneOf<HostCheck> = OneOf(&[
    ("DEFAULT", HostCheck::Always),
    ("STRICT", HostCheck::Always),
    ("STRICT_IE6", HostCheck::Always),
    ("DEFAULT_AND_LOCALHOST", HostCheck::ExceptLoopback),
    ("ALLOW_ALL", HostCheck::Never),
]);

keys! {
    /// The ResourceManager's web server under `HTTPS_ONLY`.
    const RM_WEB: Endpoint = Endpoint(8090),
        "yarn.resourcemanager.webapp.https.address" => "${yarn.resourcemanager.hostname}:8090";
    /// That of one of several.
    const HA_WEB: Endpoint = Endpoint(8090),
        "yarn.resourcemanager.webapp.https.address.<id>"
        => "${yarn.resourcemanager.hostname.<id>}:8090";
    /// A node's.
    const NM_WEB: Endpoint = Endpoint(8044),
        "yarn.nodemanager.webapp.https.address" => "${yarn.nodemanager.hostname}:8044";
    /// The file, beside the site files, that has the `ssl.server` keys. The site files may have them too.
    const SERVER_FILE: Text = Text, "hadoop.ssl.server.conf" => "ssl-server.xml";
    /// Likewise for `ssl.client`.
    const CLIENT_FILE: Text = Text, "hadoop.ssl.client.conf" => "ssl-client.xml";
    /// The server's key and certificates: JKS, JCEKS, PKCS12 or PEM, as its content tells.
    const KEY_STORE: Text = Text, "ssl.server.keystore.location";
    /// A PEM file with the key, where the above has only certificates.
    const KEY_FILE: Text = Text, "ironwool.ssl.server.key.location";
    /// The store's password.
    const STORE_PASSWORD: Written = Written("a password"), "ssl.server.keystore.password";
    /// The key's, if it has its own.
    const KEY_PASSWORD: Written = Written("a password"), "ssl.server.keystore.keypassword";
    /// How often a server looks whether its stores have changed. With 0 it never does.
    const RELOAD_INTERVAL: Delay = Delay(MILLISECONDS), "ssl.server.stores.reload.interval" => "10000";
    /// The only cipher suites that a server uses: names, or regular expressions.
    const INCLUDED_CIPHERS: List = List, "ssl.server.include.cipher.list";
    /// Those that it never uses.
    const EXCLUDED_CIPHERS: List = List, "ssl.server.exclude.cipher.list";
    /// Whom a `client` or a `server` trusts. Without a store, a client trusts whom the system does.
    const TRUST_STORE: Text = Text, "ssl.<side>.truststore.location";
    /// Its password.
    const TRUST_PASSWORD: Written = Written("a password"), "ssl.<side>.truststore.password";
    /// The shuffle service demands a certificate of each reducer.
    const CLIENT_CERTIFICATES: Flag = Flag, "hadoop.ssl.require.client.cert" => "false";
    /// Whether a certificate that the client's store vouches for must name the server's host.
    const HOST_CHECK: OneOf<HostCheck> = HOST_CHECKS, "hadoop.ssl.hostname.verifier" => "DEFAULT";
    /// The versions of TLS. Older ones than these are never spoken.
    const PROTOCOLS: List = List, "hadoop.ssl.enabled.protocols" => "TLSv1.2,TLSv1.3";
    /// How long a client has for its handshake.
    const HANDSHAKE_TIMEOUT: Period = Period(MILLISECONDS),
        "ironwool.ssl.handshake-timeout-ms" => "10000";
    /// Where passwords are looked up first: `jceks://file/PATH` or `localjceks://file/PATH`.
    const PROVIDERS: List = List, "hadoop.security.credential.provider.path";
    /// The file, beside the site files, with those stores' password. `HADOOP_CREDSTORE_PASSWORD` wins.
    const PROVIDER_PASSWORD_FILE: Text = Text,
        "hadoop.security.credstore.java-keystore-provider.password-file";
    /// Whether a password that no store has is taken from the site files.
    const CLEAR_PASSWORDS: Flag = Flag, "hadoop.security.credential.clear-text-fallback" => "true";
}
