//! Decides whether, where and when a failed call is tried again.

use std::io::ErrorKind;
use std::time::Duration;

use super::error::Failure;
use crate::{CallError, class};

/// How long a client keeps trying.
///
/// | Failure | Next attempt |
/// |---|---|
/// | Not sent, no KDC, or `StandbyException` | The next address |
/// | Outcome unknown | The next address, if the method is idempotent |
/// | `RetriableException` | The same address, after `interval` |
/// | Any other, or no way to authenticate | None |
///
/// Addresses are tried one after another without a pause, and `interval` passes between rounds. The first round is
/// always completed, so the default policy, with no time at all, tries each address once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RetryPolicy {
    /// After the first round, no attempt follows a failure that comes later than this after the call began.
    pub total: Duration,
    /// The pause between rounds.
    pub interval: Duration,
}

/// A call that has failed and is about to be tried again.
#[derive(Debug)]
#[non_exhaustive]
pub struct Retry<'a> {
    /// How the last attempt failed.
    pub error: &'a CallError,
    /// The time since the call began.
    pub elapsed: Duration,
    /// The pause before the next attempt.
    pub delay: Duration,
}

/// Whether the failure speaks against the server, so that later calls should go to the next one.
pub(super) fn blames_server(failure: &Failure) -> bool {
    match failure {
        Failure::NotSent(_) | Failure::OutcomeUnknown(_) => true,
        Failure::Remote(exception) => exception.is(class::STANDBY),
        Failure::BadResponse(_) => false,
    }
}

/// The attempts of one call.
pub(super) struct Attempts {
    policy: RetryPolicy,
    addresses: usize,
    idempotent: bool,
    failovers: usize,
}

impl Attempts {
    pub(super) fn new(policy: RetryPolicy, addresses: usize, idempotent: bool) -> Self {
        Self { policy, addresses, idempotent, failovers: 0 }
    }

    /// The pause before the next attempt, if there is to be one.
    pub(super) fn delay_after(&mut self, failure: &Failure, elapsed: Duration) -> Option<Duration> {
        const SHORTEST_PAUSE: Duration = Duration::from_millis(1);
        let time_left = self.policy.total.checked_sub(elapsed).filter(|left| !left.is_zero());
        let pause = time_left.map(|left| self.policy.interval.max(SHORTEST_PAUSE).min(left));
        match failure {
            Failure::Remote(exception) if exception.is(class::RETRIABLE) => return pause,
            Failure::OutcomeUnknown(_) if !self.idempotent => return None,
            // Waiting mends neither a malformed address nor a way to authenticate that one side lacks.
            Failure::NotSent(cause)
                if matches!(cause.kind(), ErrorKind::InvalidInput | ErrorKind::Unsupported) =>
            {
                self.failovers += 1;
                return self.mid_round(time_left).then_some(Duration::ZERO);
            }
            _ if !blames_server(failure) => return None,
            _ => self.failovers += 1,
        }
        if self.mid_round(time_left) { Some(Duration::ZERO) } else { pause }
    }

    fn mid_round(&self, time_left: Option<Duration>) -> bool {
        self.failovers < self.addresses
            || (time_left.is_some() && !self.failovers.is_multiple_of(self.addresses))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::RemoteException;

    const POLICY: RetryPolicy =
        RetryPolicy { total: Duration::from_secs(10), interval: Duration::from_secs(3) };

    /// The pauses, in seconds, after failures at these seconds.
    fn pauses(addresses: usize, failure: &Failure, failures_at: &[u64]) -> Vec<Option<u64>> {
        let mut attempts = Attempts::new(POLICY, addresses, false);
        let pause = |at: &u64| {
            attempts.delay_after(failure, Duration::from_secs(*at)).map(|delay| delay.as_secs())
        };
        failures_at.iter().map(pause).collect()
    }

    #[test]
    fn rounds_are_apart_by_the_interval_and_end_with_the_total() {
        let refused = Failure::not_sent(ErrorKind::ConnectionRefused, "refused");
        assert_eq!(
            pauses(2, &refused, &[0, 0, 3, 9, 10]),
            [Some(0), Some(3), Some(0), Some(1), None]
        );
    }

    #[test]
    fn the_first_round_is_completed_however_long_it_takes() {
        let standby = Failure::Remote(RemoteException::standby(""));
        assert_eq!(pauses(3, &standby, &[20, 40, 60]), [Some(0), Some(0), None]);
    }

    #[test]
    fn a_busy_server_always_gets_a_pause() {
        let busy = Failure::Remote(RemoteException::retriable(""));
        assert_eq!(pauses(2, &busy, &[0, 3, 10]), [Some(3), Some(3), None]);
    }

    #[test]
    fn a_malformed_address_is_not_waited_for() {
        assert_eq!(
            pauses(2, &Failure::not_sent(ErrorKind::InvalidInput, "no port"), &[0, 0]),
            [Some(0), None]
        );
    }
}
