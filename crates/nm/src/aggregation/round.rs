//! One upload, as the child does it: what is new in the containers' logs becomes one remote file.
//!
//! Apache's node deletes every file that it has rolled, and so loses what a process goes on writing
//! to it. Here such a file stays, and the next round takes only its new bytes.

use std::collections::{HashMap, HashSet};
use std::fs::DirBuilder;
use std::io::{self, BufReader, ErrorKind, Read, Seek, SeekFrom};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ironwool_hadoop_fs::FileSystem;
use ironwool_hadoop_fs::tfile::Compression;
use ironwool_logs::{ContainerRecord, Layout, Upload};
use ironwool_model::{ContainerId, Timestamp};
use serde::{Deserialize, Serialize};

use super::child::{Answer, Destination, Stored, Trouble};
use super::notes::Note;
use super::selection::{Identity, Mark, identity, open_files};
use crate::children::show_progress;
use crate::log_files::{LogDisks, OpenLog};

const PIECE_BYTES: usize = 256 << 10;
const MAX_WARNINGS: usize = 10;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Round {
    pub(super) destination: Destination,
    pub(super) compression: Compression,
    /// As in Apache, on a site that allows rolling every file has the time in its name.
    pub(super) always_dated: bool,
    pub(super) files_kept: usize,
    pub(super) disks: Vec<PathBuf>,
    pub(super) note: Note,
    /// Each with whether it has ended.
    pub(super) containers: Vec<(String, bool)>,
    pub(super) marks: Vec<Mark>,
    pub(super) is_last: bool,
    pub(super) remove_uploaded: bool,
    /// The daemon's account, where this process runs as a user's.
    pub(super) node_uid: Option<u32>,
}

/// A file that the patterns admit.
struct Log {
    disk: LogDisks,
    container: ContainerId,
    name: String,
    /// How much of it is uploaded, if it has been at all.
    mark: Option<Mark>,
    has_news: bool,
}

impl Round {
    pub(super) fn run(self) -> Answer {
        let mut warnings = Vec::new();
        let mut logs = self.survey(&mut warnings)?;
        if logs.iter().any(|log| log.has_news) {
            self.upload(&mut logs, &mut warnings)?;
        }
        if self.remove_uploaded {
            let in_use = open_files(&logs.iter().map(|log| log.name.as_str()).collect());
            logs.retain(|log| !log.remove_unless(&in_use).unwrap_or(false));
        }
        warnings.truncate(MAX_WARNINGS);
        let marks = logs.iter().filter(|_| !self.is_last).filter_map(|log| log.mark).collect();
        Ok(Stored { marks, warnings })
    }

    fn survey(&self, warnings: &mut Vec<String>) -> Result<Vec<Log>, Trouble> {
        let at_the_end = self.note.patterns.compile()?;
        let rolled = (!self.is_last).then(|| self.note.rolled.compile()).transpose()?;
        let marks: HashMap<_, _> = self.marks.iter().map(|mark| (mark.identity, *mark)).collect();
        let disks = Vec::from_iter(self.disks.chunks(1).map(LogDisks::new));
        let mut logs = Vec::new();
        for (container, has_ended) in &self.containers {
            let container = container.parse().map_err(io::Error::other)?;
            let is_wanted = |name: &str| {
                (*has_ended && at_the_end.admits(name))
                    || rolled.as_ref().is_some_and(|rolled| rolled.admits(name))
            };
            // A job that locks up one of its logs loses that one alone.
            let mut unless_locked = |what: &str, error: io::Error| {
                let message = format!("cannot read {what} of {container}: {error}");
                let is_locked = error.kind() == ErrorKind::PermissionDenied;
                if is_locked {
                    warnings.push(message);
                    Ok(())
                } else {
                    Err(Trouble::Failed(message))
                }
            };
            for disk in &disks {
                let files = disk
                    .list(container)
                    .or_else(|error| unless_locked("the logs", error).map(|()| None))?;
                for file in files.into_iter().flatten().filter(|file| is_wanted(&file.name)) {
                    match Log::examine(disk, container, &file.name, &marks) {
                        Ok(log) => logs.extend(log),
                        Err(error) => unless_locked(&file.name, error)?,
                    }
                }
            }
            show_progress();
        }
        Ok(logs)
    }

