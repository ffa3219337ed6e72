//! The end of an application comes in two steps. Its outcome is decided, which is what clients
//! see. Then it is closed, which frees all that it holds. Only a master that has unregistered
//! lives on between the two.

use std::mem;

use ironwool_model::{ApplicationId, ApplicationState, AttemptState, FinalStatus};

use super::{Application, Phase};
use crate::node::Tie;
use crate::timers::Timer;
use crate::{ApplicationRecord, AttemptEnd, Cluster, Effect, Notice, Outcome, Record, Topic};

impl Cluster {
    pub(crate) fn kill_because(&mut self, id: ApplicationId, diagnostics: String) {
        let diagnostics = self.note_last_words(id, diagnostics);
        self.decide(id, ApplicationState::Killed, FinalStatus::Killed, diagnostics);
        self.close(id, AttemptState::Killed);
    }

    /// Fails the application, however many attempts it has left.
    pub(crate) fn fail_for_good(&mut self, id: ApplicationId, diagnostics: String) {
        let diagnostics = self.note_last_words(id, diagnostics);
        self.decide(id, ApplicationState::Failed, FinalStatus::Failed, diagnostics);
        self.close(id, AttemptState::Failed);
    }

    /// Makes them the open attempt's diagnostics, and gives them back cut to the site's limit.
    pub(super) fn note_last_words(&mut self, id: ApplicationId, diagnostics: String) -> String {
        let diagnostics = self.bounded(diagnostics);
        if let Some(live) = self.applications.live_mut(id) {
            live.attempt.diagnostics.clone_from(&diagnostics);
        }
        diagnostics
    }

    pub(crate) fn decide(
        &mut self,
        id: ApplicationId,
        state: ApplicationState,
        status: FinalStatus,
        diagnostics: String,
    ) {
        let diagnostics = self.bounded(diagnostics);
        let Some(live) = self.applications.live_mut(id) else { return };
        live.attempt.progress = 1.0;
        live.history.record.resource_ms = live.resource_ms(self.now.steady);
        live.meter.restart(self.now.steady);
        live.history.record.outcome =
            Some(Outcome { state, status, diagnostics, finished: self.now.wall });
        self.census.update(live, &self.scheduler);
        let (record, queue) = (live.history.record.clone(), self.scheduler.queue_of(live.key));
        self.store_application(id);
        self.timers.cancel(Timer::Lifetime(id));
        self.tally_outcome(queue.unwrap_or(self.scheduler.root_queue()), &record);
        self.announce_outcome(&record);
    }

    pub(crate) fn announce_outcome(&mut self, record: &ApplicationRecord) {
        let Some(Outcome { state, diagnostics, .. }) = record.outcome.clone() else { return };
        let (id, user) = (record.id, record.user.clone());
        let notice = Notice::ApplicationEnded { id, user, state, diagnostics };
        self.held_effects.push_back((self.journal.reliance(), Effect::Notice(notice)));
    }

    /// Ends the last attempt of an application whose outcome is decided.
    pub(crate) fn close(&mut self, id: ApplicationId, state: AttemptState) {
        let Some(live) = self.applications.live_mut(id) else { return };
        live.attempt.end = Some(AttemptEnd { state, finished: self.now.wall });
        live.attempt.client_key = None;
        self.journal.write(Record::SubmissionForgotten(id));
        self.store_attempt(id);
        self.dismiss_master(id, false);
        self.timers.cancel(Timer::Grants(id));

        let Some(Application::Live(live)) = self.applications.all.remove(&id) else { return };
        let mut history = live.history;
        self.scheduler.remove_application(live.key);
        let nodes = self.nodes.tied_by(Tie::Granted, &live.nodes);
        self.doubt_uploads(id, &nodes);
        let has_run = history.record.launched.is_some() || !live.nodes.is_empty();
        self.retire_tokens(id, history.stored_in, has_run);
        for node in &nodes {
            self.order(node, history.stored_in, |orders| orders.finished.insert(id));
        }
        history.attempts.reserve_exact(1);
        history.attempts.push_back(live.attempt);
        self.retire(history);
    }

    /// Takes from the open attempt's master its asks and its containers. With `keep`, those that
    /// are in use stay for the next master, and so does the news of those that have ended.
    pub(super) fn dismiss_master(&mut self, id: ApplicationId, keep: bool) {
        self.timers.cancel(Timer::Attempt(id));
        self.timers.cancel(Timer::Waiting(id));
        self.effects.push_back(Effect::Wake(Topic::Master(id)));
        let Some(live) = self.applications.live_mut(id) else { return };
        self.scheduler.clear_asks(live.key, keep);
        live.growing.clear();
        if let Phase::Running(session) | Phase::Finishing(session) =
            mem::replace(&mut live.phase, Phase::BackingOff)
        {
            live.news.take_back(*session);
        }
        let master = live.master_container();
        let doomed = live.containers.iter().filter(|(container, holding)| {
            !keep || master == Some(**container) || !holding.is_delivered()
        });
        for container in Vec::from_iter(doomed.map(|(container, _)| *container)) {
            self.take_container(container, true);
        }
        if let Some(live) = self.applications.live_mut(id) {
            let ended = live.news.clear_for_next_master(keep);
            self.let_nodes_forget(ended);
        }
        if !keep {
            self.forget_containers(id);
        }
    }
}
