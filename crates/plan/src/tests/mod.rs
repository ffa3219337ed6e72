mod examples;
mod properties;

use std::time::Duration;

use ironwool_model::*;

use crate::*;

const SECOND: Duration = Duration::from_secs(1);

/// A plan with its terms. Times are in seconds, and containers have one gigabyte and one vcore.
struct Rig {
    plan: Plan,
    rules: ReservationRules,
    policy: PlanPolicy,
    accounting: Accounting,
    capacity: Resource,
    now: i64,
    last_number: i64,
}

impl Rig {
    fn new(containers: i64) -> Self {
        Self {
            plan: Plan::default(),
            rules: ReservationRules::default(),
            policy: PlanPolicy::default(),
            accounting: Accounting::Memory,
            capacity: Resource::new(1024 * containers, containers),
            now: 0,
            last_number: 0,
        }
    }

    fn with_terms<T>(&mut self, call: impl FnOnce(&mut Plan, &Terms) -> T) -> T {
        let (rules, policy, accounting) = (&self.rules, &self.policy, self.accounting);
        let (capacity, largest) = (self.capacity.clone(), Resource::new(8192, 4));
        call(&mut self.plan, &Terms { rules, policy, accounting, capacity, largest })
    }

    fn admit_as(
        &mut self,
        number: i64,
        user: &str,
        definition: ReservationDefinition,
    ) -> Result<Booking, Rejection> {
        let now = at(self.now);
        self.with_terms(|plan, terms| plan.admit(terms, id(number), user, definition, now).cloned())
    }

    fn admit(&mut self, user: &str, wanted: ReservationDefinition) -> Result<Booking, Rejection> {
        self.last_number += 1;
        self.admit_as(self.last_number, user, wanted)
    }

    /// The start, the end and the containers of each piece of the room that alice is given.
    fn room(&mut self, wanted: ReservationDefinition) -> Result<Vec<(i64, i64, i64)>, Rejection> {
        Ok(pieces(&self.admit("alice", wanted)?.reservation().room))
    }
}

fn id(number: i64) -> ReservationId {
    ReservationId { cluster_timestamp: 1, number }
}

fn at(seconds: i64) -> Timestamp {
    Timestamp(seconds.saturating_mul(1000))
}

fn pieces(room: &[ReservedRoom]) -> Vec<(i64, i64, i64)> {
    room.iter().map(|r| (r.start.0 / 1000, r.end.0 / 1000, r.resource.memory_mb / 1024)).collect()
}

fn request(containers: i32, concurrency: i32, seconds: i64) -> ReservationRequest {
    let size = Resource::new(1024, 1);
    ReservationRequest { size, containers, concurrency, duration_ms: at(seconds).0 }
}

fn gang(containers: i32, seconds: i64) -> ReservationRequest {
    request(containers, containers, seconds)
}

fn within(from: i64, to: i64, requests: &[ReservationRequest]) -> ReservationDefinition {
    let (arrival, deadline, requests) = (at(from), at(to), requests.to_vec());
    ReservationDefinition { arrival, deadline, requests, ..ReservationDefinition::default() }
}

fn every(seconds: i64, definition: ReservationDefinition) -> ReservationDefinition {
    ReservationDefinition { recurrence: Some(at(seconds).0.to_string()), ..definition }
}
