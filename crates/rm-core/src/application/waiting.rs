//! What an application will wait for: its whole gang, and no longer than the site's limit.

use ironwool_model::{ApplicationId, Gang, User};

use super::{Live, Phase};
use crate::Cluster;
use crate::timers::Timer;

impl Cluster {
    /// Tells the scheduler of the open attempt's gang, unless that has had its containers.
    pub(super) fn declare_gang(&mut self, id: ApplicationId) {
        let Some(live) = self.applications.live(id) else { return };
        if let Ok(Some(gang)) = Gang::of_tags(&live.history.record.tags)
            && !live.attempt.gang_started
            && live.containers.is_empty()
        {
            self.scheduler.set_gang(live.key, gang);
        }
    }

    /// After a restart, a gang that has started must not wait to be asked for whole again.
    pub(crate) fn note_gang_started(&mut self, id: ApplicationId) {
        if let Some(live) = self.applications.live_mut(id) {
            live.attempt.gang_started = true;
            self.store_attempt(id);
        }
    }

    /// Starts or stops the clock of the limit on waiting.
    pub(crate) fn review_wait(&mut self, id: ApplicationId) {
        let Some(limit) = self.config.max_wait else { return };
        match self.applications.live(id).is_some_and(|live| self.is_stalled(live)) {
            true => self.timers.set_by(Timer::Waiting(id), self.now.steady + limit),
            false => self.timers.cancel(Timer::Waiting(id)),
        }
    }

    /// Whether it waits for room, and has none to work in.
    fn is_stalled(&self, live: &Live) -> bool {
        match live.phase {
            Phase::Scheduled => true,
            Phase::Running(_) => {
                let master = live.master_container();
                live.containers.keys().all(|id| Some(*id) == master)
                    && self.scheduler.is_waiting(live.key)
            }
            Phase::BackingOff | Phase::Allocated | Phase::Launched | Phase::Finishing(_) => false,
        }
    }

    /// Fails the application. Another attempt would only wait again.
    pub(crate) fn wait_overdue(&mut self, id: ApplicationId) {
        let live = self.applications.live(id).filter(|live| self.is_stalled(live));
        let (Some(live), Some(limit)) = (live, self.config.max_wait) else { return };
        // These words are stored, and others than the owner may read them.
        let reason = self.reasons(&User::named(""), live, 1).pop().map(|it| it.to_string());
        let diagnostics = format!(
            "{id} has waited for {limit:?}, which is the limit \
             (ironwool.resourcemanager.max-wait-ms).\n{}",
            reason.unwrap_or_default()
        );
        self.fail_for_good(id, diagnostics);
    }
}
