//! An ask: the rows of a master's table that describe the same containers, and where it waits.

use std::collections::BTreeMap;
use std::sync::Arc;

use ironwool_model::{ANY_LOCATION, ExecutionType, QueueOrder, Timestamp};

use crate::amount::Amount;
use crate::constraints::Terms;
use crate::line::Rank;
use crate::maps::{remove_member, shed_if_empty};
use crate::partitions::Line;
use crate::{AllocationKey, AppKey, AskKey, Scheduler, SizeKey};

/// Names an ask within its application. The least goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct AskId {
    pub(crate) priority: i32,
    pub(crate) purpose: Purpose,
    /// Sets constrained asks apart from the others, which have 0, and from each other.
    pub(crate) serial: u32,
}

impl AskId {
    pub(crate) const MASTER: Self =
        Self { priority: i32::MIN, purpose: Purpose::Master, serial: 0 };

    /// The priority and the request id under which reports show it.
    pub(crate) fn as_requested(&self) -> (i32, i64) {
        match self.purpose {
            Purpose::Master => (0, -1),
            Purpose::Growth(_) => (self.priority, -1),
            Purpose::Containers { request_id, .. } => (self.priority, request_id),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Purpose {
    Master,
    /// More guaranteed room for a container, on its own node.
    Growth(AllocationKey),
    Containers {
        request_id: i64,
        execution_type: ExecutionType,
    },
}

/// How many containers are wanted at one location.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Row {
    /// As the master counts them.
    pub(crate) asked: u32,
    /// Grants that the master has yet to hear of.
    pub(crate) undelivered: u32,
    /// Only a finer row can place a container here.
    pub(crate) strict: bool,
}

impl Row {
    pub(crate) fn outstanding(&self) -> u32 {
        self.asked.saturating_sub(self.undelivered)
    }

    pub(crate) fn is_spent(&self) -> bool {
        self.asked == 0 && self.undelivered == 0
    }
}

/// Where an ask waits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Seat {
    /// It wants nothing.
    Idle,
    /// For its application to be allowed to run.
    Lobby,
    /// For a part of the masters' share.
    Admission,
    /// For its turn.
    Line,
    /// There was room, but not where it may go. It waits for room at these locations, or for the
    /// time when more will do.
    Parked { locations: Vec<Arc<str>>, until: Option<Timestamp> },
    /// Among the opportunistic asks, which take turns.
    Opportunistic { turn: u64 },
}

/// To change one, [`Scheduler::withdraw`] it first and [`Scheduler::enter`] it afterwards.
#[derive(Debug)]
pub(crate) struct Ask {
    pub(crate) app: AppKey,
    pub(crate) id: AskId,
    /// The row for `*` sets it, and with it the partition.
    pub(crate) size: SizeKey,
    /// The sizes under which it stands in line to borrow from shared partitions.
    pub(crate) loans: Vec<SizeKey>,
    /// Counts changes of size, after which earlier grants no longer answer the ask.
    pub(crate) edition: u64,
    pub(crate) anywhere: Row,
    pub(crate) hosts: BTreeMap<Arc<str>, Row>,
    pub(crate) racks: BTreeMap<Arc<str>, Row>,
    /// Its tags and its placement constraint.
    pub(crate) terms: Option<Arc<Terms>>,
    pub(crate) seat: Seat,
    /// When it first turned down room for being in the wrong place.
    pub(crate) passed_over: Option<Timestamp>,
}

impl Ask {
    pub(crate) fn is_opportunistic(&self) -> bool {
        matches!(
            self.id.purpose,
            Purpose::Containers { execution_type: ExecutionType::Opportunistic, .. }
        )
    }

    pub(crate) fn row_count(&self) -> usize {
        1 + self.hosts.len() + self.racks.len()
    }

    pub(crate) fn has_row(&self, location: &str) -> bool {
        location == ANY_LOCATION
            || self.hosts.contains_key(location)
            || self.racks.contains_key(location)
    }

