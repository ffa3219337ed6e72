//! How many containers of each kind a master still wants, and which counts the ResourceManager
//! has yet to hear.
//!
//! Each distinct request gets an allocation request id of its own. So two sizes at one priority do
//! not replace each other, and a grant names the request that it answers.

use std::collections::{BTreeMap, BTreeSet};

use ironwool_model::ResourceRequest;

use super::ContainerRequest;

/// Keeps one call well under the limit on a frame.
const MAX_ROWS_IN_A_CALL: usize = 20_000;

#[derive(Debug, Default)]
pub(super) struct AskTable {
    ids: BTreeMap<ContainerRequest, i64>,
    asks: BTreeMap<i64, Ask>,
    unsent: BTreeSet<i64>,
    /// The asks in the call that has not been answered yet.
    in_flight: BTreeSet<i64>,
    /// Set while we look for the ask that made the ResourceManager refuse a call.
    batch_limit: Option<usize>,
    last_id: i64,
}

#[derive(Debug)]
struct Ask {
    request: ContainerRequest,
    wanted: u32,
}

impl AskTable {
    pub(super) fn wanted(&self, request: &ContainerRequest) -> u32 {
        self.ids.get(request).and_then(|id| self.asks.get(id)).map_or(0, |ask| ask.wanted)
    }

    pub(super) fn set_wanted(&mut self, request: &ContainerRequest, wanted: u32) {
        if wanted == self.wanted(request) {
            return;
        }
        let id = *self.ids.entry(request.clone()).or_insert_with(|| {
            self.last_id += 1;
            self.last_id
        });
        self.asks.insert(id, Ask { request: request.clone(), wanted });
        self.unsent.insert(id);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.asks.is_empty()
    }

    pub(super) fn has_unsent(&self) -> bool {
        !self.unsent.is_empty()
    }

    pub(super) fn take_rows(&mut self) -> Vec<ResourceRequest> {
        let mut rows = Vec::new();
        while rows.len() < MAX_ROWS_IN_A_CALL
            && self.batch_limit.is_none_or(|limit| self.in_flight.len() < limit)
            && let Some(id) = self.unsent.pop_first()
        {
            if let Some(ask) = self.asks.get(&id) {
                rows.extend(ask.request.rows(id, ask.wanted));
                self.in_flight.insert(id);
            }
        }
        rows
    }

    /// Counts a grant against its ask, and gives the request. `None` if nobody wants it.
    pub(super) fn granted(&mut self, id: i64) -> Option<ContainerRequest> {
        let ask = self.asks.get_mut(&id)?;
        ask.wanted = ask.wanted.checked_sub(1)?;
        // The ResourceManager counts down by itself. But a count that crossed this grant on the
        // way was too high, and a zero clears the rows of hosts that were passed over.
        if self.in_flight.contains(&id) || ask.wanted == 0 {
            self.unsent.insert(id);
        }
        Some(ask.request.clone())
    }

    /// The call was answered, and its grants have been counted.
    pub(super) fn accepted(&mut self) {
        for id in std::mem::take(&mut self.in_flight) {
            if !self.unsent.contains(&id) && self.asks.get(&id).is_some_and(|ask| ask.wanted == 0) {
                self.forget(id);
            }
        }
        let doubled = self.batch_limit.map(|limit| limit.saturating_mul(2));
        self.batch_limit = doubled.filter(|_| self.has_unsent());
    }

    /// The call was refused for one of its asks, and the refusal does not say which. Halves the
    /// batch until that ask is alone in it, and then gives it up, with its count.
    pub(super) fn refused(&mut self) -> Option<(ContainerRequest, u32)> {
        if self.in_flight.len() > 1 {
            self.batch_limit = Some(self.in_flight.len() / 2);
            self.unsent.append(&mut self.in_flight);
            return None;
        }
        // Its neighbours may well have the same fault.
        self.batch_limit = Some(1);
        let id = self.in_flight.pop_first()?;
        self.forget(id).map(|ask| (ask.request, ask.wanted)).filter(|(_, wanted)| *wanted > 0)
    }

    pub(super) fn send_all_again(&mut self) {
        self.in_flight.clear();
        self.unsent.extend(self.asks.keys());
    }

    fn forget(&mut self, id: i64) -> Option<Ask> {
        self.unsent.remove(&id);
        let ask = self.asks.remove(&id)?;
        self.ids.remove(&ask.request);
        Some(ask)
    }
}

#[cfg(test)]
mod tests {
    use ironwool_model::Resource;

    use super::*;

    fn of(memory_mb: i64) -> ContainerRequest {
        ContainerRequest::new(Resource::new(memory_mb, 1))
    }

    /// Each row as (request id, count).
    fn send(table: &mut AskTable) -> Vec<(i64, i32)> {
        table.take_rows().iter().map(|row| (row.request_id, row.count)).collect()
    }

    #[test]
    fn equal_requests_are_one_ask_and_others_have_their_own_id() {
        let mut table = AskTable::default();
        for _ in 0..100_000 {
            table.set_wanted(&of(128), table.wanted(&of(128)) + 1);
        }
        table.set_wanted(&of(256), 2);
        assert_eq!(send(&mut table), [(1, 100_000), (2, 2)]);
    }

    #[test]
    fn a_count_is_corrected_only_when_it_crossed_a_grant() {
        let mut table = AskTable::default();
        table.set_wanted(&of(128), 5);
        send(&mut table);
        table.granted(1);
        table.accepted();
        assert_eq!(send(&mut table), [(1, 4)]);
        table.accepted();

        assert_eq!(send(&mut table), []);
        table.granted(1);
        table.accepted();
        assert_eq!((send(&mut table), table.wanted(&of(128))), (vec![], 3));
    }

    #[test]
    fn a_satisfied_ask_is_forgotten_once_its_zero_has_been_heard() {
        let mut table = AskTable::default();
        table.set_wanted(&of(128), 1);
        send(&mut table);
        assert_eq!((table.granted(1), table.granted(1)), (Some(of(128)), None));
        table.accepted();
        assert_eq!(send(&mut table), [(1, 0)]);
        table.accepted();
        assert!(table.is_empty() && table.ids.is_empty());
    }

    #[test]
    fn many_refused_asks_cost_about_one_call_each() {
        let mut table = AskTable::default();
        (1..=1000).for_each(|size| table.set_wanted(&of(size), 1));
        let mut calls = 0;
        while !send(&mut table).is_empty() {
            calls += 1;
            table.refused();
        }
        assert!(table.is_empty() && calls <= 1010, "{calls} calls");
    }

    #[test]
    fn a_refused_ask_is_singled_out_and_all_others_get_through() {
        let mut table = AskTable::default();
        (1..=100).for_each(|size| table.set_wanted(&of(size), 2));
        let (mut heard, mut given_up) = (0, Vec::new());
        while table.has_unsent() {
            let rows = send(&mut table);
            if rows.iter().any(|(id, _)| [37, 90].contains(id)) {
                given_up.extend(table.refused());
            } else {
                heard += rows.len();
                table.accepted();
            }
        }
        assert_eq!((heard, given_up), (98, vec![(of(37), 2), (of(90), 2)]));
    }
}
