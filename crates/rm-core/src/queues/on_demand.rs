//! Queues that are made when an application needs them, and removed when they are idle. They are
//! never stored: after a restart, their applications bring them back.

use std::time::Duration;

use ironwool_model::{Escaped, MEMORY, Portion, QueueDefinition, Refusal, User};
use ironwool_scheduler::QueueKey;

use super::Applicant;
use crate::Cluster;
use crate::timers::Timer;

const MAX_NAME_BYTES: usize = 255;
/// A review looks at every queue, so it comes no sooner than this after the last.
const LEAST_REVIEW_INTERVAL: Duration = Duration::from_secs(1);

/// The way to a leaf.
pub(super) struct Route {
    /// From the root.
    pub(super) path: String,
    pub(super) last_existing: QueueKey,
    /// The queues to make below that one, each below the one before.
    pub(super) missing: Vec<QueueDefinition>,
}

/// The queue that a submission has been sent to.
pub(crate) struct Destination {
    /// Its path, or else the name that was asked for.
    pub(crate) queue: String,
    /// Why it does not exist.
    pub(crate) fault: Option<String>,
    /// The path of the highest queue that was made for it.
    pub(crate) made: Option<String>,
}

impl Cluster {
    /// Chooses a submission's queue, and makes it if it is missing and the user may submit to it.
    pub(crate) fn destination(&mut self, applicant: &Applicant) -> Result<Destination, Refusal> {
        let Some(queue) = self.mapped_queue(applicant)? else {
            let fault = "no rule of the placement policy gives it a queue".to_owned();
            return Ok(Destination {
                queue: applicant.queue.to_owned(),
                fault: Some(fault),
                made: None,
            });
        };
        let route = match self.route(&queue) {
            Ok(route) => route,
            Err(fault) => return Ok(Destination { queue, fault: Some(fault), made: None }),
        };
        if !route.missing.is_empty() && !route.admits(applicant.user) {
            self.check_may_submit(applicant.user, route.last_existing)?;
        }
        let (queue, above) = (route.path.clone(), self.scheduler.queue_path(route.last_existing));
        let made = route.missing.first().map(|first| format!("{above}.{}", first.name));
        let fault = self.check_room_for(&route).and_then(|()| self.make(route)).err();
        Ok(Destination { queue, fault, made })
    }

    /// Removes a queue that was made in vain. One that has got its application stays.
    pub(crate) fn unmake(&mut self, path: &str) {
        if self.scheduler.find_queue(path).and_then(|it| self.scheduler.remove_queue(it)).is_ok() {
            self.tallies.retain(|queue, _| self.scheduler.has_queue(*queue));
        }
    }

    /// Makes the queue of a stored application again, if it was made on demand.
    pub(crate) fn restore_queue(&mut self, path: &str) {
        let _recovery_says_if_it_is_missing = self.route(path).and_then(|route| self.make(route));
    }

    /// The first part of `path` may be the short name of any queue.
    pub(super) fn route(&self, path: &str) -> Result<Route, String> {
        let mut parts = path.split('.').peekable();
        let first = self.scheduler.find_queue(parts.next().unwrap_or_default());
        let unknown = || format!("unknown queue: {}", Escaped(path));
        let mut last_existing = match first {
            Err(_) if parts.peek().is_some() => return Err(unknown()),
            first => first.map_err(|why| why.to_string())?,
        };
        let (mut full, mut missing) =
            (self.scheduler.queue_path(last_existing).to_owned(), Vec::new());
        while let Some(name) = parts.next() {
            full = format!("{full}.{name}");
            if let Ok(queue) = self.scheduler.find_queue(&full) {
                last_existing = queue;
                continue;
            }
            let parent = missing.last().unwrap_or(self.scheduler.queue_definition(last_existing));
            let on_demand = parent.on_demand.as_ref().ok_or_else(unknown)?;
            if !is_queue_name(name) {
                return Err(format!("{}: a part of its path cannot name a queue", unknown()));
            }
            let child = on_demand.child(name, parts.peek().is_some());
            missing.push(child.ok_or_else(|| format!("{}: none is made so deep", unknown()))?);
        }
        Ok(Route { path: full, last_existing, missing })
    }

