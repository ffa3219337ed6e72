//! Adds to the log, for as long as nobody else has taken it over.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use ironwool_model::{ApplicationId, Timestamp};
use ironwool_rm_core::{Archived, Lease, Standing};
use rustix::time::{ClockId, clock_gettime};

use super::follower::Follower;
use super::layout::{Found, Head, KnownHead, Log, archive_key};
use super::ledger::{Home, Ledger, Retention};
use super::tree::{Fence, Step, Tree, Verdict};
use super::{MAX_TRIES, Result, ZooKeeperError};
use crate::Opened;
use crate::format::{self, Change};

/// What a writer is told at its start.
pub(super) struct Terms {
    pub(super) session: i64,
    pub(super) session_timeout: Duration,
    /// ZooKeeper drops the connection of a larger request.
    pub(super) max_request_bytes: usize,
    pub(super) retention: Retention,
}

/// After any error, its ledger may be ahead of the log, and it must not be used again.
pub(super) struct Writer {
    log: Log,
    terms: Terms,
    ledger: Mutex<Ledger>,
    lease: Mutex<Lease>,
    /// Whoever holds it is the only one to write, and finds the log as the ledger says.
    head: tokio::sync::Mutex<KnownHead>,
}

impl Writer {
    /// Reads the rest of the log, and fences its last writer.
    pub(super) async fn take_over(
        mut follower: Follower,
        tree: &impl Tree,
        terms: Terms,
    ) -> Result<Opened<Self>> {
        let (known, sent) = claim(&mut follower, tree, terms.session).await?;
        let (snapshot, warnings) = follower.take_snapshot();
        let writer = Self {
            log: follower.log,
            ledger: Mutex::new(follower.ledger),
            lease: Mutex::new(Lease::new(terms.session_timeout, sent)),
            head: tokio::sync::Mutex::new(known),
            terms,
        };
        writer.sweep(tree).await?;
        Ok(Opened { store: writer, snapshot, warnings })
    }

    pub(super) fn standing(&self) -> Standing {
        self.lease().standing(time_since_boot())
    }

    pub(super) fn lease(&self) -> MutexGuard<'_, Lease> {
        self.lease.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A write, since any one server answers a read, even one that has lost the others.
    pub(super) async fn renew(&self, tree: &impl Tree) -> Result<()> {
        let mut known = self.head.lock().await;
        let head = known.head.clone();
        self.transact(tree, &mut known, head, &[]).await
    }

    pub(super) async fn commit(&self, tree: &impl Tree, changes: Vec<Change>) -> Result<()> {
        let mut known = self.head.lock().await;
        let due = self.ledger().due_for_cleaning(changes.iter().map(bytes_of).sum());
        let head = Head { first: due.end, next: known.head.next + 1, ..known.head.clone() };
        let (mut cleaned, mut deletions) = (Vec::new(), Vec::new());
        for Found { number, entry, parts } in self.log.entries(tree, due).await? {
            match parts {
                0 => {}
                1 => deletions.push(Step::Delete(self.log.part(number, 0))),
                _ => deletions.extend(self.log.deletion(tree, number).await?),
            }
            match entry {
                Ok(entry) => cleaned.push((number, entry)),
                Err(why) => {
                    let path = self.log.part(number, 0);
                    tracing::error!(target: "store", "The entry {path} is dropped: {why}");
                }
            }
        }
        let entry = {
            let mut ledger = self.ledger();
            ledger.trim(head.first);
            ledger.write(changes, cleaned, self.terms.retention, SystemTime::now().into())
        };
        let mut parts = self.log.creation(known.head.next, &entry, self.step_budget());
        // The entry counts from the transaction that moves the head, and that has its last part.
        let last = parts.pop().into_iter().chain(deletions).collect::<Vec<_>>();
        let unmoved = known.head.clone();
        self.transact_all(tree, &mut known, unmoved, &parts).await?;
        self.transact_all(tree, &mut known, head, &last).await
    }

    /// Where the archive has this application, if it does.
    pub(super) fn archive_home(&self, id: ApplicationId) -> Option<Home> {
        let now = SystemTime::now().into();
        let is_kept = |ended| !self.terms.retention.rules.has_lapsed(ended, now);
        self.ledger().home(&archive_key(id)).filter(|home| home.ended.is_some_and(is_kept))
    }

