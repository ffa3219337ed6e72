//! Prepares a container on disks that work, and tells the disks' faults from the job's.

use std::path::PathBuf;
use std::sync::Arc;

use ironwool_nm_core::{LaunchPlan, Link, Node, PreparationError};
use tokio::task::spawn_blocking;

use super::{Preparer, Shortcut};
use crate::health::Role;

/// How a preparation has ended.
pub(crate) enum Outcome {
    Done(Result<Option<Shortcut>, PreparationError>),
    DisksFailed(String),
}

impl Outcome {
    pub(crate) fn tell(self, node: &mut Node, plan: &LaunchPlan) -> Option<Shortcut> {
        let mut shortcut = None;
        match self {
            Self::Done(outcome) => {
                node.handle_prepared(plan.container, outcome.map(|it| shortcut = it))
            }
            Self::DisksFailed(why) => node.handle_disks_failed(plan.container, &why),
        }
        shortcut
    }
}

impl Preparer {
    /// Tries again for as long as each failure turns out to be one more disk's.
    pub(crate) async fn prepare_on_sound_disks(
        self: &Arc<Self>,
        plan: &Arc<LaunchPlan>,
    ) -> Outcome {
        let (layout, disks, id) = (&self.layout, &self.layout.disks, plan.container);
        let may_move = !layout.is_placed(id);
        for _ in 0..=disks.paths().len() {
            let losses = disks.losses();
            let is_lost = |link: &&Link| !disks.can_reach(&link.target);
            let lost = Vec::from_iter(plan.links.iter().filter(is_lost).map(|link| link.file));
            if !lost.is_empty() {
                return Outcome::Done(Err(PreparationError::FilesGone(lost)));
            }
            if !layout.choose_disks(id) {
                break;
            }
            let folders = [layout.work_folders(&plan.user, id), layout.log_folders(id)].concat();
            let files = plan.links.iter().map(|link| &*link.target);
            let guard = disks.guard(files.chain(folders.iter().map(PathBuf::as_path)));
            let (preparer, own_plan) = (self.clone(), plan.clone());
            let preparing = spawn_blocking(move || preparer.prepare(&own_plan));
            // No second try follows a hang: the first may still write, whenever its disk answers.
            let Some(outcome) = guard.run(preparing).await else { break };
            let outcome =
                outcome.unwrap_or_else(|bug| Err(PreparationError::Failed(bug.to_string())));
            if outcome.is_ok() {
                return Outcome::Done(outcome);
            }
            if may_move {
                layout.forget(id);
            }
            disks.recheck().await;
            if disks.losses() == losses {
                return Outcome::Done(outcome);
            }
        }
        let faults = [Role::Local, Role::Logs].map(|role| disks.faults(role)).concat().join("; ");
        Outcome::DisksFailed(format!(
            "The container was not started, for a fault of its node's disks: {faults}."
        ))
    }
}
