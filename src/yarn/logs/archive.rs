//! The logs that nodes have uploaded: finding them, and reading them.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{panic, thread};

use ironwool_client::model::{ApplicationId, ContainerId, Timestamp};
use ironwool_hadoop_fs::{Access, FileSystem, FileUrl};
use ironwool_logs::{Bundle, Entry, Layout, StoredBundle};
use ironwool_settings::{ArchiveSettings, Site};

use super::sources::{ContainerLogs, HEAD_BYTES, Log, Place};
use crate::yarn::format::date;

const PIECE_BYTES: usize = 128 << 10;

/// Where a log lies in its node's file.
#[derive(Clone)]
pub(super) struct Part {
    path: Arc<Path>,
    entry: Entry,
    /// Its first bytes.
    pub(super) head: Vec<u8>,
}

pub(super) struct Archive {
    pub(super) settings: ArchiveSettings,
    pub(super) root: FileUrl,
    access: Access,
    files: Option<FileSystem>,
    /// The files that have been read through. They never change.
    listed: BTreeSet<PathBuf>,
    /// The file that was read last.
    open: Option<(Arc<Path>, Bundle)>,
    /// What those files hold.
    pub(super) containers: Vec<ContainerLogs>,
}

impl Archive {
    pub(super) fn new(site: &Site, user: &str) -> anyhow::Result<Self> {
        let settings = ArchiveSettings::from_site(site)?;
        let access =
            Access { site: site.file_system_values()?, user: user.to_owned(), ..Access::default() };
        let root = access.locate(&settings.root)?;
        Ok(Self {
            settings,
            root,
            access,
            files: None,
            listed: BTreeSet::new(),
            open: None,
            containers: Vec::new(),
        })
    }

    /// Takes in the files that are new since the last time, and says what could not be read.
    pub(super) fn refresh(&mut self, id: ApplicationId, owner: Option<&str>) -> Vec<String> {
        let mut failures = Vec::new();
        let outcome = off_the_runtime(|| self.take_in(id, owner, &mut failures));
        failures.extend(outcome.err().map(|error| error.to_string()));
        let other_formats = self.settings.other_formats.iter().filter(|_| self.listed.is_empty());
        failures.extend(other_formats.map(|format| {
            format!("logs in the format {format} are not read, only those in TFile")
        }));
        failures
    }

    /// Hands these bytes of a log to `write`, whose error is the outer one.
    pub(super) fn copy(
        &mut self,
        part: &Part,
        range: Range<u64>,
        write: impl FnMut(&[u8]) -> io::Result<()> + Send,
    ) -> io::Result<Result<(), String>> {
        let copied = off_the_runtime(|| match self.reader(part, range.start) {
            Ok(reader) => pour(reader.take(range.end.saturating_sub(range.start)), write),
            Err(error) => Ok(Err(error)),
        });
        Ok(copied?.map_err(|error| {
            self.open = None;
            self.unreadable(&part.path, &error)
        }))
    }

    fn reader(&mut self, part: &Part, offset: u64) -> io::Result<impl Read> {
        let open = match self.open.take().filter(|(path, _)| *path == part.path) {
            Some(open) => open,
            None => (part.path.clone(), Bundle::open(self.files()?, &part.path)?),
        };
        self.open.insert(open).1.read(&part.entry, offset)
    }

    fn files(&mut self) -> io::Result<&FileSystem> {
        let files =
            self.files.take().map_or_else(|| FileSystem::open(&self.root, &self.access), Ok)?;
        Ok(self.files.insert(files))
    }

    fn take_in(
        &mut self,
        id: ApplicationId,
        owner: Option<&str>,
        failures: &mut Vec<String>,
    ) -> io::Result<()> {
        let ArchiveSettings { suffix, older_suffixes, .. } = self.settings.clone();
        let layout = Layout { root: self.root.path.clone().into(), suffix, older_suffixes };
        for folder in layout.find(self.files()?, owner, id)? {
            let (bundles, others) = StoredBundle::list(self.files()?, &folder)?;
            failures
                .extend(others.iter().map(|path| self.unreadable(path, &"it is no node's file")));
            for bundle in bundles {
                if !self.listed.contains(&bundle.path) {
                    match list(self.files()?, &bundle) {
                        Ok((containers, faults)) => {
                            self.containers.extend(containers);
                            failures
                                .extend(faults.iter().map(|it| self.unreadable(&bundle.path, it)));
                            self.listed.insert(bundle.path);
                        }
                        Err(error) => failures.push(self.unreadable(&bundle.path, &error)),
                    }
                }
            }
        }
        Ok(())
    }

    fn unreadable(&self, path: &Path, cause: &dyn std::fmt::Display) -> String {
        let url =
            FileUrl { path: path.to_string_lossy().into_owned(), ..self.root.clone() }.to_string();
        let cause = cause.to_string();
        if cause.contains(&url) { cause } else { format!("cannot read {url}: {cause}") }
    }
}

/// The file's logs, and what is wrong with any of them.
fn list(
    files: &FileSystem,
    stored: &StoredBundle,
) -> io::Result<(Vec<ContainerLogs>, Vec<String>)> {
    let mut bundle = Bundle::open(files, &stored.path)?;
    let (path, modified) =
        (Arc::<Path>::from(&*stored.path), date(Some(Timestamp(stored.modified_ms))));
    let mut containers = BTreeMap::<ContainerId, Vec<Log>>::new();
    while let Some(entry) = bundle.next_entry()? {
        let mut head = Vec::new();
        // A log that breaks off is among the file's faults.
        let _ = bundle.read(&entry, 0)?.take(HEAD_BYTES as u64).read_to_end(&mut head);
        containers.entry(entry.container).or_default().push(Log {
            name: entry.name.clone(),
            size_bytes: entry.size_bytes,
            modified: modified.clone(),
            part: Some(Part { path: path.clone(), entry, head }),
        });
    }
    let container = |(id, mut files): (_, Vec<Log>)| {
        files.sort_by(|left, right| left.name.cmp(&right.name));
        let (node, place) = (stored.name.node.clone(), Place::Archive(stored.name.clone()));
        ContainerLogs { id, node, place, is_running: false, files }
    };
    let faults = bundle.faults().iter().map(|(id, fault)| format!("in the logs of {id}, {fault}"));
    Ok((containers.into_iter().map(container).collect(), faults.collect()))
}

/// The outer error is the writer's.
fn pour(
    mut reader: impl Read,
    mut write: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<io::Result<()>> {
    let mut piece = vec![0; PIECE_BYTES];
    loop {
        match reader.read(&mut piece) {
            Ok(0) => return Ok(Ok(())),
            Ok(count) => write(&piece[..count])?,
            Err(error) => return Ok(Err(error)),
        }
    }
}

/// A remote file system may not be called from an async task. The command has nothing else to do
/// meanwhile.
fn off_the_runtime<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    thread::scope(|scope| scope.spawn(work).join())
        .unwrap_or_else(|cause| panic::resume_unwind(cause))
}