    pub(super) async fn archived(
        &self,
        tree: &impl Tree,
        id: ApplicationId,
    ) -> Result<Option<Archived>> {
        let _no_commit_moves_it = self.head.lock().await;
        let Some(home) = self.archive_home(id) else { return Ok(None) };
        let unreadable =
            |why: String| ZooKeeperError::Lasting(format!("cannot read the archived {id}: {why}"));
        let entry = self.log.entry(tree, home.entry).await?.entry.map_err(unreadable)?;
        let key = archive_key(id);
        let value =
            entry.edits.into_iter().find(|edit| edit.key == key).and_then(|edit| edit.value);
        let Some(value) = value else { return Ok(None) };
        format::decode_archived(&value).map_err(|why| unreadable(why.to_string()))
    }

    /// Deletes what an earlier leader had begun to write, or to delete.
    async fn sweep(&self, tree: &impl Tree) -> Result<()> {
        let mut known = self.head.lock().await;
        let (head, mut deletions) = (known.head.clone(), Vec::new());
        for name in tree.children(&self.log.0).await? {
            if let Ok(number) = name.parse()
                && !(head.first..head.next).contains(&number)
            {
                deletions.extend(self.log.deletion(tree, number).await?);
            }
        }
        self.transact_all(tree, &mut known, head, &deletions).await
    }

    /// The other half of a request is left for the head, ACLs and the paths' common root.
    fn step_budget(&self) -> usize {
        self.terms.max_request_bytes / 2
    }

    /// In as many transactions as it takes.
    async fn transact_all(
        &self,
        tree: &impl Tree,
        known: &mut KnownHead,
        head: Head,
        mut steps: &[Step],
    ) -> Result<()> {
        while !steps.is_empty() {
            let mut bytes = 0;
            let fitting = steps.iter().take_while(|step| {
                bytes += step.bytes();
                bytes <= self.step_budget()
            });
            let (now, later) = steps.split_at(fitting.count().max(1));
            self.transact(tree, known, head.clone(), now).await?;
            steps = later;
        }
        Ok(())
    }

    /// Makes the changes exactly once, unless another writer has taken over.
    async fn transact(
        &self,
        tree: &impl Tree,
        known: &mut KnownHead,
        head: Head,
        steps: &[Step],
    ) -> Result<()> {
        let (data, first_sent) = (head.to_bytes(), time_since_boot());
        for _ in 0..MAX_TRIES {
            let fence = Fence { path: &self.log.0, expected_version: known.version, data: &data };
            let sent = time_since_boot();
            let (version, sent) = match tree.apply(fence, steps).await? {
                Verdict::Applied(version) => (version, sent),
                Verdict::Unknown => continue,
                Verdict::Outdated => match self.log.head(tree).await? {
                    // A try whose answer was lost has made them.
                    found if sent_by_us(&found, known, &data) => (found.version, first_sent),
                    _ => return Err(passing("another ResourceManager has taken over the state")),
                },
            };
            (known.head, known.version) = (head, version);
            self.lease().confirm(sent);
            return Ok(());
        }
        Err(passing(
            "every try of a write broke its connection; ZooKeeper's jute.maxbuffer may be below \
             yarn.resourcemanager.zk-max-znode-size.bytes",
        ))
    }
}

/// The head names its writer's session, so nobody else writes the same one.
fn sent_by_us(found: &KnownHead, before: &KnownHead, data: &[u8]) -> bool {
    found.version != before.version && found.head.to_bytes() == data
}

/// Puts this session into the head of a log that has been read to its end, and says when.
async fn claim(
    follower: &mut Follower,
    tree: &impl Tree,
    session: i64,
) -> Result<(KnownHead, Timestamp)> {
    for _ in 0..MAX_TRIES {
        let mut known = follower.catch_up(tree).await?;
        if known.head.next != follower.ledger.next() {
            continue;
        }
        known.head.session = session;
        if known.head.cluster.is_empty() {
            known.head.cluster.clone_from(&follower.cluster);
        }
        let (data, sent) = (known.head.to_bytes(), time_since_boot());
        let fence = Fence { path: &follower.log.0, expected_version: known.version, data: &data };
        if let Verdict::Applied(version) = tree.apply(fence, &[]).await? {
            return Ok((KnownHead { version, ..known }, sent));
        }
    }
    Err(passing("somebody who has no lock keeps changing the state"))
}

fn passing(cause: &str) -> ZooKeeperError {
    ZooKeeperError::Passing(cause.to_owned())
}

fn bytes_of(change: &Change) -> usize {
    match change {
        Change::Put(key, value) => key.len() + value.len(),
        Change::Remove(key) => key.len(),
        Change::Archive { value, .. } => value.len(),
    }
}

/// Unlike the steady clock of timers, it goes on while the machine sleeps, as the session's does.
fn time_since_boot() -> Timestamp {
    let time = clock_gettime(ClockId::Boottime);
    Timestamp(time.tv_sec * 1000 + time.tv_nsec / 1_000_000)
}
