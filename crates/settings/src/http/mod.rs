//! What the web servers and their clients read.

mod authentication;
mod browsers;

use std::time::Duration;

use ironwool_hadoop_conf::Error;
use ironwool_tls::{ClientTls, ServerTls};

pub(crate) use self::authentication::Authenticator;
pub use self::authentication::{CookieSettings, SpnegoSettings, WebAuthentication};
pub use self::browsers::{BrowserSettings, CrossOrigin, CsrfSettings, Patterns};
use crate::address::{Endpoint, is_loopback, is_wildcard, resource_manager_ids, service_address};
use crate::findings::Daemon;
use crate::keys::{Key, access, addresses, http as keys, kerberos, tls as tls_keys};
use crate::kinds::OneOf;
use crate::{Address, Listener, Site, tls};

/// The settings of one daemon's web server.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HttpSettings {
    /// `None` for plain HTTP.
    pub tls: Option<ServerTls>,
    /// How callers are known.
    pub authentication: WebAuthentication,
    /// Whether an anonymous caller may do more than read.
    pub anonymous_changes: bool,
    /// What pages in browsers may do.
    pub browsers: BrowserSettings,
    /// What a caller may cost.
    pub limits: HttpLimits,
    /// How the daemon calls other web servers of the cluster.
    pub client: WebClientSettings,
    /// The key that gives the server's address.
    pub address_key: &'static str,
    /// How the daemon is more open than its site may think. They should be logged at the start.
    pub warnings: Vec<crate::Finding>,
}

/// What a caller of a web server may cost.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HttpLimits {
    /// A request's line and headers together.
    pub max_header_bytes: usize,
    /// A body that is parsed.
    pub max_body_bytes: usize,
    /// Connections from everybody.
    pub max_connections: usize,
    /// Connections from one address.
    pub max_peer_connections: usize,
    /// Requests from one address whose replies have not begun.
    pub max_peer_requests: usize,
    /// For a request's head, for its body, and for an idle connection.
    pub read_timeout: Duration,
}

/// How the daemons' web servers are called.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct WebClientSettings {
    /// Whether they serve TLS.
    pub is_https: bool,
    /// Whom a client trusts.
    pub tls: ClientTls,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Policy {
    Http,
    Https,
    /// Apache's YARN takes it for `Http`.
    Both,
}

impl Policy {
    pub(crate) const KIND: OneOf<Self> = OneOf(&[
        ("HTTP_ONLY", Self::Http),
        ("HTTPS_ONLY", Self::Https),
        ("HTTP_AND_HTTPS", Self::Both),
    ]);
}

impl HttpSettings {
    /// `others` are the daemon's listeners besides `web`.
    pub(crate) fn read(
        site: &Site,
        daemon: Daemon,
        web: &Listener,
        others: &[&Listener],
    ) -> Result<Self, Error> {
        let (is_kerberos, client) =
            (site.get(&kerberos::IS_KERBEROS)?, WebClientSettings::read(site)?);
        let authentication = WebAuthentication::read(site, daemon, web)?;
        let anonymous_changes = matches!(authentication, WebAuthentication::Names { .. })
            && site.optional(&keys::ANONYMOUS_CHANGES)?.unwrap_or(is_loopback(&web.bind.host));
        let own_user_only = site.get(&access::OWN_USER_ONLY)?;

        let mut warnings = Vec::from_iter(tls::unread_providers(site)?);
        let is_wide = others.iter().chain([&web]).any(|listener| !is_loopback(&listener.bind.host));
        if is_wide && !is_kerberos && !own_user_only {
            let why = format!(
                "listening beyond loopback without authentication: whoever reaches this host can \
                 run any command on the cluster, under any name. Set {} to kerberos, or close the \
                 network",
                kerberos::IS_KERBEROS.name
            );
            warnings.push(crate::findings::at_rm_address(site, why));
        }
        warnings.extend(authentication.warning(site)?);
        if site.get(&keys::POLICY)? == Policy::Both {
            warnings.push(site.error(&keys::POLICY, "as in Apache, only HTTP is served"));
        }
        Ok(Self {
            tls: client.is_https.then(|| tls::server(site, false)).transpose()?,
            authentication,
            anonymous_changes,
            browsers: BrowserSettings::read(site, daemon, web)?,
            limits: HttpLimits::read(site)?,
            client,
            address_key: match daemon {
                Daemon::ResourceManager => resource_manager_keys(site)?.0.pattern,
                Daemon::NodeManager => node_key(site)?.pattern,
            },
            warnings,
        })
    }

    /// `http` or `https`: that of this server, and of all others in the cluster.
    pub fn scheme(&self) -> &'static str {
        self.client.scheme()
    }
}

impl Default for HttpSettings {
    /// Those of a ResourceManager whose site states nothing.
    fn default() -> Self {
        let site = Site::with_variables(Default::default());
        let read = || {
            let web = Listener::read(&site, &addresses::RM_WEB, &addresses::RM_BIND_HOST)?;
            Self::read(&site, Daemon::ResourceManager, &web, &[])
        };
        read().expect("the table's defaults are valid")
    }
}

impl HttpLimits {
    fn read(site: &Site) -> Result<Self, Error> {
        Ok(Self {
            max_header_bytes: site.get(&keys::MAX_HEADER)?,
            max_body_bytes: site.get(&keys::MAX_BODY)?.try_into().unwrap_or(usize::MAX),
            max_connections: site.get(&keys::MAX_CONNECTIONS)?,
            max_peer_connections: site.get(&keys::MAX_PEER_CONNECTIONS)?,
            max_peer_requests: site.get(&keys::MAX_PEER_REQUESTS)?,
            read_timeout: site.get(&keys::READ_TIMEOUT)?,
        })
    }
}

impl WebClientSettings {
    pub(crate) fn read(site: &Site) -> Result<Self, Error> {
        Ok(Self { is_https: is_https(site)?, tls: tls::client(site) })
    }

    /// `http` or `https`.
    pub fn scheme(&self) -> &'static str {
        if self.is_https { "https" } else { "http" }
    }
}

fn is_https(site: &Site) -> Result<bool, Error> {
    Ok(site.get(&keys::POLICY)? == Policy::Https)
}

/// The keys of the web address: of a lone ResourceManager, and of one of several.
pub(crate) fn resource_manager_keys(site: &Site) -> Result<(Key<Endpoint>, Key<Endpoint>), Error> {
    Ok(match is_https(site)? {
        true => (tls_keys::RM_WEB, tls_keys::HA_WEB),
        false => (addresses::RM_WEB, addresses::HA_WEB),
    })
}

pub(crate) fn node_key(site: &Site) -> Result<Key<Endpoint>, Error> {
    Ok(if is_https(site)? { tls_keys::NM_WEB } else { addresses::NM_WEB })
}

/// The web servers of the ResourceManagers, as far as the site tells. As for clients, the host for
/// RPC stands in for one that is only for binding.
pub(crate) fn resource_manager_webs(site: &Site) -> Result<Vec<Address>, Error> {
    let (single, by_id) = resource_manager_keys(site)?;
    let mut webs = Vec::new();
    for id in resource_manager_ids(site)? {
        let address = |single, by_id| service_address(site, id.as_deref(), single, by_id).ok();
        let Some(mut web) = address(&single, &by_id) else { continue };
        if is_wildcard(&web.host)
            && let Some(client) = address(&addresses::RM_CLIENT, &addresses::HA_CLIENT)
        {
            web.host = client.host;
        }
        webs.push(web);
    }
    Ok(webs)
}