    /// Changes the row of a host, a rack or `*`. A host or rack that is spent loses its row.
    pub(crate) fn edit_row(&mut self, location: &str, edit: impl FnOnce(&mut Row)) {
        if location == ANY_LOCATION {
            return edit(&mut self.anywhere);
        }
        let rows = if location.starts_with('/') { &mut self.racks } else { &mut self.hosts };
        let row = match rows.get_mut(location) {
            Some(row) => row,
            None => rows.entry(location.into()).or_default(),
        };
        edit(row);
        if row.is_spent() {
            rows.remove(location);
        }
    }
}

impl Scheduler {
    /// Changes an application's ask, which is made if it is new and dropped if that leaves it
    /// spent. `size` replaces its size.
    pub(crate) fn edit_ask(
        &mut self,
        app: AppKey,
        id: AskId,
        size: Option<(Amount, Line)>,
        edit: impl FnOnce(&mut Ask),
    ) {
        self.scatter(app);
        let known = self.applications[app].asks.get(&id).copied();
        let key = known.unwrap_or_else(|| self.new_ask(app, id, size.unwrap_or_default()));
        self.withdraw(key);
        let rows = self.asks[key].row_count();
        if let Some(size) = size {
            self.set_size(key, size);
        }
        edit(&mut self.asks[key]);
        self.enter(key);
        self.tidy_ask(key, rows);
    }

    fn new_ask(&mut self, app: AppKey, id: AskId, (amount, line): (Amount, Line)) -> AskKey {
        let key = self.asks.insert(Ask {
            app,
            id,
            size: self.sizes.acquire(amount, line),
            loans: Vec::new(),
            edition: 0,
            anywhere: Row::default(),
            hosts: BTreeMap::new(),
            racks: BTreeMap::new(),
            terms: None,
            seat: Seat::Idle,
            passed_over: None,
        });
        self.applications[app].asks.insert(id, key);
        self.applications[app].rows += 1;
        key
    }

    fn set_size(&mut self, key: AskKey, (amount, line): (Amount, Line)) {
        let ask = &mut self.asks[key];
        if self.sizes[ask.size].amount == amount && self.sizes[ask.size].line == line {
            return;
        }
        self.sizes.release(ask.size);
        ask.size = self.sizes.acquire(amount, line);
        ask.edition += 1;
        ask.anywhere.undelivered = 0;
        for rows in [&mut ask.hosts, &mut ask.racks] {
            rows.retain(|_, row| {
                row.undelivered = 0;
                !row.is_spent()
            });
        }
    }

    /// Recounts the rows of an ask that had `rows_before`, and drops the ask if it is spent.
    pub(crate) fn tidy_ask(&mut self, key: AskKey, rows_before: usize) {
        let ask = &mut self.asks[key];
        let application = &mut self.applications[ask.app];
        application.rows = application.rows + ask.row_count() - rows_before;
        if ask.anywhere.outstanding() == 0 {
            ask.passed_over = None;
        }
        if ask.anywhere.is_spent() && ask.row_count() == 1 {
            self.drop_ask(key);
        }
    }

    pub(crate) fn drop_ask(&mut self, key: AskKey) {
        self.withdraw(key);
        self.drop_terms(key);
        let Some(ask) = self.asks.remove(key) else { return };
        let application = &mut self.applications[ask.app];
        application.asks.remove(&ask.id);
        shed_if_empty(&mut application.asks);
        application.rows -= ask.row_count();
        self.sizes.release(ask.size);
    }

