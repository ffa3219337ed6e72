//! A container's way from its preparation to its end.

use ironwool_model::{ContainerId, ContainerState, ContainerStatus, ContainerSubState, ExitStatus};

use crate::container::{Container, HOLD_LIMIT, Phase};
use crate::saving::Change;
use crate::{
    Completion, Effect, LaunchPlan, Node, Notice, PreparationError, ProcessEnd, ProcessEndCause,
    Removal,
};

/// Apache's status for a container whose command could not be started.
pub(crate) const LAUNCH_FAILED: ExitStatus = ExitStatus(-1);

/// What a shell reports for SIGKILL and SIGTERM.
const KILLED_CODES: [i32; 2] = [137, 143];

impl Node {
    /// Answers [`Effect::Prepare`].
    pub fn handle_prepared(&mut self, id: ContainerId, outcome: Result<(), PreparationError>) {
        let Some(mut container) = self.take(id) else { return };
        match (&container.phase, outcome) {
            (&Phase::Ending { status, .. }, _) => self.finish(container, status),
            (Phase::Preparing, Ok(())) => {
                container.phase = Phase::Running;
                container.files.refetched = false;
                let (user, share) = (container.user.clone(), container.share());
                self.effects.push(Effect::Run { container: id, user, share });
                self.put(container);
            }
            (Phase::Preparing, Err(PreparationError::FilesGone(files))) => {
                self.fetch_again(container, &files);
            }
            (Phase::Preparing, Err(PreparationError::Failed(why))) => {
                self.fail_launch(container, &why);
            }
            // No other phase has a preparation under way.
            _ => self.put(container),
        }
    }

    /// Answers [`Effect::Run`] and [`Effect::Adopt`].
    pub fn handle_exit(&mut self, id: ContainerId, end: &ProcessEnd) {
        let Some(mut container) = self.take(id) else { return };
        container.meter.end_run(end.peak_memory_bytes);
        let is_restarting = matches!(container.phase, Phase::Restarting);
        if !is_restarting && end.cause != ProcessEndCause::NotStarted {
            container.describe_exit(end);
        }
        match (&container.phase, end.cause) {
            (Phase::Restarting, _) => self.prepare(container),
            // A supervisor gives these causes only where they came before any stop.
            (_, ProcessEndCause::OutOfMemory) => {
                self.finish(container, ExitStatus::EXCEEDED_PHYSICAL_MEMORY);
            }
            (_, ProcessEndCause::OutOfVirtualMemory) => {
                self.finish(container, ExitStatus::EXCEEDED_VIRTUAL_MEMORY);
            }
            (Phase::Ending { .. }, ProcessEndCause::Finished) => {
                self.finish(container, ExitStatus(end.code));
            }
            (&Phase::Ending { status, .. }, cause) => {
                // As in Apache, a command that answers its master's stop with an exit code of its
                // own is reported with that code.
                let answered = cause == ProcessEndCause::Stopped
                    && status == ExitStatus::KILLED_BY_MASTER
                    && !KILLED_CODES.contains(&end.code);
                self.finish(container, if answered { ExitStatus(end.code) } else { status });
            }
            (_, ProcessEndCause::NotStarted) => self.fail_launch(container, &end.account),
            (_, ProcessEndCause::Lost) => self.finish(container, ExitStatus::ABORTED),
            (_, ProcessEndCause::Finished | ProcessEndCause::Stopped) => {
                if end.code == 0 || KILLED_CODES.contains(&end.code) {
                    self.finish(container, ExitStatus(end.code));
                } else {
                    self.retry_or_finish(container, ExitStatus(end.code));
                }
            }
        }
    }

