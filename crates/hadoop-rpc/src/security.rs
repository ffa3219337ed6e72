//! What a client proves itself with, and what it demands of a server.

use std::net::IpAddr;

use ironwool_kerberos::{
    Login, Principal, Protection, canonical_host, fits_glob, names_any_host, realm_of_host,
    with_host,
};

use crate::exception::quoted;
use crate::sasl::SaslError;

/// The first component of every web server's principal.
const WEB_SERVICE: &str = "HTTP";

/// A site's rules for its clients. By default there is no Kerberos, and nothing is signed.
#[derive(Clone, Debug)]
pub struct ClientSecurity {
    /// Whether the site uses Kerberos, and with whose tickets.
    pub kerberos: Kerberos,
    /// `hadoop.rpc.protection`, by preference. It holds for tickets and for tokens.
    pub protection: Vec<Protection>,
    /// Under Kerberos, talk to a server that does not authenticate:
    /// `ipc.client.fallback-to-simple-auth-allowed`.
    pub fallback_to_simple: bool,
}

impl Default for ClientSecurity {
    fn default() -> Self {
        let protection = vec![Protection::Authentication];
        Self { kerberos: Kerberos::Off, protection, fallback_to_simple: false }
    }
}

/// How a client stands with Kerberos.
#[derive(Clone, Debug)]
pub enum Kerberos {
    /// The site does not use it.
    Off,
    /// Tickets come from this login.
    LoggedIn(Login),
    /// The site uses it, and this process has no ticket, for this reason. A token still serves.
    NoTicket(String),
}

impl Kerberos {
    /// The login, if there is one.
    pub fn login(&self) -> Option<&Login> {
        match self {
            Self::LoggedIn(login) => Some(login),
            Self::Off | Self::NoTicket(_) => None,
        }
    }

    /// Whether the site uses Kerberos.
    pub(crate) fn is_on(&self) -> bool {
        !matches!(self, Self::Off)
    }
}

/// Who a server must be. A server says which ticket it wants, so without this check anyone with a
/// principal of their own could pose as it.
#[derive(Clone, Debug, Default)]
pub struct ServerPrincipal {
    /// The key that gives the principal, for messages.
    pub setting: Option<String>,
    /// `_HOST` stands for the name that was dialled, or the one that its address resolves back to.
    pub name: Option<String>,
    /// A glob that takes the place of `name`. It admits a web server's principal only if it begins
    /// with `HTTP/`.
    pub pattern: Option<String>,
}

impl ServerPrincipal {
    /// This principal alone.
    pub fn named(principal: impl Into<String>) -> Self {
        Self { name: Some(principal.into()), ..Self::default() }
    }

    /// The principal to get a ticket for, if the service and host that a server claims are right.
    pub(crate) async fn check(
        &self,
        service: &str,
        host: &str,
        dialled: &Dialled<'_>,
    ) -> Result<String, SaslError> {
        let claimed = format!("{service}/{host}");
        let setting = self.setting.as_deref().unwrap_or("the server's principal");
        let wrong = |wanted: &str| {
            SaslError::new(format!("the server says that it is {}, but {wanted}", quoted(&claimed)))
        };
        if !Principal::parse(&claimed).is_ok_and(|parts| parts.realm.is_none()) {
            return Err(wrong("that is no service's principal"));
        }
        if let Some(pattern) = &self.pattern {
            // SPNEGO asks for nothing but the first message, so whoever is sent that can be us at
            // the real web server, whatever protection RPC has. Some KDCs ignore case.
            let is_named = pattern.split('/').next() == Some(service);
            if service.eq_ignore_ascii_case(WEB_SERVICE) && !is_named {
                return Err(wrong("a ticket for a web server is not sent over RPC"));
            }
            let principal = format!("{claimed}@{}", realm_of_host(host).await?);
            return match fits_glob(pattern, &principal)? {
                true => Ok(principal),
                false => Err(wrong(&format!("the pattern for {setting} is {pattern}"))),
            };
        }
        let name = self.name.as_ref().ok_or_else(|| wrong(&format!("{setting} is not set")))?;
        let is_claimed = |principal: &str| {
            Principal::parse(principal).is_ok_and(|parts| {
                parts.name == service && parts.host.is_some_and(|it| it.eq_ignore_ascii_case(host))
            })
        };
        let mut principal = with_host(name, dialled.host);
        if !is_claimed(&principal) && names_any_host(name) {
            principal = with_host(name, &canonical_host(dialled.address).await);
        }
        match is_claimed(&principal) {
            true => Ok(principal),
            false => Err(wrong(&format!("{setting} is {principal}"))),
        }
    }
}

/// The server of a connection.
pub(crate) struct Dialled<'a> {
    pub(crate) host: &'a str,
    pub(crate) address: IpAddr,
}
