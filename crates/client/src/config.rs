//! Which cluster to talk to, as whom, and how patiently.

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use ironwool_hadoop_rpc::Login;
use ironwool_model::Token;
use ironwool_settings::{ClientSettings, Site};

use crate::identity::Identity;
use crate::{Error, Result};

pub(crate) type OnRetry = Arc<dyn Fn(&Error, Duration) + Send + Sync>;

/// What every client is made from: the cluster's settings, and the user to act as.
///
/// Under Kerberos the user is that of the ticket from `kinit`. Otherwise it is `HADOOP_USER_NAME`,
/// or the one that this process runs as. That user acts for `HADOOP_PROXY_USER`, if that is set.
/// With no ticket, it is the owner of the ResourceManager's token in `HADOOP_TOKEN_FILE_LOCATION`.
#[derive(Clone)]
#[must_use]
pub struct Config {
    pub(crate) settings: ClientSettings,
    pub(crate) user: String,
    pub(crate) identity: Identity,
    /// Under Kerberos, those of this process.
    pub(crate) credentials: ironwool_hadoop_rpc::Credentials,
    pub(crate) delegation_token: Option<Token>,
    pub(crate) patience: Option<Duration>,
    pub(crate) on_retry: Option<OnRetry>,
    pub(crate) heartbeat_interval: Duration,
}

impl Config {
    /// Reads the site files in `YARN_CONF_DIR` or `HADOOP_CONF_DIR`. With neither, the
    /// ResourceManager is taken to be on this machine, on the default ports.
    pub fn from_env() -> Result<Self> {
        Self::from_site(&Site::locate(None).map_err(unusable)?)
    }

    /// Reads the site files in this folder.
    pub fn from_folder(folder: impl AsRef<Path>) -> Result<Self> {
        Self::from_site(&Site::load(folder.as_ref()).map_err(unusable)?)
    }

    /// Takes settings that have been read, or made in code.
    pub fn from_site(site: &Site) -> Result<Self> {
        let settings = ClientSettings::from_site(site).map_err(unusable)?;
        let (identity, mut user) = Identity::of_this_process(&settings.security)?;
        let files = settings.tokens.token_files.as_slice();
        let credentials =
            crate::tokens::held_in(if settings.security.kerberos { files } else { &[] })?;
        let token = crate::tokens::for_resource_manager(&credentials);
        let delegation_token =
            token.filter(|_| identity.login().is_none()).map(|(owner, token)| {
                user = owner;
                token
            });
        Ok(Self {
            settings,
            user,
            identity,
            credentials,
            delegation_token,
            patience: None,
            on_retry: None,
            heartbeat_interval: Duration::from_secs(1),
        })
    }

    /// The ResourceManager whose client port is at `host:port`, with no site files. Masters and
    /// administrators look for it on the same host, at their default ports.
    pub fn for_address(address: &str) -> Result<Self> {
        if address.trim().is_empty() {
            return Err(Error::Invalid("the ResourceManager's address is empty".to_owned()));
        }
        let site = Site::empty().with("yarn.resourcemanager.address", address);
        let mut config = Self::from_site(&site)?;
        for addresses in &mut config.settings.resource_managers {
            addresses.scheduler.host.clone_from(&addresses.client.host);
            addresses.admin.host.clone_from(&addresses.client.host);
        }
        Ok(config)
    }

    /// Acts as this user. With another's ticket, that is to be a proxy.
    pub fn user(self, user: impl Into<String>) -> Self {
        Self { user: user.into(), ..self }
    }

    /// Acts for this user, as the cluster's `hadoop.proxyuser.*` must allow.
    pub fn proxy_user(mut self, user: impl Into<String>) -> Self {
        self.identity.is_proxy = true;
        self.user(user)
    }

    /// Logs in with a keytab in place of the ticket cache, and again before each ticket expires.
    /// Fails if the site does not use Kerberos.
    pub async fn keytab(mut self, principal: &str, keytab: impl AsRef<Path>) -> Result<Self> {
        if !self.settings.security.kerberos {
            let why = "a keytab needs hadoop.security.authentication to be kerberos";
            return Err(Error::Settings(why.to_owned()));
        }
        let login = Login::from_keytab(principal, keytab.as_ref()).await;
        let login = login.map_err(|why| Error::Settings(why.to_string()))?;
        let acts_for_itself = !self.identity.is_proxy && self.user == self.identity.own_user();
        self.identity.log_in(login, &self.settings.security)?;
        if acts_for_itself {
            self.user = self.identity.own_user().to_owned();
        }
        Ok(self)
    }

    /// Whether the site uses Kerberos, and there is a ticket or a keytab.
    pub fn has_ticket(&self) -> bool {
        self.identity.login().is_some()
    }

    /// The user who acts for the configuration's user, if that is another.
    pub(crate) fn real_user(&self) -> Option<&str> {
        self.identity.proxy_of(&self.user)
    }

    /// Presents a token from [`ClusterClient::delegation_token`](crate::ClusterClient::delegation_token)
    /// to a ResourceManager that asks for more than a user's name.
    pub fn delegation_token(self, token: Token) -> Self {
        Self { delegation_token: Some(token), ..self }
    }

    /// Gives up on a daemon that cannot be reached after this long, in place of Apache's many
    /// minutes. A limit that the site files state still wins.
    pub fn patience(self, patience: Duration) -> Self {
        Self { patience: Some(patience), ..self }
    }

    /// Calls `notify` with the error and the coming pause before each retry of a call, so that a
    /// command can say what it waits for. The pause is zero on the way to the next ResourceManager.
    pub fn on_retry(self, notify: impl Fn(&Error, Duration) + Send + Sync + 'static) -> Self {
        Self { on_retry: Some(Arc::new(notify)), ..self }
    }

    /// The longest time between a master's heartbeats: from 10 ms to 5 minutes, and one second by
    /// default. Requests and news do not wait for it.
    pub fn heartbeat_interval(self, interval: Duration) -> Self {
        let heartbeat_interval =
            interval.clamp(Duration::from_millis(10), Duration::from_secs(300));
        Self { heartbeat_interval, ..self }
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Config")
            .field("resource_managers", &self.settings.resource_managers)
            .field("user", &self.user)
            .finish_non_exhaustive()
    }
}

fn unusable(error: ironwool_settings::Error) -> Error {
    Error::Settings(error.to_string())
}
