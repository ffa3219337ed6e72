//! Stored applications, back into their queues.

use std::collections::{BTreeMap, VecDeque};

use ironwool_model::{ApplicationId, ApplicationState, AttemptState, FinalStatus};

use super::snapshot::StoredApplication;
use crate::application::{History, Phase};
use crate::master::Session;
use crate::timers::Timer;
use crate::{
    ApplicationRecord, AttemptEnd, AttemptRecord, Backup, Batch, Cluster, NodeRecord, Outcome,
    Record,
};

impl Cluster {
    pub(super) fn restore_applications(
        &mut self,
        mut stored: BTreeMap<ApplicationId, StoredApplication>,
    ) {
        let containers = stored.values_mut().flat_map(|one| std::mem::take(&mut one.containers));
        let containers = Vec::from_iter(containers);
        let mut ended =
            Vec::from_iter(stored.into_iter().filter_map(|(id, one)| self.restore(id, one)));
        containers.into_iter().for_each(|(_, record)| self.restore_container(record));
        ended
            .sort_by_key(|history| history.record.outcome.as_ref().map(|outcome| outcome.finished));
        for history in ended {
            let queue = self.queue(&history.record.queue).unwrap_or(self.scheduler.root_queue());
            self.tally(queue, |tally| tally.submitted += 1);
            self.tally_outcome(queue, &history.record);
            self.retire(history);
        }
    }

    /// Revives the application, or gives its history if it has ended or cannot go on.
    fn restore(&mut self, id: ApplicationId, stored: StoredApplication) -> Option<History> {
        let (attempts, stored_in) = (VecDeque::from(stored.attempts), Batch::default());
        let Some(record) = stored.record else {
            // Its id stays taken, or a repeated submission would run it again.
            let outcome = match stored.submission {
                Some(_) => None,
                None => Some(outcome_by(attempts.back()?)),
            };
            let record = ApplicationRecord { id, outcome, ..ApplicationRecord::default() };
            let history = History { record, attempts, stored_in };
            return Some(self.give_up(history, "its stored record cannot be read"));
        };
        let mut history = History { record: *record, attempts, stored_in };
        if let Some(backup) = history.record.backup.take().filter(|_| stored.submission.is_some()) {
            self.rebuild_attempt(&mut history, *backup);
        }
        let is_open = history.attempts.back().is_some_and(|last| last.end.is_none());
        if history.record.outcome.is_some() && !is_open {
            return Some(history);
        }
        let Some(submission) = stored.submission else {
            return Some(self.give_up(history, "its stored submission cannot be read"));
        };
        self.restore_queue(&history.record.queue);
        let leaf = match self.leaf_after_restart(&history.record.queue, submission.reservation) {
            Ok(leaf) => leaf,
            Err(why) => return Some(self.give_up(history, &why)),
        };
        let record = &history.record;
        let key = self.scheduler.restore_application(id, &record.user, leaf, record.priority);
        self.tally(leaf, |tally| tally.submitted += 1);
        self.tally_outcome(leaf, record);
        let open_attempt = history.attempts.pop_back_if(|_| is_open);
        history.attempts.shrink_to_fit();
        self.go_live(key, history, submission, open_attempt);
        self.hold_tokens(id, false);
        self.resume_attempt(id);
        None
    }

    /// Makes up for the open attempt's record, which is not written before it has a master, and may
    /// have been set aside since.
    fn rebuild_attempt(&mut self, history: &mut History, Backup { attempt, master, .. }: Backup) {
        if history.attempts.back().is_none_or(|last| last.id.number < attempt) {
            history.attempts.reserve_exact(1);
            history.attempts.push_back(AttemptRecord {
                id: history.record.id.attempt(attempt),
                started: self.now.wall,
                launched: master.is_some(),
                master,
                ..AttemptRecord::default()
            });
        }
    }

    /// A master that was started is taken to be running until its node says otherwise.
    fn resume_attempt(&mut self, id: ApplicationId) {
        let Some(live) = self.applications.live_mut(id) else { return };
        let master = live.attempt.master.clone();
        if live.history.record.outcome.is_some() {
            live.phase = Phase::Finishing(Session::new(self.now.steady));
        } else if master.is_some() {
            live.phase = Phase::Launched;
        } else {
            return self.begin_attempt(id);
        }
        self.set_timer(Timer::Attempt(id), self.config.master_expiry);
        if let Some(master) = master {
            let node = NodeRecord::new(master.node, master.node_http_address);
            self.await_node(node).masters.push(id);
        }
    }

    fn give_up(&mut self, mut history: History, why: &str) -> History {
        let (id, finished) = (history.record.id, self.now.wall);
        let outcome = history.record.outcome.get_or_insert_with(|| Outcome {
            state: ApplicationState::Killed,
            status: FinalStatus::Killed,
            diagnostics: format!(
                "{id} could not go on after a restart of the ResourceManager: {why}"
            ),
            finished,
        });
        let is_finished = outcome.state == ApplicationState::Finished;
        if let Some(open) = history.attempts.back_mut().filter(|last| last.end.is_none()) {
            let state = if is_finished { AttemptState::Finished } else { AttemptState::Killed };
            open.end = Some(AttemptEnd { state, finished });
            self.journal.write(Record::Attempt(Box::new(open.clone())));
        }
        self.journal.write(Record::SubmissionForgotten(id));
        history.stored_in =
            self.journal.write(Record::Application(Box::new(history.record.clone())));
        self.announce_outcome(&history.record);
        history
    }
}

/// What its last attempt tells of the end of an application whose own record is lost.
fn outcome_by(last: &AttemptRecord) -> Outcome {
    let (state, status) = match last.end.map(|end| end.state) {
        Some(AttemptState::Finished) => (ApplicationState::Finished, FinalStatus::Undefined),
        Some(AttemptState::Failed) => (ApplicationState::Failed, FinalStatus::Failed),
        _ => (ApplicationState::Killed, FinalStatus::Killed),
    };
    let diagnostics = "No more is known of its end: its stored record cannot be read".to_owned();
    Outcome {
        state,
        status,
        diagnostics,
        finished: last.end.map_or(last.started, |end| end.finished),
    }
}
