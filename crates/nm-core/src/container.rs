//! What the node holds about a container that has not ended.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use ironwool_model::{
    ContainerId, ContainerState, ContainerStatus, ContainerSubState, ContainerTokenIdentifier,
    ExecutionType, ExitStatus, LaunchContext, LocalizationState, LocalizationStatus, Secret,
    Timestamp, keep_tail,
};

use crate::cache::FileKey;
use crate::retry::Retries;
use crate::shares::Meter;
use crate::{FileId, LocalizationCounters};

/// How long a start may be held behind killed containers, once their SIGKILL is due.
pub(crate) const HOLD_LIMIT: Duration = Duration::from_secs(30);

#[derive(Debug)]
pub(crate) struct Container {
    /// What the latest of its tokens says.
    pub(crate) grant: ContainerTokenIdentifier,
    pub(crate) user: Arc<str>,
    /// Its place in the order of starts.
    pub(crate) arrival: u64,
    pub(crate) phase: Phase,
    pub(crate) tokens: Secret,
    pub(crate) current: Version,
    /// What a rollback returns to.
    pub(crate) previous: Option<Version>,
    pub(crate) files: HeldFiles,
    pub(crate) retries: Retries,
    /// The numbers of the GPUs that it has been given.
    pub(crate) gpus: Vec<u32>,
    pub(crate) meter: Meter,
    /// That of the last run that failed.
    pub(crate) exit_status: ExitStatus,
    pub(crate) diagnostics: Diagnostics,
    /// The ResourceManager has already said that it may be forgotten.
    pub(crate) acknowledged: bool,
}

#[derive(Debug)]
pub(crate) enum Phase {
    Localizing {
        since: Timestamp,
    },
    /// Waits for room.
    Queued {
        since: Timestamp,
    },
    Preparing,
    Running,
    /// Runs on while the files of its next version are fetched.
    Upgrading {
        next: Version,
        commit: bool,
    },
    /// Is being stopped, in order to run again.
    Restarting,
    /// Has failed, and waits to run again.
    BackingOff {
        until: Timestamp,
    },
    /// Is killed, and waits for its preparation or its processes to end.
    Ending {
        status: ExitStatus,
        has_processes: bool,
    },
}

/// What a container runs, with the files for it.
#[derive(Clone, Debug)]
pub(crate) struct Version {
    pub(crate) launch: Arc<LaunchContext>,
    pub(crate) files: BTreeMap<String, NamedFile>,
}

/// What a name in a container's folder stands for.
#[derive(Clone, Debug)]
pub(crate) enum NamedFile {
    Cached { file: FileId, key: Arc<FileKey> },
    Failed { why: Arc<str> },
}

/// A container's references into the cache.
#[derive(Debug, Default)]
pub(crate) struct HeldFiles {
    pub(crate) all: BTreeSet<FileId>,
    /// Those of them that have not arrived.
    pub(crate) pending: BTreeSet<FileId>,
    /// Names whose links the driver is making.
    pub(crate) linking: BTreeSet<String>,
    pub(crate) counters: LocalizationCounters,
    /// Files that had vanished from the cache were fetched again for the launch under way.
    pub(crate) refetched: bool,
}

/// Sentences about a container, of which the latest are kept.
#[derive(Debug)]
pub(crate) struct Diagnostics {
    pub(crate) text: String,
    pub(crate) limit_bytes: usize,
}

impl Diagnostics {
    pub(crate) fn add(&mut self, sentence: &str) {
        self.add_with_details(sentence, "");
    }

    /// The details give way before the sentence does, and before the last that was said, which may
    /// be why the container was killed.
    pub(crate) fn add_with_details(&mut self, sentence: &str, details: &str) {
        let mut details = details.trim_end().to_owned();
        let kept = self.text.len().min(self.limit_bytes / 4) + sentence.len() + "...\n\n".len();
        match self.limit_bytes.saturating_sub(kept) {
            0 => details.clear(),
            room => keep_tail(&mut details, room),
        }
        for part in [sentence, &details].into_iter().filter(|part| !part.is_empty()) {
            if !self.text.is_empty() {
                self.text.push('\n');
            }
            self.text.push_str(part);
        }
        keep_tail(&mut self.text, self.limit_bytes);
    }
}

