//! For how long an elected ResourceManager may act.
//!
//! The store refuses a deposed leader's writes, but grants and kills write nothing. So a leader
//! also acts only while no successor can exist. A successor needs the leader's session to have
//! expired, which takes a whole timeout from the last request that the session made.

use std::time::Duration;

use ironwool_model::Timestamp;

/// What a leader may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// Nobody else can lead yet.
    Assured,
    /// It must neither answer nor act until the lease is confirmed, or lost.
    InDoubt,
    /// It must step down. No confirmation changes that.
    Lost,
}

/// A leader's knowledge of its session. All times are on one clock that never pauses.
#[derive(Clone, Copy, Debug)]
pub struct Lease {
    session_timeout: Duration,
    /// When the latest write that succeeded was sent. `None` once the lease is lost.
    confirmed: Option<Timestamp>,
}

impl Lease {
    /// `sent` is when the write that took over the store was sent.
    pub fn new(session_timeout: Duration, sent: Timestamp) -> Self {
        Self { session_timeout, confirmed: Some(sent) }
    }

    /// How often a leader with nothing to store must write all the same.
    pub fn renewal_interval(&self) -> Duration {
        self.session_timeout / 8
    }

    /// Notes that a fenced write has succeeded. It counts from when it was sent, since its answer
    /// may have lain in a buffer for any time.
    pub fn confirm(&mut self, sent: Timestamp) {
        self.confirmed = self.confirmed.map(|earlier| earlier.max(sent));
    }

    /// Notes that a write was fenced, or that the session or its lock is gone.
    pub fn revoke(&mut self) {
        self.confirmed = None;
    }

    /// Assurance ends well before the timeout: the server that expires sessions hears of their
    /// requests up to a quarter of it late, and clocks drift.
    pub fn standing(&mut self, now: Timestamp) -> Standing {
        match self.confirmed.map(|confirmed| now.since(confirmed)) {
            Some(age) if age < self.session_timeout * 3 / 5 => Standing::Assured,
            Some(age) if age < self.session_timeout => Standing::InDoubt,
            _ => {
                self.revoke();
                Standing::Lost
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lease() -> Lease {
        Lease::new(Duration::from_secs(10), Timestamp(0))
    }

    #[test]
    fn a_leader_stops_acting_before_its_session_can_expire_and_a_late_write_lets_it_go_on() {
        let mut lease = lease();
        assert_eq!(lease.standing(Timestamp(5999)), Standing::Assured);
        assert_eq!(lease.standing(Timestamp(6000)), Standing::InDoubt);
        lease.confirm(Timestamp(7000));
        assert_eq!(lease.standing(Timestamp(12_000)), Standing::Assured);
    }

    #[test]
    fn an_answer_that_was_read_after_a_pause_assures_nothing() {
        let mut lease = lease();
        lease.confirm(Timestamp(1000));
        assert_eq!(lease.standing(Timestamp(30_000)), Standing::Lost);
    }

    #[test]
    fn a_lost_lease_stays_lost() {
        let (mut lapsed, mut revoked) = (lease(), lease());
        assert_eq!(lapsed.standing(Timestamp(10_000)), Standing::Lost);
        revoked.revoke();
        for mut lease in [lapsed, revoked] {
            lease.confirm(Timestamp(10_001));
            assert_eq!(lease.standing(Timestamp(10_002)), Standing::Lost);
        }
    }
}
