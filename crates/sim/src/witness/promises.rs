//! What has been acknowledged. From the moment that an answer leaves, the store must say the same,
//! and so must every later leader.

use ironwool_model::{
    ApplicationId, ApplicationState, FinalStatus, RefusalKind, ReservationQuery, User,
};
use ironwool_rm_core::{ApplicationRecord, Record};

use super::Witness;
use crate::Invariant;
use crate::messages::{Reply, Request};
use crate::network::Outcome;
use crate::site::PLANNED_QUEUE;
use crate::world::{Millis, World};

/// A plan drops reservations once its nodes have been missing for 30 s, which may count from before
/// a slow write.
const SAFE_FROM_SHEDDING: Millis = 15_000;

#[derive(Default)]
pub(super) struct Application {
    pub(super) may_be_killed: bool,
    /// Its own record was set aside, and with that every promise.
    has_lost_record: bool,
    promise: Option<Promise>,
    stored: Option<State>,
}

/// What is promised of an application, besides that it is known.
#[derive(Debug, Default)]
struct Promise {
    queue: Option<&'static str>,
    priority: Option<i32>,
    has_ended: bool,
    outcome: Option<(ApplicationState, FinalStatus)>,
    least_attempt: i32,
}

#[derive(Debug)]
struct State {
    queue: String,
    priority: i32,
    outcome: Option<(ApplicationState, FinalStatus)>,
    /// Unknown once it has ended.
    attempt: Option<i32>,
}

impl Application {
    pub(super) fn lose_record(&mut self) {
        (self.has_lost_record, self.may_be_killed) = (true, true);
    }

    /// How this state falls short of the promise, if it does.
    fn breach(&self, state: Option<&State>) -> Option<String> {
        let promise = self.promise.as_ref().filter(|_| !self.has_lost_record)?;
        let is_kept = state.is_some_and(|state| {
            promise.queue.is_none_or(|queue| queue == state.queue)
                && promise.priority.is_none_or(|priority| priority == state.priority)
                && (!promise.has_ended || state.outcome.is_some())
                && (promise.outcome.is_none() || promise.outcome == state.outcome)
                && state.attempt.is_none_or(|attempt| attempt >= promise.least_attempt)
        });
        (!is_kept).then(|| format!("{promise:?} meets {state:?}"))
    }
}

impl Witness {
    pub(super) fn application(&mut self, id: ApplicationId) -> &mut Application {
        self.applications.entry(id).or_default()
    }

    pub(super) fn has_lost_record(&self, id: ApplicationId) -> bool {
        self.applications.get(&id).is_some_and(|application| application.has_lost_record)
    }

    pub(super) fn note_stored(&mut self, record: &ApplicationRecord) {
        self.application(record.id).stored = Some(State {
            queue: record.queue.clone(),
            priority: record.priority,
            outcome: record.outcome.as_ref().map(|outcome| (outcome.state, outcome.status)),
            attempt: record.backup.as_ref().map(|backup| backup.attempt),
        });
    }

    fn promise(&mut self, id: ApplicationId) -> &mut Promise {
        self.application(id).promise.get_or_insert_default()
    }
}

impl World {
    pub(crate) fn witness_new_id(&mut self, client: usize, id: ApplicationId) {
        if self.clients.iter().enumerate().any(|(other, it)| other != client && it.id == Some(id)) {
            self.violate(Invariant::OneLeader, format!("{id} is given out twice"));
        }
    }

