//! Why an application waits: what the scheduler says, and what only the ResourceManager knows.

use std::fmt::Write;

use ironwool_model::{
    ApplicationAccess, ApplicationId, Cause, Escaped, Explanation, NodeState, Reason, Refusal, User,
};

use super::{Live, Phase};
use crate::Cluster;

/// A master can have thousands of requests, which mostly wait for the same reason.
const MAX_REASONS: usize = 20;
const NODES_NAMED: usize = 3;
const MAX_HEALTH_REPORT_CHARS: usize = 300;

impl Cluster {
    /// What the application waits for, or how it ended.
    pub fn explain(&self, user: &User, id: ApplicationId) -> Result<Explanation, Refusal> {
        let live = self.application_for(user, ApplicationAccess::View, id)?.live();
        let report = self.application_view(user, id)?.report;
        let live = live.filter(|_| !report.state.is_final());
        let reasons = live.map(|live| self.reasons(user, live, MAX_REASONS)).unwrap_or_default();
        let waiting = live.map_or(0, |live| self.scheduler.waiting_requests(live.key));
        Ok(Explanation {
            application: id,
            queue: report.queue,
            state: report.state,
            final_status: report.final_status,
            diagnostics: report.diagnostics,
            more_requests: waiting.saturating_sub(reasons.len()).try_into().unwrap_or(u32::MAX),
            reasons,
        })
    }

    /// The diagnostics of an open attempt, if it waits for anything.
    pub(super) fn why_waiting(&self, user: &User, live: &Live) -> Option<String> {
        let mut text = self.reasons(user, live, 1).pop()?.to_string();
        let is_running = matches!(live.phase, Phase::Running(_));
        if let Some(failed) = live.history.attempts.back().filter(|_| !is_running) {
            let _infallible = write!(text, "\nThe last attempt failed: {}", failed.diagnostics);
        }
        Some(text)
    }

    /// One for each of its most urgent requests. They name no application that `user` may not view.
    pub(super) fn reasons(&self, user: &User, live: &Live, limit: usize) -> Vec<Reason> {
        if let Some(reason) = self.own_reason(live) {
            return vec![reason];
        }
        let may_view = |id| {
            let record = self.applications.live(id).map(|other| &other.history.record);
            record.is_some_and(|record| self.may(user, ApplicationAccess::View, record))
        };
        let census = &mut self.applications.census.borrow_mut();
        census.expire(self.now.steady);
        let waits = self.scheduler.wait_reasons(live.key).take(limit);
        let explained = waits.map(|wait| self.scheduler.explain(&wait, census, may_view));
        explained
            .map(|reason| self.with_reservation(live, self.with_absent_nodes(reason)))
            .collect()
    }

    /// What keeps an application waiting, whatever the scheduler would say.
    fn own_reason(&self, live: &Live) -> Option<Reason> {
        let missing_nodes = self.recovery.nodes_holding_up_grants();
        let node = live.attempt.master.as_ref().map(|master| &master.node);
        let starting = |summary: String| {
            let remedy = "the master's registration; its logs tell why that takes long";
            let nodes = node.into_iter().cloned().collect();
            Some(Reason { nodes, ..Reason::new(Cause::MasterStarting, summary, remedy) })
        };
        if let Some(reason) = self.token_reason(live.id()) {
            return Some(reason);
        }
        match (&live.phase, node) {
            (Phase::Finishing(_), _) => None,
            (Phase::BackingOff, _) => Some(Reason::new(
                Cause::BackOff,
                "it pauses before the next attempt, after repeated failures",
                "the end of that pause, which is at most 30 s",
            )),
            (Phase::Allocated, _) => starting(format!("its master is being started on {}", node?)),
            (Phase::Launched, Some(node)) => {
                starting(format!("its master has started on {node}, and has yet to register"))
            }
            (Phase::Launched, None) => starting("its unmanaged master has yet to register".into()),
            (Phase::Scheduled | Phase::Running(_), _) => {
                (missing_nodes > 0 && self.scheduler.is_waiting(live.key)).then(|| {
                    let summary = format!(
                        "the ResourceManager has restarted, and waits up to {:?} for \
                         {missing_nodes} more of its nodes before it grants containers",
                        self.config.node_wait
                    );
                    let key = "yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms";
                    let remedy = "the return of those nodes, or the end of that time";
                    Reason {
                        setting: Some(key.to_owned()),
                        ..Reason::new(Cause::Recovery, summary, remedy)
                    }
                })
            }
        }
    }

    /// The scheduler does not know the nodes that are unhealthy or gone.
    fn with_absent_nodes(&self, mut reason: Reason) -> Reason {
        let metrics = self.cluster_metrics();
        match reason.cause {
            Cause::NoNode | Cause::NoHealthyNode if metrics.unhealthy > 0 => {
                reason.cause = Cause::NoHealthyNode;
                reason.summary = format!(
                    "no node takes containers: of the {} registered, {} are unhealthy",
                    metrics.nodes, metrics.unhealthy
                );
                for node in self.nodes.in_state(NodeState::Unhealthy).take(NODES_NAMED) {
                    let report = node.health_report.chars().take(MAX_HEALTH_REPORT_CHARS);
                    let (id, report) = (&node.id, String::from_iter(report));
                    reason.summary += &format!("; {id} reports \"{}\"", Escaped(&report));
                    reason.nodes.push(id.clone());
                }
                reason.remedy = "a node that mends what it reports, or a new one".to_owned();
            }
            // The limits of queues follow from that, since they are shares of what is left.
            _ if metrics.active == 0 && metrics.decommissioning + metrics.decommissioned > 0 => {
                let summary = format!(
                    "no node takes containers: {} are decommissioning, and {} decommissioned",
                    metrics.decommissioning, metrics.decommissioned
                );
                let remedy = "a node that the include and exclude files admit";
                reason = Reason {
                    request: reason.request,
                    ..Reason::new(Cause::NoNode, summary, remedy)
                };
            }
            Cause::NoNode if metrics.lost + metrics.shutdown > 0 => {
                reason.summary = format!(
                    "no NodeManager is registered now; {} were lost, and {} shut down",
                    metrics.lost, metrics.shutdown
                );
            }
            Cause::NoNodeLargeEnough | Cause::Label if metrics.unhealthy > 0 => {
                reason.summary +=
                    &format!("; unhealthy nodes ({}) do not count", metrics.unhealthy);
            }
            _ => {}
        }
        reason
    }
}
