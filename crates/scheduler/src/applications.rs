//! Applications join a queue, move, change priority and leave.

use std::collections::{BTreeMap, BTreeSet};

use ironwool_model::{ApplicationId, QueueState};

use crate::amount::{Amount, Tally};
use crate::asks::AskId;
use crate::cluster::Node;
use crate::masters::Master;
use crate::{AllocationKey, AppKey, AskKey, QueueError, QueueKey, Scheduler, UserKey};

#[derive(Debug, Default)]
pub(crate) struct Application {
    pub(crate) id: ApplicationId,
    pub(crate) queue: QueueKey,
    pub(crate) user: UserKey,
    pub(crate) priority: i32,
    pub(crate) master: Option<Master>,
    pub(crate) asks: BTreeMap<AskId, AskKey>,
    /// How many rows those have together.
    pub(crate) rows: usize,
    pub(crate) blacklist: BTreeSet<String>,
    pub(crate) guaranteed: Tally,
    pub(crate) allocations: BTreeSet<AllocationKey>,
    /// Grants that the master has yet to hear of.
    pub(crate) undelivered: BTreeSet<AllocationKey>,
}

impl Application {
    /// Whether one of its asks keeps away from a node. The master has a list of its own.
    pub(crate) fn blacklists(&self, ask: AskId, node: &Node) -> bool {
        let names = match &self.master {
            Some(master) if ask == AskId::MASTER => &master.avoided,
            _ => &self.blacklist,
        };
        names.contains(&*node.id.host) || names.contains(&*node.rack)
    }

    /// Its part of the masters' share.
    pub(crate) fn admitted_master(&self) -> Option<Amount> {
        self.master.as_ref().filter(|master| master.admitted).map(|master| master.size)
    }
}

impl Scheduler {
    /// Adds an application to a leaf. A higher priority goes first, then a lower id.
    pub fn add_application(
        &mut self,
        id: ApplicationId,
        user: &str,
        queue: QueueKey,
        priority: i32,
    ) -> Result<AppKey, QueueError> {
        self.check_entry(user, queue)?;
        if self.applications.len() >= self.rules.maximum_applications as usize {
            return Err(QueueError::ClusterFull(self.rules.maximum_applications));
        }
        Ok(self.restore_application(id, user, queue, priority))
    }

    fn check_entry(&self, user: &str, leaf: QueueKey) -> Result<(), QueueError> {
        self.check_leaf(leaf)?;
        let mut lineage = self.lineage(leaf).map(|queue| &self.queues[queue]);
        if let Some(stopped) = lineage.find(|queue| queue.definition.state != QueueState::Running) {
            return Err(QueueError::Stopped(stopped.path.clone()));
        }
        let (queue, (limit, user_limit)) = (&self.queues[leaf], self.application_limits(leaf));
        if queue.tenants.applications >= limit {
            return Err(QueueError::QueueFull { queue: queue.path.clone(), limit });
        }
        let users_own = queue.tenants.users.get(user).map(|user| self.users[*user].applications);
        if users_own.unwrap_or(0) >= user_limit {
            let (queue, user) = (queue.path.clone(), user.to_owned());
            return Err(QueueError::UserFull { queue, user, limit: user_limit });
        }
        Ok(())
    }

    /// Removes an application with its asks, and releases any allocations that it still has.
    pub fn remove_application(&mut self, app: AppKey) {
        self.clear_asks(app, false);
        while let Some(&left) = self.applications.get(app).and_then(|app| app.allocations.first()) {
            self.release(left);
        }
        if let Some(application) = self.applications.remove(app) {
            self.check_out(application.user);
        }
    }

    /// An attempt has ended. Its asks and its part of the masters' share go, and its allocations
    /// stay. An attempt that inherits those also inherits the blacklist.
    pub fn clear_asks(&mut self, app: AppKey, keep_blacklist: bool) {
        let Some(application) = self.applications.get_mut(app) else { return };
        if !keep_blacklist {
            application.blacklist.clear();
        }
        self.asks_of(app).into_iter().for_each(|ask| self.drop_ask(ask));
        self.grants_delivered(app);
        self.dismiss_master(app);
    }

    /// Whether [`Self::move_application`] would succeed.
    pub fn check_move(&self, app: AppKey, queue: QueueKey) -> Result<(), QueueError> {
        let moving = self.applications.get(app).filter(|application| application.queue != queue);
        moving.map_or(Ok(()), |moving| self.check_entry(&self.users[moving.user].name, queue))
    }

    /// Moves an application to another leaf, with all that it has and asks for. As in Apache, that
    /// may leave the leaf above its maximum until containers end.
    pub fn move_application(&mut self, app: AppKey, queue: QueueKey) -> Result<(), QueueError> {
        self.check_move(app, queue)?;
        let Some(application) = self.applications.get(app).filter(|app| app.queue != queue) else {
            return Ok(());
        };
        let (old_user, held) = (application.user, application.guaranteed);
        let master = application.admitted_master().unwrap_or_default();
        let user = self.check_in(queue, &self.users[old_user].name.clone());
        self.with_asks_withdrawn(app, |scheduler| {
            scheduler.charge(app, held.negated());
            scheduler.charge_masters(app, Amount::ZERO - master);
            let application = &mut scheduler.applications[app];
            (application.queue, application.user) = (queue, user);
            scheduler.charge(app, held);
            scheduler.charge_masters(app, master);
        });
        self.check_out(old_user);
        Ok(())
    }

    /// Changes an application's place within its queue.
    pub fn set_priority(&mut self, app: AppKey, priority: i32) {
        if self.applications.contains_key(app) {
            self.with_asks_withdrawn(app, |scheduler| {
                scheduler.applications[app].priority = priority
            });
        }
    }

    /// An application's id, unless it has been removed.
    pub fn application_id(&self, app: AppKey) -> Option<ApplicationId> {
        self.applications.get(app).map(|application| application.id)
    }

    /// The leaf that an application is in, unless it has been removed.
    pub fn queue_of(&self, app: AppKey) -> Option<QueueKey> {
        self.applications.get(app).map(|application| application.queue)
    }

    fn with_asks_withdrawn(&mut self, app: AppKey, change: impl FnOnce(&mut Self)) {
        let asks = self.asks_of(app);
        asks.iter().for_each(|ask| self.withdraw(*ask));
        change(self);
        asks.iter().for_each(|ask| self.enter(*ask));
    }

    pub(crate) fn asks_of(&self, app: AppKey) -> Vec<AskKey> {
        self.applications[app].asks.values().copied().collect()
    }

    /// Charges guaranteed room to an application, its user and its queues.
    pub(crate) fn charge(&mut self, app: AppKey, change: Tally) {
        let application = &mut self.applications[app];
        application.guaranteed += change;
        let (user, leaf) = (application.user, application.queue);
        self.charge_queues(leaf, change);
        self.charge_user(user, change.amount);
        if change.amount.meet(Amount::ZERO) != Amount::ZERO {
            self.note_room_freed();
        }
    }
}
