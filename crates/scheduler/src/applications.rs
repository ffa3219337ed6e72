//! Applications join a queue, move, change priority and leave.

use std::collections::{BTreeMap, BTreeSet};

use ironwool_model::{ApplicationId, ExecutionType};

use crate::amount::{Amount, Tally};
use crate::asks::AskId;
use crate::cluster::Node;
use crate::masters::Master;
use crate::partitions::{Line, PartitionKey};
use crate::standing::Place;
use crate::{AllocationKey, AppKey, AskKey, QueueError, QueueKey, Scheduler, SizeKey, UserKey};

#[derive(Debug, Default)]
pub(crate) struct Application {
    pub(crate) id: ApplicationId,
    pub(crate) queue: QueueKey,
    pub(crate) user: UserKey,
    pub(crate) priority: i32,
    /// Change it through [`Scheduler::reorder`].
    pub(crate) place: Place,
    /// It is not in the lobby.
    pub(crate) runnable: bool,
    pub(crate) master: Option<Master>,
    pub(crate) asks: BTreeMap<AskId, AskKey>,
    /// How many rows those have together.
    pub(crate) rows: usize,
    /// Those that stand in line, under each size that they do.
    pub(crate) in_line: BTreeMap<(SizeKey, AskId), AskKey>,
    /// The memory of all the guaranteed containers that it asks for.
    pub(crate) wanted_memory: i128,
    /// It has asked for the default partition.
    pub(crate) asked_without_label: bool,
    /// The other partitions that it has asked for.
    pub(crate) asked_labels: BTreeSet<PartitionKey>,
    pub(crate) blacklist: BTreeSet<String>,
    pub(crate) guaranteed: Tally,
    /// In no order.
    pub(crate) allocations: Vec<AllocationKey>,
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

    pub(crate) fn note_partition(&mut self, partition: PartitionKey) {
        match partition {
            PartitionKey::DEFAULT => self.asked_without_label = true,
            labelled => _ = self.asked_labels.insert(labelled),
        }
    }

    /// Its part of the masters' share.
    pub(crate) fn admitted_master(&self) -> Option<Amount> {
        self.master.as_ref().filter(|master| master.admitted).map(|master| master.size)
    }
}

impl Scheduler {
    /// Adds an application to a leaf. Where the leaf's order leaves a tie, a lower id goes first.
    pub fn add_application(
        &mut self,
        id: ApplicationId,
        user: &str,
        queue: QueueKey,
        priority: i32,
    ) -> Result<AppKey, QueueError> {
        self.check_entry(user, queue)?;
        if !self.is_fair() && self.applications.len() >= self.rules.maximum_applications as usize {
            return Err(QueueError::ClusterFull(self.rules.maximum_applications));
        }
        Ok(self.restore_application(id, user, queue, priority))
    }

