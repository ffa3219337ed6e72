//! Capacities that an operator has set in place of the nodes' own, and the containers that then no
//! longer fit.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use ironwool_model::{
    Accounting, ContainerId, Escaped, ExecutionType, MEMORY, NodeId, NodeRegistration, NodeSize,
    Refusal, RefusalKind, Resource, Timestamp,
};

use crate::timers::Timer;
use crate::{Cluster, Effect, Resize, Topic};

impl Cluster {
    /// Resizes all these nodes, or none.
    pub fn resize_nodes(&mut self, sizes: BTreeMap<NodeId, NodeSize>) -> Result<(), Refusal> {
        for (id, size) in &sizes {
            if let Some(fault) = self.fault_in(id, &size.capacity) {
                let why = format!("No node was resized: {}", Escaped(&fault));
                return Err(RefusalKind::General.because(why));
            }
        }
        for (id, size) in sizes {
            let deadline = self.deadline_of(&size);
            self.resize(&id, size.capacity, deadline, false);
        }
        Ok(())
    }

    /// Puts the sizes of `dynamic-resources.xml` in force. A node that it no longer names gets its
    /// own back, and one that is not here gets its size when it registers.
    pub fn refresh_node_sizes(&mut self, sizes: BTreeMap<NodeId, NodeSize>) {
        for id in self.members() {
            let Some(own) = self.own_capacity(&id) else { continue };
            let resize = self.node_record(&id).and_then(|record| record.resize.as_deref());
            let is_from_file = resize.is_some_and(|resize| resize.is_from_file);
            match sizes.get(&id) {
                Some(size) => {
                    self.resize(&id, with_types_of(&own, size), self.deadline_of(size), true)
                }
                None if is_from_file => self.resize(&id, own, None, false),
                None => {}
            }
        }
        self.config.node_sizes = sizes;
    }

    /// The size that a registering node is to have, if not its own. An operator's word holds until
    /// the node leaves the cluster, or comes with a capacity that it has not had.
    pub(super) fn size_at_registration(&mut self, node: &NodeRegistration) -> Option<Box<Resize>> {
        let past = self.node_record(&node.id).and_then(|record| record.resize.clone());
        let past = past.filter(|it| [&it.own, &it.earlier, &it.capacity].contains(&&node.capacity));
        let own = past.as_ref().map_or(&node.capacity, |past| &past.own).clone();
        let earlier = node.capacity.clone();
        let resize = match (past, self.config.node_sizes.get(&node.id)) {
            (Some(past), _) if !past.is_from_file && past.capacity != own => return Some(past),
            (past, Some(size)) => {
                let capacity = with_types_of(&own, size);
                let same = past.filter(|past| past.capacity == capacity);
                let deadline = same.map_or(self.deadline_of(size), |past| past.deadline);
                Resize { capacity, own, earlier, deadline, is_from_file: true }
            }
            (Some(_), None) => {
                Resize { capacity: own.clone(), own, earlier, deadline: None, is_from_file: false }
            }
            (None, None) => return None,
        };
        Some(Box::new(resize))
    }

    /// Tells the scheduler what the node offers. One that drains offers only what is in use, so that
    /// its containers count against no queue's share of the other nodes.
    pub(super) fn fit_in_scheduler(&mut self, id: &NodeId) {
        let Some(node) = self.nodes.all.get(id) else { return };
        let Some((link, key)) = node.link.as_ref().and_then(|link| Some((link, link.key?))) else {
            return;
        };
        let in_use = link.record.drain.map(|_| self.scheduler.node_usage(key).allocated);
        self.scheduler.resize_node(key, in_use.as_ref().unwrap_or(&node.view.report.capacity));
    }

    /// Starts the wait for a smaller node's containers to make room.
    pub(super) fn begin_overcommit(&mut self, id: &NodeId) {
        match self.overcommit_deadline(id) {
            Some(due) => self.set_timer(Timer::Overcommit(id.clone()), due.since(self.now.wall)),
            None => self.timers.cancel(Timer::Overcommit(id.clone())),
        }
        self.review_overcommit(id);
    }

