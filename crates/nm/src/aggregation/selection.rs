//! Which files an upload takes, and which of their bytes an earlier one has taken.

use std::collections::HashSet;
use std::fs::{self, File, Metadata};
use std::hash::{DefaultHasher, Hasher};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};

use regex_lite::Regex;
use serde::{Deserialize, Serialize};

use super::child::Trouble;

/// So many of the last uploaded bytes tell whether a file is still the one that was uploaded.
const SAMPLE_BYTES: u64 = 4096;

/// A device and an inode, which stay when a job renames its log.
pub(super) type Identity = (u64, u64);

/// Regular expressions that are looked for in a file's name. An empty one is left out.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Patterns {
    pub(super) include: String,
    pub(super) exclude: String,
}

pub(super) struct Filter {
    include: Option<Regex>,
    exclude: Option<Regex>,
}

/// How much of a file that is still on the node has been uploaded.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Mark {
    pub(super) identity: Identity,
    pub(super) bytes: u64,
    fingerprint: u64,
}

impl Patterns {
    pub(super) fn compile(&self) -> Result<Filter, Trouble> {
        let compile = |pattern: &str| {
            let refuse = |cause| {
                Trouble::Refused(format!("the pattern {pattern:?} is not supported: {cause}"))
            };
            (!pattern.is_empty()).then(|| Regex::new(pattern).map_err(refuse)).transpose()
        };
        Ok(Filter { include: compile(&self.include)?, exclude: compile(&self.exclude)? })
    }
}

impl Filter {
    pub(super) fn admits(&self, name: &str) -> bool {
        self.include.as_ref().is_none_or(|pattern| pattern.is_match(name))
            && !self.exclude.as_ref().is_some_and(|pattern| pattern.is_match(name))
    }
}

impl Mark {
    pub(super) fn new(file: &File, bytes: u64) -> io::Result<Self> {
        let mut sample = vec![0; bytes.min(SAMPLE_BYTES) as usize];
        let count = file.read_at(&mut sample, bytes.saturating_sub(SAMPLE_BYTES))?;
        let mut hasher = DefaultHasher::new();
        hasher.write(&sample[..count]);
        Ok(Self { identity: identity(&file.metadata()?), bytes, fingerprint: hasher.finish() })
    }

    /// Whether the file has only grown since. Otherwise it was emptied, or another has its inode.
    pub(super) fn holds_for(&self, file: &File) -> bool {
        Self::new(file, self.bytes).is_ok_and(|now| now.fingerprint == self.fingerprint)
    }
}

pub(super) fn identity(metadata: &Metadata) -> Identity {
    (metadata.dev(), metadata.ino())
}

/// The files with these names that some process has open, as far as this user may know.
pub(super) fn open_files(names: &HashSet<&str>) -> HashSet<Identity> {
    let entries =
        |folder| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let descriptors = entries("/proc".into()).flat_map(|process| entries(process.join("fd")));
    // To look at any other file could mean waiting for its file system.
    let named = descriptors.filter(|descriptor: &std::path::PathBuf| {
        let target = fs::read_link(descriptor).unwrap_or_default();
        target.file_name().and_then(|name| name.to_str()).is_some_and(|name| names.contains(name))
    });
    named
        .filter_map(|descriptor| fs::metadata(descriptor).ok())
        .map(|file| identity(&file))
        .collect()
}
