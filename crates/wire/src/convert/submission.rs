//! An application as it is submitted, and the entries that carry its lifetime.

use ironwool_model::{Lifetime, Submission};

use super::{Decoded, Wire, known, put, take};
use crate::pb;

impl Wire<pb::Submission> for Submission {
    fn encode(self) -> pb::Submission {
        pb::Submission {
            id: put!(self.id => optional),
            name: self.name,
            application_type: self.application_type,
            tags: put!(self.tags => each),
            queue: self.queue,
            priority: put!(self.priority => optional),
            label_expression: self.node_label,
            reservation: put!(self.reservation => optional),
            scheduling_properties: put!(self.scheduling_properties => each),
            unmanaged: Some(self.unmanaged),
            launch: put!(self.master => required),
            resource: put!(self.master_resource => optional),
            master_asks: put!(self.master_requests => each),
            max_attempts: Some(self.max_attempts),
            failures_validity_interval: self.attempt_failures_validity_ms,
            keep_containers: Some(self.keep_containers),
            timeouts: put!(self.lifetime_seconds => single),
            cancel_tokens: Some(!self.keep_tokens_when_complete),
            log_aggregation: put!(self.log_aggregation => optional),
        }
    }

    fn decode(mut wire: pb::Submission) -> Decoded<Self> {
        // Only the request for any node needs a size. The others take theirs from it.
        for ask in &mut wire.master_asks {
            if ask.capability.is_none() {
                ask.capability = Some(pb::Resource::default());
            }
        }
        if wire.unmanaged() && wire.launch.is_none() {
            wire.launch = Some(Default::default());
        }
        Ok(Self {
            unmanaged: wire.unmanaged(),
            max_attempts: wire.max_attempts(),
            keep_containers: wire.keep_containers(),
            keep_tokens_when_complete: !wire.cancel_tokens(),
            id: take!(wire.id: optional),
            name: wire.name,
            application_type: wire.application_type,
            tags: take!(wire.tags: each),
            queue: wire.queue,
            priority: take!(wire.priority: optional),
            node_label: wire.label_expression,
            reservation: take!(wire.reservation: optional),
            scheduling_properties: take!(wire.scheduling_properties: each),
            master: take!(wire.launch: required),
            master_resource: take!(wire.resource: optional),
            master_requests: take!(wire.master_asks: each),
            attempt_failures_validity_ms: wire.failures_validity_interval,
            lifetime_seconds: take!(wire.timeouts: single),
            log_aggregation: take!(wire.log_aggregation: optional),
        })
    }
}

const LIFETIME: i32 = pb::TimeoutKind::Lifetime as i32;

/// A timeout of any other kind must not pass for a lifetime.
fn expect_lifetime(kind: Option<i32>) -> Decoded<()> {
    let pb::TimeoutKind::Lifetime =
        known(kind.unwrap_or(LIFETIME)).map_err(|error| error.within("kind"))?;
    Ok(())
}

impl Wire<pb::TimeoutSeconds> for i64 {
    fn encode(self) -> pb::TimeoutSeconds {
        pb::TimeoutSeconds { kind: Some(LIFETIME), timeout: Some(self) }
    }

    fn decode(wire: pb::TimeoutSeconds) -> Decoded<Self> {
        expect_lifetime(wire.kind)?;
        Ok(wire.timeout())
    }
}

impl Wire<pb::TimeoutExpiry> for String {
    fn encode(self) -> pb::TimeoutExpiry {
        pb::TimeoutExpiry { kind: Some(LIFETIME), expire_time: Some(self) }
    }

    fn decode(wire: pb::TimeoutExpiry) -> Decoded<Self> {
        expect_lifetime(wire.kind)?;
        Ok(wire.expire_time.unwrap_or_default())
    }
}

impl Wire<pb::TimeoutEntry> for Lifetime {
    fn encode(self) -> pb::TimeoutEntry {
        let timeout = pb::TimeoutReport {
            kind: LIFETIME,
            expire_time: Some(self.expiry),
            remaining: Some(self.remaining_seconds),
        };
        pb::TimeoutEntry { kind: Some(LIFETIME), timeout: Some(timeout) }
    }

    fn decode(wire: pb::TimeoutEntry) -> Decoded<Self> {
        expect_lifetime(wire.kind)?;
        let timeout = wire.timeout.unwrap_or_default();
        Ok(Self { remaining_seconds: timeout.remaining(), expiry: timeout.expire_time().into() })
    }
}
