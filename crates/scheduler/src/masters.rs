//! Masters are admitted before they stand in line, so that they cannot fill a queue and leave no
//! room for their own work.

use std::collections::{BTreeMap, BTreeSet};

use ironwool_model::{ANY_LOCATION, Resource, ResourceRequest};

use crate::amount::Amount;
use crate::asks::AskId;
use crate::partitions::{Line, PartitionKey};
use crate::requests::{check_location, set_row};
use crate::{AppKey, AskKey, MAX_REQUEST_ROWS, QueueKey, RequestError, Scheduler, UserKey, work};

/// The master of an application's present attempt.
#[derive(Debug)]
pub(crate) struct Master {
    pub(crate) size: Amount,
    /// Where it counts against the masters' share.
    pub(crate) partition: PartitionKey,
    pub(crate) request_id: i64,
    /// The hosts on which it must not run.
    pub(crate) avoided: BTreeSet<String>,
    /// It counts against the masters' share.
    pub(crate) admitted: bool,
}

/// The limit that keeps a master out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Barrier {
    Queue,
    User,
}

impl Scheduler {
    /// Checks a submission's requests for its master, and gives the size of its container.
    pub fn check_master(
        &self,
        queue: QueueKey,
        rows: &[ResourceRequest],
    ) -> Result<Resource, RequestError> {
        let sized = master_row(rows)?;
        rows.iter().try_for_each(|row| self.check_label(queue, row))?;
        self.normalize(queue, &sized.resource)
    }

    /// The label of the partition in which such a master runs. The default partition's is empty.
    pub fn master_label(
        &self,
        queue: QueueKey,
        rows: &[ResourceRequest],
    ) -> Result<String, RequestError> {
        Ok(self.label(self.partition_of_row(queue, master_row(rows)?)?).to_owned())
    }

    /// Asks for the one container of a new attempt's master, in place of any earlier master.
    ///
    /// Its size is that of the row for `*`, which [`Self::check_master`] has judged at submission.
    /// If the nodes that were large enough have left since, it waits for one. It keeps off
    /// `avoided_hosts`, even if there are no others, and ignores the application's blacklist.
    pub fn ask_for_master(
        &mut self,
        app: AppKey,
        rows: &[ResourceRequest],
        avoided_hosts: &[String],
    ) -> Result<(), RequestError> {
        let sized = master_row(rows)?;
        let Some(application) = self.applications.get(app) else { return Ok(()) };
        let partition = self.partition_of_row(application.queue, sized)?;
        self.applications[app].note_partition(partition);
        self.dismiss_master(app);
        let largest = self.measure.amount(&self.rules.maximum_allocation);
        let size = self.measure.normalize(self.measure.amount(&sized.resource), largest);
        let avoided = avoided_hosts.iter().cloned().collect();
        self.applications[app].master = Some(Master {
            size,
            partition,
            request_id: sized.request_id,
            avoided,
            admitted: false,
        });
        self.edit_ask(app, AskId::MASTER, Some((size, partition.line())), |ask| {
            rows.iter().for_each(|row| set_row(ask, row, 1));
        });
        Ok(())
    }

    pub(crate) fn dismiss_master(&mut self, app: AppKey) {
        if let Some(&ask) = self.applications[app].asks.get(&AskId::MASTER) {
            self.drop_ask(ask);
        }
        self.charge_master(app, false);
        self.applications[app].master = None;
    }

    /// Counts an application's admitted master, if it has one, or takes it out of the counts.
    pub(crate) fn charge_master(&mut self, app: AppKey, adds: bool) {
        let application = &self.applications[app];
        let Some(master) = application.master.as_ref().filter(|master| master.admitted) else {
            return;
        };
        let (leaf, line) = (application.queue, master.partition.line());
        let change = if adds { master.size } else { Amount::ZERO - master.size };
        self.users[application.user].accounts[line].masters += change;
        let mut next = Some(leaf);
        while let Some(queue) = next {
            self.queues[queue].accounts[line].masters += change;
            next = self.queues[queue].parent;
        }
        self.note_masters_limit_changed(leaf);
    }

    pub(crate) fn note_masters_limit_changed(&mut self, leaf: QueueKey) {
        if !self.queues[leaf].tenants.waiting_masters.is_empty() {
            self.masters_to_review.insert(leaf);
        }
    }

    /// Room freed anywhere can raise every queue's limit. To keep that from costing each release a
    /// look at each queue, those that it could help are reviewed once in a heartbeat interval.
    pub(crate) fn note_room_freed(&mut self) {
        if !self.borrowing_masters.is_empty() {
            self.borrowing_review.get_or_insert(self.now + self.rules.heartbeat_interval);
        }
    }

    /// Admits a leaf's waiting masters in order, passing over those that a limit keeps out.
    pub(crate) fn admit_masters(&mut self, leaf: QueueKey) {
        while let Some(ask) = self.next_master(leaf) {
            self.withdraw(ask);
            let app = self.asks[ask].app;
            if let Some(master) = &mut self.applications[app].master {
                master.admitted = true;
            }
            self.charge_master(app, true);
            self.enter(ask);
        }
        self.masters_to_review.remove(&leaf);
    }

    /// The first master that may be admitted. It notes what the others wait for.
    fn next_master(&mut self, leaf: QueueKey) -> Option<AskKey> {
        let (mut first, mut could_rise, mut bars_a_user) = (None, false, false);
        let mut limits = BTreeMap::new();
        for (&(user, size), waiting) in &self.queues[leaf].tenants.waiting_masters {
            work::step();
            let (size, line) = (self.sizes[size].amount, self.sizes[size].line);
            let (limit, rises) = limits.entry(line).or_insert_with(|| {
                (self.masters_limit(leaf, line), self.masters_limit_could_rise(leaf, line))
            });
            match self.barrier(user, line, size, limit) {
                None => first = first.into_iter().chain(waiting.first().copied()).min(),
                Some(Barrier::Queue) => could_rise |= *rises,
                Some(Barrier::User) => bars_a_user |= self.user_masters_limit_could_rise(user),
            }
        }
        self.queues[leaf].tenants.bars_a_users_master = bars_a_user;
        if could_rise && first.is_none() {
            self.borrowing_masters.insert(leaf);
        }
        first.map(|first| first.ask)
    }

    /// `limit` is the [`Self::masters_limit`] of the user's leaf.
    pub(crate) fn barrier(
        &self,
        user: UserKey,
        line: Line,
        size: Amount,
        limit: &Amount,
    ) -> Option<Barrier> {
        let user = &self.users[user];
        let admitted = self.queues[user.queue].accounts[line].masters;
        let users_own = || self.user_masters_limit(user.queue, line, Some(user));
        if admitted == Amount::ZERO && !self.is_fair() {
            // However small a queue's share, one master runs. The fair scheduler has no such rule.
            None
        } else if !self.measure.fits(&(admitted + size), limit) {
            Some(Barrier::Queue)
        } else if !self.measure.fits(&(user.accounts[line].masters + size), &users_own()) {
            Some(Barrier::User)
        } else {
            None
        }
    }
}

/// Checks a master's rows, and finds the one for `*`.
fn master_row(rows: &[ResourceRequest]) -> Result<&ResourceRequest, RequestError> {
    if rows.len() > MAX_REQUEST_ROWS {
        return Err(RequestError::TooManyRows);
    }
    rows.iter().try_for_each(|row| check_location(&row.location))?;
    match rows.iter().filter(|row| row.location == ANY_LOCATION).collect::<Vec<_>>()[..] {
        [only] => Ok(only),
        ref others => Err(RequestError::MasterRows(others.len())),
    }
}
