//! How a web server knows its callers.

use std::path::{Path, PathBuf};
use std::time::Duration;

use ironwool_hadoop_conf::Error;
use ironwool_kerberos::NameRules;

use crate::address::is_wildcard;
use crate::findings::Daemon;
use crate::keys::{Key, http as keys, kerberos};
use crate::kinds::{OneOf, Text};
use crate::{Listener, Site};

/// The initializers whose filters Ironwool has built in, and those that only other daemons use.
const KNOWN_FILTERS: &[&str] = &[
    "org.apache.hadoop.http.lib.StaticUserWebFilter",
    "org.apache.hadoop.security.AuthenticationFilterInitializer",
    "org.apache.hadoop.security.HttpCrossOriginFilterInitializer",
    "org.apache.hadoop.security.authentication.server.ProxyUserAuthenticationFilterInitializer",
    "org.apache.hadoop.yarn.server.security.http.RMAuthenticationFilterInitializer",
    "org.apache.hadoop.yarn.server.timeline.security.TimelineAuthenticationFilterInitializer",
    "org.apache.hadoop.yarn.server.webproxy.amfilter.AmFilterInitializer",
];
const SECRET_IN_HOME: &str = "hadoop-http-auth-signature-secret";

/// How a web server knows its callers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum WebAuthentication {
    /// They are who they say.
    Names {
        /// Whether one that says nothing is served.
        allows_anonymous: bool,
    },
    /// All are anonymous: the cluster has Kerberos, so no name is believed, but no SPNEGO.
    Nobody,
    /// By their tickets.
    Spnego(Box<SpnegoSettings>),
}

/// What a web server needs for SPNEGO.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SpnegoSettings {
    /// It may hold `_HOST`. `None` stands for every `HTTP` principal in the keytab.
    pub principal: Option<String>,
    /// The host that `_HOST` stands for. `None` if that is the machine's full name.
    pub host: Option<String>,
    /// The file with the principal's keys.
    pub keytab: PathBuf,
    /// From principals to users' names.
    pub rules: NameRules,
    /// Paths that are read without a ticket.
    pub open_paths: Vec<String>,
    /// What spares a caller the next ticket.
    pub cookie: CookieSettings,
}

/// The signed `hadoop.auth` cookie.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CookieSettings {
    /// With `None` the secret is random.
    pub secret_file: Option<PathBuf>,
    /// How long it is valid.
    pub validity: Duration,
    /// How long it is valid without being used.
    pub max_inactive: Option<Duration>,
    /// The hosts that get it, besides the one that gave it.
    pub domain: Option<String>,
    /// Whether it outlasts the browser.
    pub is_persistent: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Authenticator {
    Simple,
    Kerberos,
}

impl Authenticator {
    pub(crate) const KIND: OneOf<Self> =
        OneOf(&[("simple", Self::Simple), ("kerberos", Self::Kerberos)]);
}

impl WebAuthentication {
    /// Apache also wants a filter named before it authenticates. Here the type is enough, so that a
    /// site that has forgotten the filter is not left open.
    pub(super) fn read(site: &Site, daemon: Daemon, web: &Listener) -> Result<Self, Error> {
        let filters = site.optional(&keys::FILTERS)?.unwrap_or_default();
        if let Some(filter) = filters.iter().find(|name| !KNOWN_FILTERS.contains(&name.as_str())) {
            let why =
                format!("{filter} is not honoured, and is not safe to ignore: it is Java code");
            return Err(site.error(&keys::FILTERS, why));
        }
        let allows_anonymous = site.get(&keys::ANONYMOUS)?;
        match (site.get(&keys::AUTHENTICATOR)?, site.get(&kerberos::IS_KERBEROS)?) {
            (Authenticator::Kerberos, _) => {
                Ok(Self::Spnego(SpnegoSettings::read(site, daemon, web)?.into()))
            }
            (Authenticator::Simple, false) => Ok(Self::Names { allows_anonymous }),
            (Authenticator::Simple, true) if allows_anonymous => Ok(Self::Nobody),
            (Authenticator::Simple, true) => {
                let why = format!(
                    "nobody could be served, since under Kerberos no claimed name is believed: set {} \
                     to kerberos",
                    keys::AUTHENTICATOR.name
                );
                Err(site.error(&keys::ANONYMOUS, why))
            }
        }
    }