    fn check_entry(&self, user: &str, leaf: QueueKey) -> Result<(), QueueError> {
        self.check_leaf(leaf)?;
        if let Some(stopped) = self.stopped_above(leaf) {
            return Err(QueueError::Stopped(self.queues[stopped].path.clone()));
        }
        let (queue, (limit, user_limit)) = (&self.queues[leaf], self.application_limits(leaf));
        if queue.applications >= limit {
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
        let Some(user) = self.applications.get(app).map(|application| application.user) else {
            return;
        };
        let leaves_a_place = self.depart(app);
        self.applications.remove(app);
        self.check_out(user);
        if leaves_a_place {
            self.open_lobby();
        }
    }

    /// An attempt has ended. Its asks and its part of the masters' share go, and its allocations
    /// stay. An attempt that inherits those also inherits the blacklist.
    pub fn clear_asks(&mut self, app: AppKey, keep_blacklist: bool) {
        let Some(application) = self.applications.get_mut(app) else { return };
        if !keep_blacklist {
            application.blacklist.clear();
        }
        self.dissolve_gang(app);
        self.asks_of(app).into_iter().for_each(|ask| self.drop_ask(ask));
        self.grants_delivered(app);
        self.dismiss_master(app);
    }

    fn check_move(&self, application: &Application, target: QueueKey) -> Result<(), QueueError> {
        self.check_entry(&self.users[application.user].name, target)?;
        let path = |queue: QueueKey| self.queues[queue].path.clone();
        if let Some(label) =
            application.asked_labels.iter().find(|it| !self.may_access(target, **it))
        {
            let label = self.label(*label).to_owned();
            return Err(QueueError::InaccessibleLabel { queue: path(target), label });
        }
        let is_new = |queue: &QueueKey| self.lineage(application.queue).all(|old| old != *queue);
        for queue in self.lineage(target).take_while(is_new).filter(|_| self.is_fair()) {
            if let Some(full) = self.full_of_running(queue) {
                return Err(QueueError::TooManyRunning { queue: path(queue), limit: full.limit });
            }
            let fits = |(at, held): (PartitionKey, Tally)| {
                self.measure.fits(&held.amount, &self.room(queue, at.line()))
            };
            if !self.holdings(application).into_iter().all(fits) {
                return Err(QueueError::AboveMaximum(path(queue)));
            }
        }
        Ok(())
    }

    /// Moves an application to another leaf, with all that it has and asks for. As in Apache, the
    /// capacity scheduler lets that take the leaf past its limits until containers end, and the
    /// fair scheduler does not.
    pub fn move_application(&mut self, app: AppKey, queue: QueueKey) -> Result<(), QueueError> {
        let Some(application) = self.applications.get(app).filter(|app| app.queue != queue) else {
            return Ok(());
        };
        self.check_move(application, queue)?;
        let (old_user, held, ran) =
            (application.user, self.holdings(application), application.runnable);
        let user = self.check_in(queue, &self.users[old_user].name.clone());
        let leaves_a_place = self.with_asks_withdrawn(app, |scheduler| {
            let leaves_a_place = scheduler.depart(app);
            held.iter().for_each(|(at, held)| scheduler.charge(app, *at, held.negated()));
            scheduler.charge_master(app, false);
            let application = &mut scheduler.applications[app];
            (application.queue, application.user) = (queue, user);
            held.iter().for_each(|(at, held)| scheduler.charge(app, *at, *held));
            scheduler.charge_master(app, true);
            scheduler.reorder(app);
            leaves_a_place
        });
        if ran {
            self.let_run(app)
        } else {
            self.arrive(app)
        }
        self.check_out(old_user);
        if leaves_a_place {
            self.open_lobby();
        }
        Ok(())
    }

    /// An application's guaranteed containers, by partition.
    pub(crate) fn holdings(&self, application: &Application) -> BTreeMap<PartitionKey, Tally> {
        let mut held = BTreeMap::<_, Tally>::new();
        for allocation in application.allocations.iter().map(|key| &self.allocations[*key]) {
            if allocation.execution_type == ExecutionType::Guaranteed {
                let partition = self.cluster.nodes[allocation.node].partition;
                *held.entry(partition).or_default() += Tally::one(allocation.size);
            }
        }
        held
    }

    /// The guaranteed room that an application has in a partition.
    pub(crate) fn held_in(&self, app: AppKey, line: Line) -> Amount {
        let own = self.applications[app].allocations.iter().map(|key| &self.allocations[*key]);
        let counted = own.filter(|allocation| {
            allocation.execution_type == ExecutionType::Guaranteed
                && self.cluster.nodes[allocation.node].partition == line.partition
        });
        counted.fold(Amount::ZERO, |sum, allocation| sum + allocation.size)
    }

    /// Changes an application's place within its queue.
    pub fn set_priority(&mut self, app: AppKey, priority: i32) {
        if self.applications.contains_key(app) {
            self.with_asks_withdrawn(app, |scheduler| {
                scheduler.applications[app].priority = priority;
                scheduler.reorder(app);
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

    pub(crate) fn with_asks_withdrawn<T>(
        &mut self,
        app: AppKey,
        change: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let asks = self.asks_of(app);
        asks.iter().for_each(|ask| self.withdraw(*ask));
        let outcome = change(self);
        asks.iter().for_each(|ask| self.enter(*ask));
        outcome
    }

    pub(crate) fn asks_of(&self, app: AppKey) -> Vec<AskKey> {
        self.applications[app].asks.values().copied().collect()
    }

    /// Charges guaranteed room to an application, its user and its queues.
    pub(crate) fn charge(&mut self, app: AppKey, partition: PartitionKey, change: Tally) {
        let application = &mut self.applications[app];
        application.guaranteed += change;
        let (user, leaf) = (application.user, application.queue);
        for line in self.cluster.lines_of(partition) {
            self.charge_user(user, line, &change.amount);
            self.charge_queues(leaf, line, &change);
        }
        self.reorder(app);
        if change.amount.meet(Amount::ZERO) != Amount::ZERO {
            self.note_room_freed();
        }
    }
}
