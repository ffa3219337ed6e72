//! Who holds the node's room, and who may start next.
//!
//! The ResourceManager decides what fits, so a guaranteed container waits only for room that is
//! about to come free. Opportunistic containers borrow what is left.

use std::collections::BTreeSet;

use ironwool_model::{ContainerId, ExitStatus, OpportunisticLoad, Resource, VCORES};

use crate::Node;
use crate::container::{Container, Phase};

#[derive(Debug)]
pub(crate) struct Room {
    pub(crate) capacity: Resource,
    /// Guaranteed containers that wait for room.
    held: Group,
    /// Opportunistic ones that do.
    queued: Group,
    /// Guaranteed containers that have room.
    owners: Group,
    /// Opportunistic ones that have.
    borrowers: Group,
    /// Containers that keep their room only until their kill has taken effect.
    dying: Group,
    /// The numbers of the GPUs that containers have.
    pub(crate) taken_gpus: BTreeSet<u32>,
}

/// Containers in the order of their starts, with their total size.
#[derive(Debug, Default)]
struct Group {
    members: BTreeSet<(u64, ContainerId)>,
    total: Resource,
}

impl Room {
    pub(crate) fn new(capacity: Resource) -> Self {
        let [held, queued, owners, borrowers, dying] = Default::default();
        Self { capacity, held, queued, owners, borrowers, dying, taken_gpus: BTreeSet::new() }
    }

    pub(crate) fn add(&mut self, container: &Container) {
        self.taken_gpus.extend(&container.gpus);
        if let Some(group) = self.group_of(container) {
            group.members.insert((container.arrival, container.id()));
            group.total += &container.grant.resource;
        }
    }

    pub(crate) fn remove(&mut self, container: &Container) {
        self.taken_gpus.retain(|gpu| !container.gpus.contains(gpu));
        if let Some(group) = self.group_of(container) {
            group.members.remove(&(container.arrival, container.id()));
            group.total -= &container.grant.resource;
        }
    }

    pub(crate) fn used(&self) -> Resource {
        sum([&self.owners.total, &self.borrowers.total, &self.dying.total])
    }

    pub(crate) fn opportunistic_load(&self, queue_length: usize) -> OpportunisticLoad {
        let count = |count: usize| i32::try_from(count).unwrap_or(i32::MAX);
        OpportunisticLoad {
            running: count(self.borrowers.members.len()),
            memory_mb: self.borrowers.total.memory_mb,
            vcores: self.borrowers.total.vcores.try_into().unwrap_or(i32::MAX),
            queued: count(self.queued.members.len()),
            waiting: count(self.queued.members.len() + self.held.members.len()),
            queue_capacity: count(queue_length),
        }
    }

    fn group_of(&mut self, container: &Container) -> Option<&mut Group> {
        Some(match (&container.phase, container.is_opportunistic()) {
            (Phase::Localizing { .. }, _) => return None,
            (Phase::Ending { .. }, _) => &mut self.dying,
            (Phase::Queued { .. }, false) => &mut self.held,
            (Phase::Queued { .. }, true) => &mut self.queued,
            (_, false) => &mut self.owners,
            (_, true) => &mut self.borrowers,
        })
    }

    /// The types of which `demand` exceeds the capacity. Vcores are left out: they can be shared.
    fn shortages<'a>(&'a self, demand: &'a Resource) -> impl Iterator<Item = &'a str> {
        let short = |(name, amount): &(&str, i64)| *amount > self.capacity.get(name);
        demand.amounts().filter(short).map(|(name, _)| name).filter(|name| *name != VCORES)
    }

    /// The newest opportunistic container, if guaranteed ones need its room.
    fn next_victim(&self) -> Option<ContainerId> {
        let (_, newest) = self.borrowers.members.last()?;
        let demand = sum([&self.owners.total, &self.borrowers.total, &self.held.total]);
        let start_needs_room = !self.held.members.is_empty() && !demand.fits_in(&self.capacity);
        (start_needs_room || self.shortages(&demand).next().is_some()).then_some(*newest)
    }

    fn must_hold(&self, size: &Resource) -> bool {
        let demand = sum([&self.used(), size]);
        self.shortages(&demand).any(|name| size.get(name) > 0 && self.dying.total.get(name) > 0)
    }
}

fn sum<const N: usize>(parts: [&Resource; N]) -> Resource {
    let mut total = Resource::ZERO;
    for part in parts {
        total += part;
    }
    total
}

impl Node {
    /// Puts a container whose files have arrived in line for room.
    pub(crate) fn enqueue(&mut self, mut container: Box<Container>) {
        if container.is_opportunistic() {
            // Those that can start no longer count against the queue.
            self.place_waiting();
            let limit = self.config.opportunistic_queue_length;
            if self.room.queued.members.len() >= limit {
                container.diagnostics.add(&format!(
                    "The node's queue of opportunistic containers is full: \
                     yarn.nodemanager.opportunistic-containers-max-queue-length is {limit}."
                ));
                return self.finish(container, ExitStatus::KILLED_BY_NODE_SCHEDULER);
            }
        }
        container.phase = Phase::Queued { since: self.now.steady };
        self.put(container);
    }

    pub(crate) fn place_waiting(&mut self) {
        while let Some(victim) = self.room.next_victim() {
            let why =
                "The node killed this opportunistic container to make room for a guaranteed one.";
            self.kill(victim, ExitStatus::KILLED_BY_NODE_SCHEDULER, why);
        }
        for (_, id) in self.room.held.members.clone() {
            self.start_if(id, |room, size| !room.must_hold(size));
        }
        let fits = |room: &Room, size: &Resource| sum([&room.used(), size]).fits_in(&room.capacity);
        while self.room.held.members.is_empty()
            && let Some(&(_, id)) = self.room.queued.members.first()
            && (self.start_if(id, fits) || self.end_if_too_large(id))
        {}
    }

    /// One that can never start would keep all behind it waiting too.
    fn end_if_too_large(&mut self, id: ContainerId) -> bool {
        let size = self.containers.get(&id).map(|container| &container.grant.resource);
        let is_too_large = size.is_some_and(|size| !size.fits_in(&self.room.capacity));
        if is_too_large {
            let why = "This opportunistic container is larger than all that its node offers.";
            self.kill(id, ExitStatus::KILLED_BY_NODE_SCHEDULER, why);
        }
        is_too_large
    }

    fn start_if(&mut self, id: ContainerId, may_start: impl Fn(&Room, &Resource) -> bool) -> bool {
        let starts = self.containers.get(&id).is_some_and(|container| {
            may_start(&self.room, &container.grant.resource) && !self.lacks_gpus(container)
        });
        if starts && let Some(container) = self.take(id) {
            self.prepare(container);
        }
        starts
    }
}
