//! The web servers: who calls, from which pages, and at what cost.

use crate::http::{Authenticator, Policy};
use crate::kinds::{
    AtLeast, Delay, Flag, List, MILLISECONDS, OneOf, OrMinusOne, Period, SECONDS, Size, Text,
};

const FRAMING: OneOf<&str> = OneOf(&[("SAMEORIGIN", "SAMEORIGIN"), ("DENY", "DENY")]);

keys! {
    /// With `HTTPS_ONLY` both daemons serve TLS, at their `https.address`, and nothing else.
    const POLICY: OneOf<Policy> = Policy::KIND, "yarn.http.policy" => "HTTP_ONLY";
    /// With `kerberos`, web requests need SPNEGO.
    const AUTHENTICATOR: OneOf<Authenticator> = Authenticator::KIND,
        "hadoop.http.authentication.type" => "simple";
    /// Hadoop's own filters for authentication, the static user and CORS change nothing here. Any
    /// other is refused.
    const FILTERS: List = List, "hadoop.http.filter.initializers";
    /// Under `simple`, whether a request that names no user is served.
    const ANONYMOUS: Flag = Flag, "hadoop.http.authentication.simple.anonymous.allowed" => "true";
    /// Whether such a request may submit, kill or change anything. Unset, it may on loopback only.
    /// Under Kerberos it never may.
    const ANONYMOUS_CHANGES: Flag = Flag, "ironwool.http.anonymous-changes";
    /// The web server's principal, such as `HTTP/_HOST@REALM`. `*` is every `HTTP` one in the keytab.
    const PRINCIPAL: Text = Text, "hadoop.http.authentication.kerberos.principal";
    /// The file with its keys.
    const KEYTAB: Text = Text, "hadoop.http.authentication.kerberos.keytab";
    /// The ResourceManager's principal, if the above is unset.
    const RM_PRINCIPAL: Text = Text, "yarn.resourcemanager.webapp.spnego-principal";
    /// Likewise its keytab.
    const RM_KEYTAB: Text = Text, "yarn.resourcemanager.webapp.spnego-keytab-file";
    /// Likewise a node's principal.
    const NM_PRINCIPAL: Text = Text, "yarn.nodemanager.webapp.spnego-principal";
    /// Likewise its keytab.
    const NM_KEYTAB: Text = Text, "yarn.nodemanager.webapp.spnego-keytab-file";
    /// Rules for the principals of web requests, in place of `hadoop.security.auth_to_local`.
    const NAME_RULES: Text = Text, "hadoop.http.authentication.kerberos.name.rules";
    /// Paths that are read without a ticket, as the static user.
    const OPEN_PATHS: List = List, "hadoop.http.authentication.kerberos.endpoint.whitelist";
    /// The secret that signs the `hadoop.auth` cookie. Unset, it is `hadoop-http-auth-signature-secret`
    /// in the home folder if that exists, and otherwise random at each start.
    const SECRET_FILE: Text = Text, "hadoop.http.authentication.signature.secret.file";
    /// Where that secret comes from.
    const HAS_SECRET_FILE: OneOf<bool> = OneOf(&[("file", true), ("random", false), ("zookeeper", false)]),
        "hadoop.http.authentication.signer.secret.provider" => "file";
    /// How long a cookie is valid.
    const VALIDITY: Period = Period(SECONDS), "hadoop.http.authentication.token.validity" => "36000";
    /// How long one is valid without being used.
    const MAX_INACTIVE: OrMinusOne<Delay> = OrMinusOne(Delay(SECONDS)),
        "hadoop.http.authentication.token.max-inactive-interval" => "-1";
    /// The domain whose hosts get the cookie. Unset, only the host that gave it does.
    const COOKIE_DOMAIN: Text = Text, "hadoop.http.authentication.cookie.domain";
    /// Whether a browser keeps the cookie when it is closed.
    const COOKIE_PERSISTENT: Flag = Flag, "hadoop.http.authentication.cookie.persistent" => "false";

    /// Further names under which browsers reach a daemon, such as a load balancer's. `*` stands for
    /// any text.
    const HOSTS: List = List, "ironwool.http.allowed-hosts";
    /// Other sites' pages may call the REST API, as far as the next keys say.
    const CORS: Flag = Flag, "hadoop.http.cross-origin.enabled" => "false";
    /// The same for one daemon: `resourcemanager` or `nodemanager`.
    const DAEMON_CORS: Flag = Flag, "yarn.<daemon>.webapp.cross-origin.enabled" => "false";
    /// Whose pages: origins, with `*` in them or as `regex:…`. A lone `*` lets all read, and none
    /// change anything.
    const ORIGINS: List = List, "hadoop.http.cross-origin.allowed-origins" => "*";
    /// With which methods.
    const METHODS: List = List, "hadoop.http.cross-origin.allowed-methods" => "GET,POST,HEAD";
    /// With which headers.
    const HEADERS: List = List,
        "hadoop.http.cross-origin.allowed-headers" => "X-Requested-With,Content-Type,Accept,Origin";
    /// How long a browser may remember that.
    const MAX_AGE: Delay = Delay(SECONDS), "hadoop.http.cross-origin.max-age" => "1800";
    /// A browser's request to the REST API must carry a header.
    const CSRF: Flag = Flag, "yarn.<daemon>.webapp.rest-csrf.enabled" => "false";
    /// That header.
    const CSRF_HEADER: Text = Text, "yarn.<daemon>.webapp.rest-csrf.custom-header" => "X-XSRF-Header";
    /// The methods that need none.
    const CSRF_IGNORED: List = List,
        "yarn.<daemon>.webapp.rest-csrf.methods-to-ignore" => "GET,OPTIONS,HEAD";
    /// The patterns by which `User-Agent` tells a browser.
    const CSRF_BROWSERS: List = List,
        "yarn.<daemon>.webapp.rest-csrf.browser-useragents-regex" => "^Mozilla.*,^Opera.*";
    /// Replies say who may show them in a frame.
    const LIMITS_FRAMING: Flag = Flag, "yarn.webapp.xfs-filter.enabled" => "true";
    /// What they say.
    const FRAME_OPTIONS: OneOf<&'static str> = FRAMING,
        "yarn.<daemon>.webapp.xfs-filter.xframe-options" => "SAMEORIGIN";

    /// The most bytes in a request's line and headers together.
    const MAX_HEADER: AtLeast<usize> = AtLeast(8192), "hadoop.http.max.request.header.size" => "65536";
    /// The largest body of JSON or XML.
    const MAX_BODY: Size = Size, "ironwool.http.max-body-size" => "4m";
    /// The most connections to a web server.
    const MAX_CONNECTIONS: AtLeast<usize> = AtLeast(1), "ironwool.http.max-connections" => "8192";
    /// The most from one address.
    const MAX_PEER_CONNECTIONS: AtLeast<usize> = AtLeast(1),
        "ironwool.http.max-connections-per-peer" => "4096";
    /// The most requests from one address whose replies have not begun.
    const MAX_PEER_REQUESTS: AtLeast<usize> = AtLeast(1),
        "ironwool.http.max-requests-per-peer" => "1024";
    /// How long a request's head may take to arrive, and then its body, and a connection may be idle.
    const READ_TIMEOUT: Period = Period(MILLISECONDS), "hadoop.http.idle_timeout.ms" => "60000";
}