    pub(super) fn note_promises(&mut self, request: &Request, outcome: &Outcome) {
        let witness = &mut self.witness;
        match (request, outcome) {
            (Request::Submit(submission), Ok(_)) => {
                witness.promise(submission.id.unwrap_or_default());
            }
            (Request::Kill(id), Ok(_)) => witness.promise(*id).has_ended = true,
            (Request::Finish(token), Ok(_)) => {
                witness.promise(token.attempt.application).has_ended = true;
            }
            (Request::Move(id, queue), Ok(_)) => witness.promise(*id).queue = Some(queue),
            (Request::SetPriority(id, _), Ok(Reply::Priority(priority))) => {
                witness.promise(*id).priority = Some(*priority);
            }
            (Request::Report(id), Ok(Reply::Report(report, _))) => {
                let promise = witness.promise(*id);
                let attempt = report.current_attempt.map_or(0, |attempt| attempt.number);
                promise.least_attempt = promise.least_attempt.max(attempt);
                if report.state.is_final() {
                    promise.outcome.get_or_insert((report.state, report.final_status));
                }
            }
            (Request::Report(id), Err(refusal))
                if refusal.kind == RefusalKind::ApplicationNotFound =>
            {
                let breach = witness.application(*id).breach(None);
                return breach.into_iter().for_each(|it| self.break_promise(*id, "a report", &it));
            }
            (_, Ok(Reply::Token(token))) => witness.tokens.push(((**token).clone(), true)),
            (Request::CancelToken(token), Ok(_)) => witness.tokens.push((token.clone(), false)),
            (Request::Reserve(id, _), Ok(_)) => {
                let is_its =
                    |it: &Record| matches!(it, Record::Reservation(it) if it.reservation.id == *id);
                witness.reservations.entry(*id).or_insert(self.now);
                if !self.store.records().any(is_its) {
                    self.violate(
                        Invariant::Acknowledged,
                        format!("{id} is admitted, and not stored"),
                    );
                }
                return self.count("reservations admitted");
            }
            _ => return,
        }
        self.check_promises_in_store();
    }

    pub(crate) fn check_promises_in_store(&mut self) {
        let mut all = self.witness.applications.iter();
        if let Some((id, it)) = all.find_map(|(id, it)| Some((*id, it.breach(it.stored.as_ref())?)))
        {
            self.break_promise(id, "the store", &it);
        }
    }

    pub(super) fn check_promises_in_core(&mut self, manager: usize) {
        let Some(term) = &self.managers[manager].term else { return };
        let cluster = term.core.inspect();
        let breach = self.witness.applications.iter().find_map(|(id, application)| {
            let view = cluster.application_view(&User::named(""), *id).ok();
            if view.is_none() && self.store.archived(*id).is_some() {
                return None;
            }
            let state = view.map(|view| view.report).map(|report| State {
                priority: report.priority.unwrap_or_default(),
                outcome: report.state.is_final().then_some((report.state, report.final_status)),
                attempt: report
                    .current_attempt
                    .filter(|_| !report.state.is_final())
                    .map(|it| it.number),
                queue: report.queue,
            });
            Some((*id, application.breach(state.as_ref())?))
        });
        let query = ReservationQuery { queue: PLANNED_QUEUE.to_owned(), ..Default::default() };
        let listed = cluster.reservations(&User::named(""), &query).unwrap_or_default();
        let lost = self.witness.reservations.iter().find(|(id, admitted)| {
            self.now < **admitted + SAFE_FROM_SHEDDING && listed.iter().all(|it| it.id != **id)
        });
        if let Some((id, _)) = lost {
            return self.violate(Invariant::Acknowledged, format!("a new leader has lost {id}"));
        }
        let mut tokens = self.witness.tokens.iter();
        if let Some((token, is_good)) =
            tokens.find(|(token, is_good)| cluster.delegation_key(token).is_ok() != *is_good)
        {
            let what = format!("a new leader is wrong about {token:?}, which is good: {is_good}");
            self.violate(Invariant::Acknowledged, what);
        }
        breach.into_iter().for_each(|(id, it)| self.break_promise(id, "a new leader", &it));
    }

    fn break_promise(&mut self, id: ApplicationId, place: &str, breach: &str) {
        self.violate(Invariant::Acknowledged, format!("{place} is wrong about {id}: {breach}"));
    }
}
