//! An attempt's way from the queue to a running master, and from a failure to the next attempt.

use std::collections::BTreeSet;
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use ironwool_model::{
    ApplicationId, ApplicationState, AttemptId, AttemptState, Container, ContainerStatus,
    ExitStatus, FinalStatus,
};

use super::{Live, Phase};
use crate::containers::Stage;
use crate::timers::Timer;
use crate::{
    AttemptEnd, AttemptRecord, Cluster, Effect, MasterLaunch, MasterPlace, Notice, Record,
};

/// Reports show the latest attempts. A service can go through any number of them.
const MAX_ATTEMPTS_KEPT: usize = 100;
/// How many earlier attempts the diagnostics of a failed application describe.
const MAX_ATTEMPTS_QUOTED: usize = 9;
const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const MAX_BACKOFF: Duration = Duration::from_secs(30);
/// An attempt that lasts this long ends a run of failures.
const STABLE_AFTER: Duration = Duration::from_secs(60);
/// How long a master waits for another node before one that failed it will do after all.
const AVOID_FOR: Duration = Duration::from_secs(600);
/// The same, where more nodes are suspect than the site's threshold allows.
const AVOID_MANY_FOR: Duration = Duration::from_secs(5);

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
    /// Asks for the open attempt's master. An unmanaged one is the client's to start.
    pub(crate) fn begin_attempt(&mut self, id: ApplicationId) {
        let awaits_tokens = self.awaits_tokens(id);
        let Some(live) = self.applications.live_mut(id) else { return };
        if awaits_tokens {
            live.phase = Phase::BackingOff;
            return;
        }
        if live.submission.unmanaged {
            let attempt = live.attempt.id;
            live.phase = Phase::Allocated;
            return self.master_launched(attempt, Ok(()));
        }
        live.phase = Phase::Scheduled;
        let suspects = &live.retries.suspect_hosts;
        let suspect_nodes: i32 =
            suspects.iter().map(|host| self.nodes.healthy_count_on(host)).sum();
        let nodes = self.nodes.healthy_count();
        let threshold = self.config.master_blacklist_threshold.filter(|_| suspect_nodes < nodes);
        let avoided =
            Vec::from_iter(threshold.iter().flat_map(|_| suspects).map(|h| h.to_string()));
        let rows = &live.submission.master_requests;
        if let Err(why) = self.scheduler.ask_for_master(live.key, rows, &avoided) {
            let diagnostics = format!("Its master cannot be asked for: {why}");
            self.fail(id, Failure::of_application(diagnostics));
        } else if let Some(share) = threshold.filter(|_| !avoided.is_empty()) {
            let are_many = f64::from(suspect_nodes) > share * f64::from(nodes);
            self.set_timer(Timer::Attempt(id), if are_many { AVOID_MANY_FOR } else { AVOID_FOR });
        }
        self.review_wait(id);
    }

    /// The scheduler has found room for the master. It starts once its attempt is stored.
    pub(crate) fn master_granted(&mut self, container: Container) {
        let id = container.id.application();
        let Some(live) = self.applications.live_mut(id) else { return };
        live.phase = Phase::Allocated;
        live.attempt.master = Some(MasterPlace {
            container: container.id,
            node: container.node.clone(),
            node_http_address: container.node_http_address.clone(),
        });
        self.store_attempt(id);
        self.store_application(id);
        self.set_timer(Timer::Attempt(id), self.config.master_expiry);
        let Some(live) = self.applications.live(id) else { return };
        let launch = MasterLaunch {
            container,
            submission: live.submission.clone(),
            submitted: live.history.record.submitted,
            warrant: self.warrant(live),
            master_key: self.keys.master.newest().clone(),
        };
        self.launch_with_tokens(live.history.stored_in, launch.into());
    }

    /// The driver's answer to [`Effect::LaunchMaster`].
    pub fn master_launched(&mut self, attempt: AttemptId, result: Result<(), String>) {
        let id = attempt.application;
        // The master may have registered, or the attempt ended, before the node's answer came.
        let Some(live) = self.applications.with_open_attempt(attempt) else { return };
        if !matches!(live.phase, Phase::Allocated) {
            return;
        }
        // The call can fail after the node has acted on it.
        let holding = live.master_container().and_then(|master| live.containers.get(&master));
        let is_reported = holding.is_some_and(|holding| holding.stage == Stage::Started);
        match if is_reported { Ok(()) } else { result } {
            Ok(()) => {
                live.phase = Phase::Launched;
                live.attempt.launched = true;
                live.history.record.launched.get_or_insert(self.now.wall);
                self.store_application(id);
                self.store_attempt(id);
                self.set_timer(Timer::Attempt(id), self.config.master_expiry);
            }
            Err(why) => {
                let diagnostics = format!("The master of {attempt} could not be started: {why}");
                let failure = Failure { diagnostics, costs_attempt: true, suspects_node: true };
                self.fail_unreachable(id, failure);
            }
        }
    }

    /// The container of the open attempt's master has ended.
    pub(crate) fn master_ended(&mut self, status: &ContainerStatus) {
        let ContainerStatus { id: container, exit_status, diagnostics, .. } = status;
        let id = container.application();
        let Some(live) = self.applications.live(id) else { return };
        let when = match live.phase {
            Phase::Finishing(_) => return self.close(id, AttemptState::Finished),
            Phase::Running(_) => "without unregistering",
            _ => "before it registered",
        };
        let place = live.attempt.master.as_ref();
        let node = place.map(|master| master.node.to_string()).unwrap_or_default();
        let logs = place.map(|master| {
            live.history.record.log_url(container, &self.config.node_url(&master.node_http_address))
        });
        let diagnostics = format!(
            "{diagnostics}\nThe master of {} ended {when}, with exitCode: {exit_status}, on {node}. \
             Its logs: {}",
            container.attempt,
            logs.unwrap_or_default()
        );
        self.fail(
            id,
            Failure {
                diagnostics: diagnostics.trim_start().to_owned(),
                costs_attempt: !exit_status.is_clusters_fault(),
                suspects_node: exit_status.0 > 0 || *exit_status == ExitStatus::INVALID,
            },
        );
    }

    /// The timer of the open attempt's phase has fired.
    pub(crate) fn attempt_overdue(&mut self, id: ApplicationId) {
        let expiry = self.config.master_expiry;
        let Some(live) = self.applications.live_mut(id) else { return };
        let attempt = live.attempt.id;
        if let Phase::Running(session) = &live.phase {
            let silence = self.now.steady.since(session.last_heard);
            if silence < expiry {
                return self.set_timer(Timer::Attempt(id), expiry - silence);
            }
        }
        let lapse = match live.phase {
            Phase::BackingOff => return self.begin_attempt(id),
            Phase::Scheduled => {
                live.retries.suspect_hosts.clear();
                return self.begin_attempt(id);
            }
            Phase::Finishing(_) => return self.close(id, AttemptState::Finished),
            Phase::Allocated => "was not started within",
            Phase::Launched => "did not register within",
            Phase::Running(_) => "sent no heartbeat for",
        };
        let diagnostics = format!(
            "The master of {attempt} timed out: it {lapse} {expiry:?} \
             (yarn.am.liveness-monitor.expiry-interval-ms)"
        );
        self.fail_unreachable(id, Failure::of_application(diagnostics));
    }

    /// A master is not to blame for its silence if its node is silent too, and not yet given up.
    fn fail_unreachable(&mut self, id: ApplicationId, mut failure: Failure) {
        let master = self.applications.live(id).and_then(|live| live.attempt.master.as_ref());
        if let Some(master) = master.filter(|master| !self.nodes.is_beating(&master.node)) {
            let excuse = format!("\nIts node, {}, sends no heartbeats.", master.node);
            failure.diagnostics.push_str(&excuse);
            failure.costs_attempt = false;
        }
        self.fail(id, failure);
    }

    /// Ends the open attempt, and begins another if the application has one left.
    pub(crate) fn fail(&mut self, id: ApplicationId, failure: Failure) {
        let diagnostics = self.bounded(failure.diagnostics);
        let Some(live) = self.applications.live_mut(id) else { return };
        let attempt = live.attempt.id;
        live.attempt.diagnostics.clone_from(&diagnostics);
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
    fn open_next_attempt(&mut self, now: ironwool_model::Timestamp) -> Option<AttemptId> {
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
