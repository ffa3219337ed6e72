//! Allocations are granted, delivered to their masters and released.

use std::sync::Arc;

use ironwool_model::{ANY_LOCATION, ExecutionType, Resource};

use crate::amount::{Amount, Tally};
use crate::asks::{Ask, Purpose, Row};
use crate::cluster::Node;
use crate::partitions::PartitionKey;
use crate::placement::wanted;
use crate::{AllocationKey, AppKey, AskKey, NodeKey, Scheduler};

/// Room on a node that an application now has.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grant {
    /// Names it until it is released.
    pub key: AllocationKey,
    /// Whether it is new, or a change to an allocation that was granted before.
    pub kind: GrantKind,
    /// Whose it is.
    pub app: AppKey,
    /// Where it is.
    pub node: NodeKey,
    /// Its whole size.
    pub resource: Resource,
    /// The priority of its request.
    pub priority: i32,
    /// The id of its request.
    pub request_id: i64,
    /// Whether the room is its own.
    pub execution_type: ExecutionType,
    /// It answers [`Scheduler::ask_for_master`].
    pub is_master: bool,
    /// The node label that was asked for. Room that is borrowed has none.
    pub label: Option<Arc<str>>,
    /// It is the first of a gang, whose other containers follow in the same pass.
    pub starts_gang: bool,
}

/// What a [`Grant`] answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GrantKind {
    /// A request for a container.
    New,
    /// [`Scheduler::increase`].
    Increase,
    /// [`Scheduler::promote`].
    Promotion,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Allocation {
    pub(crate) app: AppKey,
    pub(crate) node: NodeKey,
    pub(crate) size: Amount,
    pub(crate) priority: i32,
    pub(crate) request_id: i64,
    pub(crate) execution_type: ExecutionType,
    pub(crate) is_master: bool,
    /// It was asked for without a label, and granted in a shared partition.
    pub(crate) borrowed: bool,
    /// The younger, the higher.
    pub(crate) serial: u64,
    /// Until it is delivered.
    pub(crate) origin: Option<Origin>,
    pub(crate) filing: Filing,
}

/// What spares a release all searches. In a large cluster, each would miss the processor's caches.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Filing {
    /// Where it is among its application's allocations.
    pub(crate) in_application: u32,
    /// Where it is among its node's.
    pub(crate) on_node: u32,
    /// It has asked to grow at some time.
    pub(crate) may_grow: bool,
}

/// The rows that an allocation counts against.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Origin {
    pub(crate) ask: AskKey,
    pub(crate) edition: u64,
    pub(crate) host: bool,
    pub(crate) rack: bool,
}

impl Origin {
    fn edit_rows(&self, ask: &mut Ask, node: &Node, edit: impl Fn(&mut Row)) {
        let (host, rack) = (self.host.then_some(&*node.id.host), self.rack.then_some(&*node.rack));
        for location in [host, rack, Some(ANY_LOCATION)].into_iter().flatten() {
            ask.edit_row(location, &edit);
        }
    }
}

impl Scheduler {
    /// Gives an ask one container on this node.
    pub(crate) fn grant(&mut self, key: AskKey, node: NodeKey) -> Grant {
        let ask = &self.asks[key];
        let (app, size) = (ask.app, self.sizes[ask.size].amount);
        let borrowed = self.cluster.nodes[node].partition != self.partition_of(ask);
        let terms = ask.terms.clone();
        let (priority, request_id, execution_type, origin) = match ask.id.purpose {
            Purpose::Growth(allocation) => return self.grant_growth(allocation, size),
            Purpose::Master => {
                let master = self.applications[app].master.as_ref();
                let request_id = master.map_or(-1, |master| master.request_id);
                self.drop_ask(key);
                (0, request_id, ExecutionType::Guaranteed, None)
            }
            Purpose::Containers { request_id, execution_type } => {
                (ask.id.priority, request_id, execution_type, Some(self.count_grant(key, node)))
            }
        };
        let is_master = origin.is_none();
        let allocation = Allocation {
            app,
            node,
            size,
            priority,
            request_id,
            execution_type,
            is_master,
            borrowed,
            serial: self.last_serial,
            origin,
            filing: Filing::default(),
        };
        let key = self.record(allocation);
        self.tag_by(key, terms);
        self.describe(key, GrantKind::New)
    }

    /// Keeps a new allocation, and books it.
    pub(crate) fn record(&mut self, mut allocation: Allocation) -> AllocationKey {
        let application = &mut self.applications[allocation.app];
        let node = &mut self.cluster.nodes[allocation.node];
        allocation.filing.in_application = application.allocations.len() as u32;
        allocation.filing.on_node = node.allocations.len() as u32;
        self.last_serial += 1;
        let key = self.allocations.insert(allocation);
        application.allocations.push(key);
        node.allocations.push(key);
        application.undelivered.extend(allocation.origin.map(|_| key));
        self.book(&allocation, Tally::one(allocation.size));
        key
    }

