//! Who a client is, and whom it acts for.

use ironwool_hadoop_rpc::{ClientSecurity, Kerberos, Login};
use ironwool_settings::SecuritySettings;

use crate::{Error, Result};

#[derive(Clone)]
pub(crate) struct Identity {
    kerberos: Kerberos,
    /// The user of the ticket, or without one of the process.
    own_user: String,
    /// Acts for the configuration's user even where it could just claim that name.
    pub(crate) is_proxy: bool,
}

impl Identity {
    /// Also gives the user to act as. As in Hadoop, `HADOOP_USER_NAME` counts only without Kerberos.
    pub(crate) fn of_this_process(security: &SecuritySettings) -> Result<(Self, String)> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let named = variable("HADOOP_USER_NAME").filter(|_| !security.kerberos);
        let own_user = named.unwrap_or_else(ironwool_accounts::own_user_name);
        let represented = variable("HADOOP_PROXY_USER");
        let mut identity =
            Self { kerberos: Kerberos::Off, own_user, is_proxy: represented.is_some() };
        match security.kerberos.then(Login::from_ticket_cache) {
            Some(Ok(login)) => identity.log_in(login, security)?,
            // A container has tokens in place of a ticket.
            Some(Err(why)) => identity.kerberos = Kerberos::NoTicket(why.to_string()),
            None => {}
        }
        let user = represented.unwrap_or_else(|| identity.own_user.clone());
        Ok((identity, user))
    }

    pub(crate) fn log_in(&mut self, login: Login, security: &SecuritySettings) -> Result<()> {
        let user = security.rules.short_name(login.principal());
        self.own_user = user.map_err(|why| Error::Settings(why.to_string()))?;
        self.kerberos = Kerberos::LoggedIn(login);
        Ok(())
    }

    pub(crate) fn login(&self) -> Option<&Login> {
        self.kerberos.login()
    }

    pub(crate) fn own_user(&self) -> &str {
        &self.own_user
    }

    /// Who acts for `user`, unless that is who this is.
    pub(crate) fn proxy_of(&self, user: &str) -> Option<&str> {
        let is_another = self.login().is_some() && user != self.own_user;
        (self.is_proxy || is_another).then_some(&self.own_user)
    }

    pub(crate) fn security(&self, site: &SecuritySettings) -> ClientSecurity {
        ClientSecurity {
            kerberos: self.kerberos.clone(),
            protection: site.protection.clone(),
            fallback_to_simple: site.fallback_to_simple,
        }
    }
}
