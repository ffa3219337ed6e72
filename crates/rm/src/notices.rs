//! The log's lines for what the core has done of its own accord.

use ironwool_model::{ApplicationState, Escaped, NodeState};
use ironwool_rm_core::Notice;

use crate::audit::{Audit, MAX_VALUE_BYTES};

pub(crate) fn log(notice: &Notice) {
    match notice {
        Notice::NodeChanged {
            node,
            state: state @ (NodeState::Running | NodeState::Shutdown),
            reason,
        } => {
            tracing::info!(target: "nodes", "{node} is {state}: {}", Escaped(reason));
        }
        Notice::NodeChanged { node, state, reason } => {
            tracing::warn!(target: "nodes", "{node} is {state}: {}", Escaped(reason));
        }
        Notice::Preempted { container, why } => {
            tracing::info!(target: "applications", "{container} was preempted: {}", Escaped(why));
        }
        Notice::AttemptFailed { attempt, diagnostics } => {
            let mut diagnostics = diagnostics.clone();
            ironwool_model::keep_tail(&mut diagnostics, MAX_VALUE_BYTES);
            tracing::info!(target: "applications", "{attempt} failed: {}", Escaped(&diagnostics));
        }
        Notice::ReservationDropped { id, user, why } => {
            tracing::warn!(target: "reservations", "{id} of {} is dropped: {why}", Escaped(user));
        }
        Notice::ReservationIgnored { application, reservation, queue } => {
            let why = format!("queue {} is not reservable", Escaped(queue));
            tracing::warn!(target: "reservations", "{application} runs without {reservation}: {why}");
        }
        Notice::ApplicationEnded { id, user, state, diagnostics } => {
            let operation = match state {
                ApplicationState::Failed => "Application Finished - Failed",
                ApplicationState::Killed => "Application Finished - Killed",
                _ => "Application Finished - Succeeded",
            };
            let audit = Audit::new(user, None, operation).target("RMAppManager").about("APPID", id);
            match state {
                ApplicationState::Failed => {
                    audit.log_failure("The application failed", diagnostics)
                }
                _ => drop(audit.log(Ok(()))),
            }
        }
    }
}
