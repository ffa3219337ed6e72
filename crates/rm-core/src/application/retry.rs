//! From a failed attempt to the next one, or to the application's failure if it has none left.

use std::collections::BTreeSet;
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use ironwool_model::{
    ApplicationId, ApplicationState, AttemptId, AttemptState, FinalStatus, Timestamp,
};

use super::Live;
use crate::timers::Timer;
use crate::{AttemptEnd, AttemptRecord, Cluster, Effect, Notice, Record};

/// Reports show the latest attempts. A service can go through any number of them.
const MAX_ATTEMPTS_KEPT: usize = 100;
/// How many earlier attempts the diagnostics of a failed application describe.
const MAX_ATTEMPTS_QUOTED: usize = 9;
const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const MAX_BACKOFF: Duration = Duration::from_secs(30);
/// An attempt that lasts this long ends a run of failures.
const STABLE_AFTER: Duration = Duration::from_secs(60);

/// What earlier failures mean for the next attempt.
#[derive(Default)]
pub(crate) struct Retries {
    quick_failures: u32,
    /// Hosts on which a master failed for a reason that may lie with the host.
    pub(crate) suspect_hosts: BTreeSet<Arc<str>>,
}

/// Why an attempt failed.
pub(crate) struct Failure {
    pub(crate) diagnostics: String,
    /// False where the cluster is to blame.
    pub(crate) costs_attempt: bool,
    pub(crate) suspects_node: bool,
}

impl Failure {
    pub(crate) fn of_application(diagnostics: String) -> Self {
        Self { diagnostics, costs_attempt: true, suspects_node: false }
    }
}

impl Cluster {
    /// Ends the open attempt, and begins another if the application has one left.
    pub(crate) fn fail(&mut self, id: ApplicationId, failure: Failure) {
        let diagnostics = self.note_last_words(id, failure.diagnostics);
        let Some(live) = self.applications.live_mut(id) else { return };
        let attempt = live.attempt.id;
        if let Some(master) = live.attempt.master.as_ref().filter(|_| failure.suspects_node) {
            live.retries.suspect_hosts.insert(master.node.host.clone());
        }
        let failures = &mut live.history.record.failures;
        failures.extend(failure.costs_attempt.then_some(self.now.wall));
        if let Some(window_ms) = live.submission.attempt_failures_validity_ms.filter(|ms| *ms > 0) {
            failures.retain(|failed| self.now.wall.0.saturating_sub(failed.0) <= window_ms);
        }
        let limit = match u32::try_from(live.submission.max_attempts) {
            _ if live.submission.unmanaged => 1,
            Ok(asked @ 1..) => asked.min(self.config.global_max_attempts),
            _ => self.config.default_max_attempts,
        };
        // A limit of one says that a second master would do harm, whoever is to blame for the first.
        if limit <= 1 || failures.len() >= limit as usize || attempt.number == i32::MAX {
            let earlier = live.history.attempts.iter().rev().take(MAX_ATTEMPTS_QUOTED).rev();
            let earlier = String::from_iter(earlier.map(|it| format!("{}\n\n", it.diagnostics)));
            let summary = format!(
                "{earlier}{diagnostics}\n{id} failed in attempt {}, and its limit of {limit} allows no more.",
                attempt.number
            );
            self.decide(id, ApplicationState::Failed, FinalStatus::Failed, summary);
            return self.close(id, AttemptState::Failed);
        }
        self.effects.push_back(Effect::Notice(Notice::AttemptFailed { attempt, diagnostics }));
        self.retry(id);
    }

    fn retry(&mut self, id: ApplicationId) {
        let Some(live) = self.applications.live_mut(id) else { return };
        let keep = live.submission.keep_containers;
        live.attempt.end =
            Some(AttemptEnd { state: AttemptState::Failed, finished: self.now.wall });
        live.attempt.client_key = None;
        self.store_attempt(id);
        self.dismiss_master(id, keep);

        let Some(live) = self.applications.live_mut(id) else { return };
        let backoff = live.retries.next_backoff(self.now.wall.since(live.attempt.started));
        if let Some(dropped) = live.open_next_attempt(self.now.wall) {
            self.journal.write(Record::AttemptForgotten(dropped));
        }
        self.census.update(live, &self.scheduler);
        self.store_application(id);
        self.declare_gang(id);
        match backoff {
            Some(backoff) => self.set_timer(Timer::Attempt(id), backoff),
            None => self.begin_attempt(id),
        }
    }
}

impl Live {
    /// Files the failed attempt, and gives the one that had to make room for it.
    fn open_next_attempt(&mut self, now: Timestamp) -> Option<AttemptId> {
        let id = self.id().attempt(self.attempt.id.number + 1);
        let next = AttemptRecord { id, started: now, ..AttemptRecord::default() };
        self.history.attempts.push_back(mem::replace(&mut self.attempt, next));
        self.last_container = 0;
        let is_full = self.history.attempts.len() >= MAX_ATTEMPTS_KEPT;
        self.history.attempts.pop_front_if(|_| is_full).map(|dropped| dropped.id)
    }
}

impl Retries {
    /// No pause after a single failure, and a growing one in a run of them.
    fn next_backoff(&mut self, attempt_lasted: Duration) -> Option<Duration> {
        let earlier = if attempt_lasted < STABLE_AFTER { self.quick_failures } else { 0 };
        self.quick_failures = earlier.saturating_add(1);
        let factor = 2_u32.saturating_pow(earlier.checked_sub(1)?);
        Some(FIRST_BACKOFF.saturating_mul(factor).min(MAX_BACKOFF))
    }
}