    fn upload(&self, logs: &mut [Log], warnings: &mut Vec<String>) -> io::Result<()> {
        let Destination { access, root, suffix } = &self.destination;
        let Note { application, node, ownership, .. } = &self.note;
        let files = FileSystem::open(root, access)?;
        let layout = Layout {
            root: root.path.clone().into(),
            suffix: suffix.clone(),
            older_suffixes: Vec::new(),
        };
        if root.is_local() {
            guard(&layout.root, &layout.folder(&ownership.user, *application), self.node_uid)?;
        }
        let mut upload =
            Upload::begin(&files, &layout, *application, node, ownership, self.compression)?;
        for logs in logs.chunk_by_mut(|left, right| left.container == right.container) {
            if let Some(container) = logs.iter().find(|log| log.has_news).map(|log| log.container) {
                let mut news = logs.iter_mut().filter(|log| log.has_news);
                upload.add_container(container, |record| {
                    news.try_for_each(|log| log.add_to(record))
                })?;
            }
        }
        let stored = upload.finish(self.always_dated, Timestamp::from(SystemTime::now()).0)?;
        for old in stored.iter().rev().skip(self.files_kept) {
            warnings.extend(files.remove(old).err().map(|error| error.to_string()));
        }
        Ok(())
    }
}

/// Every container can write to a root on this host, and may have put its own things in the way.
/// The root is sticky, so nobody else can change a folder there that is this account's alone.
fn guard(root: &Path, folder: &Path, node_uid: Option<u32>) -> io::Result<()> {
    let is_private = node_uid.is_some();
    if let Some((node_uid, status)) = node_uid.zip(root.metadata().ok()) {
        let is_open = status.mode() & 0o022 != 0 && status.mode() & 0o1000 == 0;
        if is_open || ![0, node_uid].contains(&status.uid()) {
            let why = format!("{root:?} must be sticky, and belong to root or the NodeManager");
            return Err(io::Error::other(why));
        }
    }
    let steps = Vec::from_iter(folder.ancestors().take_while(|step| *step != root));
    if let Some(top) = steps.last().filter(|_| is_private) {
        // One that exists is judged below. Any other failure shows in the upload.
        let _ = DirBuilder::new().mode(0o700).create(top);
    }
    for step in steps.into_iter().rev() {
        let Ok(status) = step.symlink_metadata() else { break };
        if !status.is_dir() || (is_private && status.uid() != rustix::process::geteuid().as_raw()) {
            return Err(io::Error::other(format!("{step:?} is not a folder of this account's")));
        }
    }
    Ok(())
}

impl Log {
    fn examine(
        disk: &LogDisks,
        container: ContainerId,
        name: &str,
        marks: &HashMap<Identity, Mark>,
    ) -> io::Result<Option<Self>> {
        let Some(OpenLog { file, opened_as }) = disk.open(container, name)? else {
            return Ok(None);
        };
        let mark =
            marks.get(&identity(&file.metadata()?)).copied().filter(|mark| mark.holds_for(&file));
        let has_news = mark.is_none_or(|mark| mark.bytes < opened_as.size_bytes);
        Ok(Some(Self { disk: disk.clone(), container, name: opened_as.name, mark, has_news }))
    }

    fn add_to(&mut self, record: &mut ContainerRecord<'_>) -> io::Result<()> {
        let Some(OpenLog { file, opened_as }) = self.disk.open(self.container, &self.name)? else {
            return Ok(());
        };
        let start = self.mark.filter(|mark| mark.holds_for(&file)).map_or(0, |mark| mark.bytes);
        self.mark = Some(Mark::new(&file, opened_as.size_bytes)?);
        (&*file).seek(SeekFrom::Start(start))?;
        let content = BufReader::with_capacity(PIECE_BYTES, Watched(&*file));
        record.add(&self.name, opened_as.size_bytes.saturating_sub(start), content)
    }

    /// Removes the file if all of it is uploaded and nobody has it open. Says whether it is gone.
    fn remove_unless(&self, in_use: &HashSet<Identity>) -> io::Result<bool> {
        let Some(mark) = self.mark.filter(|mark| !in_use.contains(&mark.identity)) else {
            return Ok(false);
        };
        let Some(OpenLog { file, opened_as }) = self.disk.open(self.container, &self.name)? else {
            return Ok(false);
        };
        let is_whole = opened_as.size_bytes == mark.bytes && mark.holds_for(&file);
        if is_whole {
            self.disk.remove(self.container, &self.name)?;
        }
        Ok(is_whole)
    }
}

/// A file is read only as fast as the remote file system takes it, so each read is progress.
struct Watched<R>(R);

impl<R: Read> Read for Watched<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        show_progress();
        self.0.read(buffer)
    }
}
