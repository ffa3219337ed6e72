//! Who follows an application's logs on this node. Uploaded logs stay while somebody does.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use ironwool_model::ApplicationId;
use tokio::time::{Instant, sleep, timeout};

/// A follower that asks again within this time has not left.
const GAP: Duration = Duration::from_secs(2);
const LONGEST_WAIT: Duration = Duration::from_secs(600);
const POLL_INTERVAL: Duration = Duration::from_millis(200);

#[derive(Clone, Debug, Default)]
pub(crate) struct Readers(Arc<Mutex<HashMap<ApplicationId, Reading>>>);

#[derive(Debug)]
struct Reading {
    visits: usize,
    last_left: Instant,
    /// Since when rolled logs have stayed for it.
    holding_since: Option<Instant>,
}

/// A request that is being answered.
#[derive(Debug)]
pub(crate) struct Visit(Readers, ApplicationId);

impl Reading {
    fn goes_on(&self) -> bool {
        self.visits > 0 || self.last_left.elapsed() < GAP
    }
}

impl Readers {
    pub(crate) fn visit(&self, id: ApplicationId) -> Visit {
        let mut readings = self.lock();
        if readings.len() == readings.capacity() {
            readings.retain(|_, reading| reading.goes_on());
        }
        readings
            .entry(id)
            .or_insert(Reading { visits: 0, last_left: Instant::now(), holding_since: None })
            .visits += 1;
        Visit(self.clone(), id)
    }

    /// Whether rolled logs stay for now. A reader that never leaves must not fill the disk.
    pub(super) fn hold_back_cleanup(&self, id: ApplicationId) -> bool {
        let mut readings = self.lock();
        let Some(reading) = readings.get_mut(&id) else { return false };
        let since = reading.holding_since.unwrap_or_else(Instant::now);
        let holds = reading.goes_on() && since.elapsed() < LONGEST_WAIT;
        reading.holding_since = holds.then_some(since);
        holds
    }

    fn are_reading(&self, id: ApplicationId) -> bool {
        self.lock().get(&id).is_some_and(Reading::goes_on)
    }

    /// Waits until nobody reads, or until they have had long enough.
    pub(crate) async fn leave(&self, id: ApplicationId) {
        let all_gone = async {
            while self.are_reading(id) {
                sleep(POLL_INTERVAL).await;
            }
        };
        let _ = timeout(LONGEST_WAIT, all_gone).await;
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<ApplicationId, Reading>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        if let Some(reading) = self.0.lock().get_mut(&self.1) {
            reading.visits -= 1;
            reading.last_left = Instant::now();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn logs_wait_for_a_reader_and_its_next_request_but_not_for_ever() {
        let (readers, id) = (Readers::default(), ApplicationId::default());
        let waited = async || {
            let began = Instant::now();
            readers.leave(id).await;
            began.elapsed()
        };
        assert_eq!(waited().await, Duration::ZERO);
        let visit = readers.visit(id);
        assert_eq!(waited().await, LONGEST_WAIT);
        drop(visit);
        assert_eq!(waited().await, GAP);
    }

    #[tokio::test(start_paused = true)]
    async fn a_reader_that_never_leaves_delays_the_cleanup_of_rolled_logs_and_does_not_stop_it() {
        let (readers, id) = (Readers::default(), ApplicationId::default());
        let _visit = readers.visit(id);
        for expected in [true, true, false, true] {
            assert_eq!(readers.hold_back_cleanup(id), expected);
            sleep(LONGEST_WAIT / 2).await;
        }
    }
}
