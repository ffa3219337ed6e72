//! One view of an application's logs, whether they are on the nodes, in the archive or in both.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;

use anyhow::bail;
use ironwool_client::model::{
    ApplicationId, ApplicationReport, AttemptReport, ContainerId, LogAggregationStatus, NodeId,
};
use ironwool_client::{ClusterClient, Error};
use ironwool_logs::BundleName;

use super::Args;
use super::archive::{Archive, Part};
use super::nodes::NodeLogs;
use crate::yarn::outcome::unknown;

/// So many first bytes tell whether a file on a node is one that was uploaded.
pub(super) const HEAD_BYTES: usize = 256;

/// One container's logs in one place.
#[derive(Clone)]
pub(super) struct ContainerLogs {
    pub(super) id: ContainerId,
    pub(super) node: NodeId,
    pub(super) place: Place,
    pub(super) is_running: bool,
    pub(super) files: Vec<Log>,
}

/// The places of one container's logs sort from old to new.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Place {
    Archive(BundleName),
    Node { web_address: String },
}

/// A file, or with rolling one part of it.
#[derive(Clone)]
pub(super) struct Log {
    pub(super) name: String,
    pub(super) size_bytes: u64,
    pub(super) modified: String,
    /// `None` on a node.
    pub(super) part: Option<Part>,
}

/// All that there is of one log.
#[derive(Default)]
pub(super) struct Copies<'a> {
    /// Oldest first.
    pub(super) archived: Vec<(&'a ContainerLogs, &'a Log)>,
    pub(super) on_node: Option<(&'a ContainerLogs, &'a Log)>,
}

/// What one look has found.
#[derive(Default)]
pub(super) struct Survey {
    /// By container, and then by place.
    pub(super) containers: Vec<ContainerLogs>,
    /// What could not be searched.
    pub(super) failures: Vec<String>,
}

pub(super) struct Sources<'a> {
    pub(super) args: &'a Args,
    pub(super) id: ApplicationId,
    pub(super) cluster: &'a ClusterClient,
    pub(super) nodes: NodeLogs,
    pub(super) archive: Archive,
}

impl ContainerLogs {
    pub(super) fn title(&self) -> String {
        match &self.place {
            Place::Archive(name) => format!("Container: {} on {name}", self.id),
            Place::Node { .. } => format!("Container: {} on {}", self.id, self.node),
        }
    }

    pub(super) fn is_archived(&self) -> bool {
        matches!(self.place, Place::Archive(_))
    }
}

impl Survey {
    pub(super) fn by_log(&self) -> BTreeMap<(ContainerId, &str), Copies<'_>> {
        let mut logs = BTreeMap::<_, Copies<'_>>::new();
        for container in &self.containers {
            for file in &container.files {
                let copies = logs.entry((container.id, file.name.as_str())).or_default();
                match container.is_archived() {
                    true => copies.archived.push((container, file)),
                    false => copies.on_node = Some((container, file)),
                }
            }
        }
        logs
    }
}

/// How far the upload is, if the ResourceManager expects one.
pub(super) fn upload_status(report: &ApplicationReport) -> Option<LogAggregationStatus> {
    report.log_aggregation_status.filter(|status| *status != LogAggregationStatus::Disabled)
}

