//! A client's side: tickets from a cache or from a keytab.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant, SystemTime};

use tokio::sync::Mutex;

use crate::blocking::off_thread;
use crate::system::gss::{Conversation, Credential};
use crate::system::krb5::{self, MemoryCache};
use crate::{Context, Error, Mechanism, Target};

/// How much of its life a ticket is used for. The rest is for riding out a KDC's absence.
const USED_PERCENT: u32 = 80;
/// The wait after a failed login while the old ticket still serves, and between logins that
/// refusals cause.
const RETRY_PAUSE: Duration = Duration::from_secs(60);

/// A principal whose tickets this process can get. Clones are cheap, and share them.
#[derive(Clone)]
pub struct Login {
    principal: Arc<str>,
    keytab: Option<Arc<Path>>,
    /// Held while a KDC is asked, so a silent one costs one thread.
    source: Arc<Mutex<Source>>,
    was_refused: Arc<AtomicBool>,
}

enum Source {
    /// Read for each connection, so a new `kinit` counts at once.
    TicketCache,
    Keytab {
        keytab: PathBuf,
        ticket: Ticket,
        last_doubted: Option<Instant>,
    },
}

/// Tickets expire by the date, so these times are not the steady clock's.
struct Ticket {
    cache: MemoryCache,
    replace_at: SystemTime,
    expires_at: SystemTime,
}

impl Login {
    /// The user of `kinit`: the cache that `KRB5CCNAME` or `krb5.conf` names. This reads the cache
    /// once, without a runtime, so call it while starting.
    pub fn from_ticket_cache() -> Result<Self, Error> {
        let attempt = "there is no valid Kerberos ticket (run kinit)";
        let principal = Credential::of_client(None, None, Mechanism::Kerberos)
            .and_then(|credential| credential.owner())
            .map_err(|error| error.about(attempt))?;
        let source = Arc::new(Mutex::new(Source::TicketCache));
        Ok(Self { principal: principal.into(), keytab: None, source, was_refused: Arc::default() })
    }

    /// Logs in, and again whenever a ticket is wanted and the last is near its end. Tickets stay in
    /// this process's memory. Fill in `_HOST` first, with [`with_host`](crate::with_host).
    pub async fn from_keytab(principal: &str, keytab: &Path) -> Result<Self, Error> {
        let (principal, keytab) = (principal.to_owned(), keytab.to_owned());
        off_thread(move || {
            let principal = krb5::with_realm(&principal)
                .map_err(|error| error.about(failed_login(&principal, &keytab)))?;
            let ticket = Ticket::get(&principal, &keytab)?;
            // Rules need it later, on threads that must not wait. A site may have none.
            let _ = krb5::default_realm();
            Ok(Self {
                principal: principal.into(),
                keytab: Some(keytab.as_path().into()),
                source: Arc::new(Mutex::new(Source::Keytab { keytab, ticket, last_doubted: None })),
                was_refused: Arc::default(),
            })
        })
        .await
    }

    /// The principal, with its realm.
    pub fn principal(&self) -> &str {
        &self.principal
    }

    /// The keytab, unless tickets come from a cache.
    pub fn keytab(&self) -> Option<&Path> {
        self.keytab.as_deref()
    }

    /// Notes that a service has refused a ticket. Its key may have changed, so a keytab logs in
    /// again for the next one, though at most once a minute.
    pub fn note_refusal(&self) {
        self.was_refused.store(true, Ordering::Relaxed);
    }

    /// Gets a ticket for a service, and gives the first token for it. The service has proved who
    /// it is once [`Context::step`] has taken its reply.
    pub async fn initiate(
        &self,
        target: Target,
        mechanism: Mechanism,
    ) -> Result<(Context, Vec<u8>), Error> {
        let mut source = Arc::clone(&self.source).lock_owned().await;
        if self.was_refused.swap(false, Ordering::Relaxed) {
            source.doubt();
        }
        let principal = Arc::clone(&self.principal);
        let outcome = off_thread(move || {
            let credential = source.credential(&principal, mechanism)?;
            let conversation = Conversation::initiating(credential, &target, mechanism);
            Context::open(conversation, &[], format!("{principal} cannot authenticate to {target}"))
        });
        // The KDC is a service too, and may no longer take the ticket that it gave.
        outcome.await.inspect_err(|error| {
            if !error.is_transient() {
                self.note_refusal();
            }
        })
    }
}

impl fmt::Debug for Login {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_tuple("Login").field(&self.principal).field(&self.keytab).finish()
    }
}

impl Source {
    fn doubt(&mut self) {
        if let Self::Keytab { ticket, last_doubted, .. } = self
            && last_doubted.is_none_or(|last| last.elapsed() >= RETRY_PAUSE)
        {
            (ticket.replace_at, *last_doubted) = (SystemTime::UNIX_EPOCH, Some(Instant::now()));
        }
    }

    fn credential(&mut self, principal: &str, mechanism: Mechanism) -> Result<Credential, Error> {
        match self {
            Self::TicketCache => {
                Credential::of_client(Some(principal), None, mechanism).map_err(|error| {
                    error.about(format!("{principal} has no valid Kerberos ticket (run kinit)"))
                })
            }
            Self::Keytab { keytab, ticket, .. } => {
                ticket.keep_fresh(principal, keytab)?;
                Credential::of_client(Some(principal), Some(ticket.cache.name()), mechanism)
                    .map_err(|error| error.about(failed_login(principal, keytab)))
            }
        }
    }
}

impl Ticket {
    fn get(principal: &str, keytab: &Path) -> Result<Self, Error> {
        let now = SystemTime::now();
        let (cache, life) = krb5::log_in(principal, keytab)
            .map_err(|error| error.about(failed_login(principal, keytab)))?;
        let keytab = keytab.display();
        tracing::info!("logged in as {principal} with the keytab {keytab}, for {life:?}");
        Ok(Self { cache, replace_at: now + life * USED_PERCENT / 100, expires_at: now + life })
    }

    fn keep_fresh(&mut self, principal: &str, keytab: &Path) -> Result<(), Error> {
        if SystemTime::now() < self.replace_at {
            return Ok(());
        }
        match Self::get(principal, keytab) {
            Ok(fresh) => *self = fresh,
            Err(error) => {
                let now = SystemTime::now();
                let Ok(left) = self.expires_at.duration_since(now) else {
                    return Err(error);
                };
                tracing::warn!("{error}; the last ticket serves for {} s more", left.as_secs());
                self.replace_at = now + RETRY_PAUSE.min(left / 2);
            }
        }
        Ok(())
    }
}

fn failed_login(principal: &str, keytab: &Path) -> String {
    format!("cannot log in as {principal} with the keytab {}", keytab.display())
}
