//! A ResourceManager's session while it leads.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use futures_util::future::select_all;
use ironwool_model::{ApplicationId, Submission};
use ironwool_rm_core::{Archived, Record, Standing};
use ironwool_wire::submission_to_bytes;
use tokio::runtime::Handle;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use zookeeper_client::{EventType, OneshotWatcher, StateWatcher};

use super::session::Session;
use super::writer::Writer;
use crate::{Store, StoreError, format};

/// If ZooKeeper does not answer a farewell, the session expires by itself.
const FAREWELL_PATIENCE: Duration = Duration::from_secs(2);

/// The state in ZooKeeper, for one term of office. The term ends for good with the first write that
/// fails, with the session, or with [`Store::close`].
pub struct ZooKeeperStore {
    term: Arc<Term>,
    place: String,
    max_state_bytes: usize,
    runtime: Handle,
    states: StateWatcher,
    /// So that readers of the archive do not queue up before a commit or a renewal.
    archive_turn: Mutex<()>,
}

struct Term {
    writer: Writer,
    /// `None` once the term has ended.
    session: Mutex<Option<Session>>,
    /// `None` within if its owner closed it.
    reason_for_end: OnceLock<Option<String>>,
    ended: CancellationToken,
}

impl ZooKeeperStore {
    pub(super) fn start(
        place: String,
        session: Session,
        writer: Writer,
        locks: Vec<OneshotWatcher>,
        max_state_bytes: usize,
    ) -> Self {
        let states = session.states();
        let term = Arc::new(Term {
            writer,
            session: Mutex::new(Some(session.clone())),
            reason_for_end: OnceLock::new(),
            ended: CancellationToken::new(),
        });
        tokio::spawn(term.clone().keep(session, locks));
        let (runtime, archive_turn) = (Handle::current(), Mutex::default());
        Self { term, place, max_state_bytes, runtime, states, archive_turn }
    }

    /// Ends with the term, and says why that has, unless it was closed.
    pub async fn deposed(&self) -> Option<String> {
        self.term.ended.cancelled().await;
        self.term.reason()
    }

    /// Ends the term, and waits until the locks are free for a successor.
    pub async fn resign(&self) {
        self.close();
        let mut states = self.states.clone();
        let closed = async {
            while !states.state().is_terminated() {
                states.changed().await;
            }
        };
        let _or_it_expires = timeout(FAREWELL_PATIENCE, closed).await;
    }

    /// Blocks until the work is done, or the term is over.
    fn run<T>(
        &self,
        work: impl AsyncFnOnce(&Session) -> super::Result<T>,
    ) -> Result<T, StoreError> {
        let session = self.term.session.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let done = session.and_then(|session| {
            self.runtime.block_on(self.term.ended.run_until_cancelled(work(&session)))
        });
        done.ok_or_else(|| {
            self.error(self.term.reason().unwrap_or_else(|| "it is closed".to_owned()))
        })?
        .map_err(|why| self.error(why))
    }

    fn error(&self, cause: impl ToString) -> StoreError {
        StoreError { place: self.place.clone(), cause: cause.to_string() }
    }

    fn too_large(&self, what: &str, limit: usize) -> StoreError {
        let key = "ironwool.resourcemanager.zookeeper.max-state-size";
        self.error(format!("{what} more than {limit} bytes; see {key}"))
    }
}

impl Drop for ZooKeeperStore {
    fn drop(&mut self) {
        self.close();
    }
}

impl Store for ZooKeeperStore {
    fn commit(&self, records: Vec<Record>) -> Result<(), StoreError> {
        let changes = records.into_iter().map(format::encode).collect();
        let written = self.run(async |session| self.term.writer.commit(session, changes).await);
        written.inspect_err(|why| self.term.end(Some(why.cause.clone())))
    }

    fn archived(&self, id: ApplicationId) -> Result<Option<Archived>, StoreError> {
        if self.term.writer.archive_home(id).is_none() {
            return Ok(None);
        }
        let _turn = self.archive_turn.lock().unwrap_or_else(PoisonError::into_inner);
        self.run(async |session| self.term.writer.archived(session, id).await)
    }

    /// ZooKeeper keeps everything in memory, often for other systems too.
    fn check_room(&self) -> Result<(), StoreError> {
        let limit = self.max_state_bytes / 4 * 3;
        match self.term.writer.ledger().live_bytes() > limit {
            true => Err(self.too_large("the records outside its archive take", limit)),
            false => Ok(()),
        }
    }

    fn check_size(&self, submission: &Submission) -> Result<(), StoreError> {
        let limit = self.max_state_bytes / 16;
        match submission_to_bytes(submission.clone()).len() > limit {
            true => Err(self.too_large("the submission takes", limit)),
            false => Ok(()),
        }
    }

    fn standing(&self) -> Standing {
        self.term.writer.standing()
    }

    fn close(&self) {
        self.term.end(None);
    }
}

impl Term {
    /// Renews the lease, and ends the term as soon as there is a reason to.
    async fn keep(self: Arc<Self>, session: Session, locks: Vec<OneshotWatcher>) {
        let interval = self.writer.lease().renewal_interval();
        let renewals = async {
            loop {
                if let Err(why) = self.writer.renew(&session).await {
                    return why.to_string();
                }
                sleep(interval).await;
            }
        };
        let lapse = async {
            while self.writer.standing() != Standing::Lost {
                sleep(interval).await;
            }
        };
        let lock_changes = select_all(locks.into_iter().map(|lock| Box::pin(lock.changed())));
        // After a pause, the lapse must be seen before another renewal is sent.
        let reason = tokio::select! {
            biased;
            () = self.ended.cancelled() => return,
            () = lapse => format!("ZooKeeper has confirmed nothing for {:?}", session.timeout()),
            (event, ..) = lock_changes => match event.event_type {
                EventType::Session => "its session with ZooKeeper has ended".to_owned(),
                _ => format!("the lock {} was taken from it", event.path),
            },
            why = renewals => why,
        };
        self.end(Some(reason));
    }

    /// The lease goes before the locks do.
    fn end(&self, reason: Option<String>) {
        self.reason_for_end.get_or_init(|| reason);
        self.writer.lease().revoke();
        self.ended.cancel();
        *self.session.lock().unwrap_or_else(PoisonError::into_inner) = None;
    }

    fn reason(&self) -> Option<String> {
        self.reason_for_end.get().cloned().flatten()
    }
}