    fn count_grant(&mut self, key: AskKey, node: NodeKey) -> Origin {
        if self.asks[key].anywhere.outstanding() == 1 {
            self.withdraw(key);
            self.asks[key].passed_over = None;
        } else if !self.asks[key].is_opportunistic() {
            self.count_wanted(key, -1);
        }
        let (ask, node) = (&mut self.asks[key], &self.cluster.nodes[node]);
        let origin = Origin {
            ask: key,
            edition: ask.edition,
            host: wanted(&ask.hosts, &node.id.host).is_some(),
            rack: wanted(&ask.racks, &node.rack).is_some(),
        };
        origin.edit_rows(ask, node, |row| row.undelivered += 1);
        origin
    }

    pub(crate) fn describe(&self, key: AllocationKey, kind: GrantKind) -> Grant {
        let Allocation { app, node, size, priority, request_id, execution_type, is_master, .. } =
            self.allocations[key];
        let resource = self.measure.resource(size);
        let partition = self.cluster.nodes[node].partition;
        let is_labelled = partition != PartitionKey::DEFAULT && !self.allocations[key].borrowed;
        let label = is_labelled.then(|| self.cluster.partitions[partition].label.clone());
        Grant {
            key,
            kind,
            app,
            node,
            resource,
            priority,
            request_id,
            execution_type,
            is_master,
            label,
            starts_gang: false,
        }
    }

    /// Adds `change` to all that an allocation counts against.
    pub(crate) fn book(&mut self, allocation: &Allocation, change: Tally) {
        if allocation.execution_type == ExecutionType::Opportunistic {
            self.opportunistic += change;
            return self.cluster.update(allocation.node, |node| node.opportunistic += change);
        }
        self.cluster.update(allocation.node, |node| {
            node.guaranteed += change;
            if allocation.is_master {
                node.masters += change.amount;
            }
        });
        self.charge(allocation.app, self.cluster.nodes[allocation.node].partition, change);
    }

    /// The master has been sent all its grants, so the counts that it sends next allow for them.
    pub fn grants_delivered(&mut self, app: AppKey) {
        let Some(application) = self.applications.get_mut(app) else { return };
        for allocation in std::mem::take(&mut application.undelivered) {
            self.deliver(allocation);
        }
    }

    fn deliver(&mut self, allocation: AllocationKey) {
        let Some(origin) = self.take_origin(allocation) else { return };
        let ask = &mut self.asks[origin.ask];
        let rows = ask.row_count();
        origin.edit_rows(ask, &self.cluster.nodes[self.allocations[allocation].node], |row| {
            row.asked = row.asked.saturating_sub(1);
            row.undelivered -= 1;
        });
        self.tidy_ask(origin.ask, rows);
    }

    /// An allocation's origin, if its rows still count it as undelivered.
    fn take_origin(&mut self, key: AllocationKey) -> Option<Origin> {
        let allocation = self.allocations.get_mut(key)?;
        let origin = allocation.origin.take()?;
        self.applications[allocation.app].undelivered.remove(&key);
        self.asks.get(origin.ask).is_some_and(|ask| ask.edition == origin.edition).then_some(origin)
    }

    /// Frees an allocation's room, and cancels any increase or promotion that it waits for.
    pub fn release(&mut self, key: AllocationKey) {
        self.end_notice(key);
        self.lose_piece(key);
        self.deliver(key);
        self.cancel_growth(key);
        self.untag(key);
        let Some(allocation) = self.allocations.remove(key) else { return };
        self.unfile(&allocation);
        self.book(&allocation, Tally::one(allocation.size).negated());
        self.offer_room(allocation.node);
    }

    /// Takes an allocation off its application's list and its node's. The last of each moves up.
    fn unfile(&mut self, allocation: &Allocation) {
        let Filing { in_application, on_node, .. } = allocation.filing;
        let take = |list: &mut Vec<AllocationKey>, at: u32| {
            list.swap_remove(at as usize);
            list.get(at as usize).copied()
        };
        if let Some(moved) =
            take(&mut self.applications[allocation.app].allocations, in_application)
        {
            self.allocations[moved].filing.in_application = in_application;
        }
        if let Some(moved) = take(&mut self.cluster.nodes[allocation.node].allocations, on_node) {
            self.allocations[moved].filing.on_node = on_node;
        }
    }

    /// Releases a grant that its master will never hear of. The master will not ask again, so the
    /// container is wanted once more. For a grant that was delivered, this is [`Self::release`].
    pub fn revoke(&mut self, key: AllocationKey) {
        if let Some(origin) = self.take_origin(key) {
            self.withdraw(origin.ask);
            let (ask, node) = (&mut self.asks[origin.ask], self.allocations[key].node);
            let rows = ask.row_count();
            origin.edit_rows(ask, &self.cluster.nodes[node], |row| row.undelivered -= 1);
            self.enter(origin.ask);
            self.tidy_ask(origin.ask, rows);
        }
        self.release(key);
    }
}