impl NamedFile {
    pub(crate) fn file(&self) -> Option<FileId> {
        match self {
            Self::Cached { file, .. } => Some(*file),
            Self::Failed { .. } => None,
        }
    }
}

impl Version {
    pub(crate) fn file_ids(&self) -> impl Iterator<Item = FileId> {
        self.files.values().filter_map(NamedFile::file)
    }
}

impl Container {
    pub(crate) fn id(&self) -> ContainerId {
        self.grant.container
    }

    pub(crate) fn is_opportunistic(&self) -> bool {
        self.grant.execution_type == ExecutionType::Opportunistic
    }

    /// Whether its command runs, and nobody has asked for a stop.
    pub(crate) fn is_running(&self) -> bool {
        matches!(self.phase, Phase::Running | Phase::Upgrading { .. })
    }

    pub(crate) fn deadline(&self, sigkill_delay: Duration) -> Option<Timestamp> {
        match self.phase {
            Phase::Queued { since } if !self.is_opportunistic() => {
                Some(since + (sigkill_delay + HOLD_LIMIT))
            }
            Phase::BackingOff { until } => Some(until),
            _ => None,
        }
    }

    /// The names of the current version and of the one before it.
    pub(crate) fn named_files_mut(&mut self) -> impl Iterator<Item = &mut NamedFile> {
        let versions = std::iter::once(&mut self.current).chain(&mut self.previous);
        versions.flat_map(|version| version.files.values_mut())
    }

    /// The files that those names stand for.
    pub(crate) fn named_file_ids(&self) -> BTreeSet<FileId> {
        self.current.file_ids().chain(self.previous.iter().flat_map(Version::file_ids)).collect()
    }

    /// The name that Apache's REST API has for its phase.
    pub(crate) fn phase_name(&self) -> &'static str {
        match self.phase {
            Phase::Localizing { .. } => "LOCALIZING",
            Phase::Queued { .. } | Phase::Preparing => "SCHEDULED",
            Phase::Running => "RUNNING",
            Phase::Upgrading { .. } => "REINITIALIZING",
            Phase::Restarting => "REINITIALIZING_AWAITING_KILL",
            Phase::BackingOff { .. } => "RELAUNCHING",
            Phase::Ending { .. } => "KILLING",
        }
    }

    pub(crate) fn status(&self) -> ContainerStatus {
        let sub_state = match self.phase {
            Phase::Running | Phase::Upgrading { .. } | Phase::Ending { .. } => {
                ContainerSubState::Running
            }
            Phase::Localizing { .. }
            | Phase::Queued { .. }
            | Phase::Preparing
            | Phase::Restarting
            | Phase::BackingOff { .. } => ContainerSubState::Scheduled,
        };
        ContainerStatus {
            id: self.id(),
            state: ContainerState::Running,
            sub_state: Some(sub_state),
            exit_status: self.exit_status,
            diagnostics: self.diagnostics.text.clone(),
            resource: Some(self.grant.resource.clone()),
            execution_type: self.grant.execution_type,
            attributes: self.meter.attributes(),
        }
    }

    pub(crate) fn localization_statuses(&self) -> Vec<LocalizationStatus> {
        let status = |(name, named): (&String, &NamedFile)| {
            let (state, diagnostics) = match named {
                NamedFile::Failed { why } => (LocalizationState::Failed, Some(why.to_string())),
                NamedFile::Cached { file, .. }
                    if self.files.pending.contains(file) || self.files.linking.contains(name) =>
                {
                    (LocalizationState::Pending, None)
                }
                NamedFile::Cached { .. } => (LocalizationState::Completed, None),
            };
            LocalizationStatus { name: name.clone(), state, diagnostics }
        };
        self.current.files.iter().map(status).collect()
    }
}
