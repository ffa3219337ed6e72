//! Requests with tags or constraints are checked, become asks, and may be given up.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use ironwool_model::{
    Constraint, ExecutionType, Refusal, RejectedRequest, RejectionReason, ResourceRequest,
    SchedulingRequest,
};

use super::rule::{ConstraintError, Reader, invalid};
use super::{Tagging, Terms};
use crate::asks::{AskId, Purpose};
use crate::{AppKey, Scheduler};

/// Of an application that sends constrained ones, since each may hold many words.
const MAX_ASKS: usize = 10_000;
/// The serial of the asks that a later request with their priority and id replaces.
const REPLACEABLE: u32 = 1;

/// A request that [`Scheduler::check_constrained`] has found in order.
#[derive(Debug)]
pub struct ConstrainedAsk {
    row: ResourceRequest,
    terms: Arc<Terms>,
    adds: bool,
}

/// Names a constrained ask within its application.
#[derive(Clone, Copy, Debug)]
pub struct Ticket(AskId);

fn ask_id(priority: i32, request_id: i64, serial: u32) -> AskId {
    let purpose = Purpose::Containers { request_id, execution_type: ExecutionType::Guaranteed };
    AskId { priority, purpose, serial }
}

impl Scheduler {
    /// Checks requests of an application with these tags. Each must also meet the constraint that
    /// is `registered` for its own tags. With `adds`, each stands beside those that came before,
    /// and otherwise it replaces the count of the one with its priority and id.
    pub fn check_constrained(
        &self,
        app: AppKey,
        requests: &[SchedulingRequest],
        registered: &BTreeMap<BTreeSet<String>, Constraint>,
        app_tags: &[String],
        adds: bool,
    ) -> Result<Vec<ConstrainedAsk>, Refusal> {
        let Some(application) = self.applications.get(app) else { return Ok(Vec::new()) };
        let mut asks = application.asks.len();
        let mut check = |request: &SchedulingRequest| {
            let known = |serial| {
                let key =
                    application.asks.get(&ask_id(request.priority, request.request_id, serial));
                key.filter(|_| !adds).map(|key| &self.asks[*key])
            };
            asks += usize::from(request.count > 0 && known(REPLACEABLE).is_none());
            if asks > MAX_ASKS && request.count > 0 {
                invalid(format!("an application with constraints may have {MAX_ASKS} requests"))?;
            }
            let (row, terms) = self.read_request(app, request, registered, app_tags)?;
            self.check_asks(app, std::slice::from_ref(&row))?;
            let old = known(REPLACEABLE).and_then(|ask| ask.terms.as_ref());
            if known(0).is_some() || old.is_some_and(|old| old.request != terms.request) {
                return Err(taken(request.priority, request.request_id).into());
            }
            Ok(ConstrainedAsk { row, terms: Arc::new(terms), adds })
        };
        requests.iter().map(&mut check).collect()
    }

    /// Refuses an ordinary row with the priority and id of a constrained ask, as Apache does.
    pub fn check_apart(
        &self,
        app: AppKey,
        rows: &[ResourceRequest],
    ) -> Result<(), ConstraintError> {
        let Some(application) = self.applications.get(app) else { return Ok(()) };
        let collides = |row: &&ResourceRequest| {
            application.asks.contains_key(&ask_id(row.priority, row.request_id, REPLACEABLE))
        };
        rows.iter().find(collides).map_or(Ok(()), |row| Err(taken(row.priority, row.request_id)))
    }

    fn read_request(
        &self,
        app: AppKey,
        request: &SchedulingRequest,
        registered: &BTreeMap<BTreeSet<String>, Constraint>,
        app_tags: &[String],
    ) -> Result<(ResourceRequest, Terms), ConstraintError> {
        let Some(resource) = request.resource.clone() else { return invalid("it names no size") };
        if request.execution_type != ExecutionType::Guaranteed {
            return invalid("only GUARANTEED containers can have tags and constraints");
        }
        let id = self.applications[app].id;
        let mut parts = Vec::from_iter(request.constraint.clone());
        parts.extend(registered.get(&request.tags).filter(|it| !parts.contains(it)).cloned());
        let constraint = match <[Constraint; 1]>::try_from(parts) {
            Ok([only]) => only,
            Err(parts) => Constraint::All(parts),
        };
        let mut reader = Reader::new(id, &request.tags)?;
        let rule = reader.read(&constraint, true)?;
        let row = ResourceRequest {
            priority: request.priority,
            request_id: request.request_id,
            node_label: reader.partition,
            ..ResourceRequest::anywhere(resource, request.count)
        };
        let terms = Terms {
            request: SchedulingRequest { count: 0, ..request.clone() },
            rule,
            text: constraint.to_string(),
            tagging: Tagging::new(id, app_tags, &request.tags),
        };
        Ok((row, terms))
    }

    /// Takes a request in. Grants that have not been delivered are subtracted from a count that
    /// replaces another, as by [`Self::update_asks`].
    pub fn ask_constrained(&mut self, app: AppKey, ask: ConstrainedAsk) -> Ticket {
        let ConstrainedAsk { row, terms, adds } = ask;
        let last = &mut self.constraints.last_serial;
        *last = last.wrapping_add(1).max(REPLACEABLE + 1);
        let id = ask_id(row.priority, row.request_id, if adds { *last } else { REPLACEABLE });
        if self.applications.contains_key(app)
            && self.set_rows(app, id, &[&row]).is_ok()
            && let Some(&key) = self.applications[app].asks.get(&id)
        {
            self.set_terms(key, terms);
        }
        Ticket(id)
    }

    /// Withdraws what an ask still waits for, and says what that was.
    pub fn give_up(&mut self, app: AppKey, Ticket(id): Ticket) -> Option<RejectedRequest> {
        let ask = &self.asks[*self.applications.get(app)?.asks.get(&id)?];
        let count = ask.anywhere.outstanding().try_into().ok().filter(|count| *count > 0)?;
        let request = SchedulingRequest { count, ..ask.terms.as_ref()?.request.clone() };
        let reason = match self.find_node(ask) {
            Some(_) => RejectionReason::NotScheduled,
            None => RejectionReason::NoPlace,
        };
        self.edit_ask(app, id, None, |ask| ask.anywhere.asked = ask.anywhere.undelivered);
        Some(RejectedRequest { request, reason })
    }
}

fn taken(priority: i32, request_id: i64) -> ConstraintError {
    ConstraintError(format!(
        "another request waits with priority {priority} and id {request_id}, and only its count \
         can change. Cancel it with a count of 0, or take another id"
    ))
}
