//! The issuers of delegation tokens, their renewal, and the timeline server.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use ironwool_hadoop_conf::Error;

use crate::keys::{client, kerberos, tokens as keys};
use crate::{Address, ArchiveSettings, Site, WebClientSettings};

const TOKEN_FILE_VARIABLE: &str = "HADOOP_TOKEN_FILE_LOCATION";
/// The keys that say where a name service's NameNodes, and the key server, are.
const ROUTE_KEYS: [&str; 5] = [
    "dfs.ha.namenodes.",
    "dfs.namenode.rpc-address.",
    "dfs.namenode.http-address",
    "dfs.namenode.https-address",
    "hadoop.security.key.provider.path",
];

/// Where the servers that issue delegation tokens are, and who they are.
#[derive(Clone, PartialEq, Eq)]
pub struct IssuerSettings {
    /// The URL of the file system of a path that names none.
    pub default_file_system: String,
    /// Those of the site's values whose keys pass [`Self::is_route_key`].
    pub routes: BTreeMap<String, String>,
    /// Whether a token's service is an IP address.
    pub service_by_ip: bool,
    /// A glob for NameNodes' principals.
    pub namenode_pattern: String,
    /// That of MapReduce's history server. It may hold `_HOST`.
    pub history_principal: Option<String>,
    /// That of a ResourceManager, likewise.
    pub resource_manager_principal: Option<String>,
    /// Further web servers that may be called, as `host:port`. With `*`, any may.
    pub web_issuers: Vec<String>,
    /// How web servers are called.
    pub web: WebClientSettings,
    /// `None` unless version 1 of the timeline service is on.
    pub timeline: Option<TimelineSettings>,
}

/// A version 1 timeline server.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TimelineSettings {
    /// Its web port.
    pub address: Address,
    /// Whether that speaks HTTPS.
    pub is_https: bool,
    /// How often it is tried again. `None` sets no limit.
    pub max_retries: Option<u32>,
    /// The pause between tries.
    pub retry_interval: Duration,
    /// Whether a client goes on without its token.
    pub best_effort: bool,
}

/// What the ResourceManager does for applications' tokens and for their history.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RenewerSettings {
    /// Whom it calls.
    pub issuers: IssuerSettings,
    /// How little life a token may have left to gain before it gets a successor. `None` unless the
    /// ResourceManager is a proxy user.
    pub successor_margin: Option<Duration>,
    /// Whether tokens are cancelled even if their application asks to keep them.
    pub always_cancel: bool,
    /// How long an issuer has to answer.
    pub timeout: Duration,
    /// The longest pause between tries.
    pub retry_interval: Duration,
    /// How often a call is repeated before a new application fails.
    pub max_retries: u32,
    /// Whether the ResourceManager's own tokens authenticate web requests.
    pub tokens_on_http: bool,
    /// Whether it tells the timeline server, if there is one, of applications.
    pub publishes: bool,
    /// Whether that includes the containers that are no masters.
    pub publishes_tasks: bool,
}

/// What a client needs to give a job its tokens.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CollectorSettings {
    /// Whom it calls.
    pub issuers: IssuerSettings,
    /// The folder of aggregated logs, if nodes upload any.
    pub log_root: Option<String>,
    /// The credentials files of this process. A later one's token wins.
    pub token_files: Vec<PathBuf>,
}

impl IssuerSettings {
    /// Whether the key is one that leads to an issuer.
    pub fn is_route_key(key: &str) -> bool {
        ROUTE_KEYS.iter().any(|start| key.starts_with(start))
    }

    fn read(site: &Site) -> Result<Self, Error> {
        let mut routes = BTreeMap::new();
        for (key, _) in site.stated_keys().filter(|(key, _)| Self::is_route_key(key)) {
            let value = site.stated_value(key, false)?;
            routes.extend(value.map(|value| (key.to_owned(), value.trimmed().to_owned())));
        }
        let web = WebClientSettings::read(site)?;
        Ok(Self {
            default_file_system: site.get(&client::FILE_SYSTEM)?,
            routes,
            service_by_ip: site.get(&keys::SERVICE_BY_IP)?,
            namenode_pattern: site.get(&keys::NAMENODE_PATTERN)?,
            history_principal: site.optional(&keys::HISTORY_PRINCIPAL)?,
            resource_manager_principal: site
                .stated_value(&kerberos::RM_PRINCIPAL.name, false)?
                .map(|value| value.trimmed().to_owned()),
            web_issuers: site.optional(&keys::WEB_ISSUERS)?.unwrap_or_default(),
            timeline: TimelineSettings::read(site, web.is_https)?,
            web,
        })
    }
}

/// Leaves out the URLs, which may hold passwords.
impl fmt::Debug for IssuerSettings {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("IssuerSettings").field("timeline", &self.timeline).finish_non_exhaustive()
    }
}

impl TimelineSettings {
    fn read(site: &Site, is_https: bool) -> Result<Option<Self>, Error> {
        if !site.get(&client::TIMELINE)? || site.get(&client::TIMELINE_VERSION)? >= 2.0 {
            return Ok(None);
        }
        Ok(Some(Self {
            address: site.get(if is_https {
                &keys::TIMELINE_HTTPS
            } else {
                &keys::TIMELINE_WEB
            })?,
            is_https,
            max_retries: site.get(&keys::TIMELINE_RETRIES)?,
            retry_interval: site.get(&keys::TIMELINE_PAUSE)?,
            best_effort: site.get(&keys::TIMELINE_BEST_EFFORT)?,
        }))
    }
}

impl RenewerSettings {
    pub(crate) fn read(site: &Site) -> Result<Self, Error> {
        let margin = site.get(&keys::SUCCESSOR_MARGIN)?;
        Ok(Self {
            issuers: IssuerSettings::read(site)?,
            successor_margin: site.get(&keys::PROXY_USER)?.then_some(margin),
            always_cancel: site.get(&keys::ALWAYS_CANCEL)?,
            timeout: site.get(&keys::RENEWER_TIMEOUT)?,
            retry_interval: site.get(&keys::RENEWER_PAUSE)?,
            max_retries: site.get(&keys::RENEWER_RETRIES)?,
            tokens_on_http: site.get(&keys::TOKENS_ON_HTTP)?,
            publishes: site.get(&keys::PUBLISH)?,
            publishes_tasks: site.get(&keys::PUBLISH_TASKS)?,
        })
    }
}

impl CollectorSettings {
    /// Reads the keys, and the names of the credentials files. No such file is opened.
    pub fn from_site(site: &Site) -> Result<Self, Error> {
        let logs = ArchiveSettings::from_site(site)?;
        Ok(Self {
            issuers: IssuerSettings::read(site)?,
            log_root: logs.enabled.then_some(logs.root),
            token_files: site.token_files()?,
        })
    }
}

impl Site {
    /// The credentials files of this process, in the order in which Hadoop reads them.
    pub fn token_files(&self) -> Result<Vec<PathBuf>, Error> {
        let stated = self.optional(&keys::TOKEN_FILES)?.unwrap_or_default();
        let inherited = self.environment(TOKEN_FILE_VARIABLE).unwrap_or_default().split(',');
        let names = stated.iter().map(String::as_str).chain(inherited).map(str::trim);
        Ok(names.filter(|name| !name.is_empty()).map(PathBuf::from).collect())
    }
}
