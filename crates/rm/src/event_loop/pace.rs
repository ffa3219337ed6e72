//! When the next write may begin.
//!
//! Writes that follow each other at once split a crowd of callers in two, and each caller then
//! waits for both halves' syncs. A short pause lets the whole crowd share one.

use std::time::Duration;

use tokio::time::Instant;

/// Fewer callers than this are never kept waiting.
const MIN_CROWD: usize = 4;
const MAX_PAUSE: Duration = Duration::from_millis(5);

/// A pause after a write, for the callers that it has answered to come back.
#[derive(Clone, Copy)]
pub(super) struct Pause {
    crowd: usize,
    pub(super) deadline: Instant,
}

impl Pause {
    /// `crowd` is how many were waiting when the write ended. No pause outlasts its write.
    pub(super) fn after_write(began: Instant, now: Instant, crowd: usize) -> Option<Self> {
        (crowd >= MIN_CROWD).then(|| Self { crowd, deadline: now + (now - began).min(MAX_PAUSE) })
    }

    pub(super) fn is_over(self, now: Instant, waiting: usize) -> bool {
        waiting >= self.crowd || now >= self.deadline
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MILLISECOND: Duration = Duration::from_millis(1);

    #[test]
    fn a_few_callers_are_not_kept_waiting() {
        let began = Instant::now();
        assert!(Pause::after_write(began, began + MILLISECOND, MIN_CROWD - 1).is_none());
    }

    #[test]
    fn a_pause_ends_when_the_crowd_is_back_or_has_had_as_long_as_the_write() {
        let began = Instant::now();
        let ended = began + 2 * MILLISECOND;
        let pause = Pause::after_write(began, ended, 16).unwrap();
        assert!(!pause.is_over(ended + MILLISECOND, 15));
        assert!(pause.is_over(ended + MILLISECOND, 16));
        assert!(pause.is_over(ended + 2 * MILLISECOND, 0));
    }

    #[test]
    fn a_stalled_write_is_not_followed_by_a_long_pause() {
        let began = Instant::now();
        let ended = began + Duration::from_secs(60);
        assert!(Pause::after_write(began, ended, 16).unwrap().is_over(ended + MAX_PAUSE, 0));
    }
}
