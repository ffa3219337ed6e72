//! Which containers, files and bytes the flags ask for.

use std::collections::BTreeSet;
use std::ops::Range;
use std::str::FromStr;

use anyhow::{Context, ensure};
use ironwool_client::model::{ApplicationId, AttemptId, AttemptReport, ContainerId, NodeId};

use super::Args;
use super::sources::ContainerLogs;

/// A value of `-am`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Master {
    All,
    Latest,
    /// Counted from 1.
    Nth(usize),
}

impl FromStr for Master {
    type Err = &'static str;

    fn from_str(word: &str) -> Result<Self, Self::Err> {
        match (word.trim(), word.trim().parse()) {
            (_, Ok(number @ 1..)) => Ok(Self::Nth(number)),
            ("-1", _) => Ok(Self::Latest),
            (word, _) if word.eq_ignore_ascii_case("ALL") => Ok(Self::All),
            _ => Err("expected a number from 1, or -1, or ALL"),
        }
    }
}

/// The containers whose logs are wanted.
pub(super) struct Wanted {
    pub(super) attempts: Vec<AttemptReport>,
    /// `None` is all those of the attempts.
    pub(super) containers: Option<BTreeSet<ContainerId>>,
    pub(super) node: Option<NodeId>,
    /// The one that the flags name.
    attempt: Option<AttemptId>,
}

impl Wanted {
    /// For archived logs, whose attempt the ResourceManager may have forgotten.
    pub(super) fn admits(&self, logs: &ContainerLogs) -> bool {
        self.attempt.is_none_or(|attempt| attempt == logs.id.attempt)
            && self.containers.as_ref().is_none_or(|ids| ids.contains(&logs.id))
            && self.node.as_ref().is_none_or(|node| *node == logs.node)
    }
}

impl Args {
    /// The one application that all the ids belong to.
    pub(super) fn application(&self) -> anyhow::Result<ApplicationId> {
        let application = self.application.or(self.application_id);
        let (attempt, container) = (self.application_attempt_id, self.container_id);
        if let (Some(attempt), Some(container)) = (attempt, container) {
            ensure!(container.attempt == attempt, "{container} is not of {attempt}");
        }
        let implied = attempt.or(container.map(|id| id.attempt));
        if let (Some(named), Some(attempt)) = (application, implied) {
            let part = container.map_or(attempt.to_string(), |id| id.to_string());
            ensure!(attempt.application == named, "{part} is not of {named}");
        }
        application.or(implied.map(|id| id.application)).context("no id is given")
    }

    pub(super) fn containers(&self, mut attempts: Vec<AttemptReport>) -> anyhow::Result<Wanted> {
        attempts.sort_by_key(|attempt| attempt.id);
        let containers = match (self.am.as_slice(), self.container_id) {
            ([], container) => container.map(|id| [id].into()),
            (masters, _) => Some(masters_of(masters, &attempts)?),
        };
        if let Some(id) = self.application_attempt_id {
            attempts.retain(|attempt| attempt.id == id);
            ensure!(!attempts.is_empty(), "{} has no attempt {}", id.application, id.number);
        }
        Ok(Wanted {
            attempts,
            containers,
            node: self.node_address.clone(),
            attempt: self.application_attempt_id,
        })
    }

    pub(super) fn wants_file(&self, name: &str) -> bool {
        let (names, patterns) = (&self.log_files, &self.log_files_pattern);
        (names.is_empty() && patterns.is_empty())
            || names.iter().any(|wanted| ["ALL", "*", name].contains(&wanted.as_str()))
            || patterns.iter().any(|pattern| pattern.is_match(name))
    }

    /// The bytes to print of a file this long.
    pub(super) fn range(&self, length: u64) -> Range<u64> {
        match self.size {
            Some(size @ ..0) => length.saturating_sub(size.unsigned_abs())..length,
            Some(size) => 0..length.min(size.unsigned_abs()),
            None => 0..length,
        }
    }
}

fn masters_of(
    masters: &[Master],
    attempts: &[AttemptReport],
) -> anyhow::Result<BTreeSet<ContainerId>> {
    let mut containers = BTreeSet::new();
    for master in masters {
        let chosen = match *master {
            Master::All => attempts,
            Master::Latest => &attempts[attempts.len().saturating_sub(1)..],
            Master::Nth(number) => attempts.get(number - 1..number).with_context(|| {
                format!("-am {number}: the application has had {} attempt(s)", attempts.len())
            })?,
        };
        containers.extend(chosen.iter().filter_map(|attempt| attempt.master_container));
    }
    Ok(containers)
}
