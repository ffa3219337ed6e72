//! An application's containers whose logs are still to be uploaded.
//!
//! Consecutive ones that have ended alike make one run, so that a long series costs no more than one.

use std::collections::BTreeMap;

use ironwool_model::{ContainerId, ExitStatus};

use crate::LoggedContainer;

/// By the first id of each run.
#[derive(Debug, Default)]
pub(super) struct Logged(pub(super) BTreeMap<ContainerId, LoggedContainer>);

impl LoggedContainer {
    pub(crate) fn last(&self) -> ContainerId {
        self.id.attempt.container(self.id.number.saturating_add(self.followers.into()))
    }

    /// The two as one, if `next` goes on where this ends.
    fn joined(self, next: Self) -> Option<Self> {
        let is_next = self.id.attempt == next.id.attempt
            && self.last().number.checked_add(1) == Some(next.id.number);
        let is_alike = (self.is_master, self.exit_status) == (next.is_master, next.exit_status);
        let followers = self.followers.checked_add(next.followers)?.checked_add(1)?;
        (is_next && is_alike).then_some(Self { followers, ..self })
    }
}

impl Logged {
    pub(super) fn start(&mut self, id: ContainerId, is_master: bool) {
        if self.run_of(id).is_none() {
            self.0.insert(id, LoggedContainer { id, followers: 0, is_master, exit_status: None });
        }
    }

    /// False if the container was not noted as running.
    pub(super) fn end(&mut self, id: ContainerId, status: ExitStatus) -> bool {
        let Some(own) = self.0.get(&id).filter(|own| own.exit_status.is_none()) else {
            return false;
        };
        let mut run = LoggedContainer { exit_status: Some(status), ..*own };
        let below = self.0.range(..id).next_back().and_then(|(_, below)| below.joined(run));
        self.0.remove(&id);
        run = below.unwrap_or(run);
        if let Some((&next, &above)) = self.0.range(id..).next()
            && let Some(joined) = run.joined(above)
        {
            self.0.remove(&next);
            run = joined;
        }
        self.0.insert(run.id, run);
        true
    }

    pub(super) fn run_of(&self, id: ContainerId) -> Option<LoggedContainer> {
        self.0.range(..=id).next_back().map(|(_, run)| *run).filter(|run| id <= run.last())
    }

    /// Every container, with its run.
    pub(super) fn each(&self) -> impl Iterator<Item = (ContainerId, &LoggedContainer)> {
        self.0.values().flat_map(|run| {
            let numbers = run.id.number..=run.last().number;
            numbers.map(move |number| (run.id.attempt.container(number), run))
        })
    }
}
