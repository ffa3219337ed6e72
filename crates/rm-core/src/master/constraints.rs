//! A master's requests with tags and placement constraints, under either of Apache's handlers.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use ironwool_model::{
    AllocateRequest, Constraint, ConstraintHandler, Refusal, RefusalKind, RejectedRequest,
};
use ironwool_scheduler::{AppKey, ConstrainedAsk, Scheduler, Ticket, check_constraint};

use crate::Cluster;
use crate::application::{Live, Phase};

const MAX_REGISTERED_CONSTRAINTS: usize = 1000;

pub(super) type ByTags = BTreeMap<BTreeSet<String>, Constraint>;

/// What one master has said of constraints.
#[derive(Default)]
pub(super) struct Constraints {
    registered: ByTags,
    /// How many `allocate` calls have been answered.
    calls: u64,
    /// The requests that the placement processor still tries, each under the call that ends that.
    on_trial: VecDeque<(u64, Ticket)>,
}

impl Constraints {
    pub(super) fn new(registered: ByTags) -> Self {
        Self { registered, ..Self::default() }
    }

    pub(super) fn ask(
        &mut self,
        scheduler: &mut Scheduler,
        (app, asks): (AppKey, Vec<ConstrainedAsk>),
        rules: &ironwool_model::PlacementRules,
    ) {
        for ask in asks {
            let ticket = scheduler.ask_constrained(app, ask);
            if rules.constraints == ConstraintHandler::Processor {
                // Apache starts an attempt in one call, and learns in the next that it has failed.
                let calls = 2 * u64::from(rules.constraint_attempts.max(1)) - 1;
                self.on_trial.push_back((self.calls + calls, ticket));
            }
        }
    }

    /// Counts a call, and withdraws what has had all its attempts.
    pub(super) fn reject_overdue(
        &mut self,
        scheduler: &mut Scheduler,
        app: AppKey,
    ) -> Vec<RejectedRequest> {
        let mut rejected = Vec::new();
        while let Some((_, ticket)) = self.on_trial.pop_front_if(|(due, _)| *due <= self.calls) {
            rejected.extend(scheduler.give_up(app, ticket));
        }
        self.calls += 1;
        rejected
    }
}

impl Cluster {
    pub(super) fn check_registered(&self, constraints: &ByTags) -> Result<(), Refusal> {
        if constraints.is_empty() {
            return Ok(());
        }
        self.check_handler()?;
        if constraints.len() > MAX_REGISTERED_CONSTRAINTS {
            let why = format!("A master may register {MAX_REGISTERED_CONSTRAINTS} constraints");
            return Err(RefusalKind::General.because(why));
        }
        constraints.iter().try_for_each(|(tags, one)| Ok(check_constraint(tags, one)?))
    }

    /// The call's requests with constraints, as the scheduler will take them.
    pub(super) fn check_constrained(
        &self,
        live: &Live,
        call: &AllocateRequest,
    ) -> Result<Vec<ConstrainedAsk>, Refusal> {
        let handler = self.config.placement.constraints;
        if !call.scheduling_requests.is_empty() {
            self.check_handler()?;
        }
        let (Phase::Running(session), ConstraintHandler::Scheduler | ConstraintHandler::Processor) =
            (&live.phase, handler)
        else {
            return Ok(Vec::new());
        };
        let (requests, tags) = (&call.scheduling_requests, &live.history.record.tags);
        let registered = &session.constraints.registered;
        let adds = handler == ConstraintHandler::Processor;
        let asks = self.scheduler.check_constrained(live.key, requests, registered, tags, adds)?;
        self.scheduler.check_apart(live.key, &call.asks)?;
        Ok(asks)
    }

    fn check_handler(&self) -> Result<(), Refusal> {
        match self.config.placement.constraints {
            ConstraintHandler::Disabled => Err(RefusalKind::General.because(
                "Placement constraints and scheduling requests are off \
                 (yarn.resourcemanager.placement-constraints.handler)",
            )),
            ConstraintHandler::Scheduler | ConstraintHandler::Processor => Ok(()),
        }
    }
}