    /// Whether callers must have a ticket, or something that they got for one.
    pub fn is_spnego(&self) -> bool {
        matches!(self, Self::Spnego(_))
    }

    pub(super) fn warning(&self, site: &Site) -> Result<Option<crate::Finding>, Error> {
        let provider = site.stated_value(&keys::HAS_SECRET_FILE.name, false)?;
        let zookeeper = provider.filter(|value| value.trimmed().eq_ignore_ascii_case("zookeeper"));
        Ok(match self {
            Self::Names { .. } => None,
            Self::Nobody => Some(site.error(
                &keys::AUTHENTICATOR,
                "web requests are not authenticated: anybody may read as the static user, and \
                 nobody may change anything. Set this key to kerberos",
            )),
            Self::Spnego(_) => zookeeper
                .map(|value| value.error("not honoured: each daemon signs with a random secret")),
        })
    }
}

impl SpnegoSettings {
    fn read(site: &Site, daemon: Daemon, web: &Listener) -> Result<Self, Error> {
        let (own_principal, own_keytab) = match daemon {
            Daemon::ResourceManager => (keys::RM_PRINCIPAL, keys::RM_KEYTAB),
            Daemon::NodeManager => (keys::NM_PRINCIPAL, keys::NM_KEYTAB),
        };
        let required = |key: Key<Text>, own: Key<Text>| {
            let value = site.optional(&key)?.or(site.optional(&own)?);
            value.ok_or_else(|| site.error(&key, "SPNEGO needs it"))
        };
        let rules = match site.stated_value(&keys::NAME_RULES.name, false)? {
            Some(rules) => rules,
            None => site.get(&kerberos::NAME_RULES)?,
        };
        let has_own_name =
            !is_wildcard(&web.bind.host) || web.advertised_host != crate::machine::host_name();
        Ok(Self {
            principal: Some(required(keys::PRINCIPAL, own_principal)?).filter(|name| name != "*"),
            host: has_own_name.then(|| web.advertised_host.clone()),
            keytab: required(keys::KEYTAB, own_keytab)?.into(),
            rules: NameRules::parse(rules.text(), site.get(&kerberos::RULE_MECHANISM)?)
                .map_err(|error| rules.error(error.to_string()))?,
            open_paths: site.optional(&keys::OPEN_PATHS)?.unwrap_or_default(),
            cookie: CookieSettings::read(site)?,
        })
    }
}

impl CookieSettings {
    fn read(site: &Site) -> Result<Self, Error> {
        let in_home = || Some(Path::new(site.environment("HOME")?).join(SECRET_IN_HOME));
        let stated = site.optional(&keys::SECRET_FILE)?.map(PathBuf::from);
        let secret_file = stated.or_else(|| in_home().filter(|file| file.exists()));
        let domain = site.optional(&keys::COOKIE_DOMAIN)?;
        let is_in_name = |one: char| one.is_ascii_alphanumeric() || "-._".contains(one);
        if domain.as_ref().is_some_and(|domain| !domain.chars().all(is_in_name)) {
            return Err(site.error(&keys::COOKIE_DOMAIN, "it is no domain's name"));
        }
        Ok(Self {
            secret_file: if site.get(&keys::HAS_SECRET_FILE)? { secret_file } else { None },
            validity: site.get(&keys::VALIDITY)?,
            max_inactive: site.get(&keys::MAX_INACTIVE)?.filter(|time| !time.is_zero()),
            domain,
            is_persistent: site.get(&keys::COOKIE_PERSISTENT)?,
        })
    }
}
