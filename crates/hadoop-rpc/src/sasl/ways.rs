//! The ways to authenticate that a server allows, with the keys and rules that each needs.

use futures_util::future::BoxFuture;
use ironwool_kerberos::{Acceptor, NameRules, Principal, Protection};

use super::server::Identity;
use super::{KERBEROS_MECHANISM, KERBEROS_METHOD, SIMPLE_METHOD, TOKEN_METHOD};
use crate::headers::SaslOffer;
use crate::{RemoteException, TokenOwner, TokenVerifier};

/// A [`TokenVerifier`] behind a pointer.
pub(crate) trait AnyVerifier: Send + Sync {
    fn verify_boxed<'a>(
        &'a self,
        identifier: &'a [u8],
    ) -> BoxFuture<'a, Result<TokenOwner, RemoteException>>;
}

impl<T: TokenVerifier> AnyVerifier for T {
    fn verify_boxed<'a>(
        &'a self,
        identifier: &'a [u8],
    ) -> BoxFuture<'a, Result<TokenOwner, RemoteException>> {
        Box::pin(self.verify(identifier))
    }
}

/// The ways to authenticate that a port allows.
pub(crate) struct Ways {
    pub(crate) tokens: Option<Box<dyn AnyVerifier>>,
    pub(crate) kerberos: Option<Acceptor>,
    pub(crate) simple: bool,
    pub(crate) protection: Vec<Protection>,
    /// Without any, a stated name is taken as it is.
    pub(crate) rules: Option<NameRules>,
}

impl Default for Ways {
    fn default() -> Self {
        let protection = vec![Protection::Authentication];
        Self { tokens: None, kerberos: None, simple: false, protection, rules: None }
    }
}

impl Ways {
    /// Why no server can start with these, if none can.
    pub(crate) fn fault(&self) -> Option<&'static str> {
        if self.names().is_empty() || self.protection.is_empty() {
            Some("the server allows no way to authenticate")
        } else if self.kerberos.is_some() && self.kerberos_offer().is_none() {
            Some("the server's principal is not of the form name/host@REALM")
        } else {
            None
        }
    }

    /// The user that a principal or a stated name is.
    pub(crate) fn short_name(&self, name: String) -> Result<String, RemoteException> {
        match self.rules.as_ref().filter(|_| name.contains(['/', '@'])) {
            Some(rules) => rules
                .short_name(&name)
                .map_err(|error| RemoteException::access_control(error.to_string())),
            None => Ok(name),
        }
    }

    fn names(&self) -> Vec<&'static str> {
        let names = [
            self.tokens.is_some().then_some(TOKEN_METHOD),
            self.kerberos.is_some().then_some(KERBEROS_METHOD),
            self.simple.then_some(SIMPLE_METHOD),
        ];
        names.into_iter().flatten().collect()
    }

    pub(super) fn kerberos_offer(&self) -> Option<SaslOffer> {
        let principal = Principal::parse(self.kerberos.as_ref()?.principal()?).ok()?;
        Some(SaslOffer {
            method: KERBEROS_METHOD.to_owned(),
            mechanism: KERBEROS_MECHANISM.to_owned(),
            protocol: Some(principal.name.to_owned()),
            server_id: Some(principal.host?.to_owned()),
            challenge: None,
        })
    }

    /// The identity of a client that skips SASL.
    pub(crate) fn simple_identity(&self) -> Result<Identity, RemoteException> {
        if self.simple { Ok(Identity::Unproven) } else { Err(self.not_enabled(SIMPLE_METHOD)) }
    }

    /// Operators know this refusal by Apache's words.
    pub(super) fn not_enabled(&self, method: &str) -> RemoteException {
        let available = self.names().join(", ");
        RemoteException::access_control(format!(
            "{method} authentication is not enabled.  Available:[{available}]"
        ))
    }
}
