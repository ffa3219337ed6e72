//! Says why nothing runs, without saying it again and again.

use std::time::Duration;

use ironwool_client::model::{ApplicationReport, ApplicationState};
use tokio::time::Instant;

use crate::text::one_line;

/// A shorter wait needs no explanation.
const NOTICEABLE: Duration = Duration::from_millis(900);
/// Diagnostics hold numbers that change all the time on a busy cluster.
const QUIET_BETWEEN_REASONS: Duration = Duration::from_secs(10);

#[derive(Debug)]
pub(super) struct Waiting {
    since: Instant,
    last_told: Option<(Instant, String)>,
}

impl Waiting {
    pub(super) fn new() -> Self {
        Self { since: Instant::now(), last_told: None }
    }

    /// Something has happened, so any wait begins now.
    pub(super) fn restart(&mut self) {
        self.since = Instant::now();
    }

    pub(super) fn is_noticeable(&self) -> bool {
        self.since.elapsed() >= NOTICEABLE
    }

    pub(super) fn news(&mut self, report: &ApplicationReport) -> Option<String> {
        let queue = one_line(&report.queue);
        // The first line is the reason. `ironwool why` has the rest.
        let reason = match one_line(report.diagnostics.lines().next().unwrap_or_default()) {
            diagnostics if !diagnostics.is_empty() => diagnostics,
            _ if report.state == ApplicationState::Running => format!("for containers in {queue}"),
            _ => format!("for its master to start in {queue}"),
        };
        let is_stale = |(when, told): &(Instant, String)| {
            *told == reason || when.elapsed() < QUIET_BETWEEN_REASONS
        };
        if self.last_told.as_ref().is_some_and(is_stale) {
            return None;
        }
        let news = format!("{} waits: {reason}", report.id);
        self.last_told = Some((Instant::now(), reason));
        Some(news)
    }
}
