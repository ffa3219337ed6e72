//! Re-initialization: a running container restarts, perhaps with another command, and may go back.

use std::mem;
use std::sync::Arc;

use ironwool_model::{AttemptId, ContainerId, LaunchContext, Refusal, RefusalKind};

use crate::calls::check_owner;
use crate::container::{Container, Phase, Version};
use crate::retry::Retries;
use crate::saving::Change;
use crate::{Effect, Node, vetting};

impl Node {
    /// Fetches the files of `launch` while the container runs on, and then runs `launch` in it.
    /// Unless `commit` is set, a failure of the new command brings back the old one.
    pub fn reinitialize(
        &mut self,
        caller: AttemptId,
        id: ContainerId,
        launch: LaunchContext,
        commit: bool,
    ) -> Result<(), Refusal> {
        self.change_running(caller, id, "re-initialize", |node, container| {
            node.check_services(&launch)?;
            vetting::check_launch(&launch, container.file_count())
                .map_err(|flaw| RefusalKind::General.because(flaw.why))?;
            node.announce_service_data(container, &launch);
            let mut files = container.current.files.clone();
            files.extend(node.acquire_files(container, &launch.local_resources));
            let next = Version { launch: Arc::new(launch), files };
            container.phase = Phase::Upgrading { next, commit };
            Ok(())
        })
    }

    /// Stops the container's command and runs it again. What can be rolled back stays so.
    pub fn restart(&mut self, caller: AttemptId, id: ContainerId) -> Result<(), Refusal> {
        self.change_running(caller, id, "restart", |node, container| {
            container.diagnostics.add("The container was restarted at its master's request.");
            node.stop_to_run_again(container);
            Ok(())
        })
    }

    /// Returns to what the container ran before its last re-initialization.
    pub fn roll_back(&mut self, caller: AttemptId, id: ContainerId) -> Result<(), Refusal> {
        self.change_running(caller, id, "roll back", |node, container| {
            if !container.roll_back() {
                return Err(nothing_uncommitted(id));
            }
            node.stop_to_run_again(container);
            Ok(())
        })
    }

    /// Makes the container's last re-initialization final.
    pub fn commit(&mut self, caller: AttemptId, id: ContainerId) -> Result<(), Refusal> {
        self.change_running(caller, id, "commit", |_, container| {
            container.previous.take().map(drop).ok_or_else(|| nothing_uncommitted(id))
        })
    }

    /// Applies `change` to a guaranteed container of the caller's that is simply running.
    pub(crate) fn change_running(
        &mut self,
        caller: AttemptId,
        id: ContainerId,
        verb: &str,
        change: impl FnOnce(&mut Self, &mut Container) -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        check_owner(caller, id, verb)?;
        let refusal =
            |why: &str| RefusalKind::General.because(format!("cannot {verb} {id}: {why}"));
        let mut container = self.take(id).ok_or_else(|| refusal("it does not run on this node"))?;
        let outcome = match container.phase {
            _ if container.is_opportunistic() => Err(refusal("it is opportunistic")),
            Phase::Running => change(self, &mut container),
            _ => Err(refusal(&format!("it is {}, not RUNNING", container.phase_name()))),
        };
        if outcome.is_ok() {
            self.changes.note(Change::Launch(id));
        }
        self.proceed_if_localized(container);
        outcome
    }

    /// The files of the next version have arrived.
    pub(crate) fn switch_version(&mut self, container: &mut Container) {
        let Some((next, commit)) = container.take_upgrade() else { return };
        self.changes.note(Change::Launch(container.id()));
        let replaced = mem::replace(&mut container.current, next);
        container.previous = (!commit).then_some(replaced);
        container.diagnostics.add("The container was re-initialized at its master's request.");
        self.stop_to_run_again(container);
    }

    /// Calls off a re-initialization whose files have not all arrived, if there is one.
    pub(crate) fn abandon_upgrade(&mut self, container: &mut Container) {
        let Some((next, _)) = container.take_upgrade() else { return };
        self.changes.note(Change::Launch(container.id()));
        container.diagnostics.add("The re-initialization was abandoned.");
        let kept = container.named_file_ids();
        for file in next.file_ids().filter(|file| !kept.contains(file)) {
            container.files.all.remove(&file);
            container.files.pending.remove(&file);
            self.release_file(container.id(), file);
        }
    }

    fn stop_to_run_again(&mut self, container: &mut Container) {
        container.retries = Retries::default();
        container.phase = Phase::Restarting;
        self.effects.push(Effect::Stop(container.id()));
    }
}

impl Container {
    /// Makes the previous version the current one. False if there is none.
    pub(crate) fn roll_back(&mut self) -> bool {
        let Some(previous) = self.previous.take() else { return false };
        self.current = previous;
        self.retries = Retries::default();
        self.diagnostics.add("The last re-initialization was rolled back.");
        true
    }

    fn take_upgrade(&mut self) -> Option<(Version, bool)> {
        match mem::replace(&mut self.phase, Phase::Running) {
            Phase::Upgrading { next, commit } => Some((next, commit)),
            other => {
                self.phase = other;
                None
            }
        }
    }
}

fn nothing_uncommitted(id: ContainerId) -> Refusal {
    RefusalKind::General.because(format!("{id} has no uncommitted re-initialization"))
}
