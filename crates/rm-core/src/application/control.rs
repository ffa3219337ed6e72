//! What a client can do to an application that it has submitted.

use ironwool_model::{
    ApplicationAccess, ApplicationId, AttemptId, ContainerId, Refusal, RefusalKind, Signal, User,
};

use super::{Failure, Live};
use crate::Cluster;
use crate::dates::{iso_8601, parse_expiry};
use crate::timers::Timer;

impl Cluster {
    /// Kills the application, unless it has ended. `origin` is the caller's address.
    pub fn kill(
        &mut self,
        user: &User,
        origin: &str,
        id: ApplicationId,
        reason: Option<&str>,
    ) -> Result<(), Refusal> {
        if self.undecided_for(user, id)?.is_some() {
            let mut diagnostics = format!("{id} was killed by user {} at {origin}", user.name);
            if let Some(reason) = reason.map(str::trim).filter(|reason| !reason.is_empty()) {
                diagnostics = format!("{diagnostics}: {reason}");
            }
            self.kill_because(id, diagnostics);
        }
        Ok(())
    }

    /// Fails the attempt, unless it has ended.
    pub fn fail_attempt(&mut self, user: &User, attempt: AttemptId) -> Result<(), Refusal> {
        let id = attempt.application;
        let is_open = self.undecided_for(user, id)?.is_some_and(|live| live.attempt.id == attempt);
        self.application(id)?.attempt(attempt)?;
        if is_open {
            let diagnostics = format!("{attempt} was failed by user {}", user.name);
            self.fail(id, Failure::of_application(diagnostics));
        }
        Ok(())
    }

    /// Moves the application, with its containers and its asks, to another queue.
    pub fn move_application(
        &mut self,
        user: &User,
        id: ApplicationId,
        queue: &str,
    ) -> Result<(), Refusal> {
        let refuse = |why| RefusalKind::General.because(format!("Cannot move {id}: {why}"));
        let key = self.undecided_for(user, id)?.map(|live| live.key);
        let key = key.ok_or_else(|| refuse("it has ended".to_owned()))?;
        let path = self.path_of_queue(queue).unwrap_or(queue);
        let (queue, path) = (self.leaf_for(path, None).map_err(refuse)?, path.to_owned());
        self.check_may_submit(user, queue)?;
        self.check_may_use_plan(user, queue, None)?;
        self.scheduler.move_application(key, queue).map_err(|why| refuse(why.to_string()))?;
        if let Some(live) = self.applications.live_mut(id) {
            live.history.record.queue = path;
            self.census.update(live, &self.scheduler);
            self.store_application(id);
        }
        Ok(())
    }

    /// Sets the application's priority, unless it has ended, and gives the one that it now has.
    pub fn set_priority(
        &mut self,
        user: &User,
        id: ApplicationId,
        priority: i32,
    ) -> Result<i32, Refusal> {
        let queue =
            self.undecided_for(user, id)?.and_then(|live| self.scheduler.queue_of(live.key));
        let allowed =
            queue.map(|queue| self.allowed_priority(user, queue, priority)).transpose()?;
        if let Some((live, priority)) = self.applications.live_mut(id).zip(allowed) {
            live.history.record.priority = priority;
            self.scheduler.set_priority(live.key, live.history.record.priority);
            self.store_application(id);
        }
        Ok(self.application(id)?.history().record.priority)
    }

    /// Sets when the application is killed, and gives the time that its queue allows of that.
    /// Both are ISO 8601 texts.
    pub fn set_expiry(
        &mut self,
        user: &User,
        id: ApplicationId,
        expiry: Option<&str>,
    ) -> Result<String, Refusal> {
        let live = self.undecided_for(user, id)?;
        let text = expiry.ok_or_else(|| RefusalKind::General.because("No timeout was given"))?;
        let Some(live) = live else { return Ok(text.to_owned()) };
        let asked = parse_expiry(text)?;
        if asked < self.now.wall {
            let past = format!("The expiry {text} has passed: it is {}", iso_8601(self.now.wall));
            return Err(RefusalKind::General.because(past));
        }
        let record = &live.history.record;
        let queue = self.scheduler.queue_of(live.key);
        let longest =
            queue.and_then(|queue| self.scheduler.queue_definition(queue).maximum_lifetime);
        let allowed = longest.map_or(asked, |longest| asked.min(record.submitted + longest));
        if let Some(live) = self.applications.live_mut(id) {
            live.history.record.expiry = Some(allowed);
        }
        self.store_application(id);
        self.watch_lifetime(id);
        Ok(if allowed == asked { text.to_owned() } else { iso_8601(allowed) })
    }

    /// Has a container's node send it a signal.
    pub fn signal(&mut self, user: &User, id: ContainerId, signal: Signal) -> Result<(), Refusal> {
        let absent = || RefusalKind::General.because(format!("Cannot signal {id}: it is not live"));
        self.application(id.application()).map_err(|_| absent())?;
        let application =
            self.application_for(user, ApplicationAccess::Modify, id.application())?;
        let holding = application.live().and_then(|live| live.containers.get(&id));
        let node = holding.ok_or_else(absent)?.node.clone();
        self.order(&node, Default::default(), |orders| orders.signals.insert((id, signal)));
        Ok(())
    }

    pub(super) fn watch_lifetime(&mut self, id: ApplicationId) {
        let record = self.applications.live(id).map(|live| &live.history.record);
        if let Some(expiry) =
            record.and_then(|record| record.expiry.filter(|_| record.outcome.is_none()))
        {
            self.set_timer(Timer::Lifetime(id), expiry.since(self.now.wall));
        }
    }

    /// The application's lifetime has run out.
    pub(crate) fn outlive(&mut self, id: ApplicationId) {
        let Some(live) = self.applications.live(id) else { return };
        let lifetime = self.now.wall.since(live.history.record.submitted).as_secs();
        self.kill_because(
            id,
            format!("{id} was killed because its lifetime of {lifetime} s ran out"),
        );
    }

    /// An application that the user may modify, if it has no outcome yet.
    fn undecided_for(&self, user: &User, id: ApplicationId) -> Result<Option<&Live>, Refusal> {
        let application = self.application_for(user, ApplicationAccess::Modify, id)?;
        Ok(application.live().filter(|_| !application.has_outcome()))
    }
}
