//! The requests with tags or constraints that a master still waits for.
//!
//! One of Apache's handlers takes a repeated count in place of the last, and the other adds it. So
//! each batch has an id of its own and is sent once. It goes alone, so that a refusal is its own.

use std::collections::{BTreeMap, BTreeSet};

use ironwool_model::SchedulingRequest;

use super::ContainerRequest;

/// The ids of plain asks count from 1, and never get here.
const FIRST_ID: i64 = 1 << 48;

#[derive(Debug, Default)]
pub(super) struct Batches {
    /// Each with the count that is still wanted.
    all: BTreeMap<i64, (ContainerRequest, u32)>,
    unsent: BTreeSet<i64>,
    in_flight: Option<i64>,
    made: i64,
}

impl Batches {
    pub(super) fn wanted(&self, request: &ContainerRequest) -> u32 {
        self.all.values().filter(|(own, _)| own == request).map(|(_, wanted)| wanted).sum()
    }

    /// A batch that is cancelled in part stays as it was sent, and its surplus is released.
    pub(super) fn set_wanted(&mut self, request: &ContainerRequest, wanted: u32) {
        let before = self.wanted(request);
        if wanted > before {
            self.made += 1;
            self.all.insert(FIRST_ID + self.made, (request.clone(), wanted - before));
            self.unsent.insert(FIRST_ID + self.made);
        }
        let mut surplus = before.saturating_sub(wanted);
        for (id, (_, left)) in self.all.iter_mut().rev().filter(|(_, (own, _))| own == request) {
            let fewer = surplus.min(*left);
            (surplus, *left) = (surplus - fewer, *left - fewer);
            if fewer > 0 && *left == 0 {
                self.unsent.insert(*id);
            }
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub(super) fn has_unsent(&self) -> bool {
        !self.unsent.is_empty()
    }

    pub(super) fn take_request(&mut self) -> Option<SchedulingRequest> {
        self.in_flight = self.unsent.pop_first();
        let id = self.in_flight?;
        self.all.get(&id).map(|(request, wanted)| request.scheduling_request(id, *wanted))
    }

    /// Counts up to `count` containers as granted or rejected. Gives the request, and how many.
    pub(super) fn settle(&mut self, id: i64, count: u32) -> Option<(ContainerRequest, u32)> {
        let (request, wanted) = self.all.get_mut(&id).filter(|(_, wanted)| *wanted > 0)?;
        let settled = (request.clone(), count.min(*wanted));
        *wanted -= settled.1;
        if *wanted == 0 {
            self.all.remove(&id);
            self.unsent.remove(&id);
        }
        Some(settled)
    }

    pub(super) fn accepted(&mut self) {
        let heard = self.in_flight.take().filter(|id| !self.unsent.contains(id));
        if let Some(id) = heard.filter(|id| self.all.get(id).is_some_and(|batch| batch.1 == 0)) {
            self.all.remove(&id);
        }
    }

    /// Gives up the batch of the last call.
    pub(super) fn refused(&mut self) -> Option<(ContainerRequest, u32)> {
        let id = self.in_flight.take()?;
        self.unsent.remove(&id);
        self.all.remove(&id).filter(|(_, wanted)| *wanted > 0)
    }

    pub(super) fn send_all_again(&mut self) {
        self.in_flight = None;
        self.unsent.extend(self.all.keys());
    }
}

#[cfg(test)]
mod tests {
    use ironwool_model::Resource;

    use super::*;

    fn send(batches: &mut Batches) -> Option<(i64, i32)> {
        let sent = batches.take_request().map(|it| (it.request_id - FIRST_ID, it.count));
        batches.accepted();
        sent
    }

    #[test]
    fn a_count_is_repeated_only_as_zero_or_after_a_restart() {
        let request = ContainerRequest::new(Resource::new(128, 1)).allocation_tag("zk");
        let mut batches = Batches::default();
        batches.set_wanted(&request, 3);
        batches.set_wanted(&request, 5);
        assert_eq!([(); 3].map(|()| send(&mut batches)), [Some((1, 3)), Some((2, 2)), None]);

        batches.set_wanted(&request, 2);
        assert_eq!([(); 2].map(|()| send(&mut batches)), [Some((2, 0)), None]);
        assert_eq!(batches.settle(FIRST_ID + 2, 1), None);
        assert_eq!(batches.settle(FIRST_ID + 1, 1), Some((request.clone(), 1)));

        batches.send_all_again();
        assert_eq!([(); 2].map(|()| send(&mut batches)), [Some((1, 1)), None]);
        assert_eq!(batches.settle(FIRST_ID + 1, 9), Some((request, 1)));
        assert!(batches.is_empty());
    }
}