    fn check_room_for(&self, route: &Route) -> Result<(), String> {
        let parent = route.last_existing;
        let on_demand = self.scheduler.queue_definition(parent).on_demand.as_ref();
        let Some((on_demand, child)) = on_demand.zip(route.missing.first()) else { return Ok(()) };
        let (path, children) =
            (self.scheduler.queue_path(parent), self.scheduler.children(parent).len());
        if children >= on_demand.maximum_queues as usize {
            return Err(format!(
                "queue {path} has {children} children, and makes no more (max-queues)"
            ));
        }
        let count = children as f64 + 1.0;
        let exceeds = || match child.capacity.of(MEMORY) {
            Portion::Share(share) | Portion::OfCluster(share) => count * share > 1.0 + 1e-6,
            Portion::Absolute(amount) => {
                count * amount as f64
                    > self.scheduler.queue_usage(parent, "").guaranteed.memory_mb as f64
            }
            Portion::Weight(_) => false,
        };
        if on_demand.refuse_excess && exceeds() {
            return Err(format!(
                "queue {path} has no guarantee left for another child (yarn.scheduler.capacity.\
                 {path}.auto-create-child-queue.fail-on-exceeding-parent-capacity)"
            ));
        }
        Ok(())
    }

    fn make(&mut self, route: Route) -> Result<(), String> {
        let mut queue = route.last_existing;
        for definition in route.missing {
            queue = self.scheduler.add_queue(queue, definition).map_err(|why| why.to_string())?;
            if let Some(lifetime) = self.idle_lifetime(queue) {
                self.review_idle_queues_in(lifetime);
            }
        }
        Ok(())
    }

    /// Removes the queues that have been idle for long enough.
    pub(crate) fn review_idle_queues(&mut self) {
        let parents_first = Vec::from_iter(self.scheduler.subtree(self.scheduler.root_queue()));
        for queue in parents_first.into_iter().rev() {
            let Some(lifetime) = self.idle_lifetime(queue) else { continue };
            let idle = self.scheduler.idle_since(queue).map(|since| self.now.steady.since(since));
            match idle.filter(|_| self.scheduler.children(queue).is_empty()) {
                Some(idle) if idle >= lifetime && self.scheduler.remove_queue(queue).is_ok() => {}
                idle => {
                    self.review_idle_queues_in(lifetime.saturating_sub(idle.unwrap_or_default()))
                }
            }
        }
        self.tallies.retain(|queue, _| self.scheduler.has_queue(*queue));
    }

    fn review_idle_queues_in(&mut self, wait: Duration) {
        self.timers.set_by(Timer::IdleQueues, self.now.steady + wait.max(LEAST_REVIEW_INTERVAL));
    }

    /// How long the queue may be empty. One whose parent makes no more goes as soon as it is.
    fn idle_lifetime(&self, queue: QueueKey) -> Option<Duration> {
        let parent = self.scheduler.queue_definition(self.scheduler.lineage(queue).nth(1)?);
        if !self.scheduler.queue_definition(queue).dynamic || parent.reservable.is_some() {
            return None;
        }
        parent.on_demand.as_ref().map_or(Some(Duration::ZERO), |made| made.idle_lifetime)
    }
}

impl Route {
    /// Whether one of the missing queues would take the user's applications.
    fn admits(&self, user: &User) -> bool {
        self.missing.iter().any(|it| it.submit_acl.admits(user) || it.administer_acl.admits(user))
    }
}

fn is_queue_name(name: &str) -> bool {
    (1..=MAX_NAME_BYTES).contains(&name.len())
        && name.trim() == name
        && !name.contains(char::is_control)
}
