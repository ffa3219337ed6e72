//! Who a daemon itself is, and how its peers prove who they are.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use ironwool_hadoop_rpc::{ClientSecurity, Kerberos, ServerBuilder, ServerPrincipal};
use ironwool_kerberos::{Acceptor, Login, names_any_host, service_host, with_host};
use ironwool_settings::{KerberosAccount, NmSettings, RmSettings, SecuritySettings};

/// Why a daemon has no login.
#[derive(Clone, Debug, thiserror::Error)]
pub enum LoginError {
    /// The site uses Kerberos, and names nobody.
    #[error("Kerberos is on, but {0}.principal is not set")]
    NoPrincipal(&'static str),
    /// Root could read the keytab, and the daemon's own user cannot.
    #[error("the daemon's own user cannot read the keytab {0}, and so could not log in again: {1}")]
    KeytabLost(PathBuf, Arc<io::Error>),
    /// The keytab, the KDC or the site's rules stand in the way.
    #[error("{cause}. See {daemon}.principal and {daemon}.keytab")]
    Failed {
        /// What the daemon's keys start with.
        daemon: &'static str,
        /// It names the principal and the keytab.
        cause: ironwool_kerberos::Error,
    },
}

/// A daemon's standing under its site's security. Clones share one login.
#[derive(Clone, Debug)]
pub struct Account {
    security: SecuritySettings,
    login: Option<Login>,
    acceptor: Option<Acceptor>,
}

impl Account {
    /// Logs in if the site uses Kerberos. `settings` then has the principal in full, and its user
    /// as the daemon's own.
    pub async fn of_resource_manager(settings: &mut RmSettings) -> Result<Self, LoginError> {
        const DAEMON: &str = "yarn.resourcemanager";
        let RmSettings { security, access, client, .. } = settings;
        if !security.kerberos {
            return Ok(Self::without_login(security));
        }
        let failed = |cause| LoginError::Failed { daemon: DAEMON, cause };
        let login = log_in(DAEMON, &mut security.resource_manager, &client.advertised_host).await?;
        access.own_user = Some(security.rules.short_name(login.principal()).map_err(failed)?);
        let acceptor = Acceptor::new(Some(login.principal()), &security.resource_manager.keytab);
        let acceptor = Some(acceptor.await.map_err(failed)?);
        Ok(Self { security: security.clone(), login: Some(login), acceptor })
    }

    /// The same for a node. Its port takes tokens alone, so it checks no tickets.
    pub async fn of_node(settings: &mut NmSettings) -> Result<Self, LoginError> {
        const DAEMON: &str = "yarn.nodemanager";
        let NmSettings { security, access, .. } = settings;
        if !security.kerberos {
            return Ok(Self::without_login(security));
        }
        let failed = |cause| LoginError::Failed { daemon: DAEMON, cause };
        let login = log_in(DAEMON, &mut security.node_manager, "0.0.0.0").await?;
        access.own_user = Some(security.rules.short_name(login.principal()).map_err(failed)?);
        Ok(Self { security: security.clone(), login: Some(login), acceptor: None })
    }

    /// One that can use tokens alone. Under Kerberos its servers admit nobody else.
    pub fn without_login(security: &SecuritySettings) -> Self {
        Self { security: security.clone(), login: None, acceptor: None }
    }

    /// Fails if the next login would, for want of the keytab. Ask again after giving up root.
    pub fn check_keytab(&self) -> Result<(), LoginError> {
        let Some(keytab) = self.login().and_then(Login::keytab) else { return Ok(()) };
        let lost = |cause: io::Error| LoginError::KeytabLost(keytab.to_owned(), cause.into());
        File::open(keytab).map(drop).map_err(lost)
    }

    /// The daemon's tickets, if the site uses Kerberos.
    pub fn login(&self) -> Option<&Login> {
        self.login.as_ref()
    }

    /// For the daemon's own calls.
    pub fn client_security(&self) -> ClientSecurity {
        let SecuritySettings { kerberos, protection, fallback_to_simple, .. } = &self.security;
        let kerberos = match &self.login {
            Some(login) => Kerberos::LoggedIn(login.clone()),
            None if *kerberos => Kerberos::NoTicket("this call is made with a token alone".into()),
            None => Kerberos::Off,
        };
        let (protection, fallback_to_simple) = (protection.clone(), *fallback_to_simple);
        ClientSecurity { kerberos, protection, fallback_to_simple }
    }

    /// Who the site's ResourceManagers must be.
    pub fn resource_manager(&self) -> ServerPrincipal {
        ServerPrincipal {
            setting: Some("yarn.resourcemanager.principal".into()),
            name: self.security.resource_manager.principal.clone(),
            pattern: self.security.resource_manager_pattern.clone(),
        }
    }

    /// Gives a port the site's protection. Every port needs this.
    pub fn protect(&self, server: ServerBuilder) -> ServerBuilder {
        server.protection(&self.security.protection).name_rules(self.security.rules.clone())
    }

    /// Opens a port to people and daemons: by a ticket, or without Kerberos by a stated name.
    pub fn allow_logins(&self, server: ServerBuilder) -> ServerBuilder {
        match &self.acceptor {
            Some(acceptor) => server.allow_kerberos(acceptor.clone()),
            None if self.security.kerberos => server,
            None => server.allow_simple(),
        }
    }
}

async fn log_in(
    daemon: &'static str,
    account: &mut KerberosAccount,
    host: &str,
) -> Result<Login, LoginError> {
    let failed = |cause| LoginError::Failed { daemon, cause };
    let mut principal = account.principal.clone().ok_or(LoginError::NoPrincipal(daemon))?;
    if names_any_host(&principal) {
        principal = with_host(&principal, &service_host(host).await.map_err(failed)?);
    }
    let login = Login::from_keytab(&principal, &account.keytab).await.map_err(failed)?;
    account.principal = Some(login.principal().to_owned());
    Ok(login)
}