    /// Gives notice of just those containers that will be preempted if nothing changes.
    pub(super) fn review_overcommit(&mut self, id: &NodeId) {
        let has_deadline = self.overcommit_deadline(id).is_some();
        let surplus = if has_deadline { self.surplus(id) } else { Vec::new() };
        let Some(link) = self.nodes.link(id) else { return };
        let surplus = BTreeSet::from_iter(surplus);
        let noticed = std::mem::replace(&mut link.surplus, surplus.clone());
        for container in noticed.symmetric_difference(&surplus) {
            let Some(live) = self.applications.live_mut(container.application()) else { continue };
            if surplus.contains(container) {
                live.news.surplus.insert(*container);
                live.news.has_notice = true;
                self.effects.push_back(Effect::Wake(Topic::Master(container.application())));
            } else {
                live.news.surplus.remove(container);
            }
        }
    }

    pub(crate) fn overcommit_overdue(&mut self, id: &NodeId) {
        let Some(resize) = self.nodes.link(id).and_then(|link| link.record.resize.as_mut()) else {
            return;
        };
        resize.deadline = None;
        let why = format!("an operator has made its node, {id}, smaller: {}", resize.capacity);
        self.store_node(id);
        for container in self.surplus(id) {
            self.preempt(container, &why);
            self.store_application(container.application());
        }
        self.review_overcommit(id);
    }

    fn fault_in(&self, id: &NodeId, capacity: &Resource) -> Option<String> {
        if !self.nodes.is_registered(id) {
            return Some(format!("{id} is not registered"));
        }
        let types = &self.config.scheduling.resource_types;
        capacity.amounts().find_map(|(name, amount)| {
            if !types.iter().any(|known| known.name == name) {
                return Some(format!("{name} is not listed in yarn.resource-types"));
            }
            (amount < 0).then(|| format!("{id} cannot have {amount} of {name}"))
        })
    }

    fn resize(
        &mut self,
        id: &NodeId,
        capacity: Resource,
        deadline: Option<Timestamp>,
        is_from_file: bool,
    ) {
        let Some(own) = self.own_capacity(id) else { return };
        let Some(node) = self.nodes.all.get_mut(id) else { return };
        let earlier = std::mem::replace(&mut node.view.report.capacity, capacity.clone());
        let resize = Resize { capacity, own, earlier, deadline, is_from_file };
        if let Some(link) = &mut node.link {
            link.record.resize = Some(Box::new(resize));
        }
        self.store_node(id);
        self.fit_in_scheduler(id);
        self.order(id, self.journal.reliance(), |orders| orders.resize());
        self.begin_overcommit(id);
    }

    /// `None` unless the node is registered.
    fn own_capacity(&self, id: &NodeId) -> Option<Resource> {
        let node = self.nodes.all.get(id)?;
        let resize = node.link.as_ref()?.record.resize.as_ref();
        Some(resize.map_or(&node.view.report.capacity, |resize| &resize.own).clone())
    }

    fn deadline_of(&self, size: &NodeSize) -> Option<Timestamp> {
        Some(self.now.wall + Duration::from_millis(size.overcommit_timeout_ms.try_into().ok()?))
    }

    fn overcommit_deadline(&mut self, id: &NodeId) -> Option<Timestamp> {
        self.nodes.link(id)?.record.resize.as_ref()?.deadline
    }

    /// The containers that must go for the others to fit: the youngest first, and masters last.
    fn surplus(&self, id: &NodeId) -> Vec<ContainerId> {
        let Some(node) = self.nodes.all.get(id) else { return Vec::new() };
        let containers = node.link.iter().flat_map(|link| link.containers.keys());
        let mut held = Vec::from_iter(containers.filter_map(|container| {
            let live = self.applications.live(container.application())?;
            let holding = live.containers.get(container)?;
            let is_master = live.master_container() == Some(*container);
            let rank = (is_master, Reverse(holding.created), Reverse(*container));
            (holding.execution_type == ExecutionType::Guaranteed)
                .then_some((rank, &holding.resource))
        }));
        held.sort_unstable();
        let mut excess = Resource::ZERO;
        held.iter().for_each(|(_, size)| excess += size);
        excess -= &node.view.report.capacity;
        let counts_all = self.config.scheduling.accounting == Accounting::Dominant;
        let mut surplus = Vec::new();
        for ((.., Reverse(container)), size) in held {
            let is_short = |name| (counts_all || name == MEMORY) && excess.get(name) > 0;
            if size.amounts().any(|(name, amount)| amount > 0 && is_short(name)) {
                excess -= size;
                surplus.push(container);
            }
        }
        surplus
    }
}

/// The file can name only memory and vcores.
fn with_types_of(own: &Resource, size: &NodeSize) -> Resource {
    Resource { custom: own.custom.clone(), ..size.capacity.clone() }
}