    /// Sets a container on its way to running its current version. It has room and no processes.
    pub(crate) fn prepare(&mut self, mut container: Box<Container>) {
        if let Err(why) = self.assign_gpus(&mut container) {
            container.diagnostics.add(&format!("The container could not be started: {why}"));
            return self.finish(container, LAUNCH_FAILED);
        }
        self.release_unnamed_files(&mut container);
        container.phase = Phase::Preparing;
        self.effects.push(Effect::Prepare(LaunchPlan {
            container: container.id(),
            user: container.user.clone(),
            launch: container.current.launch.clone(),
            tokens: container.tokens.clone(),
            links: self.links(&container, |_, _| true),
            counters: container.files.counters,
            gpus: container.gpus.clone(),
        }));
        self.put(container);
    }

    /// The first kill decides the status; a container that has ended is left alone.
    pub(crate) fn kill(&mut self, id: ContainerId, status: ExitStatus, why: &str) {
        let Some(mut container) = self.take(id) else { return };
        match container.phase {
            Phase::Ending { .. } => return self.put(container),
            Phase::Localizing { .. } | Phase::Queued { .. } | Phase::BackingOff { .. } => {
                container.diagnostics.add(why);
                return self.finish(container, status);
            }
            Phase::Running | Phase::Upgrading { .. } => self.effects.push(Effect::Stop(id)),
            // The answer to the preparation, or to the stop under way, will end it.
            Phase::Preparing | Phase::Restarting => {}
        }
        if let Phase::Upgrading { .. } = container.phase {
            self.changes.note(Change::Launch(id));
        }
        container.diagnostics.add(why);
        let has_processes = !matches!(container.phase, Phase::Preparing);
        container.phase = Phase::Ending { status, has_processes };
        self.put(container);
    }

    pub(crate) fn reach_deadline(&mut self, id: ContainerId) {
        let Some(mut container) = self.take(id) else { return };
        if let Phase::BackingOff { .. } = container.phase {
            return self.prepare(container);
        }
        container.diagnostics.add(&format!(
            "The container was not started: the containers that held its room on the node had \
             not ended after {} s.",
            (self.config.sigkill_delay + HOLD_LIMIT).as_secs()
        ));
        self.finish(container, ExitStatus::ABORTED);
    }

    /// Ends a container that has neither processes nor a preparation under way.
    pub(crate) fn finish(&mut self, mut container: Box<Container>, exit_status: ExitStatus) {
        let id = container.id();
        let localization = container.localization_statuses();
        for file in std::mem::take(&mut container.files.all) {
            self.release_file(id, file);
        }
        self.increased.remove(&id);
        self.used_ids.insert_ended(id, self.now);
        let status = ContainerStatus {
            state: ContainerState::Complete,
            sub_state: Some(ContainerSubState::Done),
            exit_status,
            ..container.status()
        };
        let Container { grant, user, arrival, acknowledged, .. } = *container;
        self.completions.insert(Completion { grant, status, localization, arrival, acknowledged });
        self.announce(Notice::ContainerEnded(id));
        self.uploads.note_exit(id, exit_status);
        self.effects.push(Effect::Ended(id, exit_status));
        self.remove(Removal::Work(user, id));
        self.clean_up_if_finished(id.application());
    }

    fn fail_launch(&mut self, mut container: Box<Container>, why: &str) {
        container.diagnostics.add(&format!("The container could not be started: {why}"));
        self.retry_or_finish(container, LAUNCH_FAILED);
    }

    /// After a failure: runs the command again, or else rolls back, or else ends the container.
    fn retry_or_finish(&mut self, mut container: Box<Container>, status: ExitStatus) {
        self.abandon_upgrade(&mut container);
        container.exit_status = status;
        let context = container.current.launch.retry.as_ref();
        if let Some(pause) = container.retries.claim(context, status, self.now.steady) {
            let pause = pause.max(self.config.retry_minimum_interval);
            container.diagnostics.add(&format!("It runs again in {} ms.", pause.as_millis()));
            container.phase = Phase::BackingOff { until: self.now.steady + pause };
            self.put(container);
        } else if container.roll_back() {
            self.changes.note(Change::Launch(container.id()));
            self.prepare(container);
        } else {
            self.finish(container, status);
        }
    }
}
