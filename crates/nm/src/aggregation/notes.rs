//! A note beside an application's log folder says whose the logs are, until they are uploaded. So
//! the daemon's next start can upload what an outage or a crash has left, even without stored state.

use std::fs::{self, File};
use std::io::{self, BufReader, Write};
use std::path::{Path, PathBuf};

use ironwool_logs::{BundleName, Ownership};
use ironwool_model::{ApplicationId, ContainerId, Escaped, NodeId};
use ironwool_nm_core::LogOwner;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::selection::Patterns;
use crate::layout::at;
use crate::log_files::LogDisks;

const EXTENSION: &str = "upload";

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Note {
    #[serde(with = "as_text")]
    pub(super) application: ApplicationId,
    #[serde(with = "as_text")]
    pub(super) node: NodeId,
    pub(super) ownership: Ownership,
    /// For containers that have ended.
    pub(super) patterns: Patterns,
    /// For all containers, while the application runs.
    pub(super) rolled: Patterns,
}

/// Logs that an earlier run has not uploaded.
#[derive(Debug)]
pub(crate) struct Leftover {
    pub(super) path: PathBuf,
    pub(super) note: Note,
    pub(super) containers: Vec<ContainerId>,
}

impl Note {
    pub(super) fn new(
        LogOwner { application, user, acls, wishes }: &LogOwner,
        node: &NodeId,
    ) -> Self {
        let acls = acls.iter().map(|(kind, acl)| (kind.to_string(), acl.clone())).collect();
        let patterns = |include: &Option<String>, exclude: &Option<String>| Patterns {
            include: include.clone().unwrap_or_default(),
            exclude: exclude.clone().unwrap_or_default(),
        };
        Self {
            application: *application,
            node: node.clone(),
            ownership: Ownership { user: user.to_string(), acls },
            patterns: patterns(&wishes.include_pattern, &wishes.exclude_pattern),
            rolled: patterns(&wishes.rolled_include_pattern, &wishes.rolled_exclude_pattern),
        }
    }

    /// The applications that have a note on any of these disks.
    pub(crate) fn applications(disks: &[PathBuf]) -> Vec<ApplicationId> {
        disks.iter().flat_map(|disk| notes_on(disk)).map(|(id, _)| id).collect()
    }

    /// Deletes the notes on the applications that are `chosen`: those of `node`, or of any.
    pub(crate) fn discard(
        disks: &[PathBuf],
        node: Option<&NodeId>,
        chosen: impl Fn(ApplicationId) -> bool,
    ) {
        let name = node.map(|node| BundleName { node: node.clone(), uploaded_ms: None });
        let part = name.map_or_else(String::new, |name| format!(".{name}."));
        for (id, path) in disks.iter().flat_map(|disk| notes_on(disk)) {
            if chosen(id) && path.to_string_lossy().contains(&part) {
                let _ = fs::remove_file(path);
            }
        }
    }

    /// The process id keeps it apart from the note of an earlier run that is being dealt with.
    pub(super) fn path(&self, disk: &Path) -> PathBuf {
        Self::path_of(self.application, &self.node, disk)
    }

    pub(super) fn path_of(application: ApplicationId, node: &NodeId, disk: &Path) -> PathBuf {
        let node = BundleName { node: node.clone(), uploaded_ms: None };
        disk.join(format!("{application}.{node}.{}.{EXTENSION}", std::process::id()))
    }

    pub(super) fn write(&self, disk: &Path) -> io::Result<()> {
        let path = self.path(disk);
        let write = || {
            let mut file = NamedTempFile::new_in(disk)?;
            file.write_all(&serde_json::to_vec(self)?)?;
            file.persist(&path).map(drop).map_err(|failure| failure.error)
        };
        write().map_err(|cause| at(&path, "write", &cause))
    }
}

impl Leftover {
    /// Only for disks that no other node uses, and before any container starts.
    pub(crate) fn find(disks: &[PathBuf]) -> Vec<Self> {
        let read = |(id, path): (ApplicationId, PathBuf)| {
            let found = File::open(&path).and_then(|file| {
                let note: Note = serde_json::from_reader(BufReader::new(file))?;
                let containers = LogDisks::new(disks).containers(note.application)?;
                Ok(Self { path: path.clone(), note, containers: Vec::from_iter(containers) })
            });
            let warn = |error: &io::Error| {
                tracing::warn!(
                    "the logs of {id} stay here: {path:?}: {}",
                    Escaped(&error.to_string())
                );
            };
            found.inspect_err(warn).ok()
        };
        let mut leftovers =
            Vec::from_iter(disks.iter().flat_map(|disk| notes_on(disk)).filter_map(read));
        // Nodes that shared the disks have a note each. The logs go up once.
        leftovers.sort_by_key(|leftover| leftover.note.application);
        leftovers.dedup_by(|later, first| {
            later.note.application == first.note.application && fs::remove_file(&later.path).is_ok()
        });
        leftovers
    }
}

fn notes_on(disk: &Path) -> impl Iterator<Item = (ApplicationId, PathBuf)> {
    let entries = fs::read_dir(disk).into_iter().flatten().flatten();
    let files = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file()));
    files.map(|entry| entry.path()).filter_map(|path| {
        let id = path.file_prefix()?.to_str()?.parse().ok()?;
        (path.extension()? == EXTENSION).then_some((id, path))
    })
}

/// Ids are kept as they are printed.
mod as_text {
    use std::fmt::Display;
    use std::str::FromStr;

    use serde::{Deserialize, Deserializer, Serializer, de};

    pub(super) fn serialize<S: Serializer>(id: &impl Display, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(id)
    }

    pub(super) fn deserialize<'de, T: FromStr<Err: Display>, D: Deserializer<'de>>(
        input: D,
    ) -> Result<T, D::Error> {
        String::deserialize(input)?.parse().map_err(de::Error::custom)
    }
}
