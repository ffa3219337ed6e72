//! Masters are admitted before they stand in line, so that they cannot fill a queue and leave no
//! room for their own work.

use std::collections::BTreeSet;

use ironwool_model::{ANY_LOCATION, Resource, ResourceRequest};

use crate::amount::Amount;
use crate::asks::AskId;
use crate::requests::{check_row, set_row};
use crate::{AppKey, MAX_REQUEST_ROWS, QueueKey, RequestError, Scheduler, UserKey, work};

/// The master of an application's present attempt.
#[derive(Debug)]
pub(crate) struct Master {
    pub(crate) size: Amount,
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

/// What decides admission to one leaf.
pub(crate) struct MastersLimits {
    pub(crate) queue: Amount,
    pub(crate) user: Amount,
}

impl Scheduler {
    /// Checks a submission's requests for its master, and gives the size of its container.
    pub fn check_master(
        &self,
        queue: QueueKey,
        rows: &[ResourceRequest],
    ) -> Result<Resource, RequestError> {
        self.normalize(queue, &master_row(rows)?.resource)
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
        if !self.applications.contains_key(app) {
            return Ok(());
        }
        self.dismiss_master(app);
        let largest = self.measure.amount(&self.rules.maximum_allocation);
        let size = self.measure.normalize(self.measure.amount(&sized.resource), largest);
        let avoided = avoided_hosts.iter().cloned().collect();
        self.applications[app].master =
            Some(Master { size, request_id: sized.request_id, avoided, admitted: false });
        self.edit_ask(app, AskId::MASTER, Some(size), |ask| {
            rows.iter().for_each(|row| set_row(ask, row, 1));
        });
        Ok(())
    }

    pub(crate) fn dismiss_master(&mut self, app: AppKey) {
        if let Some(&ask) = self.applications[app].asks.get(&AskId::MASTER) {
            self.drop_ask(ask);
        }
        if let Some(size) = self.applications[app].admitted_master() {
            self.charge_masters(app, Amount::ZERO - size);
        }
        self.applications[app].master = None;
    }

    pub(crate) fn charge_masters(&mut self, app: AppKey, change: Amount) {
        let application = &self.applications[app];
        self.users[application.user].masters += change;
        self.queues[application.queue].tenants.masters += change;
        self.note_masters_limit_changed(application.queue);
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
        loop {
            let (limits, mut first, mut could_borrow) = (self.masters_limits(leaf), None, false);
            for (&(user, size), waiting) in &self.queues[leaf].tenants.waiting_masters {
                work::step();
                match self.barrier(user, self.sizes[size].amount, &limits) {
                    None => first = first.into_iter().chain(waiting.first().copied()).min(),
                    Some(Barrier::Queue) => could_borrow = true,
                    Some(Barrier::User) => {}
                }
            }
            let Some(first) = first else {
                if could_borrow
                    && self.reachable(leaf) != self.measure.round_down(self.maximum(leaf))
                {
                    self.borrowing_masters.insert(leaf);
                }
                self.masters_to_review.remove(&leaf);
                return;
            };
            self.withdraw(first.ask);
            let (app, size) = (self.asks[first.ask].app, self.asks[first.ask].size);
            if let Some(master) = &mut self.applications[app].master {
                master.admitted = true;
            }
            self.charge_masters(app, self.sizes[size].amount);
            self.enter(first.ask);
        }
    }

    pub(crate) fn masters_limits(&self, leaf: QueueKey) -> MastersLimits {
        MastersLimits { queue: self.masters_limit(leaf), user: self.user_masters_limit(leaf) }
    }

    pub(crate) fn barrier(
        &self,
        user: UserKey,
        size: Amount,
        limits: &MastersLimits,
    ) -> Option<Barrier> {
        let user = &self.users[user];
        let admitted = self.queues[user.queue].tenants.masters;
        if admitted == Amount::ZERO {
            // However small a queue's share, one master runs.
            None
        } else if !self.measure.fits(&(admitted + size), &limits.queue) {
            Some(Barrier::Queue)
        } else if !self.measure.fits(&(user.masters + size), &limits.user) {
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
    rows.iter().try_for_each(check_row)?;
    match rows.iter().filter(|row| row.location == ANY_LOCATION).collect::<Vec<_>>()[..] {
        [only] => Ok(only),
        ref others => Err(RequestError::MasterRows(others.len())),
    }
}
