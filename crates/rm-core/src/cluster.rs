//! The whole state, and the few doors through which a driver reaches it.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use ironwool_model::Now;
use ironwool_scheduler::{QueueKey, Scheduler};

use crate::application::Applications;
use crate::chronicle::Chronicle;
use crate::delegation::Delegation;
use crate::journal::Journal;
use crate::keys::Keys;
use crate::meters::GrantRate;
use crate::milestones::Publication;
use crate::node::Nodes;
use crate::queues::{Census, Tally};
use crate::recovery::Recovery;
use crate::renewal::Renewals;
use crate::reservations::Reservations;
use crate::timers::{Timer, Timers};
use crate::{Batch, Config, Effect, Held, Record, Run, SecretSource, Snapshot};

/// The ResourceManager's state, as its driver sees it.
pub struct Core(Cluster);

/// The ResourceManager's state, as a call sees it. [`Core::handle`] lends it out.
pub struct Cluster {
    pub(crate) config: Config,
    pub(crate) now: Now,
    pub(crate) run: Run,
    pub(crate) recovery: Recovery,
    pub(crate) scheduler: Scheduler,
    pub(crate) applications: Applications,
    pub(crate) nodes: Nodes,
    pub(crate) reservations: Reservations,
    pub(crate) tallies: BTreeMap<QueueKey, Tally>,
    pub(crate) census: Census,
    pub(crate) grant_rate: GrantRate,
    pub(crate) chronicle: Chronicle,
    pub(crate) keys: Keys,
    pub(crate) delegation: Delegation,
    pub(crate) renewals: Renewals,
    pub(crate) publication: Publication,
    pub(crate) journal: Journal,
    pub(crate) timers: Timers,
    /// Effects that wait for nothing.
    pub(crate) effects: VecDeque<Effect>,
    /// Effects that wait for a batch, in the order of their batches.
    pub(crate) held_effects: VecDeque<(Batch, Effect)>,
}

impl Core {
    /// A cluster that goes on from what a store holds.
    pub fn new(config: Config, stored: Snapshot, secrets: SecretSource, now: Now) -> Self {
        // No id may come twice, even if the clock has gone back.
        let run = stored.last_run().map_or(Run { epoch: 0, timestamp: now.wall.0 }, |last| Run {
            epoch: last.epoch.saturating_add(1),
            timestamp: now.wall.0.max(last.timestamp.saturating_add(1)),
        });
        let mut cluster = Cluster {
            scheduler: Scheduler::new(config.scheduling.clone(), config.queues.clone()),
            config,
            now,
            run,
            recovery: Recovery::default(),
            applications: Applications::default(),
            nodes: Nodes::default(),
            reservations: Reservations::default(),
            tallies: BTreeMap::new(),
            census: Census::default(),
            grant_rate: GrantRate::default(),
            chronicle: Chronicle::default(),
            keys: Keys::new(secrets),
            delegation: Delegation::default(),
            renewals: Renewals::default(),
            publication: Publication::default(),
            journal: Journal::default(),
            timers: Timers::default(),
            effects: VecDeque::new(),
            held_effects: VecDeque::new(),
        };
        cluster.scheduler.set_packing(cluster.config.placement.pack);
        cluster.journal.write_first(Record::Run(run));
        cluster.recover(stored);
        Self(cluster)
    }

    /// Runs one call, and then grants whatever it has made possible.
    pub fn handle<T>(&mut self, now: Now, call: impl FnOnce(&mut Cluster) -> T) -> Held<T> {
        self.0.now = now;
        self.0.journal.set_reliance(Batch::default());
        let value = call(&mut self.0);
        self.0.follow_plans();
        self.0.schedule();
        self.0.publish_containers();
        self.0.journal.hold(value)
    }

    /// The state as it is, with what is not stored yet. Nothing read here may be told to a peer.
    pub fn inspect(&self) -> &Cluster {
        &self.0
    }

    /// Acts on every deadline that has come.
    pub fn handle_timers(&mut self, now: Now) {
        let _nobody_waits = self.handle(now, |cluster| {
            while let Some(timer) = cluster.timers.pop_due(now.steady) {
                cluster.fire(timer);
            }
        });
    }

    /// Notes that this batch, and so every earlier one, is safe.
    pub fn handle_stored(&mut self, batch: Batch) {
        let Cluster { journal, effects, held_effects, .. } = &mut self.0;
        journal.mark_stored(batch);
        while let Some((_, effect)) = held_effects.pop_front_if(|(until, _)| *until <= batch) {
            effects.push_back(effect);
        }
    }

    /// All records written since the last batch was taken.
    pub fn poll_batch(&mut self) -> Option<(Batch, Vec<Record>)> {
        let (batch, records) = self.0.journal.take()?;
        self.0.publish_batch(batch, &records);
        Some((batch, records))
    }

    /// The next thing to do.
    pub fn poll_effect(&mut self) -> Option<Effect> {
        self.0.effects.pop_front()
    }

    /// The steady time at which to call [`Self::handle_timers`].
    pub fn next_timer(&self) -> Option<ironwool_model::Timestamp> {
        let may_grant = self.0.recovery.nodes_holding_up_grants() == 0;
        let scheduler = self.0.scheduler.next_wake().filter(|_| may_grant);
        self.0.timers.next().into_iter().chain(scheduler).min()
    }
}

impl Cluster {
    /// When this ResourceManager started, in milliseconds.
    pub fn timestamp(&self) -> i64 {
        self.run.timestamp
    }

    /// A timer never fires in the turn that set it, so no setting can make the core spin.
    pub(crate) fn set_timer(&mut self, timer: Timer, wait: Duration) {
        self.timers.set(timer, self.now.steady + wait.max(Duration::from_millis(1)));
    }

    /// Has the driver do something as soon as this batch is stored.
    pub(crate) fn once_stored(&mut self, batch: Batch, effect: Effect) {
        match self.journal.is_stored(batch) {
            true => self.effects.push_back(effect),
            false => self.held_effects.push_back((batch, effect)),
        }
    }

    fn fire(&mut self, timer: Timer) {
        match timer {
            Timer::Lifetime(id) => self.outlive(id),
            Timer::Attempt(id) => self.attempt_overdue(id),
            Timer::Waiting(id) => self.wait_overdue(id),
            Timer::Grants(id) => self.expire_grants(id),
            Timer::Uploads(id) => self.review_uploads(id),
            Timer::Node(id) => self.check_silence(&id),
            Timer::Doubts(id) => self.end_doubts(&id),
            Timer::Drain(id) => self.drain_overdue(&id),
            Timer::Overcommit(id) => self.overcommit_overdue(&id),
            Timer::Untracked(id) => self.forget_gone(&id),
            Timer::NodesAreIn => self.stop_waiting_for_nodes(),
            Timer::IdleQueues => self.review_idle_queues(),
            Timer::Plans => self.plans_are_due(),
            Timer::Key(kind) => self.roll_key(kind),
            Timer::Delegation => self.sweep_delegation_tokens(),
            Timer::Renewal(ticket) => self.errand_is_due(ticket),
            Timer::TokenRelease(id) => self.release_tokens(id),
        }
    }
}
