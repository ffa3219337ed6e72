//! A service's side: checking clients' tickets with the keys of a keytab.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::sync::Semaphore;

use crate::blocking::off_thread;
use crate::system::gss::{Conversation, Credential};
use crate::system::krb5;
use crate::{Context, Error};

/// A crowd of strangers must not take all blocking threads.
const CHECKS_AT_ONCE: usize = 4;

/// Checks tickets, plain or inside SPNEGO. It needs no KDC, and reads the keytab each time, so new
/// keys count at once. Clones are cheap.
#[derive(Clone, Debug)]
pub struct Acceptor(Arc<Keys>);

#[derive(Debug)]
struct Keys {
    principal: Option<String>,
    keytab: PathBuf,
    turns: Arc<Semaphore>,
}

impl Acceptor {
    /// Accepts tickets for `principal`, or with `None` for any in the keytab. Fails if the keytab
    /// has no such key.
    pub async fn new(principal: Option<&str>, keytab: &Path) -> Result<Self, Error> {
        let turns = Arc::new(Semaphore::new(CHECKS_AT_ONCE));
        let mut keys = Keys { principal: principal.map(Into::into), keytab: keytab.into(), turns };
        off_thread(move || {
            let attempt = format!(
                "cannot serve as {} with the keytab {}",
                keys.principal.as_deref().unwrap_or("any principal"),
                keys.keytab.display()
            );
            keys.check().map_err(|error| error.about(attempt))?;
            Ok(Self(Arc::new(keys)))
        })
        .await
    }

    /// The principal with its realm, if there is just one.
    pub fn principal(&self) -> Option<&str> {
        self.0.principal.as_deref()
    }

    /// Takes a client's first token, and gives the reply. The client is known once
    /// [`Context::peers`] says so. An error may name the keytab: log it, and tell the client less.
    pub async fn accept(&self, token: &[u8]) -> Result<(Context, Vec<u8>), Error> {
        let turn = Arc::clone(&self.0.turns).acquire_owned().await;
        let (keys, token) = (Arc::clone(&self.0), token.to_vec());
        off_thread(move || {
            let _turn = turn;
            let conversation = keys.credential().map(Conversation::accepting);
            Context::open(conversation, &token, "the Kerberos ticket is refused".into())
        })
        .await
    }
}

impl Keys {
    fn check(&mut self) -> Result<(), Error> {
        self.principal = self.principal.as_deref().map(krb5::with_realm).transpose()?;
        // Rules need it for each client, on threads that must not wait. A site may have none.
        let _ = krb5::default_realm();
        self.credential().map(drop)
    }

    fn credential(&self) -> Result<Credential, Error> {
        Credential::of_service(self.principal.as_deref(), &krb5::keytab_name(&self.keytab)?)
    }
}