impl Sources<'_> {
    /// The nodes are asked first, so that what leaves them meanwhile is found in the archive.
    pub(super) async fn survey(&mut self, report: &ApplicationReport) -> anyhow::Result<Survey> {
        let wanted = self.args.containers(self.cluster.attempts(self.id).await?)?;
        let status = upload_status(report);
        let is_uploaded = status == Some(LogAggregationStatus::Succeeded);
        let mut survey = Survey::default();
        if is_uploaded {
            survey.failures = self.archive.refresh(self.id, Some(&report.user));
        }
        // A follower also wants the end of what the application has chosen not to upload.
        let needs_nodes = !is_uploaded || self.archive.containers.is_empty();
        if needs_nodes || self.args.follow {
            let (containers, failures) = self.nodes.find(self.cluster, report, &wanted).await?;
            survey.containers = containers;
            survey.failures.extend(failures.iter().filter(|_| needs_nodes).map(Error::to_string));
        }
        if !is_uploaded && (status.is_some() || self.archive.settings.enabled) {
            survey.failures.extend(self.archive.refresh(self.id, Some(&report.user)));
        }
        survey
            .containers
            .extend(self.archive.containers.iter().filter(|logs| wanted.admits(logs)).cloned());
        survey
            .containers
            .sort_by(|left, right| (left.id, &left.place).cmp(&(right.id, &right.place)));
        Ok(survey)
    }

    /// For an application that the ResourceManager has forgotten or cannot be asked about. If the
    /// archive has nothing either, the error is the one that it gave.
    pub(super) fn survey_archive(&mut self, error: &Error) -> anyhow::Result<Survey> {
        let owner = self.args.app_owner.as_deref().filter(|owner| !owner.is_empty());
        let may_have = self.archive.settings.enabled;
        let failures = if may_have { self.archive.refresh(self.id, owner) } else { Vec::new() };
        let mut containers = self.archive.containers.clone();
        if containers.is_empty() {
            let cause =
                if error.is_not_found() { unknown(self.id, error) } else { error.to_string() };
            match failures.last() {
                Some(failure) => bail!("{cause}, and {failure}"),
                None if may_have => bail!("{cause}, and {} has no logs of it", self.archive.root),
                None => bail!(cause),
            }
        }
        containers.sort_by(|left, right| (left.id, &left.place).cmp(&(right.id, &right.place)));
        let attempts = containers.chunk_by(|left, right| left.id.attempt == right.id.attempt);
        let attempt = |logs: &[ContainerLogs]| AttemptReport {
            id: logs[0].id.attempt,
            master_container: Some(logs[0].id).filter(|first| first.counter() == 1),
            ..AttemptReport::default()
        };
        let wanted = self.args.containers(attempts.map(attempt).collect())?;
        containers.retain(|logs| wanted.admits(logs));
        Ok(Survey { containers, failures })
    }

    /// Hands these bytes of a log to `write`, whose error is the outer one.
    pub(super) async fn copy(
        &mut self,
        container: &ContainerLogs,
        file: &Log,
        range: Range<u64>,
        write: impl FnMut(&[u8]) -> io::Result<()> + Send,
    ) -> io::Result<Result<(), String>> {
        match &file.part {
            Some(part) => self.archive.copy(part, range, write),
            None => Ok(self
                .nodes
                .copy(container, &file.name, range, write)
                .await?
                .map_err(|error| error.to_string())),
        }
    }

    /// How many of a log's archived parts come before the file on its node, which begins with the
    /// others. `None` if the node's file cannot be read.
    pub(super) async fn parts_before_node(&mut self, copies: &Copies<'_>) -> Option<usize> {
        let Some((container, file)) = copies.on_node.filter(|_| !copies.archived.is_empty()) else {
            return Some(copies.archived.len());
        };
        let mut head = Vec::new();
        let keep = |bytes: &[u8]| io::Write::write_all(&mut head, bytes);
        self.copy(container, file, 0..HEAD_BYTES as u64, keep).await.ok()?.ok()?;
        let heads = copies.archived.iter().filter_map(|(_, log)| Some(&*log.part.as_ref()?.head));
        Some(parts_before(&Vec::from_iter(heads), &head))
    }

    /// Leaves one copy of what is both on a node and in the archive: the archive's if it is whole.
    pub(super) async fn drop_repeats(&mut self, survey: &Survey) -> Vec<ContainerLogs> {
        let mut repeats = std::collections::BTreeSet::new();
        for (key, copies) in survey.by_log() {
            let Some((container, file)) = copies.on_node else { continue };
            let repeated = &copies.archived[self.parts_before_node(&copies).await.unwrap_or(0)..];
            if !repeated.is_empty() && total_bytes(repeated) >= file.size_bytes {
                repeats.insert((key, &container.place));
            } else {
                repeats.extend(repeated.iter().map(|(container, _)| (key, &container.place)));
            }
        }
        let mut containers = survey.containers.clone();
        for ContainerLogs { id, place, files, .. } in &mut containers {
            files.retain(|file| !repeats.contains(&((*id, file.name.as_str()), &*place)));
        }
        containers.retain(|container| !container.files.is_empty());
        containers
    }
}

pub(super) fn total_bytes(parts: &[(&ContainerLogs, &Log)]) -> u64 {
    parts.iter().fold(0, |sum, (_, log)| sum.saturating_add(log.size_bytes))
}

/// A node keeps a file that is still written to and uploads it part by part, but deletes one that
/// is closed, whose name the job may use again. Only the bytes can tell which has happened.
fn parts_before(heads: &[&[u8]], head_on_node: &[u8]) -> usize {
    let begins_file = |first: &usize| {
        let bytes = heads[*first..].iter().copied().flatten().take(HEAD_BYTES);
        head_on_node.starts_with(&Vec::from_iter(bytes.copied()))
    };
    (0..heads.len()).find(begins_file).unwrap_or(heads.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_on_a_node_repeats_the_last_parts_if_it_begins_with_them() {
        let parts: [&[u8]; 4] = [b"", b"one ", b"two ", b"three "];
        for (on_node, before) in
            [("one two three four", 0), ("two three ", 2), ("one again", 4), ("", 4)]
        {
            assert_eq!(parts_before(&parts, on_node.as_bytes()), before, "{on_node:?}");
        }
    }
}
