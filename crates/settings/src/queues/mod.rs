//! The queue file of whichever scheduler the site names, as a checked tree of queues.

mod capacity;
mod fair;
mod store;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

pub(crate) use capacity::Portions;
use ironwool_hadoop_conf::{Error, Origin};
use ironwool_model::{QueueDefinition, QueueSettings, SchedulerKind, SchedulingRules};

pub use self::store::QueueStore;
use crate::{Finding, Site};

const MAXIMUM_DEPTH: usize = 32;
/// How many levels of queues are made on demand below a declared one.
const MAXIMUM_LEVELS_ON_DEMAND: usize = 8;

/// Where the queues were read from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct QueueSource {
    /// Where the file is, or would be.
    file: Option<(PathBuf, FileStamp)>,
    /// It is read again whenever it changes.
    is_watched: bool,
    /// By path, the line that says whether a queue has children, and which.
    lines: BTreeMap<String, Origin>,
    store: Option<QueueStore>,
    /// The settings that stand in for the file, if any do.
    changed: Option<Arc<QueueSettings>>,
}

/// What tells one version of a file from the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileStamp(Option<(SystemTime, u64)>);

impl FileStamp {
    /// The stamp that a file has now. A missing file has one too.
    pub fn of(path: &Path) -> Self {
        Self(path.metadata().ok().and_then(|file| Some((file.modified().ok()?, file.len()))))
    }

    /// Whether there was no file.
    pub fn is_missing(self) -> bool {
        self.0.is_none()
    }
}

impl QueueSource {
    /// The file that is read again whenever it changes, with the stamp that it had.
    pub fn watched(&self) -> Option<(&Path, FileStamp)> {
        self.file.as_ref().filter(|_| self.is_watched).map(|(path, stamp)| (&**path, *stamp))
    }

    /// `None` where the queues are in their file alone.
    pub fn store(&self) -> Option<QueueStore> {
        self.store
    }

    /// Without its file a site would fall back on queues that are open to all.
    pub(crate) fn check_successor(&self, fresh: &Self) -> Result<(), Error> {
        let is_there = |(_, stamp): &&(_, FileStamp)| !stamp.is_missing();
        match (self.file.iter().find(is_there), fresh.file.iter().find(is_there)) {
            (Some((gone, _)), None) => {
                Err(Error::new(Origin::file(gone), "it no longer holds the site's queues"))
            }
            _ => Ok(()),
        }
    }

    /// An error at the line of this queue, or of the nearest one above it that the file has.
    pub fn error(&self, queue: &str, message: impl Into<String>) -> Error {
        let mut lineage = std::iter::successors(Some(queue), |path| Some(path.rsplit_once('.')?.0));
        let line = lineage.find_map(|path| self.lines.get(path));
        Error::new(line.cloned().unwrap_or(Origin::Default), message)
    }
}

/// Reads the queues, and fills in those of the rules that belong to their file.
pub(crate) fn read(
    site: &Site,
    rules: &mut SchedulingRules,
    findings: &mut Vec<Finding>,
) -> Result<(QueueDefinition, QueueSource), Error> {
    let (root, source) = match rules.kind {
        SchedulerKind::Capacity => capacity::read(site, rules, findings),
        SchedulerKind::Fair => fair::read(site, rules, findings),
    }?;
    Ok((root, QueueSource { store: QueueStore::read(site, rules.kind, findings)?, ..source }))
}

fn stamped(path: PathBuf) -> (PathBuf, FileStamp) {
    let stamp = FileStamp::of(&path);
    (path, stamp)
}

/// Java's largest `int` stands for no limit.
fn limit_on_running(count: u32) -> Option<u32> {
    (count < i32::MAX.cast_unsigned()).then_some(count)
}
