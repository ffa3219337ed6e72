//! An attempt's way from the queue to a running master, and all that can end it there.

use std::time::Duration;

use ironwool_model::{
    ApplicationId, AttemptId, AttemptState, Container, ContainerStatus, ExitStatus,
};

use super::{Failure, Phase};
use crate::containers::Stage;
use crate::timers::Timer;
use crate::{Cluster, MasterLaunch, MasterPlace};

/// How long a master waits for another node before one that failed it will do after all.
const AVOID_FOR: Duration = Duration::from_secs(600);
/// The same, where more nodes are suspect than the site's threshold allows.
const AVOID_MANY_FOR: Duration = Duration::from_secs(5);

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

    /// The driver's answer to [`crate::Effect::LaunchMaster`].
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
}