    /// Puts an idle ask into every count and index where it belongs.
    pub(crate) fn enter(&mut self, key: AskKey) {
        let ask = &self.asks[key];
        let (application, outstanding) = (&self.applications[ask.app], ask.anywhere.outstanding());
        if outstanding == 0 {
            return;
        }
        let (user, leaf, size) = (application.user, application.queue, ask.size);
        let (runnable, opportunistic) = (application.runnable, ask.is_opportunistic());
        let needs_admission = ask.id == AskId::MASTER && application.admitted_master().is_none();
        if !opportunistic {
            self.count_wanted(key, i64::from(outstanding));
        }
        if !runnable {
            self.asks[key].seat = Seat::Lobby;
        } else if opportunistic {
            self.sit(key);
        } else if needs_admission {
            let rank = self.admission_rank(key);
            self.queues[leaf].tenants.waiting_masters.entry((user, size)).or_default().insert(rank);
            self.asks[key].seat = Seat::Admission;
            self.note_masters_limit_changed(leaf);
        } else {
            self.count_asking(user, true);
            self.sit(key);
        }
    }

    /// Takes an ask out of every count and index, and leaves it idle.
    pub(crate) fn withdraw(&mut self, key: AskKey) {
        let ask = &self.asks[key];
        if ask.seat != Seat::Idle && !ask.is_opportunistic() {
            let user = self.applications[ask.app].user;
            let admitted = !matches!(ask.seat, Seat::Lobby | Seat::Admission);
            self.count_wanted(key, -i64::from(ask.anywhere.outstanding()));
            if admitted {
                self.count_asking(user, false);
            }
        }
        self.stand(key);
    }

    pub(crate) fn count_wanted(&mut self, key: AskKey, change: i64) {
        let ask = &self.asks[key];
        let application = &mut self.applications[ask.app];
        let queue = &mut self.queues[application.queue];
        let count = queue.tenants.wanted.entry(ask.size).or_default();
        *count = count.saturating_add_signed(change);
        if *count == 0 {
            queue.tenants.wanted.remove(&ask.size);
            shed_if_empty(&mut queue.tenants.wanted);
        }
        application.wanted_memory +=
            i128::from(self.sizes[ask.size].amount.memory()) * i128::from(change);
        if queue.definition.order == QueueOrder::FairBySize {
            self.reorder(ask.app);
        }
    }

    /// Seats an ask where it waits for its turn.
    pub(crate) fn sit(&mut self, key: AskKey) {
        let ask = &mut self.asks[key];
        if ask.is_opportunistic() {
            let last = self.opportunistic_turns.last_key_value();
            let turn = last.map_or(0, |(turn, _)| turn + 1);
            self.opportunistic_turns.insert(turn, key);
            ask.seat = Seat::Opportunistic { turn };
        } else {
            ask.seat = Seat::Line;
            let size = ask.size;
            self.join_line(key, size);
            self.seek_loans(key);
        }
    }

    /// Takes an ask from its seat, but leaves it counted.
    pub(crate) fn stand(&mut self, key: AskKey) {
        self.forgo_loans(key);
        let ask = &mut self.asks[key];
        let (app, size) = (ask.app, ask.size);
        match std::mem::replace(&mut ask.seat, Seat::Idle) {
            Seat::Idle | Seat::Lobby => {}
            Seat::Admission => {
                let (rank, application) = (self.admission_rank(key), &self.applications[app]);
                let waiting = &mut self.queues[application.queue].tenants.waiting_masters;
                remove_member(waiting, &(application.user, size), &rank);
            }
            Seat::Line => self.leave_line(key, size),
            Seat::Parked { locations, until } => self.parking.remove(key, &locations, until),
            Seat::Opportunistic { turn } => drop(self.opportunistic_turns.remove(&turn)),
        }
    }

    pub(crate) fn rank(&self, key: AskKey) -> Rank {
        let ask = &self.asks[key];
        let application = &self.applications[ask.app];
        Rank { place: application.place, application: application.id, id: ask.id, ask: key }
    }

    pub(crate) fn admission_rank(&self, key: AskKey) -> Rank {
        let place = self.place_by_priority(&self.applications[self.asks[key].app]);
        Rank { place, ..self.rank(key) }
    }
}
